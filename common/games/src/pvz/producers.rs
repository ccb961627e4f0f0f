//! Every producer's progress, in rows that compile to vector instructions without a branch.

use super::level::{MAX_COLUMNS, MAX_LANES};

/// The most work that one sun may take, which is a producer's period × full health.
pub const MAX_WORK: i32 = i16::MAX as i32;

const WIDTH: usize = 8;
const ROWS: usize = MAX_LANES * MAX_COLUMNS / WIDTH;

#[derive(Clone, Copy)]
#[repr(align(16))]
struct ProducerRow {
    /// Work left until the next sun, less 1, so that its sign says when one is due.
    left: [i16; WIDTH],
    /// Work done per second: the plant's health, or 0 where there is no producer.
    rate: [i16; WIDTH],
    work: [i16; WIDTH],
}

const IDLE: ProducerRow = ProducerRow { left: [0; WIDTH], rate: [0; WIDTH], work: [0; WIDTH] };

#[derive(Clone)]
pub struct Producers {
    rows: [ProducerRow; ROWS],
    used: usize,
}

impl Default for Producers {
    fn default() -> Self {
        Self { rows: [IDLE; ROWS], used: 0 }
    }
}

impl Producers {
    pub fn reset(&mut self, cells: usize) {
        self.used = cells.div_ceil(WIDTH);
        self.rows[..self.used].fill(IDLE);
    }

    /// Starts a producer that needs `work` for each sun.
    pub fn start(&mut self, cell: usize, health: i32, work: i32) {
        let (row, slot) = (&mut self.rows[cell / WIDTH], cell % WIDTH);
        (row.left[slot], row.rate[slot], row.work[slot]) =
            (work as i16 - 1, health as i16, work as i16);
    }

    /// A health of 0 stops the producer.
    pub fn set_health(&mut self, cell: usize, health: i32) {
        self.rows[cell / WIDTH].rate[cell % WIDTH] = health as i16;
    }

    /// The work done towards the next sun.
    pub fn progress(&self, cell: usize) -> i32 {
        let (row, slot) = (&self.rows[cell / WIDTH], cell % WIDTH);
        (row.work[slot] - 1 - row.left[slot]).into()
    }

    pub fn set_progress(&mut self, cell: usize, progress: i32) {
        let (row, slot) = (&mut self.rows[cell / WIDTH], cell % WIDTH);
        row.left[slot] = row.work[slot] - 1 - progress as i16;
    }

    /// Plays one second, and returns the sun made.
    #[inline(always)]
    pub fn work(&mut self) -> i32 {
        let mut made = [0i16; WIDTH];
        for row in &mut self.rows[..self.used] {
            for (slot, made) in made.iter_mut().enumerate() {
                // This never overflows, but an overflow check would stop the loop being vectorised.
                let left = row.left[slot].wrapping_sub(row.rate[slot]);
                let due = left >> 15;
                row.left[slot] = left.wrapping_add(row.work[slot] & due);
                *made = made.wrapping_sub(due);
            }
        }
        made.into_iter().fold(0, i16::wrapping_add).into()
    }
}
