//! Tells an orchestrator, once, when its worker is done, waits, fails, stalls or just ends.

use std::time::Duration;

use super::signals::Taken;
use super::{Fleet, Job};
use crate::error::Result;
use crate::model::history::Notice;
use crate::model::mail::MAX_BODY;
use crate::model::team::Leads;
use crate::model::{
    Agent, AgentId, Basis, MailState, Message, MessageId, Origin, Priority, Reason, Recipient,
    Record, State, Time, age, text,
};
use crate::os::file::Durability;
use crate::store::{mailbox, recent_mail};

/// A signal this soon after a notice of the same state is about the same event.
const SAME_EVENT: Duration = Duration::from_secs(10 * 60);

const UNCONFIRMED: &str = "\n[unconfirmed: its beads issue does not say `Phase: Complete` yet]";

impl Fleet {
    /// Sends and withdraws notices to match the snapshot. True if any mail moved.
    pub(super) fn send_notices(&mut self, now: Time) -> bool {
        let mut outdated = Vec::new();
        let mut due = Vec::new();
        let mut id = MessageId::fresh(now);
        for agent in &self.snapshot.agents {
            let mailbox = self.is_news(agent, now).then(|| self.leads.get(&agent.row.id)).flatten();
            let Some(history) = self.memory.histories.get_mut(&agent.row.id) else { continue };
            let (state, request) = (state_to_tell(agent), &agent.row.request);
            let anew = |told: &Notice| {
                agent.since > told.at
                    && agent.row.basis != Basis::Signal
                    && state == agent.row.state
            };
            let is_over =
                |told: &mut Notice| told.state != state || told.request != *request || anew(told);
            outdated.extend(history.told.take_if(is_over));
            if let Some(&mailbox) = mailbox.filter(|_| history.told.is_none()) {
                id = id.next();
                history.told = Some(Notice {
                    state,
                    at: now.max(agent.since),
                    mailbox,
                    message: id,
                    posted: false,
                    signal: None,
                    request: request.clone(),
                });
            }
            due.extend(
                history.told.clone().filter(|told| !told.posted).map(|told| (agent.clone(), told)),
            );
        }
        // Finished work stays finished, and an agent's own words are never taken back.
        outdated.retain(|told| told.signal.is_none() && told.state != State::Done);
        self.memory.withdrawn.extend(outdated.iter().map(|told| told.message));
        let is_news = !outdated.is_empty() || !due.is_empty();
        let before = self.memory.withdrawn.len();
        let saved = if is_news { self.save_told() } else { Ok(()) };
        let result = saved.and_then(|()| {
            let withdrawn = self.withdraw_outdated();
            due.iter().try_for_each(|(agent, told)| self.post_notice(agent, told)).and(withdrawn)
        });
        self.note(Job::Notices, result.err());
        is_news || self.memory.withdrawn.len() != before
    }

    /// One that is on its way, or cannot be moved just now, is tried again in the next round.
    fn withdraw_outdated(&mut self) -> Result<()> {
        for id in self.memory.withdrawn.clone() {
            // It may have gone on to its orchestrator's successor.
            let holder = self.mailboxes.keys().copied().find(|&mailbox| self.is_open(mailbox, id));
            holder.map_or(Ok(()), |mailbox| self.withdraw(mailbox, id))?;
            if holder.is_none_or(|mailbox| !self.is_open(mailbox, id)) {
                self.memory.withdrawn.remove(&id);
            }
        }
        Ok(())
    }

    pub(super) fn tell_of_signal(&mut self, taken: &Taken, now: Time) -> Result<()> {
        let Some(worker) = self.registry.get(taken.agent) else { return Ok(()) };
        let (state, _) = taken.signal.kind.declares();
        let confirmed = self.is_confirmed(worker).filter(|_| state == State::Done);
        let history = self.memory.histories.get(&worker.id);
        let earlier = history.and_then(|history| history.told.clone());
        // A request is another matter than the signal, and keeps its own notice.
        let has_request = earlier.as_ref().is_some_and(|told| told.request.is_some());
        let notice = earlier.filter(|told| {
            let is_notice = told.message != taken.id && told.signal.is_none_or(|id| id == taken.id);
            let same_event = confirmed == Some(true) || age(told.at, now) < SAME_EVENT;
            is_notice && !has_request && told.state == state && same_event
        });
        let read = |told: &Notice| {
            let found = mailbox::find_closed(&self.store, told.message).ok().flatten();
            matches!(found, Some((_, MailState::Delivered | MailState::Answered)))
        };
        let at = worker.signal.as_ref().map_or(now, |signal| signal.at.max(now));
        // Only a signal without words of its own can have nothing to add.
        let said_already =
            notice.clone().filter(|told| taken.signal.summary.is_none() && read(told));
        let told = if let Some(told) = said_already {
            Notice { at, signal: Some(taken.id), ..told }
        } else {
            let to = Leads::of(&self.registry).escalate(Some(worker), worker.place.as_ref());
            let mut message = Message {
                from: worker.name.clone(),
                priority: self.priority(worker, to.mailbox, state),
                ..Message::notice(
                    taken.id,
                    to,
                    taken.signal.kind.topic(),
                    signal_body(
                        taken,
                        worker,
                        if confirmed == Some(false) { UNCONFIRMED } else { "" },
                    ),
                )
            };
            // A question and its answer can go round for ever too. Only a completion is progress.
            if state != State::Done {
                recent_mail::read(&self.store, worker.id)
                    .stamp(&mut message, self.settings.mail.hop_limit);
            }
            if !taken.leftover || mailbox::find_message(&self.store, taken.id)?.is_none() {
                self.post(&message)?;
            }
            // The agent's own words replace a notice that has not been read.
            self.memory.withdrawn.extend(notice.map(|notice| notice.message));
            self.withdraw_outdated().ok();
            let (mailbox, signal) = (message.mailbox, Some(taken.id));
            Notice { state, at, mailbox, message: taken.id, posted: true, signal, request: None }
        };
        if !has_request {
            self.memory.histories.entry(taken.agent).or_default().told = Some(told);
        }
        Ok(())
    }

    pub(super) fn save_told(&self) -> Result<()> {
        self.store.save_memory(&self.memory, Durability::Synced)
    }

    /// Whether an agent is in a state that its orchestrator should hear of.
    fn is_news(&self, agent: &Agent, now: Time) -> bool {
        let row = &agent.row;
        if agent.hidden && row.state != State::Exited
            || row.basis == Basis::Signal
            || topic(row.state, None).is_none()
        {
            return false;
        }
        let worker = self.registry.get(row.id);
        let lead = self.leads.get(&row.id).and_then(|&lead| self.registry.get(lead));
        let Some((worker, lead)) = worker.zip(lead) else { return false };
        agent.since >= lead.created
            && age(agent.since, now) < self.settings.forget
            && match state_to_tell(agent) {
                // A person who has opened a menu needs no orchestrator to tell them so.
                State::Waiting if row.reason == Some(Reason::Dialog) && self.is_in_view(worker) => {
                    false
                }
                State::Waiting if row.request.is_some() => {
                    age(agent.since, now) >= self.settings.alerts.grace
                }
                // A person quitting an agent that merely shares the project is nobody's news.
                State::Exited => {
                    worker.origin != Origin::Found || self.work_given(worker.id).is_some()
                }
                _ => true,
            }
    }

    fn priority(&self, worker: &Record, mailbox: AgentId, state: State) -> Priority {
        let Some(lead) = self.registry.get(mailbox) else { return Priority::Normal };
        if was_named(lead, worker) && self.settings.mail.wake_on.contains(&state) {
            Priority::Normal
        } else {
            Priority::Low
        }
    }

    fn post_notice(&mut self, agent: &Agent, told: &Notice) -> Result<()> {
        let row = &agent.row;
        if let Some((worker, lead)) = self.registry.get(row.id).zip(self.registry.get(told.mailbox))
            && let Some(topic) = topic(told.state, row.reason)
        {
            let to = Recipient { for_role: true, ..Recipient::new(&lead.name, lead.id) };
            let priority = self.priority(worker, lead.id, told.state);
            self.post(&Message {
                priority,
                ..Message::notice(told.message, to, topic, notice_body(agent))
            })?;
        }
        self.memory.histories.entry(row.id).or_default().told =
            Some(Notice { posted: true, ..told.clone() });
        Ok(())
    }
}

/// Waking an orchestrator costs tokens, so only one that the user named is woken.
pub(super) fn was_named(lead: &Record, worker: &Record) -> bool {
    let by_link = worker.origin == Origin::Registered && worker.orchestrator == Some(lead.id);
    lead.origin == Origin::Registered || by_link
}

/// A crash stays news for an orchestrator after its pane has closed.
fn state_to_tell(agent: &Agent) -> State {
    if agent.row.reason == Some(Reason::Crashed) { State::Error } else { agent.row.state }
}

fn topic(state: State, reason: Option<Reason>) -> Option<&'static str> {
    Some(match state {
        State::Done => "COMPLETE",
        State::Waiting if reason == Some(Reason::Question) => "QUESTION",
        State::Waiting => "BLOCKED",
        State::Error => "ERROR",
        State::Stalled => "STALLED",
        State::Exited => "EXITED",
        _ => return None,
    })
}

/// It quotes only an open request: a status file is a project's data, and its text is never mailed.
fn notice_body(agent: &Agent) -> String {
    let row = &agent.row;
    let reason = text::aside(row.reason);
    let asked = row.message.as_ref().filter(|_| row.request.is_some());
    let what = match state_to_tell(agent) {
        State::Done if row.basis == Basis::Registry => {
            "is marked completed by orch, unconfirmed: its window may just have closed".into()
        }
        State::Done if row.basis == Basis::Beads => "is done, by its beads issue".into(),
        State::Done => format!("is done, by its {}", row.basis),
        State::Waiting => format!("is waiting for a person{reason}"),
        State::Error => format!("has failed{reason}"),
        State::Stalled => "has stalled: it is working, but makes no progress".into(),
        _ => "has exited, unconfirmed: it never said that its task was done".into(),
    };
    let end = asked.map_or(". ".into(), |asked| format!(": {asked}\n"));
    format!("{0} {what}{end}`belfry show {0}` has the details.", row.name)
}

fn signal_body(taken: &Taken, worker: &Record, mark: &str) -> String {
    let summary = taken.signal.summary.as_deref().filter(|summary| !summary.trim().is_empty());
    let body = match summary {
        None => format!("{} signalled {}, with no summary.", worker.name, taken.signal.kind),
        Some(summary) if summary.len() + mark.len() <= MAX_BODY => summary.into(),
        Some(summary) => {
            format!("{}\n[cut at the limit of 256 KiB]", text::prefix(summary, MAX_BODY - 128))
        }
    };
    body + mark
}
