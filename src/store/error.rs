use super::FORMAT_VERSION;

/// Why stored bytes cannot be restored. Nothing has been changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// A later release wrote them, in this format version.
    #[error("the store has format version {0}, and this release reads up to {FORMAT_VERSION}")]
    NewerFormat(u8),
    /// They are not as they were written.
    #[error("the store is damaged: {0}")]
    Damaged(&'static str),
    /// Records are missing, repeated or out of order.
    #[error("record {found} stands where record {expected} should")]
    OutOfSequence {
        /// The number after the last one applied.
        expected: u64,
        /// The number of the record given.
        found: u64,
    },
    /// They are sound, but another machine's.
    #[error("the store belongs to {0}")]
    Foreign(&'static str),
}

impl From<bytes::TryGetError> for StoreError {
    fn from(_: bytes::TryGetError) -> Self {
        Self::Damaged("an entry is too short")
    }
}
