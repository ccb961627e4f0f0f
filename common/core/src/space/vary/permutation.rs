//! Moves and mixes of orderings.

use crate::random::Stream;

/// Two different places of `0..length`, the lower first.
fn two_places(length: usize, stream: &mut Stream) -> (usize, usize) {
    let first = stream.below(length);
    let second = (first + 1 + stream.below(length - 1)) % length;
    (first.min(second), first.max(second))
}

/// Reverses a stretch (2-opt), moves up to three items (or-opt), or swaps two. Tours need the
/// first, schedules the second and assignments the third.
pub(super) fn mutate(items: &mut [f64], stream: &mut Stream) {
    if items.len() < 2 {
        return;
    }
    let (first, last) = two_places(items.len(), stream);
    let stretch = &mut items[first..=last];
    match stream.below(20) {
        0..9 => stretch.reverse(),
        9..17 => {
            let moved = [1, 1, 2, 3][stream.below(4)].min(stretch.len() - 1);
            let cut = if stream.chance(0.5) { moved } else { stretch.len() - moved };
            if stream.chance(0.5) {
                let (front, back) = stretch.split_at_mut(cut);
                if cut == moved { front.reverse() } else { back.reverse() }
            }
            stretch.rotate_left(cut);
        }
        _ => stretch.swap(0, last - first),
    }
}

/// Order crossover: a stretch of the mother stays in place, and the rest take the father's order.
pub(super) fn cross(mother: &[f64], father: &[f64], child: &mut Vec<f64>, stream: &mut Stream) {
    if mother.len() < 2 {
        return child.extend(mother);
    }
    let (first, last) = two_places(mother.len(), stream);
    let kept = &mother[first..=last];
    let mut is_kept = vec![false; mother.len()];
    for &item in kept {
        is_kept[item as usize] = true;
    }
    let mut rest = father.iter().filter(|&&item| !is_kept[item as usize]);
    child.extend(rest.by_ref().take(first));
    child.extend(kept);
    child.extend(rest);
}
