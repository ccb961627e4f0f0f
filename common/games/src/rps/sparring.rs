//! Sparring partners: families of opponents, of which every match meets a newly drawn member. A
//! player trained on them cannot learn one opponent by heart.

use archipel_core::random::Stream;

use super::counts::{Context, FLOOR, Forecast, MoveCounts, Recent, RoundView, gains};
use super::matcher::HistoryMatcher;
use super::rules::{Move, Player, Round};

/// Draws a member of a family.
pub type Family = fn(&mut Stream) -> Box<dyn Player>;

pub const FAMILIES: [(&str, Family); 7] = [
    ("habit", |stream| noisy(Habit::draw(stream), stream)),
    ("rhythm", |stream| noisy(Rhythm::draw(stream), stream)),
    ("balancer", |stream| noisy(Balancer::draw(stream), stream)),
    ("predictor", |stream| noisy(Committee::draw(1, stream), stream)),
    ("committee", |stream| noisy(Committee::draw(2 + stream.below(5), stream), stream)),
    ("historian", |stream| noisy(Historian::draw(stream), stream)),
    ("second-guesser", |stream| noisy(SecondGuesser::draw(stream), stream)),
];

fn pick<T: Copy>(options: &[T], stream: &mut Stream) -> T {
    options[stream.below(options.len())]
}

/// Simple views are likelier. One with more values per round gets half the depth.
fn draw_context(max_depth: usize, stream: &mut Stream) -> Context {
    let views = if stream.chance(0.6) { &RoundView::OF_ROUNDS[..3] } else { &RoundView::OF_ROUNDS };
    let view = pick(views, stream);
    let max_depth = if view.base() > 3 { max_depth.div_ceil(2) } else { max_depth };
    Context { view, depth: stream.below(max_depth + 1) }
}

fn draw_counts(max_depth: usize, stream: &mut Stream) -> MoveCounts {
    let decay = if stream.chance(0.5) { 0.0 } else { libm::exp(stream.between(-4.0, -0.7)) };
    MoveCounts::new(draw_context(max_depth, stream), decay as f32)
}

/// The move with the greatest value, and any of equals.
fn favourite(values: [f32; 3], stream: &mut Stream) -> Move {
    let best = values[Move::greatest(values).index()];
    Move::weighted(values.map(|value| f64::from(value == best)), stream)
}

/// Plays a share of its moves at random, and all of them while it is more than `patience` behind.
struct Noisy<P> {
    player: P,
    noise: f64,
    patience: i32,
    score: i32,
}

fn noisy(player: impl Player + 'static, stream: &mut Stream) -> Box<dyn Player> {
    let noise = if stream.chance(0.5) { 0.0 } else { stream.between(0.0, 0.6) };
    let patience = if stream.chance(0.8) { i32::MAX } else { 20 + stream.below(80) as i32 };
    Box::new(Noisy { player, noise, patience, score: 0 })
}

impl<P: Player> Player for Noisy<P> {
    fn choose(&mut self, stream: &mut Stream) -> Move {
        let planned = self.player.choose(stream);
        let is_random = stream.chance(self.noise) || -self.score > self.patience;
        if is_random { Move::random(stream) } else { planned }
    }

    fn observe(&mut self, round: Round) {
        self.score += round.score();
        self.player.observe(round);
    }
}

/// Has leanings for each context, which may change as the match goes on.
struct Habit {
    context: Context,
    leanings: Vec<[f64; 3]>,
    strength: f64,
    fickleness: f64,
    recent: Recent,
}

impl Habit {
    fn draw(stream: &mut Stream) -> Self {
        let clock = Context { view: RoundView::Clock, depth: 2 + stream.below(7) };
        let context = if stream.chance(0.15) { clock } else { draw_context(2, stream) };
        let strength = libm::exp(stream.between(-1.2, 1.5));
        let leanings = (0..context.entries()).map(|_| Self::leaning(strength, stream)).collect();
        let fickleness =
            if stream.chance(0.5) { 0.0 } else { libm::exp(stream.between(-6.0, -3.0)) };
        Self { context, leanings, strength, fickleness, recent: Recent::default() }
    }

    fn leaning(strength: f64, stream: &mut Stream) -> [f64; 3] {
        [(); 3].map(|()| libm::exp(strength * stream.normal()))
    }
}

impl Player for Habit {
    fn choose(&mut self, stream: &mut Stream) -> Move {
        let leaning = &mut self.leanings[self.context.entry(&self.recent)];
        if stream.chance(self.fickleness) {
            *leaning = Self::leaning(self.strength, stream);
        }
        self.context.origin(&self.recent).mine.turned(Move::weighted(*leaning, stream).index())
    }

    fn observe(&mut self, round: Round) {
        self.recent.push(round);
    }
}

/// Repeats a sequence of up to a hundred moves.
struct Rhythm {
    moves: Vec<Move>,
}

impl Rhythm {
    fn draw(stream: &mut Stream) -> Self {
        let length = libm::exp(stream.between(0.0, 4.6)) as usize;
        Self { moves: (0..length).map(|_| Move::random(stream)).collect() }
    }
}

impl Player for Rhythm {
    fn choose(&mut self, _: &mut Stream) -> Move {
        self.moves[0]
    }

    fn observe(&mut self, _: Round) {
        self.moves.rotate_left(1);
    }
}

/// Tries to look random, by playing what it has played least in each context.
struct Balancer {
    counts: MoveCounts,
    recent: Recent,
}

impl Balancer {
    fn draw(stream: &mut Stream) -> Self {
        Self { counts: draw_counts(4, stream), recent: Recent::default() }
    }
}

impl Player for Balancer {
    fn choose(&mut self, stream: &mut Stream) -> Move {
        favourite(self.counts.forecast(&self.recent).mine.map(|count| -count), stream)
    }

    fn observe(&mut self, round: Round) {
        self.counts.learn(&self.recent, round);
        self.recent.push(round);
    }
}

/// Answers the pooled forecasts of some tables.
struct Committee {
    tables: Vec<MoveCounts>,
    /// Whether the surest table decides alone.
    follows_surest: bool,
    answer: fn([f32; 3], &mut Stream) -> Move,
    recent: Recent,
}

impl Committee {
    fn draw(members: usize, stream: &mut Stream) -> Self {
        let answers: [fn([f32; 3], &mut Stream) -> Move; 3] = [
            |shares, stream| favourite(shares, stream).turned(1),
            |shares, stream| favourite(gains(shares), stream),
            |shares, stream| {
                Move::weighted(shares.map(|share| f64::from(share * share) + 1e-9), stream)
                    .turned(1)
            },
        ];
        Self {
            tables: (0..members).map(|_| draw_counts(5, stream)).collect(),
            follows_surest: stream.chance(0.5),
            answer: pick(&answers, stream),
            recent: Recent::default(),
        }
    }
}

impl Player for Committee {
    fn choose(&mut self, stream: &mut Stream) -> Move {
        let opinions = self.tables.iter().map(|table| {
            let counts = table.forecast(&self.recent).theirs;
            counts.map(|count| count / (counts.iter().sum::<f32>() + 1.0))
        });
        let sureness = |shares: [f32; 3]| shares[Move::greatest(shares).index()];
        let pooled = opinions.fold([0.0; 3], |pooled, shares| match self.follows_surest {
            true if sureness(shares) > sureness(pooled) => shares,
            true => pooled,
            false => std::array::from_fn(|at| pooled[at] + shares[at]),
        });
        (self.answer)(pooled, stream)
    }

    fn observe(&mut self, round: Round) {
        self.tables.iter_mut().for_each(|table| table.learn(&self.recent, round));
        self.recent.push(round);
    }
}

/// Expects the move that followed the longest match in the history.
struct Historian(HistoryMatcher);

impl Historian {
    fn draw(stream: &mut Stream) -> Self {
        Self(HistoryMatcher::new(pick(
            &[RoundView::Theirs, RoundView::Mine, RoundView::Both],
            stream,
        )))
    }
}

impl Player for Historian {
    fn choose(&mut self, stream: &mut Stream) -> Move {
        self.0
            .next_round()
            .map_or_else(|| Move::random(stream), |next_round| next_round.theirs.turned(1))
    }

    fn observe(&mut self, round: Round) {
        self.0.learn(round);
    }
}

/// Guesses both players' next moves in a few ways, and plays the turn of a guess that has lately
/// won most.
struct SecondGuesser {
    tables: Vec<MoveCounts>,
    matcher: HistoryMatcher,
    guesses: Vec<Move>,
    /// For each guess, what each of its turns would have won.
    winnings: Vec<[f32; 3]>,
    decay: f32,
    recent: Recent,
}

impl SecondGuesser {
    fn draw(stream: &mut Stream) -> Self {
        let tables: Vec<_> = (0..1 + stream.below(5)).map(|_| draw_counts(2, stream)).collect();
        Self {
            matcher: Historian::draw(stream).0,
            guesses: Vec::new(),
            winnings: vec![[0.0; 3]; 2 * (tables.len() + 1)],
            decay: libm::exp(stream.between(-7.0, -1.5)) as f32,
            recent: Recent::default(),
            tables,
        }
    }
}

impl Player for SecondGuesser {
    fn choose(&mut self, _: &mut Stream) -> Move {
        let forecasts = self.tables.iter().map(|table| table.forecast(&self.recent));
        let next_round = self.matcher.next_round().unwrap_or_default();
        self.guesses.clear();
        self.guesses.extend(
            forecasts.flat_map(|Forecast { mine, theirs }| [mine, theirs].map(Move::greatest)),
        );
        self.guesses.extend([next_round.mine, next_round.theirs]);
        let mut best = (f32::MIN, Move::ROCK);
        for (guess, winnings) in self.guesses.iter().zip(&self.winnings) {
            let turn = Move::greatest(*winnings).index();
            if winnings[turn] > best.0 {
                best = (winnings[turn], guess.turned(turn));
            }
        }
        best.1
    }

    fn observe(&mut self, round: Round) {
        for (guess, winnings) in self.guesses.iter().zip(&mut self.winnings) {
            for (turn, won) in winnings.iter_mut().enumerate() {
                let score = Round { mine: guess.turned(turn), ..round }.score() as f32;
                *won = (1.0 - self.decay) * *won + score + FLOOR;
            }
        }
        self.tables.iter_mut().for_each(|table| table.learn(&self.recent, round));
        self.matcher.learn(round);
        self.recent.push(round);
    }
}
