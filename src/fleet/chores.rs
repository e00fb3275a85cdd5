//! Takes `--lifecycle` agents through RESTORE and DISTILL.

use std::time::Duration;

use super::notices::was_named;
use super::{Fleet, Job};
use crate::error::Result;
use crate::model::lifecycle::{self, Lifecycle, Step, Task};
use crate::model::{
    AgentId, AgentName, MailKind, MailState, Message, MessageId, Priority, Recipient, Record, Time,
    age,
};
use crate::store::entry::Stage;
use crate::store::{mailbox, reader};

const SPAWNING: Duration = Duration::from_secs(10);

impl Fleet {
    /// True if anything changed.
    pub(super) fn run_lifecycles(&mut self, now: Time) -> bool {
        let records: Vec<_> = self
            .registry
            .agents
            .iter()
            .filter(|r| r.lifecycle && r.is_present())
            .cloned()
            .collect();
        let (mut changed, mut faults) = (false, Vec::new());
        for record in &records {
            let before = self.lifecycle(record.id).clone();
            faults.extend(self.run_lifecycle(record, now).err());
            changed |= *self.lifecycle(record.id) != before;
        }
        self.note(Job::Lifecycle, faults);
        if changed {
            self.bind_talks();
        }
        changed
    }

    /// Whether an agent has a new context, whose RESTORE has yet to be sent.
    pub(super) fn awaits_restore(&self, record: &Record) -> bool {
        let history = self.memory.histories.get(&record.id);
        record.lifecycle
            && history.is_none_or(|history| history.lifecycle.context != Some(context(record)))
    }

    fn lifecycle(&mut self, id: AgentId) -> &mut Lifecycle {
        &mut self.memory.histories.entry(id).or_default().lifecycle
    }

    fn run_lifecycle(&mut self, record: &Record, now: Time) -> Result<()> {
        self.begin_chore(record, now)?;
        if let Some(step) = self.lifecycle(record.id).step {
            if !step.posted {
                self.post(&self.chore_message(record, step))?;
            }
            let step = Step { posted: true, ..self.defer_to_orchestrator(record, step)? };
            match self.finish_chore(record, step, now)? {
                true => self.lifecycle(record.id).finish(now),
                false => self.lifecycle(record.id).step = Some(step),
            }
        }
        let only = self
            .lifecycle(record.id)
            .step
            .filter(|step| step.task == Task::Restore)
            .map(|step| step.message);
        if self.mailboxes.get(&record.id).and_then(|mailbox| mailbox.gate) != only {
            reader::set_gate(&self.store, record.id, only)?;
            self.load_mailbox(record.id);
        }
        Ok(())
    }

    fn begin_chore(&mut self, record: &Record, now: Time) -> Result<()> {
        // An agent CLI has no context to restore until it has a conversation.
        if record.cli.is_some() && record.conversation().is_none() {
            return Ok(());
        }
        let context = context(record);
        let Some((history, period)) =
            self.memory.histories.get(&record.id).and_then(|t| Some((t, t.period?)))
        else {
            return Ok(());
        };
        let worked = history.lifecycle.last_work(&history.evidence);
        let Some(task) = history.lifecycle.due(
            &context,
            period,
            worked,
            self.settings.lifecycle.distill_after,
            now,
        ) else {
            return Ok(());
        };
        let unread = history.lifecycle.step.filter(|step| self.is_open(record.id, step.message));
        // `spawn` names an agent just before it has a process, which may be quick to read its mail.
        let was_spawning =
            history.lifecycle.context.as_deref().is_some_and(|old| old.trim().is_empty())
                && record.cli.is_none()
                && (history.lifecycle.since.zip(record.pane.as_ref()))
                    .is_some_and(|(since, pane)| age(since, pane.started) < SPAWNING);
        match unread {
            _ if was_spawning => self.lifecycle(record.id).context = Some(context),
            // The last one has not been read, so it serves for this context too.
            Some(step) if step.task == task => self.lifecycle(record.id).context = Some(context),
            _ => {
                unread.map_or(Ok(()), |step| self.withdraw(record.id, step.message))?;
                self.lifecycle(record.id).begin(task, context, MessageId::fresh(now), now);
            }
        }
        self.save_told()
    }

    /// The orchestrator's own RESTORE counts as the one, while belfry's has not been read.
    fn defer_to_orchestrator(&mut self, record: &Record, step: Step) -> Result<Step> {
        let (id, entries) = (record.id, self.entries(record.id));
        let is_unread =
            entries.iter().any(|entry| entry.id == step.message && entry.stage == Stage::Queued);
        if step.task != Task::Restore || !is_unread || entries.len() == 1 {
            return Ok(step);
        }
        let batch = reader::skim(&self.store, entries);
        let is_restore = |message: &&Message| {
            message.topic.as_ref().is_some_and(|topic| topic.is(Task::Restore.topic()))
        };
        // One that wakes nobody would keep all other mail waiting.
        let can_wake = |message: &&Message| message.priority != Priority::Low && !message.parked;
        // A worker's RESTORE is its answer to its own, and no instruction.
        let is_from_above =
            |message: &&Message| [Some(AgentId::ADMIN), self.lead_of(id)].contains(&message.sender);
        let own = batch
            .messages()
            .filter(is_restore)
            .filter(can_wake)
            .filter(is_from_above)
            .find(|message| message.kind == MailKind::Letter);
        match own.filter(|own| own.id != step.message) {
            Some(own) => self.withdraw(id, step.message).map(|()| Step { message: own.id, ..step }),
            None => Ok(step),
        }
    }

    /// True once the chore has been answered, or its turn has ended.
    fn finish_chore(&mut self, record: &Record, step: Step, now: Time) -> Result<bool> {
        if self.is_open(record.id, step.message) {
            return Ok(false);
        }
        let state = mailbox::find_closed(&self.store, step.message)?.map(|(_, state)| state);
        let delivered =
            self.mailboxes.get(&record.id).and_then(|mailbox| mailbox.recent_mail.delivered);
        let evidence =
            self.memory.histories.get(&record.id).map_or(&[][..], |history| &history.evidence);
        let rested = delivered.is_some_and(|at| lifecycle::has_rested(evidence, at));
        let is_read = matches!(state, Some(MailState::Delivered | MailState::Answered));
        if is_read
            && !rested
            && (state == Some(MailState::Delivered)
                || step.task == Task::Distill && record.cli.is_some())
        {
            return Ok(false);
        }
        if let Some(lead) =
            self.orchestrator(record).filter(|_| is_read && step.task == Task::Distill)
        {
            let to = Recipient { for_role: true, ..Recipient::new(&lead.name, lead.id) };
            let body = format!("{} has distilled its context, and is ready to clear.", record.name);
            let id = MessageId::about(step.message, "distilled");
            let priority = if was_named(lead, record) { Priority::Normal } else { Priority::Low };
            self.post(&Message {
                priority,
                sent: now,
                ..Message::notice(id, to, "READY-TO-CLEAR", body)
            })?;
        }
        Ok(true)
    }

    fn chore_message(&self, record: &Record, step: Step) -> Message {
        let lead = self.orchestrator(record);
        let template = self.settings.template(step.task.as_str()).unwrap_or_default();
        let body = crate::settings::fill(template, &record.name, lead.map(|lead| &lead.name));
        Message {
            from: lead.map_or_else(AgentName::belfry, |lead| lead.name.clone()),
            sender: lead.map(|lead| lead.id),
            ..Message::notice(
                step.message,
                Recipient::new(&record.name, record.id),
                step.task.topic(),
                body,
            )
        }
    }
}

/// Names an agent's process and conversation. A new name calls for a RESTORE.
fn context(record: &Record) -> String {
    let process = record.process().map(|process| process.to_string()).unwrap_or_default();
    format!("{process} {}", record.conversation().unwrap_or_default())
}
