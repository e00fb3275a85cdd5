//! When agents worked with no monitor to see it. The journal then has only what commands saw.

use super::Store;
use crate::error::{Context, Result};
use crate::model::time::Time;
use crate::os::file::{self, Stamp};

impl Store {
    pub fn note_unwatched(&self) -> Result<()> {
        let path = self.path("unwatched");
        file::overwrite(&path, b"\n").doing("write", &path)
    }

    /// When a turn or a conversation last began with no monitor.
    pub fn last_unwatched(&self) -> Option<Time> {
        Stamp::of(&self.path("unwatched")).map(|stamp| stamp.modified)
    }
}
