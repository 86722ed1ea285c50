//! The prover of Plonky3's `TwoAdicFriPcs`, a FRI-based polynomial commitment scheme (PCS).
//!
//! Committed matrices stay on the device. Only Merkle caps, opened values and queried rows are downloaded.
//! The scheme is independent of AIRs. The commitments in one opening proof must have the same height.

pub mod commit;
pub mod domains;
mod fri;
pub mod open;

use crate::config::hash_suite::{HashSuite, NativeVal};
use crate::{Builder, Device};
use cyclotome_zk::hash::Hasher;
use p3_fri::FriParameters;

/// The parameters of the commitment scheme, on one device.
#[derive(Clone, Debug)]
pub struct Pcs<H: HashSuite> {
    pub device: Device,
    pub hash: H,
    pub fri: FriParameters<()>,
    hasher: Hasher<NativeVal<H>>,
    cap_height: usize,
}

impl<H: HashSuite> Pcs<H> {
    /// Creates the scheme from `parameters` that [`Builder::config`] has validated.
    pub fn new(device: &Device, parameters: Builder<H>) -> Self {
        Self {
            device: device.clone(),
            hasher: parameters.hash.hasher(),
            hash: parameters.hash,
            fri: parameters.fri,
            cap_height: parameters.cap_height,
        }
    }
}
