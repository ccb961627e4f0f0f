//! A person against a genome.

use archipel_core::input::Invalid;
use archipel_core::view::{Frame, Game, GameMode, KeyPress, TurnBased};

use super::rules::{Move, Round, Side};
use super::{recording, replay};

pub struct HumanGame {
    machine: Side<'static>,
    /// The machine's next move, fixed before the person's is known.
    next_move: Move,
    /// As the person sees them.
    rounds: Vec<Round>,
    length: usize,
}

impl HumanGame {
    pub fn new(mut machine: Side<'static>, length: usize) -> Self {
        Self { next_move: machine.choose(), machine, rounds: Vec::new(), length }
    }

    /// Returns the machine's move.
    fn play(&mut self, mine: Move) -> Move {
        let round = Round { mine, theirs: self.next_move };
        self.rounds.push(round);
        self.machine.player.observe(round.swapped());
        self.next_move = self.machine.choose();
        round.theirs
    }
}

impl Game for HumanGame {
    fn frame(&self) -> Frame {
        let news = self.rounds.last().map_or("Your moves go above the machine's".into(), |last| {
            let verb = ["ties with", "beats", "loses to"][last.mine.steps_from(last.theirs)];
            format!("Your {} {verb} its {}", last.mine.name(), last.theirs.name())
        });
        let caption = vec![self.summary(), news, "r rock, p paper, s scissors".into()];
        Frame { caption, ..replay::board(&self.rounds) }
    }

    fn press(&mut self, key: KeyPress) {
        // Digits are left out: nobody would guess that 1 is rock and 3 is nothing.
        if let KeyPress::Char(letter) = key
            && letter.is_ascii_alphabetic()
            && let Some(mine) = Move::parse(&letter.to_string())
            && !self.is_over()
        {
            self.play(mine);
        }
    }

    fn is_over(&self) -> bool {
        self.rounds.len() >= self.length
    }

    fn summary(&self) -> String {
        let count =
            |score| self.rounds.iter().filter(|round| round.score() == score).count() as i64;
        let (won, lost, tied) = (count(1), count(-1), count(0));
        format!("Your score is {:+}: {won} won, {lost} lost, {tied} tied", won - lost)
    }

    fn mode(&mut self) -> GameMode<'_> {
        GameMode::TurnBased(self)
    }

    fn record(&self) -> Option<String> {
        Some(recording::write(&self.rounds))
    }
}

impl TurnBased for HumanGame {
    fn reply(&mut self, line: &str) -> Result<String, Invalid> {
        let word = line.trim();
        let mine = Move::parse(word).ok_or_else(|| {
            let message = format!("`{}` is not a move", recording::excerpt(word));
            Invalid::new(message, "write r, p or s on each line")
        })?;
        Ok(self.play(mine).letter().into())
    }
}
