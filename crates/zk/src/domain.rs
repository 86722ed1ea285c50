//! Evaluation domains: cosets of two-adic multiplicative subgroups.

use crate::error::exact_log;
use crate::ntt::order::Order;
use crate::{DevicePrimeField, Error, Result};
use cyclotome_math::field::PrimeField;
use cyclotome_runtime::{Buffer, Device};

/// A two-adic coset: the n points s·w^i, where n is a power of two, w is a primitive n-th root of unity
/// and s is a non-zero shift.
///
/// ```
/// use cyclotome_zk::Domain;
/// use cyclotome_zk::field::{Field, Goldilocks, PrimeField};
///
/// let domain = Domain::new(8)?.with_shift(Goldilocks::GENERATOR)?;
/// assert_eq!(domain.point(4), -Goldilocks::GENERATOR);
/// # Ok::<(), cyclotome_zk::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(alias("TwoAdicMultiplicativeCoset", "EvaluationDomain"))]
pub struct Domain<F> {
    log_len: u32,
    root: F,
    shift: F,
}

#[allow(clippy::len_without_is_empty)]
impl<F: PrimeField> Domain<F> {
    /// The base-2 logarithm of the largest domain size: the field's two-adicity, up to 30.
    pub const MAX_LOG_LEN: u32 = if F::TWO_ADICITY < 30 {
        F::TWO_ADICITY
    } else {
        30
    };

    /// Returns the subgroup of `len` points, with the default root g^((p - 1)/`len`) for the field's
    /// generator g.
    ///
    /// # Errors
    /// - [`Error::NotPowerOfTwo`] if `len` is not a power of two.
    /// - [`Error::DomainTooLarge`] if `len` exceeds 2^[`MAX_LOG_LEN`](Self::MAX_LOG_LEN).
    pub fn new(len: usize) -> Result<Self> {
        Self::with_log_len(exact_log("the size of a domain", len)?)
    }

    /// Returns the subgroup of 2^`log_len` points.
    pub(crate) fn with_log_len(log_len: u32) -> Result<Self> {
        match F::root_of_unity(log_len).filter(|_| log_len <= Self::MAX_LOG_LEN) {
            Some(root) => Ok(Self {
                log_len,
                root,
                shift: F::ONE,
            }),
            None => Err(Error::DomainTooLarge {
                field: F::NAME,
                log_len,
                limit: Self::MAX_LOG_LEN,
            }),
        }
    }

    /// Replaces the root of unity by `root`, which reorders the points. Transforms are equally fast for
    /// every root.
    ///
    /// # Errors
    /// Returns [`Error::WrongRoot`] unless the multiplicative order of `root` is exactly the domain size.
    pub fn with_root(self, root: F) -> Result<Self> {
        let is_primitive = match self.len() {
            1 => root == F::ONE,
            len => root.pow(len as u64 / 2) == -F::ONE,
        };
        if !is_primitive {
            return Err(Error::WrongRoot {
                root: root.to_string(),
                len: self.len(),
            });
        }
        let root = root.canonical();
        Ok(Self { root, ..self })
    }

    /// Replaces the coset shift by `shift`.
    ///
    /// # Errors
    /// Returns [`Error::ZeroShift`] if `shift` is zero.
    pub fn with_shift(self, shift: F) -> Result<Self> {
        if shift.is_zero() {
            return Err(Error::ZeroShift);
        }
        let shift = shift.canonical();
        Ok(Self { shift, ..self })
    }

    /// Splits the domain into `cosets` cosets of equal size, and returns the one with the points `index`,
    /// `index + cosets`, `index + 2 * cosets` and so on.
    ///
    /// # Errors
    /// - [`Error::NotPowerOfTwo`] if `cosets` is not a power of two.
    /// - [`Error::TooManyCosets`] if `cosets` exceeds the domain size.
    /// - [`Error::NoSuchCoset`] if `index` is not below `cosets`.
    #[doc(alias = "split_domains")]
    pub fn coset(&self, index: usize, cosets: usize) -> Result<Self> {
        let log_cosets = exact_log("the number of cosets", cosets)?;
        if cosets > self.len() {
            return Err(Error::TooManyCosets {
                cosets,
                len: self.len(),
            });
        }
        if index >= cosets {
            return Err(Error::NoSuchCoset { index, cosets });
        }
        Ok(Self {
            log_len: self.log_len - log_cosets,
            root: self.root.pow(cosets as u64),
            shift: self.point(index),
        })
    }

    /// Returns the domain whose point i is the inverse of this domain's point i.
    #[must_use]
    pub fn inverted(&self) -> Self {
        Self {
            root: self.root.pow(self.len() as u64 - 1),
            shift: self.shift.inverse_or_zero(),
            ..*self
        }
    }

    /// Returns the number of points, n.
    pub fn len(&self) -> usize {
        1 << self.log_len
    }

    /// Returns the base-2 logarithm of the number of points.
    pub fn log_len(&self) -> u32 {
        self.log_len
    }

    /// Returns 1/n in the field.
    pub fn len_inverse(&self) -> F {
        F::from_u64(self.len() as u64).inverse_or_zero()
    }

    /// Returns the root of unity w, which generates the subgroup.
    pub fn root(&self) -> F {
        self.root
    }

    /// Returns the coset shift s.
    pub fn shift(&self) -> F {
        self.shift
    }

    /// Returns the point s·w^`index`. The index wraps around at n.
    pub fn point(&self, index: usize) -> F {
        self.shift * self.root.pow(index as u64)
    }
}

impl<F: DevicePrimeField> Domain<F> {
    /// Computes all n points on `device`, in `order`.
    ///
    /// # Errors
    /// Returns [`Error::Runtime`] if the device fails or runs out of memory.
    pub fn points(&self, device: &Device, order: Order) -> Result<Buffer<F>> {
        F::compute_power_table(device, self.shift, self.root, self.log_len, order)
    }

    /// Computes the twiddle factors of a radix-2 transform on `device`: w^i for i < n/2, in `order`.
    ///
    /// For those of the inverse transform, call this on the [`inverted`](Self::inverted) domain.
    ///
    /// # Errors
    /// Returns [`Error::Runtime`] if the device fails or runs out of memory.
    pub fn twiddles(&self, device: &Device, order: Order) -> Result<Buffer<F>> {
        match self.log_len.checked_sub(1) {
            Some(log_half) => F::compute_power_table(device, F::ONE, self.root, log_half, order),
            None => Ok(Buffer::zeroed(device, 0)?),
        }
    }

    /// Computes s^i for i < n on `device`, in `order`: the factors by which a coset transform scales the
    /// coefficients.
    ///
    /// # Errors
    /// Returns [`Error::Runtime`] if the device fails or runs out of memory.
    pub fn shift_powers(&self, device: &Device, order: Order) -> Result<Buffer<F>> {
        F::compute_power_table(device, F::ONE, self.shift, self.log_len, order)
    }
}
