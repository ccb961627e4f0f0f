//! What would put a run's idle threads to work.

use archipel_core::notice::{Notice, NoticeKind};
use archipel_core::spec::{ResultOrder, Spec};

/// With this many episodes under way for each thread, their unevenness leaves few threads idle.
const PLENTY: u64 = 8;

/// For a run that leaves most of `threads` idle. `None` where no flag is known to help.
pub fn for_idle_threads(spec: &Spec, threads: u64) -> Option<Notice> {
    let fed = spec.most_threads();
    let (statement, advice) = if 4 * fed < 3 * threads {
        (
            format!("this search keeps at most {fed} of the {threads} threads busy"),
            format!(". A run with `--parallel {threads}` and no [[islands]] uses them all"),
        )
    } else if spec.order() == ResultOrder::Fixed && fed < PLENTY * threads {
        (
            format!("most of the {threads} threads wait for the slowest episodes"),
            format!(
                ". A run with `--parallel {threads} --set search.order=arrival` and no [[islands]] \
                 keeps them busy, and can be verified but not reproduced"
            ),
        )
    } else {
        return None;
    };
    Some(Notice::new(NoticeKind::IdleThreads, statement).advice(&advice).field("threads", threads))
}
