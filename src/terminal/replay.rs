//! Shows a replay.

use std::io::{self, Write};
use std::time::{Duration, Instant};

use archipel_core::view::{Frame, Replay};
use crossterm::event::KeyCode;
use ratatui::text::Line;
use serde_json::{Value, json};

use super::Ending;
use super::events::Event;
use super::layout::ScreenContent;
use super::screen::with_screen;
use super::text::{legend_lines, plain, text_span, tile_span};

/// At higher speeds frames are skipped, since no display would show them.
const SHORTEST_PAUSE: Duration = Duration::from_millis(16);
const SPEEDS: [f64; 10] = [0.125, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0];
const NORMAL_SPEED: usize = 3;
/// Frames that Page Up and Page Down move by.
const PAGE: usize = 50;

struct Playback {
    frame: usize,
    last: usize,
    is_paused: bool,
    /// An index into [`SPEEDS`].
    speed: usize,
}

impl Playback {
    fn is_moving(&self) -> bool {
        !self.is_paused && self.frame < self.last
    }

    /// How long until the next picture, and how many frames on it is.
    fn stride(&self, pace: Duration) -> (Duration, usize) {
        let pause = pace.div_f64(SPEEDS[self.speed]).max(Duration::from_micros(1));
        let frames = SHORTEST_PAUSE.div_duration_f64(pause).ceil();
        (pause.mul_f64(frames), frames as usize)
    }

    fn stop_at(&mut self, frame: usize) {
        (self.frame, self.is_paused) = (frame.min(self.last), true);
    }

    fn press(&mut self, key: KeyCode) {
        match key {
            KeyCode::Char(' ') if self.frame == self.last => {
                (self.frame, self.is_paused) = (0, false)
            }
            KeyCode::Char(' ') => self.is_paused = !self.is_paused,
            KeyCode::Left => self.stop_at(self.frame.saturating_sub(1)),
            KeyCode::Right => self.stop_at(self.frame + 1),
            KeyCode::PageUp => self.stop_at(self.frame.saturating_sub(PAGE)),
            KeyCode::PageDown => self.stop_at(self.frame + PAGE),
            KeyCode::Home => self.stop_at(0),
            KeyCode::End => self.stop_at(self.last),
            KeyCode::Up | KeyCode::Char('+' | '=') => {
                self.speed = (self.speed + 1).min(SPEEDS.len() - 1)
            }
            KeyCode::Down | KeyCode::Char('-') => self.speed = self.speed.saturating_sub(1),
            _ => {}
        }
    }

    fn footer(&self) -> String {
        let (state, space) = match self.is_paused {
            _ if self.frame == self.last => ("end", "again"),
            true => ("paused", "play"),
            false => ("playing", "pause"),
        };
        let (frame, frames, speed) = (self.frame + 1, self.last + 1, SPEEDS[self.speed]);
        format!(
            "{frame}/{frames} {state} x{speed} | q quit, space {space}, ←/→ step, +/- speed, Home/End"
        )
    }
}

/// Animates a replay until the person leaves. The caption that they last saw stays behind.
pub fn animate(replay: &Replay) -> io::Result<Ending> {
    let Some(last) = replay.frames.len().checked_sub(1) else { return Ok(Ending::Done) };
    let mut playback = Playback { frame: 0, last, is_paused: false, speed: NORMAL_SPEED };
    let ending = with_screen(|screen, events| {
        let mut shown_at = Instant::now();
        loop {
            let frame = &replay.frames[playback.frame];
            let (legend, footer) = (&replay.legend, &playback.footer());
            screen.draw(&ScreenContent { frame, legend, footer, is_footer_optional: false })?;
            let (pause, frames) = playback.stride(replay.pace);
            let due = playback.is_moving().then_some(shown_at + pause);
            match events.next(due)? {
                Event::End(ending) => return Ok(ending),
                Event::Key(key) => playback.press(key),
                Event::Line(_) | Event::Wake => {}
            }
            if due.is_none() || !playback.is_moving() {
                shown_at = Instant::now();
            } else if shown_at.elapsed() >= pause {
                (playback.frame, shown_at) = ((playback.frame + frames).min(last), Instant::now());
            }
        }
    })?;
    if ending == Ending::Done {
        for text in &replay.frames[playback.frame].caption {
            writeln!(io::stdout(), "{}", plain(text_span(text)))?;
        }
    }
    Ok(ending)
}

/// Writes the legend and then every frame above its caption, with an empty line between them.
pub fn print_frames(replay: &Replay, output: impl Write) -> io::Result<()> {
    let mut output = io::BufWriter::new(output);
    for line in legend_lines(&replay.legend, 80) {
        writeln!(output, "{}", plain(line))?;
    }
    for frame in &replay.frames {
        writeln!(output)?;
        for line in picture(frame).chain(frame.caption.iter().map(|text| text_span(text).into())) {
            writeln!(output, "{}", plain(line))?;
        }
    }
    output.flush()
}

/// What [`print_frames`] writes, as JSON.
pub fn frames_document(replay: &Replay) -> Value {
    let legend = replay
        .legend
        .iter()
        .map(|(tile, meaning)| json!({"tile": String::from_iter(tile.text), "meaning": meaning}));
    let frames = replay.frames.iter().map(|frame| {
        let rows: Value = picture(frame).map(plain).collect();
        json!({"rows": rows, "caption": frame.caption})
    });
    json!({"legend": legend.collect::<Value>(), "frames": frames.collect::<Value>()})
}

fn picture(frame: &Frame) -> impl Iterator<Item = Line<'static>> {
    frame.tiles.chunks(frame.width.max(1)).map(|row| row.iter().map(tile_span).collect())
}
