//! Claims a batch of mail for an agent CLI, and writes it as its model will read it.

use super::entry::Stage;
use super::folder::Store;
use super::reader::{self, Batch};
use crate::error::Result;
use crate::model::{AgentId, Basis, ConversationKey, Evidence, Message, Priority, Says, frame};
use crate::os;

/// More than this would not fit in one batch in any case.
const MOST_AT_ONCE: usize = 100;

/// Claimed mail, and its text.
#[derive(Default)]
pub struct ClaimedMail {
    pub batch: Batch,
    pub text: Option<String>,
}

impl ClaimedMail {
    /// Claims as much as fits of what is queued, if any of it is at least this pressing. Low
    /// mail rides along.
    pub fn pack(
        store: &Store,
        (mailbox, conversation): (AgentId, ConversationKey),
        least: Priority,
        max_bytes: usize,
        by_reply: bool,
    ) -> Result<Self> {
        let mut entries = reader::deliverable(store, mailbox)?;
        if entries.first().is_none_or(|first| first.priority > least) {
            return Ok(Self::default());
        }
        entries.retain(|entry| entry.priority <= least || entry.priority == Priority::Low);
        entries.truncate(MOST_AT_ONCE);
        let mut batch = match store.check_in_sight() {
            Ok(()) => reader::claim(store, &entries)?, // The monitor cannot see this process, and would take its claim for a dead one's.
            Err(_) => reader::claim_as(store, &entries, Stage::Handed(conversation))?,
        };
        let (text, count) = frame::batch(batch.messages(), max_bytes, by_reply);
        let text = with_own_path(text);
        reader::restage_all(store, &batch.mail.split_off(count), Stage::Queued)?;
        Ok(Self { batch, text: (count > 0).then_some(text) })
    }
}

/// Says where belfry is, if a text asks for it to be run. TPM puts it on no `PATH`, and some CLIs run
/// commands in a login shell, whose `PATH` no hook can know.
pub fn with_own_path(text: String) -> String {
    match text.contains("`belfry ").then(os::child::own_program) {
        Some(Ok(path)) => format!("{text}\nIf `belfry` is not found, it is {}", path.display()),
        _ => text,
    }
}

/// What it says of an agent that this mail has begun its turn.
pub fn evidence_of(batch: &Batch) -> Option<Evidence> {
    let first = batch.messages().next()?;
    let is_lifecycle_task =
        |message: &Message| message.is_lifecycle_task() || message.priority == Priority::Low;
    let says = if batch.messages().all(is_lifecycle_task) { Says::Working } else { Says::Prompted };
    let text =
        format!("mail from {}: {}", first.from, crate::model::text::prefix(&first.body, 512));
    Some(Evidence {
        by_mail: true,
        ..Evidence::new(os::now(), Basis::Hook, says).saying(Some(&text))
    })
}
