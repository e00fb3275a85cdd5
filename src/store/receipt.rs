//! The receipt for mail that begins a turn of which no hook tells: the agent's transcript holds it.
//!
//! The monitor looks just after it has handed mail over, and so does each hook, since a turn may
//! end sooner than that, or begin much later. Whichever claims the mail confirms it.

use super::binding::{self, Once};
use super::entry::{QueueEntry, Stage};
use super::folder::Store;
use super::{claimed, events, mailbox, reader, recent_mail};
use crate::error::Result;
use crate::model::recent_mail::Update;
use crate::model::{AgentId, ConversationKey, Evidence, HookRecord, frame};
use crate::os;

/// Confirms the mail that the end of this event's transcript holds, as a turn that began at the
/// event's time. False while another process is doing so, or some has yet to be logged.
pub fn take(store: &Store, agent: AgentId, event: &HookRecord) -> Result<bool> {
    let (key, at) = (ConversationKey::of(&event.conversation), event.at);
    let mut entries = mailbox::entries(store, agent)?;
    let Some(path) = event.transcript.as_ref().filter(|_| !entries.is_empty()) else {
        return Ok(true);
    };
    let logged = os::file::tail(path)?.replace("\\n", "\n");
    let is_unlogged =
        |entry: &QueueEntry| entry.stage == Stage::Handed(key) && !frame::holds(&logged, entry.id);
    let is_early = entries.iter().any(is_unlogged);
    entries.retain(|entry| frame::holds(&logged, entry.id));
    let mail: Vec<_> = entries.iter().map(|entry| entry.id).collect();
    entries.retain(|entry| !matches!(entry.stage, Stage::Claimed(_)));
    let batch = reader::claim(store, &entries)?;
    let is_all = batch.mail.len() == mail.len();
    if let Some(item) = claimed::evidence_of(&batch) {
        let (name, evidence) = ("MailReceived", Some(Evidence { at, ..item }));
        let begun = HookRecord { name: name.into(), evidence, ..event.clone() };
        let conversation = event.conversation.clone();
        // Mail that is not confirmed comes again, so no fault here may prevent that.
        let noted = events::write(store, &events::slot(key, None, name), &begun)
            .and(binding::note_done(store, key, Once::Reply, None))
            .and(recent_mail::update(
                store,
                agent,
                &[Update::MailBeganTurn { conversation, at, mail }],
            ));
        reader::confirm_as_of(store, &batch, at).and(noted)?;
    }
    Ok(is_all && !is_early)
}
