//! How large a batch should be.

use archipel_search::Round;

use super::queue::Queue;
use super::worker::Standing;

/// Keeps a message near a megabyte, unless one genome alone is larger.
const MOST_GENES: usize = 128 * 1024;
const MOST_SLOTS: f64 = 65_536.0;
/// Longer batches are not prefetched: the network's delay is nothing beside them.
const LONGEST_PREFETCH: f64 = 0.5;

/// Slots for the next batch. Batches shrink as the queue drains, so that all threads finish
/// together, but never to where a message costs more than its episodes. On a larger cluster they
/// are longer, which holds the coordinator to a few thousand messages a second.
pub fn size(queue: &Queue, round: &Round, standing: &Standing, cluster_threads: u64) -> u32 {
    // One episode measures a new run or a new worker at the least risk.
    let (Some(cost), Some(speed)) = (queue.cost.of_episode(), standing.speed) else { return 1 };
    let threads = cluster_threads as f64;
    let longest = (threads * 500e-6).clamp(0.02, LONGEST_PREFETCH) / cost;
    let shortest = (threads * 20e-6).clamp(200e-6, 0.1) / cost;
    let even = queue.queued as f64 / (2.0 * threads);
    let slots = even.clamp(shortest, longest) * if standing.is_slow() { speed } else { 1.0 };

    let candidates = (MOST_GENES / round.candidates[0].len().max(1)).max(1);
    (slots.clamp(1.0, MOST_SLOTS) as usize).min(candidates * round.seeds.len()) as u32
}

/// Whether a batch may wait on a busy worker. Near the end of the queue it may not, since another
/// thread could be free sooner.
pub fn may_prefetch(queue: &Queue, cluster_threads: u64) -> bool {
    let is_short = queue.cost.of_episode().is_some_and(|cost| cost <= LONGEST_PREFETCH);
    is_short && queue.threads == 1 && queue.queued >= cluster_threads
}
