//! Takes over the terminal, draws on it, and restores it.

use std::{io, mem};

use crossterm::style::Colored;
use crossterm::terminal::{
    self, BeginSynchronizedUpdate, EndSynchronizedUpdate, EnterAlternateScreen,
};
use crossterm::{execute, queue};
use ratatui::layout::Rect;
use ratatui::style::Color;
use ratatui::{DefaultTerminal, TerminalOptions, Viewport};

use super::Ending;
use super::events::Events;
use super::layout::{ScreenContent, ScreenLayout};

pub struct Screen {
    terminal: DefaultTerminal,
    layout: ScreenLayout,
}

/// Runs `show` on the alternate screen in raw mode, and restores the terminal however it ends.
pub fn with_screen(
    show: impl FnOnce(&mut Screen, &Events) -> io::Result<Ending>,
) -> io::Result<Ending> {
    // Signals become events before there is anything to undo.
    let events = Events::keys()?;
    // `draw` sets the size. This call also installs a hook that restores the terminal on a panic.
    let options = TerminalOptions { viewport: Viewport::Fixed(Rect::ZERO) };
    let ending = ratatui::try_init_with_options(options).and_then(|terminal| {
        let mut screen = Screen { terminal, layout: ScreenLayout::default() };
        let ending =
            execute!(io::stdout(), EnterAlternateScreen).and_then(|()| show(&mut screen, &events));
        drop(ratatui::try_restore());
        if screen.terminal.show_cursor().is_err() {
            // Its `drop` would try again and report with `eprintln!`, which panics after a hang-up.
            mem::forget(screen);
        }
        ending
    });
    match ending {
        // Writing fails when the terminal hangs up, often before the signal arrives.
        Err(_) if !super::can_draw() => Ok(Ending::Interrupted),
        ending => ending,
    }
}

impl Screen {
    pub fn draw(&mut self, content: &ScreenContent) -> io::Result<()> {
        // Serial lines and some containers report no size.
        let size = terminal::size().ok().filter(|&(width, height)| width > 0 && height > 0);
        let (width, height) = size.unwrap_or((80, 24));
        let area = Rect::new(0, 0, width, height);
        // Terminals that know these markers never show half a picture.
        queue!(io::stdout(), BeginSynchronizedUpdate)?;
        if area != self.terminal.get_frame().area() {
            self.terminal.resize(area)?;
            self.layout = ScreenLayout::default();
        }
        // Under `NO_COLOR` crossterm drops the colours, and a solid tile needs its text.
        let has_color = !Colored::ansi_color_disabled();
        self.terminal.draw(|frame| {
            self.layout.render(content, frame.buffer_mut());
            for cell in &mut frame.buffer_mut().content {
                // Some terminals raise the contrast of text that is meant to be invisible.
                if has_color && cell.fg == cell.bg && cell.bg != Color::Reset {
                    cell.set_char(' ');
                }
            }
        })?;
        execute!(io::stdout(), EndSynchronizedUpdate)
    }
}
