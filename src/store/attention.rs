//! What the person has been shown so far. Losing these files costs an alert too many, at worst.

use super::{Store, read_json, write_json};
use crate::error::Result;
use crate::model::alert::Alerted;
use crate::model::jump::LastJump;
use crate::os::file::Durability;

impl Store {
    pub fn alerted(&self) -> Result<Alerted> {
        read_json(&self.path("alerted.json")).map(Option::unwrap_or_default)
    }

    pub fn save_alerted(&self, alerted: &Alerted) -> Result<()> {
        write_json(&self.path("alerted.json"), alerted, Durability::Unsynced)
    }

    pub fn last_jump(&self) -> Result<Option<LastJump>> {
        read_json(&self.path("jump.json"))
    }

    pub fn save_jump(&self, stop: &LastJump) -> Result<()> {
        write_json(&self.path("jump.json"), stop, Durability::Unsynced)
    }
}
