//! A worker's life on a network: it dials, works, and dials again until it is told to stop.

use std::collections::VecDeque;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use archipel_core::limits::MESSAGE_BYTES;
use archipel_proto::work_request::Message as Outgoing;
use archipel_proto::work_response::Message as Incoming;
use archipel_proto::work_service_client::WorkServiceClient;
use archipel_proto::{Heartbeat, Report, WorkRequest};
use parking_lot::Mutex;
use tokio::sync::mpsc;
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::Status;

use crate::Pool;
use crate::dial::{Backoff, Dialer, is_transient};

const HEARTBEAT_EVERY: Duration = Duration::from_secs(1);
/// A report that took this many seconds is kept until the coordinator has stored it.
const EXPENSIVE: f64 = 0.25;
/// While the coordinator's disk is full nothing is confirmed, and the oldest then have to go.
const MOST_KEPT: usize = 100_000;
/// For each of the two steps of leaving.
const GRACE: Duration = Duration::from_secs(2);

/// Why trying again is pointless.
#[derive(Debug, thiserror::Error)]
pub enum Refused {
    #[error("the coordinator at {0} turned this worker away: {1}")]
    ByCoordinator(String, String),
    #[error("cannot start the compute threads: {0}\n  help: ask for fewer with --threads N")]
    BySystem(#[from] std::io::Error),
}

/// The way to the coordinator, which outlives connections.
#[derive(Default)]
struct Link {
    outbox: Option<mpsc::UnboundedSender<WorkRequest>>,
    kept: VecDeque<Report>,
    receipts: u64,
}

impl Link {
    fn send(&mut self, mut message: Outgoing) {
        if let Outgoing::Report(report) = &mut message
            && report.seconds >= EXPENSIVE
        {
            self.receipts += 1;
            report.receipt = self.receipts;
            self.kept.push_back(report.clone());
            self.kept.drain(..self.kept.len().saturating_sub(MOST_KEPT));
        }
        if let Some(outbox) = &self.outbox {
            _ = outbox.send(WorkRequest { message: Some(message) });
        }
    }
}

struct Worker<'a> {
    dialer: &'a Dialer,
    name: &'a str,
    pool: Pool,
    link: Arc<Mutex<Link>>,
}

/// Works until `shutdown`, and then hands its batches back.
pub async fn work_for(
    dialer: &Dialer,
    name: &str,
    pool: Pool,
    shutdown: impl Future<Output = ()>,
) -> Result<(), Refused> {
    let worker = Worker { dialer, name, pool, link: Arc::default() };
    let link = worker.link.clone();
    worker.pool.start(Box::new(move |message| link.lock().send(message)))?;
    let mut working = pin!(worker.keep_dialling());
    let refused = tokio::select! {
        refused = &mut working => Some(refused),
        () = shutdown => None,
    };
    worker.link.lock().send(Outgoing::Heartbeat(Heartbeat { leaving: true }));
    let pool = worker.pool.clone();
    _ = tokio::task::spawn_blocking(move || pool.stop(GRACE)).await;
    // Ending our half of the stream makes the coordinator end its own, once it has read the rest.
    let outbox = worker.link.lock().outbox.take();
    if let (Some(outbox), None) = (outbox, &refused) {
        drop(outbox);
        _ = tokio::time::timeout(GRACE, working).await;
    }
    refused.flatten().map_or(Ok(()), Err)
}

impl Worker<'_> {
    /// `None` once the worker has left.
    async fn keep_dialling(&self) -> Option<Refused> {
        let (mut backoff, mut complaint) = (Backoff::default(), String::new());
        loop {
            let mut was_welcomed = false;
            let ended = self.converse(&mut was_welcomed).await;
            self.link.lock().outbox.take()?;
            if was_welcomed {
                (backoff, complaint) = Default::default();
            }
            let status =
                ended.err().unwrap_or_else(|| Status::unavailable("it closed the connection"));
            if !is_transient(&status) {
                return Some(Refused::ByCoordinator(
                    self.dialer.address(),
                    status.message().into(),
                ));
            }
            let news = self.dialer.describe(&status);
            if news != complaint {
                tracing::warn!("{news}; waiting for it");
                complaint = news;
            }
            backoff.wait().await;
        }
    }

    async fn converse(&self, was_welcomed: &mut bool) -> Result<(), Status> {
        let (outbox, outbound) = mpsc::unbounded_channel();
        {
            // Under the link's lock, each batch is either named as running or reported already.
            let mut link = self.link.lock();
            let mut hello = self.pool.hello(self.name);
            hello.unstored = link.kept.iter().cloned().collect();
            link.outbox = Some(outbox);
            link.send(Outgoing::Hello(hello));
        }
        let client = WorkServiceClient::with_interceptor(
            self.dialer.channel(),
            self.dialer.credentials.clone(),
        );
        let response = client
            .max_decoding_message_size(MESSAGE_BYTES)
            .work(UnboundedReceiverStream::new(outbound))
            .await?;
        let mut inbound = response.into_inner();
        let mut heartbeats = tokio::time::interval(HEARTBEAT_EVERY);
        heartbeats.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        loop {
            let received = tokio::select! {
                received = inbound.message() => received?,
                _ = heartbeats.tick() => {
                    self.link.lock().send(Outgoing::Heartbeat(Heartbeat::default()));
                    continue;
                }
            };
            let Some(received) = received else { return Ok(()) };
            match received.message {
                Some(Incoming::Welcome(welcome)) => {
                    *was_welcomed = true;
                    tracing::info!(release = ?welcome.release, "working for the coordinator at {}", self.dialer.address());
                }
                Some(Incoming::Stored(stored)) => {
                    self.link.lock().kept.retain(|report| report.receipt > stored.receipt)
                }
                Some(message) => self.pool.handle(message),
                None => {}
            }
        }
    }
}
