//! Applies the changes that commands have left in the store, and removes each one last.

use std::collections::HashSet;
use std::path::Path;
use std::time::Duration;

use crate::error::{Error, Kind, Result};
use crate::fleet::context::RoundContext;
use crate::fleet::faults::Job;
use crate::fleet::mailboxes::Mailboxes;
use crate::model::{AgentId, Mark, Message, Record, Registry, Reply, Time};
use crate::os::{Lock, file};
use crate::store::{Change, Store, Trust, change, mailbox, reader, recent_mail, rejected};

/// How long a reply waits for its conversation to prove to be an agent's.
const PATIENCE: Duration = Duration::from_secs(120);

/// The changes that are for other owners.
#[derive(Default)]
pub struct Applied {
    pub has_report: bool,
    pub marks: Vec<(AgentId, Mark, Time)>,
}

pub fn apply_all(
    mailboxes: &mut Mailboxes,
    registry: &Registry,
    lock: &Lock,
    cx: &RoundContext,
) -> Applied {
    let (store, mut applied, mut faults) = (&cx.store, Applied::default(), Vec::new());
    let mut apply = |path: &Path, trust| {
        lock.keep();
        match read(path, trust, store) {
            Err(error) if error.kind == Kind::Corrupt => {
                return rejected::reject(store, path, &error, cx.now);
            }
            Err(error) => return Err(error),
            Ok(None) => {}
            Ok(Some(Change::Mail(all))) => mailboxes.post_all(&all, lock)?,
            Ok(Some(Change::Reply(reply))) => match writer(&reply, registry) {
                Some(writer) => mailboxes.post_all(&route(reply, writer, registry, cx), lock)?,
                None if cx.age(reply.first.time()) < PATIENCE => return Ok(()),
                // The reply of an agent's own child, for one, is not mail.
                None => {}
            },
            Ok(Some(Change::Receipt { mailbox, ids })) => {
                let (ids, mut entries) =
                    (HashSet::<_>::from_iter(ids), mailbox::entries(store, mailbox)?);
                entries.retain(|entry| ids.contains(&entry.id));
                reader::confirm(store, &reader::skim(store, &entries))?;
                mailboxes.load(mailbox);
            }
            Ok(Some(Change::Report(report))) => {
                report.write_in(&store.status_dir(), true)?;
                applied.has_report = true;
            }
            Ok(Some(Change::Mark { agent, mark, at })) => applied.marks.push((agent, mark, at)),
        }
        file::remove(path)
    };
    for trust in [Trust::Verified, Trust::Unverified] {
        for path in
            change::pending(store, trust).map_err(|error| faults.push(error)).unwrap_or_default()
        {
            faults.extend(apply(&path, trust).err());
        }
    }
    cx.note(Job::Changes, faults);
    applied
}

fn writer<'a>(reply: &Reply, registry: &'a Registry) -> Option<&'a Record> {
    reply
        .agent
        .and_then(|id| registry.get(id))
        .or_else(|| registry.in_conversation(&reply.conversation))
}

fn route(
    mut reply: Reply,
    writer: &Record,
    registry: &Registry,
    cx: &RoundContext,
) -> Vec<Message> {
    reply.recent_mail =
        recent_mail::unanswered(&cx.store, reply.recent_mail).given(writer.signal.as_ref());
    let mut mail = match cx.settings.mail.route_replies {
        true => reply.mail(registry, writer, mailbox::room_check(&cx.store)),
        false => reply.as_answer(registry, writer),
    };
    mail.iter_mut()
        .for_each(|message| reply.recent_mail.stamp(message, cx.settings.mail.hop_limit));
    mail
}

fn read(path: &Path, trust: Trust, store: &Store) -> Result<Option<Change>> {
    let change = change::read(path, trust)?;
    if let Some(change) = change.as_ref().filter(|_| trust == Trust::Unverified) {
        check(change, store).map_err(|cause| Error::in_file(path, cause))?;
    }
    Ok(change)
}

/// Anything in a sandbox can write `incoming/`, so it gets no more than an agent may do.
fn check(change: &Change, store: &Store) -> Result<()> {
    match change {
        Change::Mail(messages) => {
            messages.iter().try_for_each(Message::check_unverified)?;
            mailbox::room_check(store)(messages)
        }
        Change::Receipt { mailbox: AgentId::ADMIN, .. } => {
            Err(failed!("a sandbox cannot mark the person's mail as read"))
        }
        Change::Report(report) if report.name.is_reserved() => {
            Err(failed!("{} is a reserved name", report.name))
        }
        Change::Report(report) if report.name.host().is_some() => {
            Err(failed!("{} is on another host", report.name))
        }
        Change::Mark { .. } => Err(failed!("only the person can mark an agent")),
        Change::Reply(_) => Err(failed!("only a hook can report a reply")),
        Change::Receipt { .. } | Change::Report(_) => Ok(()),
    }
}
