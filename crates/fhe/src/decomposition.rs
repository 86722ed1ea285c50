//! The conversion of a parameter set's decomposition into its arithmetic.

use cyclotome_math::tfhe::decomposition::SignedDecomposer;

use crate::Decomposition;

impl Decomposition {
    /// Returns the decomposer that computes these digits on the CPU and in kernels.
    pub(crate) const fn decomposer(self) -> SignedDecomposer {
        SignedDecomposer {
            base_log: self.base_log,
            levels: self.levels,
        }
    }
}
