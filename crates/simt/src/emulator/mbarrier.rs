//! Emulated `mbarrier` objects, and the `st.async` stores that they count.

/// An `st.async` in flight. Each address holds the target block's cluster rank above its offset.
pub(crate) struct RemoteStore {
    pub to: u32,
    pub words: [u64; 2],
    pub mbarrier: u32,
}

impl RemoteStore {
    pub const OFFSET_BITS: u32 = 24;

    /// Splits a `shared::cluster` address into the block's rank and the offset in its shared memory.
    pub(super) fn split_address(address: u32) -> (usize, u32) {
        (
            (address >> Self::OFFSET_BITS) as usize,
            address % (1 << Self::OFFSET_BITS),
        )
    }
}

/// The state of an `mbarrier` with an arrival count of one.
#[derive(Default)]
pub(crate) struct MbarrierState {
    phase: u32,
    /// `None` until the current phase's `arrive.expect_tx`.
    expected_bytes: Option<u32>,
    completed_bytes: u32,
}

impl MbarrierState {
    /// Emulates `mbarrier.arrive.expect_tx`.
    pub fn expect_bytes(&mut self, bytes: u32) {
        assert!(
            self.expected_bytes.replace(bytes).is_none(),
            "`expect_bytes` was called twice in one phase"
        );
        self.advance_if_complete();
    }

    /// Emulates the `complete_tx` of a store of `bytes`.
    pub(super) fn complete_bytes(&mut self, bytes: u32) {
        self.completed_bytes += bytes;
        self.advance_if_complete();
    }

    /// Returns whether `phase` has completed. Like the hardware, it compares only the parity.
    pub(super) fn has_completed(&self, phase: u32) -> bool {
        self.phase % 2 != phase % 2
    }

    fn advance_if_complete(&mut self) {
        if self.expected_bytes == Some(self.completed_bytes) {
            *self = Self {
                phase: self.phase + 1,
                ..Self::default()
            };
        }
    }
}
