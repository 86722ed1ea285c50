//! The file kinds `client-key` and `server-key`.

use zeroize::Zeroizing;

use super::{
    kind::FileKind,
    reader::{ParameterPolicy, VerifiedFile},
    writer::FileBuilder,
};
use crate::{ClientKey, Result, ServerKey, ciphertext::CiphertextShape};

impl ClientKey {
    /// Serializes the key. The bytes contain the secret unencrypted, and are zeroized on drop.
    ///
    /// # Errors
    /// [`Error::OutOfMemory`](crate::Error::OutOfMemory) if the bytes cannot be allocated.
    pub fn to_bytes(&self) -> Result<Zeroizing<Vec<u8>>> {
        let [small, large] = [self.small_secret(), self.large_secret()]
            .map(|bits| Zeroizing::new(bits.iter().map(|&bit| bit as u8).collect::<Vec<_>>()));
        let mut file = FileBuilder::default();
        file.add_bytes("small", small.len(), &small);
        file.add_bytes("large", large.len(), &large);
        let writer = file.finish(FileKind::ClientKey, self.keyset(), ())?;
        writer.to_bytes().map(Zeroizing::new)
    }

    /// Deserializes a key of a named parameter set from the output of [`to_bytes`](Self::to_bytes).
    ///
    /// ```
    /// use cyclotome_fhe::{ClientKey, Parameters};
    ///
    /// let key = ClientKey::generate(Parameters::default())?;
    /// let restored = ClientKey::from_bytes(&key.to_bytes()?)?;
    /// assert_eq!(restored.decrypt(&key.encrypt(&[7])?)?, [7]);
    /// # Ok::<(), cyclotome_fhe::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::File`](crate::Error::File) if `bytes` is not an intact client key, or has unvetted parameters.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Self::read(bytes, ParameterPolicy::NamedOnly)
    }

    /// Deserializes a key whose parameters may be [unvetted](crate::Parameters::unvetted).
    ///
    /// **Such a key may provide no security.** Check [`keyset`](Self::keyset) against the parameters that
    /// you expect before you encrypt with it.
    ///
    /// # Errors
    /// As for [`from_bytes`](Self::from_bytes), except that any supported parameters are accepted.
    pub fn from_bytes_unvetted(bytes: &[u8]) -> Result<Self> {
        Self::read(bytes, ParameterPolicy::AllowUnvetted)
    }

    fn read(bytes: &[u8], policy: ParameterPolicy) -> Result<Self> {
        let (file, ()) = VerifiedFile::read(bytes, FileKind::ClientKey, policy)?;
        let spec = file.keyset.parameters.specification();
        let small = file.get_bytes("small", 1, spec.lwe_dimension)?;
        let large = file.get_bytes("large", 1, spec.large_dimension())?;
        Self::from_bits(file.keyset, small, large)
    }
}

impl ServerKey {
    /// Serializes the key. A key that Cyclotome generated is stored with seeds instead of masks.
    ///
    /// # Errors
    /// [`Error::OutOfMemory`](crate::Error::OutOfMemory) if the bytes cannot be allocated.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut file = FileBuilder::default();
        file.add_ciphertexts("keyswitch", &self.keyswitch);
        file.add_ciphertexts("bootstrap", &self.bootstrap);
        file.finish(FileKind::ServerKey, &self.keyset, ())?
            .to_bytes()
    }

    /// Deserializes a key of a named parameter set from the output of [`to_bytes`](Self::to_bytes).
    ///
    /// # Errors
    /// [`Error::File`](crate::Error::File) if `bytes` is not an intact server key, or has unvetted
    /// parameters, and [`Error::OutOfMemory`](crate::Error::OutOfMemory) if the key cannot be allocated.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Self::read(bytes, ParameterPolicy::NamedOnly)
    }

    /// Deserializes a key whose parameters may be [unvetted](crate::Parameters::unvetted).
    ///
    /// **Such a key may provide no security, and its bootstraps may give wrong results.**
    ///
    /// # Errors
    /// As for [`from_bytes`](Self::from_bytes), except that any supported parameters are accepted.
    pub fn from_bytes_unvetted(bytes: &[u8]) -> Result<Self> {
        Self::read(bytes, ParameterPolicy::AllowUnvetted)
    }

    fn read(bytes: &[u8], policy: ParameterPolicy) -> Result<Self> {
        let (mut file, ()) = VerifiedFile::read(bytes, FileKind::ServerKey, policy)?;
        let keyset = file.keyset;
        let spec = keyset.parameters.specification();
        let keyswitch = file.take_ciphertexts(
            "keyswitch",
            spec.keyswitch_rows(),
            CiphertextShape::small_lwe(spec),
        )?;
        let bootstrap = file.take_ciphertexts(
            "bootstrap",
            spec.bootstrap_rows(),
            CiphertextShape::glwe(spec),
        )?;
        Self::new(keyset, keyswitch, bootstrap)
    }
}
