//! The identifier that ties ciphertexts to their keys.

use std::fmt;

use super::named::Parameters;
use crate::{Error, Result};

/// The public identifier of a client key, and of the server keys and ciphertexts derived from it.
///
/// Every operation compares the key sets of its operands, so that using the wrong key is an error instead
/// of a wrong result. It provides no authentication.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Keyset {
    /// The parameters of the keys.
    pub parameters: Parameters,
    /// A random number that is independent of the secret key.
    pub id: u128,
}

impl Keyset {
    /// Checks that `other` is this key set.
    ///
    /// # Errors
    /// [`Error::WrongKey`] if the parameters or the identifiers differ.
    pub fn check(&self, other: &Self) -> Result<()> {
        if self != other {
            return Err(Error::WrongKey {
                expected: Box::new(*self),
                actual: Box::new(*other),
            });
        }
        Ok(())
    }
}

impl fmt::Display for Keyset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} key {:032x}", self.parameters, self.id)
    }
}
