//! Whether an agent has dealt with all that belfry has given it, or never will.

use std::time::Duration;

use super::postroom::Mailbox;
use super::{Fleet, Job};
use crate::model::evidence::newest;
use crate::model::fold::Life;
use crate::model::lifecycle::{has_rested, last_work};
use crate::model::recent_mail::Update;
use crate::model::{Basis, History, Reason, Record, Says, State, Time, age};
use crate::store::entry::QueueEntry;
use crate::store::recent_mail;

/// An agent CLI looks idle until it submits the prompt on its command line, which Codex has taken
/// 18 seconds to do on a busy machine. If it has not done so by now, that was no prompt.
const FIRST_PROMPT: Duration = Duration::from_secs(60);

impl Fleet {
    pub(super) fn is_settled(&self, record: &Record, history: &History, now: Time) -> bool {
        let Some(mailbox) = self.mailboxes.get(&record.id) else { return true };
        if mailbox.entries.iter().any(QueueEntry::is_pressing) {
            return false;
        }
        let (recent_mail, is_cli) = (&mailbox.recent_mail, record.cli.is_some());
        let mut given = if is_cli { recent_mail.delivered } else { recent_mail.work };
        if let Some(spawned) = recent_mail.spawned.filter(|_| is_cli && record.is_present()) {
            let has_begun = history.prompted.max(last_work(&history.evidence)) > Some(spawned);
            if !has_begun && age(spawned, now) < FIRST_PROMPT {
                return false;
            }
            given = given.max(history.prompted);
        }
        given
            .filter(|&at| Some(at) >= record.started() && !matches!(record.life(), Life::Gone(_)))
            .is_none_or(|at| {
                has_rested(&history.evidence, at) || cleared(record, history) > Some(at)
            })
    }

    /// Ends the turns that Escape, a failure or `/clear` cut short, which no hook need say.
    /// Otherwise the reply to the next mail would go to the sender of the last too.
    pub(super) fn end_interrupted_turns(&mut self) {
        let owing = self.mailboxes.iter().filter(|(_, own)| own.recent_mail.turn.is_some());
        let cut = |(&id, own): (_, &Mailbox)| {
            let agent = self.snapshot.get(id)?;
            let failed = (agent.row.state, agent.row.basis) == (State::Error, Basis::Transcript);
            let is_cut = failed || agent.row.reason == Some(Reason::Interrupted);
            let escape = is_cut.then_some(agent.since);
            let at = escape.max(cleared(self.registry.get(id)?, self.memory.histories.get(&id)?));
            at.filter(|&at| own.recent_mail.is_cut_by(at)).map(|at| (id, at))
        };
        for (id, at) in owing.filter_map(cut).collect::<Vec<_>>() {
            let result = recent_mail::update(&self.store, id, &[Update::TurnCut(at)]);
            self.note(Job::InterruptedTurns, result.err());
            self.load_mailbox(id);
        }
    }
}

/// When its conversation began, and so any turn in the last one ended. Where a prompt opens a
/// conversation that says nothing, since the prompt may be the very mail in question.
fn cleared(record: &Record, history: &History) -> Option<Time> {
    let opened = newest(&history.evidence, |item| item.says == Says::Opened)?;
    (!record.cli()?.opens_with_a_prompt()).then_some(opened.at)
}
