//! Takes `--lifecycle` agents through RESTORE and DISTILL.

use std::time::Duration;

use super::inputs::Inputs;
use super::notices::priority;
use super::outbox::Outbox;
use crate::error::Result;
use crate::fleet::faults::Job;
use crate::fleet::mailboxes::Mailboxes;
use crate::model::lifecycle::{Step, Task, has_rested};
use crate::model::{
    AgentId, AgentName, Lifecycle, MailKind, MailMemory, MailState, Message, MessageId, Priority,
    Recipient, Record, age,
};
use crate::settings::fill;
use crate::store::{Stage, mailbox, reader};

const SPAWNING: Duration = Duration::from_secs(10);

/// True if anything changed.
pub fn run_all(outbox: &mut Outbox, inputs: Inputs) -> bool {
    let (mut changed, mut faults) = (false, Vec::new());
    for record in inputs.registry.present().filter(|record| record.lifecycle) {
        let before = lifecycle(outbox, record).clone();
        faults.extend(run(outbox, record, inputs).err());
        changed |= *lifecycle(outbox, record) != before;
    }
    inputs.cx.note(Job::Lifecycle, faults);
    changed
}

/// Whether an agent has a new context, whose RESTORE has yet to be sent.
pub fn awaits_restore(record: &Record, memory: &MailMemory) -> bool {
    record.lifecycle
        && memory.lifecycles.get(&record.id).is_none_or(|own| own.context != Some(context(record)))
}

fn lifecycle<'a>(outbox: &'a mut Outbox, record: &Record) -> &'a mut Lifecycle {
    outbox.memory.lifecycles.entry(record.id).or_default()
}

fn run(outbox: &mut Outbox, record: &Record, inputs: Inputs) -> Result<()> {
    begin_task(outbox, record, inputs)?;
    let Outbox { mailboxes, memory, .. } = outbox;
    let own = memory.lifecycles.entry(record.id).or_default();
    if let Some(step) = own.step {
        if !step.posted {
            mailboxes.post(&message(record, step, inputs))?;
        }
        let step =
            Step { posted: true, ..defer_to_orchestrator(mailboxes, record.id, step, inputs)? };
        match finish_task(mailboxes, record, step, inputs)? {
            true => own.finish(inputs.cx.now),
            false => own.step = Some(step),
        }
    }
    let only = own.step.filter(|step| step.task == Task::Restore).map(|step| step.message);
    if mailboxes.get(record.id).and_then(|mailbox| mailbox.gate) != only {
        reader::set_gate(&inputs.cx.store, record.id, only)?;
        mailboxes.load(record.id);
    }
    Ok(())
}

fn begin_task(outbox: &mut Outbox, record: &Record, inputs: Inputs) -> Result<()> {
    let (Inputs { cx, status, .. }, Outbox { mailboxes, memory, .. }) = (inputs, &mut *outbox);
    // An agent CLI has no context to restore until it has a conversation.
    let history = status
        .history(record.id)
        .filter(|_| record.cli.is_none() || record.conversation().is_some());
    let Some((history, period)) = history.and_then(|own| Some((own, own.period?))) else {
        return Ok(());
    };
    let (own, context) = (memory.lifecycles.entry(record.id).or_default(), context(record));
    let (worked, after) = (own.last_work(&history.evidence), cx.settings.lifecycle.distill_after);
    let Some(task) = own.due(&context, period, worked, after, cx.now) else { return Ok(()) };
    let unread = own.step.filter(|step| mailboxes.is_open(record.id, step.message));
    // `spawn` names an agent just before it has a process, which may be quick to read its mail.
    let was_spawning = own.context.as_deref().is_some_and(|old| old.trim().is_empty())
        && record.cli.is_none()
        && own
            .since
            .zip(record.started())
            .is_some_and(|(since, started)| age(since, started) < SPAWNING);
    // One that has not been read serves for this context too.
    if was_spawning || unread.is_some_and(|step| step.task == task) {
        own.context = Some(context);
    } else {
        unread.map_or(Ok(()), |step| mailboxes.withdraw(record.id, step.message))?;
        own.begin(task, context, MessageId::fresh(cx.now), cx.now);
    }
    outbox.commit(inputs)
}

/// The orchestrator's own RESTORE counts as the one, while belfry's has not been read.
fn defer_to_orchestrator(
    mailboxes: &mut Mailboxes,
    id: AgentId,
    step: Step,
    Inputs { cx, roster, .. }: Inputs,
) -> Result<Step> {
    let entries = mailboxes.entries(id);
    let is_unread =
        entries.iter().any(|entry| entry.id == step.message && entry.stage == Stage::Queued);
    if step.task != Task::Restore || !is_unread || entries.len() == 1 {
        return Ok(step);
    }
    let is_its_own = |message: &&Message| {
        message.kind == MailKind::Letter
            && message.topic.as_ref().is_some_and(|topic| topic.is(Task::Restore.topic()))
            // One that wakes nobody would keep all other mail waiting.
            && message.priority != Priority::Low
            && !message.parked
            // A worker's RESTORE is its answer to its own, and no instruction.
            && [Some(AgentId::ADMIN), roster.lead_of(id)].contains(&message.sender)
    };
    match reader::skim(&cx.store, entries)
        .messages()
        .find(is_its_own)
        .filter(|own| own.id != step.message)
    {
        Some(own) => {
            mailboxes.withdraw(id, step.message).map(|()| Step { message: own.id, ..step })
        }
        None => Ok(step),
    }
}

/// True once the task has been answered, or its turn has ended.
fn finish_task(
    mailboxes: &mut Mailboxes,
    record: &Record,
    step: Step,
    inputs: Inputs,
) -> Result<bool> {
    let Inputs { cx, roster, status, .. } = inputs;
    if mailboxes.is_open(record.id, step.message) {
        return Ok(false);
    }
    let state = mailbox::find_closed(&cx.store, step.message)?.map(|(_, state)| state);
    let since_delivery = status.history(record.id).zip(mailboxes.delivered(record.id));
    let rested = since_delivery.is_some_and(|(history, at)| has_rested(&history.evidence, at));
    let is_read = matches!(state, Some(MailState::Delivered | MailState::Answered));
    let needs_rest =
        state == Some(MailState::Delivered) || step.task == Task::Distill && record.cli.is_some();
    if is_read && needs_rest && !rested {
        return Ok(false);
    }
    if let Some(lead) =
        roster.orchestrator(record).filter(|_| is_read && step.task == Task::Distill)
    {
        let body =
            format!("{} has distilled its context, and is ready to clear.", record.name_for(lead));
        let id = MessageId::about(step.message, "distilled");
        let notice = Message::notice(id, Recipient::role_of(lead), "READY-TO-CLEAR", body);
        mailboxes.post(&Message {
            priority: priority(lead, record, true),
            sent: cx.now,
            ..notice
        })?;
    }
    Ok(true)
}

fn message(record: &Record, step: Step, Inputs { cx, roster, .. }: Inputs) -> Message {
    let (lead, to) = (roster.orchestrator(record), Recipient::of(record));
    let template = cx.settings.template(step.task.as_str()).unwrap_or_default();
    let body = fill(template, &record.name, lead.map(|lead| &lead.name));
    Message {
        from: lead.map_or_else(AgentName::belfry, |lead| lead.name.clone()),
        sender: lead.map(|lead| lead.id),
        ..Message::notice(step.message, to, step.task.topic(), body)
    }
}

/// Names an agent's process and conversation. A new name calls for a RESTORE.
fn context(record: &Record) -> String {
    let placeholder = record.pending.and_then(|pending| pending.placeholder);
    let process = record
        .process()
        .filter(|&own| Some(own) != placeholder)
        .map(|process| process.to_string())
        .unwrap_or_default();
    format!("{process} {}", record.conversation().unwrap_or_default())
}
