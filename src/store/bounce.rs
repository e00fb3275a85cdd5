//! Gives up mail that has no reader, and tells its sender.

use super::entry::QueueEntry;
use super::folder::Store;
use super::mailbox;
use crate::error::Result;
use crate::model::{AgentId, MailKind, MailState, Message, MessageId, Recipient, Registry, text};

/// Returns the mailbox that was told so. A sender on another host is told there, by the receipt.
pub fn bounce(
    store: &Store,
    entry: QueueEntry,
    message: &Message,
    registry: &Registry,
) -> Result<Option<AgentId>> {
    give_up(
        store,
        entry,
        message,
        registry,
        &format!("{} went away before reading this", message.to),
    )
}

/// The same for mail that was offered over a link that is no more.
pub fn abandon(
    store: &Store,
    entry: QueueEntry,
    message: &Message,
    registry: &Registry,
) -> Result<Option<AgentId>> {
    let why = format!(
        "The host of {} was removed with no receipt for this, which may still be read there",
        message.to
    );
    give_up(store, entry, message, registry, &why)
}

fn give_up(
    store: &Store,
    entry: QueueEntry,
    message: &Message,
    registry: &Registry,
    why: &str,
) -> Result<Option<AgentId>> {
    let sender = message
        .sender
        .filter(|_| message.kind == MailKind::Letter && message.came_from.is_none())
        .map(|id| {
            let record = registry.get(id).filter(|record| !record.is_gone_for_good());
            record.map_or_else(Recipient::admin, |record| Recipient::new(&record.name, id))
        });
    let told = sender.as_ref().map(|sender| sender.mailbox);
    if let Some(sender) = sender {
        let body = format!(
            "{why}: {}\n`belfry messages show {}` has all of it.",
            text::summary(&message.body),
            message.id
        );
        let id = MessageId::about(message.id, "undeliverable");
        mailbox::post(
            store,
            &Message {
                reply_to: Some(message.id),
                ..Message::notice(id, sender, "UNDELIVERABLE", body)
            },
        )?;
    }
    mailbox::close(store, entry, message, MailState::Undeliverable)?;
    Ok(told)
}
