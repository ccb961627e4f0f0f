//! The adaptive player. Tables of counts guess both players' next moves. Judges learn which of
//! those guesses predict the opponent and combine them, and a chief judge combines the judges in
//! the same way. It starts each match knowing nothing: its genes say only how fast to learn and
//! which guesses to trust.

use std::array::from_fn;

use archipel_core::random::Stream;
use archipel_core::space::Gene;

use super::counts::{Context, MoveCounts, Recent, RoundView, gains};
use super::judge::{Blend, Judge, JudgeSettings, MoveVector, MoveVectors};
use super::matcher::HistoryMatcher;
use super::rules::{Move, Player, Round};

const fn ratio(min: f64, max: f64) -> Gene {
    Gene::Real { min, max, log: true }
}

pub const GENES: [(&str, Gene); 18] = [
    ("slow_table_decay", ratio(1e-4, 0.5)),
    ("fast_table_decay", ratio(0.01, 0.9)),
    ("table_doubt", ratio(0.05, 20.0)),
    ("depth_penalty", Gene::real(0.0, 2.0)),
    ("precedent_bonus", Gene::real(-5.0, 5.0)),
    ("slow_judge_decay", ratio(1e-4, 0.1)),
    ("fast_judge_decay", ratio(0.01, 0.9)),
    ("judge_doubt", ratio(0.1, 100.0)),
    ("slow_judge_sharpness", ratio(0.05, 20.0)),
    ("fast_judge_sharpness", ratio(0.05, 20.0)),
    ("blend_rate", ratio(0.005, 1.0)),
    ("blend_decay", ratio(1e-4, 0.2)),
    ("blend_bonus", Gene::real(-5.0, 5.0)),
    ("chief_decay", ratio(1e-4, 0.5)),
    ("chief_doubt", ratio(0.1, 100.0)),
    ("chief_sharpness", ratio(0.05, 20.0)),
    ("consensus", ratio(0.001, 2.0)),
    ("noise", ratio(1e-4, 1.0)),
];

/// The depths of the tables that forget slowly, and of those that forget fast.
const DEPTHS: [(RoundView, &[usize], &[usize]); 8] = [
    (RoundView::Theirs, &[0, 1, 2, 3, 4, 5], &[0, 1, 2]),
    (RoundView::Mine, &[1, 2, 3, 4], &[1, 2]),
    (RoundView::Both, &[1, 2, 3], &[1, 2]),
    (RoundView::TheirSteps, &[0, 1, 2], &[0]),
    (RoundView::MySteps, &[1], &[]),
    (RoundView::Results, &[1], &[1]),
    (RoundView::BothSteps, &[1, 2], &[]),
    (RoundView::Clock, &[4, 5, 6], &[]),
];
const TABLES: usize = 32;
const GUESSES_PER_TABLE: usize = 4;
/// Where the tables' guesses end. Two per history matcher follow, then the last round's moves.
const TABLE_GUESSES: usize = GUESSES_PER_TABLE * TABLES;
const GUESSES: usize = TABLE_GUESSES + 8;
const JUDGES: usize = 4;
/// The judges' verdicts and the blend's, padded to a vector.
const VERDICTS: usize = 8;

pub struct Adaptive {
    recent: Recent,
    tables: Vec<MoveCounts>,
    /// Added to an entry's count of rounds, so that an entry with few gives a weak guess.
    table_doubt: f32,
    matchers: [HistoryMatcher; 3],
    guesses: MoveVectors<GUESSES>,
    guess_trust: [f32; GUESSES],
    /// From the longest memory to the shortest.
    judges: [Judge<GUESSES>; JUDGES],
    blend: Blend<GUESSES>,
    verdicts: MoveVectors<VERDICTS>,
    verdict_trust: [f32; VERDICTS],
    chief: Judge<VERDICTS>,
    /// The weight of the verdicts' plain sum beside the chief's.
    consensus: f32,
    noise: f32,
}

impl Adaptive {
    pub fn new(genes: &[f64; GENES.len()]) -> Self {
        let [
            slow_table_decay,
            fast_table_decay,
            table_doubt,
            depth_penalty,
            precedent_bonus,
            slow_judge_decay,
            fast_judge_decay,
            judge_doubt,
            slow_judge_sharpness,
            fast_judge_sharpness,
            blend_rate,
            blend_decay,
            blend_bonus,
            chief_decay,
            chief_doubt,
            chief_sharpness,
            consensus,
            noise,
        ] = genes.map(|gene| gene as f32);
        let (mut tables, mut penalties) = (Vec::new(), Vec::new());
        for (view, slow, fast) in DEPTHS {
            for (depths, decay) in [(slow, slow_table_decay), (fast, fast_table_decay)] {
                tables.extend(
                    depths.iter().map(|&depth| MoveCounts::new(Context { view, depth }, decay)),
                );
                penalties.extend(depths.iter().map(|&depth| depth_penalty * depth as f32));
            }
        }
        let judge = |rank: usize| {
            let between = |slow: f32, fast: f32| {
                slow * libm::powf(fast / slow, rank as f32 / (JUDGES - 1) as f32)
            };
            Judge::new(JudgeSettings {
                decay: between(slow_judge_decay, fast_judge_decay),
                doubt: judge_doubt,
                sharpness: between(slow_judge_sharpness, fast_judge_sharpness),
            })
        };
        Self {
            recent: Recent::default(),
            tables,
            table_doubt,
            matchers: [RoundView::Theirs, RoundView::Mine, RoundView::Both]
                .map(HistoryMatcher::new),
            guesses: MoveVectors::ZERO,
            guess_trust: from_fn(|at| {
                if at < TABLE_GUESSES { -penalties[at % TABLES] } else { precedent_bonus }
            }),
            judges: from_fn(judge),
            blend: Blend::new(blend_rate, blend_decay),
            verdicts: MoveVectors::ZERO,
            verdict_trust: from_fn(|at| match at {
                ..JUDGES => 0.0,
                JUDGES => blend_bonus,
                _ => f32::MIN,
            }),
            chief: Judge::new(JudgeSettings {
                decay: chief_decay,
                doubt: chief_doubt,
                sharpness: chief_sharpness,
            }),
            consensus,
            noise,
        }
    }

    fn guess(&mut self) {
        // By move and then by table, so that the next loop takes several tables at a time.
        let (mut mine, mut theirs) = ([[0.0; TABLES]; 3], [[0.0; TABLES]; 3]);
        for (at, table) in self.tables[..TABLES].iter().enumerate() {
            let forecast = table.forecast(&self.recent);
            for next in 0..3 {
                (mine[next][at], theirs[next][at]) = (forecast.mine[next], forecast.theirs[next]);
            }
        }
        for at in 0..TABLES {
            let mine = [mine[0][at], mine[1][at], mine[2][at]];
            let theirs = [theirs[0][at], theirs[1][at], theirs[2][at]];
            let seen = theirs[0] + theirs[1] + theirs[2];
            // Four guesses: their usual move, their rarest, my usual one, and its best answer.
            self.guesses.set(at, MoveVector::sum(theirs).times(1.0 / (seen + self.table_doubt)));
            self.guesses
                .set(TABLES + at, MoveVector::to_greatest([-theirs[0], -theirs[1], -theirs[2]]));
            self.guesses.set(2 * TABLES + at, MoveVector::to_greatest(mine));
            self.guesses.set(3 * TABLES + at, MoveVector::to_greatest(gains(mine)));
        }
        let rounds =
            self.matchers.iter().map(HistoryMatcher::next_round).chain([Some(self.recent.last)]);
        for (at, round) in (TABLE_GUESSES..).step_by(2).zip(rounds) {
            self.guesses
                .set(at, round.map_or(MoveVector::NONE, |round| MoveVector::to(round.theirs)));
            self.guesses
                .set(at + 1, round.map_or(MoveVector::NONE, |round| MoveVector::to(round.mine)));
        }
    }
}

impl Player for Adaptive {
    fn choose(&mut self, stream: &mut Stream) -> Move {
        self.guess();
        let mut sum = self.blend.verdict(&self.guesses);
        self.verdicts.set(JUDGES, sum);
        for (at, judge) in self.judges.iter().enumerate() {
            let verdict = judge.verdict(&self.guesses, &self.guess_trust);
            self.verdicts.set(at, verdict);
            sum = sum.plus(verdict);
        }
        let ruling = self.chief.verdict(&self.verdicts, &self.verdict_trust);
        let expected = ruling.plus(sum.times(self.consensus));
        Move::greatest(
            gains(expected.leanings()).map(|gain| gain + self.noise * stream.unit() as f32),
        )
    }

    fn observe(&mut self, round: Round) {
        self.chief.learn(&self.verdicts, round.theirs);
        self.blend.learn(&self.guesses, round.theirs);
        self.judges.iter_mut().for_each(|judge| judge.learn(&self.guesses, round.theirs));
        self.tables.iter_mut().for_each(|table| table.learn(&self.recent, round));
        self.matchers.iter_mut().for_each(|matcher| matcher.learn(round));
        self.recent.push(round);
    }
}
