//! `archipel watch`.

use crate::console::Context;
use crate::error::CommandError;
use crate::follow::{Follow, Followed};
use crate::session::Target;
use crate::signals::Signals;

pub async fn execute(target: Target, context: &Context) -> Result<(), CommandError> {
    let mut session = target.place.open(&context.registry)?;
    // Following waits out any outage, so a wrong address has to be caught first.
    let runs = vec![Followed::numbered(session.status(&target.run).await?.run)];
    Follow { session, signals: Signals::catch()?, runs, is_list: false, is_driving: false }
        .until_the_end(context)
        .await
}
