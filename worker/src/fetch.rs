//! A submitted program's files, from the coordinator.

use std::io::{self, Write};
use std::sync::Arc;

use archipel_proto::FetchFileRequest;
use archipel_proto::work_service_client::WorkServiceClient;
use tokio::runtime::Handle;
use tonic::Status;

use crate::dial::{Backoff, Dialer, is_transient};
use crate::evaluator::FileSource;

/// A refusal lasts as long as the worker's connection, so a passing outage must not cause one.
const TRIES: usize = 8;

/// For compute threads. It must be made on the runtime, which then does the networking.
pub fn files_from(dialer: Dialer) -> FileSource {
    let runtime = Handle::current();
    Arc::new(move |hash, out| runtime.block_on(fetch(&dialer, hash, out)))
}

async fn fetch(dialer: &Dialer, hash: &str, out: &mut dyn Write) -> io::Result<()> {
    let (mut backoff, mut written, mut tries) = (Backoff::default(), 0, 0);
    loop {
        tries += 1;
        match fetch_from(dialer, hash, &mut written, out).await {
            Ok(stored) => return stored,
            Err(status) if is_transient(&status) && tries < TRIES => backoff.wait().await,
            Err(status) => return Err(io::Error::other(status.message().to_owned())),
        }
    }
}

/// Goes on after the bytes that are `written`, on a connection of its own so that no heartbeat waits.
async fn fetch_from(
    dialer: &Dialer,
    hash: &str,
    written: &mut u64,
    out: &mut dyn Write,
) -> Result<io::Result<()>, Status> {
    let mut client =
        WorkServiceClient::with_interceptor(dialer.channel(), dialer.credentials.clone());
    let mut pieces = client
        .fetch_file(FetchFileRequest { hash: hash.into(), offset: *written })
        .await?
        .into_inner();
    while let Some(piece) = pieces.message().await? {
        if let Err(error) = out.write_all(&piece.data) {
            return Ok(Err(error));
        }
        *written += piece.data.len() as u64;
    }
    Ok(Ok(()))
}
