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
    hashes: Hashes,
    /// The snapshot's file as it was written.
    stamp: Option<Stamp>,
    logged: Vec<String>,
    saved: Option<Instant>,
    memory_saved: Option<Instant>,
    behind: bool,
}

/// Of what was last written, since a copy of each would double its memory.
#[derive(Default)]
struct Hashes {
    snapshot: Option<u64>,
    memory: Option<u64>,
    segment: Option<u64>,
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

    /// The same of the agents' evidence, states and bells alone.
    pub fn memory_has_stood_for(&self, span: Duration) -> bool {
        self.memory_saved.is_some_and(|at| at.elapsed() >= span)
    }

    /// Has everything written again if someone has deleted or damaged the snapshot.
    pub fn verify(&mut self, store: &Store) {
        if self.stamp != Stamp::of(&derived::path::<Snapshot>(store))
            && derived::check_formats(store).is_ok()
        {
            self.hashes = Hashes::default();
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
        // A name's own hash ignores its case.
        let names = Vec::from_iter(snapshot.agents.iter().map(|agent| agent.row.name.as_str()));
        let has_news = update(store, memory, hash(memory), &mut self.hashes.memory)?;
        if has_news {
            self.memory_saved = Some(Instant::now());
        }
        let changed = has_news
            | update(store, &segment, hash(&segment), &mut self.hashes.segment)?
            | update(store, snapshot, hash((snapshot, names)), &mut self.hashes.snapshot)?;
        if changed {
            self.saved = Some(Instant::now());
            self.stamp = Stamp::of(&derived::path::<Snapshot>(store));
        }
        Ok(())
    }
}

fn hash(value: impl Hash) -> u64 {
    foldhash::quality::FixedState::default().hash_one(value)
}

fn update<T>(store: &Store, new: &T, hash: u64, written: &mut Option<u64>) -> Result<bool>
where
    T: Derived + Serialize,
{
    if *written == Some(hash) {
        return Ok(false);
    }
    *written = None;
    derived::save(store, new)?;
    *written = Some(hash);
    Ok(true)
}
