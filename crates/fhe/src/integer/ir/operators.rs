//! Rust's operators on [`Encrypted`] values.

use std::ops;

use ruint::aliases::U256;

use super::{
    encrypted::{Amount, Encrypted, Operand},
    operation::{Binary, Unary},
};
use crate::integer::scalar::{I256, Integer, Scalar};

/// Implements operators and their compound assignments for `T: $kind` and `Right: $right`.
macro_rules! impl_operators {
    ($kind:ident, $right:path, $apply:ident:
     $($operation:ident: $operator:ident $method:ident $assign:ident $assign_method:ident;)*) => {$(
        impl<'b, T: $kind, Right: $right> ops::$operator<Right> for Encrypted<'b, T> {
            type Output = Self;

            fn $method(self, other: Right) -> Self {
                self.$apply(Binary::$operation, other)
            }
        }

        impl<'b, T: $kind, Right: $right> ops::$assign<Right> for Encrypted<'b, T> {
            fn $assign_method(&mut self, other: Right) {
                *self = self.$apply(Binary::$operation, other);
            }
        }
    )*};
}

impl_operators! { Integer, Operand<'b, T>, binary:
    Add: Add add AddAssign add_assign;
    Sub: Sub sub SubAssign sub_assign;
    Mul: Mul mul MulAssign mul_assign;
    Div: Div div DivAssign div_assign;
    Rem: Rem rem RemAssign rem_assign;
}

impl_operators! { Scalar, Operand<'b, T>, binary:
    And: BitAnd bitand BitAndAssign bitand_assign;
    Or: BitOr bitor BitOrAssign bitor_assign;
    Xor: BitXor bitxor BitXorAssign bitxor_assign;
}

impl_operators! { Integer, Amount<'b>, shift:
    Shl: Shl shl ShlAssign shl_assign;
    Shr: Shr shr ShrAssign shr_assign;
}

/// Implements operators whose left operand is clear.
macro_rules! impl_clear_left_operators {
    ($operators:tt for $($clear:ty),*) => {
        $(impl_clear_left_operators!($operators $clear);)*
    };
    ([$($operator:ident $method:ident),*] $clear:ty) => {$(
        impl<'b> ops::$operator<Encrypted<'b, $clear>> for $clear {
            type Output = Encrypted<'b, $clear>;

            fn $method(self, other: Encrypted<'b, $clear>) -> Self::Output {
                ops::$operator::$method(other.builder().constant(self), other)
            }
        }
    )*};
}

impl_clear_left_operators!([BitAnd bitand, BitOr bitor, BitXor bitxor] for bool);
impl_clear_left_operators!(
    [Add add, Sub sub, Mul mul, Div div, Rem rem, BitAnd bitand, BitOr bitor, BitXor bitxor]
    for u8, u16, u32, u64, u128, U256, i8, i16, i32, i64, i128, I256
);

impl<T: Integer> ops::Neg for Encrypted<'_, T> {
    type Output = Self;

    fn neg(self) -> Self {
        self.unary(Unary::Neg)
    }
}

impl<T: Scalar> ops::Not for Encrypted<'_, T> {
    type Output = Self;

    fn not(self) -> Self {
        self.unary(Unary::Not)
    }
}
