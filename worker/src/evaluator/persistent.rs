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

use super::process::{EpisodeError, Launcher, Process, ProcessEvent};
use super::reply::{FLUSH, Lines, OutputLine, ReplyError, classify};
use super::tail::{Tail, excerpt};
use super::{EpisodeOptions, ProgramInput};

/// How long a program's first reply may take before the user gets a hint about flushing.
const SILENCE: Duration = Duration::from_secs(10);
/// How long to wait for a valid reply after a garbled one, which may be only a print for debugging.
const AFTER_GARBLED: Duration = Duration::from_millis(500);
/// How long programs get to exit by themselves once their input ends.
const EXIT_GRACE: Duration = Duration::from_secs(1);

/// The processes that wait for an episode.
#[derive(Default)]
pub(super) struct ProcessPool {
    idle: Mutex<Vec<PersistentProcess>>,
    /// Whether any process has ever replied, which shows that the program flushes its output.
    has_replied: AtomicBool,
    has_burst_failed: AtomicBool,
}

impl ProcessPool {
    pub fn play(
        &self,
        program: &Program,
        launcher: &Launcher,
        revision: u64,
        request: &ProgramInput,
        options: &EpisodeOptions,
    ) -> Result<Outcome, Failure> {
        let idle = self.idle.lock().pop();
        let mut used = idle.filter(|session| session.revision == revision && !options.fresh);
        loop {
            let mut session = match used.take() {
                Some(session) => session,
                None => PersistentProcess::start(program, launcher, revision)?,
            };
            match session.exchange(request, options, &self.has_replied) {
                Ok(Some(outcome)) => {
                    if let Some(leftovers) = session.process.reset_scratch() {
                        session.record_speed(1, leftovers);
                        self.idle.lock().push(session);
                    }
                    return Ok(outcome);
                }
                Ok(None) => {}
                // Whatever went wrong may have left the process in any state, so it never plays on.
                Err(error) => return Err(session.fail(launcher, error)),
            }
        }
    }
}

impl Drop for ProcessPool {
    fn drop(&mut self) {
        let (sessions, deadline) = (self.idle.get_mut(), Instant::now() + EXIT_GRACE);
        sessions.iter_mut().for_each(|session| session.process.close_input());
        for PersistentProcess { process, .. } in sessions {
            while Instant::now() < deadline
                && !matches!(process.wait(&mut &[][..]), ProcessEvent::Exited(_))
            {}
        }
    }
}

/// One process, and its last exchange.
struct PersistentProcess {
    process: Process,
    /// The revision of the program's files when it started.
    revision: u64,
    /// The scratch folder, as JSON.
    scratch: String,
    /// The last request's id. They count from 1.
    id: u64,
    /// Rises with each quick episode, and falls with each slow exchange.
    quick_episodes: u32,
    request: Vec<u8>,
    reply: Vec<u8>,
    lines: Lines,
    noise: Tail,
}

impl PersistentProcess {
    fn start(program: &Program, launcher: &Launcher, revision: u64) -> Result<Self, Failure> {
        let scratch = launcher.scratch()?;
        Ok(Self {
            scratch: Value::from(scratch.path().to_string_lossy()).to_string(),
            process: launcher.start(&program.command, scratch)?,
            revision,
            id: 0,
            quick_episodes: 0,
            request: Vec::new(),
            reply: Vec::new(),
            lines: Lines::default(),
            noise: Tail::default(),
        })
    }

    /// Sends a request and waits for its reply. `None` if the process turns out to have exited
    /// after its previous episode, which is no failure of this one.
    fn exchange(
        &mut self,
        request: &ProgramInput,
        options: &EpisodeOptions,
        has_replied: &AtomicBool,
    ) -> Result<Option<Outcome>, EpisodeError> {
        self.begin([request]);
        let (mut sent, mut garbled_at, mut has_hinted) = (0, None, false);
        loop {
            let mut unsent = &self.request[sent..];
            let (lines, status) = match self.process.wait(&mut unsent) {
                ProcessEvent::Printed(bytes) => (self.lines.push(bytes), None),
                ProcessEvent::Exited(status) => (self.lines.push(b"\n"), Some(status)),
                ProcessEvent::Nothing => (Vec::new(), None),
            };
            sent = self.request.len() - unsent.len();
            if let Some(reply) = self.find_reply(&lines) {
                if !has_replied.load(Ordering::Relaxed) {
                    has_replied.store(true, Ordering::Relaxed);
                }
                return Ok(Some(reply?));
            }
            let elapsed = self.process.elapsed();
            if !self.reply.is_empty()
                && (status.is_some()
                    || elapsed - *garbled_at.get_or_insert(elapsed) > AFTER_GARBLED)
            {
                return Err(ReplyError::NotJson.into());
            }
            match status {
                Some(status) if self.id > 1 && (status.success() || sent == 0) => return Ok(None),
                Some(status) => return Err(EpisodeError::ExitedBeforeReply(status)),
                None => {}
            }
            let is_silent = !has_replied.load(Ordering::Relaxed);
            self.process.check(options).map_err(|error| match error {
                EpisodeError::TimedOut(limit) if is_silent => EpisodeError::NeverReplied(limit),
                other => other,
            })?;
            if is_silent && elapsed > SILENCE && !std::mem::replace(&mut has_hinted, true) {
                (options.hint)(&self.silence_hint());
            }
        }
    }

    fn begin(&mut self, requests: impl IntoIterator<Item = impl Borrow<ProgramInput>>) {
        let Self { id, scratch, request: text, .. } = self;
        text.clear();
        for request in requests {
            let ProgramInput { parameters, seed } = request.borrow();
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

    fn find_reply(&mut self, lines: &[u8]) -> Option<Result<Outcome, ReplyError>> {
        if !lines.contains(&b'{') {
            self.noise.push(lines);
            return None;
        }
        for line in lines.split_inclusive(|&byte| byte == b'\n') {
            match classify(line, self.id) {
                OutputLine::Noise => self.noise.push(line),
                OutputLine::Garbled => line.clone_into(&mut self.reply),
                OutputLine::Reply(reply) => {
                    line.clone_into(&mut self.reply);
                    return Some(reply);
                }
            }
        }
        None
    }

    fn silence_hint(&self) -> String {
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

    fn fail(mut self, launcher: &Launcher, error: EpisodeError) -> Failure {
        self.noise.push(self.lines.unfinished());
        let exchange = [
            ("request", excerpt(&self.request, 1_000)),
            ("stdout", self.noise.text()),
            ("reply", excerpt(&self.reply, 1_000)),
        ];
        launcher.fail(self.process, error, &exchange)
    }
}
