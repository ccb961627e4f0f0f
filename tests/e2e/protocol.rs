//! Workers of the test's own making, which send what a real one never would.

use std::sync::Mutex;
use std::time::Duration;

use archipel_proto::work_request::Message;
use archipel_proto::work_service_client::WorkServiceClient;
use archipel_proto::{Hello, Report, Span, WorkRequest};
use archipel_worker::{Capabilities, Pool};
use tokio::runtime::Runtime;
use tokio_stream::wrappers::UnboundedReceiverStream;

use crate::support::{Cluster, ENDLESS, Lab, assert_has};

const SPEC: &str =
    "[problem]\nkind = 'function'\n[[islands]]\ncount = 2\npopulation = 8\n[stop]\ngenerations = 1";

/// A real pool on a real connection, with each report replaced by what `forge` makes of it.
struct Forger {
    pool: Pool,
    _runtime: Runtime,
}

impl Forger {
    fn join(
        cluster: &Cluster,
        change: fn(&mut Hello),
        forge: impl Fn(Report) -> Vec<Report> + Send + Sync + 'static,
    ) -> Result<Self, tonic::Status> {
        let (runtime, pool) = (
            Runtime::new().unwrap(),
            Pool::new(1, Capabilities::new(archipel_games::register(archipel_search::registry()))),
        );
        let (outbox, outbound) = tokio::sync::mpsc::unbounded_channel();
        let send = move |message| _ = outbox.send(WorkRequest { message: Some(message) });
        let mut hello = pool.hello("forger");
        change(&mut hello);
        send(Message::Hello(hello));
        let mut inbound = runtime.block_on(async {
            let mut client =
                WorkServiceClient::connect(format!("http://{}", cluster.grpc)).await.unwrap();
            client.work(UnboundedReceiverStream::new(outbound)).await
        })?;
        let outlet = move |message| match message {
            Message::Report(report) => {
                forge(report).into_iter().map(Message::Report).for_each(&send)
            }
            other => send(other),
        };
        pool.start(Box::new(outlet)).unwrap();
        let inlet = pool.clone();
        runtime.spawn(async move {
            while let Ok(Some(received)) = inbound.get_mut().message().await {
                inlet.handle(received.message.unwrap());
            }
        });
        Ok(Self { pool, _runtime: runtime })
    }
}

impl Drop for Forger {
    fn drop(&mut self) {
        self.pool.stop(Duration::ZERO);
    }
}

/// Forgers send no heartbeats, so the lease is long.
fn start(lab: &Lab) -> (Cluster<'_>, String) {
    lab.write("spec.toml", SPEC);
    let cluster = lab.serve("--lease 1h");
    let run = cluster.submit(&format!("spec.toml {ENDLESS}"));
    (cluster, run)
}

#[test]
fn only_the_first_result_counts_and_doubled_late_or_unknown_ones_are_ignored() {
    let lab = Lab::new();
    let (cluster, run) = start(&lab);
    let earlier = Mutex::new(Report::default());
    let forge = move |report: Report| {
        let false_copy = Report { scores: vec![-1.0; report.scores.len()], ..report.clone() };
        let unknown = Report {
            span: report.span.map(|span| Span { round: !span.round, ..span }),
            ..false_copy.clone()
        };
        let late = std::mem::replace(&mut *earlier.lock().unwrap(), false_copy.clone());
        vec![unknown, report, false_copy, late]
    };
    let _forger = Forger::join(&cluster, |_| {}, forge).unwrap();
    cluster.advance(&run);
    lab.assert_undisturbed(&cluster.finish(&run), "spec.toml");
    assert!(cluster.metric("ignored_reports_total") > 3.0 * 15.0);
}

#[test]
fn malformed_results_are_refused() {
    type Flaw = fn(&mut Report);
    let flaws: [(Flaw, &str); 7] = [
        (|report| report.scores[0] = f64::NAN, "the score is NaN"),
        (|report| report.violations = vec![-1.0; report.scores.len()], "the violation is -1"),
        (|report| report.steps.clear(), "lists differ in length"),
        (
            |report| (report.scores, report.steps) = (vec![0.0; 999], vec![1; 999]),
            "999 results for 1 episodes",
        ),
        (|report| report.span.as_mut().unwrap().count = u32::MAX, "for 4294967295 episodes"),
        (|report| report.seconds = f64::NAN, "NaN seconds"),
        (|report| report.metrics = vec![Default::default(); 2], "lists differ in length"),
    ];
    let lab = Lab::new();
    let (cluster, run) = start(&lab);
    for (flaw, reason) in flaws {
        let forge = move |mut report| {
            flaw(&mut report);
            vec![report]
        };
        let _forger = Forger::join(&cluster, |_| {}, forge).unwrap();
        cluster.wait_for_notice(&run, reason);
    }
    assert_eq!(cluster.metric("episodes_total"), 0.0);
    let nonsense = |hello: &mut Hello| {
        hello.running = vec![Span { round: 7, first: u32::MAX, count: u32::MAX }];
        hello.unstored = vec![Report { scores: vec![f64::NAN], ..Report::default() }];
    };
    let _honest = Forger::join(&cluster, nonsense, |report| vec![report]).unwrap();
    cluster.advance(&run);
    lab.assert_undisturbed(&cluster.finish(&run), "spec.toml");
}

#[test]
fn a_worker_of_another_protocol_is_turned_away_with_both_releases_named() {
    let lab = Lab::new();
    let (cluster, _) = start(&lab);
    let future = |hello: &mut Hello| (hello.protocol, hello.release) = (99, "9.9.9".into());
    let refusal = Forger::join(&cluster, future, |_| Vec::new()).err().unwrap();
    assert_has(refusal.message(), &["9.9.9", env!("CARGO_PKG_VERSION")]);
}
