//! Works out who is where, in the order in which each step needs the last, and saves that.

use std::time::Duration;

use super::{Access, Fleet, Job, Reread};
use crate::error::{Kind, Result};
use crate::model::team::Leads;
use crate::model::{Registry, Time};
use crate::os::file::Stamp;
use crate::os::lock::Lock;
use crate::store::rejected;

/// The registry file as it was last read or written.
#[derive(Default)]
pub(super) struct OnDisk {
    stamp: Option<Stamp>,
    registry: Registry,
}

impl Fleet {
    /// Brings the registry into line with the panes and files, and applies what is pending.
    pub fn reconcile(&mut self, reread: &Reread, now: Time) -> Result<()> {
        match self.lock() {
            Ok(lock) => self.reconcile_with(lock.as_ref(), reread, now),
            // States can still be shown from a state folder that cannot be written.
            Err(error) => self.reconcile_with(None, reread, now).and(Err(error)),
        }
    }

    pub(super) fn lock(&self) -> Result<Option<Lock>> {
        // Waiting again for a holder that is suspended would hold up every round.
        let take = || match self.has_fault(Job::Store) {
            true => self.store.lock_within(Duration::ZERO),
            false => self.store.lock(),
        };
        (self.access > Access::Read).then(take).transpose()
    }

    pub(super) fn reconcile_with(
        &mut self,
        lock: Option<&Lock>,
        reread: &Reread,
        now: Time,
    ) -> Result<()> {
        self.load_registry(lock, now)?;
        if self.store.check_in_sight().is_ok() {
            self.follow_seats(now);
            self.seat_occupants(now);
            self.follow_pane_ends(now);
        }
        self.join_orch(now);
        self.find_orchestrator_windows(now);
        let reported = lock.is_some_and(|lock| self.apply_changes(lock, now));
        self.join_statuses(if reported { &Reread::All } else { reread }, now);
        let signals = self.read_signals(lock, now);
        self.join_beads(now);
        self.retire(now);
        self.rename_lapsed();
        self.read_agent_files(now);
        self.read_screens();
        if *reread == Reread::All {
            self.prune_talks(now);
        }
        let rejections = rejected::rejections(&self.store, now - self.settings.forget);
        self.faults.insert(Job::Rejected, rejections.unwrap_or_else(|error| vec![error.message]));

        let leads = Leads::of(&self.registry);
        let above = |record| leads.above(record).map(|lead| lead.id);
        self.leads = self.registry.agents.iter().filter_map(|r| Some((r.id, above(r)?))).collect();

        let Some(lock) = lock else { return Ok(()) };
        self.save_registry(lock)?;
        self.pass_signals_on(signals, lock, now);
        self.tend_mail(lock, now);
        self.bind_talks();
        Ok(())
    }

    /// Reads the file if someone else has written it. One that is lost is left to be written
    /// again from memory.
    fn load_registry(&mut self, lock: Option<&Lock>, now: Time) -> Result<()> {
        let path = self.store.registry_path();
        let stamp = Stamp::of(&path);
        if stamp.is_some() && stamp != self.on_disk.stamp {
            match self.store.registry() {
                Ok(registry) => {
                    self.registry.clone_from(&registry);
                    self.on_disk = OnDisk { stamp, registry };
                }
                Err(error)
                    if error.kind == Kind::Corrupt
                        && self.on_disk.stamp.is_some()
                        && lock.is_some() =>
                {
                    rejected::reject(&self.store, &path, &error, now)?
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// What cannot be saved stays in memory, and is tried again in the next round.
    fn save_registry(&mut self, lock: &Lock) -> Result<()> {
        let path = self.store.registry_path();
        let is_lost = self.on_disk.stamp.is_some() && !path.exists();
        if is_lost || self.on_disk.registry != self.registry {
            self.store.save_registry(&self.registry, lock)?;
            self.on_disk = OnDisk { stamp: Stamp::of(&path), registry: self.registry.clone() };
        }
        Ok(())
    }
}
