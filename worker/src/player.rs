//! What plays one run's episodes on this worker: a built-in simulator, or an offered program.

use std::sync::Arc;

use archipel_common::episode::{Episode, Failure, Outcome, catch_panic};
use archipel_common::input::{Bundle, Files, Source};
use archipel_common::problem::Problem;
use archipel_common::registry::{Registry, fingerprint};
use archipel_common::spec::ProblemSpec;
use archipel_proto::{self as proto, Open, Verdict};

use crate::evaluator::{self, Attempt, Evaluator, Offer};

/// Everything that a worker can play.
#[derive(Clone)]
pub struct Abilities {
    pub registry: Registry,
    pub offers: Vec<Offer>,
}

impl Abilities {
    /// A player for a run if there can be one, and the answer for its coordinator.
    pub(crate) fn open(&self, open: &Open) -> (Option<Player>, Verdict) {
        let proto::Files { contents, hashes } = open.files.clone().unwrap_or_default();
        let files = Files::bundled(Bundle::new(contents, hashes));
        let build = || {
            let source = Source::new("the run's problem", &open.problem);
            let spec = source.read_json(|table| ProblemSpec::read(&table, &files, &self.registry));
            let ProblemSpec { kind, problem, .. } =
                spec.map_err(|error| format!("it cannot build the problem: {error}"))?;
            let verdict = Verdict {
                run: open.run,
                version: kind.version(),
                fingerprint: fingerprint(&*kind),
                refusal: String::new(),
            };
            Ok((Some(Player::new(problem, &self.offers)?), verdict))
        };
        let built = catch_panic(build)
            .unwrap_or_else(|panic| Err(format!("the simulator panicked: {panic}")));
        built.unwrap_or_else(|refusal| {
            (None, Verdict { run: open.run, refusal, ..Verdict::default() })
        })
    }
}

pub struct Player {
    problem: Arc<dyn Problem>,
    evaluator: Option<Evaluator>,
}

impl Player {
    /// `Err` says why none of the offers fits the problem's program.
    pub fn new(problem: Arc<dyn Problem>, offers: &[Offer]) -> Result<Self, String> {
        let evaluator =
            problem.program().map(|program| evaluator::choose(offers, program)).transpose()?;
        Ok(Self { problem, evaluator })
    }

    /// How many of a worker's threads one episode takes.
    pub fn threads(&self) -> u32 {
        self.problem.program().map_or(1, |program| program.threads)
    }

    pub(crate) fn evaluator(&self) -> Option<&Evaluator> {
        self.evaluator.as_ref()
    }

    /// A panic, or a number that cannot be ranked, is a failure.
    #[inline]
    pub fn play(
        &self,
        genes: &[f64],
        episode: Episode,
        attempt: &Attempt,
    ) -> Result<Outcome, Failure> {
        let played = catch_panic(|| match &self.evaluator {
            Some(evaluator) => evaluator.play(genes, episode, attempt),
            None => self.problem.play(genes, episode, attempt.cancel),
        });
        let outcome =
            played.map_err(|panic| Failure::new(format!("the simulator panicked: {panic}")))??;
        outcome.flaw().map_or(Ok(outcome), |flaw| Err(Failure::new(flaw)))
    }
}
