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

/// Confirms the mail that the end of this event's transcript holds, as the start of a turn. False
/// while another process is doing so.
pub fn take(store: &Store, agent: AgentId, event: &HookRecord) -> Result<bool> {
    let (key, at) = (ConversationKey::of(&event.conversation), os::now());
    let mut entries = mailbox::entries(store, agent)?;
    let Some(path) = event.transcript.as_ref().filter(|_| !entries.is_empty()) else {
        return Ok(true);
    };
    let logged = os::file::tail(path)?.replace("\\n", "\n");
    entries.retain(|entry| frame::holds(&logged, entry.id));
    let mail: Vec<_> = entries.iter().map(|entry| entry.id).collect();
    entries.retain(|entry: &QueueEntry| !matches!(entry.stage, Stage::Claimed(_)));
    let batch = reader::claim(store, &entries)?;
    let is_all = batch.mail.len() == mail.len();
    if let Some(item) = claimed::evidence_of(&batch) {
        let (name, evidence) = ("MailReceived", Some(Evidence { at, ..item }));
        let begun = HookRecord { name: name.into(), at, evidence, ..event.clone() };
        let conversation = event.conversation.clone();
        // Mail that is not confirmed comes again, so no fault here may prevent that.
        let noted = events::write(store, &events::slot(key, None, name), &begun)
            .and(binding::note_done(store, key, Once::Reply, None))
            .and(recent_mail::update(
                store,
                agent,
                &[Update::MailBeganTurn { conversation, at, mail }],
            ));
        reader::confirm(store, &batch).and(noted)?;
    }
    Ok(is_all)
}
