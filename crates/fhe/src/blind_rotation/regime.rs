//! The choice between GPU kernels optimized for throughput and for latency.

/// Selects whether a GPU's bootstrap kernels are optimized for throughput or for latency.
///
/// The results are identical in every regime.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Regime {
    /// Chooses the kernels that finish the batch first, from its size.
    #[default]
    Auto,
    /// Maximizes ciphertexts per second for a batch that fills the device.
    Throughput,
    /// Minimizes the time for a batch that does not fill the device.
    Latency,
}
