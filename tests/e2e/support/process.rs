//! A child process that ends with its test.

use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::NamedTempFile;

use super::{wait_for, wait_until};

pub struct Process {
    child: Child,
    line: String,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

pub struct Output {
    /// `None` if a signal ended it.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    line: String,
}

impl Process {
    pub fn spawn(mut command: Command) -> Self {
        let [stdout, stderr] = [(); 2].map(|()| NamedTempFile::new().unwrap());
        command
            .stdin(Stdio::null())
            .stdout(stdout.reopen().unwrap())
            .stderr(stderr.reopen().unwrap());
        Self {
            child: command.spawn().unwrap(),
            line: format!("{:?}", command.get_args().collect::<Vec<_>>()),
            stdout,
            stderr,
        }
    }

    pub fn pid(&self) -> Pid {
        Pid::from_child(&self.child)
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(self.pid(), signal).unwrap();
    }

    pub fn is_alive(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    pub fn stdout(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(self.stdout.path()).unwrap()).into()
    }

    pub fn stderr(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(self.stderr.path()).unwrap()).into()
    }

    /// Waits for some text on its standard error.
    #[track_caller]
    pub fn wait_to_say(&mut self, text: &str) {
        wait_until(text, || {
            let (was_alive, said) = (self.is_alive(), self.stderr());
            assert!(was_alive || said.contains(text), "it ended without saying `{text}`");
            said.contains(text)
        });
    }

    #[track_caller]
    pub fn wait(mut self) -> Output {
        let status =
            wait_for(&format!("the end of {}", self.line), || self.child.try_wait().unwrap());
        Output {
            status: status.code(),
            stdout: self.stdout(),
            stderr: self.stderr(),
            line: self.line.clone(),
        }
    }

    /// As `kill -9`.
    pub fn kill(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            eprintln!("---- {}\n{}", self.line, self.stderr());
        }
    }
}

impl Output {
    #[track_caller]
    pub fn expect_status(self, status: i32) -> Self {
        assert_eq!(
            self.status,
            Some(status),
            "{}\n{:.2000}\n{}",
            self.line,
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("{}: {error} in {:.2000}", self.line, self.stdout))
    }
}
