//! One run's slots that wait for a worker, earliest generation first.

use std::collections::BTreeMap;
use std::ops::Range;

use archipel_search::{Round, RoundOwner};

use super::ids::Span;

/// A slot's place in the order of service.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Position {
    generation: u64,
    owner: RoundOwner,
    round: u64,
    slot: u32,
}

impl Position {
    fn of(round: &Round, slot: u32) -> Self {
        Self { generation: round.generation, owner: round.owner, round: round.id, slot }
    }
}

#[derive(Default)]
pub struct SlotQueue {
    /// Ranges that do not overlap: from each one's first slot to its end.
    ranges: BTreeMap<Position, u32>,
    /// The slots in those ranges.
    len: u64,
}

impl SlotQueue {
    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Queues those of these slots that are not played. `played` covers the whole round.
    pub fn push(&mut self, round: &Round, slots: Range<u32>, played: &[bool]) {
        self.remove(round, slots.clone());
        let mut first = slots.start;
        for stretch in played[slots.start as usize..slots.end as usize].chunk_by(|a, b| a == b) {
            let end = first + stretch.len() as u32;
            if !stretch[0] {
                self.insert(Position::of(round, first), end);
            }
            first = end;
        }
    }

    /// Takes these slots out, as far as they are queued.
    pub fn remove(&mut self, round: &Round, slots: Range<u32>) {
        let (start, after) = (Position::of(round, 0), Position::of(round, slots.end));
        while let Some((&first, &end)) = self.ranges.range(start..after).next_back()
            && end > slots.start
            && !slots.is_empty()
        {
            self.ranges.remove(&first);
            self.len -= u64::from(end - first.slot);
            self.insert(after, end);
            self.insert(first, slots.start);
        }
    }

    /// The round that is served next.
    pub fn next_round(&self) -> Option<u64> {
        self.ranges.first_key_value().map(|(first, _)| first.round)
    }

    /// Takes at most `most` slots of that round.
    pub fn pop(&mut self, most: u32) -> Option<Span> {
        let (first, end) = self.ranges.pop_first()?;
        let count = most.min(end - first.slot);
        self.len -= u64::from(end - first.slot);
        self.insert(Position { slot: first.slot + count, ..first }, end);
        Some(Span { round: first.round, first: first.slot, count })
    }

    pub fn spans(&self) -> impl Iterator<Item = Span> {
        self.ranges.iter().map(|(&Position { round, slot, .. }, &end)| Span {
            round,
            first: slot,
            count: end - slot,
        })
    }

    fn insert(&mut self, first: Position, end: u32) {
        if first.slot < end {
            self.len += u64::from(end - first.slot);
            self.ranges.insert(first, end);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dispatch::fixtures::{round, span};

    #[test]
    fn a_slot_is_queued_once_and_only_while_it_is_unplayed() {
        let (mut queue, round) = (SlotQueue::default(), round(8));
        let played: Vec<bool> = (0..8).map(|slot| slot == 1).collect();
        queue.push(&round, 0..8, &played);
        queue.push(&round, 0..3, &played);
        queue.remove(&round, 4..6);
        assert!(queue.spans().eq([span(0, 1), span(2, 1), span(3, 1), span(6, 2)]));
        assert_eq!(queue.len(), 5);
    }

    #[test]
    fn an_earlier_generation_goes_first() {
        let mut queue = SlotQueue::default();
        queue.push(&Round { id: 1, generation: 1, ..round(3) }, 0..3, &[false; 3]);
        queue.push(&round(3), 0..3, &[false; 3]);
        assert_eq!([queue.pop(2), queue.pop(2)], [Some(span(0, 2)), Some(span(2, 1))]);
        assert_eq!((queue.next_round(), queue.len()), (Some(1), 3));
    }
}
