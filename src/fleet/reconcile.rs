//! Works out who is where, in the order in which each step needs the last, and saves that.

use super::{Fleet, Powers, Reread};
use crate::error::{Kind, Result};
use crate::model::registry::Registry;
use crate::model::team::Leads;
use crate::model::time::Time;
use crate::os::file::Stamp;
use crate::os::lock::Lock;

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
        (self.powers > Powers::Read).then(|| self.store.lock()).transpose()
    }

    pub(super) fn reconcile_with(
        &mut self,
        lock: Option<&Lock>,
        reread: &Reread,
        now: Time,
    ) -> Result<()> {
        let on_disk = self.load_registry(lock, now)?;
        self.follow_seats(now);
        self.seat_occupants(now);
        self.join_orch(now);
        self.find_orchestrator_windows(now);
        let reported = lock.is_some_and(|lock| self.apply_changes(lock, now));
        self.join_statuses(if reported { &Reread::All } else { reread }, now);
        let signals = self.read_signals(lock, now);
        self.join_beads(now);
        self.retire(now);
        self.read_agent_files(now);
        self.read_screens();
        if *reread == Reread::All {
            self.prune_talks(now);
        }
        let rejections = self.store.rejections(now - self.settings.forget);
        self.faults.insert("rejected", rejections.unwrap_or_else(|error| vec![error.message]));

        let leads = Leads::of(&self.registry);
        let above = |record| leads.above(record).map(|lead| lead.id);
        self.leads = self.registry.agents.iter().filter_map(|r| Some((r.id, above(r)?))).collect();

        let Some(lock) = lock else { return Ok(()) };
        if on_disk.as_ref() != Some(&self.registry) {
            // Should the write fail, the next round starts again from what is on disk.
            self.registry_stamp = None;
            self.store.save_registry(&self.registry, lock)?;
            self.registry_stamp = Some(Stamp::of(&self.store.registry_path()));
        }
        self.pass_signals_on(signals, now);
        self.tend_mail(lock, now);
        self.bind_talks();
        Ok(())
    }

    /// Returns what the file holds, or `None` if it is lost and must be written from memory.
    fn load_registry(&mut self, lock: Option<&Lock>, now: Time) -> Result<Option<Registry>> {
        let path = self.store.registry_path();
        let stamp = Stamp::of(&path);
        let have_copy = self.registry_stamp.is_some_and(|stamp| stamp.is_some());
        if have_copy && stamp.is_none() {
            return Ok(None);
        }
        if self.registry_stamp != Some(stamp) {
            match self.store.registry() {
                Ok(registry) => self.registry = registry,
                Err(error) if error.kind == Kind::Corrupt && have_copy && lock.is_some() => {
                    return self.store.reject(&path, &error, now).map(|()| None);
                }
                Err(error) => return Err(error),
            }
            self.registry_stamp = Some(stamp);
        }
        Ok(Some(self.registry.clone()))
    }
}
