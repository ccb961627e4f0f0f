//! Going on after the program has changed. No old score may win, but what it has taught is kept.

use std::sync::Arc;

use archipel_core::fitness::Fitness;
use archipel_core::prior::Prior;
use archipel_core::spec::Spec;

use super::Search;
use crate::Inheritance;
use crate::replay::Replay;
use crate::state::IslandState;

impl Search {
    /// `spec` differs in its program alone, which scores the same. No job may be under way.
    pub fn with_equivalent_program(self, spec: Arc<Spec>) -> Self {
        Self::assemble(spec, self.state, self.islands)
    }

    /// `spec` differs in its program at most, and `recorded` has taken the run's evaluations. The jobs that
    /// are under way must not be handed back.
    pub fn change_program(&mut self, spec: Arc<Spec>, mut recorded: Inheritance, seconds: f64) {
        let (mut state, mut islands) = (self.state.clone(), std::mem::take(&mut self.islands));
        for island in &islands {
            recorded.take_island(island);
            recorded.take_later_failures(island);
        }
        let mut again = recorded.failed();
        again.extend(
            state.frontier.archive.members.iter().map(|member| member.scored.genome.clone()),
        );
        let prior = state
            .frontier
            .leader
            .as_ref()
            .and_then(|leader| recorded.into_prior(leader, &state.frontier, &spec));
        let prior = prior.map(|prior| Arc::new(Prior { is_same_program: false, ..prior }));
        let count = islands.len();
        for (index, island) in islands.iter_mut().enumerate() {
            let retries = again.iter().skip(index).step_by(count).cloned();
            let replay = prior.clone().map(|prior| Replay {
                may_go_on: again.is_empty(),
                ..Replay::new(prior, retries.collect())
            });
            island.change_program(&spec, replay);
        }
        state.frontier.forget_scores();
        let told = islands.iter().map(|one| one.island.finished).max().unwrap_or(0);
        state.frontier.changes.push(told + 1);
        state.frontier.at_last_change = (state.frontier.counts, seconds);
        state.frontier.awaited_replays = if prior.is_some() { count as u32 } else { 0 };
        state.mailbox.forget_migrants();
        state.shared.forget_results();
        state.reopen();
        *self = Self {
            journal: std::mem::take(&mut self.journal),
            ..Self::assemble(spec, state, islands)
        };
        self.mark_all_changed();
        self.advance_frontier(seconds);
    }
}

impl IslandState {
    fn change_program(&mut self, spec: &Spec, mut replay: Option<Replay>) {
        let Self { island, open, records } = self;
        for record in records {
            record.summary.best.fitness = Fitness::FAILED;
            record.front.clear();
            (record.replay, record.exhausts, record.has_replay) = (None, false, false);
        }
        island.elite.clear();
        // Once the space is exhausted, its algorithm is no longer told what it has asked for.
        if let Some(replay) = replay.as_ref().filter(|_| island.is_exhausted()) {
            island.inherit(spec, &replay.prior.without_scores(), open.len());
        }
        island.preprocessor.iter_mut().for_each(|own| Arc::make_mut(own).forget_results(spec));
        // An earlier replay that has not ended makes way for this one.
        let mut earlier = island.replay.take().filter(|earlier| earlier.has_joined);
        if let Some((replay, earlier)) = replay.as_mut().zip(earlier.as_ref()) {
            replay.may_go_on &= earlier.may_go_on;
        }
        for generation in open {
            let race = Arc::make_mut(&mut generation.race);
            let own = race.candidates.len()
                - earlier.take().map_or(0, |earlier| earlier.candidates().len());
            race.candidates.truncate(own);
            race.pairings.truncate(own);
            let joining = replay.as_mut().filter(|replay| !replay.has_joined).map(|replay| {
                replay.has_joined = true;
                replay.candidates()
            });
            *race = race.again_with(
                joining.unwrap_or_default(),
                spec,
                spec.evaluation.at(generation.number),
            );
        }
        island.replay = replay.map(Box::new);
    }
}
