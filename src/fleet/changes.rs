//! Applies the changes that commands have left in the store, and removes each one last.

use std::collections::HashSet;
use std::time::Duration;

use super::{Fleet, Job};
use crate::error::{Error, Kind, Result};
use crate::model::reply::Reply;
use crate::model::{AgentId, Message, MessageId, Record, Time, age};
use crate::os::file;
use crate::os::lock::Lock;
use crate::store::change::{self, Change, Trust};
use crate::store::{mailbox, reader, recent_mail, rejected};

const PATIENCE: Duration = Duration::from_secs(120);

impl Fleet {
    /// True if a status file was written.
    pub(super) fn apply_changes(&mut self, lock: &Lock, now: Time) -> bool {
        let (mut reported, mut faults) = (false, Vec::new());
        for trust in [Trust::Verified, Trust::Unverified] {
            for path in
                change::pending(&self.store, trust).map_err(|e| faults.push(e)).unwrap_or_default()
            {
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
                    // Its conversation may yet prove to be an agent's.
                    Ok(Some(Change::Reply(reply)))
                        if self.writer(&reply).is_none()
                            && age(reply.first.time(), now) < PATIENCE =>
                    {
                        Ok(())
                    }
                    Ok(Some(change)) => {
                        reported |= matches!(change, Change::Report(_));
                        self.apply(change, lock).and_then(|()| file::remove(&path))
                    }
                    Err(error) if error.kind == Kind::Corrupt => {
                        rejected::reject(&self.store, &path, &error, now)
                    }
                    Err(error) => Err(error),
                };
                faults.extend(result.err());
            }
        }
        self.note(Job::Changes, faults);
        reported
    }

    fn apply(&mut self, change: Change, lock: &Lock) -> Result<()> {
        lock.keep();
        match change {
            Change::Mail(messages) => {
                messages.iter().inspect(|_| lock.keep()).try_for_each(|message| self.post(message))
            }
            Change::Reply(reply) => self.route(reply),
            Change::Receipt { mailbox, ids } => self.receive(mailbox, &ids),
            Change::Report(report) => report.write_in(&self.store.status_dir(), true).map(drop),
            Change::Mark { agent, mark, at } => {
                self.memory.histories.entry(agent).or_default().mark(mark, at);
                Ok(())
            }
        }
    }

    fn writer(&self, reply: &Reply) -> Option<&Record> {
        let by_conversation =
            || self.registry.agents.iter().find(|r| r.conversation() == Some(&reply.conversation));
        reply.agent.and_then(|id| self.registry.get(id)).or_else(by_conversation)
    }

    /// The reply of a conversation that is no agent's, such as an agent's own child, is not mail.
    fn route(&mut self, reply: Reply) -> Result<()> {
        let Some(writer) = self.writer(&reply) else { return Ok(()) };
        let recent_mail = recent_mail::unanswered(&self.store, reply.recent_mail.clone())
            .given(writer.signal.as_ref());
        let reply = Reply { recent_mail, ..reply };
        let mut mail = match self.settings.mail.route_replies {
            true => reply.mail(&self.registry, writer, mailbox::room_check(&self.store)),
            false => reply.as_answer(&self.registry, writer),
        };
        for message in &mut mail {
            reply.recent_mail.stamp(message, self.settings.mail.hop_limit);
            self.post(message)?;
        }
        Ok(())
    }

    fn receive(&mut self, mailbox: AgentId, ids: &[MessageId]) -> Result<()> {
        let mut entries = mailbox::entries(&self.store, mailbox)?;
        let ids: HashSet<_> = ids.iter().collect();
        entries.retain(|entry| ids.contains(&entry.id));
        reader::confirm(&self.store, &reader::skim(&self.store, &entries))?;
        self.load_mailbox(mailbox);
        Ok(())
    }

    /// Anything in a sandbox can write `incoming/`, so it gets no more than an agent may do.
    fn check(&self, change: &Change) -> Result<()> {
        match change {
            Change::Mail(messages) => {
                messages.iter().try_for_each(Message::check_unverified)?;
                mailbox::room_check(&self.store)(messages)
            }
            Change::Receipt { mailbox: AgentId::ADMIN, .. } => {
                Err(Error::failed("a sandbox cannot mark the person's mail as read"))
            }
            Change::Report(report) if report.name.is_reserved() => {
                Err(Error::failed(format!("{} is a reserved name", report.name)))
            }
            Change::Mark { .. } => Err(Error::failed("only the person can mark an agent")),
            Change::Reply(_) => Err(Error::failed("only a hook can report a reply")),
            Change::Receipt { .. } | Change::Report(_) => Ok(()),
        }
    }
}
