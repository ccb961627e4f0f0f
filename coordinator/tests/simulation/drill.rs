//! A problem that costs nothing to play, and says how long it would have taken.

use std::sync::Arc;

use archipel_common::episode::{Cancel, Episode, Failure, Outcome};
use archipel_common::fitness::Goal;
use archipel_common::genome::Genome;
use archipel_common::input::{Files, Invalid, Node, Source, Table};
use archipel_common::problem::{Problem, ProblemKind};
use archipel_common::random::{Stream, derive};
use archipel_common::registry::{Registry, build};
use archipel_common::space::Space;
use archipel_common::spec::Spec;
use serde_json::Value;

/// A spec of the kind `drill`, whose episodes take steps drawn from `lengths`.
pub fn spec(text: &str, lengths: &[u64]) -> Arc<Spec> {
    let spec = Spec::read(&Source::new("the drill", text), &[], Files::none(), &registry(lengths));
    Arc::new(spec.unwrap_or_else(|error| panic!("{error}")))
}

pub fn registry(lengths: &[u64]) -> Registry {
    Registry::builtin().with(Arc::new(Kind(lengths.into())))
}

struct Kind(Arc<[u64]>);

struct Drill {
    sphere: Box<dyn Problem>,
    noisy: bool,
    failing: f64,
    lengths: Arc<[u64]>,
}

impl ProblemKind for Kind {
    fn name(&self) -> &str {
        "drill"
    }

    fn summary(&self) -> &str {
        ""
    }

    fn version(&self) -> u32 {
        1
    }

    fn build(&self, settings: &mut Table, _: &Files) -> Result<Box<dyn Problem>, Invalid> {
        Ok(Box::new(Drill {
            sphere: build(&**Registry::builtin().problem("function").unwrap(), "dimensions = 3")?,
            noisy: settings.boolean("noisy", true, "")?,
            failing: settings.number(
                "failing",
                0.0,
                0.0..=1.0,
                "The share of episodes that fail wherever they are played",
            )?,
            lengths: self.0.clone(),
        }))
    }
}

impl Problem for Drill {
    fn space(&self) -> &Space {
        self.sphere.space()
    }

    fn goal(&self) -> Goal {
        Goal::Minimize
    }

    fn noisy(&self) -> bool {
        self.noisy
    }

    fn search_defaults(&self) -> String {
        String::new()
    }

    fn play(&self, genes: &[f64], episode: Episode, cancel: &Cancel) -> Result<Outcome, Failure> {
        let mut luck =
            Stream::new(derive(&[if self.noisy { episode.seed } else { 0 }, genes[0].to_bits()]));
        if luck.chance(self.failing) {
            return Err(Failure::new("this episode always fails"));
        }
        let score = self.sphere.play(genes, episode, cancel)?.score + luck.unit();
        Ok(Outcome::new(score)
            .violation((genes[1] - 1.0).max(0.0))
            .steps(self.lengths[luck.below(self.lengths.len())]))
    }

    fn write_genome(&self, genes: &[f64]) -> Value {
        self.sphere.write_genome(genes)
    }

    fn read_genome(&self, genome: &Node) -> Result<Genome, Invalid> {
        self.sphere.read_genome(genome)
    }
}
