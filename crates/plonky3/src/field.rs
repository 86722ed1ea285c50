//! Conversions between Plonky3's fields and the *native* fields of `cyclotome_zk`, which have the same layout.

use crate::sealed::Sealed;
use cyclotome_zk::field::{self as native, Field};
use cyclotome_zk::{DeviceField, StarkField};
use p3_baby_bear::BabyBear;
use p3_field::extension::BinomialExtensionField;
use p3_field::{BasedVectorSpace, ExtensionField, PrimeField64, TwoAdicField};
use p3_goldilocks::Goldilocks;
use p3_koala_bear::KoalaBear;
use std::slice;

/// A Plonky3 field that the prover supports for traces: `BabyBear`, `KoalaBear` or `Goldilocks`.
pub trait Val: TwoAdicField + PrimeField64 + Sealed {
    /// The binomial extension from which challenges are sampled. Its degree is 4, or 2 for Goldilocks.
    type Challenge: ExtensionField<Self>;
    /// The same extension as a type of `cyclotome_zk`.
    type Native: DeviceField<Base: StarkField>;
}

/// The native type of the field `V`.
pub type NativeBase<V> = <<V as Val>::Native as Field>::Base;

/// Implements [`Val`] for the `stark` rows of the field table. Plonky3's types have the same names.
macro_rules! impl_val {
    ($($name:ident: $field:ident, $extension_name:ident: $extension:ident $widths:tt;)+) => {$(
        const _: () = assert!(size_of::<$field>() == size_of::<native::$field>());
        const _: () = assert!(align_of::<$field>() == align_of::<native::$field>());

        impl Sealed for $field {}

        impl Val for $field {
            type Challenge = BinomialExtensionField<Self, { native::$extension::DEGREE }>;
            type Native = native::$extension;
        }
    )+};
}

native::with_fields!(stark, [impl_val]);

pub fn as_native_slice<V: Val>(values: &[V]) -> &[NativeBase<V>] {
    // SAFETY: both types are transparent wrappers of the same integer, and every bit pattern is a valid
    // value of the native type.
    unsafe { slice::from_raw_parts(values.as_ptr().cast(), values.len()) }
}

/// Write only reduced elements through the result. Every output of `cyclotome_zk` is one if its inputs are.
pub fn as_native_slice_mut<V: Val>(values: &mut [V]) -> &mut [NativeBase<V>] {
    // SAFETY: both types are transparent wrappers of the same integer, and encode an element identically.
    unsafe { slice::from_raw_parts_mut(values.as_mut_ptr().cast(), values.len()) }
}

pub fn to_native<V: Val>(value: V) -> NativeBase<V> {
    as_native_slice(&[value])[0]
}

pub fn from_native_slice<V: Val>(values: &[NativeBase<V>]) -> Vec<V> {
    let mut converted = V::zero_vec(values.len());
    as_native_slice_mut(&mut converted).copy_from_slice(values);
    converted
}

pub fn from_native<V: Val>(value: NativeBase<V>) -> V {
    let mut converted = [V::ZERO];
    as_native_slice_mut(&mut converted)[0] = value;
    converted[0]
}

pub fn to_native_challenge<V: Val>(value: V::Challenge) -> V::Native {
    let coefficients: &[V] = value.as_basis_coefficients_slice();
    V::Native::from_coefficients(|i| to_native(coefficients[i]))
}

pub fn from_native_challenges<V: Val>(values: &[V::Native]) -> Vec<V::Challenge> {
    V::Challenge::reconstitute_from_base(from_native_slice::<V>(bytemuck::cast_slice(values)))
}
