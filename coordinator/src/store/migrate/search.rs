//! Format 1's search: the state that its islands share, and each island's own.

use ciborium::Value as Cbor;
use std::collections::BTreeMap;

use archipel_core::episode::FailureKind;
use archipel_core::notice::NoticeKind;

use crate::store::migrate::cbor::{self, Edit};
use crate::store::migrate::emitters;
use crate::store::migrate::info::type_notice;

/// By their genomes' hashes: a generation, the violation, the cost and the other values.
pub type Results = BTreeMap<u64, (u64, f64, f64, Vec<f64>)>;

pub fn core(core: &mut Cbor, known: Results) {
    core.rename("", "post", "mailbox");
    core.rename("mailbox", "bags", "by_generation");
    core.rename("mailbox.by_generation.*", "sent", "by_sender");
    core.rename("mailbox.by_generation.*", "pool", "best");
    core.rename("frontier", "standings", "summaries");
    core.rename("frontier", "awaited_replays", "awaited_rechecks");
    core.each("phase.Measuring.*.race", &mut race);
    for measurement in
        ["phase.Done.*", "phase.Measuring.*.seed_check.measurement", "earlier_result.measurement"]
    {
        core.each(&format!("{measurement}.remarks.*"), &mut |notice| {
            type_notice(notice, NoticeKind::Other)
        });
    }
    core.take("shared");
    core.set("known", Vec::from_iter(known));
}

fn race(race: &mut Cbor) {
    race.rename("", "sheets", "rounds");
    race.each("rounds.*.slots.*.Err", &mut |failure| {
        let kind = if failure.at("timed_out").read() == Some(true) {
            FailureKind::TimedOut
        } else {
            FailureKind::Crashed
        };
        failure.set("kind", kind);
    });
}

/// Its open generations keep their outcomes. They have no tickets, so the emitters hear of them as of migrants.
/// The results that it remembers are added to `known`.
pub fn island(mut stored: Cbor, group: &toml::Value, known: &mut Results) -> Cbor {
    let mut island = stored.take("state");
    let (mut preprocessor, mut open) =
        (island.take("preprocessor"), island.take("open").items().to_vec());
    let (finished, single): (u64, _) =
        (island.at("finished").read().unwrap_or(0), island.take("race"));
    let has_migrants = !single.is_null() || island.at("has_migrants").read() == Some(true);
    open.extend(
        (!single.is_null())
            .then(|| cbor::map([("number", cbor::of(finished + 1)), ("race", single)])),
    );
    open.iter_mut().for_each(|generation| generation.each("race", &mut race));

    let mut records = island.take("records");
    for (old, new) in
        [("standing", "summary"), ("replay", "reevaluation"), ("has_replay", "has_recheck")]
    {
        records.rename("*", old, new);
    }
    let has_succeeded = match preprocessor.take("has_succeeded") {
        Cbor::Null => cbor::of(finished > 0),
        stored => stored,
    };
    island.rename("", "elite", "archive");
    island.rename("", "replay", "recheck");
    for (key, value) in [
        ("asked", cbor::of(finished + open.len() as u64)),
        ("has_migrants", cbor::of(has_migrants)),
        ("algorithm", emitters::algorithm(stored.at("algorithm"), group)),
        ("is_encoded", cbor::of(!preprocessor.is_null())),
        ("has_succeeded", has_succeeded),
        ("opening", preprocessor.take("opening")),
        ("repeats", repeats(preprocessor.take("repeats"), known)),
    ] {
        island.set(key, value);
    }
    cbor::map([("island", island), ("open", Cbor::Array(open)), ("records", records)])
}

fn repeats(mut repeats: Cbor, known: &mut Results) -> Cbor {
    let buckets: Vec<Vec<(u64, Vec<f64>)>> =
        repeats.take("seen").at("buckets").read().unwrap_or_default();
    let mut open = BTreeMap::new();
    for (key, numbers) in buckets.into_iter().flatten() {
        match &numbers[..] {
            [violation, cost, values @ ..] => {
                _ = known.insert(key, (0, *violation, *cost, values.into()))
            }
            _ => _ = open.insert(key, ()),
        }
    }
    repeats.set("own", open);
    repeats.set("horizon", 0);
    repeats
}
