//! Format 1's algorithms as emitters. The plain ones keep their state. `guided` and `surrogate` get none, so
//! the search begins them anew from the run's evaluations.

use archipel_core::random::Stream;
use archipel_core::stored::decode;
use ciborium::Value as Cbor;
use serde_bytes::ByteBuf;

use crate::store::migrate::cbor::{self, Edit};

/// `bytes` is the algorithm's state, and `group` its `[[islands]]` table.
pub fn algorithm(bytes: &Cbor, group: &toml::Value) -> Cbor {
    let bytes: ByteBuf = bytes.read().unwrap_or_default();
    let mut old: Cbor = decode(&bytes).unwrap_or(Cbor::Null);
    let holders = [&old, old.at("cmaes"), old.at("models")];
    let any = |key: &str| {
        holders.iter().map(|holder| holder.at(key).clone()).find(|value| !value.is_null())
    };
    let stream = any("stream").unwrap_or(cbor::of(Stream::new(0)));
    let (starts, slopes) = (any("starts").unwrap_or(Cbor::Array(Vec::new())), old.take("slopes"));
    let waiting =
        if old.at("parents").is_null() { Cbor::Array(Vec::new()) } else { old.take("waiting") };
    let generations: u64 = old.at("generations").read().unwrap_or(1);
    let evaluations =
        generations * group.get("population").and_then(toml::Value::as_integer).unwrap_or(1) as u64;

    let parts = match group.get("algorithm").and_then(toml::Value::as_str).unwrap_or_default() {
        "ga" => vec![part("Ga", ga(old))],
        "sa" => vec![part("Sa", sa(old))],
        "de" => vec![de(old)],
        "cem" => vec![sampler("Cem", old)],
        "cmaes" => vec![sampler("Cmaes", old)],
        "catcma" => vec![sampler("CatCma", old)],
        "spsa" if old.at("drifts").is_null() => vec![sampler("Spsa", old)],
        "spsa" => vec![part("HeadToHead", old)],
        // Under noise it has only CMA-ES.
        "portfolio" if old.at("cmaes").at("replays").read() != Some(0) => {
            vec![sampler("Cmaes", old.take("cmaes"))]
        }
        "portfolio" => vec![sampler("Cmaes", old.take("cmaes")), de(old.take("de"))],
        "nsga2" => vec![part("Nsga2", old)],
        _ => Vec::new(),
    };
    let mut algorithm = cbor::map([
        ("epoch", cbor::of(0)),
        ("stream", stream),
        ("starts", starts),
        ("waiting", waiting),
        ("scheduler", cbor::map([("evaluations", cbor::of(evaluations))])),
        ("parts", Cbor::Array(parts)),
    ]);
    if !slopes.is_null() {
        algorithm.set("slopes", slopes);
    }
    algorithm
}

fn part(kind: &str, emitter: Cbor) -> Cbor {
    let emitter = if emitter.is_null() { emitter } else { cbor::map([(kind, emitter)]) };
    cbor::map([("emitter", emitter)])
}

fn ga(mut ga: Cbor) -> Cbor {
    let keys = ["population", "selection", "pressure", "elite", "crossover", "mutation"];
    let settings = cbor::map(keys.map(|key| (key, ga.take(key))));
    ga.set("settings", settings);
    ga.rename("members.*.traits", "record", "standings");
    ga.rename("replays.*.*", "record", "standings");
    ga.rename("", "replays", "survivors");
    ga.rename("", "climb", "progress");
    ga
}

fn sa(mut sa: Cbor) -> Cbor {
    sa.rename("", "thermostat", "temperature");
    sa.rename("excursions", "home", "suspended");
    sa.rename("excursions", "record", "best");
    sa.rename("", "excursions", "fresh_starts");
    // Only a chain under noise reads it.
    sa.rename("", "best", "champion");
    sa.set("state", 0);
    sa
}

fn de(mut old: Cbor) -> Cbor {
    let mut de = old.take("attempt");
    let has_average = !old.at("average").at("positions").items().is_empty();
    if de.at("members").items().is_empty() {
        return part("De", Cbor::Null);
    }
    de.rename("", "progress", "stagnation");
    de.set("elite_share", old.take("elite_share"));
    de.set("is_over", false);
    de.set("average", if has_average { old.take("average") } else { Cbor::Null });
    part("De", de)
}

fn sampler(kind: &str, mut old: Cbor) -> Cbor {
    let (plan, mut distribution) = (old.take("plan"), old.take("model"));
    for cmaes in ["", "cmaes"] {
        distribution.rename(cmaes, "d_learner", "d_adaptation");
    }
    let [least, grown] =
        ["least", "grown"].map(|key| plan.at(key).read::<u64>().unwrap_or(1).max(1));
    let samples = if plan.at("is_probe").read() == Some(true) { least } else { grown };
    // The draws beyond the fitnesses were open.
    let results = old.at("fitnesses").items().iter().zip(old.at("draws").items());
    let results =
        results.map(|(rank, draw)| Cbor::Array(vec![rank.clone(), draw.clone()])).collect();
    let replays: u64 = old.at("replays").read().unwrap_or(0);
    let has_begun = !distribution.is_null();
    let sampler = cbor::map([
        ("distribution", distribution),
        ("samples", cbor::of(samples)),
        ("plays_centre", cbor::of(replays > 1)),
        ("block", Cbor::Array(Vec::new())),
        ("results", Cbor::Array(results)),
        ("updates", cbor::of(0)),
        ("average", if replays > 0 { old.take("average") } else { Cbor::Null }),
        ("stagnation", old.take("progress")),
        ("is_over", cbor::of(false)),
    ]);
    let mut part = part(kind, if has_begun { sampler } else { Cbor::Null });
    let restarts = [
        ("count", plan.at("restarts").clone()),
        ("doublings", cbor::of((grown / least).checked_ilog2().unwrap_or(0))),
        ("is_small", plan.at("is_probe").clone()),
        ("credit", plan.at("credit").clone()),
    ];
    part.set("restarts", cbor::map(restarts));
    part
}
