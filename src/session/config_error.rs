use crate::store::StoreError;
use crate::wire::Error;

/// Why a configuration cannot be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ConfigError {
    /// One setting is out of range, or does not go with another.
    #[error("{setting} {problem}")]
    Setting {
        /// The field's name.
        setting: &'static str,
        /// What is wrong with it.
        problem: &'static str,
    },
    /// The settings would make an invalid packet.
    #[error(transparent)]
    Packet(#[from] Error),
}

pub(crate) fn require(
    holds: bool,
    setting: &'static str,
    problem: &'static str,
) -> Result<(), ConfigError> {
    if holds { Ok(()) } else { Err(ConfigError::Setting { setting, problem }) }
}

/// Why a machine cannot be restored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RestoreError {
    /// The configuration is at fault.
    #[error(transparent)]
    Config(#[from] ConfigError),
    /// The store is at fault.
    #[error(transparent)]
    Store(#[from] StoreError),
}
