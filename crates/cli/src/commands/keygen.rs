//! `cyclotome keygen`

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use cyclotome::fhe::{ClientKey, Parameters};

use crate::error::{CliError, Result, print_to_stderr};
use crate::fhe_files::supports_u4;
use crate::output::{
    AtomicFile, FileAccess, create_directories, create_key_exists_error, to_write_error,
};
use crate::progress::Progress;

#[derive(clap::Args)]
pub struct Arguments {
    /// The TFHE parameter set
    #[arg(long, value_name = "SET", default_value = "classic", value_parser = create_parameter_set_parser())]
    params: Parameters,
    /// The directory for client.key and server.key. It is created if it does not exist
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
}

fn create_parameter_set_parser() -> impl TypedValueParser<Value = Parameters> {
    let sets = Parameters::NAMED
        .iter()
        .filter(|(_, parameters)| supports_u4(parameters));
    PossibleValuesParser::new(sets.map(|&(name, _)| name)).try_map(|name| name.parse())
}

pub fn run(arguments: &Arguments, progress: &Progress) -> Result<()> {
    let directory = &arguments.output;
    if directory == "-" {
        let message = "cannot write two keys to standard output";
        return Err(CliError::new(message, "specify a directory with -o").into_usage_error());
    }
    let [client_path, server_path] = ["client.key", "server.key"].map(|name| directory.join(name));
    for path in [&client_path, &server_path] {
        if path.symlink_metadata().is_ok() {
            return Err(create_key_exists_error(path));
        }
    }
    create_directories(directory).map_err(|error| {
        CliError::from_io(
            format!("create the directory {}", directory.display()),
            error,
        )
        .with_help("specify a new directory, or a writable one")
    })?;

    progress.start_phase("generating keys", None);
    let key = ClientKey::generate(arguments.params)?;
    let client_file = write_key(&client_path, FileAccess::OwnerOnly, &key.to_bytes()?)?;
    let server_file = write_key(
        &server_path,
        FileAccess::Default,
        &key.server_key()?.to_bytes()?,
    )?;
    commit_key(client_file, &client_path)?;
    commit_key(server_file, &server_path).inspect_err(|_| drop(fs::remove_file(&client_path)))?;

    progress.hide();
    print_to_stderr(format_args!(
        "{}: encrypts and decrypts; keep it secret",
        client_path.display()
    ));
    print_to_stderr(format_args!(
        "{}: computes on ciphertexts; send it to the server",
        server_path.display()
    ));
    Ok(())
}

/// Writes and syncs a key without committing it, so that both keys are committed in quick succession.
fn write_key(path: &Path, access: FileAccess, bytes: &[u8]) -> Result<AtomicFile> {
    let result = AtomicFile::create(path, access).and_then(|mut atomic_file| {
        atomic_file.file.write_all(bytes)?;
        atomic_file.file.sync_all()?;
        Ok(atomic_file)
    });
    result.map_err(|error| to_write_error(path, error))
}

fn commit_key(file: AtomicFile, path: &Path) -> Result<()> {
    file.commit_new().map_err(|error| match error.kind() {
        ErrorKind::AlreadyExists => create_key_exists_error(path),
        _ => to_write_error(path, error),
    })
}
