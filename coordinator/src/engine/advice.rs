//! What would put a run's idle threads to work.

use archipel_core::spec::{ResultOrder, Spec};

/// With this many episodes under way for each thread, their unevenness leaves few threads idle.
const PLENTY: u64 = 8;

/// For a run that leaves most of `threads` idle. `None` where no flag is known to help.
pub fn for_idle_threads(spec: &Spec, threads: u64) -> Option<String> {
    let fed = spec.most_threads();
    if 4 * fed < 3 * threads {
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
