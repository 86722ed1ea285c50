//! Writing the container. The writers of the `safetensors` crate are not used because they need either
//! the whole file in memory or a path.

use std::{borrow::Cow, cmp::Reverse, collections::HashMap, io::Write, iter};

use safetensors::{
    Dtype,
    tensor::{Metadata, TensorInfo},
};
use serde::Serialize;

use super::{
    CHECKSUM_BYTES, CHUNK_BYTES, VERSION,
    error::FileError,
    header::{FileMetadata, METADATA_KEY},
    kind::FileKind,
};
use crate::{
    Keyset, Result,
    allocation::reserve_exact,
    ciphertext::{SeededCiphertextList, random::MaskSeed},
};

/// Tensors are ordered by decreasing element size and then by name, so this name sorts last.
const CHECKSUM_TENSOR: &str = "~blake3";

enum TensorData<'a> {
    Bytes(&'a [u8]),
    Words(&'a [u64]),
}

/// A row-major matrix that borrows its elements.
struct Tensor<'a> {
    name: String,
    shape: [usize; 2],
    data: TensorData<'a>,
}

impl Tensor<'_> {
    fn dtype(&self) -> Dtype {
        match self.data {
            TensorData::Bytes(_) => Dtype::U8,
            TensorData::Words(_) => Dtype::U64,
        }
    }

    fn to_le_bytes(&self) -> Cow<'_, [u8]> {
        match self.data {
            TensorData::Bytes(bytes) => bytes.into(),
            TensorData::Words(words) if cfg!(target_endian = "little") => {
                bytemuck::cast_slice(words).into()
            }
            TensorData::Words(words) => words.iter().flat_map(|word| word.to_le_bytes()).collect(),
        }
    }

    fn byte_len(&self) -> usize {
        self.shape[0] * self.shape[1] * (self.dtype().bitsize() / 8)
    }
}

/// Collects the tensors of a file.
#[derive(Default)]
pub(super) struct FileBuilder<'a> {
    tensors: Vec<Tensor<'a>>,
}

impl<'a> FileBuilder<'a> {
    /// Adds `bytes` as a `U8` matrix with `column_count` columns.
    pub fn add_bytes(&mut self, name: &str, column_count: usize, bytes: &'a [u8]) {
        self.tensors.push(Tensor {
            name: name.to_owned(),
            shape: [bytes.len() / column_count, column_count],
            data: TensorData::Bytes(bytes),
        });
    }

    /// Adds `list` as a `U64` matrix with one row per ciphertext, and its mask seed if it has one.
    pub fn add_ciphertexts(&mut self, name: &str, list: &'a SeededCiphertextList) {
        if let Some(MaskSeed(seed)) = &list.seed {
            self.add_bytes(&format!("{name}.seed"), seed.len(), seed);
        }
        self.tensors.push(Tensor {
            name: name.to_owned(),
            shape: [list.len(), list.shape.stored_width(list.seed)],
            data: TensorData::Words(&list.stored),
        });
    }

    /// Assigns the tensors' offsets and serializes the header. `contents` is the kind-specific metadata.
    pub fn finish(
        mut self,
        kind: FileKind,
        keyset: &Keyset,
        contents: impl Serialize,
    ) -> Result<FileWriter<'a>> {
        self.add_bytes(CHECKSUM_TENSOR, CHECKSUM_BYTES, &[0; CHECKSUM_BYTES]);
        let mut tensors = self.tensors;
        tensors.sort_by_cached_key(|tensor| (Reverse(tensor.dtype()), tensor.name.clone()));
        let (mut data_len, mut tensor_infos) = (0, Vec::new());
        for tensor in &tensors {
            let info = TensorInfo {
                dtype: tensor.dtype(),
                shape: tensor.shape.into(),
                data_offsets: (data_len, data_len + tensor.byte_len()),
            };
            data_len += tensor.byte_len();
            tensor_infos.push((tensor.name.clone(), info));
        }
        // Remove the checksum's placeholder: `write_to` appends the real value.
        tensors.pop();

        let metadata = FileMetadata {
            version: VERSION,
            kind,
            parameters: *keyset.parameters.specification(),
            key_id: format!("{:032x}", keyset.id),
            contents,
        };
        let metadata_json = serde_json::to_string(&metadata).map_err(FileError::malformed)?;
        // A single entry keeps the output deterministic: several would be written in hash order.
        let entries = HashMap::from([(METADATA_KEY.to_owned(), metadata_json)]);
        let tensor_index =
            Metadata::new(Some(entries), tensor_infos).map_err(FileError::malformed)?;
        let mut json = serde_json::to_vec(&tensor_index).map_err(FileError::malformed)?;
        json.resize(json.len().next_multiple_of(8), b' ');
        let header = [&(json.len() as u64).to_le_bytes()[..], &json].concat();
        Ok(FileWriter {
            file_len: header.len() + data_len,
            header,
            tensors,
        })
    }
}

/// A file whose layout is final.
pub(super) struct FileWriter<'a> {
    header: Vec<u8>,
    /// The tensors in file order, without the checksum.
    tensors: Vec<Tensor<'a>>,
    file_len: usize,
}

impl FileWriter<'_> {
    /// Streams the header, the tensors and the checksum to `sink`, and flushes it.
    pub fn write_to(&self, mut sink: impl Write) -> Result<()> {
        let mut hasher = blake3::Hasher::new();
        let tensor_bytes = self.tensors.iter().map(Tensor::to_le_bytes);
        for section in iter::once(self.header[..].into()).chain(tensor_bytes) {
            for chunk in section.chunks(CHUNK_BYTES) {
                hasher.update(chunk);
                sink.write_all(chunk)?;
            }
        }
        sink.write_all(hasher.finalize().as_bytes())?;
        Ok(sink.flush()?)
    }

    /// Returns the whole file, allocated once at its final size.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut file = Vec::new();
        reserve_exact(&mut file, self.file_len)?;
        self.write_to(&mut file)?;
        Ok(file)
    }
}
