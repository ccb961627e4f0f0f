//! Format 1's search: the state that its islands share, and each island's own.

use std::collections::BTreeMap;

use archipel_core::episode::FailureKind;
use archipel_core::notice::NoticeKind;

use crate::store::migrate::cbor::Cbor;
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
    core.set("known", Cbor::List(known.into_iter().map(Cbor::of).collect()));
}

fn race(race: &mut Cbor) {
    race.rename("", "sheets", "rounds");
    race.each("rounds.*.slots.*.Err", &mut |failure| {
        let kind = if failure["timed_out"].read() == Some(true) {
            FailureKind::TimedOut
        } else {
            FailureKind::Crashed
        };
        failure.set("kind", Cbor::of(kind));
    });
}

/// Its open generations keep their outcomes. They have no tickets, so the emitters hear of them as of migrants.
/// The results that it remembers are added to `known`.
pub fn island(mut stored: Cbor, group: &toml::Value, known: &mut Results) -> Cbor {
    let mut island = stored.take("state");
    let (mut preprocessor, mut open) =
        (island.take("preprocessor"), island.take("open").items().to_vec());
    let (finished, single): (u64, _) =
        (island["finished"].read().unwrap_or(0), island.take("race"));
    let has_migrants = !single.is_null() || island["has_migrants"].read() == Some(true);
    open.extend(
        (!single.is_null())
            .then(|| Cbor::map([("number", Cbor::of(finished + 1)), ("race", single)])),
    );
    open.iter_mut().for_each(|generation| generation.each("race", &mut race));

    let mut records = island.take("records");
    for (old, new) in
        [("standing", "summary"), ("replay", "reevaluation"), ("has_replay", "has_recheck")]
    {
        records.rename("*", old, new);
    }
    let has_succeeded = match preprocessor.take("has_succeeded") {
        Cbor::Null => Cbor::of(finished > 0),
        stored => stored,
    };
    island.rename("", "elite", "archive");
    island.rename("", "replay", "recheck");
    for (key, value) in [
        ("asked", Cbor::of(finished + open.len() as u64)),
        ("has_migrants", Cbor::of(has_migrants)),
        ("algorithm", emitters::algorithm(&stored["algorithm"], group)),
        ("is_encoded", Cbor::of(!preprocessor.is_null())),
        ("has_succeeded", has_succeeded),
        ("opening", preprocessor.take("opening")),
        ("repeats", repeats(preprocessor.take("repeats"), known)),
    ] {
        island.set(key, value);
    }
    Cbor::map([("island", island), ("open", Cbor::List(open)), ("records", records)])
}

fn repeats(mut repeats: Cbor, known: &mut Results) -> Cbor {
    let buckets: Vec<Vec<(u64, Vec<f64>)>> =
        repeats.take("seen")["buckets"].read().unwrap_or_default();
    let mut open = BTreeMap::new();
    for (key, numbers) in buckets.into_iter().flatten() {
        match &numbers[..] {
            [violation, cost, values @ ..] => {
                _ = known.insert(key, (0, *violation, *cost, values.into()))
            }
            _ => _ = open.insert(key, ()),
        }
    }
    repeats.set("own", Cbor::of(open));
    repeats.set("horizon", Cbor::of(0));
    repeats
}
