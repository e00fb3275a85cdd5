//! Folds each agent's evidence into its row, and makes the snapshot.

use std::collections::HashMap;

use super::Fleet;
use super::Job;
use super::view::Watched;
use crate::agents::{self};
use crate::model::clue::{Clue, Says, newest};
use crate::model::fold::{self, Evidence, Finding, Life};
use crate::model::id::AgentId;
use crate::model::journal::{Entry, Event};
use crate::model::name::AgentName;
use crate::model::registry::{Origin, PaneEnd, Record, Seat};
use crate::model::request;
use crate::model::snapshot::{Agent, Attention, Row, Snapshot};
use crate::model::state::{Basis, Reason, State};
use crate::model::time::{Time, age, whole_seconds};
use crate::model::track::Track;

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
        let mut tracks = std::mem::take(&mut self.memory.tracks);
        let names: HashMap<_, _> = self.registry.agents.iter().map(|r| (r.id, &r.name)).collect();
        let (mut agents, mut transitions) = (std::mem::take(&mut self.snapshot.agents), Vec::new());
        agents.clear();
        for record in &self.registry.agents {
            let track = tracks.entry(record.id).or_default();
            let before = track.spell;
            let lead = self.leads.get(&record.id).and_then(|lead| names.get(lead).copied());
            let agent = self.describe(record, track, lead, now);
            if track.spell != before && (before.is_some() || !agent.hidden) {
                transitions.push(Transition {
                    from: before.map(|spell| spell.state),
                    agent: agent.clone(),
                });
            }
            agents.push(agent);
        }
        self.memory.tracks = tracks;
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
            let result = self.store.record(&self.unrecorded);
            self.unrecorded.truncate(if result.is_ok() { 0 } else { MOST_UNRECORDED });
            self.unrecorded.shrink_to_fit();
            self.note(Job::Journal, result.err());
        }
    }

    fn describe(
        &self,
        record: &Record,
        track: &mut Track,
        lead: Option<&AgentName>,
        now: Time,
    ) -> Agent {
        let life = record.life();
        let view = record.seat.as_ref().and_then(|seat| self.views.get(&seat.server));
        let watched = record.seat.as_ref().and_then(|seat| self.watched(seat));
        let cannot_tell = life == Life::Alive && view.is_some_and(|view| view.fault.is_some());
        let output = watched.filter(|_| life == Life::Alive).map(|watched| watched.activity.output);

        track.take(self.clues(record, now));
        let evidence = self.evidence(record, track, now);
        let mut verdict = fold::fold(evidence, self.settings.limits(), now);
        let has_crashed = verdict.finding.reason == Some(Reason::Crashed);
        let is_in_doubt = has_crashed && record.awaits_pane_end(now);
        let is_closed = record.is_closed(now);
        if is_in_doubt {
            let evidence = Evidence { life: Life::Unseen, ..evidence };
            verdict = fold::fold(evidence, self.settings.limits(), now);
        } else if has_crashed && is_closed {
            verdict.finding.state = State::Exited;
            verdict.finding.reason.take_if(|_| record.pane_end == Some(PaneEnd::Killed));
        }
        let settled = self.is_settled(record, track, now);
        // That no dialog is on the screen is news every second, and of interest to nobody.
        track.clues.retain(|clue| !clue.is_seen() || clue.says != Says::Answered);
        let has_context = record.occupant.is_none() || record.conversation().is_some();
        let finding = match verdict.finding {
            Finding {
                state: State::Idle | State::Working | State::Done | State::Unknown,
                basis,
                ..
            } if track.lifecycle.is_restoring() && has_context && record.is_present() => {
                let basis = if record.occupant.is_some() { basis } else { Basis::Mail };
                Finding {
                    state: State::Restoring,
                    reason: None,
                    basis,
                    at: track.lifecycle.since,
                    message: None,
                }
            }
            finding => finding,
        };
        let since = track.advance(&finding, record.created, now).since;
        // A stall begins for want of evidence, so it is none itself.
        let found =
            finding.at.filter(|_| finding.state != State::Stalled || track.clues.is_empty());
        let newest_clue = track.clues.iter().map(|clue| clue.at).chain(found).max();
        let updated = newest_clue.or(self.files.last_news(record.id)).unwrap_or(since);
        // Before the end of its turn is counted, since one look may find both.
        if let Some(prompt) = newest(&track.clues, |clue| clue.is_prompt() && !clue.by_mail) {
            track.bell.see(prompt.at);
        }
        let finished = track.finished;
        if track.note_rest(&finding, now) {
            let was_chore =
                record.lifecycle && track.lifecycle.last_work(&track.clues) < track.lifecycle.since;
            if was_chore {
                track.finished = finished
            } else {
                track.bell.moment(track.finished.unwrap_or(now))
            }
        }
        self.settle_bell(record, track, watched, &verdict.requests, now);
        let bell = track.bell.count() + track.bell.unseen(&verdict.requests);

        let forgotten = life != Life::Alive && age(updated, now) > self.settings.forget;
        let unwatched = record.origin == Origin::Found && life == Life::Alive && view.is_none();
        let hidden = forgotten
            || unwatched
            || record.has_lapsed()
                && (finding.state == State::Exited
                    || is_closed && finding.state == State::Error
                    || self.has_successor(record))
            || self.files.superseded.contains(&record.id);
        let snoozed = track.snoozed_until(now);
        // Silence from before the work began is no cause for worry.
        let worrying = verdict.worrying && age(since, now) >= self.settings.silence;
        let attention = Attention::of(finding.state, bell, worrying).filter(|_| snoozed.is_none());
        let needy_since = attention.map(|attention| match attention {
            Attention::Bell => track.bell.first().unwrap_or(since),
            Attention::Silent => output.unwrap_or(since),
            _ => since,
        });
        let status = self.files.statuses.get(&record.id);
        let source = self.files.orch.get(&record.id);
        let seat = record.seat.as_ref().filter(|_| life == Life::Alive || watched.is_some());
        let asking = request::clues(&track.clues, &verdict.requests);
        let row = Row {
            id: record.id,
            name: record.name.clone(),
            kind: record.kind().map(String::from),
            title: source
                .and_then(|source| source.task.clone())
                .or_else(|| agents::subject(record.kind()?, &watched?.pane.title)),
            state: finding.state,
            reason: finding.reason,
            basis: finding.basis,
            request: request::id(&asking, record.id, since),
            message: finding.message,
            since: whole_seconds(since),
            updated: whole_seconds(updated),
            progress: [status, self.phase(record)]
                .into_iter()
                .find_map(|said| said?.progress.clone()),
            bell,
            silent: verdict.silent,
            stale: verdict.stale || cannot_tell,
            unread: self.unread(record.id),
            server: seat.map(|seat| seat.socket.to_string_lossy().into_owned()),
            pane: seat.map(|seat| seat.pane),
            window: watched.map(|watched| watched.pane.window),
            location: watched.map(|watched| watched.pane.location()),
            project: record.project().map(|project| project.to_string_lossy().into_owned()),
            role: record.role.clone().or_else(|| status?.role.clone()),
            orchestrator: lead.cloned(),
            attention: attention
                .filter(|_| !hidden && !is_closed && finding.state != State::Exited),
            stalls_at: verdict.stalls_at.map(whole_seconds),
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
                && self.talks.of(record).is_some(),
            server: seat.map(|seat| seat.server),
            settled,
            delivered: self.mailboxes.get(&record.id).and_then(|mailbox| mailbox.intake.delivered),
            prompted: newest(&track.clues, Clue::is_prompt).map(|clue| clue.at),
            rang: track.bell.last(),
            ended: if let Life::Gone(at) = life { Some(at).filter(|_| !is_in_doubt) } else { None },
            place: record.place.clone(),
            finished: track.finished,
            requests: verdict.requests.len(),
            asking,
        }
    }

    /// Whether another agent has since started in its pane, so that its end is old news.
    fn has_successor(&self, record: &Record) -> bool {
        let spot = |record: &Record| record.seat.as_ref().map(Seat::key);
        let mut later = self.registry.agents.iter().filter(|other| other.created > record.created);
        spot(record).is_some() && later.any(|other| spot(other) == spot(record))
    }

    /// Clears the bell of an agent that someone has attended to.
    fn settle_bell(
        &self,
        record: &Record,
        track: &mut Track,
        watched: Option<&Watched>,
        requests: &[Time],
        now: Time,
    ) {
        let view = record.seat.as_ref().and_then(|seat| self.views.get(&seat.server));
        let attended = match view.zip(watched) {
            Some((view, watched)) => view.is_in_view(watched.pane.id),
            // With no pane to look at, reading its signal is as near as anyone can get.
            None => {
                record.life() != Life::Alive
                    && track.told.as_ref().is_some_and(|told| {
                        track.bell.count() > 0
                            && told.posted
                            && !self.is_open(told.mailbox, told.message)
                    })
            }
        };
        if attended {
            track.bell.watch(requests, now);
        }
    }
}
