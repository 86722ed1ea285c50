//! Kernels for TFHE.

pub mod blind_rotation;
pub mod combine;
pub mod keyswitch;
pub mod modulus_switch;
