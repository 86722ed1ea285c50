//! Selection of a field at run time.

use std::fmt;
use std::str::FromStr;

use cyclotome_math::field::Field;
use cyclotome_math::with_fields;

macro_rules! define_field_id {
    ($($_name:ident: $prime:ident $(, $_extension_name:ident: $extension:ident)*;)+) => {
        /// Identifies one of the types in [`field`](crate::field) at run time.
        ///
        /// [`with_field!`](crate::with_field) and [`with_stark_field!`](crate::with_stark_field) map an
        /// identifier back to its type.
        ///
        /// ```
        /// use cyclotome_zk::FieldId;
        ///
        /// let id: FieldId = "babybear4".parse()?;
        /// assert_eq!((id.base(), id.degree()), (FieldId::BabyBear, 4));
        /// # Ok::<(), cyclotome_zk::ParseFieldError>(())
        /// ```
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum FieldId {$(
            #[doc = concat!("The prime field [`crate::field::", stringify!($prime), "`].")]
            $prime,
            $(
                #[doc = concat!("The extension field [`crate::field::", stringify!($extension), "`].")]
                $extension,
            )*
        )+}

        impl FieldId {
            /// Every field. Each prime field precedes its extensions.
            pub const ALL: &[Self] = &[$(Self::$prime, $(Self::$extension,)*)+];

            /// Returns the prime subfield, which for a prime field is the field itself.
            #[must_use]
            pub const fn base(self) -> Self {
                match self {
                    $(Self::$prime $(| Self::$extension)* => Self::$prime,)+
                }
            }
        }
    };
}
with_fields!(vector, [define_field_id]);

/// Evaluates an expression that is generic over the field, for a [`FieldId`] known at run time.
///
/// In `with_field!(id, |F| expression)`, `F` is a type alias of the field that `id` identifies. The
/// expression is compiled once for each field. It is not a closure body: `?` and `return` leave the
/// enclosing function.
///
/// ```
/// use cyclotome_zk::field::Field;
/// use cyclotome_zk::{FieldId, with_field};
///
/// let id = FieldId::Goldilocks;
/// assert_eq!(with_field!(id, |F| (-F::ONE).to_string()), "18446744069414584320");
/// ```
#[macro_export]
macro_rules! with_field {
    ($id:expr, |$alias:ident| $body:expr $(,)?) => {
        $crate::field::with_fields!(vector, [$crate::with_field] @ $id, $alias, $body;)
    };
    (@ $id:expr, $alias:ident, $body:expr; $($($_name:ident: $field:ident),+;)+) => {
        match $id {
            $($($crate::FieldId::$field => {
                type $alias = $crate::field::$field;
                $body
            })+)+
            #[allow(unreachable_patterns)]
            _ => ::core::panic!("`FieldId` and this match are generated from the same table"),
        }
    };
}

/// Evaluates an expression that is generic over a [`StarkField`](crate::StarkField), for a [`FieldId`]
/// known at run time. Returns `None` if `id` identifies any other field.
///
/// `with_stark_field!(id, |F| expression)` binds `F` as [`with_field!`] does. The form
/// `|F, E, WIDTHS| expression` also binds `E` to the field's extension, and the constant
/// `WIDTHS: &[usize]` to its Poseidon2 state widths in ascending order.
///
/// ```
/// use cyclotome_zk::field::Field;
/// use cyclotome_zk::{FieldId, with_stark_field};
///
/// let describe = |id| with_stark_field!(id, |F, E, WIDTHS| (E::NAME, WIDTHS[0]));
/// assert_eq!(describe(FieldId::BabyBear), Some(("babybear4", 16)));
/// assert_eq!(describe(FieldId::Stark252), None);
/// ```
#[macro_export]
macro_rules! with_stark_field {
    ($id:expr, |$alias:ident| $body:expr $(,)?) => {
        $crate::with_stark_field!($id, |$alias, _Extension, _WIDTHS| $body)
    };
    ($id:expr, |$alias:ident, $extension_alias:ident, $widths_name:ident| $body:expr $(,)?) => {
        $crate::field::with_fields!(
            stark, [$crate::with_stark_field] @ $id, $alias, $extension_alias, $widths_name, $body;
        )
    };
    (
        @ $id:expr, $alias:ident, $extension_alias:ident, $widths_name:ident, $body:expr;
        $($_name:ident: $field:ident, $_extension_name:ident: $extension:ident [$($width:literal),+];)+
    ) => {
        match $id {
            $($crate::FieldId::$field => {
                #[allow(dead_code)]
                type $alias = $crate::field::$field;
                #[allow(dead_code)]
                type $extension_alias = $crate::field::$extension;
                #[allow(dead_code)]
                const $widths_name: &[usize] = &[$($width),+];
                ::core::option::Option::Some($body)
            })+
            _ => ::core::option::Option::None,
        }
    };
}

impl FieldId {
    /// Returns the lowercase name, such as `babybear4`. It equals [`Field::NAME`].
    pub const fn name(self) -> &'static str {
        with_field!(self, |F| F::NAME)
    }

    /// Returns the extension degree over [`base`](Self::base), which is 1 for a prime field.
    pub const fn degree(self) -> usize {
        with_field!(self, |F| F::DEGREE)
    }

    /// Returns the size of one element in bytes.
    pub const fn element_bytes(self) -> usize {
        with_field!(self, |F| size_of::<F>())
    }

    /// Returns whether the field is a [`StarkField`](crate::StarkField).
    pub const fn is_stark(self) -> bool {
        with_stark_field!(self, |F| ()).is_some()
    }
}

impl fmt::Display for FieldId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl FromStr for FieldId {
    type Err = ParseFieldError;

    /// Parses a [`name`](Self::name). The comparison is case-sensitive.
    fn from_str(name: &str) -> Result<Self, ParseFieldError> {
        let id = Self::ALL.iter().copied().find(|id| id.name() == name);
        id.ok_or_else(|| ParseFieldError { name: name.into() })
    }
}

/// The error of parsing a string that is not the name of a [`FieldId`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown field: expected one of {}, got {name:?}", join_field_names())]
pub struct ParseFieldError {
    name: String,
}

fn join_field_names() -> String {
    let names: Vec<_> = FieldId::ALL.iter().map(|id| id.name()).collect();
    names.join(", ")
}
