//! The kernel on plain arrays, which the compiler turns into whatever vectors every CPU of the
//! target has: SSE2 on x86-64, NEON on Arm.

use super::lanes::{Lanes, operators};
use super::rate::rate;
use super::{COUNT, InstructionSet, LOSES, NINE, RICH, SIX};

pub const INSTRUCTION_SET: InstructionSet = InstructionSet {
    name: "off",
    kernels: [
        rate::<Portable, SIX>,
        rate::<Portable, NINE>,
        rate::<Portable, RICH>,
        rate::<Portable, COUNT>,
    ],
};

const LANES: usize = 8;

#[derive(Clone, Copy)]
struct Portable([i16; LANES]);

#[inline(always)]
fn each(mut a: [i16; LANES], b: [i16; LANES], join: impl Fn(i16, i16) -> i16) -> [i16; LANES] {
    for lane in 0..LANES {
        a[lane] = join(a[lane], b[lane]);
    }
    a
}

operators! { Portable:
    Add add |a, b| each(a, b, i16::wrapping_add);
    Sub sub |a, b| each(a, b, i16::wrapping_sub);
    Mul mul |a, b| each(a, b, i16::wrapping_mul);
    BitAnd bitand |a, b| each(a, b, |a, b| a & b);
    BitOr bitor |a, b| each(a, b, |a, b| a | b);
    BitXor bitxor |a, b| each(a, b, |a, b| a ^ b);
}

impl Portable {
    #[inline(always)]
    fn shifted_down(self, bits: u32) -> Self {
        Self(each(self.0, self.0, |lane, _| (lane as u16 >> bits) as i16))
    }
}

impl Lanes for Portable {
    const COUNT: usize = LANES;

    type Sums = [i32; LANES];

    #[inline(always)]
    fn splat(value: i16) -> Self {
        Self([value; LANES])
    }

    #[inline(always)]
    fn load(values: &[i16]) -> Self {
        let mut lanes = [0; LANES];
        lanes.copy_from_slice(&values[..LANES]);
        Self(lanes)
    }

    #[inline(always)]
    fn store(self, values: &mut [i16]) {
        values[..LANES].copy_from_slice(&self.0);
    }

    #[inline(always)]
    fn right_neighbours(self) -> Self {
        self.shifted_down(1)
    }

    #[inline(always)]
    fn equals(self, other: Self) -> Self {
        Self(each(self.0, other.0, |a, b| -i16::from(a == b)))
    }

    #[inline(always)]
    fn exceeds(self, other: Self) -> Self {
        Self(each(self.0, other.0, |a, b| -i16::from(a > b)))
    }

    #[inline(always)]
    fn select(self, then: Self, otherwise: Self) -> Self {
        self & then | !self & otherwise
    }

    #[inline(always)]
    fn any(self) -> bool {
        self.0 != [0; LANES]
    }

    /// A count for each of a lane's two bytes.
    #[inline(always)]
    fn tally(self) -> Self {
        let pairs = self - (self.shifted_down(1) & Self::splat(0x5555));
        let nibbles = (pairs & Self::splat(0x3333)) + (pairs.shifted_down(2) & Self::splat(0x3333));
        (nibbles + nibbles.shifted_down(4)) & Self::splat(0x0f0f)
    }

    #[inline(always)]
    fn total(self) -> Self {
        (self & Self::splat(0xff)) + self.shifted_down(8)
    }

    #[inline(always)]
    fn no_sums() -> Self::Sums {
        [0; LANES]
    }

    #[inline(always)]
    fn weigh(mut sums: Self::Sums, values: [Self; 2], weights: [i16; 2]) -> Self::Sums {
        for (values, weight) in values.into_iter().zip(weights) {
            for (sum, value) in sums.iter_mut().zip(values.0) {
                *sum = sum.wrapping_add(i32::from(value) * i32::from(weight));
            }
        }
        sums
    }

    #[inline(always)]
    fn rank(sums: Self::Sums, losing: Self, ratings: &mut [i32]) -> (i32, usize) {
        let mut best = (LOSES, 0);
        for (lane, rating) in ratings[..LANES].iter_mut().enumerate() {
            *rating = if losing.0[lane] == 0 { sums[lane] } else { LOSES };
            best = std::hint::select_unpredictable(*rating > best.0, (*rating, lane), best);
        }
        best
    }
}
