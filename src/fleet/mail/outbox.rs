//! The mailboxes together with the memory of what belfry has put into them.

use super::inputs::Inputs;
use crate::error::{Error, Result};
use crate::fleet::mailboxes::Mailboxes;
use crate::model::MailMemory;
use crate::os::Durability;
use crate::store::{Store, derived};

pub struct Outbox {
    pub mailboxes: Mailboxes,
    pub memory: MailMemory,
    /// The memory as it is on disk, if it is there.
    saved: Option<MailMemory>,
}

impl Outbox {
    pub fn new(store: &Store) -> Self {
        Self { mailboxes: Mailboxes::new(store), memory: MailMemory::default(), saved: None }
    }

    pub fn load(&mut self, store: &Store) -> Result<()> {
        self.mailboxes.load_all();
        self.memory = derived::mail_memory(store).or_else(Error::unless_too_new)?;
        self.saved = Some(self.memory.clone());
        Ok(())
    }

    /// Saves the memory if it has changed, or its file has gone.
    pub fn save(&mut self, store: &Store, durability: Durability) -> Result<()> {
        if self.saved.as_ref() != Some(&self.memory) || !derived::path::<MailMemory>(store).exists()
        {
            let save =
                if durability == Durability::Synced { derived::save_synced } else { derived::save };
            save(store, &self.memory)?;
            self.saved = Some(self.memory.clone());
        }
        Ok(())
    }

    /// For before mail is posted, so that no crash can double it. A notice is known by the time at
    /// which its state began, so that is saved too.
    pub fn commit(&mut self, Inputs { cx, status, .. }: Inputs) -> Result<()> {
        self.save(&cx.store, Durability::Synced)?;
        status.save(&cx.store)
    }

    /// Withdraws the notices whose cause has cleared. One that is on its way, or cannot be moved
    /// just now, is tried again in the next round.
    pub fn withdraw_outdated(&mut self) -> Result<()> {
        for id in self.memory.withdrawn.clone() {
            // It may have gone on to its orchestrator's successor.
            let holder = self
                .mailboxes
                .iter()
                .map(|(own, _)| own)
                .find(|&own| self.mailboxes.is_open(own, id));
            holder.map_or(Ok(()), |mailbox| self.mailboxes.withdraw(mailbox, id))?;
            if holder.is_none_or(|mailbox| !self.mailboxes.is_open(mailbox, id)) {
                self.memory.withdrawn.remove(&id);
            }
        }
        Ok(())
    }
}
