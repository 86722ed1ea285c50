//! The 32-bit accumulator of the tuned kernels, distributed over threads.

use cyclotome_math::tfhe::decomposition::{SignedDecomposer, TieBreak};
use cyclotome_math::tfhe::fft::Complex;
use cyclotome_math::tfhe::torus::TorusWord;
use cyclotome_simt::{self as simt, GlobalMut, Shared};

use super::{
    fft_stages::register_array,
    tuned::{POINTS, POLYNOMIAL_SIZE, TunedArgs},
};

/// One thread's part of an accumulator polynomial: the `P` folded complex coefficients at `first`,
/// `first + 1024 / P` and so on.
///
/// A multi-bit kernel keeps it in registers. A classic kernel keeps it in shared memory, because each
/// step reads the polynomial multiplied by a monomial.
pub struct AccumulatorFragment<const P: usize, const MULTI_BIT: bool, S> {
    words: [[u32; 2]; P],
    first: u32,
    global: GlobalMut<u32>,
    shared: Shared<u32>,
    /// Maps a coefficient index to its index in `shared`. It may change only the bits below `STRIDE`.
    swizzle: S,
    decomposer: SignedDecomposer,
}

impl<const P: usize, const MULTI_BIT: bool, S: Fn(u32) -> u32>
    AccumulatorFragment<P, MULTI_BIT, S>
{
    const STRIDE: u32 = POINTS / P as u32;

    /// Returns the word offset of `part` (0 real, 1 imaginary) of coefficient `index` from `first`.
    #[inline(always)]
    const fn offset(index: usize, part: usize) -> u32 {
        (part as u32 * P as u32 + index as u32) * Self::STRIDE
    }

    #[inline(always)]
    fn shared_address(&self, index: usize, part: usize) -> Shared<u32> {
        self.shared
            .add((self.swizzle)(self.first))
            .add(Self::offset(index, part))
    }

    #[inline(always)]
    fn global_address(&self, index: usize, part: usize) -> GlobalMut<u32> {
        self.global.add(Self::offset(index, part) as usize)
    }

    #[inline(always)]
    fn get(&self, index: usize, part: usize) -> u32 {
        if MULTI_BIT {
            return self.words[index][part];
        }
        // SAFETY: only this thread writes the word, and `load` has initialized it.
        unsafe { self.shared_address(index, part).load() }
    }

    /// Overwrites `part` of coefficient `index`.
    ///
    /// # Safety
    /// No other thread may be reading the polynomial.
    #[inline(always)]
    unsafe fn set(&mut self, index: usize, part: usize, word: u32) {
        if MULTI_BIT {
            self.words[index][part] = word;
        } else {
            // SAFETY: only this thread writes the word, and the caller excludes concurrent readers.
            unsafe { self.shared_address(index, part).store(word) }
        }
    }

    /// Loads the fragment from `args.accumulators`. `polynomial` is an index over all ciphertexts.
    ///
    /// # Safety
    /// `polynomial` must be in range, `first` less than `1024 / P`, and `shared` must have capacity for
    /// N words. No other thread of the block may own the same fragment of `shared`.
    #[inline(always)]
    pub unsafe fn load(
        args: &TunedArgs,
        polynomial: usize,
        first: u32,
        shared: Shared<u32>,
        swizzle: S,
    ) -> Self {
        let global = args
            .accumulators
            .add(polynomial * POLYNOMIAL_SIZE as usize + first as usize);
        let decomposer = SignedDecomposer {
            base_log: args.base_log,
            levels: 1,
        };
        let mut fragment = Self {
            words: [[0; 2]; P],
            first,
            global,
            shared,
            swizzle,
            decomposer,
        };
        for index in 0..P {
            for part in 0..2 {
                // SAFETY: the caller guarantees that both addresses are in bounds and that this thread
                // owns the shared one.
                unsafe { fragment.set(index, part, fragment.global_address(index, part).load()) }
            }
        }
        fragment
    }

    /// Returns the same fragment of the classic polynomial stored `bytes` later in shared memory.
    #[inline(always)]
    pub fn offset_by(&self, bytes: u32) -> Self
    where
        S: Copy,
    {
        Self {
            shared: self.shared.add(bytes / 4),
            ..*self
        }
    }

    /// Stores the fragment back to global memory.
    ///
    /// # Safety
    /// No other thread may access the fragment's global memory concurrently.
    #[inline(always)]
    pub unsafe fn store(&self) {
        for index in 0..P {
            for part in 0..2 {
                // SAFETY: `load` read the same address, and the caller guarantees exclusive access.
                unsafe {
                    self.global_address(index, part)
                        .store(self.get(index, part))
                }
            }
        }
    }

    /// Waits until every thread's updates of the polynomial are visible. A multi-bit kernel
    /// synchronizes only the warp.
    ///
    /// # Safety
    /// Every thread of the block must call it.
    #[inline(always)]
    pub unsafe fn synchronize(&self) {
        // SAFETY: the caller guarantees that every thread of the block reaches this barrier.
        unsafe {
            if MULTI_BIT {
                simt::sync_warp()
            } else {
                simt::sync_block()
            }
        }
    }

    /// Returns this fragment's digits of `(X^exponent - 1) * polynomial`, or of the polynomial itself
    /// in a multi-bit kernel.
    ///
    /// # Safety
    /// A barrier such as [`synchronize`](Self::synchronize) must have followed the last update of the
    /// polynomial.
    #[inline(always)]
    pub unsafe fn decompose(&self, exponent: u32) -> [Complex; P] {
        // The source indices wrap around the end of the polynomial once and change sign there. The sign
        // therefore also selects the base address that a word's offset is added to.
        let source = self.first.wrapping_sub(exponent);
        let before_wrap = self.shared.add((self.swizzle)(source % POLYNOMIAL_SIZE));
        let after_wrap = before_wrap.add(POLYNOMIAL_SIZE.wrapping_neg());
        let wrapped_mask = !1u64 << (!source % POLYNOMIAL_SIZE / Self::STRIDE);
        let (signs, positive_base, negative_base) = if source & POLYNOMIAL_SIZE == 0 {
            (wrapped_mask, before_wrap, after_wrap)
        } else {
            (!wrapped_mask, after_wrap, before_wrap)
        };
        // Without `opaque`, LLVM turns each bit test into a 64-bit comparison.
        let signs = [signs as u32, (signs >> P) as u32].map(simt::opaque);
        let digit = |index: usize, part: usize| -> f64 {
            let word = self.get(index, part);
            if MULTI_BIT {
                return u32::digit_extractor(self.decomposer, 0, TieBreak::Even)(word).into();
            }
            let negate = signs[part] & 1 << index != 0;
            let base = if negate { negative_base } else { positive_base };
            // SAFETY: the address is inside the polynomial, and the caller guarantees that all its
            // updates are visible.
            let rotated = unsafe { base.add(Self::offset(index, part)).load() };
            u32::digit_extractor(self.decomposer, 0, TieBreak::Up)(
                rotated.negate_if(negate).wrapping_sub(word),
            )
            .into()
        };
        let mut digits = [[0.0; P]; 2];
        // The second inputs of the first butterflies come first, because their FMAs can start
        // immediately. Testing adjacent sign bits consecutively lets `ptxas` test several in one
        // instruction.
        for run in 0..4 {
            for offset in 0..P / 2 {
                let (index, part) = (offset + (1 - run / 2) * P / 2, run % 2);
                digits[part][index] = digit(index, part);
            }
        }
        register_array(|index| Complex {
            re: digits[0][index],
            im: digits[1][index],
        })
    }

    /// Adds `product` to coefficient `index`. A multi-bit kernel overwrites the coefficient instead.
    ///
    /// # Safety
    /// A barrier must have followed every thread's last [`decompose`](Self::decompose).
    #[inline(always)]
    pub unsafe fn accumulate(&mut self, index: usize, product: Complex) {
        for part in 0..2 {
            let word = u32::from_real([product.re, product.im][part]);
            // SAFETY: only this thread writes the word, and the caller guarantees that all reads have
            // finished.
            unsafe {
                if MULTI_BIT {
                    self.set(index, part, word)
                } else {
                    self.shared_address(index, part).accumulate(word)
                }
            }
        }
    }
}
