//! Filling memory with a repeated pattern by copies of doubling size.

/// Repeats `pattern` over `bytes`.
pub fn repeat_pattern(bytes: &mut [u8], pattern: &[u8]) {
    bytes[..pattern.len()].copy_from_slice(pattern);
    for (offset, len) in doubling_copies(pattern.len(), bytes.len()) {
        bytes.copy_within(..len, offset);
    }
}

/// Returns the `(target offset, length)` of the copies from offset 0 that extend a prefix of
/// `prefix_len` bytes to `total_len` bytes.
pub fn doubling_copies(
    prefix_len: usize,
    total_len: usize,
) -> impl Iterator<Item = (usize, usize)> {
    std::iter::successors(Some(prefix_len), |offset| offset.checked_mul(2))
        .take_while(move |&offset| offset < total_len)
        .map(move |offset| (offset, offset.min(total_len - offset)))
}
