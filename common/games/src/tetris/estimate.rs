//! A game's mean length from bounded work, by splitting on the stack's height.
//!
//! Think of a player that starts again whenever it loses. Its mean game is the lines that it clears
//! per piece, divided by its losses per piece. Losses are rare because high stacks are, so we follow
//! a *weighted ensemble* of games (Huber and Kim, 1996). After every piece the games are sorted into
//! levels by how near they are to losing, and each level is resampled to the same few games, which
//! share its weight. That changes no expected value, and gives a level that one game in a billion
//! reaches as much work as the empty board.

use archipel_core::episode::Cancel;
use archipel_core::random::Stream;
use archipel_core::statistics::Estimate;

use super::board::{Board, FULL, MAX_HEIGHT};
use super::piece::Piece;
use super::player::Player;
use super::queue::{MAX_LOOKAHEAD, Randomizer};
use super::rules::Rules;

/// Games per level. Seven copies of one game get the seven different pieces.
const GAMES: usize = 7;
const LEVELS: usize = 2 * MAX_HEIGHT;
/// Parts of the work whose losses are compared, to measure the estimate's own variance.
const PARTS: usize = 8;
/// An estimate's bias falls with its effort, and its error only with the root of that. This many
/// pilots' work, for each unit of a pilot's unevenness, brings the bias within the error of a mean
/// of 100 estimates. It was tuned on `archipel-20-v2` on 20 rows.
const EFFORT_PER_UNEVENNESS: f64 = 16.0;

pub struct Estimated {
    pub lines: f64,
    pub placed: u64,
    /// Whether no game was lost, so that `lines` is more likely too low than too high.
    pub is_floor: bool,
}

#[derive(Clone, Copy)]
struct WeightedGame {
    board: Board,
    randomizer: Randomizer,
    known: [Piece; MAX_LOOKAHEAD + 1],
    weight: f64,
}

impl WeightedGame {
    fn new(rules: &Rules, weight: f64, stream: &mut Stream) -> Self {
        let (board, mut randomizer) = (Board::empty(rules.height), rules.randomizer);
        let mut known = [Piece::default(); MAX_LOOKAHEAD + 1];
        known[..rules.lookahead].fill_with(|| randomizer.draw(stream.bits()));
        Self { board, randomizer, known, weight }
    }

    /// How near it is to losing, in about rows. Any measure gives the same mean, but one that
    /// sees the stack's area and untidiness as well as its height gives less variance.
    fn level(&self) -> usize {
        let (mut reaching, mut twentieths) = (0, 0);
        for &row in self.board.rows[..self.board.stack].iter().rev() {
            reaching |= row;
            let gaps = cells(!row & (row << 1 | 1));
            twentieths += 4 + cells(reaching) + 8 * usize::from(reaching != row) + 2 * gaps;
        }
        twentieths / 20
    }
}

/// The filled cells of a row. A table is faster than counting, on CPUs with no instruction for it.
fn cells(row: u16) -> usize {
    static CELLS: [u8; FULL as usize + 1] = {
        let (mut cells, mut row) = ([0; FULL as usize + 1], 0);
        while row < cells.len() {
            cells[row] = row.count_ones() as u8;
            row += 1;
        }
        cells
    };
    CELLS[usize::from(row & FULL)].into()
}

/// What the ensemble did in one stretch of work, in weighted games.
struct Tally {
    lines: f64,
    losses: [f64; PARTS],
}

impl Tally {
    /// The variance of the logarithms of the parts' losses. One huge loss sways it less than it does
    /// their plain variance. It is infinite if a part has no loss.
    fn unevenness(&self) -> f64 {
        if self.losses.contains(&0.0) {
            return f64::INFINITY;
        }
        let stderr = Estimate::of(self.losses.into_iter().map(libm::log)).stderr.unwrap_or(0.0);
        stderr * stderr * PARTS as f64
    }
}

pub struct Ensemble<'a> {
    rules: &'a Rules,
    player: &'a mut Player,
    cancel: &'a Cancel,
    stream: Stream,
    games: Vec<WeightedGame>,
    levels: Vec<Vec<WeightedGame>>,
    placed: u64,
    lightest: f64,
}

impl<'a> Ensemble<'a> {
    /// It starts on an empty board, and plays for long enough to fill the upper levels.
    pub fn warm(rules: &'a Rules, player: &'a mut Player, seed: u64, cancel: &'a Cancel) -> Self {
        let mut stream = Stream::new(seed);
        let games = vec![WeightedGame::new(rules, 1.0, &mut stream)];
        let levels = vec![Vec::new(); LEVELS];
        let mut ensemble =
            Self { rules, player, cancel, stream, games, levels, placed: 0, lightest: 1.0 };
        for _ in (0..rules.height * rules.height).take_while(|_| !cancel.is_set()) {
            ensemble.advance();
        }
        ensemble
    }

    /// Plays a pilot of about `pieces`, and returns how many an estimate needs to be reported.
    ///
    /// The pilot enters no estimate. An estimate that stopped when its own losses looked even would
    /// stop just when it had missed the large ones, and would stay too high.
    pub fn needed_effort(&mut self, pieces: u64) -> u64 {
        (self.tally(pieces).unevenness() * EFFORT_PER_UNEVENNESS * pieces as f64) as u64
    }

    /// Estimates the mean lines of a game from about `effort` more pieces.
    pub fn estimate(mut self, effort: u64) -> Estimated {
        let Tally { lines, losses } = self.tally(effort);
        let (losses, placed) = (Estimate::of(losses.into_iter()), self.placed);
        if losses.mean == 0.0 {
            return Estimated { lines: lines / self.lightest.max(1e-100), placed, is_floor: true };
        }
        // One over a noisy number is too large on average. This is Beale's correction for that.
        let noise = losses.stderr.unwrap_or(0.0) / losses.mean;
        let lines = lines / (losses.mean * PARTS as f64 * (1.0 + noise * noise));
        Estimated { lines, placed, is_floor: false }
    }

    fn tally(&mut self, pieces: u64) -> Tally {
        let (start, mut tally) = (self.placed, Tally { lines: 0.0, losses: [0.0; PARTS] });
        while self.placed < start + pieces && !self.cancel.is_set() {
            let part = (self.placed - start) * PARTS as u64 / pieces;
            let (cleared, lost) = self.advance();
            tally.lines += cleared;
            tally.losses[part as usize] += lost;
        }
        tally
    }

    /// Places a piece in every game and resamples. Returns the weighted lines and losses.
    fn advance(&mut self) -> (f64, f64) {
        let Self { rules, player, stream, games, levels, lightest, .. } = self;
        let (mut cleared, mut lost) = (0.0, 0.0);
        let mut bits = stream.bits();
        for game in games.iter_mut() {
            bits = bits.wrapping_add(u64::MAX / 7);
            game.known[rules.lookahead] = game.randomizer.draw(bits);
            match player.choose(&game.board, &game.known[..=rules.lookahead]) {
                Some(placement) => {
                    cleared += game.weight * f64::from(game.board.place(placement).lines);
                    game.known.copy_within(1.., 0);
                }
                None => {
                    lost += game.weight;
                    *game = WeightedGame::new(rules, game.weight, stream);
                }
            }
            *lightest = lightest.min(game.weight);
            levels[game.level()].push(*game);
        }
        self.placed += games.len() as u64;
        games.clear();
        for level in levels.iter_mut().filter(|level| !level.is_empty()) {
            resample(level, games, stream);
            level.clear();
        }
        (cleared, lost)
    }
}

/// Appends [`GAMES`] games of equal weight, taken at even steps through the level's weight.
fn resample(level: &[WeightedGame], games: &mut Vec<WeightedGame>, stream: &mut Stream) {
    let weight = level.iter().map(|game| game.weight).sum::<f64>() / GAMES as f64;
    let (mut index, mut ahead) = (0, weight * stream.unit());
    for _ in 0..GAMES {
        while index + 1 < level.len() && ahead >= level[index].weight {
            ahead -= level[index].weight;
            index += 1;
        }
        games.push(WeightedGame { weight, ..level[index] });
        ahead += weight;
    }
}
