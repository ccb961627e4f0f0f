//! Programs that stay up, and answer a line with a line.

mod burst;

use std::borrow::Borrow;
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use archipel_core::episode::{Failure, Outcome};
use archipel_core::program::Program;
use parking_lot::Mutex;
use serde_json::Value;

use super::process::{Event, Launcher, Process, describe};
use super::reply::{Line, Lines, classify};
use super::tail::{Tail, excerpt};
use super::{Attempt, Request};

/// How long a program's first reply may take before the user hears of flushing.
const SILENCE: Duration = Duration::from_secs(10);
/// How long a real reply may follow a garbled one, which was then only a print for debugging.
const AFTER_GARBLED: Duration = Duration::from_millis(500);
/// How long programs get to exit by themselves once their input ends.
const FAREWELL: Duration = Duration::from_secs(1);
const FLUSH: &str = "a reply must be one line of JSON, ended by a newline and flushed \
                     (in Python, `print(..., flush=True)`)";

/// The processes that wait for an episode.
#[derive(Default)]
pub(super) struct Pool {
    idle: Mutex<Vec<Session>>,
    has_replied: AtomicBool,
    shuns_bursts: AtomicBool,
}

impl Pool {
    pub fn play(
        &self,
        program: &Program,
        launcher: &Launcher,
        edition: u64,
        request: &Request,
        attempt: &Attempt,
    ) -> Result<Outcome, Failure> {
        let idle = self.idle.lock().pop();
        let mut used = idle.filter(|session| session.edition == edition && !attempt.fresh);
        loop {
            let mut session = match used.take() {
                Some(session) => session,
                None => Session::start(program, launcher, edition)?,
            };
            match session.exchange(request, attempt, &self.has_replied) {
                Ok(outcome) => {
                    if let Some(litter) = session.process.reset_scratch() {
                        session.note_pace(1, litter);
                        self.idle.lock().push(session);
                    }
                    return Ok(outcome);
                }
                Err(Fault::Retired) => {}
                // Whatever went wrong may have left the process in any state, so it never plays on.
                Err(Fault::Failed(failure)) => return Err(session.fail(launcher, failure)),
            }
        }
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        let (sessions, deadline) = (self.idle.get_mut(), Instant::now() + FAREWELL);
        sessions.iter_mut().for_each(|session| session.process.close_input());
        for Session { process, .. } in sessions {
            while Instant::now() < deadline
                && !matches!(process.wait(&mut &[][..]), Event::Exited(_))
            {}
        }
    }
}

enum Fault {
    /// The process ended after an earlier episode, for no reason that lies in this one.
    Retired,
    Failed(Failure),
}

/// One process, and its last exchange.
struct Session {
    process: Process,
    edition: u64,
    /// The scratch folder, as JSON.
    scratch: String,
    /// Of the last request, from 1.
    id: u64,
    /// Rises with each quick episode, and falls with each slow exchange.
    credit: u32,
    request: Vec<u8>,
    reply: Vec<u8>,
    lines: Lines,
    noise: Tail,
}

impl Session {
    fn start(program: &Program, launcher: &Launcher, edition: u64) -> Result<Self, Failure> {
        let scratch = launcher.scratch()?;
        Ok(Self {
            scratch: Value::from(scratch.path().to_string_lossy()).to_string(),
            process: launcher.start(&program.command, scratch)?,
            edition,
            id: 0,
            credit: 0,
            request: Vec::new(),
            reply: Vec::new(),
            lines: Lines::default(),
            noise: Tail::default(),
        })
    }

    fn exchange(
        &mut self,
        request: &Request,
        attempt: &Attempt,
        has_replied: &AtomicBool,
    ) -> Result<Outcome, Fault> {
        self.begin([request]);
        let (mut sent, mut garbled_at, mut has_hinted) = (0, None, false);
        loop {
            let mut unsent = &self.request[sent..];
            let (lines, status) = match self.process.wait(&mut unsent) {
                Event::Printed(bytes) => (self.lines.push(bytes), None),
                Event::Exited(status) => (self.lines.push(b"\n"), Some(status)),
                Event::Nothing => (Vec::new(), None),
            };
            sent = self.request.len() - unsent.len();
            if let Some(reply) = self.find_reply(&lines) {
                if !has_replied.load(Ordering::Relaxed) {
                    has_replied.store(true, Ordering::Relaxed);
                }
                return reply.map_err(|cause| Fault::Failed(Failure::new(cause)));
            }
            let elapsed = self.process.elapsed();
            if !self.reply.is_empty()
                && (status.is_some()
                    || elapsed - *garbled_at.get_or_insert(elapsed) > AFTER_GARBLED)
            {
                return Err(Fault::Failed(Failure::new("the reply is not valid JSON")));
            }
            match status {
                Some(status) if self.id > 1 && (status.success() || sent == 0) => {
                    return Err(Fault::Retired);
                }
                Some(status) => {
                    let mut cause = format!("the program {} before it replied", describe(status));
                    if status.success() {
                        cause += "; if it only prints a score, set `mode = \"once\"`";
                    }
                    return Err(Fault::Failed(Failure::new(cause)));
                }
                None => {}
            }
            let is_silent = !has_replied.load(Ordering::Relaxed);
            if let Err(mut failure) = self.process.check(attempt) {
                if failure.timed_out && is_silent {
                    failure.cause += &format!("; {FLUSH}");
                }
                return Err(Fault::Failed(failure));
            }
            if is_silent && elapsed > SILENCE && !std::mem::replace(&mut has_hinted, true) {
                (attempt.hint)(&self.silence());
            }
        }
    }

    fn begin(&mut self, requests: impl IntoIterator<Item = impl Borrow<Request>>) {
        let Self { id, scratch, request: text, .. } = self;
        text.clear();
        for request in requests {
            let Request { parameters, seed } = request.borrow();
            *id += 1;
            // Neither write can fail: they go to memory.
            let _ = write!(text, r#"{{"id":{id},"seed":{seed},"scratch":{scratch},"parameters":"#);
            let _ = serde_json::to_writer(&mut *text, parameters);
            text.extend(b"}\n");
        }
        self.reply.clear();
        self.noise.clear();
        self.process.begin_episode();
    }

    fn find_reply(&mut self, lines: &[u8]) -> Option<Result<Outcome, String>> {
        if !lines.contains(&b'{') {
            self.noise.push(lines);
            return None;
        }
        for line in lines.split_inclusive(|&byte| byte == b'\n') {
            match classify(line, self.id) {
                Line::Noise => self.noise.push(line),
                Line::Garbled => line.clone_into(&mut self.reply),
                Line::Reply(reply) => {
                    line.clone_into(&mut self.reply);
                    return Some(reply);
                }
            }
        }
        None
    }

    fn silence(&self) -> String {
        let noise = self.noise.text();
        let last = match self.lines.unfinished() {
            [] => noise.lines().last().unwrap_or_default().as_bytes(),
            unfinished => unfinished,
        };
        let mut hint =
            format!("the program has not replied in {SILENCE:?}. Unless it is just slow: {FLUSH}");
        if !last.is_empty() {
            hint += &format!(". Its last output was: {}", excerpt(last, 200));
        }
        hint
    }

    fn fail(mut self, launcher: &Launcher, failure: Failure) -> Failure {
        self.noise.push(self.lines.unfinished());
        let exchange = [
            ("request", excerpt(&self.request, 1_000)),
            ("stdout", self.noise.text()),
            ("reply", excerpt(&self.reply, 1_000)),
        ];
        launcher.fail(self.process, failure, &exchange)
    }
}
