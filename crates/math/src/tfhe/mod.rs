//! TFHE arithmetic: the negacyclic FFT, gadget decomposition and modulus switching.

pub mod decomposition;
pub mod fft;
pub mod modulus_switch;
pub mod torus;
