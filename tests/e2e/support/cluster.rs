//! A coordinator, and the commands that talk to it.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::Value;

use super::{Lab, Process, wait_for, wait_until};

/// A run with this option goes on until [`Cluster::finish`], so no fault can come too late.
pub const ENDLESS: &str = "--set stop.generations=1000000000";
/// More than an island can lead the frontier by, so that no batch from before is still awaited.
const BEYOND_THE_LEAD: u64 = 15;

pub struct Cluster<'a> {
    pub lab: &'a Lab,
    pub server: Process,
    pub grpc: String,
    pub http: String,
    options: String,
}

impl Lab {
    /// Starts `serve` on the default store, with more options.
    pub fn serve(&self, options: &str) -> Cluster<'_> {
        let any_port = format!("{}:0", self.host);
        Cluster::start(self, &any_port, &any_port, options)
    }
}

impl<'a> Cluster<'a> {
    fn start(lab: &'a Lab, grpc: &str, http: &str, options: &str) -> Self {
        let mut server =
            lab.spawn(&format!("serve --json --listen {grpc} --http {http} {options}"));
        let addresses: Value = wait_for("the coordinator to listen", || {
            assert!(server.is_alive(), "the coordinator has ended");
            serde_json::from_str(&server.stdout()).ok()
        });
        let [grpc, http] = ["grpc", "http"].map(|key| addresses[key].as_str().unwrap().into());
        Self { lab, server, grpc, http, options: options.into() }
    }

    /// Kills the coordinator, if it still lives, and starts another in its place.
    pub fn restart(&mut self) {
        self.server.kill();
        *self = Self::start(self.lab, &self.grpc, &self.http, &self.options);
    }

    /// The command line, directed at this coordinator.
    pub fn at(&self, line: &str) -> String {
        format!("{line} --coordinator {}", self.grpc)
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        self.lab.json(&self.at(line))
    }

    /// A worker with one thread, once it has joined. `environment` is `NAME=value` words.
    pub fn worker(&self, environment: &str) -> Process {
        self.worker_with(&format!("{environment} worker --threads 1"))
    }

    pub fn worker_with(&self, line: &str) -> Process {
        let mut worker = self.lab.spawn(&self.at(line));
        worker.wait_to_say("working for the coordinator");
        worker
    }

    /// Returns the run's number.
    #[track_caller]
    pub fn submit(&self, spec: &str) -> String {
        self.json(&format!("submit {spec}"))["run"].as_str().unwrap().into()
    }

    pub fn status(&self, run: &str) -> Value {
        self.json(&format!("status {run}"))
    }

    /// Waits until one of the run's notices has this text, and returns them all as JSON.
    #[track_caller]
    pub fn wait_for_notice(&self, run: &str, part: &str) -> String {
        let notices = || self.status(run)["notices"].to_string();
        wait_for(part, || Some(notices()).filter(|text| text.contains(part)))
    }

    /// Waits until the run has got past everything that is under way now.
    #[track_caller]
    pub fn advance(&self, run: &str) {
        let generations = || self.status(run)["generations"].as_u64().unwrap();
        let goal = generations() + BEYOND_THE_LEAD;
        wait_until("the run to advance", || generations() >= goal);
    }

    /// Stops the run's search at once, and returns its result.
    #[track_caller]
    pub fn finish(&self, run: &str) -> Value {
        self.json(&format!("extend {run} --set stop.time=1ms --wait"))
    }

    /// The whole response to an HTTP request. Each of `headers` ends in CRLF.
    pub fn get(&self, path: &str, headers: &str) -> String {
        let mut socket = TcpStream::connect(&self.http).unwrap();
        write!(
            socket,
            "GET {path} HTTP/1.1\r\nHost: {}\r\nConnection: close\r\n{headers}\r\n",
            self.http
        )
        .unwrap();
        let mut response = Vec::new();
        socket.read_to_end(&mut response).unwrap();
        String::from_utf8_lossy(&response).into()
    }

    pub fn metric(&self, name: &str) -> f64 {
        let page = self.get("/metrics", "");
        let value = page.lines().find_map(|line| line.strip_prefix(&format!("archipel_{name} ")));
        value.unwrap_or_else(|| panic!("no {name} in {page}")).parse().unwrap()
    }
}
