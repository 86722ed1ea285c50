//! The public ciphertext list types, one for each LWE key.

use std::{borrow::Cow, fmt, ops::Range};

use cyclotome_runtime::Device;

use super::{bounds::Bounds, lwe_list::LweList, shape::CiphertextShape};
use crate::{Keyset, Result};

/// An immutable list of LWE ciphertexts under the large key, in host or device memory.
///
/// Clones share the storage, so cloning is cheap.
#[derive(Clone)]
#[doc(alias = "LweCiphertextList")]
pub struct Ciphertexts(pub(crate) LweList);

/// An immutable list of LWE ciphertexts under the small key: the output of a keyswitch and the input of a
/// bootstrap.
#[derive(Clone)]
pub struct Keyswitched(pub(crate) LweList);

/// Implements the methods that do not depend on the encryption key.
macro_rules! impl_list_methods {
    ($list:ident, $shape:path, $dimension:literal) => {
        impl $list {
            #[doc = concat!("Creates a list from raw words: ", $dimension, " mask words and then the body, per ciphertext.")]
            ///
            /// `bounds` has one entry per ciphertext. The caller is responsible for `keyset` and `bounds`
            /// being correct, which cannot be verified without the secret key.
            ///
            /// # Errors
            /// [`Error::Length`](crate::Error::Length) if `words` does not contain `bounds.len()`
            /// ciphertexts, and the errors of [`Bounds::checked`].
            pub fn from_words(keyset: Keyset, words: Vec<u64>, bounds: Vec<Bounds>) -> Result<Self> {
                let shape = $shape(keyset.parameters.specification());
                LweList::from_words(keyset, shape, words, bounds).map(Self)
            }

            #[doc = concat!("Returns the raw words: ", $dimension, " mask words and then the body, per ciphertext.")]
            ///
            /// Seeded masks are expanded, and a list on a device is downloaded.
            ///
            /// # Errors
            /// Fails if host memory is exhausted or the download fails.
            pub fn words(&self) -> Result<Cow<'_, [u64]>> {
                self.0.words(0..self.len())
            }

            /// Copies the list to `device`, unless it is there already. Operations on the copy allocate
            /// their results on the same device.
            ///
            /// # Errors
            /// [`Error::Runtime`](crate::Error::Runtime) if the allocation or the copy fails.
            pub fn to_device(&self, device: &Device) -> Result<Self> {
                self.0.to_location(Some(device)).map(Self)
            }

            /// Copies the list to host memory, unless it is there already.
            ///
            /// # Errors
            /// Fails if host memory is exhausted or the download fails.
            pub fn to_host(&self) -> Result<Self> {
                self.0.to_location(None).map(Self)
            }

            /// Returns the device that stores the list, or `None` for host memory.
            pub fn device(&self) -> Option<&Device> {
                self.0.device()
            }

            /// Returns the number of ciphertexts.
            pub fn len(&self) -> usize {
                self.0.len()
            }

            /// Returns whether the list has no ciphertexts.
            pub fn is_empty(&self) -> bool {
                self.len() == 0
            }

            /// Returns the key set that the ciphertexts belong to.
            pub fn keyset(&self) -> &Keyset {
                &self.0.keyset
            }

            /// Returns the degree and noise level of each ciphertext.
            pub fn bounds(&self) -> &[Bounds] {
                &self.0.bounds
            }
        }

        impl fmt::Debug for $list {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}({} under {})", stringify!($list), self.len(), self.keyset())
            }
        }
    };
}

impl_list_methods!(Ciphertexts, CiphertextShape::large_lwe, "kN");
impl_list_methods!(Keyswitched, CiphertextShape::small_lwe, "n");

impl Ciphertexts {
    /// Copies the ciphertexts in `range` into a new list on the same device.
    ///
    /// # Errors
    /// [`Error::Invalid`](crate::Error::Invalid) if `range` is out of bounds. Also fails if memory is exhausted.
    pub fn slice(&self, range: Range<usize>) -> Result<Self> {
        LweList::concat_ranges(&[(&self.0, range)], self.device()).map(Self)
    }

    /// Concatenates `parts` into a new list on the same device as the first part.
    ///
    /// # Errors
    /// [`Error::Invalid`](crate::Error::Invalid) if `parts` is empty, and
    /// [`Error::WrongKey`](crate::Error::WrongKey) if their key sets differ. Also fails if memory is exhausted.
    pub fn concat(parts: &[Self]) -> Result<Self> {
        let ranges: Vec<_> = parts.iter().map(|part| (&part.0, 0..part.len())).collect();
        LweList::concat_ranges(&ranges, parts.first().and_then(Self::device)).map(Self)
    }
}
