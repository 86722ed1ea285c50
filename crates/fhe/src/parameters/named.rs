//! Validated parameter sets, and the named sets that are known to be secure.

use std::{fmt, str::FromStr};

use super::specification::{Decomposition, Specification, Torus};
use crate::{Error, Result};

/// A validated TFHE parameter set.
///
/// The constants are sets that tfhe-rs publishes for 128-bit security. Their failure probability is at
/// most 2^-128 per bootstrap, so at most b · 2^-128 for a circuit of b bootstraps. The default is
/// [`CLASSIC`](Self::CLASSIC).
///
/// ```
/// use cyclotome_fhe::Parameters;
///
/// let parameters: Parameters = "multibit".parse()?;
/// assert_eq!(parameters, Parameters::MULTI_BIT);
/// assert_eq!(parameters.plaintext_modulus(), 16);
/// # Ok::<(), cyclotome_fhe::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Parameters(Specification);

impl Parameters {
    /// 4-bit plaintexts (2 message and 2 carry bits), with the classic bootstrap.
    pub const CLASSIC: Self = Self(Specification {
        message_bits: 2,
        carry_bits: 2,
        max_noise_level: 5,
        lwe_dimension: 918,
        lwe_torus: Torus {
            bits: 64,
            noise_log: 45,
        },
        glwe_dimension: 1,
        polynomial_size: 2048,
        glwe_torus: Torus {
            bits: 64,
            noise_log: 17,
        },
        keyswitch: Decomposition {
            base_log: 4,
            levels: 4,
        },
        bootstrap: Decomposition {
            base_log: 23,
            levels: 1,
        },
        group_size: 1,
    });

    /// [`CLASSIC`](Self::CLASSIC) with the small key on a 32-bit torus, which halves the keyswitch's work.
    pub const KS32: Self = Self(Specification {
        lwe_torus: Torus {
            bits: 32,
            noise_log: 13,
        },
        ..Self::CLASSIC.0
    });

    /// 4-bit plaintexts, with the multi-bit bootstrap at grouping factor 4, which needs a larger key.
    pub const MULTI_BIT: Self = Self(Specification {
        lwe_dimension: 920,
        keyswitch: Decomposition {
            base_log: 3,
            levels: 5,
        },
        bootstrap: Decomposition {
            base_log: 22,
            levels: 1,
        },
        group_size: 4,
        ..Self::CLASSIC.0
    });

    /// 2-bit plaintexts (1 message and 1 carry bit), with the classic bootstrap.
    pub const CLASSIC_1_1: Self = Self(Specification {
        message_bits: 1,
        carry_bits: 1,
        max_noise_level: 3,
        lwe_dimension: 879,
        lwe_torus: Torus {
            bits: 64,
            noise_log: 46,
        },
        glwe_dimension: 4,
        polynomial_size: 512,
        keyswitch: Decomposition {
            base_log: 5,
            levels: 3,
        },
        ..Self::CLASSIC.0
    });

    /// 6-bit plaintexts (3 message and 3 carry bits), with the classic bootstrap.
    pub const CLASSIC_3_3: Self = Self(Specification {
        message_bits: 3,
        carry_bits: 3,
        max_noise_level: 9,
        lwe_dimension: 1077,
        lwe_torus: Torus {
            bits: 64,
            noise_log: 41,
        },
        glwe_dimension: 1,
        polynomial_size: 8192,
        glwe_torus: Torus {
            bits: 64,
            noise_log: 3,
        },
        keyswitch: Decomposition {
            base_log: 4,
            levels: 5,
        },
        bootstrap: Decomposition {
            base_log: 15,
            levels: 2,
        },
        group_size: 1,
    });

    /// The vetted sets, with the names that [`FromStr`] parses and [`Display`](fmt::Display) prints.
    pub const NAMED: [(&'static str, Self); 5] = [
        ("classic", Self::CLASSIC),
        ("ks32", Self::KS32),
        ("multibit", Self::MULTI_BIT),
        ("classic-1-1", Self::CLASSIC_1_1),
        ("classic-3-3", Self::CLASSIC_3_3),
    ];

    /// Creates a custom parameter set. **Neither its security nor its failure probability is checked.**
    ///
    /// Files with such parameters can be read only by the `from_bytes_unvetted` functions, such as
    /// [`ClientKey::from_bytes_unvetted`](crate::ClientKey::from_bytes_unvetted).
    ///
    /// # Errors
    /// [`Error::UnsupportedParameters`] if a size is outside the limits of the implementation.
    pub fn unvetted(specification: Specification) -> Result<Self> {
        specification.validate()?;
        Ok(Self(specification))
    }

    /// Returns the set's name in [`NAMED`](Self::NAMED), or `None` if it is unvetted.
    pub fn name(&self) -> Option<&'static str> {
        Self::NAMED
            .iter()
            .find(|(_, set)| set == self)
            .map(|&(name, _)| name)
    }

    /// Lists the fields in which this set differs from the closest named set.
    pub(crate) fn describe_differences(&self) -> String {
        let differences_from = |named: &Self| -> Vec<String> {
            let fields = self
                .0
                .named_fields()
                .into_iter()
                .zip(named.0.named_fields());
            fields
                .filter(|(actual, expected)| actual != expected)
                .map(|((field, actual), (_, expected))| {
                    format!("`{field}` is {actual}, not {expected}")
                })
                .collect()
        };
        let (name, differences) = Self::NAMED
            .iter()
            .map(|(name, named)| (name, differences_from(named)))
            .min_by_key(|(_, differences)| differences.len())
            .expect("`NAMED` is not empty");
        format!("{} as in {name}", differences.join(", and "))
    }

    /// Returns the set's numeric values.
    pub const fn specification(&self) -> &Specification {
        &self.0
    }

    /// Returns 2^(`message_bits` + `carry_bits`), the number of plaintexts: 16 for the default set.
    pub const fn plaintext_modulus(&self) -> u64 {
        1 << (self.0.message_bits + self.0.carry_bits)
    }

    /// Returns 2^`message_bits`, the radix of integers: 4 for the default set.
    pub const fn message_modulus(&self) -> u64 {
        1 << self.0.message_bits
    }

    /// Returns the scaling factor Δ = 2^63 / `plaintext_modulus`. A plaintext m is encoded as m · Δ.
    #[doc(alias = "delta")]
    pub const fn scale(&self) -> u64 {
        (1 << 63) / self.plaintext_modulus()
    }
}

impl Default for Parameters {
    fn default() -> Self {
        Self::CLASSIC
    }
}

impl FromStr for Parameters {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::NAMED
            .iter()
            .find(|(known, _)| *known == name)
            .map(|&(_, set)| set)
            .ok_or_else(|| Error::UnknownName {
                name: name.to_owned(),
                expected: Self::NAMED.map(|(name, _)| name).join(", "),
            })
    }
}

impl fmt::Display for Parameters {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name().unwrap_or("unvetted"))
    }
}
