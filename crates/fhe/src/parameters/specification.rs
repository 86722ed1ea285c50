//! The numeric values of a parameter set, and the limits within which they are supported.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// The signed gadget decomposition that is applied to a torus element before it multiplies a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Decomposition {
    /// The base-2 logarithm of the decomposition base: the number of bits per digit.
    pub base_log: u32,
    /// The number of digits. They cover the most significant bits of the element.
    #[doc(alias = "level_count")]
    pub levels: u32,
}

impl Decomposition {
    /// Returns the number of most significant bits that the digits cover.
    pub(crate) const fn bits(self) -> u32 {
        self.base_log.saturating_mul(self.levels)
    }

    /// Returns the weight of a digit of `level` on the 64-bit torus. Level 0 is the least significant.
    pub(crate) const fn weight(self, level: usize) -> u64 {
        1 << (64 - self.bits() + self.base_log * level as u32)
    }
}

/// A ciphertext modulus 2^`bits` (the discretized torus) and the distribution of encryption noise on it.
///
/// An element is always stored in the most significant bits of a `u64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Torus {
    /// The number of bits per element: 32 or 64.
    pub bits: u32,
    /// The bound b of the TUniform noise distribution, which is uniform on the integers in [-2^b, 2^b],
    /// except that the two endpoints have half the probability.
    #[doc(alias = "bound_log2")]
    pub noise_log: u32,
}

/// The numeric values of a TFHE parameter set, not yet validated. See [`Parameters`](crate::Parameters).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Specification {
    /// The number of low plaintext bits, which store one radix digit of an integer.
    pub message_bits: u32,
    /// The number of high plaintext bits, which store carries. One padding bit is above them.
    pub carry_bits: u32,
    /// The maximum noise of a bootstrap's input, in multiples of the standard deviation of its output.
    pub max_noise_level: u8,
    /// The dimension n of the small LWE key, which encrypts the output of a keyswitch.
    pub lwe_dimension: usize,
    /// The modulus and noise of ciphertexts under the small key.
    pub lwe_torus: Torus,
    /// The number k of polynomials in the GLWE key. Its kN coefficients are the large LWE key, which
    /// encrypts all other ciphertexts.
    pub glwe_dimension: usize,
    /// The number N of coefficients per polynomial.
    pub polynomial_size: usize,
    /// The modulus and noise of ciphertexts under the large key.
    pub glwe_torus: Torus,
    /// The decomposition of the keyswitch.
    pub keyswitch: Decomposition,
    /// The decomposition of the blind rotation.
    pub bootstrap: Decomposition,
    /// The grouping factor: the number of key bits per blind rotation step. It is 1 for the classic
    /// bootstrap, which uses the centered modulus switch, and 2 to 4 for the multi-bit bootstrap.
    #[doc(alias = "grouping_factor")]
    pub group_size: usize,
}

impl Specification {
    /// Returns the dimension kN of the large LWE key.
    pub const fn large_dimension(&self) -> usize {
        self.glwe_dimension * self.polynomial_size
    }

    /// Returns the number of LWE ciphertexts in the keyswitch key.
    pub(crate) const fn keyswitch_rows(&self) -> usize {
        self.large_dimension() * self.keyswitch.levels as usize
    }

    /// Returns the number of GGSW ciphertexts in the bootstrap key per group of key bits.
    pub(crate) const fn ggsws_per_group(&self) -> usize {
        if self.group_size == 1 {
            1
        } else {
            1 << self.group_size
        }
    }

    /// Returns the number of GLWE ciphertexts in the bootstrap key.
    pub(crate) const fn bootstrap_rows(&self) -> usize {
        let ggsw_count = self.lwe_dimension / self.group_size * self.ggsws_per_group();
        ggsw_count * self.bootstrap.levels as usize * (self.glwe_dimension + 1)
    }

    /// Returns the name and value of every field, with nested fields flattened.
    pub(super) fn named_fields(&self) -> [(&'static str, u64); 15] {
        [
            ("message_bits", self.message_bits.into()),
            ("carry_bits", self.carry_bits.into()),
            ("max_noise_level", self.max_noise_level.into()),
            ("lwe_dimension", self.lwe_dimension as u64),
            ("lwe_torus.bits", self.lwe_torus.bits.into()),
            ("lwe_torus.noise_log", self.lwe_torus.noise_log.into()),
            ("glwe_dimension", self.glwe_dimension as u64),
            ("polynomial_size", self.polynomial_size as u64),
            ("glwe_torus.bits", self.glwe_torus.bits.into()),
            ("glwe_torus.noise_log", self.glwe_torus.noise_log.into()),
            ("keyswitch.base_log", self.keyswitch.base_log.into()),
            ("keyswitch.levels", self.keyswitch.levels.into()),
            ("bootstrap.base_log", self.bootstrap.base_log.into()),
            ("bootstrap.levels", self.bootstrap.levels.into()),
            ("group_size", self.group_size as u64),
        ]
    }

    /// Checks that the implementation supports these sizes. Each check relies on the earlier ones to
    /// exclude overflow and division by zero.
    pub(super) fn validate(&self) -> Result<()> {
        self.validate_dimensions()?;
        self.validate_plaintext_space()?;
        validate_torus("lwe_torus", self.lwe_torus, "keyswitch", self.keyswitch)?;
        validate_torus("glwe_torus", self.glwe_torus, "bootstrap", self.bootstrap)?;
        self.validate_key_sizes()
    }

    fn validate_dimensions(&self) -> Result<()> {
        let Self {
            polynomial_size,
            glwe_dimension,
            group_size,
            lwe_dimension,
            ..
        } = *self;
        require(
            polynomial_size.is_power_of_two() && (256..=16_384).contains(&polynomial_size),
            "polynomial_size",
            "a power of two in 256..=16384",
            polynomial_size,
        )?;
        require(
            (1..=4).contains(&glwe_dimension),
            "glwe_dimension",
            "1..=4",
            glwe_dimension,
        )?;
        require(
            (1..=4).contains(&group_size),
            "group_size",
            "1..=4",
            group_size,
        )?;
        require(
            (1..=4096).contains(&lwe_dimension) && lwe_dimension.is_multiple_of(group_size),
            "lwe_dimension",
            "a multiple of `group_size` in 1..=4096",
            lwe_dimension,
        )
    }

    fn validate_plaintext_space(&self) -> Result<()> {
        require(
            self.message_bits >= 1,
            "message_bits",
            "at least 1",
            self.message_bits,
        )?;
        // A lookup table needs two coefficients per plaintext.
        let max_bits = 8.min(self.polynomial_size.ilog2() - 1);
        let plaintext_bits = self.message_bits.saturating_add(self.carry_bits);
        require(
            plaintext_bits <= max_bits,
            "message_bits + carry_bits",
            format_args!("at most {max_bits} for this `polynomial_size`"),
            plaintext_bits,
        )?;
        require(
            self.max_noise_level >= 1,
            "max_noise_level",
            "at least 1, the level of a fresh ciphertext",
            self.max_noise_level,
        )
    }

    fn validate_key_sizes(&self) -> Result<()> {
        let (keyswitch, bootstrap) = (self.keyswitch, self.bootstrap);
        require(
            keyswitch.base_log <= 7,
            "keyswitch.base_log",
            "at most 7",
            keyswitch.base_log,
        )?;
        require(
            keyswitch.bits() <= 30,
            "keyswitch.base_log * keyswitch.levels",
            "at most 30",
            keyswitch.bits(),
        )?;
        require(
            bootstrap.base_log <= 32,
            "bootstrap.base_log",
            "at most 32",
            bootstrap.base_log,
        )?;
        // Tensor cores accumulate the products of a digit and a key byte in an `i32`.
        let accumulator_bound = self.keyswitch_rows() << keyswitch.base_log;
        require(
            accumulator_bound <= 1 << 24,
            "kN * keyswitch.levels * 2^keyswitch.base_log",
            "at most 2^24",
            accumulator_bound,
        )?;
        let key_words = self.keyswitch_rows() as u64 * (self.lwe_dimension as u64 + 1)
            + self.bootstrap_rows() as u64 * (self.large_dimension() + self.polynomial_size) as u64;
        if key_words > 1 << 29 {
            return Err(Error::UnsupportedParameters(format!(
                "invalid server key size: expected at most 4 GiB, got {} bytes",
                8 * key_words
            )));
        }
        Ok(())
    }
}

/// Checks a torus, and the decomposition of the key that is encrypted on it.
fn validate_torus(
    torus_name: &str,
    torus: Torus,
    decomposition_name: &str,
    decomposition: Decomposition,
) -> Result<()> {
    require(
        matches!(torus.bits, 32 | 64),
        format_args!("{torus_name}.bits"),
        "32 or 64",
        torus.bits,
    )?;
    require(
        torus.noise_log <= torus.bits - 2,
        format_args!("{torus_name}.noise_log"),
        format_args!("at most {}", torus.bits - 2),
        torus.noise_log,
    )?;
    require(
        (1..torus.bits).contains(&decomposition.bits()),
        format_args!("{decomposition_name}.base_log * {decomposition_name}.levels"),
        format_args!("1..={}", torus.bits - 1),
        decomposition.bits(),
    )
}

/// Returns [`Error::UnsupportedParameters`] for `parameter` unless `is_valid`.
fn require(
    is_valid: bool,
    parameter: impl fmt::Display,
    expected: impl fmt::Display,
    actual: impl fmt::Display,
) -> Result<()> {
    if !is_valid {
        return Err(Error::UnsupportedParameters(format!(
            "invalid `{parameter}`: expected {expected}, got {actual}"
        )));
    }
    Ok(())
}
