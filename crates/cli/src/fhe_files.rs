//! Reads and writes key files and ciphertext files.

use std::io::{self, BufReader, BufWriter, Read};
use std::path::Path;

use cyclotome::fhe::{self, ClientKey, Columns, FileError, Keyset, Parameters, ServerKey};
use zeroize::Zeroizing;

use crate::error::{CliError, Result};
use crate::input::{append_bytes, parse_input, to_read_error};
use crate::output::Output;
use crate::progress::Progress;

/// The plaintext modulus of the type `u4`.
pub const U4_MODULUS: usize = 16;
/// An upper bound on the size of a client key file with vetted parameters.
const CLIENT_KEY_CAPACITY: usize = 1 << 16;
/// The length of a prefix that contains the file signature.
const SIGNATURE_PREFIX_BYTES: u64 = 64;

const FILE_KINDS_HELP: &str = "encrypt and decrypt take --key client.key, and eval takes --key \
    server.key; the input of eval and decrypt is the output of encrypt or eval";

/// Returns whether one ciphertext under `parameters` stores a `u4`, as the commands require.
pub fn supports_u4(parameters: &Parameters) -> bool {
    parameters.plaintext_modulus() == U4_MODULUS as u64
}

/// The options of every command that reads a key.
#[derive(clap::Args)]
pub struct VettingOptions {
    /// Accept files whose parameters are not a vetted set, and may therefore be insecure or unreliable
    #[arg(long)]
    allow_unvetted_parameters: bool,
}

impl VettingOptions {
    pub fn read_client_key(&self, path: &Path, progress: &Progress) -> Result<ClientKey> {
        if self.allow_unvetted_parameters {
            read_key(path, progress, ClientKey::from_bytes_unvetted)
        } else {
            read_key(path, progress, ClientKey::from_bytes)
        }
    }

    pub fn read_server_key(&self, path: &Path, progress: &Progress) -> Result<ServerKey> {
        if self.allow_unvetted_parameters {
            read_key(path, progress, ServerKey::from_bytes_unvetted)
        } else {
            read_key(path, progress, ServerKey::from_bytes)
        }
    }

    /// Reads an encrypted table, and checks that it is encrypted under `keyset`.
    pub fn read_columns(
        &self,
        path: &Path,
        keyset: &Keyset,
        progress: &Progress,
    ) -> Result<Columns> {
        let columns = parse_fhe_file(path, progress, |reader| {
            let reader = BufReader::new(reader);
            let columns = if self.allow_unvetted_parameters {
                Columns::read_from_unvetted(reader)?
            } else {
                Columns::read_from(reader)?
            };
            keyset.check(columns.keyset())?;
            Ok(columns)
        })?;
        if !supports_u4(&keyset.parameters) {
            return Err(CliError::new(
                format!(
                    "unsupported parameter set {}: expected a plaintext modulus of {U4_MODULUS}, got {}",
                    keyset.parameters,
                    keyset.parameters.plaintext_modulus()
                ),
                "generate keys with `cyclotome keygen`",
            ));
        }
        Ok(columns)
    }
}

pub fn write_columns(output: Output, columns: &Columns, progress: &Progress) -> Result<()> {
    output.write_with(progress, None, &mut |writer| {
        columns
            .write_to(BufWriter::new(writer))
            .map_err(|error| match error {
                fhe::Error::Io(error) => error,
                error => io::Error::other(error),
            })
    })
}

fn read_key<Key>(
    path: &Path,
    progress: &Progress,
    parse: fn(&[u8]) -> fhe::Result<Key>,
) -> Result<Key> {
    // The buffer is preallocated, because a reallocation would leave a copy of the secret key.
    let mut bytes = Zeroizing::new(Vec::with_capacity(CLIENT_KEY_CAPACITY));
    parse_fhe_file(path, progress, |reader| {
        // Reject another file format by its signature, before a possibly endless input is read.
        reader
            .take(SIGNATURE_PREFIX_BYTES)
            .read_to_end(&mut bytes)?;
        if let Err(error @ fhe::Error::File(FileError::Foreign)) = parse(&bytes) {
            return Err(error);
        }
        reader.read_to_end(&mut bytes)?;
        parse(&bytes)
    })
}

/// Calls `parse` on a file in the library's format, and adds help text to its errors.
fn parse_fhe_file<T>(
    path: &Path,
    progress: &Progress,
    parse: impl FnOnce(&mut dyn Read) -> fhe::Result<T>,
) -> Result<T> {
    parse_input(path, progress, |mut input| {
        let mut first_byte = Vec::new();
        if append_bytes(&mut input, 1, &mut first_byte)? == 0 {
            let help = "check the command that wrote it; only one of IN and --key can be -";
            return Err(CliError::new("the input is empty", help));
        }
        parse(&mut first_byte.chain(input)).map_err(to_file_error)
    })
}

fn to_file_error(error: fhe::Error) -> CliError {
    match error {
        fhe::Error::Io(error) => to_read_error(error),
        fhe::Error::File(FileError::Foreign | FileError::WrongKind { .. }) => {
            CliError::new(error, FILE_KINDS_HELP)
        }
        fhe::Error::File(FileError::UnvettedParameters(differences)) => CliError::new(
            format!("the file has unvetted parameters, which may be insecure: {differences}"),
            "generate keys with `cyclotome keygen`, or add --allow-unvetted-parameters if you have \
             verified the security and the failure probability of these parameters",
        ),
        error => error.into(),
    }
}
