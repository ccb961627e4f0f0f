//! Saving the runs anew when the store is lost under a running coordinator.

use super::Coordinator;
use super::checkpointer::{Attempt, Checkpointer};
use crate::engine::Rescue;
use crate::store::{Loss, LossWatch, StoreError};

/// A disk that loses more stores than this is not given another.
const MOST_RESCUES: u32 = 10;

impl Coordinator {
    /// Makes sure that what is written next can be read again. If it cannot, every run is held.
    pub(super) fn check_store(&self, checkpointer: &mut Checkpointer) -> Result<(), StoreError> {
        if checkpointer.claims.is_empty() && checkpointer.serving.is_none() {
            return Ok(());
        }
        let found = checkpointer.loss.or_else(|| checkpointer.watch.check(&checkpointer.store));
        let Some(loss) = found else { return Ok(()) };
        checkpointer.loss = Some(loss);
        let is_news = !checkpointer.claims.keys().all(|&run| self.is_held(run));
        let what =
            format!("the store `{}` {loss} while in use", checkpointer.store.folder().display());
        self.rescue(checkpointer, loss, &what).inspect_err(|error| {
            let reason = format!("paused, and not saved, since {what}. Saving anew fails, and is tried again: {error}");
            if is_news {
                tracing::error!("every run is {reason}");
            }
            for &run in checkpointer.claims.keys() {
                self.with_engine(|engine, now| engine.set_hold(run, Some(reason.clone()), now));
            }
        })
    }

    fn rescue(
        &self,
        checkpointer: &mut Checkpointer,
        loss: Loss,
        what: &str,
    ) -> Result<(), StoreError> {
        if checkpointer.rescues == MOST_RESCUES {
            let why = format!("it has been lost {MOST_RESCUES} times");
            return Err(StoreError::Unusable(checkpointer.store.folder().into(), why));
        }
        let (store, is_whole) = checkpointer.store.successor(loss)?;
        let reader = store.reader()?;
        checkpointer.serving.iter_mut().try_for_each(|lock| store.renew(lock, None))?;
        for (&run, claim) in &mut checkpointer.claims {
            store.renew(&mut claim.lock, Some(run))?;
        }
        let kept = match is_whole {
            true => "Everything in it is",
            false => "The running runs, without their earlier history and evaluations, are",
        };
        let notice = format!("{what}. {kept} saved anew in `{}`", store.folder().display());
        let rescue = Rescue { notice, is_whole };
        let mut whole: Vec<_> = self.with_engine(|engine, now| {
            let runs = checkpointer.claims.keys();
            runs.filter_map(|&run| engine.take_whole(run, rescue.clone(), now)).collect()
        });
        *self.0.reader.lock() = reader;
        (checkpointer.watch, checkpointer.loss) = (LossWatch::new(&store), None);
        checkpointer.store = store;
        checkpointer.rescues += 1;
        for changes in &mut whole {
            let earlier = checkpointer
                .unwritten
                .remove(&changes.snapshot.run)
                .and_then(|earlier| earlier.search);
            if let (Some(search), Some(earlier)) = (&mut changes.search, earlier) {
                search.journal.evaluations.extend(earlier.journal.evaluations);
            }
        }
        // Any that fail are held and tried again, as on a full disk.
        _ = self.write(checkpointer, whole, Attempt::Rescue);
        tracing::error!("{}", rescue.notice);
        Ok(())
    }
}
