//! Chooses where a piece goes.

use std::cmp::Reverse;

use super::board::Board;
use super::feature::{COUNT, of_move, pressure};
use super::kernel::{
    InstructionSet, Kernel, KernelInput, KernelOutput, LOSES, MAX_PACKED, PackedPlacements,
};
use super::piece::{Piece, Placement};
use super::rules::{Moves, Rules};
use super::tuck;
use super::weights::{DIGIT_BASE, Weights};

pub struct Player {
    weights: Weights,
    digits: Vec<[i16; COUNT]>,
    kernel: Kernel,
    drops: &'static [PackedPlacements; 7],
    moves: Moves,
    beam: usize,
    // Kept between pieces, so that choosing allocates nothing.
    output: KernelOutput,
    tucks: Vec<Placement>,
    rated: Vec<(Placement, i64)>,
    nodes: Vec<BeamNode>,
    branches: Vec<Branch>,
}

/// Placements of the first few known pieces.
#[derive(Clone, Copy)]
struct BeamNode {
    first: Option<Placement>,
    board: Board,
    /// The rating of the moves themselves: how high they landed and what they cleared.
    earned: i64,
}

/// A node with one more placement. The least `rank` is the best rating, and the earliest of equals.
#[derive(Clone, Copy)]
struct Branch {
    rank: (Reverse<i64>, usize),
    node: usize,
    placement: Placement,
}

impl Player {
    pub fn new(weights: Weights, rules: &Rules, instruction_set: InstructionSet) -> Self {
        Self {
            digits: weights.digits(),
            kernel: instruction_set.kernel(weights.last_used()),
            weights,
            drops: PackedPlacements::drops(),
            moves: rules.moves,
            beam: rules.beam,
            output: KernelOutput::BLANK,
            tucks: Vec::new(),
            rated: Vec::new(),
            nodes: Vec::new(),
            branches: Vec::new(),
        }
    }

    /// The best placement of the first of the known pieces, unless every one loses.
    #[inline]
    pub fn choose(&mut self, board: &Board, known: &[Piece]) -> Option<Placement> {
        let ([piece], [weights], Moves::Drop) = (known, &self.digits[..], self.moves) else {
            return self.search(board, known);
        };
        let packed = &self.drops[piece.index()];
        let input = KernelInput { board, packed, weights, pressure: pressure(board) };
        let lane = (self.kernel)(&input, &mut self.output)?;
        Some(packed.placement(lane, &self.output))
    }

    /// A beam search through the known pieces. If not all can be placed, the deepest nodes count.
    fn search(&mut self, board: &Board, known: &[Piece]) -> Option<Placement> {
        // One pressure for all nodes, or their ratings would not be comparable.
        let pressure = pressure(board);
        let mut choice = None;
        self.nodes.clear();
        self.nodes.push(BeamNode { first: None, board: *board, earned: 0 });
        let mut newest = 0;
        for (depth, &piece) in known.iter().enumerate() {
            self.branches.clear();
            for node in newest..self.nodes.len() {
                let BeamNode { board, earned, .. } = self.nodes[node];
                self.rate(&board, piece, pressure);
                for &(placement, rating) in &self.rated {
                    let rank = (Reverse(earned + rating), self.branches.len());
                    self.branches.push(Branch { rank, node, placement });
                }
            }
            let Some(best) = self.branches.iter().min_by_key(|branch| branch.rank) else { break };
            choice = self.nodes[best.node].first.or(Some(best.placement));
            if depth + 1 < known.len() {
                newest = self.nodes.len();
                self.extend_beam(pressure);
            }
        }
        choice
    }

    /// Makes a node of each of the best branches, in the order that breaks ties.
    fn extend_beam(&mut self, pressure: i16) {
        if self.branches.len() > self.beam {
            self.branches.select_nth_unstable_by_key(self.beam, |branch| branch.rank);
            self.branches.truncate(self.beam);
            self.branches.sort_unstable_by_key(|branch| branch.rank.1);
        }
        for &Branch { node, placement, .. } in &self.branches {
            let mut node = self.nodes[node];
            let cleared = node.board.place(placement);
            node.earned += self.weights.rating(&of_move(placement, cleared, pressure));
            node.first = node.first.or(Some(placement));
            self.nodes.push(node);
        }
    }

    /// Every placement that does not lose, with its rating, in the order that breaks ties.
    pub fn rate(&mut self, board: &Board, piece: Piece, pressure: i16) -> &[(Placement, i64)] {
        self.rated.clear();
        self.rate_packed(board, &self.drops[piece.index()], pressure);
        if self.moves == Moves::Tuck {
            let mut tucks = std::mem::take(&mut self.tucks);
            tuck::find(board, piece, &mut tucks);
            for tucks in tucks.chunks(MAX_PACKED) {
                self.rate_packed(
                    board,
                    &PackedPlacements::resting(tucks.iter().copied()),
                    pressure,
                );
            }
            tucks.clear();
            self.tucks = tucks;
        }
        &self.rated
    }

    fn rate_packed(&mut self, board: &Board, packed: &PackedPlacements, pressure: i16) {
        let mut ratings = [0; MAX_PACKED];
        let ratings = &mut ratings[..packed.count()];
        for weights in &self.digits {
            (self.kernel)(&KernelInput { board, packed, weights, pressure }, &mut self.output);
            for (rating, &digit) in ratings.iter_mut().zip(&self.output.ratings) {
                *rating = *rating * DIGIT_BASE + i64::from(digit);
            }
        }
        for (lane, &rating) in ratings.iter().enumerate() {
            if self.output.ratings[lane] != LOSES {
                self.rated.push((packed.placement(lane, &self.output), rating));
            }
        }
    }
}
