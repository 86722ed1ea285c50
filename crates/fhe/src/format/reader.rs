//! Reading and validating the container.

use std::{
    collections::HashMap,
    io::{ErrorKind, Read},
    mem,
};

use safetensors::{Dtype, tensor::Metadata};
use serde::de::DeserializeOwned;
use zeroize::Zeroizing;

use super::{
    CHECKSUM_BYTES, CHUNK_BYTES, VERSION,
    error::FileError,
    header::{FileMetadata, UnverifiedHeader},
    kind::FileKind,
};
use crate::{
    Keyset, Parameters, Result,
    allocation::reserve_exact,
    ciphertext::{CiphertextShape, SeededCiphertextList, random::MaskSeed},
};

/// The parameter sets that a reader accepts.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum ParameterPolicy {
    /// Only those of [`Parameters::NAMED`].
    NamedOnly,
    /// Any that [`Parameters::unvetted`] accepts.
    AllowUnvetted,
}

/// The bytes of a tensor, stored as words so that they become a ciphertext list without a copy.
type TensorWords = Zeroizing<Vec<u64>>;

/// Reads the data section of a file and computes the file's checksum on the way.
struct HashingReader<R> {
    source: R,
    hasher: blake3::Hasher,
    /// The bytes read so far of the trailing checksum, which is not hashed.
    stored_checksum: Vec<u8>,
    /// The offset in the file of the next byte.
    position: u64,
    /// The length of the file according to its header.
    file_len: u64,
}

impl<R: Read> HashingReader<R> {
    /// Starts after `header`, which has been read from `source` and declares `data_len` bytes of tensors.
    fn new(source: R, header: &[u8], data_len: usize) -> Self {
        let mut hasher = blake3::Hasher::new();
        hasher.update(header);
        Self {
            source,
            hasher,
            stored_checksum: Vec::new(),
            position: header.len() as u64,
            file_len: (header.len() as u64).saturating_add(data_len as u64),
        }
    }

    /// Reads the next `byte_len` bytes.
    ///
    /// The buffer doubles as data arrives, so a corrupt header cannot force a large allocation.
    fn read_tensor(&mut self, byte_len: usize) -> Result<TensorWords> {
        let mut words = TensorWords::default();
        for start in (0..byte_len).step_by(CHUNK_BYTES) {
            let end = start + CHUNK_BYTES.min(byte_len - start);
            if words.len() == words.capacity() {
                let additional_bytes = start.max(CHUNK_BYTES).min(byte_len - start);
                reserve_exact(&mut words, additional_bytes.div_ceil(8))?;
            }
            words.resize(end.div_ceil(8), 0);
            self.read_chunk(&mut bytemuck::cast_slice_mut(&mut words)[start..end])?;
        }
        Ok(words)
    }

    /// Fills `chunk` from the source, and hashes the part of it that precedes the checksum.
    fn read_chunk(&mut self, chunk: &mut [u8]) -> Result<()> {
        let bytes_before_checksum =
            (self.file_len - self.position).saturating_sub(CHECKSUM_BYTES as u64);
        let mut unfilled = &mut chunk[..];
        while !unfilled.is_empty() {
            match self.source.read(unfilled) {
                Ok(0) => {
                    let (expected, actual) = (self.file_len, self.position);
                    return Err(FileError::Cut { expected, actual }.into());
                }
                Ok(byte_count) => {
                    unfilled = &mut unfilled[byte_count..];
                    self.position += byte_count as u64;
                }
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error.into()),
            }
        }
        let (hashed, checksum) =
            chunk.split_at(bytes_before_checksum.min(chunk.len() as u64) as usize);
        self.hasher.update(hashed);
        self.stored_checksum.extend(checksum);
        Ok(())
    }

    /// Checks that the source is exhausted and that the checksum matches.
    fn verify(self) -> Result<()> {
        let has_trailing_bytes = self.source.take(1).read_to_end(&mut Vec::new())? > 0;
        if has_trailing_bytes || self.hasher.finalize() != self.stored_checksum[..] {
            return Err(FileError::Altered.into());
        }
        Ok(())
    }
}

/// The tensors of a file whose length, checksum, version, kind and parameters are valid.
pub(super) struct VerifiedFile {
    pub keyset: Keyset,
    tensor_index: Metadata,
    tensors: HashMap<String, TensorWords>,
}

impl VerifiedFile {
    /// Reads `source` to its end, and returns the file and its kind-specific metadata.
    ///
    /// The checksum is verified first, so that corruption is never reported as another version or kind.
    pub fn read<Contents: DeserializeOwned>(
        mut source: impl Read,
        expected: FileKind,
        policy: ParameterPolicy,
    ) -> Result<(Self, Contents)> {
        let _span = tracing::debug_span!("read_file", kind = ?expected).entered();
        let header_bytes = UnverifiedHeader::read_bytes(&mut source)?;
        let header = UnverifiedHeader::parse(&header_bytes)?;
        let tensor_index = header.tensor_index;
        let mut reader = HashingReader::new(source, &header_bytes, tensor_index.data_len());
        let mut tensors = HashMap::new();
        // Parsing has checked that the tensors are contiguous.
        for name in tensor_index.offset_keys() {
            let (start, end) = tensor_index
                .info(&name)
                .map_or((0, 0), |info| info.data_offsets);
            tensors.insert(name, reader.read_tensor(end - start)?);
        }
        reader.verify()?;

        if header.version != VERSION {
            return Err(FileError::Version(header.version).into());
        }
        let actual = FileKind::from_name(&header.kind_name)
            .ok_or(FileError::UnknownKind(header.kind_name))?;
        if actual != expected {
            return Err(FileError::WrongKind { expected, actual }.into());
        }
        let metadata: FileMetadata<Contents> =
            serde_json::from_str(&header.metadata_json).map_err(FileError::malformed)?;
        let parameters = Parameters::unvetted(metadata.parameters)?;
        if policy == ParameterPolicy::NamedOnly && parameters.name().is_none() {
            return Err(FileError::UnvettedParameters(parameters.describe_differences()).into());
        }
        let id = u128::from_str_radix(&metadata.key_id, 16).map_err(FileError::malformed)?;
        let keyset = Keyset { parameters, id };
        Ok((
            Self {
                keyset,
                tensor_index,
                tensors,
            },
            metadata.contents,
        ))
    }

    /// Returns the tensor `name`, which must have exactly this `dtype` and `shape`.
    fn get_tensor(
        &self,
        name: &str,
        dtype: Dtype,
        shape: [usize; 2],
    ) -> Result<&TensorWords, FileError> {
        self.tensor_index
            .info(name)
            .filter(|info| info.dtype == dtype && info.shape == shape)
            .and(self.tensors.get(name))
            .ok_or_else(|| {
                FileError::malformed(format!(
                    "expected a tensor `{name}` of type {dtype} and shape {shape:?}"
                ))
            })
    }

    /// Returns the elements of the `U8` matrix `name`.
    pub fn get_bytes(
        &self,
        name: &str,
        row_count: usize,
        column_count: usize,
    ) -> Result<&[u8], FileError> {
        let words = self.get_tensor(name, Dtype::U8, [row_count, column_count])?;
        Ok(&bytemuck::cast_slice(words)[..row_count * column_count])
    }

    /// Moves the list `name`, of `count` ciphertexts of `shape`, out of the file.
    pub fn take_ciphertexts(
        &mut self,
        name: &str,
        count: usize,
        shape: CiphertextShape,
    ) -> Result<SeededCiphertextList> {
        let seed_name = format!("{name}.seed");
        let seed = if self.tensor_index.info(&seed_name).is_some() {
            let bytes = self.get_bytes(&seed_name, 1, size_of::<MaskSeed>())?;
            Some(MaskSeed(bytemuck::pod_read_unaligned(bytes)))
        } else {
            None
        };
        self.get_tensor(name, Dtype::U64, [count, shape.stored_width(seed)])?;
        let mut stored = mem::take(&mut *self.tensors.remove(name).unwrap_or_default());
        for word in &mut stored {
            *word = u64::from_le(*word);
        }
        Ok(SeededCiphertextList {
            shape,
            seed,
            stored,
        })
    }
}
