//! The file kind `columns`: named, typed columns of ciphertexts.

use std::{
    io::{Read, Write},
    sync::Arc,
};

use serde::{Deserialize, Serialize};

use super::{
    kind::FileKind,
    reader::{ParameterPolicy, VerifiedFile},
    writer::{FileBuilder, FileWriter},
};
use crate::{
    Bounds, Ciphertexts, Column, Columns, Result, ValueType,
    ciphertext::{CiphertextShape, LweList, Storage},
};

/// The `contents` field of the file's metadata.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Schema {
    has_header: bool,
    #[serde(rename = "rows")]
    row_count: usize,
    columns: Vec<ColumnSchema>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct ColumnSchema {
    name: String,
    #[serde(rename = "type")]
    value_type: String,
}

/// Returns the names of the tensors that store the ciphertexts and the bounds of column `index`.
fn tensor_names(index: usize) -> (String, String) {
    (format!("column.{index}"), format!("column.{index}.bounds"))
}

impl Columns {
    /// Serializes the columns. Fresh ciphertexts are stored with a seed instead of their masks.
    ///
    /// # Errors
    /// [`Error::OutOfMemory`](crate::Error::OutOfMemory) if the bytes cannot be allocated, and
    /// [`Error::Runtime`](crate::Error::Runtime) if a download from a device fails.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        self.with_writer(|writer| writer.to_bytes())
    }

    /// Streams the bytes of [`to_bytes`](Self::to_bytes) to `sink` without buffering the file in memory.
    ///
    /// # Errors
    /// [`Error::Io`](crate::Error::Io) if `sink` fails, and the errors of [`to_bytes`](Self::to_bytes).
    pub fn write_to(&self, sink: impl Write) -> Result<()> {
        self.with_writer(|writer| writer.write_to(sink))
    }

    /// Deserializes columns of a named parameter set from the output of [`to_bytes`](Self::to_bytes).
    ///
    /// # Errors
    /// - [`Error::File`](crate::Error::File) if `bytes` is not an intact ciphertext file, or has unvetted
    ///   parameters.
    /// - [`Error::Degree`](crate::Error::Degree) or [`Error::Noise`](crate::Error::Noise) if a
    ///   ciphertext's bounds exceed the parameters' limits.
    /// - [`Error::OutOfMemory`](crate::Error::OutOfMemory) if the ciphertexts cannot be allocated.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Self::read_from(bytes)
    }

    /// Deserializes columns whose parameters may be [unvetted](crate::Parameters::unvetted).
    ///
    /// # Errors
    /// As for [`from_bytes`](Self::from_bytes), except that any supported parameters are accepted.
    pub fn from_bytes_unvetted(bytes: &[u8]) -> Result<Self> {
        Self::read_from_unvetted(bytes)
    }

    /// Reads columns of a named parameter set from `source`, which must end where the file does. The data
    /// is read directly into the ciphertext lists.
    ///
    /// # Errors
    /// [`Error::Io`](crate::Error::Io) if `source` fails, and the errors of [`from_bytes`](Self::from_bytes).
    pub fn read_from(source: impl Read) -> Result<Self> {
        Self::read(source, ParameterPolicy::NamedOnly)
    }

    /// Reads columns whose parameters may be [unvetted](crate::Parameters::unvetted) from `source`.
    ///
    /// # Errors
    /// As for [`read_from`](Self::read_from), except that any supported parameters are accepted.
    pub fn read_from_unvetted(source: impl Read) -> Result<Self> {
        Self::read(source, ParameterPolicy::AllowUnvetted)
    }

    /// Downloads the columns that are on a device, and passes a writer for the file to `write`.
    fn with_writer<T>(&self, write: impl FnOnce(FileWriter<'_>) -> Result<T>) -> Result<T> {
        let columns = self.columns();
        let _span =
            tracing::debug_span!("write_columns", columns = columns.len(), rows = self.rows())
                .entered();
        let host_lists = columns
            .iter()
            .map(|column| column.ciphertexts.to_host())
            .collect::<Result<Vec<_>>>()?;
        let mut file = FileBuilder::default();
        for (index, Ciphertexts(list)) in host_lists.iter().enumerate() {
            let Storage::Host(ciphertexts) = list.storage() else {
                unreachable!("`to_host` returns a list in host memory")
            };
            let (ciphertexts_name, bounds_name) = tensor_names(index);
            file.add_ciphertexts(&ciphertexts_name, ciphertexts);
            file.add_bytes(
                &bounds_name,
                size_of::<Bounds>(),
                bytemuck::cast_slice(&list.bounds),
            );
        }
        let column_schemas = columns.iter().map(|column| ColumnSchema {
            name: column.name.clone(),
            value_type: column.value_type.to_string(),
        });
        let schema = Schema {
            has_header: self.has_header(),
            row_count: self.rows(),
            columns: column_schemas.collect(),
        };
        write(file.finish(FileKind::Columns, self.keyset(), schema)?)
    }

    fn read(source: impl Read, policy: ParameterPolicy) -> Result<Self> {
        let (mut file, schema) = VerifiedFile::read::<Schema>(source, FileKind::Columns, policy)?;
        let columns = (0..)
            .zip(schema.columns)
            .map(|(index, column)| take_column(&mut file, index, column, schema.row_count))
            .collect::<Result<_>>()?;
        Self::new(columns, schema.has_header)
    }
}

/// Moves column `index` out of `file`, and validates its type, length and bounds.
fn take_column(
    file: &mut VerifiedFile,
    index: usize,
    schema: ColumnSchema,
    row_count: usize,
) -> Result<Column> {
    let parameters = file.keyset.parameters;
    let value_type: ValueType = schema.value_type.parse()?;
    let count = row_count.saturating_mul(value_type.blocks(&parameters));
    let (ciphertexts_name, bounds_name) = tensor_names(index);
    let bounds = file.get_bytes(&bounds_name, count, size_of::<Bounds>())?;
    let bounds: Arc<[Bounds]> = bytemuck::cast_slice(bounds).into();
    Bounds::check_all(&parameters, &bounds)?;
    let shape = CiphertextShape::large_lwe(parameters.specification());
    let storage = Storage::Host(file.take_ciphertexts(&ciphertexts_name, count, shape)?);
    Ok(Column {
        name: schema.name,
        value_type,
        ciphertexts: Ciphertexts(LweList::new(file.keyset, bounds, storage)),
    })
}
