//! The client key: encryption, decryption and server key generation.

use std::{fmt, iter, sync::Arc};

use rayon::prelude::*;

use super::{secret_key::SecretKey, server_key::ServerKey};
use crate::{
    Bounds, Ciphertexts, EncryptedTable, Error, Keyset, Keyswitched, Parameters, Result, Table,
    allocation::reserve_exact,
    ciphertext::{CiphertextShape, LweList, SeededCiphertextList, Storage, random::fill_random},
    lookup_table::encode_entries,
};

/// The secret key, which encrypts, decrypts and generates the [`ServerKey`].
///
/// It consists of the small LWE key (n bits) and the GLWE key, whose kN coefficients are also the large
/// LWE key. The bits are zeroized on drop, and `Debug` does not print them.
///
/// ```
/// use cyclotome_fhe::{ClientKey, Parameters};
///
/// let client = ClientKey::generate(Parameters::default())?;
/// let ciphertexts = client.encrypt(&[3, 15])?;
/// assert_eq!(client.decrypt(&ciphertexts)?, [3, 15]);
/// # Ok::<(), cyclotome_fhe::Error>(())
/// ```
pub struct ClientKey {
    keyset: Keyset,
    small_key: SecretKey,
    large_key: SecretKey,
}

impl ClientKey {
    /// Generates a key for `parameters` with the operating system's random number generator.
    ///
    /// # Errors
    /// [`Error::Randomness`] if that generator fails.
    pub fn generate(parameters: Parameters) -> Result<Self> {
        let _span = tracing::debug_span!("generate_client_key", %parameters).entered();
        let spec = parameters.specification();
        let mut id = [0; 16];
        fill_random(&mut id)?;
        Ok(Self {
            keyset: Keyset {
                parameters,
                id: u128::from_le_bytes(id),
            },
            small_key: SecretKey::generate(spec.lwe_dimension)?,
            large_key: SecretKey::generate(spec.large_dimension())?,
        })
    }

    /// Imports a key from the n bits of the `small` LWE key and the kN bits of the `large` one.
    ///
    /// # Errors
    /// [`Error::Length`] if a length does not match the parameters, and [`Error::Invalid`] if an element is
    /// neither 0 nor 1.
    pub fn from_bits<T: Copy + Into<u64>>(
        keyset: Keyset,
        small: &[T],
        large: &[T],
    ) -> Result<Self> {
        let spec = keyset.parameters.specification();
        Ok(Self {
            keyset,
            small_key: SecretKey::from_bits(small, spec.lwe_dimension)?,
            large_key: SecretKey::from_bits(large, spec.large_dimension())?,
        })
    }

    /// Returns the secret bits of the small LWE key, one per word.
    pub fn small_secret(&self) -> &[u64] {
        self.small_key.bits()
    }

    /// Returns the secret bits of the large LWE key, one per word.
    pub fn large_secret(&self) -> &[u64] {
        self.large_key.bits()
    }

    /// Returns the key set that this key belongs to.
    pub fn keyset(&self) -> &Keyset {
        &self.keyset
    }

    /// Generates a server key: the public keyswitch and bootstrap keys for this key's ciphertexts.
    ///
    /// # Errors
    /// [`Error::Randomness`] or [`Error::OutOfMemory`].
    pub fn server_key(&self) -> Result<ServerKey> {
        let _span =
            tracing::debug_span!("generate_server_key", parameters = %self.keyset.parameters)
                .entered();
        Ok(ServerKey {
            keyset: self.keyset,
            keyswitch: self.generate_keyswitch_key()?,
            bootstrap: self.generate_bootstrap_key()?,
        })
    }

    /// Encrypts, under the small key, each bit of the large key times each level's gadget vector entry.
    fn generate_keyswitch_key(&self) -> Result<SeededCiphertextList> {
        let spec = self.keyset.parameters.specification();
        let level_count = spec.keyswitch.levels as usize;
        let shape = CiphertextShape::small_lwe(spec);
        self.small_key
            .encrypt(shape, spec.keyswitch_rows(), |index, body| {
                body[0] = self.large_key.bits()[index / level_count]
                    * spec.keyswitch.weight(index % level_count);
            })
    }

    /// Encrypts each bit m that [`get_ggsw_plaintext`](Self::get_ggsw_plaintext) returns as a GGSW ciphertext.
    ///
    /// The k + 1 GLWE rows of a level encrypt m times the level's gadget vector entry times -S_0, ...,
    /// -S_(k-1) and 1, where the S_i are the polynomials of the GLWE key.
    fn generate_bootstrap_key(&self) -> Result<SeededCiphertextList> {
        let spec = self.keyset.parameters.specification();
        let (level_count, glwe_size) = (spec.bootstrap.levels as usize, spec.glwe_dimension + 1);
        let shape = CiphertextShape::glwe(spec);
        self.large_key
            .encrypt(shape, spec.bootstrap_rows(), |index, body| {
                let (level_matrix, row) = (index / glwe_size, index % glwe_size);
                let (ggsw_index, level) = (level_matrix / level_count, level_matrix % level_count);
                let factor = self.get_ggsw_plaintext(ggsw_index) * spec.bootstrap.weight(level);
                match self.large_key.bits().chunks(spec.polynomial_size).nth(row) {
                    Some(key_polynomial) => {
                        for (coefficient, bit) in body.iter_mut().zip(key_polynomial) {
                            *coefficient = (bit * factor).wrapping_neg();
                        }
                    }
                    None => body[0] = factor,
                }
            })
    }

    /// Returns the bit that GGSW ciphertext `index` of the bootstrap key encrypts.
    ///
    /// In a classic key it is bit `index` of the small key. In a multi-bit key with grouping factor g, it is
    /// 1 if group `index / 2^g` of the small key, read most significant bit first, equals `index % 2^g`.
    fn get_ggsw_plaintext(&self, index: usize) -> u64 {
        let group_size = self.keyset.parameters.specification().group_size;
        if group_size == 1 {
            return self.small_key.bits()[index];
        }
        let group = &self.small_key.bits()[(index >> group_size) * group_size..][..group_size];
        group
            .iter()
            .rev()
            .enumerate()
            .fold(1, |is_equal, (bit_index, bit)| {
                is_equal & !(bit ^ (index as u64 >> bit_index))
            })
    }

    /// Encrypts each of `values` as one LWE ciphertext with the maximum degree.
    ///
    /// # Errors
    /// [`Error::Value`] if a value is not below the plaintext modulus, [`Error::Randomness`] or
    /// [`Error::OutOfMemory`].
    pub fn encrypt(&self, values: &[u64]) -> Result<Ciphertexts> {
        self.encrypt_at_most(self.keyset.parameters.plaintext_modulus() - 1, values)
    }

    /// Encrypts `values` with the public upper bound `degree`. A lower degree lets linear operations add and
    /// scale the ciphertexts without overflowing the plaintext space.
    ///
    /// # Errors
    /// [`Error::Degree`] if `degree` is not below the plaintext modulus, [`Error::Value`] if a value exceeds
    /// `degree`, [`Error::Randomness`] or [`Error::OutOfMemory`].
    pub fn encrypt_at_most(&self, degree: u64, values: &[u64]) -> Result<Ciphertexts> {
        let _span = tracing::debug_span!("encrypt", count = values.len()).entered();
        let parameters = &self.keyset.parameters;
        let fresh_bounds = Bounds::checked(parameters, 0, degree.into(), 1)?;
        for (index, &value) in values.iter().enumerate() {
            Error::check_value("value", index, value, degree)?;
        }
        // An `Arc` cannot be allocated fallibly, so this precedes the larger, fallible allocation of the bodies.
        let bounds = Arc::from_iter(iter::repeat_n(fresh_bounds, values.len()));
        let shape = CiphertextShape::large_lwe(parameters.specification());
        let list = self.large_key.encrypt(shape, values.len(), |index, body| {
            body[0] = values[index] * parameters.scale();
        })?;
        Ok(Ciphertexts(LweList::new(
            self.keyset,
            bounds,
            Storage::Host(list),
        )))
    }

    /// Encrypts a lookup table as a GLWE ciphertext, which a server can apply without learning its entries.
    ///
    /// # Errors
    /// [`Error::Length`] unless `table` has an entry for every plaintext, [`Error::Value`] if an entry is
    /// not below the plaintext modulus, and [`Error::Invalid`] if `table` is already encrypted.
    pub fn encrypt_table(&self, table: &Table<'_>) -> Result<EncryptedTable> {
        let _span = tracing::debug_span!("encrypt_table").entered();
        let parameters = &self.keyset.parameters;
        let entries = table.get_entries(parameters, (parameters.plaintext_modulus() - 1) as u8)?;
        let shape = CiphertextShape::glwe(parameters.specification());
        let glwe = self.large_key.encrypt(shape, 1, |_, body| {
            encode_entries(parameters, &entries, body)
        })?;
        Ok(EncryptedTable {
            keyset: self.keyset,
            glwe,
        })
    }

    /// Decrypts `ciphertexts`, downloading them first if they are on a device.
    ///
    /// # Errors
    /// [`Error::WrongKey`] if they belong to another key set, and [`Error::Undecryptable`] if a plaintext
    /// exceeds its ciphertext's degree. Also fails if host memory is exhausted or the download fails.
    pub fn decrypt(&self, ciphertexts: &Ciphertexts) -> Result<Vec<u64>> {
        self.decrypt_list(&self.large_key, &ciphertexts.0)
    }

    /// Decrypts the output of a keyswitch with the small key.
    ///
    /// # Errors
    /// As for [`decrypt`](Self::decrypt).
    pub fn decrypt_keyswitched(&self, ciphertexts: &Keyswitched) -> Result<Vec<u64>> {
        self.decrypt_list(&self.small_key, &ciphertexts.0)
    }

    fn decrypt_list(&self, key: &SecretKey, list: &LweList) -> Result<Vec<u64>> {
        let _span = tracing::debug_span!("decrypt", count = list.len()).entered();
        self.keyset.check(&list.keyset)?;
        let scale = self.keyset.parameters.scale();
        let mut values = Vec::new();
        reserve_exact(&mut values, list.len())?;
        for indices in list.chunks() {
            let words = list.words(indices)?;
            let phases = words
                .par_chunks(list.shape().width())
                .map(|ciphertext| key.compute_phase(ciphertext));
            values.par_extend(phases.map(|phase| phase.wrapping_add(scale / 2) / scale));
        }
        let exceeds_degree = |(&value, bounds): (&u64, &Bounds)| value > bounds.degree.into();
        match values
            .iter()
            .zip(list.bounds.iter())
            .position(exceeds_degree)
        {
            Some(index) => Err(Error::Undecryptable { index }),
            None => Ok(values),
        }
    }
}

impl fmt::Debug for ClientKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ClientKey({})", self.keyset)
    }
}
