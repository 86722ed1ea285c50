//! Natural and bit-reversed order.

/// The order in which n = 2^k values are stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Order {
    /// Value i is stored at index i.
    #[default]
    Natural,
    /// Value i is stored at the index that reverses the k bits of i.
    BitReversed,
}

impl Order {
    /// Returns the other order.
    #[must_use]
    pub const fn opposite(self) -> Self {
        match self {
            Self::Natural => Self::BitReversed,
            Self::BitReversed => Self::Natural,
        }
    }
}
