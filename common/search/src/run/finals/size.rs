//! How many genomes the finals play, and how often.

use archipel_core::spec::Spec;

use crate::archive::front::Front;
use crate::run::finals::rounds::{evaluation, front_selection, most_seed_check_episodes};

pub(super) const MOST_FINALISTS: usize = 8;
/// Under noise, this many of the first starts are among them.
pub(super) const MOST_STARTS: usize = 2;
/// What the finals shrink to, step by step, until they fit their budget. The winner's error bar goes last.
const SMALLER: [Size; 6] = [
    Size { baselines: 2, ..Size::ANY },
    Size { episodes: 4, ..Size::ANY },
    Size { finalists: 2, baselines: 1, ..Size::ANY },
    Size { episodes: 3, ..Size::ANY },
    Size { finalists: 1, ..Size::ANY },
    Size { baselines: 0, episodes: 2, ..Size::ANY },
];

#[derive(Clone, Copy)]
pub struct Size {
    /// Of each genome's validation, and the most of a finalist's selection.
    pub episodes: u32,
    pub finalists: usize,
    /// Without the anchor, which need not play itself.
    pub baselines: usize,
}

impl Size {
    const ANY: Self = Self { episodes: u32::MAX, finalists: usize::MAX, baselines: usize::MAX };

    /// With all baselines, whatever they cost.
    pub fn whole(spec: &Spec, finalists: usize, episodes: u32) -> Self {
        let episodes = if spec.problem.domain.noisy { episodes } else { 1 };
        // A case that is played twice would shrink the error and tell nothing new.
        let episodes = episodes.min(spec.problem.validation_cases.unwrap_or(u32::MAX));
        Self { episodes, finalists, baselines: most_baselines(spec) }
    }

    /// The largest that the spec allows, after a search that has `played` so many episodes.
    pub fn within_budget(spec: &Spec, finalists: usize, played: u64) -> Self {
        let mut size = Self::whole(spec, finalists, spec.evaluation.latest().validation_episodes);
        let Some(budget) = spec.episodes_for_finals(played) else { return size };
        for least in SMALLER {
            while size.cost(spec) > budget {
                match size {
                    _ if size.baselines > least.baselines => size.baselines -= 1,
                    _ if size.episodes > least.episodes => size.episodes -= 1,
                    _ if size.finalists > least.finalists => size.finalists -= 1,
                    _ => break,
                }
            }
        }
        size
    }

    /// The most episodes that it plays.
    fn cost(self, spec: &Spec) -> u64 {
        let Self { episodes, finalists, baselines } = self;
        let (selection, winners) = match spec.problem.domain.has_front() {
            _ if finalists == 1 => (0, 1),
            true => (front_selection(episodes).most_episodes(finalists), finalists),
            false => (evaluation(finalists, episodes).most_episodes(finalists), 1),
        };
        // Without noise, the best known result plays too.
        let challengers = usize::from(!spec.known.is_empty() && !spec.problem.domain.noisy);
        let validated = (winners + baselines + challengers) as u64;
        selection + u64::from(episodes) * validated + most_seed_check_episodes(spec)
    }
}

/// All of the spec's but the anchor, which need not play itself.
pub(super) fn most_baselines(spec: &Spec) -> usize {
    spec.baseline_count() - spec.anchor.iter().len()
}

/// The most episodes that picking and validating a run's winner can cost.
pub fn most_final_episodes(spec: &Spec) -> u64 {
    let (domain, islands) = (&spec.problem.domain, spec.islands().count());
    let starts = (spec.starts.len() + spec.known.len()).min(MOST_STARTS);
    let finalists = match domain.noisy {
        false => 1,
        // At most half of a generation are parents, of whom the front is made.
        true if domain.has_front() => {
            (spec.candidates() as usize / 2).clamp(1, Front::capacity(spec))
        }
        true if domain.versus => islands.min(MOST_FINALISTS),
        true => (2 * islands + starts).min(MOST_FINALISTS),
    };
    Size::within_budget(spec, finalists, u64::MAX).cost(spec)
}
