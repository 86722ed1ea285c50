//! Runs Cyclotome's transforms on the Stark252 types of lambdaworks.
//!
//! Each FFT function takes a [`Device`](cyclotome_runtime::Device), followed by the arguments of the
//! lambdaworks function of the same name, and returns the same result. Domains have up to 2^30 points.
//!
//! ```
//! use cyclotome_lambdaworks::{Element, evaluate_fft, interpolate_fft};
//! use cyclotome_runtime::Device;
//! use lambdaworks_math::polynomial::Polynomial;
//!
//! let device = Device::best()?;
//! let polynomial = Polynomial::new(&[1u64, 2, 3].map(Element::from));
//! let values = evaluate_fft(&device, &polynomial, 2, None)?;
//! assert_eq!(values[0], Element::from(6u64));
//! assert_eq!(interpolate_fft(&device, &values)?, polynomial);
//! # Ok::<(), cyclotome_zk::Error>(())
//! ```
//!
//! On a GPU, transfers dominate the time of such a call. To keep the data on the device across several
//! operations, [`upload`] it, call `cyclotome_zk` directly, and [`download`] the result.

mod elements;
mod fft;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/lambdaworks.md")]
mod guide {}

pub use elements::{Element, download, export, import, upload};
pub use fft::{
    evaluate_fft, evaluate_offset_fft, get_twiddles, in_place_bit_reverse_permute, interpolate_fft,
    interpolate_offset_fft,
};
