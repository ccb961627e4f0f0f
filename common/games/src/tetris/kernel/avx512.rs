//! The kernel in 32 lanes of AVX-512, on CPUs that count a lane's bits in one instruction: Intel's
//! since Ice Lake and AMD's since Zen 4.

use std::arch::x86_64::*;

use super::lanes::{Lanes, operators, pair};
use super::{COUNT, InstructionSet, KernelInput, KernelOutput, LOSES, NINE, RICH, SIX, rate};

pub fn instruction_set() -> Option<InstructionSet> {
    let is_supported = is_x86_feature_detected!("avx512bw")
        && is_x86_feature_detected!("avx512bitalg")
        && is_x86_feature_detected!("popcnt");
    let kernels = [enter::<SIX>, enter::<NINE>, enter::<RICH>, enter::<COUNT>];
    is_supported.then_some(InstructionSet { name: "avx512", kernels })
}

fn enter<const N: usize>(input: &KernelInput, output: &mut KernelOutput) -> Option<usize> {
    #[target_feature(enable = "avx512bw,avx512bitalg,popcnt")]
    fn compiled<const N: usize>(input: &KernelInput, output: &mut KernelOutput) -> Option<usize> {
        rate::rate::<Avx512, N>(input, output)
    }
    // SAFETY: only `instruction_set` hands this out, and only on a CPU with these instructions.
    unsafe { compiled::<N>(input, output) }
}

/// Runs intrinsics that touch no memory.
macro_rules! registers {
    ($($code:tt)*) => {
        // SAFETY: `Avx512` is private, and used only under `enter`, so the CPU has the instructions.
        unsafe { $($code)* }
    };
}

#[derive(Clone, Copy)]
struct Avx512(__m512i);

operators! { Avx512:
    Add add |a, b| registers!(_mm512_add_epi16(a, b));
    Sub sub |a, b| registers!(_mm512_sub_epi16(a, b));
    Mul mul |a, b| registers!(_mm512_mullo_epi16(a, b));
    BitAnd bitand |a, b| registers!(_mm512_and_si512(a, b));
    BitOr bitor |a, b| registers!(_mm512_or_si512(a, b));
    BitXor bitxor |a, b| registers!(_mm512_xor_si512(a, b));
}

impl Lanes for Avx512 {
    const COUNT: usize = 32;

    /// The first four lanes of every eight, and the last four.
    type Sums = [__m512i; 2];

    #[inline(always)]
    fn splat(value: i16) -> Self {
        Self(registers!(_mm512_set1_epi16(value)))
    }

    #[inline(always)]
    fn load(values: &[i16]) -> Self {
        // SAFETY: the slice is as long as the vector, and the CPU has AVX-512 as in `registers`.
        Self(unsafe { _mm512_loadu_epi16(values[..Self::COUNT].as_ptr()) })
    }

    #[inline(always)]
    fn store(self, values: &mut [i16]) {
        // SAFETY: the slice is as long as the vector, and the CPU has AVX-512 as in `registers`.
        unsafe { _mm512_storeu_epi16(values[..Self::COUNT].as_mut_ptr(), self.0) }
    }

    #[inline(always)]
    fn right_neighbours(self) -> Self {
        Self(registers!(_mm512_srli_epi16::<1>(self.0)))
    }

    #[inline(always)]
    fn equals(self, other: Self) -> Self {
        Self(registers!(_mm512_movm_epi16(_mm512_cmpeq_epi16_mask(self.0, other.0))))
    }

    #[inline(always)]
    fn exceeds(self, other: Self) -> Self {
        Self(registers!(_mm512_movm_epi16(_mm512_cmpgt_epi16_mask(self.0, other.0))))
    }

    #[inline(always)]
    fn select(self, then: Self, otherwise: Self) -> Self {
        Self(registers!(_mm512_mask_blend_epi16(_mm512_movepi16_mask(self.0), otherwise.0, then.0)))
    }

    #[inline(always)]
    fn any(self) -> bool {
        registers!(_mm512_test_epi16_mask(self.0, self.0) != 0)
    }

    #[inline(always)]
    fn tally(self) -> Self {
        Self(registers!(_mm512_popcnt_epi16(self.0)))
    }

    #[inline(always)]
    fn total(self) -> Self {
        self
    }

    #[inline(always)]
    fn no_sums() -> Self::Sums {
        [Self::splat(0).0; 2]
    }

    #[inline(always)]
    fn weigh(sums: Self::Sums, [a, b]: [Self; 2], weights: [i16; 2]) -> Self::Sums {
        registers! {
            let weights = _mm512_set1_epi32(pair(weights));
            let low = _mm512_madd_epi16(_mm512_unpacklo_epi16(a.0, b.0), weights);
            let high = _mm512_madd_epi16(_mm512_unpackhi_epi16(a.0, b.0), weights);
            [_mm512_add_epi32(sums[0], low), _mm512_add_epi32(sums[1], high)]
        }
    }

    #[inline(always)]
    fn rank([low, high]: Self::Sums, losing: Self, ratings: &mut [i32]) -> (i32, usize) {
        let (in_order, best) = registers! {
            let first = _mm512_permutex2var_epi64(low, _mm512_setr_epi64(0, 1, 8, 9, 2, 3, 10, 11), high);
            let second = _mm512_permutex2var_epi64(low, _mm512_setr_epi64(4, 5, 12, 13, 6, 7, 14, 15), high);
            let (losing, loses) = (_mm512_movepi16_mask(losing.0), _mm512_set1_epi32(LOSES));
            let first = _mm512_mask_mov_epi32(first, losing as u16, loses);
            let second = _mm512_mask_mov_epi32(second, (losing >> 16) as u16, loses);
            let max = _mm512_max_epi32(first, second);
            let max = _mm512_max_epi32(max, _mm512_shuffle_i32x4::<0b01_00_11_10>(max, max));
            let max = _mm512_max_epi32(max, _mm512_shuffle_i32x4::<0b10_11_00_01>(max, max));
            let max = _mm512_max_epi32(max, _mm512_shuffle_epi32::<0b01_00_11_10>(max));
            let max = _mm512_max_epi32(max, _mm512_shuffle_epi32::<0b10_11_00_01>(max));
            let best = u32::from(_mm512_cmpeq_epi32_mask(first, max))
                | u32::from(_mm512_cmpeq_epi32_mask(second, max)) << 16;
            ([first, second], (_mm512_cvtsi512_si32(max), best.trailing_zeros() as usize))
        };
        let ratings = ratings[..Self::COUNT].as_mut_ptr().cast::<[__m512i; 2]>();
        // SAFETY: the slice is as long as the two vectors.
        unsafe { ratings.write_unaligned(in_order) };
        best
    }
}
