//! The header of a file: an 8-byte length, then the safetensors JSON with Cyclotome's metadata entry.

use std::io::Read;

use safetensors::tensor::Metadata;
use serde::{Deserialize, Serialize};

use super::{VERSION, error::FileError, kind::FileKind};
use crate::{Result, Specification};

/// The key of the only safetensors metadata entry.
pub(super) const METADATA_KEY: &str = "cyclotome";

/// The start of the JSON of every file.
const SIGNATURE: &[u8] = br#"{"__metadata__":{"cyclotome""#;

/// The size of the length field that precedes the JSON.
const LENGTH_BYTES: usize = size_of::<u64>();

/// The `kind` field is within this many bytes of the start of a file.
const KIND_SEARCH_BYTES: usize = 136;

/// The number of corrupt bytes that [`FileKind::of`] tolerates in the `kind` field. The fields of two
/// kinds differ in at least six bytes, so a match is unambiguous.
const MAX_CORRUPT_KIND_BYTES: usize = 2;

/// The value of the metadata entry in format version 1.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct FileMetadata<Contents> {
    pub version: u32,
    pub kind: FileKind,
    pub parameters: Specification,
    pub key_id: String,
    pub contents: Contents,
}

/// The fields of the metadata entry that every format version has.
#[derive(Deserialize)]
struct VersionAndKind {
    version: u32,
    kind: String,
}

/// A parsed header whose checksum has not been verified yet.
pub(super) struct UnverifiedHeader {
    pub version: u32,
    /// The `kind` field as a string, because a later release may write kinds that this one does not know.
    pub kind_name: String,
    /// The value of the metadata entry, which is JSON itself.
    pub metadata_json: String,
    /// The type, shape and offsets of each tensor.
    pub tensor_index: Metadata,
}

impl UnverifiedHeader {
    /// Reads `source` up to the end of the header, or to the end of the file if that comes first.
    pub fn read_bytes(source: &mut impl Read) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let prefix_len = LENGTH_BYTES + SIGNATURE.len();
        source.take(prefix_len as u64).read_to_end(&mut bytes)?;
        let (json_len, _) = split_length(&bytes)?;
        let remaining_len = json_len.saturating_sub(SIGNATURE.len() as u64);
        source.take(remaining_len).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    /// Parses the header at the start of `file`.
    pub fn parse(file: &[u8]) -> Result<Self, FileError> {
        let (json_len, rest) = split_length(file)?;
        let json = usize::try_from(json_len)
            .ok()
            .and_then(|json_len| rest.get(..json_len))
            .ok_or(FileError::Cut {
                expected: json_len.saturating_add(LENGTH_BYTES as u64),
                actual: file.len() as u64,
            })?;
        let tensor_index: Metadata =
            serde_json::from_slice(json).map_err(|_| FileError::Altered)?;
        let entries = tensor_index.metadata().as_ref();
        let metadata_json = entries
            .and_then(|entries| entries.get(METADATA_KEY))
            .ok_or(FileError::Altered)?
            .clone();
        let VersionAndKind { version, kind } =
            serde_json::from_str(&metadata_json).map_err(|_| FileError::Altered)?;
        Ok(Self {
            version,
            kind_name: kind,
            metadata_json,
            tensor_index,
        })
    }
}

/// Checks the signature, and returns the declared length of the JSON and the bytes after the length field.
fn split_length(file: &[u8]) -> Result<(u64, &[u8]), FileError> {
    match file.split_first_chunk::<LENGTH_BYTES>() {
        Some((length, rest)) if rest.starts_with(SIGNATURE) => {
            Ok((u64::from_le_bytes(*length), rest))
        }
        _ => Err(FileError::Foreign),
    }
}

impl FileKind {
    /// Detects the kind of the file that begins with `start`, or returns `None` if it is not a Cyclotome
    /// file of a known kind.
    ///
    /// The first 4 KiB are sufficient. The file may be truncated or corrupt, even in the `kind` field
    /// itself, so that a caller can avoid overwriting a damaged key.
    #[doc(alias = "detect")]
    pub fn of(start: &[u8]) -> Option<Self> {
        if let Ok(header) = UnverifiedHeader::parse(start) {
            let kind = Self::from_name(&header.kind_name);
            if kind.is_some() || header.version != VERSION {
                return kind;
            }
        }
        let prefix = &start[..start.len().min(KIND_SEARCH_BYTES)];
        Self::ALL.into_iter().find(|kind| kind.is_named_in(prefix))
    }

    /// Returns whether `prefix` contains this kind's escaped `kind` field, possibly with corrupt bytes.
    fn is_named_in(self, prefix: &[u8]) -> bool {
        let field = format!(r#""kind":{}"#, serde_json::json!(self)).replace('"', r#"\""#);
        prefix.windows(field.len()).any(|window| {
            let mismatches = window.iter().zip(field.bytes()).filter(|&(&a, b)| a != b);
            mismatches.count() <= MAX_CORRUPT_KIND_BYTES
        })
    }
}
