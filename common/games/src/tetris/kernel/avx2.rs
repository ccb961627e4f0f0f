//! The kernel in 16 lanes of AVX2.

use std::arch::x86_64::*;

use super::lanes::{Lanes, operators, pair};
use super::{COUNT, InstructionSet, KernelInput, KernelOutput, LOSES, NINE, RICH, SIX, rate};

pub fn instruction_set() -> Option<InstructionSet> {
    let is_supported = is_x86_feature_detected!("avx2") && is_x86_feature_detected!("popcnt");
    let kernels = [enter::<SIX>, enter::<NINE>, enter::<RICH>, enter::<COUNT>];
    is_supported.then_some(InstructionSet { name: "avx2", kernels })
}

fn enter<const N: usize>(input: &KernelInput, output: &mut KernelOutput) -> Option<usize> {
    #[target_feature(enable = "avx2,popcnt")]
    fn compiled<const N: usize>(input: &KernelInput, output: &mut KernelOutput) -> Option<usize> {
        rate::rate::<Avx2, N>(input, output)
    }
    // SAFETY: only `instruction_set` hands this out, and only on a CPU with these instructions.
    unsafe { compiled::<N>(input, output) }
}

/// Runs intrinsics that touch no memory.
macro_rules! registers {
    ($($code:tt)*) => {
        // SAFETY: `Avx2` is private, and used only under `enter`, so the CPU has the instructions.
        unsafe { $($code)* }
    };
}

#[derive(Clone, Copy)]
struct Avx2(__m256i);

operators! { Avx2:
    Add add |a, b| registers!(_mm256_add_epi16(a, b));
    Sub sub |a, b| registers!(_mm256_sub_epi16(a, b));
    Mul mul |a, b| registers!(_mm256_mullo_epi16(a, b));
    BitAnd bitand |a, b| registers!(_mm256_and_si256(a, b));
    BitOr bitor |a, b| registers!(_mm256_or_si256(a, b));
    BitXor bitxor |a, b| registers!(_mm256_xor_si256(a, b));
}

impl Lanes for Avx2 {
    const COUNT: usize = 16;

    /// The first four lanes of every eight, and the last four.
    type Sums = [__m256i; 2];

    #[inline(always)]
    fn splat(value: i16) -> Self {
        Self(registers!(_mm256_set1_epi16(value)))
    }

    #[inline(always)]
    fn load(values: &[i16]) -> Self {
        // SAFETY: the slice is as long as the vector, and the CPU has AVX2 as in `registers`.
        Self(unsafe { _mm256_loadu_si256(values[..Self::COUNT].as_ptr().cast()) })
    }

    #[inline(always)]
    fn store(self, values: &mut [i16]) {
        // SAFETY: the slice is as long as the vector, and the CPU has AVX2 as in `registers`.
        unsafe { _mm256_storeu_si256(values[..Self::COUNT].as_mut_ptr().cast(), self.0) }
    }

    #[inline(always)]
    fn right_neighbours(self) -> Self {
        Self(registers!(_mm256_srli_epi16::<1>(self.0)))
    }

    #[inline(always)]
    fn equals(self, other: Self) -> Self {
        Self(registers!(_mm256_cmpeq_epi16(self.0, other.0)))
    }

    #[inline(always)]
    fn exceeds(self, other: Self) -> Self {
        Self(registers!(_mm256_cmpgt_epi16(self.0, other.0)))
    }

    #[inline(always)]
    fn select(self, then: Self, otherwise: Self) -> Self {
        Self(registers!(_mm256_blendv_epi8(otherwise.0, then.0, self.0)))
    }

    #[inline(always)]
    fn any(self) -> bool {
        registers!(_mm256_testz_si256(self.0, self.0) == 0)
    }

    /// A count for each of a lane's two bytes, looked up by nibbles.
    #[inline(always)]
    fn tally(self) -> Self {
        registers! {
            let counts = _mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4);
            let counts = _mm256_broadcastsi128_si256(counts);
            let low = self & Self::splat(0x0f0f);
            // A look-up ignores bits 4 to 6, and a row is too short to bring any bit to 7.
            let high = Self(_mm256_srli_epi16::<4>(self.0));
            Self(_mm256_shuffle_epi8(counts, low.0)) + Self(_mm256_shuffle_epi8(counts, high.0))
        }
    }

    #[inline(always)]
    fn total(self) -> Self {
        Self(registers!(_mm256_maddubs_epi16(self.0, _mm256_set1_epi8(1))))
    }

    #[inline(always)]
    fn no_sums() -> Self::Sums {
        [Self::splat(0).0; 2]
    }

    #[inline(always)]
    fn weigh(sums: Self::Sums, [a, b]: [Self; 2], weights: [i16; 2]) -> Self::Sums {
        registers! {
            let weights = _mm256_set1_epi32(pair(weights));
            let low = _mm256_madd_epi16(_mm256_unpacklo_epi16(a.0, b.0), weights);
            let high = _mm256_madd_epi16(_mm256_unpackhi_epi16(a.0, b.0), weights);
            [_mm256_add_epi32(sums[0], low), _mm256_add_epi32(sums[1], high)]
        }
    }

    #[inline(always)]
    fn rank(sums: Self::Sums, Self(losing): Self, ratings: &mut [i32]) -> (i32, usize) {
        let (in_order, best) = registers! {
            let loses = _mm256_set1_epi32(LOSES);
            let low = _mm256_blendv_epi8(sums[0], loses, _mm256_unpacklo_epi16(losing, losing));
            let high = _mm256_blendv_epi8(sums[1], loses, _mm256_unpackhi_epi16(losing, losing));
            let max = _mm256_max_epi32(low, high);
            let max = _mm256_max_epi32(max, _mm256_permute2x128_si256::<1>(max, max));
            let max = _mm256_max_epi32(max, _mm256_shuffle_epi32::<0b01_00_11_10>(max));
            let max = _mm256_max_epi32(max, _mm256_shuffle_epi32::<0b10_11_00_01>(max));
            let best = _mm256_packs_epi32(_mm256_cmpeq_epi32(low, max), _mm256_cmpeq_epi32(high, max));
            let lane = _mm256_movemask_epi8(best).trailing_zeros() as usize / 2;
            let first = _mm256_permute2x128_si256::<0x20>(low, high);
            let second = _mm256_permute2x128_si256::<0x31>(low, high);
            ([first, second], (_mm256_cvtsi256_si32(max), lane))
        };
        let ratings = ratings[..Self::COUNT].as_mut_ptr().cast::<[__m256i; 2]>();
        // SAFETY: the slice is as long as the two vectors.
        unsafe { ratings.write_unaligned(in_order) };
        best
    }
}
