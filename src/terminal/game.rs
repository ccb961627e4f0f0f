//! Lets a person, or a program on a pipe, play a game.

use std::io;
use std::time::Instant;

use archipel_core::view::{Game, GameMode, KeyPress, TurnBased};
use crossterm::event::KeyCode;

use super::events::{Event, Events};
use super::layout::ScreenContent;
use super::screen::with_screen;
use super::{Ending, explain};
use crate::console::print_text;
use crate::error::CommandError;

/// Plays until the person leaves. A finished game stays in sight until then.
pub fn play(game: &mut dyn Game) -> io::Result<Ending> {
    with_screen(|screen, events| {
        let mut ticked_at = Instant::now();
        loop {
            let footer = if game.is_over() { "The game is over | q quit" } else { "q quit" };
            screen.draw(&ScreenContent {
                frame: &game.frame(),
                legend: &[],
                footer,
                is_footer_optional: true,
            })?;
            let due = match game.mode() {
                GameMode::RealTime(game) if !game.is_over() => Some(ticked_at + game.pace()),
                _ => None,
            };
            match events.next(due)? {
                Event::End(ending) => return Ok(ending),
                Event::Key(code) if !game.is_over() => {
                    key(code).into_iter().for_each(|key| game.press(key))
                }
                _ => {}
            }
            // Keys never put off a tick, or holding one down would stop the game's clock.
            match (due, game.mode()) {
                (Some(due), _) if Instant::now() < due => continue,
                (Some(_), GameMode::RealTime(game)) if !game.is_over() => game.tick(),
                _ => {}
            }
            ticked_at = Instant::now();
        }
    })
}

fn key(code: KeyCode) -> Option<KeyPress> {
    Some(match code {
        KeyCode::Left => KeyPress::Left,
        KeyCode::Right => KeyPress::Right,
        KeyCode::Up => KeyPress::Up,
        KeyCode::Down => KeyPress::Down,
        KeyCode::Enter => KeyPress::Char('\n'),
        KeyCode::Char(character) => KeyPress::Char(character.to_ascii_lowercase()),
        _ => return None,
    })
}

/// Answers each line of standard input with a line, at once, until the game or the input ends.
pub fn play_lines(game: &mut dyn TurnBased) -> Result<Ending, CommandError> {
    let (events, mut number) = (Events::lines().map_err(explain)?, 0u64);
    while !game.is_over() {
        let line = match events.next(None).map_err(explain)? {
            Event::Line(line) => line,
            Event::End(ending) => return Ok(ending),
            Event::Key(_) | Event::Wake => continue,
        };
        number += 1;
        match line.trim_start_matches('\u{feff}').trim() {
            "" => {}
            "q" | "Q" => break,
            line => {
                let place = || format!("standard input, line {number}");
                print_text(&game.reply(line).map_err(|invalid| invalid.within(&place()))?)?;
            }
        }
    }
    Ok(Ending::Done)
}
