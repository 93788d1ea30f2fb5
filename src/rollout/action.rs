//! What an update can do to a VM.

use crate::value::Value;

/// From least to most disruptive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Action {
    None,
    Refresh,
    RestartInPlace,
    Restart,
    Replace,
}

impl Action {
    pub const NAMES: &[&str] = &["NONE", "REFRESH", "RESTART_IN_PLACE", "RESTART", "REPLACE"];
    const ALL: [Self; 5] = [Self::None, Self::Refresh, Self::RestartInPlace, Self::Restart, Self::Replace];

    pub fn named(name: &Value) -> Option<Self> {
        Self::ALL.into_iter().find(|action| name.is(action.name()))
    }

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }
}
