//! TFHE keys, keyswitch and bootstrap, on GPUs and CPUs.
//!
//! A [`ClientKey`] encrypts plaintexts of a few bits as LWE [`Ciphertexts`]. Its [`ServerKey`], loaded
//! on a device as a [`Server`], applies any lookup [`Table`] to them with a programmable bootstrap,
//! without decrypting them. The [`integer`] module builds integers of up to 256 bits on these operations.
//!
//! ```
//! use cyclotome_fhe::{Ciphertexts, ClientKey, Parameters, Table};
//! use cyclotome_runtime::Device;
//!
//! let client = ClientKey::generate(Parameters::default())?;
//! let server = client.server_key()?.load(&Device::best()?)?;
//!
//! let squares = server.apply(&Table::from_fn(|x| x * x % 16), &client.encrypt(&[3, 5, 7])?)?;
//! assert_eq!(client.decrypt(&squares)?, [9, 9, 1]);
//!
//! // Ciphertexts with a lower degree (plaintext bound) can be combined linearly before a bootstrap.
//! let a = client.encrypt_at_most(3, &[1, 3])?;
//! let b = client.encrypt_at_most(3, &[2, 0])?;
//! let difference = Ciphertexts::weighted_sum(&[(1, &a), (-1, &b)], 3)?;
//! let less = server.apply(&Table::from_fn(|d| u64::from(d < 3)), &difference)?;
//! assert_eq!(client.decrypt(&less)?, [1, 0]);
//! # Ok::<(), cyclotome_fhe::Error>(())
//! ```

mod allocation;
mod blind_rotation;
mod ciphertext;
mod decomposition;
mod error;
mod format;
pub mod integer;
mod keys;
mod keyswitch;
mod linear_combination;
mod lookup_table;
mod modulus_switch;
mod parameters;
mod server;
mod watchdog;

pub use blind_rotation::Regime;
pub use ciphertext::{Bounds, Ciphertexts, Column, Columns, Keyswitched, ValueType};
pub use error::{Error, Result};
pub use format::{FileError, FileKind};
pub use keys::{ClientKey, ServerKey};
pub use linear_combination::Combination;
pub use lookup_table::{EncryptedTable, Table};
pub use parameters::{Decomposition, Keyset, Parameters, Specification, Torus};
pub use server::Server;
