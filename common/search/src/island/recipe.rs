//! An algorithm as a list of emitters, with each one's share of the candidates.

use std::sync::Arc;

use archipel_core::algorithm::AnyRecipe;

use crate::emitter::any::AnyEmitter;
use crate::emitter::contract::{Beginning, Context};

/// The [favoured share](Recipe::favoured_share) of a search that gives every rank its own weight.
const GRADED_SHARE: f64 = 0.25;

#[derive(Clone)]
pub struct Recipe {
    pub rows: Vec<Row>,
    pub population: usize,
    /// Whether each generation goes to one emitter, and is not shared among them.
    pub takes_turns: bool,
    /// How many of the island's best evaluations a new emitter may want.
    pub archive_size: usize,
    /// Under noise: the share of a generation, the best, that the search goes on from. A race spends its
    /// episodes on the candidates around the end of that share.
    pub favoured_share: f64,
}

/// Makes an emitter, unless there is nothing for one to do.
pub type Begin = Arc<dyn Fn(&mut Context, &Beginning) -> Option<AnyEmitter> + Send + Sync>;

/// One kind of emitter in a recipe.
#[derive(Clone)]
pub struct Row {
    pub name: &'static str,
    /// How many of its emitters work side by side. Each is one *part* of the island.
    pub copies: usize,
    pub begin: Begin,
    /// The weight of all its copies together when candidates are shared out.
    pub share: Arc<dyn Fn(&Progress) -> f64 + Send + Sync>,
    /// The first evaluations of a search, which it has to itself.
    pub head_start: u64,
    pub ending: Ending,
    /// How often its size has doubled before it first begins.
    pub doublings: u32,
    /// Whether it hears of migrants, and of other evaluations that no emitter has asked for.
    pub learns: bool,
    /// Whether its first emitter goes on from an earlier search.
    pub inherits: bool,
    /// About the most numbers that one of its emitters comes to hold.
    pub size: u64,
}

/// What follows when an emitter has no more to find.
#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    /// It goes on all the same.
    GoOn,
    /// Its part gets no more candidates.
    Stop,
    Restart,
    /// The same, with small searches between the large ones.
    RestartWithSmall,
}

/// What a part's share may depend on.
#[derive(Clone, Copy)]
pub struct Progress {
    /// The candidates that the island has asked for.
    pub evaluations: f64,
    /// The evaluations of its row since that last bettered the island's best.
    pub idle: f64,
    /// Whether it has found the island's best.
    pub leads: bool,
    pub restarts: u32,
    /// As [`Emitter::is_confirmed`](crate::emitter::contract::Emitter::is_confirmed).
    pub is_confirmed: bool,
    /// Whether any candidate has been evaluated.
    pub has_results: bool,
    /// Whether any declared constraint is more than a flag.
    pub is_constrained: bool,
}

impl Recipe {
    pub fn new(rows: Vec<Row>, population: usize) -> Self {
        Self { rows, population, takes_turns: true, archive_size: 1, favoured_share: GRADED_SHARE }
    }

    pub fn of(any: &AnyRecipe) -> &Self {
        any.downcast_ref().expect("this crate has read every algorithm's settings")
    }

    /// For each part, the place of its row.
    pub fn parts(&self) -> impl Iterator<Item = usize> {
        self.rows.iter().enumerate().flat_map(|(at, row)| std::iter::repeat_n(at, row.copies))
    }

    pub fn row_of(&self, part: usize) -> usize {
        self.parts().nth(part).expect("the recipe has that part")
    }

    /// About the most numbers that its emitters come to hold.
    pub fn size(&self) -> u64 {
        self.rows.iter().map(|row| row.copies as u64 * row.size).sum()
    }
}

impl Row {
    /// One emitter that always has the same share, hears of everything and never ends.
    pub fn new<E: Into<AnyEmitter>>(
        name: &'static str,
        size: usize,
        begin: impl Fn(&mut Context, &Beginning) -> Option<E> + Send + Sync + 'static,
    ) -> Self {
        Self {
            name,
            copies: 1,
            begin: Arc::new(move |context, beginning| begin(context, beginning).map(Into::into)),
            share: Arc::new(|_| 1.0),
            head_start: 0,
            ending: Ending::GoOn,
            doublings: 0,
            learns: true,
            inherits: true,
            size: size as u64,
        }
    }

    pub fn share(self, share: impl Fn(&Progress) -> f64 + Send + Sync + 'static) -> Self {
        Self { share: Arc::new(share), ..self }
    }

    pub fn ending(self, ending: Ending) -> Self {
        Self { ending, ..self }
    }

    /// It hears of nothing but its own candidates, so that nothing draws it into another search's optimum.
    pub fn isolated(self) -> Self {
        Self { learns: false, inherits: false, ..self }
    }
}
