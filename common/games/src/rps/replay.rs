//! Matches as pictures.

use std::time::Duration;

use archipel_core::input::printable;
use archipel_core::view::{Color, Frame, Replay, Tile};

use super::rules::Round;
use super::scene;

const COLUMNS: usize = 25;
const BANDS: usize = 4;
/// Two players' rows and a gap.
const BAND_HEIGHT: usize = 3;
const MAX_FRAMES: usize = 3_000;

fn result_tile(letter: char, score: i32) -> Tile {
    match score {
        1 => Tile::new([letter, '+'], Color::Green, Color::Faint),
        0 => Tile::new([letter, '='], Color::Grey, Color::Faint),
        _ => Tile::new([letter, '-'], Color::Red, Color::Faint),
    }
}

/// The latest rounds in bands, each with our moves above the opponent's.
pub fn board(rounds: &[Round]) -> Frame {
    let mut frame = Frame::blank(COLUMNS, BANDS * BAND_HEIGHT - 1);
    let hidden = rounds.len().div_ceil(COLUMNS).saturating_sub(BANDS) * COLUMNS;
    let empty = Tile::new(['.', ' '], Color::Grey, Color::Faint);
    for place in 0..BANDS * COLUMNS {
        let (column, row) = (place % COLUMNS, place / COLUMNS * BAND_HEIGHT);
        let mut tiles = [empty; 2];
        if let Some(round) = rounds.get(hidden + place) {
            let [mine, theirs] =
                [round.mine, round.theirs].map(|played| ['S', 'R', 'P'][played.index()]);
            tiles = [
                result_tile(mine, round.score()),
                Tile::new([theirs, ' '], Color::Plain, Color::Faint),
            ];
            frame.focus = Some((column, row));
        }
        frame.set(column, row, tiles[0]);
        frame.set(column, row + 1, tiles[1]);
    }
    frame
}

/// Each opponent's name and match, one after another. Long matches show their first rounds.
pub fn replay<'a>(
    matches: impl ExactSizeIterator<Item = (&'a str, impl Iterator<Item = Round>)>,
    length: usize,
) -> Replay {
    let count = matches.len();
    let shown = length.min(MAX_FRAMES / count);
    let cut =
        if shown < length { format!(" (the first {shown} are shown)") } else { String::new() };
    let (mut frames, mut scene) = (Vec::new(), scene::new());
    for (number, (opponent, rounds)) in (1..).zip(matches) {
        let opponent: String = printable(opponent).chars().take(60).collect();
        let (mut played, mut score) = (Vec::new(), 0);
        for round in rounds.take(shown) {
            played.push(round);
            score += round.score();
            let caption = vec![
                format!("Match {number} of {count}, against {opponent}"),
                format!("Round {} of {length}{cut}", played.len()),
                format!("Score {score:+}"),
            ];
            frames.push(Frame { caption, ..board(&played) });
        }
        scene::push_match(&mut scene, &opponent, &played);
    }
    let legend = vec![
        (result_tile('R', 1), "won with rock".into()),
        (result_tile('P', 0), "tied with paper".into()),
        (result_tile('S', -1), "lost with scissors".into()),
        (Tile::new(['R', ' '], Color::Plain, Color::Faint), "the opponent's move".into()),
    ];
    Replay { frames, pace: Duration::from_millis(100), legend, scene }
}
