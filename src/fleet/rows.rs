//! Folds each agent's evidence into its row, and makes the snapshot.

use std::collections::HashMap;

use super::view::Watched;
use super::{Fleet, Job};
use crate::agents;
use crate::model::evidence::newest;
use crate::model::fold::{self, Assessment, Facts, Life};
use crate::model::registry::PaneEnd;
use crate::model::time::whole_seconds;
use crate::model::{
    Agent, AgentId, AgentName, Attention, Basis, Entry, Event, Evidence, History, Origin, PaneRef,
    Reason, Record, Row, Says, Snapshot, State, Time, age, request,
};
use crate::store::journal;

const MOST_UNRECORDED: usize = 1000;

/// An agent has entered a state, or entered it again.
#[derive(Clone, Debug, PartialEq)]
pub struct Transition {
    pub from: Option<State>,
    pub agent: Agent,
}

impl Transition {
    pub fn entry(&self) -> Entry {
        let Row { id, ref name, state, reason, basis, ref message, .. } = self.agent.row;
        let event =
            Event::Transition { from: self.from, state, reason, basis, message: message.clone() };
        Entry::new(&format!("{id} {state} {}", self.agent.since), self.agent.since, name, event)
    }
}

impl Fleet {
    /// Makes a new snapshot from what is known, without reading anything.
    pub fn evaluate(&mut self, now: Time) -> Vec<Transition> {
        self.place_bells(now);
        let mut histories = std::mem::take(&mut self.memory.histories);
        let names: HashMap<_, _> = self.registry.agents.iter().map(|r| (r.id, &r.name)).collect();
        let (mut agents, mut transitions) = (std::mem::take(&mut self.snapshot.agents), Vec::new());
        agents.clear();
        for record in &self.registry.agents {
            let history = histories.entry(record.id).or_default();
            let before = history.period;
            let lead = self.leads.get(&record.id).and_then(|lead| names.get(lead).copied());
            let agent = self.describe(record, history, lead, now);
            if history.period != before && (before.is_some() || !agent.hidden) {
                transitions.push(Transition {
                    from: before.map(|period| period.state),
                    agent: agent.clone(),
                });
            }
            agents.push(agent);
        }
        self.memory.histories = histories;
        self.plan_mail(&mut agents, now);
        self.snapshot = Snapshot {
            warnings: self.warnings(now),
            unbound: self.unbound(now).map(|(_, unbound)| unbound).collect(),
            unread: self.unread(AgentId::ADMIN),
            projects: self.projects().cloned().collect(),
            agents,
            ..Snapshot::default()
        };
        self.snapshot.sort();
        transitions
    }

    pub fn record(&mut self, transitions: &[Transition]) {
        self.unrecorded.extend(transitions.iter().map(Transition::entry));
        if !self.unrecorded.is_empty() {
            let result = journal::record(&self.store, &self.unrecorded);
            self.unrecorded.truncate(if result.is_ok() { 0 } else { MOST_UNRECORDED });
            self.unrecorded.shrink_to_fit();
            self.note(Job::Journal, result.err());
        }
    }

    fn describe(
        &self,
        record: &Record,
        history: &mut History,
        lead: Option<&AgentName>,
        now: Time,
    ) -> Agent {
        let life = record.life();
        let view = record.pane.as_ref().and_then(|pane| self.views.get(&pane.server));
        let watched = record.pane.as_ref().and_then(|pane| self.watched(pane));
        let cannot_tell = life == Life::Alive && view.is_some_and(|view| view.fault.is_some());
        let output = watched.filter(|_| life == Life::Alive).map(|watched| watched.activity.output);

        history.take(self.evidence(record, now));
        let facts = self.facts(record, history, now);
        let mut folded = fold::fold(facts, self.settings.limits(), now);
        let has_crashed = folded.assessment.reason == Some(Reason::Crashed);
        let is_in_doubt = has_crashed && record.awaits_pane_end(now);
        let is_closed = record.is_closed(now);
        if is_in_doubt {
            let facts = Facts { life: Life::Unseen, ..facts };
            folded = fold::fold(facts, self.settings.limits(), now);
        } else if has_crashed && is_closed {
            folded.assessment.state = State::Exited;
            folded.assessment.reason.take_if(|_| record.pane_end == Some(PaneEnd::Killed));
        }
        let settled = self.is_settled(record, history, now);
        // That no dialog is on the screen is news every second, and of interest to nobody.
        history.evidence.retain(|item| !item.is_seen() || item.says != Says::Answered);
        let has_context = record.cli.is_none() || record.conversation().is_some();
        let assessment = match folded.assessment {
            Assessment {
                state: State::Idle | State::Working | State::Done | State::Unknown,
                basis,
                ..
            } if history.lifecycle.is_restoring() && has_context && record.is_present() => {
                let basis = if record.cli.is_some() { basis } else { Basis::Mail };
                Assessment {
                    state: State::Restoring,
                    reason: None,
                    basis,
                    at: history.lifecycle.since,
                    message: None,
                }
            }
            assessment => assessment,
        };
        let since = history.advance(&assessment, record.created, now).since;
        // A stall begins for want of evidence, so it is none itself.
        let found = assessment
            .at
            .filter(|_| assessment.state != State::Stalled || history.evidence.is_empty());
        let newest_item = history.evidence.iter().map(|item| item.at).chain(found).max();
        let updated = newest_item.or(self.files.last_news(record.id)).unwrap_or(since);
        // Before the end of its turn is counted, since one look may find both.
        if let Some(prompt) = newest(&history.evidence, |item| item.is_prompt() && !item.by_mail) {
            history.bell.see(prompt.at);
        }
        let finished = history.finished;
        if history.note_rest(&assessment, now) {
            let was_task = record.lifecycle
                && history.lifecycle.last_work(&history.evidence) < history.lifecycle.since;
            if was_task {
                history.finished = finished
            } else {
                history.bell.moment(history.finished.unwrap_or(now))
            }
        }
        self.settle_bell(record, history, watched, &folded.requests, now);
        let bell = history.bell.count() + history.bell.unseen(&folded.requests);

        let forgotten = life != Life::Alive && age(updated, now) > self.settings.forget;
        let unwatched = record.origin == Origin::Found && life == Life::Alive && view.is_none();
        let hidden = forgotten
            || unwatched
            || record.has_lapsed()
                && (assessment.state == State::Exited
                    || is_closed && assessment.state == State::Error
                    || self.has_successor(record))
            || self.files.superseded.contains(&record.id);
        let snoozed = history.snoozed_until(now);
        // Silence from before the work began is no cause for worry.
        let worrying = folded.worrying && age(since, now) >= self.settings.silence;
        let attention =
            Attention::of(assessment.state, bell, worrying).filter(|_| snoozed.is_none());
        let needy_since = attention.map(|attention| match attention {
            Attention::Bell => history.bell.first().unwrap_or(since),
            Attention::Silent => output.unwrap_or(since),
            _ => since,
        });
        let status = self.files.statuses.get(&record.id);
        let source = self.files.orch.get(&record.id);
        let pane = record.pane.as_ref().filter(|_| life == Life::Alive || watched.is_some());
        let asking = request::evidence(&history.evidence, &folded.requests);
        let row = Row {
            id: record.id,
            name: record.name.clone(),
            kind: record.kind().map(String::from),
            title: source
                .and_then(|source| source.task.clone())
                .or_else(|| agents::subject(record.kind()?, &watched?.pane.title)),
            state: assessment.state,
            reason: assessment.reason,
            basis: assessment.basis,
            request: request::id(&asking, record.id, since),
            message: assessment.message,
            since: whole_seconds(since),
            updated: whole_seconds(updated),
            progress: [status, self.phase(record)]
                .into_iter()
                .find_map(|said| said?.progress.clone()),
            bell,
            silent: folded.silent,
            stale: folded.stale || cannot_tell,
            unread: self.unread(record.id),
            server: pane.map(|pane| pane.socket.to_string_lossy().into_owned()),
            pane: pane.map(|pane| pane.id),
            window: watched.map(|watched| watched.pane.window),
            location: watched.map(|watched| watched.pane.location()),
            project: record.project().map(|project| project.to_string_lossy().into_owned()),
            role: record.role.clone().or_else(|| status?.role.clone()),
            orchestrator: lead.cloned(),
            attention: attention
                .filter(|_| !hidden && !is_closed && assessment.state != State::Exited),
            stalls_at: folded.stalls_at.map(whole_seconds),
            word: status
                .and_then(|status| status.word.clone())
                .or_else(|| Some(source?.word.clone())),
            findings: status.and_then(|status| status.findings),
            quality: status.and_then(|status| status.quality),
        };
        Agent {
            row,
            hidden,
            since,
            needy_since,
            snoozed,
            held: None,
            has_hooks: record.is_present()
                && record.cli().is_some()
                && self.conversations.of(record).is_some(),
            server: pane.map(|pane| pane.server),
            settled,
            delivered: self
                .mailboxes
                .get(&record.id)
                .and_then(|mailbox| mailbox.recent_mail.delivered),
            prompted: newest(&history.evidence, Evidence::is_prompt).map(|item| item.at),
            rang: history.bell.last(),
            ended: if let Life::Gone(at) = life { Some(at).filter(|_| !is_in_doubt) } else { None },
            place: record.place.clone(),
            finished: history.finished,
            requests: folded.requests.len(),
            asking,
        }
    }

    /// Whether another agent has since started in its pane, so that its end is old news.
    fn has_successor(&self, record: &Record) -> bool {
        let spot = |record: &Record| record.pane.as_ref().map(PaneRef::key);
        let mut later = self.registry.agents.iter().filter(|other| other.created > record.created);
        spot(record).is_some() && later.any(|other| spot(other) == spot(record))
    }

    /// Clears the bell of an agent that someone has attended to.
    fn settle_bell(
        &self,
        record: &Record,
        history: &mut History,
        watched: Option<&Watched>,
        requests: &[Time],
        now: Time,
    ) {
        let view = record.pane.as_ref().and_then(|pane| self.views.get(&pane.server));
        let attended = match view.zip(watched) {
            Some((view, watched)) => view.is_in_view(watched.pane.id),
            // With no pane to look at, reading its signal is as near as anyone can get.
            None => {
                record.life() != Life::Alive
                    && history.told.as_ref().is_some_and(|told| {
                        history.bell.count() > 0
                            && told.posted
                            && !self.is_open(told.mailbox, told.message)
                    })
            }
        };
        if attended {
            history.bell.watch(requests, now);
        }
    }
}
