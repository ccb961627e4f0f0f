//! Format 1's algorithms as emitters. The plain ones keep their state. `guided` and `surrogate` get none, so
//! the search begins them anew from the run's evaluations.

use archipel_core::random::Stream;
use archipel_core::stored::decode;
use serde_bytes::ByteBuf;

use crate::store::migrate::cbor::Cbor;

/// `bytes` is the algorithm's state, and `group` its `[[islands]]` table.
pub fn algorithm(bytes: &Cbor, group: &toml::Value) -> Cbor {
    let bytes: ByteBuf = bytes.read().unwrap_or_default();
    let mut old: Cbor = decode(&bytes).unwrap_or_default();
    let holders = [&old, &old["cmaes"], &old["models"]];
    let any =
        |key: &str| holders.iter().map(|holder| holder[key].clone()).find(|value| !value.is_null());
    let stream = any("stream").unwrap_or(Cbor::of(Stream::new(0)));
    let (starts, slopes) = (any("starts").unwrap_or(Cbor::List(Vec::new())), old.take("slopes"));
    let waiting =
        if old["parents"].is_null() { Cbor::List(Vec::new()) } else { old.take("waiting") };
    let generations: u64 = old["generations"].read().unwrap_or(1);
    let evaluations =
        generations * group.get("population").and_then(toml::Value::as_integer).unwrap_or(1) as u64;

    let parts = match group.get("algorithm").and_then(toml::Value::as_str).unwrap_or_default() {
        "ga" => vec![part("Ga", ga(old))],
        "sa" => vec![part("Sa", sa(old))],
        "de" => vec![de(old)],
        "cem" => vec![sampler("Cem", old)],
        "cmaes" => vec![sampler("Cmaes", old)],
        "catcma" => vec![sampler("CatCma", old)],
        "spsa" if old["drifts"].is_null() => vec![sampler("Spsa", old)],
        "spsa" => vec![part("HeadToHead", old)],
        // Under noise it has only CMA-ES.
        "portfolio" if old["cmaes"]["replays"].read() != Some(0) => {
            vec![sampler("Cmaes", old.take("cmaes"))]
        }
        "portfolio" => vec![sampler("Cmaes", old.take("cmaes")), de(old.take("de"))],
        "nsga2" => vec![part("Nsga2", old)],
        _ => Vec::new(),
    };
    let mut algorithm = Cbor::map([
        ("epoch", Cbor::of(0)),
        ("stream", stream),
        ("starts", starts),
        ("waiting", waiting),
        ("scheduler", Cbor::map([("evaluations", Cbor::of(evaluations))])),
        ("parts", Cbor::List(parts)),
    ]);
    if !slopes.is_null() {
        algorithm.set("slopes", slopes);
    }
    algorithm
}

fn part(kind: &str, emitter: Cbor) -> Cbor {
    let restarts = [
        ("count", Cbor::of(0)),
        ("doublings", Cbor::of(0)),
        ("is_small", Cbor::of(false)),
        ("credit", Cbor::of(0.0)),
    ];
    let emitter = if emitter.is_null() { emitter } else { Cbor::map([(kind, emitter)]) };
    Cbor::map([
        ("emitter", emitter),
        ("restarts", Cbor::map(restarts)),
        ("is_stopped", Cbor::of(false)),
    ])
}

fn ga(mut ga: Cbor) -> Cbor {
    let keys = ["population", "selection", "pressure", "elite", "crossover", "mutation"];
    let settings = Cbor::map(keys.map(|key| (key, ga.take(key))));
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
    sa.set("state", Cbor::of(0));
    sa
}

fn de(mut old: Cbor) -> Cbor {
    let mut de = old.take("attempt");
    let has_average = !old["average"]["positions"].items().is_empty();
    if de["members"].items().is_empty() {
        return part("De", Cbor::Null);
    }
    de.rename("", "progress", "stagnation");
    de.set("elite_share", old.take("elite_share"));
    de.set("is_over", Cbor::of(false));
    de.set("average", if has_average { old.take("average") } else { Cbor::Null });
    part("De", de)
}

fn sampler(kind: &str, mut old: Cbor) -> Cbor {
    let (plan, mut distribution) = (old.take("plan"), old.take("model"));
    for cmaes in ["", "cmaes"] {
        distribution.rename(cmaes, "d_learner", "d_adaptation");
    }
    let [least, grown] = ["least", "grown"].map(|key| plan[key].read::<u64>().unwrap_or(1).max(1));
    let samples = if plan["is_probe"].read() == Some(true) { least } else { grown };
    // The draws beyond the fitnesses were open.
    let results = old["fitnesses"].items().iter().zip(old["draws"].items());
    let results =
        results.map(|(rank, draw)| Cbor::List(vec![rank.clone(), draw.clone()])).collect();
    let replays: u64 = old["replays"].read().unwrap_or(0);
    let has_begun = !distribution.is_null();
    let sampler = Cbor::map([
        ("distribution", distribution),
        ("samples", Cbor::of(samples)),
        ("plays_centre", Cbor::of(replays > 1)),
        ("block", Cbor::List(Vec::new())),
        ("results", Cbor::List(results)),
        ("updates", Cbor::of(0)),
        ("average", if replays > 0 { old.take("average") } else { Cbor::Null }),
        ("stagnation", old.take("progress")),
        ("is_over", Cbor::of(false)),
    ]);
    let mut part = part(kind, if has_begun { sampler } else { Cbor::Null });
    let restarts = [
        ("count", plan["restarts"].clone()),
        ("doublings", Cbor::of((grown / least).checked_ilog2().unwrap_or(0))),
        ("is_small", plan["is_probe"].clone()),
        ("credit", plan["credit"].clone()),
    ];
    part.set("restarts", Cbor::map(restarts));
    part
}
