//! Runs the command in a temporary directory.

use std::io::Write;
use std::path::PathBuf;
use std::process::{self, Command, Stdio};
use std::sync::OnceLock;
use std::{env, fs};

use serde_json::Value;
use tempfile::TempDir;

pub struct TestDirectory(TempDir);

impl TestDirectory {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn list_files(&self) -> Vec<String> {
        let entries = fs::read_dir(self.0.path()).unwrap();
        let mut names: Vec<_> = entries
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }

    #[cfg(unix)]
    pub fn get_mode(&self, name: &str) -> u32 {
        std::os::unix::fs::MetadataExt::mode(&self.path(name).metadata().unwrap()) & 0o7777
    }

    #[cfg(unix)]
    pub fn set_mode(&self, name: &str, mode: u32) {
        let permissions = std::os::unix::fs::PermissionsExt::from_mode(mode);
        fs::set_permissions(self.path(name), permissions).unwrap();
    }

    /// Builds the command with its standard streams piped. The default device is the CPU.
    pub fn build_command(&self, arguments: &str) -> Command {
        let mut command = Command::new(get_executable_path());
        command
            .args(arguments.split_whitespace())
            .current_dir(&self.0);
        command.env("CYCLOTOME_DEVICE", "cpu");
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    pub fn run_with_stdin(&self, arguments: &str, input: impl AsRef<[u8]>) -> CommandOutput {
        let mut child = self.build_command(arguments).spawn().unwrap();
        let (mut stdin, input) = (child.stdin.take().unwrap(), input.as_ref());
        std::thread::scope(|scope| {
            // The write fails if the command exits before it has read all input.
            scope.spawn(move || drop(stdin.write_all(input)));
            child.wait_with_output().unwrap().into()
        })
    }

    pub fn run(&self, arguments: &str) -> CommandOutput {
        self.run_with_stdin(arguments, "")
    }

    /// Runs a shell script in which `cyclotome` is the executable under test.
    #[cfg(unix)]
    pub fn run_script(&self, script: &str) -> CommandOutput {
        let mut command = Command::new("sh");
        command.arg("-c").arg(format!(
            r#"cyclotome() {{ "$CYCLOTOME_EXE" "$@"; }}; {script}"#
        ));
        command
            .env("CYCLOTOME_EXE", get_executable_path())
            .env("CYCLOTOME_DEVICE", "cpu");
        command.current_dir(&self.0).output().unwrap().into()
    }
}

fn get_executable_path() -> PathBuf {
    let default = env!("CARGO_BIN_EXE_cyclotome");
    std::path::absolute(env::var_os("CYCLOTOME_EXE").unwrap_or(default.into())).unwrap()
}

#[derive(Debug)]
pub struct CommandOutput {
    pub exit_code: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl From<process::Output> for CommandOutput {
    fn from(output: process::Output) -> Self {
        Self {
            exit_code: output.status.code(),
            stdout: output.stdout,
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }
}

impl CommandOutput {
    /// Asserts success, and returns standard output.
    #[track_caller]
    pub fn expect_bytes(self) -> Vec<u8> {
        assert_eq!(self.exit_code, Some(0), "{}", self.stderr);
        self.stdout
    }

    #[track_caller]
    pub fn expect_text(self) -> String {
        String::from_utf8(self.expect_bytes()).unwrap()
    }

    #[track_caller]
    pub fn expect_json(self) -> Value {
        serde_json::from_str(&self.expect_text()).unwrap()
    }

    /// Asserts the exit code, that standard error contains `message`, and that standard output is empty.
    #[track_caller]
    pub fn expect_error(&self, exit_code: i32, message: &str) {
        assert_eq!(
            self.exit_code,
            Some(exit_code),
            "expected {message:?}, got {self:?}"
        );
        assert!(
            self.stderr.contains(message),
            "expected {message:?} in: {}",
            self.stderr
        );
        assert_eq!(self.stdout, b"", "a failed command must not print a result");
    }
}

pub fn run_with_stdin(arguments: &str, input: impl AsRef<[u8]>) -> CommandOutput {
    TestDirectory::new().run_with_stdin(arguments, input)
}

pub fn run(arguments: &str) -> CommandOutput {
    run_with_stdin(arguments, "")
}

/// Returns the id of the CPU, and of the first usable GPU if there is one. With
/// `CYCLOTOME_REQUIRE_GPU=1`, it panics if there is none.
pub fn get_test_devices() -> &'static [String] {
    static DEVICES: OnceLock<Vec<String>> = OnceLock::new();
    DEVICES.get_or_init(|| {
        let devices = run("devices --json").expect_json();
        let usable = devices
            .as_array()
            .unwrap()
            .iter()
            .filter(|device| device["unusable"].is_null());
        let ids: Vec<_> = usable
            .take(2)
            .map(|device| device["id"].as_str().unwrap().into())
            .collect();
        let requires_gpu = env::var_os("CYCLOTOME_REQUIRE_GPU").is_some_and(|value| value == "1");
        assert!(ids.len() == 2 || !requires_gpu, "a GPU is required");
        ids
    })
}

/// Parses and prints a table of one row, whose column sums equal that row.
pub fn round_trip_row(field: &str, table: impl AsRef<[u8]>) -> CommandOutput {
    run_with_stdin(&format!("reduce - --field {field} --op sum"), table)
}

pub fn sum_columns(table: impl AsRef<[u8]>) -> CommandOutput {
    run_with_stdin("reduce - --field goldilocks --op sum", table)
}

/// Builds a `.npy` file of format version 1.0.
pub fn build_npy(dtype: &str, is_fortran_order: bool, shape: &str, data: &[u8]) -> Vec<u8> {
    let order = if is_fortran_order { "True" } else { "False" };
    let header = format!("{{'descr': '{dtype}', 'fortran_order': {order}, 'shape': {shape}, }}");
    [
        b"\x93NUMPY\x01\x00\x76\x00",
        format!("{header:117}\n").as_bytes(),
        data,
    ]
    .concat()
}
