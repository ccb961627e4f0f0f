//! What would put a run's idle threads to work.

use archipel_core::spec::{ResultOrder, Spec};

/// With this many episodes under way for each thread, their unevenness leaves few threads idle.
const PLENTY: u64 = 8;

/// For a run that leaves most of `threads` idle. `None` where no flag is known to help.
pub fn for_idle_threads(spec: &Spec, threads: u64) -> Option<String> {
    let per_episode = spec.problem.program().map_or(1, |program| program.threads);
    let episodes = u64::from(spec.evaluation.latest().episodes_after(0));
    let candidates: u64 =
        spec.islands().map(|group| (group.population * group.window) as u64).sum();
    let fed = candidates * episodes * u64::from(per_episode);
    if fed < threads {
        return Some(format!(
            "this search keeps at most {fed} of the {threads} threads busy. A run with `--parallel \
             {threads}` and no [[islands]] uses them all"
        ));
    }
    (spec.order() == ResultOrder::Fixed && fed < PLENTY * threads).then(|| {
        format!(
                "most of the {threads} threads wait for the slowest episodes. A run with `--parallel \
                 {threads} --set search.order=arrival` and no [[islands]] keeps them busy, and can be \
                 verified but not reproduced"
        )
    })
}
