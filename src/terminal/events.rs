//! Keys, lines and signals as one stream.
//!
//! Each source has a thread of its own. A read of standard input cannot be woken, and crossterm's
//! never returns once its terminal has hung up, so neither could notice a signal.

use std::io::{self, BufRead, IsTerminal, Read};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread;
use std::time::{Duration, Instant};

use crossterm::event::{self, KeyCode, KeyEvent, KeyModifiers};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

use super::Ending;

/// A longer line is passed on in pieces, so that endless input cannot fill the memory.
const LINE_BYTES: u64 = 4096;
/// How often to look whether the terminal is still there.
const PATIENCE: Duration = Duration::from_millis(500);

pub enum Event {
    Key(KeyCode),
    Line(String),
    /// The screen may need drawing again, and the deadline may have passed.
    Wake,
    End(Ending),
}

pub struct Events {
    receiver: Receiver<io::Result<Event>>,
    needs_terminal: bool,
}

impl Events {
    /// The terminal's keys.
    pub fn keys() -> io::Result<Self> {
        Self::start(true, || event::read().map(translate))
    }

    /// The lines of standard input.
    pub fn lines() -> io::Result<Self> {
        Self::start(false, || {
            let mut line = Vec::new();
            Ok(match io::stdin().lock().take(LINE_BYTES).read_until(b'\n', &mut line)? {
                0 => Event::End(Ending::Done),
                _ => Event::Line(String::from_utf8_lossy(&line).into()),
            })
        })
    }

    fn start(needs_terminal: bool, read: fn() -> io::Result<Event>) -> io::Result<Self> {
        let (sender, receiver) = sync_channel(64);
        forward_signals(sender.clone())?;
        thread::Builder::new().spawn(move || {
            loop {
                let event = read();
                let is_last = matches!(event, Err(_) | Ok(Event::End(_)));
                if sender.send(event).is_err() || is_last {
                    return;
                }
            }
        })?;
        Ok(Self { receiver, needs_terminal })
    }

    /// Waits for an event, at most until the deadline.
    pub fn next(&self, deadline: Option<Instant>) -> io::Result<Event> {
        let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        match self.receiver.recv_timeout(left.unwrap_or(PATIENCE).min(PATIENCE)) {
            Ok(event) => event,
            Err(_) if self.needs_terminal && !io::stdout().is_terminal() => {
                Ok(Event::End(Ending::Interrupted))
            }
            Err(_) => Ok(Event::Wake),
        }
    }
}

fn translate(event: event::Event) -> Event {
    let Some(KeyEvent { code, modifiers, .. }) =
        event.as_key_event().filter(|key| !key.is_release())
    else {
        return Event::Wake;
    };
    match (code, modifiers.contains(KeyModifiers::CONTROL)) {
        (KeyCode::Char('c'), true) => Event::End(Ending::Interrupted),
        (KeyCode::Char('d'), true) | (KeyCode::Char('q' | 'Q') | KeyCode::Esc, _) => {
            Event::End(Ending::Done)
        }
        (_, true) => Event::Wake,
        (code, false) => Event::Key(code),
    }
}

fn forward_signals(sender: SyncSender<io::Result<Event>>) -> io::Result<()> {
    let mut signals = signal_hook::iterator::Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM])?;
    thread::Builder::new().spawn(move || {
        signals.forever().next();
        drop(sender.send(Ok(Event::End(Ending::Interrupted))));
    })?;
    Ok(())
}
