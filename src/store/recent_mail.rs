//! What an agent has read lately, which hooks, commands and the monitor all change.
//!
//! A hook may not wait for a lock, and no change may be lost. So each writer leaves its change as
//! a file beside `recent_mail`, and whoever gets the lock at once merges all that are there. Readers
//! merge in their heads what is left.

use std::path::PathBuf;
use std::time::Duration;

use super::{Store, read_json, write_json};
use crate::error::Result;
use crate::model::id::{AgentId, MessageId};
use crate::model::mail::MailState;
use crate::model::recent_mail::{RecentMail, Update};
use crate::os::file::{self, Durability, Stamp};
use crate::os::lock::Lock;

const UPDATE: &str = "update-";

impl Store {
    pub fn recent_mail(&self, mailbox: AgentId) -> RecentMail {
        self.merged(mailbox).0
    }

    pub fn update_recent_mail(&self, mailbox: AgentId, updates: &[Update]) -> Result<()> {
        let (old, unmerged) = self.merged(mailbox);
        let mut new = old.clone();
        updates.iter().for_each(|update| new.apply(update));
        if new == old {
            return Ok(());
        }
        // It sorts after those that its writer has seen, whatever the clock says.
        let last = unmerged.last().and_then(|path| path.to_str()?.rsplit('-').next()?.parse().ok());
        let fresh = MessageId::fresh(crate::os::now());
        let id = last.map_or(fresh, |last| fresh.max(MessageId::about(last, &fresh.to_string())));
        let own = self.mailbox_path(mailbox, &format!("{UPDATE}{id}"));
        write_json(&own, &updates, Durability::Unsynced)?;
        if let Ok(_lock) = Lock::take(&self.mailbox_path(mailbox, "intake.lock"), Duration::ZERO) {
            let (recent_mail, merged) = self.merged(mailbox);
            write_json(&self.mailbox_path(mailbox, "intake"), &recent_mail, Durability::Unsynced)?;
            merged.iter().try_for_each(|path| file::remove(path))?;
        }
        self.ring_for_mail(mailbox);
        Ok(())
    }

    /// An intake without the letters that have had their answers.
    pub fn unanswered(&self, mut recent_mail: RecentMail) -> RecentMail {
        recent_mail
            .letters
            .retain(|letter| self.closed_path(MailState::Delivered, letter.id).exists());
        recent_mail
    }

    /// The intake, and the files of the updates that went into it. None of them is synced, so a
    /// power cut may have left any empty.
    fn merged(&self, mailbox: AgentId) -> (RecentMail, Vec<PathBuf>) {
        let (dir, path) = (self.mailbox_path(mailbox, ""), self.mailbox_path(mailbox, "intake"));
        loop {
            let stamp = Stamp::of(&path);
            let mut recent_mail: RecentMail = read_json(&path).ok().flatten().unwrap_or_default();
            let names = file::names(&dir).unwrap_or_default().into_iter();
            let paths: Vec<_> =
                names.filter(|name| name.starts_with(UPDATE)).map(|name| dir.join(name)).collect();
            let updates = paths.iter().filter_map(|path| read_json::<Vec<Update>>(path).ok()?);
            updates.flatten().for_each(|update| recent_mail.apply(&update));
            if Stamp::of(&path) == stamp {
                return (recent_mail, paths);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::mail::{Message, Recipient};
    use crate::model::time::at;

    #[test]
    fn of_many_changes_at_once_none_is_lost_and_none_waits_for_the_lock() {
        let home = tempfile::tempdir().unwrap();
        let (store, mailbox) = (Store::at(home.path().into()).unwrap(), AgentId::ADMIN);
        let read_one = || {
            let message =
                Message::notice(MessageId::fresh(at(0)), Recipient::admin(), "T", "x".into());
            store.update_recent_mail(mailbox, &[Update::read([message].iter(), at(1))]).unwrap();
        };
        std::thread::scope(|scope| {
            for _ in 0..6 {
                scope.spawn(|| (0..10).for_each(|_| read_one()));
            }
        });
        let _held =
            Lock::take(&store.mailbox_path(mailbox, "intake.lock"), Duration::ZERO).unwrap();
        read_one();
        assert_eq!(store.recent_mail(mailbox).letters.len(), 61);
    }
}
