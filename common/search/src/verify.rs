//! Repeats a search from its recorded evaluations, with no simulator.

use std::sync::Arc;

use archipel_core::fitness::Scored;
use archipel_core::spec::Spec;

use crate::frontier::Digest;
use crate::history::Evaluations;
use crate::island::{Island, News};
use crate::mailbox::{self, Mailbox};
use crate::preprocess::SharedResults;
use crate::race::Race;
use crate::record;

/// The first recorded generation that the search would not have had.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("generation {generation} of island {island} is not the one that its search asks for")]
pub struct Mismatch {
    pub generation: u64,
    pub island: u32,
}

pub struct Verifier {
    spec: Arc<Spec>,
    /// Each with its open generations, by number.
    islands: Vec<(Island, Vec<(u64, Race)>)>,
    mailbox: Mailbox,
    shared: SharedResults,
    generations: u64,
    digest: Digest,
    /// The digests of the islands that have had the next generation.
    shares: Vec<u64>,
}

impl Verifier {
    pub fn new(spec: Arc<Spec>) -> Self {
        let island = |(index, group)| (Island::new(&spec, index, group), Vec::new());
        let islands = (0..).zip(spec.islands()).map(island).collect();
        let (mailbox, shared, digest) = Default::default();
        Self { spec, islands, mailbox, shared, generations: 0, digest, shares: Vec::new() }
    }

    /// Those that every island has had.
    pub fn generations(&self) -> u64 {
        self.generations
    }

    pub fn digest(&self) -> String {
        self.digest.to_string()
    }

    /// Takes the next record, by generation and then by island.
    pub fn handle(&mut self, recorded: &Evaluations) -> Result<(), Mismatch> {
        let (generation, index) = (self.generations + 1, self.shares.len() as u32);
        let mismatch = || Mismatch { generation, island: index };
        let (spec, count) = (&*self.spec, self.islands.len() as u32);
        let (island, open) = &mut self.islands[index as usize];
        if (recorded.generation, recorded.island) != (generation, index) {
            return Err(mismatch());
        }
        let news = News::collect((&self.mailbox, &self.shared), spec, count, island);
        island.take_in(spec, &news.ok_or_else(mismatch)?);
        let (number, asked) = match recorded.arrival {
            Some(arrival) => (arrival.number, arrival.asked),
            None => (generation, self.generations + spec.group_of(index as usize).window as u64),
        };
        while island.asked < asked && !island.is_exhausted() {
            let race = island.ask(spec);
            open.push((island.asked, race));
        }
        let position = open.iter().position(|(open, _)| *open == number).ok_or_else(mismatch)?;
        let (_, race) = open.remove(position);
        if !race.candidates.iter().eq(recorded.candidates.iter().map(|one| &one.genome)) {
            return Err(mismatch());
        }
        let ranking: Vec<_> =
            recorded.candidates.iter().map(|one| one.ranked_as.unwrap_or(one.fitness)).collect();
        let scored = recorded.candidates.iter().zip(&ranking).map(|(one, &fitness)| Scored {
            genome: one.genome.clone(),
            fitness,
            values: one.values.clone(),
        });
        let conclusion = island.conclude(spec, position, scored.collect());
        self.shares.push(record::digest(&race, &ranking, &conclusion));
        if let Some(results) = conclusion.shared {
            self.shared.send(count, generation, index, results);
        }
        if mailbox::is_due(&spec.migration, count, generation) {
            self.mailbox.send(&spec.migration, count, generation, index, island.emigrants(spec));
        }

        if self.shares.len() == self.islands.len() {
            self.digest = self.digest.followed_by(self.shares.drain(..));
            self.generations = generation;
            self.mailbox.forget(&spec.migration, generation);
            self.shared.forget(spec, generation);
        }
        Ok(())
    }
}
