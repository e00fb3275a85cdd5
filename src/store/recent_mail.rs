//! What an agent has read lately, which hooks, commands and the monitor all change.
//!
//! A hook may not wait for a lock, and no change may be lost. So each writer leaves its change as
//! a file beside `recent_mail`, and whoever gets the lock at once merges all that are there. Readers
//! merge in their heads what is left.

use std::path::PathBuf;
use std::time::Duration;

use super::folder::Store;
use super::json::{read_json, write_json};
use super::{doorbell, mailbox};
use crate::error::Result;
use crate::model::recent_mail::Update;
use crate::model::{AgentId, MailState, MessageId, RecentMail};
use crate::os::{Durability, Lock, Stamp, file};

const UPDATE: &str = "update-";

pub fn read(store: &Store, mailbox: AgentId) -> RecentMail {
    merged(store, mailbox).0
}

pub fn update(store: &Store, mailbox: AgentId, updates: &[Update]) -> Result<()> {
    let (old, unmerged) = merged(store, mailbox);
    let mut new = old.clone();
    updates.iter().for_each(|update| new.apply(update));
    if new == old {
        return Ok(());
    }
    // It sorts after those that its writer has seen, whatever the clock says.
    let last = unmerged.last().and_then(|path| path.to_str()?.rsplit('-').next()?.parse().ok());
    let fresh = MessageId::fresh(crate::os::now());
    let id = last.map_or(fresh, |last| fresh.max(MessageId::about(last, &fresh.to_string())));
    let own = store.mailbox_path(mailbox, &format!("{UPDATE}{id}"));
    write_json(&own, &updates, Durability::Unsynced)?;
    if let Ok(_lock) = Lock::take(&store.mailbox_path(mailbox, "intake.lock"), Duration::ZERO) {
        let (recent_mail, merged) = merged(store, mailbox);
        write_json(&store.mailbox_path(mailbox, "intake"), &recent_mail, Durability::Unsynced)?;
        merged.iter().try_for_each(|path| file::remove(path))?;
    }
    doorbell::ring_for_mail(store, mailbox);
    Ok(())
}

/// Recent mail without the letters that have had their answers.
pub fn unanswered(store: &Store, mut recent_mail: RecentMail) -> RecentMail {
    recent_mail
        .letters
        .retain(|letter| mailbox::closed_path(store, MailState::Delivered, letter.id).exists());
    recent_mail
}

/// The recent mail, and the files of the updates that went into it. None of them is synced, so a
/// power cut may have left any empty.
fn merged(store: &Store, mailbox: AgentId) -> (RecentMail, Vec<PathBuf>) {
    let (dir, path) = (store.mailbox_path(mailbox, ""), store.mailbox_path(mailbox, "intake"));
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::time::at;
    use crate::model::{Message, Recipient};

    #[test]
    fn of_many_changes_at_once_none_is_lost_and_none_waits_for_the_lock() {
        let home = tempfile::tempdir().unwrap();
        let (store, mailbox) = (Store::at(home.path().into()).unwrap(), AgentId::ADMIN);
        let read_one = || {
            let message =
                Message::notice(MessageId::fresh(at(0)), Recipient::admin(), "T", "x".into());
            update(&store, mailbox, &[Update::read([message].iter(), at(1))]).unwrap();
        };
        std::thread::scope(|scope| {
            for _ in 0..6 {
                scope.spawn(|| (0..10).for_each(|_| read_one()));
            }
        });
        let _held =
            Lock::take(&store.mailbox_path(mailbox, "intake.lock"), Duration::ZERO).unwrap();
        read_one();
        assert_eq!(read(&store, mailbox).letters.len(), 61);
    }
}
