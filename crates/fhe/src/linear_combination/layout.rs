//! The encoding of linear combinations that the CPU code and the kernel share.

/// `[first_term, end_term, constant, output_index]`: the range of a combination's terms in the term list,
/// the torus element that is added to the body, and the index of the result within an output row.
pub(super) type EncodedCombination = [u64; 4];

/// `[factor, input_index]`: a two's complement factor, and the index of a ciphertext within an input row.
pub(super) type EncodedTerm = [u64; 2];

/// The layout of a batch of rows. A row is a group of consecutive ciphertexts, and the same combinations
/// are evaluated on every row.
#[derive(Clone, Copy)]
pub(crate) struct RowLayout {
    /// The number of rows.
    pub count: usize,
    /// The distance, in ciphertexts, between consecutive rows of the input.
    pub input_stride: usize,
    /// The distance, in ciphertexts, between consecutive rows of the output.
    pub output_stride: usize,
    /// The number of words per ciphertext.
    pub width: usize,
}
