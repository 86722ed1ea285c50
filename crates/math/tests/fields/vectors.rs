//! Compares SIMD arithmetic with scalar arithmetic at carry boundaries, for each supported instruction set.

use crate::samples::{assert_canonical, sample_elements};
use cyclotome_math::field::Field;
use cyclotome_math::simd::{PackedElements, Vector, VectorJob, Vectorized, instruction_sets};

/// Writes the sums, the differences and the products of two lists.
struct Arithmetic<'a, F>([&'a [F]; 2], &'a mut [Vec<F>; 3]);

impl<F: Field<Base: Vectorized>> VectorJob<F::Base> for Arithmetic<'_, F> {
    #[inline(always)]
    fn run<L: Vector<Scalar = F::Base>, const W: usize>(self, isa: L::Isa) {
        let Self([a, b], [sums, differences, products]) = self;
        for offset in (0..a.len()).step_by(W) {
            let (a, b) = (
                PackedElements::<F, L>::load(isa, &a[offset..]),
                PackedElements::load(isa, &b[offset..]),
            );
            (a + b).store(&mut sums[offset..]);
            (a - b).store(&mut differences[offset..]);
            (a * b).store(&mut products[offset..]);
        }
    }
}

pub fn assert_equal_to_scalars<F: Field<Base: Vectorized>>() {
    let samples = sample_elements::<F>();
    for (_, arch) in instruction_sets() {
        // The offsets cover every pair of samples, and every length of a final partial vector.
        for skipped in 0..samples.len() {
            let (prefix, suffix) = (&samples[..samples.len() - skipped], &samples[skipped..]);
            for [a, b] in [[prefix, suffix], [suffix, prefix]] {
                let mut results = [(); 3].map(|()| vec![F::ONE; a.len()]);
                F::Base::dispatch(arch, Arithmetic([a, b], &mut results));
                for (i, (&a, &b)) in a.iter().zip(b).enumerate() {
                    assert_canonical(results[0][i], a + b);
                    assert_canonical(results[1][i], a - b);
                    assert_canonical(results[2][i], a * b);
                }
            }
        }
    }
}
