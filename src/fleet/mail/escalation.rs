//! Tells the person of mail that is stuck: unread for too long, or held by the loop guard.

use std::collections::HashSet;

use super::outbox::Outbox;
use crate::error::Result;
use crate::fleet::context::RoundContext;
use crate::fleet::faults::Job;
use crate::model::time::short;
use crate::model::{AgentId, MailKind, Message, MessageId, Priority, Recipient, Time, text};
use crate::store::{QueueEntry, Stage, mailbox};

const ESCALATED: &str = "ESCALATED";
const LOOP: &str = "LOOP";

/// True if any mail moved.
pub fn escalate(outbox: &mut Outbox, examined: &mut HashSet<MessageId>, cx: &RoundContext) -> bool {
    let before = outbox.mailboxes.entries(AgentId::ADMIN).len();
    let result = tell_of_unread(outbox, examined, cx).and_then(|()| tell_of_loop(outbox, cx));
    cx.note(Job::Escalation, result.err());
    outbox.mailboxes.entries(AgentId::ADMIN).len() != before
}

fn tell_of_unread(
    Outbox { mailboxes, memory, .. }: &mut Outbox,
    examined: &mut HashSet<MessageId>,
    cx: &RoundContext,
) -> Result<()> {
    let read = memory.escalated.iter().filter(|&(&id, &mailbox)| !mailboxes.is_open(mailbox, id));
    for id in Vec::from_iter(read.map(|(&id, _)| id)) {
        mailboxes.withdraw(AgentId::ADMIN, MessageId::about(id, ESCALATED))?;
        memory.escalated.remove(&id);
    }
    let is_overdue = |entry: &&QueueEntry| {
        entry.mailbox != AgentId::ADMIN
            && entry.stage != Stage::Held
            && cx.age(entry.id.time()) >= cx.settings.alerts.escalate
    };

    let overdue: Vec<_> = mailboxes.all_entries().filter(is_overdue).copied().collect();
    for &entry in overdue.iter().filter(|entry| !examined.contains(&entry.id)) {
        // Whoever reads the mailbox reports a file that cannot be read.
        let Ok(Some(message)) = mailbox::read(&cx.store, entry) else { continue };
        let matters = message.priority == Priority::Urgent
            || message.kind == MailKind::Notice && !message.is_lifecycle_task();
        // The host that it was sent on tells of it too, and one notice is enough.
        let matters = matters && message.came_from.is_none();
        if matters && !memory.escalated.contains_key(&message.id) {
            let Message { id, from, to, body, sent, .. } = message;
            let (waited, start) = (short(cx.age(sent)), text::summary(&body));
            let body = format!("{to} has not read this from {from} in {waited}: {start}");
            mailboxes
                .post(&Message { reply_to: Some(id), ..to_person(id, ESCALATED, body, cx.now) })?;
            memory.escalated.insert(id, entry.mailbox);
        }
    }
    *examined = overdue.iter().map(|entry| entry.id).collect();
    Ok(())
}

/// Once for all that is held, however much more joins it.
fn tell_of_loop(Outbox { mailboxes, memory, .. }: &mut Outbox, cx: &RoundContext) -> Result<()> {
    let held = mailboxes.all_entries().filter(|entry| entry.stage == Stage::Held);
    match (held.min_by_key(|entry| entry.id).copied(), memory.loop_notice) {
        (None, Some(notice)) => {
            mailboxes.withdraw(AgentId::ADMIN, notice)?;
            memory.loop_notice = None;
        }
        (Some(first), None) => {
            let Some(Message { from, to, depth, .. }) = mailbox::read(&cx.store, first)? else {
                return Ok(());
            };
            let body = format!(
                "Mail from {from} to {to} is held: it is number {depth} in a row between agents, and hop_limit is {}. \
                 `belfry messages` shows it, and `belfry messages release` lets it go on.",
                cx.settings.mail.hop_limit
            );
            let notice = to_person(first.id, LOOP, body, cx.now);
            mailboxes.post(&notice)?;
            memory.loop_notice = Some(notice.id);
        }
        _ => {}
    }
    Ok(())
}

fn to_person(about: MessageId, topic: &'static str, body: String, sent: Time) -> Message {
    Message {
        sent,
        ..Message::notice(MessageId::about(about, topic), Recipient::admin(), topic, body)
    }
}
