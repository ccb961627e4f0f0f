//! Moves and mixes of lists of records, which are packed as their count and then their fields.

use super::{Gene, number};
use crate::random::Stream;

/// Inserts, deletes, moves or edits one record of the list that begins at `genes[start]`.
pub(super) fn mutate(
    fields: &[Gene],
    max_records: usize,
    genes: &mut Vec<f64>,
    start: usize,
    strength: f64,
    stream: &mut Stream,
) {
    let (records, width) = (genes[start] as usize, fields.len());
    if max_records == 0 || width == 0 {
        return;
    }
    let offset = |record: usize| start + 1 + record * width;
    let kind = stream.below(10);
    if records == 0 || (kind < 2 && records < max_records) {
        let at = offset(stream.below(records + 1));
        genes.splice(at..at, fields.iter().map(|field| field.sample(stream)));
        genes[start] += 1.0;
        return;
    }
    let record = stream.below(records);
    match kind {
        2..4 => {
            genes.drain(offset(record)..offset(record + 1));
            genes[start] -= 1.0;
        }
        4..6 if records > 1 => {
            let other = (record + 1 + stream.below(records - 1)) % records;
            if record < other {
                genes[offset(record)..offset(other + 1)].rotate_left(width);
            } else {
                genes[offset(other)..offset(record + 1)].rotate_right(width);
            }
        }
        _ => {
            let field = stream.below(width);
            let value = &mut genes[offset(record) + field];
            *value = number::step(fields[field], *value, strength, stream);
        }
    }
}

/// The mother's head and the father's tail, cut at the same share of each. The child's length lies
/// between its parents'.
pub(super) fn cross(
    width: usize,
    mother: &[f64],
    father: &[f64],
    child: &mut Vec<f64>,
    stream: &mut Stream,
) {
    let longest = mother[0].max(father[0]) as usize;
    let cut = stream.below(longest + 1);
    let [head, skipped] = [mother, father].map(|list| list[0] as usize * cut / longest.max(1));
    child.push((head + father[0] as usize - skipped) as f64);
    child.extend(&mother[1..1 + head * width]);
    child.extend(&father[1 + skipped * width..]);
}
