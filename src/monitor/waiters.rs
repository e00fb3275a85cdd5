//! The commands that are waiting to see their changes published.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::model::Time;
use crate::store::Depth;

/// Each waits until its file in the doorbell's folder is removed.
#[derive(Default)]
pub struct Waiters(BTreeMap<PathBuf, (Depth, Time)>);

impl Waiters {
    /// False if it is waiting already.
    pub fn add(&mut self, path: &Path, depth: Depth, now: Time) -> bool {
        !self.0.contains_key(path) && self.0.insert(path.into(), (depth, now)).is_none()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Takes those whose changes are in. `has_listed` says whether tmux has answered since a time.
    pub fn take_served(&mut self, has_listed: impl Fn(Time) -> bool) -> Vec<PathBuf> {
        let served = self
            .0
            .extract_if(.., |_, &mut (depth, since)| depth == Depth::Files || has_listed(since));
        served.map(|(path, _)| path).collect()
    }
}
