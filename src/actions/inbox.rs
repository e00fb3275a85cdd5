//! Hands a mailbox's mail to a command: claimed first, and delivered once it has been printed.

use std::collections::HashSet;
use std::time::Duration;

use super::caller::{self, Caller};
use super::context::Context;
use super::{declare, look, register};
use crate::error::{Error, Kind, Result};
use crate::fleet::Access;
use crate::model::{AgentId, MailRow, MailState, Message, MessageId};
use crate::os::{FolderWatch, file};
use crate::settings::Settings;
use crate::store::{
    Batch, Change, Depth, QueueEntry, Stage, Trust, change, doorbell, mailbox, reader,
};

/// That many of the longest bodies are 2 MiB.
const READ_AT_ONCE: usize = 8;

pub struct Request<'a> {
    pub name: Option<&'a str>,
    pub at_terminal: bool,
    /// Leave the mail queued.
    pub peek: bool,
    pub wait: bool,
    pub timeout: Option<Duration>,
}

/// Gives `show` the files that cannot be read, and the mail one message at a time. That is
/// delivered once `show` has returned.
pub fn inbox(
    context: &Context,
    request: &Request,
    show: impl FnOnce(&[Error], &mut dyn Iterator<Item = MailRow>) -> Result<()>,
) -> Result<()> {
    let Request { name, at_terminal, peek, wait, timeout } = *request;
    let mailbox = own_mailbox(context, name, at_terminal)?;
    let batch = if wait {
        await_mail(context, mailbox, peek, timeout)
    } else {
        collect(context, mailbox, peek)
    }?;
    let state = if peek { MailState::Queued } else { MailState::Delivered };
    let mut fault = None;
    let whole = batch.mail.iter().map_while(|(entry, _)| {
        mailbox::reread(&context.store, entry.id, Some(*entry))
            .map_err(|error| fault = Some(error))
            .ok()
    });
    show(
        &batch.faults,
        &mut whole.flatten().map(|(message, _)| MailRow::new(message, state, None)),
    )?;
    match fault {
        Some(error) => Err(error),
        None if peek => Ok(()),
        None => confirm(context, mailbox, &batch),
    }
}

/// For mail that the person has seen in the dashboard.
pub fn mark_read(context: &Context, message: &Message) -> Result<()> {
    mailbox::close(&context.store, QueueEntry::queued(message), message, MailState::Delivered)
        .map(drop)
}

/// The mailbox that is named, else the caller's. A script that merely is no agent must
/// not read the person's mail by accident, so that takes a terminal.
fn own_mailbox(context: &Context, name: Option<&str>, at_terminal: bool) -> Result<AgentId> {
    let registry = look::registry(context, Access::TakeSignals)?;
    if let Some(name) = name {
        let mailbox = context.find_mailbox(&registry, name)?;
        return registry
            .get(mailbox)
            .map_or(Ok(()), |owner| register::check_is_here(&owner.name))
            .map(|()| mailbox);
    }
    match Caller::identify(&registry)? {
        Caller::Agent(record) => Ok(record.id),
        Caller::Named(name) => context.find_mailbox(&registry, name.as_str()),
        Caller::Person if at_terminal => Ok(AgentId::ADMIN),
        Caller::Person | Caller::Stranger => {
            Err(caller::nameless("`belfry inbox NAME` (ADMIN for the person)"))
        }
    }
}

/// The queued mail, urgent first, with only the start of each body.
fn collect(context: &Context, mailbox: AgentId, peek: bool) -> Result<Batch> {
    let entries = mailbox::entries(&context.store, mailbox)?;
    if entries.iter().any(QueueEntry::is_abandoned)
        && let Ok(lock) = context.store.lock()
    {
        mailbox::recover(&context.store, &entries, &lock)?;
    }
    let mut entries = reader::deliverable(&context.store, mailbox)?;
    let receipted = receipted(context);
    entries.retain(|entry| !receipted.contains(&entry.id));
    let mut batch = Batch::default();
    for entries in entries.chunks(READ_AT_ONCE) {
        let claimed = (!peek).then(|| reader::claim(&context.store, entries)); // A sandbox reads without claiming, and leaves a receipt.

        let claimed =
            claimed.filter(|claimed| !matches!(claimed, Err(error) if error.kind == Kind::Denied));
        batch.add_abridged(claimed.unwrap_or_else(|| Ok(reader::peek(&context.store, entries)))?);
    }
    Ok(batch)
}

/// Waits until there is some mail.
fn await_mail(
    context: &Context,
    mailbox: AgentId,
    peek: bool,
    timeout: Option<Duration>,
) -> Result<Batch> {
    let queue = mailbox::queue_dir(&context.store, mailbox);
    // A sandbox can do neither, and is served by polling.
    file::create_private_dir(&queue).ok();
    let watch = FolderWatch::new(&[&queue], timeout);
    // Under `max_working`, the monitor says whose turn it is.
    let is_limited = mailbox != AgentId::ADMIN
        && Settings::load().is_ok_and(|settings| settings.mail.max_working > 0);
    let permit = reader::permit_path(&context.store, mailbox);
    let mut listening = is_limited
        && file::remove(&permit)
            .and_then(|()| reader::listen(&context.store, mailbox, true))
            .is_ok();
    let must_wait = || std::fs::remove_file(&permit).is_err() && context.store.has_monitor();
    let takes_turns = listening;
    loop {
        let batch = if takes_turns && must_wait() {
            Batch::default()
        } else {
            collect(context, mailbox, peek)?
        };
        if !batch.mail.is_empty() {
            return Ok(batch);
        }
        listening = listening || reader::listen(&context.store, mailbox, true).is_ok();
        if !watch.wait() {
            return Err(timed_out!("no mail came in time"));
        }
        if reader::deliverable(&context.store, mailbox)?.is_empty() && !context.has_monitor()? {
            look::scan(context, Access::TakeSignals, None)?;
        }
    }
}

/// Marks mail as delivered.
pub(super) fn confirm(context: &Context, mailbox: AgentId, batch: &Batch) -> Result<()> {
    if batch.mail.iter().any(|(entry, _)| entry.stage == Stage::Queued) {
        declare::drop_off(
            context,
            &Change::Receipt { mailbox, ids: batch.messages().map(|message| message.id).collect() },
        )?;
    } else {
        reader::confirm(&context.store, batch)?;
    }
    if !batch.mail.is_empty() {
        doorbell::await_monitor(&context.store, Depth::Files);
    }
    Ok(())
}

/// Mail that a sandbox has read, and whose receipt has not been applied yet.
fn receipted(context: &Context) -> HashSet<MessageId> {
    let ids = |path: std::path::PathBuf| match change::read(&path, Trust::Unverified) {
        Ok(Some(Change::Receipt { mailbox, ids })) if mailbox != AgentId::ADMIN => ids,
        _ => Vec::new(),
    };
    change::pending(&context.store, Trust::Unverified).into_iter().flatten().flat_map(ids).collect()
}
