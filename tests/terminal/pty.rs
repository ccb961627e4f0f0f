//! A real terminal for tests: a pseudo-terminal, and an emulator that reads what is drawn on it.

// Process control: the child needs a session of its own.
#![allow(unsafe_code)]

use std::ffi::CStr;
use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, Signal};
use rustix::termios::{self, LocalModes, Winsize};

pub const LEFT: &str = "\x1b[D";
pub const RIGHT: &str = "\x1b[C";
pub const HOME: &str = "\x1b[H";
pub const END: &str = "\x1b[F";
pub const CTRL_C: &str = "\x03";

/// A synchronised update begins with this and `h`, and ends with this and `l`.
const UPDATE: &[u8] = b"\x1b[?2026";
/// Only a broken test waits this long.
const DEADLINE: Duration = Duration::from_secs(120);

pub struct Terminal {
    /// `None` after a hang-up.
    master: Option<File>,
    /// Held open so that its modes can be read after the child has gone.
    device: OwnedFd,
    emulator: vt100::Parser,
    /// Whether a picture has begun to arrive and not yet ended.
    is_mid_picture: bool,
    /// The last few bytes, since a marker may arrive in two reads.
    tail: Vec<u8>,
    child: Child,
}

impl Terminal {
    /// Runs `archipel` with these arguments, on 80 columns and 24 rows.
    pub fn archipel(arguments: &[&str]) -> Self {
        let mut command = Command::new(env!("CARGO_BIN_EXE_archipel"));
        Self::start(command.args(arguments).env_remove("NO_COLOR"), 80, 24)
    }

    pub fn start(command: &mut Command, columns: u16, rows: u16) -> Self {
        let (master, device) = open_pair();
        termios::tcsetwinsize(&device, size(columns, rows)).unwrap();
        let copy = || device.try_clone().unwrap();
        command.env("TERM", "xterm-256color").stdin(copy()).stdout(copy()).stderr(copy());
        let adopt = || {
            Ok(rustix::process::setsid()
                .and_then(|_| rustix::process::ioctl_tiocsctty(rustix::stdio::stdin()))?)
        };
        // SAFETY: between fork and exec, `adopt` makes two system calls and allocates nothing.
        let child = unsafe { command.pre_exec(adopt) }.spawn().unwrap();
        Self {
            master: Some(master.into()),
            device,
            emulator: vt100::Parser::new(rows, columns, 0),
            is_mid_picture: false,
            tail: Vec::new(),
            child,
        }
    }

    pub fn press(&mut self, keys: &str) {
        self.master.as_ref().unwrap().write_all(keys.as_bytes()).unwrap();
    }

    pub fn resize(&mut self, columns: u16, rows: u16) {
        self.emulator.screen_mut().set_size(rows, columns);
        termios::tcsetwinsize(&self.device, size(columns, rows)).unwrap();
    }

    pub fn signal(&self, signal: Signal) {
        rustix::process::kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Closes the terminal, as closing its window does.
    pub fn hang_up(&mut self) {
        self.master = None;
    }

    pub fn screen(&self) -> &vt100::Screen {
        self.emulator.screen()
    }

    /// Waits until the screen shows `text`, and returns all that it shows.
    #[track_caller]
    pub fn wait_for(&mut self, text: &str) -> String {
        self.wait_until(|screen| screen.contents().contains(text));
        self.screen().contents()
    }

    #[track_caller]
    pub fn wait_until(&mut self, holds: impl Fn(&vt100::Screen) -> bool) {
        let start = Instant::now();
        while self.is_mid_picture || !holds(self.screen()) {
            let has_exited = self.child.try_wait().unwrap().is_some();
            let may_change = (self.read() || !has_exited) && start.elapsed() < DEADLINE;
            assert!(may_change, "the screen stays at:\n{}", self.screen().contents());
        }
    }

    /// Waits for the exit status, and checks that the terminal is as it was at the start.
    #[track_caller]
    pub fn finish(&mut self) -> i32 {
        let start = Instant::now();
        while self.child.try_wait().unwrap().is_none() {
            self.read();
            assert!(start.elapsed() < DEADLINE, "still running:\n{}", self.screen().contents());
        }
        while self.read() {}
        if self.master.is_some() {
            let modes = termios::tcgetattr(&self.device).unwrap().local_modes;
            assert!(modes.contains(LocalModes::ECHO | LocalModes::ICANON), "left in raw mode");
            assert!(!self.screen().alternate_screen(), "left on the alternate screen");
            assert!(!self.screen().hide_cursor(), "left without a cursor");
        }
        self.child.wait().unwrap().code().expect("a signal killed it")
    }

    /// Draws what arrives within a moment, and says whether anything did.
    fn read(&mut self) -> bool {
        let mut waiting: Vec<_> =
            self.master.iter().map(|master| PollFd::new(master, PollFlags::IN)).collect();
        if poll(&mut waiting, Some(&Timespec { tv_sec: 0, tv_nsec: 20_000_000 })) != Ok(1) {
            return false;
        }
        let mut bytes = [0; 1 << 14];
        let count = self.master.as_ref().unwrap().read(&mut bytes).unwrap_or(0);
        self.emulator.process(&bytes[..count]);
        self.tail.extend(&bytes[..count]);
        let mut markers = self.tail.windows(UPDATE.len() + 1).filter(|at| at.starts_with(UPDATE));
        if let Some(marker) = markers.next_back() {
            self.is_mid_picture = marker.ends_with(b"h");
        }
        self.tail.drain(..self.tail.len().saturating_sub(UPDATE.len()));
        count > 0
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        drop(self.child.kill());
        drop(self.child.wait());
    }
}

/// A new pseudo-terminal's master and its device. Other tests' children inherit neither.
fn open_pair() -> (OwnedFd, OwnedFd) {
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    let open = |path: &CStr| rustix::fs::open(path, flags, Mode::empty()).unwrap();
    let (master, mut name) = (open(c"/dev/ptmx"), [0u8; 64]);
    // SAFETY: the descriptor is open, and the length is the buffer's.
    let statuses = unsafe {
        let fd = master.as_raw_fd();
        [libc::unlockpt(fd), libc::ptsname_r(fd, name.as_mut_ptr().cast(), name.len())]
    };
    assert_eq!(statuses, [0, 0]);
    (master, open(CStr::from_bytes_until_nul(&name).unwrap()))
}

fn size(columns: u16, rows: u16) -> Winsize {
    Winsize { ws_col: columns, ws_row: rows, ws_xpixel: 0, ws_ypixel: 0 }
}
