//! Tokens, TLS and the loopback default.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::Arc;

use tokio_rustls::rustls;

use crate::support::{Lab, assert_has};

const TOKEN: &str = "main-0123456789abcdef";
const WORKER_TOKEN: &str = "worker-0123456789abcdef";
const GUARDED: &str = "--token-file token --worker-token-file worker-token";

fn guarded_lab() -> Lab {
    let lab = Lab::rigged();
    lab.write("token", format!("\u{feff}{TOKEN}\r\n"));
    lab.write("worker-token", WORKER_TOKEN);
    lab
}

#[test]
fn without_the_right_token_nothing_is_read_submitted_or_computed() {
    let lab = guarded_lab();
    let cluster = lab.serve(GUARDED);
    cluster.submit("spec.toml --token-file token");
    let lines = [
        "submit spec.toml",
        "list",
        "status 1",
        "watch 1",
        "best 1",
        "export 1",
        "workers",
        "pause 1",
        "resume 1",
        "cancel 1",
        "remove 1",
        "validate 1",
        "extend 1 --set stop.generations=9",
    ];
    let mut said = String::new();
    for (token, reason) in [
        ("", "needs a token"),
        ("main-0123456789abcdeX", "is wrong"),
        (WORKER_TOKEN, "may only compute"),
    ] {
        for line in lines.into_iter().chain((token != WORKER_TOKEN).then_some("worker")) {
            let refusal = lab.fail(&cluster.at(&format!("ARCHIPEL_TOKEN={token} {line}")), 1);
            assert_has(&refusal, &[reason]);
            said += &refusal;
        }
        assert_has(
            &cluster.get("/metrics", &format!("Authorization: Bearer {token}\r\n")),
            &["HTTP/1.1 401"],
        );
    }
    assert_has(
        &cluster.get("/metrics", &format!("Authorization: Bearer {TOKEN}\r\n")),
        &["HTTP/1.1 200", "archipel_episodes_total 0"],
    );
    for probe in ["/healthz", "/readyz"] {
        assert_has(&cluster.get(probe, ""), &["HTTP/1.1 200"]);
    }

    let worker = cluster.worker_with("worker --token-file worker-token");
    lab.assert_undisturbed(&cluster.json(&format!("ARCHIPEL_TOKEN={TOKEN} watch 1")), "spec.toml");
    assert_eq!(lab.json("list").as_array().unwrap().len(), 1);
    said += &(cluster.server.stderr()
        + &worker.stderr()
        + &lab.run(&format!("ARCHIPEL_TOKEN={TOKEN} serve --help")));
    for file in ["archipel.db", "archipel.db-wal"] {
        said += &String::from_utf8_lossy(&std::fs::read(lab.path(".archipel").join(file)).unwrap());
    }
    assert!(!said.contains("0123456789abcde"), "a token has leaked");
}

#[test]
fn another_address_than_loopback_needs_a_token() {
    let lab = guarded_lab();
    // Refused before anything listens.
    for line in
        ["serve --listen 0.0.0.0:0", "serve --http 0.0.0.0:0", "run spec.toml --listen 0.0.0.0:0"]
    {
        assert_has(&lab.fail(line, 2), &["--token-file", "--insecure"]);
    }
    lab.write("empty", "\n");
    assert_has(&lab.fail("serve --token-file empty", 2), &["`empty` does not hold a token"]);
    assert_has(&lab.fail("serve --worker-token-file worker-token", 2), &["--token-file"]);
    assert!(!lab.path(".archipel").exists());
}

#[test]
fn tls_covers_workers_clients_and_http() {
    let lab = guarded_lab();
    let [ours, theirs] =
        [(); 2].map(|()| rcgen::generate_simple_self_signed([lab.host.to_string()]).unwrap());
    lab.write("cert.pem", ours.cert.pem());
    lab.write("key.pem", ours.signing_key.serialize_pem());
    lab.write("other.pem", theirs.cert.pem());
    let cluster = lab.serve("--token-file token --tls-cert cert.pem --tls-key key.pem");
    let _worker = cluster.worker_with("worker --token-file token --tls-ca cert.pem");
    lab.assert_undisturbed(
        &cluster.json("submit spec.toml --wait --token-file token --tls-ca cert.pem"),
        "spec.toml",
    );
    assert_has(
        &lab.fail(&cluster.at("list --token-file token --tls-ca other.pem"), 1),
        &["certificate", &cluster.grpc],
    );
    assert_has(&lab.fail(&cluster.at("list --token-file token"), 1), &["--tls-ca"]);
    let mismatched = format!(
        "serve --store other --listen {0}:0 --http {0}:0 --tls-cert other.pem --tls-key key.pem",
        lab.host
    );
    assert_has(&lab.fail(&mismatched, 2), &["cannot serve TLS"]);

    let mut roots = rustls::RootCertStore::empty();
    roots.add(ours.cert.der().clone()).unwrap();
    #[allow(deprecated, reason = "ring is the one provider that is built")]
    let config =
        rustls::ClientConfig::builder().with_root_certificates(roots).with_no_client_auth();
    let connection =
        rustls::ClientConnection::new(Arc::new(config), std::net::IpAddr::from(lab.host).into())
            .unwrap();
    let mut https =
        rustls::StreamOwned::new(connection, TcpStream::connect(&cluster.http).unwrap());
    write!(https, "GET /metrics HTTP/1.1\r\nHost: {}\r\nAuthorization: Bearer {TOKEN}\r\nConnection: close\r\n\r\n", cluster.http).unwrap();
    let mut page = String::new();
    _ = https.read_to_string(&mut page);
    assert_has(&page, &["archipel_workers 1"]);
}
