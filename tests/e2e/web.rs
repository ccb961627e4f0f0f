//! The dashboard's guard and downloads, and reports. `tests/browser` looks at the pages.

use std::io::{Read, Write};
use std::net::TcpStream;

use archipel_proto::work_request::Message;
use archipel_proto::work_service_client::WorkServiceClient;
use archipel_proto::{Hello, PROTOCOL, WorkRequest};

use crate::support::{Cluster, ENDLESS, Lab, assert_has, wait_until};

const SPEC: &str = r#"
[problem]
kind = "function"

[[islands]]
algorithm = "cmaes"

[stop]
generations = 40
"#;

fn lab() -> Lab {
    let lab = Lab::new();
    lab.write("spec.toml", SPEC);
    lab
}

/// The status code. Each of `headers`, which include `Host`, ends in CRLF.
fn ask(cluster: &Cluster, method: &str, headers: &str) -> u16 {
    let mut socket = TcpStream::connect(&cluster.http).unwrap();
    let form =
        "Content-Type: application/x-www-form-urlencoded\r\nContent-Length: 11\r\n\r\norder=pause";
    let rest = if method == "POST" { form } else { "\r\n" };
    let request = format!("{method} /runs/1 HTTP/1.1\r\nConnection: close\r\n{headers}{rest}");
    socket.write_all(request.as_bytes()).unwrap();
    let mut line = [0; "HTTP/1.1 200".len()];
    socket.read_exact(&mut line).unwrap();
    String::from_utf8_lossy(&line[9..]).parse().unwrap()
}

#[test]
fn another_site_can_neither_read_nor_steer() {
    let lab = lab();
    let cluster = lab.serve("");
    cluster.submit("spec.toml");
    for headers in [
        "Host: other.example\r\n",
        "Host: localhost.other.example\r\nSec-Fetch-Site: same-origin\r\n",
        "Host: localhost:7471\r\nOrigin: http://other.example\r\n",
        "Host: localhost:7471\r\nOrigin: http://localhost:8000\r\n",
        "Host: localhost:7471\r\nOrigin: null\r\n",
        "Host: localhost:7471\r\nSec-Fetch-Site: same-site\r\nSec-Fetch-Dest: iframe\r\n",
    ] {
        assert_eq!(
            ["GET", "POST"].map(|method| ask(&cluster, method, headers)),
            [403; 2],
            "{headers}"
        );
    }
    assert_eq!(cluster.status("1")["state"], "running");
    for host in ["localhost:7471", "[::1]:7471", "coordinator", "archipel.default.svc:7471"] {
        let headers = format!("Host: {host}\r\nOrigin: http://{host}\r\n");
        assert_eq!(
            ["GET", "POST"].map(|method| ask(&cluster, method, &headers)),
            [200, 303],
            "{host}"
        );
    }
    assert_eq!(cluster.status("1")["state"], "paused");
}

#[test]
fn every_page_needs_the_main_token() {
    let lab = lab();
    lab.write("token", "the-main-token-of-the-test");
    lab.write("workers", "the-workers-token-of-the-test");
    let cluster = lab.serve("--token-file token --worker-token-file workers");
    cluster.submit("spec.toml --token-file token");
    // `me:` and then each token, in Base64.
    let main = "Authorization: Basic bWU6dGhlLW1haW4tdG9rZW4tb2YtdGhlLXRlc3Q=\r\n";
    let workers = "Authorization: Basic bWU6dGhlLXdvcmtlcnMtdG9rZW4tb2YtdGhlLXRlc3Q=\r\n";
    for path in ["/", "/workers", "/runs/1", "/runs/1/spec.toml", "/runs/1/report.html"] {
        for headers in ["", workers, "Authorization: Basic ???\r\n"] {
            assert_has(&cluster.get(path, headers), &["HTTP/1.1 401", "Basic realm"]);
        }
        assert_has(&cluster.get(path, main), &["HTTP/1.1 200", "frame-ancestors 'none'"]);
    }
    let named = "Host: archipel.example\r\n";
    assert_eq!(ask(&cluster, "POST", named), 401);
    assert_eq!(
        ask(&cluster, "POST", &format!("{named}{main}Origin: http://other.example\r\n")),
        403
    );
    assert_eq!(ask(&cluster, "POST", &format!("{named}{main}")), 303);
}

#[test]
fn downloads_and_missing_pages_say_what_they_are() {
    let lab = lab();
    lab.run("run spec.toml");
    let cluster = lab.serve("");
    let history = lab.run(&cluster.at("export 1"));
    assert_has(&cluster.get("/runs/1/history.csv", ""), &["run-1-history.csv", &history]);
    assert_has(&cluster.get("/runs/1/spec.toml", ""), &["algorithm = \"cmaes\""]);
    assert_has(&cluster.get("/runs/1/evaluations.csv", ""), &["HTTP/1.1 400", "has not recorded"]);
    assert_has(&cluster.get("/runs/1/replay", ""), &["HTTP/1.1 404", "run 1 has no replay"]);
    assert_has(&cluster.get("/runs/%3Cb%3E", ""), &["HTTP/1.1 404", "there is no run `&lt;b&gt;`"]);
    assert_has(&cluster.get("/runs/1/other", ""), &["HTTP/1.1 404"]);
    assert_has(&cluster.get("/?page=99", ""), &["href=\"/runs/1\""]);
}

#[test]
fn a_report_tells_a_difference_from_noise() {
    let lab = lab();
    lab.run("run spec.toml --repeat 5 --set name=long");
    lab.run("run spec.toml --repeat 5 --set name=short --set stop.generations=2");
    lab.run("run spec.toml --repeat 5 --set name=alike");
    let report = |runs: &str| {
        lab.run(&format!("report {runs} --out r.html"));
        lab.read("r.html")
    };
    // Of the 252 ways to split ten runs, two are as uneven.
    let clear = report("1 2 3 4 5 6 7 8 9 10");
    assert_has(&clear, &["long beats short", "p = 0.008", "stop.generations = 2"]);
    assert_has(&report("1 2 3 4 5 11 12 13 14 15"), &["No clear difference"]);
    assert_has(&report("1 2 6 7"), &["Too few seeds"]);

    lab.run("run spec.toml --repeat 2 --set name=long");
    assert_has(&report("1 2 16 17 6 7 8 9 10"), &["Too few seeds", "2 left out", "as run 1"]);

    let cluster = lab.serve("");
    assert_eq!(report(&cluster.at("1 2 3 4 5 6 7 8 9 10")), clear);
}

#[test]
fn a_page_that_cannot_be_made_leaves_the_old_file() {
    let lab = lab();
    lab.run("run spec.toml");
    lab.write("r.html", "old");
    assert_has(&lab.fail("report 1 2 --out r.html", 2), &["there is no run `2`"]);
    assert_eq!(lab.read("r.html"), "old");
    assert_has(&lab.fail("report 1 --out no/r.html", 2), &["cannot write `no/r.html`"]);
}

#[test]
fn baselines_show_during_a_run_and_leave_it_undisturbed() {
    let lab = Lab::new();
    let problem = "[problem]\nkind = \"tetris\"\nheight = 6\nmax_pieces = 10\n";
    let search =
        "[[islands]]\npopulation = 4\n[evaluation]\nepisodes = 2\nvalidation_episodes = 8\n";
    lab.write("spec.toml", format!("{problem}{search}[stop]\ngenerations = 1\n"));
    let cluster = lab.serve("--threads 1");
    let run = cluster.submit(&format!("spec.toml {ENDLESS}"));
    wait_until("the baselines", || cluster.get("/runs/1", "").contains("on 8 held-out episodes"));
    assert_eq!(cluster.status(&run)["state"], "running");
    lab.assert_undisturbed(&cluster.finish(&run), "spec.toml");
}

#[tokio::test]
async fn a_worker_that_was_turned_away_is_listed_with_the_reason() {
    let lab = Lab::new();
    let cluster = lab.serve("");
    let hello =
        Hello { name: "<old>".into(), protocol: PROTOCOL + 1, threads: 1, ..Hello::default() };
    let requests = tokio_stream::once(WorkRequest { message: Some(Message::Hello(hello)) });
    let mut client = WorkServiceClient::connect(format!("http://{}", cluster.grpc)).await.unwrap();
    let welcome = async { client.work(requests).await?.into_inner().message().await };
    assert!(welcome.await.is_err());
    let page = cluster.get("/workers", "");
    assert_has(&page, &["&lt;old&gt;</b> was turned away", "run one release on both"]);
}
