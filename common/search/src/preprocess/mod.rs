//! What stands between an algorithm and the problem on an island with `preprocess`. The algorithm
//! searches the spec's [encoding](archipel_core::encoding), begins only once the starts are played and
//! something works, and without noise is told a known result where it asks for a genome again.

mod opening;
mod repeats;
mod seen;
mod shared;

use std::sync::Arc;

use archipel_core::algorithm::{Algorithm, unshared};
use archipel_core::fitness::Scored;
use archipel_core::genome::Genome;
use archipel_core::prior::Prior;
use archipel_core::random::Stream;
use archipel_core::spec::{IslandGroup, Spec};
use archipel_core::stored_forms;
use opening::{Opening, StoredOpening};
use repeats::{Repeats, StoredRepeats};
pub use seen::CAPACITY as MOST_SEEN;
pub use shared::{SharedResults, StoredShared};

#[derive(Clone)]
pub struct Preprocessor {
    stream: Stream,
    opening: Option<Opening>,
    has_succeeded: bool,
    /// The opening's best, until the algorithm has been told a generation of its own.
    recommendation: Option<Genome>,
    /// `None` under noise.
    repeats: Option<Repeats>,
    /// For each open generation, what the algorithm has asked for. `None` if it did not.
    open: Vec<Option<Vec<Proposal>>>,
}

#[derive(Clone)]
struct Proposal {
    searched: Genome,
    /// If it was known, and another genome is played in its place: its key.
    repeats: Option<u64>,
}

impl Preprocessor {
    /// With the algorithm that it begins with.
    pub fn new(spec: &Spec, group: &IslandGroup, mut stream: Stream) -> (Self, Box<dyn Algorithm>) {
        let first = spec.starts.first().map(|start| spec.encoding.encode(&start.centre));
        let mut own = Stream::new(stream.clone().bits());
        // Under noise it mostly passes all on, and the search then equals that of the algorithm alone.
        match spec.problem.domain.noisy {
            true => std::mem::swap(&mut own, &mut stream),
            false => _ = stream.bits(),
        }
        let algorithm = group.create(&spec.encoding.domain, own, first.as_slice());
        let preprocessor = Self {
            stream,
            // An algorithm plays a single start by itself.
            opening: (spec.starts.len() > 1).then(Opening::default),
            has_succeeded: false,
            recommendation: None,
            repeats: (!spec.problem.domain.noisy).then(|| Repeats::new(spec)),
            open: Vec::new(),
        };
        (preprocessor, algorithm)
    }

    /// With an algorithm that goes on from a prior, all of whose scores hold. So many generations are
    /// `open` that it has not asked for.
    pub fn inheriting(
        spec: &Spec,
        group: &IslandGroup,
        mut stream: Stream,
        prior: &Prior,
        open: usize,
    ) -> (Self, Box<dyn Algorithm>) {
        let (domain, searched) = (&spec.encoding.domain, prior.encoded(&spec.encoding));
        let others =
            searched.evaluations.iter().map(|scored| &scored.genome).chain(&searched.samples);
        let starts =
            [&searched.best].into_iter().chain(others.filter(|&genome| *genome != searched.best));
        let starts: Vec<Genome> = starts.take(group.population).cloned().collect();
        let mut algorithm = group.create(domain, Stream::new(stream.bits()), &starts);
        algorithm.learn(domain, &searched.evaluations);
        algorithm.inherit(domain, &searched);
        let preprocessor = Self {
            stream,
            opening: None,
            has_succeeded: true,
            recommendation: Some(prior.best.clone()),
            repeats: (!domain.noisy).then(|| Repeats::new(spec)),
            open: vec![None; open],
        };
        (preprocessor, algorithm)
    }

    /// Any genome may be played again.
    pub fn forget_results(&mut self, spec: &Spec) {
        self.repeats.iter_mut().for_each(|known| *known = Repeats::new(spec));
    }

    /// Whether every genome of the space has been asked for.
    pub fn is_exhausted(&self) -> bool {
        self.repeats.as_ref().is_some_and(|repeats| repeats.is_exhausted)
    }

    /// Fewer than the population only if that exhausts the space, and never none.
    pub fn ask(
        &mut self,
        spec: &Spec,
        population: usize,
        algorithm: &mut Arc<dyn Algorithm>,
    ) -> Vec<Genome> {
        let mut genomes = self.ask_starts(spec, population);
        let asked = match &self.opening {
            Some(opening) => (genomes.len()..population)
                .map(|_| opening.filler(spec, &mut self.stream))
                .collect(),
            None => unshared(algorithm).ask(&spec.encoding.domain),
        };
        let mut proposals = Vec::with_capacity(asked.len());
        for searched in asked {
            let genome = spec.encoding.decode(&searched);
            let repeats = self.repeats.as_mut().and_then(|known| known.claim(&genome).err());
            genomes.extend(match self.repeats.as_mut().filter(|_| repeats.is_some()) {
                Some(known) => known.substitute(spec, &searched, &mut self.stream),
                None => Some(genome),
            });
            proposals.push(Proposal { searched, repeats });
        }
        if genomes.is_empty() {
            // Other islands have played the rest since its last ask.
            genomes.push(spec.encoding.decode(&proposals[0].searched));
        }
        // Looking ahead lets the generation with the last genome be the run's last.
        self.repeats.iter_mut().for_each(|known| _ = known.next_listed(spec));
        self.open.push(self.opening.is_none().then_some(proposals));
        genomes
    }

    /// As [`Algorithm::opponents`].
    pub fn opponents(&self, spec: &Spec, algorithm: &dyn Algorithm) -> Option<Vec<Genome>> {
        self.open.last()?.as_ref()?;
        let opponents = algorithm.opponents(&spec.encoding.domain)?;
        Some(opponents.iter().map(|searched| spec.encoding.decode(searched)).collect())
    }

    /// The beginning of an opening's generation.
    fn ask_starts(&mut self, spec: &Spec, population: usize) -> Vec<Genome> {
        let Some(opening) = &mut self.opening else { return Vec::new() };
        let replay = self.recommendation.clone().filter(|_| self.repeats.is_none());
        let mut genomes = Vec::from_iter(replay);
        while genomes.len() < population
            && let Some(start) = opening.next_start(spec)
        {
            if self.repeats.as_mut().is_none_or(|known| known.claim(&start).is_ok()) {
                opening.wait_for(&start);
                genomes.push(start);
            }
        }
        genomes
    }

    pub fn tell(
        &mut self,
        (spec, group): (&Spec, &IslandGroup),
        position: usize,
        played: &[Scored],
        algorithm: &mut Arc<dyn Algorithm>,
    ) {
        self.remember(played);
        self.has_succeeded |= played.iter().any(|scored| !scored.fitness.is_failed());
        let own_position = self.open[..position].iter().flatten().count();
        let proposals = self.open.remove(position);
        if !self.has_succeeded && self.opening.is_none() {
            // Ranks among failures are arbitrary, and an algorithm would narrow down on them.
            self.opening = Some(Opening::after_failures(spec));
            self.open.fill(None);
        }
        if let Some(opening) = &mut self.opening {
            opening.learn(played);
            self.recommendation = opening.best().map(|best| best.genome.clone());
            if let Some(opening) = self.opening.take_if(|opening| opening.is_over(spec)) {
                *algorithm = self.begin(spec, group, &opening.into_results()).into();
            }
            return;
        }
        let (domain, algorithm) = (&spec.encoding.domain, unshared(algorithm));
        let proposals = match proposals {
            Some(proposals) if proposals.len() == played.len() => proposals,
            // The space is exhausted, so nothing depends on the algorithm any more.
            Some(_) => return self.open.fill(None),
            None => return algorithm.learn(domain, &encoded(spec, played)),
        };
        let (mut own, mut substitutes) = (Vec::with_capacity(played.len()), Vec::new());
        for (Proposal { searched, repeats }, scored) in proposals.into_iter().zip(played) {
            let known = repeats.zip(self.repeats.as_ref());
            let Some((key, known)) = known else {
                own.push(Scored { genome: searched, ..scored.clone() });
                continue;
            };
            let substitute = encoded(spec, std::slice::from_ref(scored));
            // Its twin may still be under way in another generation.
            match known.seen.recall(key, &searched) {
                Some(recalled) => {
                    own.push(recalled);
                    substitutes.extend(substitute);
                }
                None => own.extend(substitute),
            }
        }
        algorithm.tell(domain, own_position, &own);
        algorithm.learn(domain, &substitutes);
        self.recommendation = None;
    }

    /// An algorithm that starts from the best quarter of an opening's results.
    fn begin(&mut self, spec: &Spec, group: &IslandGroup, ranked: &[Scored]) -> Box<dyn Algorithm> {
        let (domain, ranked) = (&spec.encoding.domain, encoded(spec, ranked));
        let successes = ranked.partition_point(|scored| !scored.fitness.is_failed());
        let best = &ranked[..successes.div_ceil(4).min(group.population)];
        let starts: Vec<Genome> = best.iter().map(|scored| scored.genome.clone()).collect();
        let mut algorithm = group.create(domain, Stream::new(self.stream.bits()), &starts);
        algorithm.learn(domain, &ranked);
        algorithm
    }

    /// Takes results that need not be played again.
    pub fn remember(&mut self, played: &[Scored]) {
        if let Some(known) = &mut self.repeats {
            played.iter().for_each(|scored| known.seen.insert(scored));
        }
    }

    pub fn immigrate(
        &mut self,
        spec: &Spec,
        migrants: &[Scored],
        algorithm: &mut Arc<dyn Algorithm>,
    ) {
        match &mut self.opening {
            Some(opening) => {
                opening.learn(migrants);
                self.has_succeeded = true;
            }
            // An algorithm takes migrants only after a generation of its own.
            None if self.recommendation.is_some() => {}
            None => unshared(algorithm).immigrate(&spec.encoding.domain, &encoded(spec, migrants)),
        }
    }

    pub fn recommend(&self, spec: &Spec, algorithm: &dyn Algorithm) -> Genome {
        let own = || spec.encoding.decode(&algorithm.recommend(&spec.encoding.domain));
        self.recommendation.clone().unwrap_or_else(own)
    }
}

fn encoded(spec: &Spec, played: &[Scored]) -> Vec<Scored> {
    let encode =
        |scored: &Scored| Scored { genome: spec.encoding.encode(&scored.genome), ..scored.clone() };
    played.iter().map(encode).collect()
}

stored_forms! {
    pub struct StoredPreprocessor for Preprocessor {
        stream: Stream,
        opening: Option<StoredOpening>,
        has_succeeded: bool,
        recommendation: Option<Genome>,
        repeats: Option<StoredRepeats>,
        open: Vec<Option<Vec<StoredProposal>>>,
    }

    pub struct StoredProposal for Proposal { searched: Genome, repeats: Option<u64> }
}
