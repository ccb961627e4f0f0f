//! Chooses where a piece goes.

use std::cmp::Reverse;

use super::board::Board;
use super::feature::{COUNT, of_move, pressure};
use super::kernel::{Job, Kernel, LOSES, Path, SLATE, Sheet, Slate};
use super::piece::{Piece, Placement};
use super::rules::{Moves, Rules};
use super::tuck;
use super::weights::{DIGIT_BASE, Weights};

pub struct Player {
    weights: Weights,
    digits: Vec<[i16; COUNT]>,
    kernel: Kernel,
    drops: &'static [Slate; 7],
    moves: Moves,
    beam: usize,
    // Kept between pieces, so that choosing allocates nothing.
    sheet: Sheet,
    tucks: Vec<Placement>,
    rated: Vec<(Placement, i64)>,
    plans: Vec<Plan>,
    branches: Vec<Branch>,
}

/// Placements of the first few known pieces.
#[derive(Clone, Copy)]
struct Plan {
    first: Option<Placement>,
    board: Board,
    /// The rating of the moves themselves: how high they landed and what they cleared.
    earned: i64,
}

/// A plan with one more placement. The least is the best, and the earliest among equals.
#[derive(Clone, Copy)]
struct Branch {
    rank: (Reverse<i64>, usize),
    plan: usize,
    placement: Placement,
}

impl Player {
    pub fn new(weights: Weights, rules: &Rules, path: Path) -> Self {
        Self {
            digits: weights.digits(),
            kernel: path.kernel(weights.last_used()),
            weights,
            drops: Slate::drops(),
            moves: rules.moves,
            beam: rules.beam,
            sheet: Sheet::BLANK,
            tucks: Vec::new(),
            rated: Vec::new(),
            plans: Vec::new(),
            branches: Vec::new(),
        }
    }

    /// The best placement of the first of the known pieces, unless every one loses.
    #[inline]
    pub fn choose(&mut self, board: &Board, known: &[Piece]) -> Option<Placement> {
        let ([piece], [weights], Moves::Drop) = (known, &self.digits[..], self.moves) else {
            return self.search(board, known);
        };
        let slate = &self.drops[piece.index()];
        let job = Job { board, slate, weights, pressure: pressure(board) };
        let lane = (self.kernel)(&job, &mut self.sheet)?;
        Some(slate.placement(lane, &self.sheet))
    }

    /// A beam search through the known pieces. If no plan places them all, the longest ones count.
    fn search(&mut self, board: &Board, known: &[Piece]) -> Option<Placement> {
        // One pressure for all plans, or their ratings would not be comparable.
        let pressure = pressure(board);
        let mut choice = None;
        self.plans.clear();
        self.plans.push(Plan { first: None, board: *board, earned: 0 });
        let mut newest = 0;
        for (depth, &piece) in known.iter().enumerate() {
            self.branches.clear();
            for plan in newest..self.plans.len() {
                let Plan { board, earned, .. } = self.plans[plan];
                self.rate(&board, piece, pressure);
                for &(placement, rating) in &self.rated {
                    let rank = (Reverse(earned + rating), self.branches.len());
                    self.branches.push(Branch { rank, plan, placement });
                }
            }
            let Some(best) = self.branches.iter().min_by_key(|branch| branch.rank) else { break };
            choice = self.plans[best.plan].first.or(Some(best.placement));
            if depth + 1 < known.len() {
                newest = self.plans.len();
                self.extend_plans(pressure);
            }
        }
        choice
    }

    /// Makes a plan of each of the best branches, in the order that breaks ties.
    fn extend_plans(&mut self, pressure: i16) {
        if self.branches.len() > self.beam {
            self.branches.select_nth_unstable_by_key(self.beam, |branch| branch.rank);
            self.branches.truncate(self.beam);
            self.branches.sort_unstable_by_key(|branch| branch.rank.1);
        }
        for &Branch { plan, placement, .. } in &self.branches {
            let mut plan = self.plans[plan];
            let cleared = plan.board.place(placement);
            plan.earned += self.weights.rating(&of_move(placement, cleared, pressure));
            plan.first = plan.first.or(Some(placement));
            self.plans.push(plan);
        }
    }

    /// Every placement that does not lose, with its rating, in the order that breaks ties.
    pub fn rate(&mut self, board: &Board, piece: Piece, pressure: i16) -> &[(Placement, i64)] {
        self.rated.clear();
        self.rate_slate(board, &self.drops[piece.index()], pressure);
        if self.moves == Moves::Tuck {
            let mut tucks = std::mem::take(&mut self.tucks);
            tuck::find(board, piece, &mut tucks);
            for tucks in tucks.chunks(SLATE) {
                self.rate_slate(board, &Slate::resting(tucks.iter().copied()), pressure);
            }
            tucks.clear();
            self.tucks = tucks;
        }
        &self.rated
    }

    fn rate_slate(&mut self, board: &Board, slate: &Slate, pressure: i16) {
        let mut ratings = [0; SLATE];
        let ratings = &mut ratings[..slate.count()];
        for weights in &self.digits {
            (self.kernel)(&Job { board, slate, weights, pressure }, &mut self.sheet);
            for (rating, &digit) in ratings.iter_mut().zip(&self.sheet.ratings) {
                *rating = *rating * DIGIT_BASE + i64::from(digit);
            }
        }
        for (lane, &rating) in ratings.iter().enumerate() {
            if self.sheet.ratings[lane] != LOSES {
                self.rated.push((slate.placement(lane, &self.sheet), rating));
            }
        }
    }
}
