//! SIMD vectors of `f64` for the CPU bootstrap and keyswitch, selected at run time.

mod f64_vector;
mod vector;

pub use vector::RealVector;

use super::Arch;

/// A computation that is generic over the `f64` vector type.
pub trait RealJob {
    /// Runs the computation with the vector type `V`, which has `W` lanes.
    fn run<V: RealVector, const W: usize>(self, isa: V::Isa);
}

/// Runs `job` with the vector type of the instruction set `arch`.
pub fn dispatch(arch: Arch, job: impl RealJob) {
    match arch {
        #[cfg(target_arch = "x86_64")]
        Arch::V4(isa) => job.run::<f64_vector::F64Vector<_>, 8>(isa),
        #[cfg(target_arch = "x86_64")]
        Arch::V3(isa) => job.run::<f64_vector::F64Vector<_>, 4>(isa),
        #[cfg(target_arch = "aarch64")]
        Arch::Neon(isa) => job.run::<f64_vector::F64Vector<_>, 2>(isa),
        _ => job.run::<f64, 1>(()),
    }
}

/// Returns the lane count of the vector type that [`dispatch`] selects for `arch`.
pub fn width(arch: Arch) -> usize {
    struct WidthQuery<'a>(&'a mut usize);

    impl RealJob for WidthQuery<'_> {
        fn run<V: RealVector, const W: usize>(self, _: V::Isa) {
            *self.0 = W;
        }
    }

    let mut width = 0;
    dispatch(arch, WidthQuery(&mut width));
    width
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::instruction_sets;
    use crate::tfhe::torus::TorusWord;
    use std::vec::Vec;

    struct RoundingCheck<'a>(&'a [f64]);

    impl RoundingCheck<'_> {
        fn check<V: RealVector, T: TorusWord>(&self, isa: V::Isa) {
            // Put each value in each lane among small values, which must not mask its slow path.
            let len = 4 * V::WIDTH;
            let isolated = self.0.iter().flat_map(|&value| {
                (0..len).flat_map(move |position| {
                    (0..len).map(move |i| if i == position { value } else { -1.5 })
                })
            });
            let isolated: Vec<_> = isolated.collect();
            for values in self.0.windows(len).chain(isolated.chunks(len)) {
                let mut words = [T::from_torus(5 << 60); 32];
                let pairs = [[0, 1], [2, 3]]
                    .map(|pair| pair.map(|i| V::load(isa, &values[i * V::WIDTH..])));
                V::round_and_accumulate(pairs, words.split_at_mut(len / 2).into());
                for (word, &value) in words.iter().zip(values) {
                    let expected = T::from_torus(5 << 60).wrapping_add(T::from_real(value));
                    assert_eq!(word.to_torus(), expected.to_torus(), "{value}");
                }
            }
        }
    }

    impl RealJob for RoundingCheck<'_> {
        fn run<V: RealVector, const W: usize>(self, isa: V::Isa) {
            self.check::<V, u32>(isa);
            self.check::<V, u64>(isa);
        }
    }

    #[test]
    fn vector_rounding_matches_scalar_rounding() {
        let mantissas = [
            1.0,
            1.25,
            1.5,
            1.0 + f64::EPSILON,
            2.0 - f64::EPSILON,
            1.234_567_891,
        ];
        let values: Vec<_> = (-70..70)
            .flat_map(|exponent| mantissas.map(|mantissa| mantissa * 2f64.powi(exponent)))
            .flat_map(|value| [value, -value])
            .collect();
        for (_, arch) in instruction_sets() {
            dispatch(arch, RoundingCheck(&values));
        }
    }
}
