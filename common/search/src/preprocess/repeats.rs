//! Without noise: finds a new genome to play in place of one that was played before.

use archipel_core::genome::Genome;
use archipel_core::random::Stream;
use archipel_core::spec::Spec;
use archipel_core::stored_forms;

use super::seen::{Seen, StoredSeen};
use crate::algorithms::strength;

/// The neighbours that are tried, and then the genomes from anywhere.
const NEIGHBOURS: usize = 12;
const SAMPLES: usize = 8;
/// The most known or forbidden genomes that the list passes over at a time.
const MOST_SKIPPED: usize = 20_000;

#[derive(Clone)]
pub struct Repeats {
    pub seen: Seen,
    /// The place in the list of a finite space's genomes. All before it are known or forbidden.
    cursor: Option<Genome>,
    /// Whether that list has ended.
    pub is_exhausted: bool,
}

impl Repeats {
    pub fn new(spec: &Spec) -> Self {
        let (problem, seen) = (&spec.problem, Seen::default());
        // A problem's own operators may keep to a part of its space.
        let first = problem.rules.first_genome(&problem.domain.space);
        let cursor = first.filter(|_| problem.domain.operators.is_none()).map(Into::into);
        Self { seen, cursor, is_exhausted: false }
    }

    /// Takes the genome if it is new, and else returns its key.
    pub fn claim(&mut self, genome: &Genome) -> Result<(), u64> {
        let key = genome.hash();
        if self.seen.reserve(key) { Ok(()) } else { Err(key) }
    }

    /// Takes a new genome, if possible near a searched one. `None` once the space is exhausted.
    pub fn substitute(
        &mut self,
        spec: &Spec,
        near: &Genome,
        stream: &mut Stream,
    ) -> Option<Genome> {
        let domain = &spec.encoding.domain;
        let usual = strength(&domain.space, std::slice::from_ref(near));
        let (mut genes, mut genome) = (near.to_vec(), near.clone());
        for attempt in 0..NEIGHBOURS + SAMPLES {
            if self.is_exhausted {
                return None;
            }
            if attempt < NEIGHBOURS {
                // Each two tries go one move further.
                let mut moved = genes.clone();
                domain.mutate(
                    &mut moved,
                    (usual * libm::exp10(0.5 - 2.5 * stream.unit())).min(1.0),
                    stream,
                );
                genome = spec.encoding.decode(&moved[..].into());
                genes = if attempt % 2 == 1 { moved } else { genes };
            } else {
                genome = spec.encoding.decode(&domain.sample(stream).into());
            }
            if self.claim(&genome).is_ok() {
                return Some(genome);
            }
        }
        let listed = self.next_listed(spec).filter(|genome| self.claim(genome).is_ok());
        listed.or((!self.is_exhausted).then_some(genome))
    }

    /// Moves the cursor to the next genome that is new, and returns that.
    pub fn next_listed(&mut self, spec: &Spec) -> Option<Genome> {
        let (rules, mut genes) = (&spec.problem.rules, self.cursor.take()?.to_vec());
        let mut found = None;
        for _ in 0..MOST_SKIPPED.min(100 * MOST_SKIPPED / genes.len()) {
            let mut played = genes.clone();
            rules.clear_inactive(&mut played);
            found = Some(Genome::from(played))
                .filter(|genome| rules.violated(genome).is_none() && !self.seen.has(genome.hash()));
            if found.is_some() {
                break;
            }
            if !rules.next_genome(&spec.problem.domain.space, &mut genes) {
                self.is_exhausted = true;
                return None;
            }
        }
        self.cursor = Some(genes.into());
        found
    }
}

stored_forms! {
    pub struct StoredRepeats for Repeats { seen: StoredSeen, cursor: Option<Genome>, is_exhausted: bool }
}
