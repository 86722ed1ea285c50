//! The statically typed API over [`Value`].

use std::{fmt, marker::PhantomData};

use super::{
    builder::{Builder, Value},
    operation::{Binary, Reduction, Unary},
};
use crate::{
    Result,
    integer::scalar::{Integer, Scalar, Signed},
};

/// A column or a single value of type `T` in a program.
///
/// Arithmetic wraps. `<<` and `>>` by the bit width or more yield 0 or the sign extension, as in
/// tfhe-rs. A single value is broadcast to each row of a column. Any operand can be a clear `T`, which
/// reduces the cost. See [`Builder`] for an example.
#[derive(Clone, Copy)]
pub struct Encrypted<'b, T>(Value<'b>, PhantomData<T>);

/// A clear or an encrypted `T`.
pub trait Operand<'b, T>: Copy {
    /// Converts `self` to a program value. A clear value becomes a constant of `builder`.
    fn encrypted(self, builder: &'b Builder) -> Encrypted<'b, T>;
}

impl<'b, T: Scalar> Operand<'b, T> for T {
    fn encrypted(self, builder: &'b Builder) -> Encrypted<'b, T> {
        builder.constant(self)
    }
}

impl<'b, T: Scalar> Operand<'b, T> for Encrypted<'b, T> {
    fn encrypted(self, _: &'b Builder) -> Self {
        self
    }
}

/// The amount of a shift or rotation: a `u32`, or an encrypted integer of any type.
pub trait Amount<'b>: Copy {
    /// Converts `self` to a program value. A clear value becomes a constant of `builder`.
    fn value(self, builder: &'b Builder) -> Value<'b>;
}

impl<'b> Amount<'b> for u32 {
    fn value(self, builder: &'b Builder) -> Value<'b> {
        builder.constant(self).0
    }
}

impl<'b, T: Integer> Amount<'b> for Encrypted<'b, T> {
    fn value(self, _: &'b Builder) -> Value<'b> {
        self.0
    }
}

impl Builder {
    /// Declares an input, which is bound to the column called `name` when the program runs. A column
    /// with one row is a single value.
    pub fn input<T: Scalar>(&self, name: &str) -> Encrypted<'_, T> {
        self.wrap_typed(self.input_of(name, T::TYPE))
    }

    /// Adds a clear constant.
    pub fn constant<T: Scalar>(&self, value: T) -> Encrypted<'_, T> {
        self.wrap_typed(self.constant_of(value.to_bits(), T::TYPE))
    }

    fn wrap_typed<'b, T>(&'b self, value: Result<Value<'b>>) -> Encrypted<'b, T> {
        Encrypted(self.defer_error(value), PhantomData)
    }
}

macro_rules! binary_methods {
    ($result:ty: $($(#[$doc:meta])* $method:ident $operation:ident;)*) => {$(
        $(#[$doc])*
        pub fn $method(self, other: impl Operand<'b, T>) -> Encrypted<'b, $result> {
            self.binary(Binary::$operation, other)
        }
    )*};
}

macro_rules! overflowing_methods {
    ($($method:ident $operation:ident $flag:ident;)*) => {$(
        /// Returns the wrapped result, and whether the operation overflowed.
        pub fn $method(self, other: impl Operand<'b, T>) -> (Self, Encrypted<'b, bool>) {
            (self.binary(Binary::$operation, other), self.binary(Binary::$flag, other))
        }
    )*};
}

impl<'b, T: Scalar> Encrypted<'b, T> {
    binary_methods! { bool:
        /// Returns `self == other`.
        eq Eq;
        /// Returns `self != other`.
        ne Ne;
        /// Returns `self < other`.
        lt Lt;
        /// Returns `self <= other`.
        le Le;
        /// Returns `self > other`.
        gt Gt;
        /// Returns `self >= other`.
        ge Ge;
    }

    binary_methods! { T:
        /// Returns the minimum of `self` and `other` in each row.
        min Min;
        /// Returns the maximum of `self` and `other` in each row.
        max Max;
    }

    /// Converts each row to `U`, as Rust's `as` does.
    pub fn cast<U: Integer>(self) -> Encrypted<'b, U> {
        self.builder().wrap_typed(self.0.cast(U::TYPE))
    }

    /// Reduces the column to its minimum, or for booleans to whether all are true.
    ///
    /// If `self` is a constant, [`Builder::finish`] returns an error.
    pub fn minimum(self) -> Self {
        self.builder().wrap_typed(self.0.reduce(Reduction::Min))
    }

    /// Reduces the column to its maximum, or for booleans to whether any is true.
    ///
    /// If `self` is a constant, [`Builder::finish`] returns an error.
    pub fn maximum(self) -> Self {
        self.builder().wrap_typed(self.0.reduce(Reduction::Max))
    }

    pub(super) fn builder(self) -> &'b Builder {
        self.0.builder()
    }

    pub(super) fn unary(self, operation: Unary) -> Self {
        self.builder().wrap_typed(self.0.unary(operation))
    }

    pub(super) fn binary<U>(
        self,
        operation: Binary,
        other: impl Operand<'b, T>,
    ) -> Encrypted<'b, U> {
        let other = other.encrypted(self.builder());
        self.builder().wrap_typed(self.0.binary(operation, other.0))
    }

    pub(super) fn shift(self, operation: Binary, amount: impl Amount<'b>) -> Self {
        let amount = amount.value(self.builder());
        self.builder().wrap_typed(self.0.binary(operation, amount))
    }
}

impl<'b, T: Integer> Encrypted<'b, T> {
    overflowing_methods! {
        overflowing_add Add AddOverflows;
        overflowing_sub Sub SubOverflows;
        overflowing_mul Mul MulOverflows;
        overflowing_div Div DivOverflows;
        overflowing_rem Rem DivOverflows;
    }

    /// Returns the wrapped negation, and whether it overflowed.
    pub fn overflowing_neg(self) -> (Self, Encrypted<'b, bool>) {
        let zero = T::from_bits(Default::default());
        self.builder().constant(zero).overflowing_sub(self)
    }

    /// Shifts left by `amount` modulo the width.
    pub fn wrapping_shl(self, amount: impl Amount<'b>) -> Self {
        self.shift(Binary::WrappingShl, amount)
    }

    /// Shifts right by `amount` modulo the width.
    pub fn wrapping_shr(self, amount: impl Amount<'b>) -> Self {
        self.shift(Binary::WrappingShr, amount)
    }

    /// Rotates the bits left by `amount` modulo the width.
    pub fn rotate_left(self, amount: impl Amount<'b>) -> Self {
        self.shift(Binary::RotateLeft, amount)
    }

    /// Rotates the bits right by `amount` modulo the width.
    pub fn rotate_right(self, amount: impl Amount<'b>) -> Self {
        self.shift(Binary::RotateRight, amount)
    }

    /// Reduces the column to its wrapping sum. Cast to a wider type first to avoid overflow.
    ///
    /// If `self` is a constant, [`Builder::finish`] returns an error.
    pub fn sum(self) -> Self {
        self.builder().wrap_typed(self.0.reduce(Reduction::Sum))
    }
}

impl<T: Signed> Encrypted<'_, T> {
    /// Returns the wrapping absolute value. `T::MIN` maps to `T::MIN`.
    pub fn abs(self) -> Self {
        self.unary(Unary::Abs)
    }
}

impl<'b> Encrypted<'b, bool> {
    /// Computes `if self { if_true } else { if_false }` for each row. Both alternatives are evaluated.
    #[doc(alias("if_then_else", "cmux"))]
    pub fn select<T: Scalar>(
        self,
        if_true: impl Operand<'b, T>,
        if_false: impl Operand<'b, T>,
    ) -> Encrypted<'b, T> {
        let builder = self.builder();
        builder.wrap_typed(
            self.0
                .select(if_true.encrypted(builder).0, if_false.encrypted(builder).0),
        )
    }
}

impl<'b, T> From<Encrypted<'b, T>> for Value<'b> {
    fn from(encrypted: Encrypted<'b, T>) -> Self {
        encrypted.0
    }
}

impl<T: Scalar> fmt::Debug for Encrypted<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Encrypted({})", T::TYPE)
    }
}
