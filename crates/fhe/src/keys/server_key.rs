//! The server key in the standard (coefficient) domain, as it is stored and transmitted.

use std::{borrow::Cow, fmt};

use crate::{
    Error, Keyset, Result,
    ciphertext::{CiphertextShape, SeededCiphertextList},
};

/// The public evaluation key: a keyswitch key and a bootstrap key. It cannot decrypt.
///
/// [`ClientKey::server_key`](crate::ClientKey::server_key) generates it, and [`load`](Self::load) prepares
/// it for computing on a device.
pub struct ServerKey {
    pub(crate) keyset: Keyset,
    pub(crate) keyswitch: SeededCiphertextList,
    pub(crate) bootstrap: SeededCiphertextList,
}

impl ServerKey {
    /// Imports a key from raw words, in the layouts of [`keyswitch_words`](Self::keyswitch_words) and
    /// [`bootstrap_words`](Self::bootstrap_words).
    ///
    /// # Errors
    /// [`Error::Length`] if a length does not match the parameters, and [`Error::Invalid`] if an element of
    /// a 32-bit torus is not in the upper half of its word.
    pub fn from_words(keyset: Keyset, keyswitch: Vec<u64>, bootstrap: Vec<u64>) -> Result<Self> {
        let spec = keyset.parameters.specification();
        let (lwe, glwe) = (
            CiphertextShape::small_lwe(spec),
            CiphertextShape::glwe(spec),
        );
        let keyswitch = SeededCiphertextList::from_words(
            "keyswitch key words",
            lwe,
            spec.keyswitch_rows(),
            keyswitch,
        )?;
        let bootstrap = SeededCiphertextList::from_words(
            "bootstrap key words",
            glwe,
            spec.bootstrap_rows(),
            bootstrap,
        )?;
        Self::new(keyset, keyswitch, bootstrap)
    }

    /// Assembles a key from imported lists. Nonzero low halves on a 32-bit torus are rejected: only some
    /// back ends read them, so results would depend on the device.
    pub(crate) fn new(
        keyset: Keyset,
        keyswitch: SeededCiphertextList,
        bootstrap: SeededCiphertextList,
    ) -> Result<Self> {
        for (name, list) in [("keyswitch", &keyswitch), ("bootstrap", &bootstrap)] {
            if list.shape.torus.bits == 32
                && let Some(index) = list.stored.iter().position(|&word| word as u32 != 0)
            {
                return Err(Error::Invalid(format!(
                    "invalid word {index} of the {name} key: expected a 32-bit torus element in the upper half, got {:#018x}",
                    list.stored[index]
                )));
            }
        }
        Ok(Self {
            keyset,
            keyswitch,
            bootstrap,
        })
    }

    /// Returns the key set that this key belongs to.
    pub fn keyset(&self) -> &Keyset {
        &self.keyset
    }

    /// Returns the expanded keyswitch key as `[kN][level][n + 1]`, least significant level first.
    ///
    /// # Errors
    /// [`Error::OutOfMemory`] if the expanded key cannot be allocated.
    pub fn keyswitch_words(&self) -> Result<Cow<'_, [u64]>> {
        self.keyswitch.all_words()
    }

    /// Returns the expanded bootstrap key as `[GGSW][level][k + 1][k + 1][N]`, least significant level first.
    ///
    /// A classic key has one GGSW ciphertext per bit of the small key. A multi-bit key has 2^g per group of
    /// g bits, where the group's first bit corresponds to the most significant bit of the index.
    ///
    /// # Errors
    /// [`Error::OutOfMemory`] if the expanded key cannot be allocated.
    pub fn bootstrap_words(&self) -> Result<Cow<'_, [u64]>> {
        self.bootstrap.all_words()
    }
}

impl fmt::Debug for ServerKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ServerKey({})", self.keyset)
    }
}
