//! The terminal while it is ours, and its return to how it was.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::{env, panic};

use crossterm::cursor::{Hide, MoveTo, Show};
use crossterm::style::{Print, ResetColor};
use crossterm::terminal::{
    self, BeginSynchronizedUpdate, Clear, ClearType, EndSynchronizedUpdate, EnterAlternateScreen,
    LeaveAlternateScreen,
};
use crossterm::{execute, queue};

use super::Ending;
use super::events::Events;
use super::layout::{Layout, Scene};
use super::text::Line;

static IS_TAKEN: AtomicBool = AtomicBool::new(false);

/// Runs `show` on the alternate screen in raw mode, and gives the terminal back however it ends.
pub fn with_screen(
    show: impl FnOnce(&mut Screen, &Events) -> io::Result<Ending>,
) -> io::Result<Ending> {
    // Signals become events before there is anything to undo.
    let events = Events::keys()?;
    match Screen::take().and_then(|mut screen| show(&mut screen, &events)) {
        // Writing fails when the terminal hangs up, often before the signal arrives.
        Err(_) if !super::can_draw() => Ok(Ending::Interrupted),
        ending => ending,
    }
}

pub struct Screen {
    has_color: bool,
    size: (u16, u16),
    layout: Layout,
    /// What is on the screen, so that only changed lines are sent.
    shown: Vec<Line>,
}

impl Screen {
    fn take() -> io::Result<Self> {
        // Unwinding would come too late: the message would vanish with the alternate screen.
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            give_back();
            report(panic);
        }));
        terminal::enable_raw_mode()?;
        IS_TAKEN.store(true, Ordering::SeqCst);
        let has_color = env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        let screen = Self { has_color, size: (0, 0), layout: Layout::default(), shown: Vec::new() };
        execute!(io::stdout(), EnterAlternateScreen, Hide)?;
        Ok(screen)
    }

    pub fn draw(&mut self, scene: &Scene) -> io::Result<()> {
        // Serial lines and some containers report no size.
        let size = terminal::size()
            .ok()
            .filter(|&(width, height)| width > 0 && height > 0)
            .unwrap_or((80, 24));
        let mut output = Vec::new();
        if size != self.size {
            (self.size, self.layout, self.shown) = (size, Layout::default(), Vec::new());
            queue!(output, Clear(ClearType::All))?;
        }
        let lines = self.layout.arrange(scene, size.0.into(), size.1.into());
        for (row, line) in (0..size.1).zip(&lines) {
            if self.shown.get(usize::from(row)) != Some(line) {
                let text = if self.has_color { line.colored() } else { line.plain() };
                queue!(output, MoveTo(0, row), Clear(ClearType::CurrentLine), Print(text))?;
            }
        }
        self.shown = lines;
        if output.is_empty() {
            return Ok(());
        }
        // Terminals that know these markers never show half a picture.
        let mut stdout = io::stdout().lock();
        queue!(stdout, BeginSynchronizedUpdate)?;
        stdout.write_all(&output)?;
        execute!(stdout, EndSynchronizedUpdate)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        give_back();
    }
}

fn give_back() {
    if IS_TAKEN.swap(false, Ordering::SeqCst) {
        // Each step is tried, and nobody is left to tell if one fails.
        drop(execute!(io::stdout(), ResetColor, Show, LeaveAlternateScreen));
        drop(terminal::disable_raw_mode());
    }
}
