//! The version that every stored file and every JSON answer carries.

use serde::{Deserialize, Serialize};

const CURRENT: u32 = 1;

/// Part of the message for a version that this build cannot read.
pub const NEWER: &str = "was written by a newer belfry";

/// Writes the current version, and refuses to read a later one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "u32", into = "u32")]
pub struct Version;

impl TryFrom<u32> for Version {
    type Error = String;

    fn try_from(found: u32) -> Result<Self, String> {
        if found > CURRENT {
            return Err(format!("{NEWER} (format {found}; this one reads format {CURRENT})"));
        }
        Ok(Self)
    }
}

impl From<Version> for u32 {
    fn from(_: Version) -> Self {
        CURRENT
    }
}
