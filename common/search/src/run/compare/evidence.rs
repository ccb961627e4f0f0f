//! What the episodes of a comparison show. Genomes rank as in a search: by failures, then by
//! constraints, and only then by score.

use archipel_core::episode::Outcome;
use archipel_core::fitness::Goal;
use archipel_core::problem::CAPPED;
use archipel_core::statistics::{Estimate, Rounding, student_t};
use serde::{Deserialize, Serialize};

use crate::run::compare::sprt::{Decision, Sprt, decide};
use crate::run::round::Played;

/// A 95% interval of a normal estimate reaches this many standard errors to each side.
const Z_95: f64 = 1.96;
/// Fewer noisy episodes all fall to one side in more than 5% of cases.
const FEWEST: u32 = 6;
/// It gives up if so many episodes have given no gain.
const MOST_WITHOUT_GAIN: u32 = 64;

/// What a decision rests on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Criterion {
    Failures,
    Constraints,
    #[default]
    Score,
}

/// The episodes that failed, were infeasible or were cut short. Each array is of the first genome and the second.
#[derive(Clone, Debug, Default)]
pub struct Faults {
    /// The episodes that failed for either genome, and the first one's cause.
    pub failures: u32,
    pub first_cause: String,
    pub failed: [u32; 2],
    /// Failed matches whose seed each genome can play against itself.
    pub unexplained: u32,
    pub infeasible: [u32; 2],
    pub capped: [u32; 2],
}

/// What the episodes that are read so far come to.
pub struct Findings {
    pub decision: Decision,
    pub criterion: Criterion,
    /// Without those that failed.
    pub episodes: u32,
    /// The gain of the first genome over the second, where both have a score. With `versus`, its share of the
    /// points less a half.
    pub gain: Option<Estimate>,
    /// How many episodes the gain is of.
    pub scored: u32,
    /// The test's log-likelihood ratio.
    pub ratio: Option<f64>,
    pub faults: Faults,
    /// Whether a problem without `noisy` has given other results for other seeds.
    pub is_undeclared_noise: bool,
}

#[derive(Clone)]
pub struct Evidence {
    goal: Goal,
    is_noisy: bool,
    is_versus: bool,
    read: u32,
    gains: Vec<f64>,
    /// By how much the second genome's violation exceeds the first's, in each episode that both played.
    violation_gaps: Vec<f64>,
    faults: Faults,
    /// One takes the unexplained failures for losses, and the other for wins. Each is with its ratio.
    tests: Option<[(Sprt, f64); 2]>,
    /// Without `noisy`: each genome's first episode.
    first: Vec<Played>,
    is_undeclared_noise: bool,
}

impl Evidence {
    pub fn new(goal: Goal, is_noisy: bool, is_versus: bool, test: Option<Sprt>) -> Self {
        Self {
            goal,
            is_noisy,
            is_versus,
            read: 0,
            gains: Vec::new(),
            violation_gaps: Vec::new(),
            faults: Faults::default(),
            tests: test.map(|test| [(test.clone(), 0.0), (test, 0.0)]),
            first: Vec::new(),
            is_undeclared_noise: false,
        }
    }

    /// Takes an episode that each genome has played by itself.
    pub fn push_pair(&mut self, sides: &[Played]) {
        if !self.is_noisy && self.repeats_first(sides) {
            return;
        }
        self.count(sides, sides);
        let [Ok(ours), Ok(theirs)] = sides else { return };
        self.violation_gaps.push(theirs.violation - ours.violation);
        if let Some((ours, theirs)) = ours.known_score().zip(theirs.known_score()) {
            let gain = self.goal.cost(theirs - ours).clamp(f64::MIN, f64::MAX) + 0.0;
            self.gains.push(gain);
            self.test([gain; 2]);
        }
    }

    /// Takes a match. If it has failed, `self_plays` has each genome's match against itself on that seed.
    pub fn push_match(&mut self, played: &Played, self_plays: &[Played]) {
        let own = std::slice::from_ref(played);
        self.count(own, if played.is_ok() { own } else { self_plays });
        match played {
            Ok(outcome) if outcome.known_score().is_some() => {
                self.gains.push(outcome.score - 0.5);
                self.test([outcome.score; 2]);
            }
            Err(_) if self_plays.iter().all(Result::is_ok) => {
                self.faults.unexplained += 1;
                self.test([0.0, 1.0]);
            }
            _ => {}
        }
    }

    /// Whether more episodes would be in vain.
    pub fn is_enough(&self) -> bool {
        if self.read >= MOST_WITHOUT_GAIN && self.gains.is_empty() {
            return true;
        }
        let Some([(_, worst), (_, best)]) = &self.tests else { return false };
        let Faults { failed, infeasible, .. } = &self.faults;
        let [ours, theirs] = [0, 1].map(|side| failed[side] + infeasible[side]);
        // A first fault does not end it, since the other genome may have them as often.
        ours.min(theirs) == 0 && ours.max(theirs) >= FEWEST
            || [worst, best].iter().all(|&&ratio| decide(ratio) != Decision::Undecided)
    }

    pub fn findings(&self) -> Findings {
        let (criterion, decision) = (self.by_failures().map(|one| (Criterion::Failures, one)))
            .or_else(|| self.by_constraints().map(|one| (Criterion::Constraints, one)))
            .unwrap_or_else(|| (Criterion::Score, self.unless_capped(self.by_score())));
        Findings {
            decision,
            criterion,
            episodes: self.read - self.faults.failures,
            gain: self.gain(),
            scored: self.gains.len() as u32,
            ratio: self.ratio().filter(|_| self.is_noisy),
            faults: self.faults.clone(),
            is_undeclared_noise: self.is_undeclared_noise,
        }
    }

    fn is_exact(&self) -> bool {
        !self.is_noisy && !self.is_undeclared_noise
    }

    fn repeats_first(&mut self, sides: &[Played]) -> bool {
        if self.first.is_empty() {
            self.first = sides.into();
            return false;
        }
        let scores = self.first.iter().flatten().filter_map(Outcome::known_score);
        let rounding = Rounding { usual_size: scores.map(f64::abs).fold(0.0, f64::max) };
        let is_same = |pair: (&Played, &Played)| match pair {
            (Ok(first), Ok(again)) => rounding.explains_outcomes(first, again),
            (first, again) => first.is_err() && again.is_err(),
        };
        self.is_undeclared_noise |= !self.first.iter().zip(sides).all(is_same);
        !self.is_undeclared_noise
    }

    /// `sides` has what each genome answers for in the episode that was `played`.
    fn count(&mut self, played: &[Played], sides: &[Played]) {
        self.read += 1;
        if let Some(failure) = played.iter().find_map(|one| one.as_ref().err()) {
            if self.faults.failures == 0 {
                self.faults.first_cause = failure.cause.clone();
            }
            self.faults.failures += 1;
        }
        for (side, played) in sides.iter().enumerate() {
            match played {
                Ok(outcome) => {
                    let mut metrics = outcome.metrics.iter();
                    let is_capped = metrics.any(|(name, value)| name == CAPPED && *value > 0.0);
                    self.faults.capped[side] += u32::from(is_capped);
                    self.faults.infeasible[side] += u32::from(outcome.violation > 0.0);
                }
                Err(_) => self.faults.failed[side] += 1,
            }
        }
    }

    fn test(&mut self, [least, most]: [f64; 2]) {
        let Some([worst, best]) = &mut self.tests else { return };
        worst.0.push(least);
        best.0.push(most);
        worst.1 = worst.0.ratio();
        best.1 = if self.faults.unexplained == 0 { worst.1 } else { best.0.ratio() };
    }

    /// The one nearest to 0 of those that the unexplained failures allow.
    fn ratio(&self) -> Option<f64> {
        self.tests.as_ref().map(|[(_, worst), (_, best)]| worst.max(best.min(0.0)))
    }

    fn gain(&self) -> Option<Estimate> {
        let Estimate { mean, stderr } = Estimate::of(self.gains.iter().copied());
        // Ties alone, or matches that all end alike, do not show how far the next may differ.
        let is_known = |&stderr: &f64| stderr > 0.0 || mean != 0.0 && !self.is_versus;
        let stderr = if self.is_exact() { Some(0.0) } else { stderr.filter(is_known) };
        (!self.gains.is_empty()).then_some(Estimate { mean, stderr })
    }

    /// `None` if neither fails, or if both do and neither clearly more often.
    fn by_failures(&self) -> Option<Decision> {
        let Faults { failures, failed: [ours, theirs], unexplained, .. } = self.faults;
        // A sign test of the episodes that only one of them failed.
        let one_sided = 2 * (failures - unexplained) - ours - theirs;
        let is_clear = one_sided >= FEWEST
            && f64::from(ours.abs_diff(theirs)) > Z_95 * f64::from(one_sided).sqrt();
        (ours != theirs && (ours.min(theirs) == 0 || is_clear)).then(|| better_if(ours < theirs))
    }

    /// `None` if both have the same violations.
    fn by_constraints(&self) -> Option<Decision> {
        match self.faults.infeasible {
            [0, 0] => None,
            [0, _] => Some(Decision::Better),
            [_, 0] => Some(Decision::NotBetter),
            _ if self.violation_gaps.iter().all(|&gap| gap == 0.0) => None,
            _ if self.is_exact() => Some(better_if(self.violation_gaps[0] > 0.0)),
            _ => Some(sign_of_mean(self.violation_gaps.iter().copied())),
        }
    }

    /// A capped score is a lower bound, so the genome that is behind may truly be ahead.
    fn unless_capped(&self, decision: Decision) -> Decision {
        match (decision, self.faults.capped) {
            (Decision::Better, [_, (1..)]) | (Decision::NotBetter, [(1..), _]) => {
                Decision::Undecided
            }
            _ => decision,
        }
    }

    fn by_score(&self) -> Decision {
        let Some(&first) = self.gains.first() else { return Decision::Undecided };
        match (&self.tests, self.ratio()) {
            (Some([(Sprt::Gains { bounds: [low, high], .. }, _), _]), _) if self.is_exact() => {
                better_if(first > low / 2.0 + high / 2.0)
            }
            _ if self.is_exact() => better_if(first > 0.0),
            _ if self.gains.len() < FEWEST as usize => Decision::Undecided,
            (_, Some(ratio)) => decide(ratio),
            (_, None) => {
                let [worst, best] = [-0.5, 0.5].map(|gain| {
                    let unexplained = std::iter::repeat_n(gain, self.faults.unexplained as usize);
                    sign_of_mean(self.gains.iter().copied().chain(unexplained))
                });
                if worst == best { worst } else { Decision::Undecided }
            }
        }
    }
}

/// How many standard errors the 95% interval of a mean of so many episodes reaches to each side.
pub fn errors_in_95_percent(episodes: u32) -> f64 {
    student_t(Z_95 * Z_95, f64::from(episodes.max(2) - 1))
}

fn better_if(is_better: bool) -> Decision {
    if is_better { Decision::Better } else { Decision::NotBetter }
}

/// Undecided unless the mean's 95% interval lies on one side of 0.
fn sign_of_mean(gains: impl Iterator<Item = f64> + Clone) -> Decision {
    let (count, Estimate { mean, stderr }) = (gains.clone().count() as u32, Estimate::of(gains));
    match stderr.filter(|_| count >= FEWEST) {
        Some(stderr) if mean.abs() > stderr * errors_in_95_percent(count) => better_if(mean > 0.0),
        _ => Decision::Undecided,
    }
}
