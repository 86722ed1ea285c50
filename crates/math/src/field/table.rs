//! The table of fields, from which kernels, per-field entry points, tests and `FieldId` are generated.

/// Invokes the macro `callback` with `arguments`, followed by one line for each field that has `capability`.
///
/// | capability | operations | line |
/// | --- | --- | --- |
/// | `vector` | reductions, scans, element-wise operations | `name: Field, extension_name: Extension, ...;` |
/// | `ntt` | transforms | as for `vector` |
/// | `stark` | hashing, expressions, FRI | `name: Field, extension_name: Extension [POSEIDON2_WIDTH, ...];` |
///
/// The types are items of [`field`](crate::field). Every field has `vector`, and `stark` requires `ntt`.
#[doc(hidden)]
#[macro_export]
macro_rules! with_fields {
    ($capability:ident, [$($callback:tt)+] $($arguments:tt)*) => {
        $crate::select_fields! {
            $capability [$($callback)+] [$($arguments)*]
            [goldilocks: Goldilocks, goldilocks2: Goldilocks2] [ntt, stark[8, 12]]
            [babybear: BabyBear, babybear4: BabyBear4] [ntt, stark[16, 24]]
            [koalabear: KoalaBear, koalabear4: KoalaBear4] [ntt, stark[16, 24]]
            [stark252: Stark252] [ntt]
        }
    };
}

/// Moves the table rows that have a capability to the callback's arguments, and invokes the callback.
#[doc(hidden)]
#[macro_export]
macro_rules! select_fields {
    ($capability:ident [$($callback:tt)+] [$($selected:tt)*]) => {
        $($callback)+! { $($selected)* }
    };
    (vector $callback:tt [$($selected:tt)*] [$($fields:tt)+] $capabilities:tt $($rows:tt)*) => {
        $crate::select_fields! { vector $callback [$($selected)* $($fields)+;] $($rows)* }
    };
    (ntt $callback:tt [$($selected:tt)*] [$($fields:tt)+] [ntt $($others:tt)*] $($rows:tt)*) => {
        $crate::select_fields! { ntt $callback [$($selected)* $($fields)+;] $($rows)* }
    };
    (stark $callback:tt [$($selected:tt)*] [$($fields:tt)+] [ntt, stark $widths:tt] $($rows:tt)*) => {
        $crate::select_fields! { stark $callback [$($selected)* $($fields)+ $widths;] $($rows)* }
    };
    ($capability:ident $callback:tt $selected:tt $fields:tt $capabilities:tt $($rows:tt)*) => {
        $crate::select_fields! { $capability $callback $selected $($rows)* }
    };
}
