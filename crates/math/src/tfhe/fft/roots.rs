//! Correctly rounded roots of unity, from integer arithmetic alone.
//!
//! A platform's `sin` and `cos` may differ in the last bit, which would change every ciphertext.

use super::complex::{Complex, Twiddle};

/// The number 1 in fixed point with 127 fractional bits.
const ONE: u128 = 1 << 127;
/// pi / 4 in fixed point.
const FRAC_PI_4: u128 = 0x6487_ed51_10b4_611a_6263_3145_c06e_0e69;

/// An angle that is a dyadic fraction of 2 pi.
#[derive(Clone, Copy, Debug)]
pub struct Angle {
    /// The angle in units of `2 pi / 2^32`.
    fraction: u32,
}

impl Angle {
    /// Creates the angle `2 pi * numerator / denominator`, for a power of two `denominator` in
    /// `2..=2^31`.
    pub const fn from_fraction(numerator: usize, denominator: usize) -> Self {
        Self {
            fraction: (numerator as u32) << (32 - denominator.ilog2()),
        }
    }

    /// Returns the negated angle.
    pub const fn negated(self) -> Self {
        Self {
            fraction: self.fraction.wrapping_neg(),
        }
    }

    /// Returns `cos + i sin`, with each component rounded to the nearest `f64`.
    pub const fn to_root(self) -> Complex {
        let (cos, sin) = self.magnitudes();
        let (cos_sign, sin_sign) = self.signs();
        Complex {
            re: cos_sign * cos as f64 / ONE as f64,
            im: sin_sign * sin as f64 / ONE as f64,
        }
    }

    /// Returns the root of unity in tangent form. The angle must not be an odd multiple of pi / 2.
    ///
    /// The sine is divided by the rounded cosine, so that `cos * tan` has only one rounding error.
    pub const fn to_twiddle(self) -> Twiddle {
        const QUOTIENT_BITS: u32 = 96;
        let (cos, sin) = self.magnitudes();
        let (cos_sign, sin_sign) = self.signs();
        let divisor = cos as f64 as u128;
        let (mut quotient, mut remainder) = (sin / divisor, sin % divisor);
        let mut bit = 0;
        while bit < QUOTIENT_BITS {
            (quotient, remainder) = (2 * quotient, 2 * remainder);
            if remainder >= divisor {
                (quotient, remainder) = (quotient + 1, remainder - divisor);
            }
            bit += 1;
        }
        Twiddle {
            cos: cos_sign * divisor as f64 / ONE as f64,
            tan: cos_sign * sin_sign * quotient as f64 / (1u128 << QUOTIENT_BITS) as f64,
        }
    }

    /// Returns the signs of the cosine and the sine.
    const fn signs(self) -> (f64, f64) {
        [(1.0, 1.0), (-1.0, 1.0), (-1.0, -1.0), (1.0, -1.0)][(self.fraction >> 30) as usize]
    }

    /// Returns `(|cos|, |sin|)` in fixed point, from the Taylor series on the first octant.
    const fn magnitudes(self) -> (u128, u128) {
        let octant = self.fraction >> 29;
        let octant_offset = (self.fraction as u128 % (1 << 29)) << 98;
        let x = mul_fixed_point(
            if octant % 2 == 1 {
                ONE - octant_offset
            } else {
                octant_offset
            },
            FRAC_PI_4,
        );
        let square = mul_fixed_point(x, x);
        let (mut cos, mut sinc, mut degree) = (ONE, ONE, 30);
        while degree > 0 {
            cos = ONE - mul_fixed_point(cos, square) / (degree * (degree - 1));
            sinc = ONE - mul_fixed_point(sinc, square) / (degree * (degree + 1));
            degree -= 2;
        }
        let sin = mul_fixed_point(sinc, x);
        if matches!(octant % 4, 1 | 2) {
            (sin, cos)
        } else {
            (cos, sin)
        }
    }
}

/// Multiplies two fixed-point numbers of at most 1. The result is low by less than six ulps.
const fn mul_fixed_point(a: u128, b: u128) -> u128 {
    const LOW: u128 = u64::MAX as u128;
    let cross_terms = (a >> 64) * (b & LOW) + (a & LOW) * (b >> 64);
    2 * (a >> 64) * (b >> 64) + (cross_terms >> 63)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn roots_are_the_nearest_doubles() {
        // Computed with 60 decimal digits.
        let expected_roots = [
            (0, 1.0, 0.0),
            (8192, 0.0, 1.0),
            (1, 0.9999999816164293, 0.00019174759731070332),
            (4095, 0.7072423542137346, 0.7069711821610654),
            (8191, 0.00019174759731070332, 0.9999999816164293),
            (12345, -0.7147927970580081, 0.6993362976951712),
            (21001, -0.6330583340881721, -0.774104092252139),
            (32767, 0.9999999816164293, -0.00019174759731070332),
        ];
        for (numerator, re, im) in expected_roots {
            assert_eq!(
                Angle::from_fraction(numerator, 32_768).to_root(),
                Complex { re, im }
            );
        }
    }

    #[test]
    fn every_octant_agrees_with_the_platform() {
        for numerator in (1..4096).step_by(2) {
            let angle = Angle::from_fraction(numerator, 4096);
            let (sin, cos) = (core::f64::consts::TAU * numerator as f64 / 4096.0).sin_cos();
            let (root, twiddle) = (angle.to_root(), angle.to_twiddle());
            assert!((root.re - cos).abs() < 1e-15 && (root.im - sin).abs() < 1e-15);
            assert_eq!(twiddle.cos, root.re);
            assert!((twiddle.cos * twiddle.tan - root.im).abs() <= f64::EPSILON);
            assert_eq!(
                angle.negated().to_root(),
                Complex {
                    re: root.re,
                    im: -root.im
                }
            );
        }
    }
}
