//! Matches as drawings: the two hands of a round, and the score so far as a chart.

use archipel_core::scene::{Figure, Paint, Scene, Shape, Sprite};
use archipel_core::view::Color;

use super::rules::{Move, Round};

const WIDTH: i32 = 840;
const HEIGHT: i32 = 560;
/// The height of the hands, and that of the chart's zero.
const HANDS: i32 = 150;
const ZERO: i32 = 440;
/// How far the chart reaches above its zero, and below.
const REACH: i32 = 100;
const MOST_BARS: usize = 120;

// Hands point right.
const SKIN: Paint = Paint::Rgb(0xf6cd6f);
const SLEEVE: Shape = Shape::area("M-48-17H-34V19H-48Z", Paint::Tint).outlined();
const PALM: Shape = Shape::area("M-36-12L-20-19H4V22H-18L-36 14Z", SKIN).outlined();
const FOLDED_THUMB: Shape = Shape::line("M-18-15L-2-9L0 2", 10, SKIN).outlined();

const fn finger(path: &'static str) -> Shape {
    Shape::line(path, 9, SKIN).outlined()
}

const SCISSORS: Figure = &[
    finger("M0 18H12"),
    finger("M0 8H15"),
    finger("M0-3L42 0"),
    finger("M0-14L38-28"),
    PALM,
    FOLDED_THUMB,
    SLEEVE,
];
const ROCK: Figure = &[
    finger("M0 18H13"),
    finger("M0 7H17"),
    finger("M0-4H19"),
    finger("M0-15H17"),
    PALM,
    FOLDED_THUMB,
    SLEEVE,
];
const PAPER: Figure = &[
    finger("M0 18L30 21"),
    finger("M0 7L39 8"),
    finger("M0-4H43"),
    finger("M0-15L39-17"),
    finger("M-22-12L-4-34"),
    PALM,
    SLEEVE,
];

pub fn new() -> Scene {
    let mut scene = Scene::new(WIDTH, HEIGHT);
    let panel = [0, ZERO - REACH - 10, WIDTH, 2 * REACH + 20];
    scene.backdrop.push(Sprite::rectangle(0, panel, Paint::Named(Color::Faint)).faded(50));
    scene.backdrop.push(Sprite::rectangle(2, [0, ZERO - 1, WIDTH, 2], Paint::Named(Color::Grey)));
    scene.backdrop.push(Sprite::text("the genome", 24).colored(Color::Blue).at(160, 24));
    scene.backdrop.push(Sprite::text("score", 24).colored(Color::Grey).at(WIDTH / 2, 84));
    for played in Move::ALL {
        scene.explain([hand(played).colored(Color::Grey)], played.name());
    }
    scene.explain([bar([-30, -40, 60, 80], 1)], "ahead, round by round");
    scene.explain([bar([-30, -40, 60, 80], -1)], "behind");
    scene
}

/// Adds a frame for each round.
pub fn push_match(scene: &mut Scene, opponent: &str, rounds: &[Round]) {
    let scores = rounds.iter().scan(0, |score, round| {
        *score += round.score();
        Some(*score)
    });
    let scores: Vec<i32> = scores.collect();
    // At least 10, so that a short match's first point does not fill the chart.
    let furthest = scores.iter().map(|score| score.abs()).fold(10, i32::max);
    let stride = rounds.len().div_ceil(MOST_BARS);
    let left = |round: usize| (WIDTH as usize * round / rounds.len()) as i32;
    let name: String = opponent.chars().take(20).collect();
    let mut bars = Vec::new();
    for (index, (round, &score)) in rounds.iter().zip(&scores).enumerate() {
        let (first, height) = (index - index % stride, -REACH * score / furthest);
        bars.truncate(index / stride);
        bars.push(bar([left(first), ZERO, left(index + 1) - left(first) - 1, height], score));
        let verdict = ["round lost", "round tied", "round won"][(round.score() + 1) as usize];
        let sprites = [
            hand(round.mine).colored(Color::Blue).scaled(260, 260).at(160, HANDS),
            hand(round.theirs).colored(Color::Purple).scaled(-260, 260).at(WIDTH - 160, HANDS),
            Sprite::text(&name, 24).colored(Color::Purple).at(WIDTH - 160, 24),
            Sprite::text(signed(score), 76).at(WIDTH / 2, HANDS),
            Sprite::text(verdict, 22).colored(color(round.score())).at(WIDTH / 2, HANDS + 66),
            tick(furthest, ZERO - REACH + 6),
            tick(-furthest, ZERO + REACH - 6),
        ];
        scene.push_frame(bars.iter().cloned().chain(sprites));
    }
}

fn signed(score: i32) -> String {
    if score == 0 { "0".into() } else { format!("{score:+}") }
}

fn tick(score: i32, height: i32) -> Sprite {
    Sprite::text(signed(score), 20).colored(Color::Grey).at(34, height)
}

fn hand(played: Move) -> Sprite {
    Sprite::new(1, [SCISSORS, ROCK, PAPER][played.index()])
}

fn color(score: i32) -> Color {
    [Color::Red, Color::Grey, Color::Green][(score.signum() + 1) as usize]
}

fn bar(bounds: [i32; 4], score: i32) -> Sprite {
    Sprite::rectangle(1, bounds, Paint::Named(color(score)))
}
