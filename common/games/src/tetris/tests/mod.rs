mod games;
mod genomes;
mod kernels;
mod moves;
mod pictures;

use archipel_core::statistics::Estimate;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::board::{Board, FULL, MAX_HEIGHT};
use super::feature::{COUNT, PerFeature};
use super::piece::Piece;
use super::rules::Rules;
use super::weights::Weights;
use super::*;
use crate::testing::{ByName, build, play};

fn problem(settings: &str) -> Problem {
    build(&Kind, settings).unwrap()
}

fn rules(settings: &str) -> Rules {
    Source::new("settings", settings).read_toml(|root| Rules::read(&mut root.table()?)).unwrap()
}

fn genome(problem: &Problem, json: &str) -> Result<Genome, Invalid> {
    Source::new("genome", json).read_json(|genome| problem.notation.read_genome(&genome))
}

/// Weights for the start of the catalogue.
fn weights(leading: &[f64]) -> Weights {
    let mut weights = PerFeature([0.0; COUNT]);
    weights.0[..leading.len()].copy_from_slice(leading);
    Weights::new(&weights)
}

fn mean_lines(settings: &str, preset: &str, episodes: u32) -> Estimate {
    let problem = problem(settings);
    let genome = problem.preset(preset).unwrap();
    let scores: Vec<f64> =
        (0..episodes).map(|index| play(&problem, &genome, index).score).collect();
    Estimate::of(scores.into_iter())
}

fn assert_agree(a: Estimate, b: Estimate) {
    let error = libm::hypot(a.stderr.unwrap(), b.stderr.unwrap());
    assert!((a.mean - b.mean).abs() < 3.0 * error, "{a:?} against {b:?}");
}

fn board_of(height: usize, rows: &[u16]) -> Board {
    let mut board = Board::empty(height);
    board.rows[..rows.len()].copy_from_slice(rows);
    board.stack = rows.iter().rposition(|&row| row != 0).map_or(0, |row| row + 1);
    board
}

/// A board from its rows, top first and split by `/`.
fn drawn(height: usize, drawing: &str) -> Board {
    let bits =
        |row: &str| row.bytes().rev().fold(0, |bits, cell| bits << 1 | u16::from(cell == b'#'));
    board_of(height, &drawing.rsplit('/').map(bits).collect::<Vec<_>>())
}

/// Boards with smooth or jagged surfaces, few or many holes, deep wells and nearly full lines.
fn boards() -> impl Strategy<Value = Board> {
    (4..=MAX_HEIGHT, any::<u64>()).prop_map(|(height, seed)| {
        let mut stream = archipel_core::random::Stream::new(seed);
        let (floor, relief) = (stream.below(height + 1), [2, 4, 21][stream.below(3)]);
        let holes = [0.0, 0.05, 0.3][stream.below(3)];
        let well = stream.below(2 * WIDTH);
        let mut rows = vec![0; height];
        for column in (0..WIDTH).filter(|&column| column != well) {
            for row in rows.iter_mut().take(floor + stream.below(relief)) {
                *row |= u16::from(!stream.chance(holes)) << column;
            }
        }
        rows.retain(|&row| row != FULL && row != 0);
        board_of(height, &rows)
    })
}

fn pieces() -> impl Strategy<Value = Piece> {
    (0..7u8).prop_map(Piece)
}

fn cases(cases: u32) -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(1);
    ProptestConfig { cases, rng_seed, failure_persistence: None, ..ProptestConfig::default() }
}
