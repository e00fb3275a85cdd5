//! Ends the turns that were cut short, and has those taken up again that a rate limit ended.

use super::inputs::Inputs;
use crate::error::Result;
use crate::fleet::faults::Job;
use crate::fleet::mailboxes::{Mailbox, Mailboxes};
use crate::model::recent_mail::{Letter, Update};
use crate::model::{Agent, MailKind, Message, MessageId, Reason, Recipient, Row, Snapshot, Time};
use crate::store::{QueueEntry, mailbox, recent_mail};

const RETRY: &str = "RETRY";

/// Ends each turn that was cut short, so that the reply to the next mail does not go to the sender
/// of the last too. True if mail moved.
pub fn end_all(mailboxes: &mut Mailboxes, snapshot: &Snapshot, inputs: Inputs) -> bool {
    let Inputs { cx, registry, status, .. } = inputs;
    let cut = |(id, own): (_, &Mailbox)| {
        own.recent.turn.as_ref()?;
        let agent = snapshot.get(id)?;
        let at = status.turn_cut(registry.get(id)?, agent, cx)?;
        let unheeded =
            own.recent.began_turn().filter(|_| agent.row.reason == Some(Reason::RateLimit));
        own.recent.is_cut_by(at).then(|| (&agent.row, at, unheeded.cloned()))
    };
    let all = Vec::from_iter(mailboxes.iter().filter_map(cut));
    let mut end = |row: &Row, at, unheeded: &Option<Letter>| -> Result<()> {
        unheeded.iter().try_for_each(|letter| mailboxes.post(&reminder(row, letter, at)))?;
        recent_mail::update(&cx.store, row.id, &[Update::TurnCut(at)])
            .map(|()| mailboxes.load(row.id))
    };
    cx.note(
        Job::InterruptedTurns,
        all.iter().filter_map(|(row, at, unheeded)| end(row, *at, unheeded).err()),
    );
    all.iter().any(|(.., unheeded)| unheeded.is_some())
}

/// Asks the agents whose rate limit has reset to carry on, unless mail does. True if it asked any.
pub fn continue_all(
    mailboxes: &mut Mailboxes,
    snapshot: &Snapshot,
    Inputs { cx, .. }: Inputs,
) -> bool {
    let notice = |Agent { row, ended, .. }: &Agent| {
        let at = row.resets_at.filter(|&at| {
            cx.settings.mail.continue_after_limit
                && at <= cx.now
                && ended.is_none()
                && row.host.is_none()
        })?;
        let id = MessageId::of_event(at, &format!("{} {at}", row.id));
        let is_asked = mailboxes.entries(row.id).iter().any(QueueEntry::is_pressing)
            || mailboxes.delivered(row.id) >= Some(at)
            || !matches!(mailbox::find_closed(&cx.store, id), Ok(None));
        let body = "The rate limit that ended your turn has reset. Carry on.".into();
        (!is_asked).then(|| Message::notice(id, Recipient::new(&row.name, row.id), RETRY, body))
    };
    let all = Vec::from_iter(snapshot.agents.iter().filter_map(notice));
    cx.note(Job::Limits, all.iter().filter_map(|message| mailboxes.post(message).err()));
    !all.is_empty()
}

/// The mail is in the agent's conversation, but no model has read it. The reply to this goes where
/// the reply to that would have.
fn reminder(row: &Row, letter: &Letter, sent: Time) -> Message {
    let (id, to) = (MessageId::about(letter.id, RETRY), Recipient::new(&row.name, row.id));
    let body =
        format!("A rate limit ended your turn on message {}. Carry on with your mail.", letter.id);
    Message {
        kind: MailKind::Letter,
        sender: letter.sender,
        wants_reply: letter.wants_reply,
        sent,
        ..Message::notice(id, to, RETRY, body)
    }
}
