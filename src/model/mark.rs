//! What the person has said about an agent's claim on their attention.

use std::time::Duration;

use serde::{Deserialize, Serialize};

pub const SNOOZE: Duration = Duration::from_secs(15 * 60);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mark {
    SetBell,
    ClearBell,
    Snooze,
    Wake,
    Dismiss,
}
