//! Applies the changes that commands have left in the store, and removes each one last.

use super::Fleet;
use crate::error::{Error, Kind, Result};
use crate::model::id::{AgentId, MessageId};
use crate::model::mail::{MailState, Message};
use crate::model::time::Time;
use crate::os::file;
use crate::os::lock::Lock;
use crate::store::change::{self, Change, Trust};

impl Fleet {
    /// True if a status file was written.
    pub(super) fn apply_changes(&mut self, _: &Lock, now: Time) -> bool {
        let (mut reported, mut faults) = (false, Vec::new());
        for trust in [Trust::Verified, Trust::Unverified] {
            for path in self.store.pending(trust).map_err(|e| faults.push(e)).unwrap_or_default() {
                let checked = |change: Change| match trust {
                    Trust::Verified => Ok(change),
                    Trust::Unverified => {
                        self.check(&change).map(|()| change).map_err(|e| Error::in_file(&path, e))
                    }
                };
                let result = match change::read(&path, trust)
                    .and_then(|read| read.map(checked).transpose())
                {
                    Ok(None) => Ok(()),
                    Ok(Some(change)) => {
                        reported |= matches!(change, Change::Report(_));
                        self.apply(change).and_then(|()| file::remove(&path))
                    }
                    Err(error) if error.kind == Kind::Corrupt => {
                        self.store.reject(&path, &error, now)
                    }
                    Err(error) => Err(error),
                };
                faults.extend(result.err());
            }
        }
        self.note("changes", faults);
        reported
    }

    fn apply(&mut self, change: Change) -> Result<()> {
        match change {
            Change::Mail(messages) => messages.iter().try_for_each(|message| self.post(message)),
            Change::Receipt { mailbox, ids } => self.receive(mailbox, &ids),
            Change::Report(report) => report.write_in(&self.store.status_dir(), true).map(drop),
            Change::Mark { agent, mark, at } => {
                self.memory.tracks.entry(agent).or_default().mark(mark, at);
                Ok(())
            }
        }
    }

    fn receive(&mut self, mailbox: AgentId, ids: &[MessageId]) -> Result<()> {
        for slip in self.store.slips(mailbox)?.into_iter().filter(|slip| ids.contains(&slip.id)) {
            if let Some(message) = self.store.message(slip)? {
                self.store.close(slip, &message, MailState::Delivered)?;
            }
        }
        self.load_mailbox(mailbox);
        Ok(())
    }

    /// Anything in a sandbox can write `incoming/`, so it gets no more than an agent may do.
    fn check(&self, change: &Change) -> Result<()> {
        match change {
            Change::Mail(messages) => {
                messages.iter().try_for_each(Message::check_unverified)?;
                self.store.check_room(messages)
            }
            Change::Receipt { mailbox: AgentId::ADMIN, .. } => {
                Err(Error::failed("a sandbox cannot mark the person's mail as read"))
            }
            Change::Report(report) if report.name.is_reserved() => {
                Err(Error::failed(format!("{} is a reserved name", report.name)))
            }
            Change::Mark { .. } => Err(Error::failed("only the person can mark an agent")),
            Change::Receipt { .. } | Change::Report(_) => Ok(()),
        }
    }
}
