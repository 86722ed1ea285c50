//! The clear types that can be encrypted.

use std::fmt;

use ruint::aliases::U256;

use crate::ValueType;

/// `bool`, or an integer of 8 to 256 bits.
pub trait Scalar: Copy + sealed::Sealed {
    /// The run-time representation of this type.
    const TYPE: ValueType;

    /// Returns the value in two's complement, zero-extended from the type's width.
    fn to_bits(self) -> U256;

    /// Interprets the low bits of `bits` as a value of this type, in two's complement.
    fn from_bits(bits: U256) -> Self;
}

/// A [`Scalar`] other than `bool`.
pub trait Integer: Scalar {}

/// An [`Integer`] that can be negative.
pub trait Signed: Integer {}

mod sealed {
    pub trait Sealed {}
}

/// A signed 256-bit integer, stored in two's complement.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct I256(pub U256);

impl From<i128> for I256 {
    fn from(value: i128) -> Self {
        let magnitude = U256::from(value.unsigned_abs());
        Self(if value < 0 {
            magnitude.wrapping_neg()
        } else {
            magnitude
        })
    }
}

impl fmt::Display for I256 {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_negative = self.0.bit(255);
        let magnitude = if is_negative {
            self.0.wrapping_neg()
        } else {
            self.0
        };
        f.pad_integral(!is_negative, "", &magnitude.to_string())
    }
}

impl fmt::Debug for I256 {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

macro_rules! impl_scalar {
    ($clear:ty: $($kind:ident)*, $type:expr, $to_bits:expr, $from_bits:expr) => {
        impl Scalar for $clear {
            const TYPE: ValueType = $type;

            fn to_bits(self) -> U256 {
                $to_bits(self)
            }

            fn from_bits(bits: U256) -> Self {
                $from_bits(bits)
            }
        }
        impl sealed::Sealed for $clear {}
        $(impl $kind for $clear {})*
    };
}

macro_rules! impl_primitives {
    ($($unsigned:ty, $signed:ty);*) => {$(
        impl_scalar!($unsigned: Integer, ValueType::Unsigned(Self::BITS as u16), U256::from,
            |bits: U256| bits.wrapping_to());
        impl_scalar!($signed: Integer Signed, ValueType::Signed(Self::BITS as u16),
            |value: Self| value.cast_unsigned().to_bits(),
            |bits| <$unsigned>::from_bits(bits).cast_signed());
    )*};
}

impl_primitives!(u8, i8; u16, i16; u32, i32; u64, i64; u128, i128);
impl_scalar!(bool: , ValueType::Bool, U256::from, |bits: U256| bits.bit(0));
impl_scalar!(U256: Integer, ValueType::Unsigned(256), |value| value, |bits| bits);
impl_scalar!(I256: Integer Signed, ValueType::Signed(256), |value: Self| value.0, Self);
