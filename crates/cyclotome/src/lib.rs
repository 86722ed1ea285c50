//! The heavy arithmetic of proof systems and TFHE, on NVIDIA GPUs and CPUs.
//!
//! | Module | Content |
//! | --- | --- |
//! | [`zk`] | Fields, transforms, low-degree extension, vector operations, Merkle trees, expressions and FRI |
//! | [`fhe`] | Keys, ciphertexts and their files, keyswitch, programmable bootstrap and integers |
//! | [`runtime`] | Devices, device groups, streams, buffers, views and transfers |
//!
//! Every operation runs on any [`Device`] and produces the same bytes on each. A GPU needs only its driver.
//!
//! ```
//! use cyclotome::Device;
//! use cyclotome::fhe::{ClientKey, Parameters, Table};
//! use cyclotome::zk::Matrix;
//! use cyclotome::zk::field::{Goldilocks, PrimeField};
//!
//! let device = Device::best()?;
//!
//! // Two columns of four values, extended to a coset of twice the size.
//! let trace = Matrix::from_rows(&device, &[1, 10, 2, 20, 3, 30, 4, 40].map(Goldilocks::new), 2)?;
//! let extended = trace.extend(2, Goldilocks::GENERATOR)?;
//! assert_eq!(extended.column_sums()?.to_vec()?, [20, 200].map(Goldilocks::new));
//!
//! // The server squares encrypted values with a programmable bootstrap.
//! let client = ClientKey::generate(Parameters::default())?;
//! let server = client.server_key()?.load(&device)?;
//! let squares = server.apply(&Table::from_fn(|x| x * x % 16), &client.encrypt(&[3, 5])?)?;
//! assert_eq!(client.decrypt(&squares)?, [9, 9]);
//! # Ok::<(), cyclotome::Error>(())
//! ```

#![forbid(unsafe_code)]

mod error;

pub use cyclotome_fhe as fhe;
pub use cyclotome_runtime as runtime;
pub use cyclotome_runtime::{Buffer, Device, DeviceChoice, Group, GroupChoice};
pub use cyclotome_zk as zk;
pub use error::{Error, Result};

/// Compiles and runs the examples of the README and the guides. The adapters do so for their own guides.
#[cfg(doctest)]
mod guides {
    macro_rules! include_guides {
        ($($name:ident: $path:literal,)+) => {$(
            #[doc = include_str!(concat!("../../../", $path))]
            mod $name {}
        )+};
    }

    include_guides! {
        readme: "README.md",
        fhe: "docs/fhe.md",
        formats: "docs/formats.md",
        groups: "docs/groups.md",
        integers: "docs/integers.md",
        merkle: "docs/merkle.md",
        ntt: "docs/ntt.md",
        runtime: "docs/runtime.md",
        security: "docs/security.md",
        zk: "docs/zk.md",
    }
}
