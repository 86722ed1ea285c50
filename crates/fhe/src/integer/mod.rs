//! Encrypted booleans and integers of 8 to 256 bits, with Rust's operators.
//!
//! A [`Builder`] records an operation graph, or [`Program::parse`] reads one from text. The resulting
//! [`Program`] runs on columns of any height. It batches all independent bootstraps, across operations
//! and rows.
//!
//! ```no_run
//! use cyclotome_fhe::integer::{Builder, ClearColumn};
//! use cyclotome_fhe::{ClientKey, Parameters};
//! use cyclotome_runtime::Device;
//!
//! let builder = Builder::new();
//! let (balance, amount) = (builder.input::<u8>("balance"), builder.input("amount"));
//! builder.output("remaining", balance - balance.ge(amount).select(amount, 0));
//! let program = builder.finish()?;
//!
//! let client = ClientKey::generate(Parameters::default())?;
//! let server = client.server_key()?.load(&Device::best()?)?;
//! let inputs = [
//!     client.encrypt_column(&ClearColumn::new("balance", [100_u8, 20]))?,
//!     client.encrypt_column(&ClearColumn::new("amount", [30_u8]))?, // Broadcast to all rows.
//! ];
//! let outputs = program.run(&server, &inputs)?;
//! assert_eq!(client.decrypt_column(&outputs[0])?.to_vec::<u8>()?, [70, 20]);
//! # Ok::<(), cyclotome_fhe::Error>(())
//! ```

// The compiler's passes, in order: `parse` (text) and `ir` (the operation graph); `schedule` (stages),
// which calls `lower` and `arithmetic` to build a `circuit` for each stage; then `executor`.
mod arithmetic;
mod circuit;
mod clear_column;
mod encoding;
mod executor;
mod ir;
mod lower;
mod parse;
mod program;
mod scalar;
mod schedule;

pub use clear_column::ClearColumn;
pub use ir::{Amount, Binary, Builder, Encrypted, Operand, Reduction, Unary, Value};
pub use parse::ParseError;
pub use program::{Program, Simulation};
pub use ruint::aliases::U256;
pub use scalar::{I256, Integer, Scalar, Signed};
pub use schedule::{Cost, Style};
