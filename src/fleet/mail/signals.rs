//! Mails each signal to its agent's orchestrator, and only then removes its file.

use std::path::PathBuf;
use std::time::Duration;

use super::inputs::Inputs;
use super::notices::priority;
use super::outbox::Outbox;
use crate::error::Result;
use crate::fleet::faults::Job;
use crate::fleet::observe::{FoundSignal, Taken};
use crate::model::mail::MAX_BODY;
use crate::model::mail_memory::Notice;
use crate::model::{
    AgentId, Entry, Event, Leads, MailState, Message, Priority, Record, State, text,
};
use crate::os::{Lock, file};
use crate::sources::Signal;
use crate::store::{journal, mailbox, recent_mail};

/// A signal this soon after a notice of the same state is about the same event.
const SAME_EVENT: Duration = Duration::from_secs(10 * 60);

const UNCONFIRMED: &str = "\n[unconfirmed: its beads issue does not say `Phase: Complete` yet]";

pub fn pass_on(
    outbox: &mut Outbox,
    found: Vec<(AgentId, FoundSignal)>,
    lock: &Lock,
    inputs: Inputs,
) {
    let Inputs { cx, registry, .. } = inputs;
    let mut pass_on = |agent, signal: Signal, taken: Taken| {
        lock.keep();
        let worker = registry.get(agent);
        let event = Event::Signal {
            kind: signal.kind,
            message: signal.summary.as_deref().map(text::summary),
        };
        let name = worker.map_or(&signal.name, |worker| &worker.name);
        journal::record(
            &cx.store,
            &[Entry::new(&format!("signal {}", taken.id), cx.now, name, event)],
        )?;
        worker.map_or(Ok(()), |worker| mail(outbox, worker, &signal, &taken, inputs))?;
        Ok(taken.path)
    };
    let mailed = found
        .into_iter()
        .filter_map(|(agent, found)| Some(pass_on(agent, found.signal, found.taken?)));
    let mailed: Vec<Result<_>> = mailed.collect();
    // What the orchestrator has been told must outlast the files.
    let saved = if mailed.is_empty() { Ok(()) } else { outbox.commit(inputs) };
    let remove = |path: Result<PathBuf>| file::remove(&saved.clone().and(path)?);
    cx.note(Job::SignalMail, mailed.into_iter().filter_map(|path| remove(path).err()));
}

fn mail(
    outbox: &mut Outbox,
    worker: &Record,
    signal: &Signal,
    taken: &Taken,
    inputs: Inputs,
) -> Result<()> {
    let Inputs { cx, roster, registry, .. } = inputs;
    let (id, (state, _)) = (taken.id, signal.kind.declares());
    // Whether its beads issue agrees that it is complete, if it has one.
    let confirmed = (state == State::Done && worker.beads.is_some())
        .then(|| roster.phase(worker).is_some_and(|phase| phase.state == State::Done));
    let earlier = outbox.memory.notices.get(&worker.id).cloned();
    // A request is another matter than the signal, and keeps its own notice.
    let has_request = earlier.as_ref().is_some_and(|notice| notice.request.is_some());
    let same = earlier.filter(|notice| {
        let is_belfrys = notice.message != id && notice.signal.is_none_or(|own| own == id);
        let is_same_event = confirmed == Some(true) || cx.age(notice.at) < SAME_EVENT;
        is_belfrys && !has_request && notice.state == state && is_same_event
    });
    let was_read = |notice: &&Notice| {
        matches!(
            mailbox::find_closed(&cx.store, notice.message),
            Ok(Some((_, MailState::Delivered | MailState::Answered)))
        )
    };
    let at = worker.signal.as_ref().map_or(cx.now, |signal| signal.at.max(cx.now));
    // Only a signal without words of its own can have nothing to add.
    let notice = if let Some(read) =
        same.as_ref().filter(|_| signal.summary.is_none()).filter(was_read)
    {
        Notice { at, signal: Some(id), ..read.clone() }
    } else {
        let to = Leads::of(registry).escalate(Some(worker), worker.place.as_ref());
        let (mailbox, wakes) = (to.mailbox, cx.settings.mail.wake_on.contains(&state));
        let body = body(signal, worker, if confirmed == Some(false) { UNCONFIRMED } else { "" });
        let mut message = Message {
            from: worker.name.clone(),
            priority: registry
                .get(mailbox)
                .map_or(Priority::Normal, |lead| priority(lead, worker, wakes)),
            ..Message::notice(id, to, signal.kind.topic(), body)
        };
        // A question and its answer can go round for ever too. Only a completion is progress.
        if state != State::Done {
            recent_mail::read(&cx.store, worker.id).stamp(&mut message, cx.settings.mail.hop_limit);
        }
        if !taken.is_leftover || mailbox::find_message(&cx.store, id)?.is_none() {
            outbox.mailboxes.post(&message)?;
        }
        // The agent's own words replace a notice that has not been read.
        outbox.memory.withdrawn.extend(same.map(|notice| notice.message));
        outbox.withdraw_outdated().ok();
        Notice { state, at, mailbox, message: id, posted: true, signal: Some(id), request: None }
    };
    if !has_request {
        outbox.memory.notices.insert(worker.id, notice);
    }
    Ok(())
}

fn body(signal: &Signal, worker: &Record, mark: &str) -> String {
    let summary = signal.summary.as_deref().filter(|summary| !summary.trim().is_empty());
    let body = match summary {
        None => format!("{} signalled {}, with no summary.", worker.name, signal.kind),
        Some(summary) if summary.len() + mark.len() <= MAX_BODY => summary.into(),
        Some(summary) => {
            format!("{}\n[cut at the limit of 256 KiB]", text::prefix(summary, MAX_BODY - 128))
        }
    };
    body + mark
}
