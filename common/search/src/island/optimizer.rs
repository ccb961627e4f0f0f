//! An algorithm with no run round it, for a game that learns as it plays.

use archipel_core::algorithm::{AnyRecipe, Optimizer};
use archipel_core::domain::Domain;
use archipel_core::fitness::Evaluation;
use archipel_core::genome::Genome;
use archipel_core::random::Stream;

use crate::archive::best::Best;
use crate::island::algorithm::{Algorithm, Surroundings};
use crate::island::recipe::Recipe;

struct Standalone {
    recipe: AnyRecipe,
    domain: Domain,
    archive: Best,
    algorithm: Algorithm,
}

pub fn start_optimizer(recipe: AnyRecipe, domain: Domain, stream: Stream) -> Box<dyn Optimizer> {
    let algorithm = Algorithm::new(stream, Vec::new());
    Box::new(Standalone { recipe, domain, archive: Best::default(), algorithm })
}

impl Optimizer for Standalone {
    fn step(&mut self, evaluate: &mut dyn FnMut(Genome) -> Evaluation) -> &Evaluation {
        let Self { recipe, domain, archive, algorithm } = self;
        let (recipe, previous_best) = (Recipe::of(recipe), archive.fitness());
        let asked = algorithm.ask(Surroundings { recipe, domain, archive, encoding: None });
        let evaluations: Vec<_> =
            asked.candidates.iter().map(|one| evaluate(one.genome.clone())).collect();
        archive.add(&evaluations, recipe.archive_size);
        let around = Surroundings { recipe, domain, archive, encoding: None };
        algorithm.tell(around, &asked, &evaluations, previous_best);
        &archive.members()[0]
    }
}
