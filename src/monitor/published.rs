//! Writes what the monitor knows to the files that commands read, when it has changed.

use std::hash::{BuildHasher, Hash};
use std::time::{Duration, Instant};

use serde::Serialize;

use crate::error::Result;
use crate::fleet::Fleet;
use crate::model::Snapshot;
use crate::os::Stamp;
use crate::render;
use crate::store::Store;
use crate::store::derived::{self, Derived};

/// A burst of events is written out a few times a second, not once for each.
const BETWEEN_SAVES: Duration = Duration::from_millis(50);

#[derive(Default)]
pub(super) struct Published {
    /// Hashes of what was written, since copies would be a fifth of the monitor's own memory.
    snapshot: Option<u64>,
    memory: Option<u64>,
    segment: Option<u64>,
    /// The snapshot's file as it was written.
    stamp: Option<Stamp>,
    logged: Vec<String>,
    saved: Option<Instant>,
    behind: bool,
}

impl Published {
    pub fn is_due(&mut self) -> bool {
        self.behind = self.saved.is_some_and(|at| at.elapsed() < BETWEEN_SAVES);
        !self.behind
    }

    /// Whether a save has been put off.
    pub fn is_behind(&self) -> bool {
        self.behind
    }

    pub fn has_stood_for(&self, span: Duration) -> bool {
        self.saved.is_some_and(|at| at.elapsed() >= span)
    }

    /// Has everything written again if someone has deleted or damaged the snapshot.
    pub fn verify(&mut self, store: &Store) {
        if self.stamp != Stamp::of(&derived::path::<Snapshot>(store))
            && derived::check_formats(store).is_ok()
        {
            (self.snapshot, self.memory, self.segment) = (None, None, None);
        }
    }

    pub fn save(&mut self, fleet: &Fleet) -> Result<()> {
        if !fleet.is_ready {
            return Ok(());
        }
        let (store, snapshot, memory) = (&fleet.cx.store, &fleet.snapshot, fleet.status.memory());
        self.behind = false;
        for warning in snapshot.warnings.iter().filter(|warning| !self.logged.contains(warning)) {
            super::log::log(format_args!("warning: {warning}"));
        }
        self.logged.clone_from(&snapshot.warnings);
        let segment = render::segment::for_commands(snapshot, fleet.observer.seen().options());
        let changed = update(store, &mut self.memory, memory)?
            | update(store, &mut self.segment, &segment)?
            | update(store, &mut self.snapshot, snapshot)?;
        if changed {
            self.saved = Some(Instant::now());
            self.stamp = Stamp::of(&derived::path::<Snapshot>(store));
        }
        Ok(())
    }
}

fn update<T>(store: &Store, written: &mut Option<u64>, new: &T) -> Result<bool>
where
    T: Derived + Serialize + Hash,
{
    let hash = Some(foldhash::quality::FixedState::default().hash_one(new));
    if *written == hash {
        return Ok(false);
    }
    *written = None;
    derived::save(store, new)?;
    *written = hash;
    Ok(true)
}
