//! The finite fields of proof systems.
//!
//! | field | order | in memory |
//! | --- | --- | --- |
//! | [`Goldilocks`] | 2^64 - 2^32 + 1 | the value itself, reduced or not |
//! | [`BabyBear`] | 2^31 - 2^27 + 1 | the value times 2^32 |
//! | [`KoalaBear`] | 2^31 - 2^24 + 1 | the value times 2^32 |
//! | [`Stark252`] | 2^251 + 17·2^192 + 1 | the value times 2^256, least significant limb first |
//! | [`Goldilocks2`], [`BabyBear4`], [`KoalaBear4`] | p^2, p^4, p^4 | coefficients, lowest first |
//!
//! Every operation returns the canonical bit pattern of its result, so devices that associate a sum
//! differently still write the same bytes. The arithmetic is not constant-time.
//!
//! ```
//! # use cyclotome_math::field;
//! use field::{BabyBear, Field};
//!
//! let x = BabyBear::new(5);
//! assert_eq!(x.pow(3), BabyBear::new(125));
//! assert_eq!(x.inverse().map(|inverse| inverse * x), Some(BabyBear::ONE));
//! ```

/// Implements the operator, iterator and formatting traits that [`Field`] requires, in terms of `+`, `-`, `*`
/// and `Display`.
macro_rules! derive_operators {
    ([$($generics:tt)*] $field:ty) => {
        impl<$($generics)*> $crate::packed::Scalar for $field {}

        derive_operators!(@assign [$($generics)*] $field, AddAssign add_assign +);
        derive_operators!(@assign [$($generics)*] $field, SubAssign sub_assign -);
        derive_operators!(@assign [$($generics)*] $field, MulAssign mul_assign *);
        derive_operators!(@fold [$($generics)*] $field, Sum sum ZERO +);
        derive_operators!(@fold [$($generics)*] $field, Product product ONE *);

        impl<$($generics)*> core::ops::Neg for $field {
            type Output = Self;

            #[inline(always)]
            fn neg(self) -> Self {
                Self::ZERO - self
            }
        }

        impl<$($generics)*> Default for $field {
            fn default() -> Self {
                Self::ZERO
            }
        }

        impl<$($generics)*> core::fmt::Debug for $field {
            fn fmt(&self, formatter: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                core::fmt::Display::fmt(self, formatter)
            }
        }
    };
    (@assign [$($generics:tt)*] $field:ty, $trait:ident $method:ident $operator:tt) => {
        impl<$($generics)*> core::ops::$trait for $field {
            #[inline(always)]
            fn $method(&mut self, other: Self) {
                *self = *self $operator other;
            }
        }
    };
    (@fold [$($generics:tt)*] $field:ty, $trait:ident $method:ident $start:ident $operator:tt) => {
        impl<$($generics)*> core::iter::$trait for $field {
            #[inline(always)]
            fn $method<I: Iterator<Item = Self>>(values: I) -> Self {
                values.fold(Self::$start, |total, value| total $operator value)
            }
        }
    };
}

mod extension;
mod goldilocks;
pub(crate) mod limbs;
mod monty31;
mod stark252;
mod table;
mod traits;

pub use extension::{Extendable, Extension};
pub use goldilocks::{Goldilocks, Goldilocks2};
pub use monty31::{
    BabyBear, BabyBear4, BabyBearPrime, KoalaBear, KoalaBear4, KoalaBearPrime, Monty31, Prime31,
};
pub use stark252::{Stark252, Stark252Lazy};
pub use traits::{Field, Limbs, PrimeField};

#[doc(hidden)]
pub use crate::with_fields;
