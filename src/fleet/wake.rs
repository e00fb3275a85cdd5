//! Decides whom to wake with mail, and otherwise says why the mail is not moving.
//!
//! Waking is a condition, not a transition: while an agent is at rest with mail, it is due.

use std::cell::LazyCell;
use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;

use super::Fleet;
use super::postroom::Mailbox;
use crate::model::cli::Cli;
use crate::model::{
    Agent, AgentId, Basis, Conversation, ConversationKey, MessageId, Presence, Priority, Reason,
    Record, Says, State, Time, age,
};
use crate::store::entry::Stage;
use crate::store::events;

const FIRST_RETRY: Duration = Duration::from_secs(2);
const LAST_RETRY: Duration = Duration::from_secs(60);
/// An agent that has been woken is at work for this long, whatever it shows.
const STIRRING: Duration = Duration::from_secs(15);
/// An agent's first hook can take this long to come.
const STARTING: Duration = Duration::from_secs(15);
/// Codex gives its first prompt this soon after it announces a conversation. Mail that was queued
/// in between would come after that turn, not with it.
const OPENING: Duration = Duration::from_secs(3);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Channel {
    /// A file that Claude Code or the plugin for opencode watches.
    Doorbell(ConversationKey),
    CodexQueue {
        thread: String,
        pid: u32,
    },
    /// A waiting `belfry inbox`.
    Listener,
}

#[derive(Default)]
pub(super) struct Wakes {
    /// Who can be woken, the mail that is first in its queue, and how.
    due: Vec<(AgentId, MessageId, Channel)>,
    ringing: HashMap<AgentId, Ringing>,
}

/// The attempts to wake one agent with the mail that is first in its queue.
struct Ringing {
    first: MessageId,
    at: Time,
    tries: u32,
    fault: Option<String>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Team {
    Led(AgentId),
    Project(Option<PathBuf>),
}

impl Fleet {
    /// The agents to wake now. Each is counted as rung.
    pub fn take_wakes(&mut self, now: Time) -> Vec<(AgentId, Channel)> {
        let mut wakes = Vec::new();
        let slots = LazyCell::new(|| events::slots(&self.store).unwrap_or_default());
        for (id, first, channel) in std::mem::take(&mut self.wakes.due) {
            let last = self.wakes.ringing.get(&id).filter(|last| last.first == first);
            let pause =
                |last: &Ringing| FIRST_RETRY.saturating_mul(1 << last.tries.min(8)).min(LAST_RETRY);
            let is_due = last.is_none_or(|last| age(last.at, now) >= pause(last) || last.at > now);
            // A turn that began before the mail was sent may not have been heard of yet.
            if is_due && (channel == Channel::Listener || !self.has_unread_event(id, &slots)) {
                let (tries, fault) =
                    last.map_or((0, None), |last| (last.tries + 1, last.fault.clone()));
                self.wakes.ringing.insert(id, Ringing { first, at: now, tries, fault });
                wakes.push((id, channel));
            }
        }
        wakes
    }

    pub fn note_wake(&mut self, id: AgentId, fault: Option<String>) {
        self.wakes.ringing.entry(id).and_modify(|ringing| ringing.fault = fault);
    }

    /// Fills in each agent's `held`, and lists those that may be woken, oldest mail first.
    pub(super) fn plan_mail(&mut self, agents: &mut [Agent], now: Time) {
        let mut wakeable = Vec::new();
        self.wakes.ringing.retain(|_, ringing| age(ringing.at, now) < LAST_RETRY * 2);
        // `agents` is still in the registry's order.
        let oldest = |index: &usize| {
            self.mailboxes.get(&agents[*index].row.id)?.entries.iter().map(|entry| entry.id).min()
        };
        let mut with_mail: Vec<_> =
            (0..agents.len()).filter_map(|index| Some((oldest(&index)?, index))).collect();
        with_mail.sort_unstable();
        let limit = self.settings.mail.max_working;
        let mut working = if limit > 0 && !with_mail.is_empty() {
            self.count_working(agents, now)
        } else {
            HashMap::new()
        };
        for (_, index) in with_mail {
            let (record, agent) = (&self.registry.agents[index], &agents[index]);
            let plan = self.channel(record, agent, now).and_then(|channel| {
                let Some(first) = self.first_to_wake(record, &channel, now) else {
                    return Ok(());
                };
                let team = self.team(record).filter(|_| limit > 0 && !self.is_at_work(agent, now));
                if let Some(count) = team.map(|team| working.entry(team).or_default()) {
                    if *count >= limit {
                        return Err(format!(
                            "{count} of its team are working, which is max_working"
                        ));
                    }
                    *count += 1;
                }
                if channel != Channel::Listener || limit > 0 {
                    wakeable.push((record.id, first, channel));
                }
                Ok(())
            });
            agents[index].held = plan.err().or_else(|| self.delay(record, now));
        }
        self.wakes.due = wakeable;
    }

    /// How an agent can be woken now, or why it cannot.
    fn channel(&self, record: &Record, agent: &Agent, now: Time) -> Result<Channel, String> {
        let name = &record.name;
        let listener = self.mailboxes.get(&record.id).and_then(Mailbox::waiting);
        if listener.is_some_and(|listener| listener.for_mail) {
            return Ok(Channel::Listener);
        }
        if let Presence::Gone(_) = record.presence {
            return Err(format!("{name} is not running; its mail waits for it"));
        }
        let Some((cli, running)) = record.cli().zip(record.cli.as_ref()) else {
            return Err(format!("{name} gets mail only when it runs `belfry inbox`"));
        };
        let Some((conversation, key)) = record.conversation().zip(self.conversations.of(record))
        else {
            return Err(match cli {
                Cli::Codex | Cli::Opencode => format!(
                    "{name} has no conversation yet, or no hooks; with hooks, mail comes with its first prompt"
                ),
                _ if age(running.started, now) < STARTING => format!(
                    "{name} is starting; mail needs its hooks, and `belfry setup` installs them"
                ),
                Cli::Claude | Cli::Gemini => {
                    format!(
                        "no hook of {name} has been heard yet; `belfry doctor` checks them, and `belfry setup` installs them"
                    )
                }
            });
        };
        let turn = self.turn_of(record, now);
        let is_opening = (key.latest().and_then(|event| event.evidence.as_ref()))
            .is_some_and(|item| item.says == Says::Opened && age(item.at, now) < OPENING);
        match (cli, turn.state, turn.reason) {
            (_, State::Waiting, Some(Reason::Approval)) => {
                Err(format!("{name} is waiting for approval"))
            }
            (_, State::Waiting, _) => Err(format!("{name} is waiting for a person")),
            (Cli::Gemini, ..) => {
                Err(format!("{name} cannot be woken, and gets its mail at its next turn"))
            }
            (_, state, reason) if state.is_busy() && reason != Some(Reason::Background) => {
                Err(match agent.row.state {
                    State::Restoring => format!("{name} is restoring its context"),
                    _ => format!(
                        "{name} is working; urgent mail comes after its next tool call, the rest when its turn ends"
                    ),
                })
            }
            (Cli::Codex, _, Some(Reason::Interrupted)) => Err(format!(
                "{name} was interrupted, after which Codex parks mail until its next turn"
            )),
            _ if self.access < super::Access::Monitor => {
                Err("the monitor is not running, so nothing is woken".into())
            }
            (Cli::Codex, ..) if is_opening => {
                Err(format!("{name} is starting its first turn, and its mail comes with that"))
            }
            (Cli::Codex, ..) => {
                Ok(Channel::CodexQueue { thread: conversation.into(), pid: running.process.pid })
            }
            _ if key.listens() => Ok(Channel::Doorbell(ConversationKey::of(conversation))),
            _ => Err(format!(
                "{name} is not listening, and gets its mail with its next prompt; `/clear` or a restart mends that"
            )),
        }
    }

    /// The message to wake an agent for, unless it is still taking up the last batch.
    fn first_to_wake(&self, record: &Record, channel: &Channel, now: Time) -> Option<MessageId> {
        let mailbox = self.mailboxes.get(&record.id)?;
        // A prompt hook confirms its mail a moment before it says that a turn has begun.
        let is_beginning = (self.conversations.of(record).and_then(Conversation::latest))
            .is_some_and(|last| mailbox.recent_mail.delivered > Some(last.at));
        let is_busy = is_beginning || mailbox.entries.iter().any(|entry| entry.is_under_way());
        if is_busy && self.is_stirring(record.id, now) {
            return None;
        }
        let mut queued = mailbox.entries.iter().filter(|entry| entry.stage == Stage::Queued);
        let first = queued.find(|entry| mailbox.gate.is_none_or(|only| only == entry.id))?;
        (first.priority != Priority::Low || *channel == Channel::Listener).then_some(first.id)
    }

    /// What holds up mail for an agent that can be woken.
    fn delay(&self, record: &Record, now: Time) -> Option<String> {
        let (name, mailbox) = (&record.name, self.mailboxes.get(&record.id)?);
        let ringing =
            self.wakes.ringing.get(&record.id).filter(|last| self.is_open(record.id, last.first));
        if let Some(fault) = ringing.and_then(|ringing| ringing.fault.as_ref()) {
            Some(format!("{name} could not be woken: {fault}"))
        } else if mailbox.gate.is_some() {
            Some(format!("{name} is restoring its context"))
        } else if mailbox.entries.iter().any(|entry| entry.is_under_way())
            && !self.is_stirring(record.id, now)
        {
            Some(format!("it was handed to {name}, which has not confirmed it"))
        } else {
            ringing
                .filter(|ringing| ringing.tries > 1)
                .map(|_| format!("{name} has not answered its doorbell, and gets its mail with its next prompt; `/clear` or a restart mends that"))
        }
    }

    fn is_stirring(&self, id: AgentId, now: Time) -> bool {
        self.wakes
            .ringing
            .get(&id)
            .is_some_and(|ringing| ringing.fault.is_none() && age(ringing.at, now) < STIRRING)
    }

    /// A worker that is blocked in one of belfry's own waits leaves its place to another. Mere
    /// output takes none, or a pane that runs a server would hold up its team for ever.
    fn is_at_work(&self, agent: &Agent, now: Time) -> bool {
        let id = agent.row.id;
        let mailbox = self.mailboxes.get(&id);
        let listener = mailbox.and_then(Mailbox::waiting);
        let rung = self.wakes.ringing.get(&id).filter(|_| self.is_stirring(id, now));
        let is_taking_up = rung.is_some_and(|rung| {
            self.is_open(id, rung.first) || agent.since < rung.at && !agent.settled
        });
        is_taking_up
            || listener.is_none()
                && matches!(agent.row.state, State::Working | State::Stalled)
                && agent.row.basis != Basis::Activity
    }

    fn count_working(&self, agents: &[Agent], now: Time) -> HashMap<Team, usize> {
        let mut counts = HashMap::new();
        for (record, _) in self
            .registry
            .agents
            .iter()
            .zip(agents)
            .filter(|(_, a)| !a.hidden && self.is_at_work(a, now))
        {
            self.team(record).into_iter().for_each(|team| *counts.entry(team).or_default() += 1);
        }
        counts
    }

    /// The team that an agent is a worker in.
    fn team(&self, record: &Record) -> Option<Team> {
        match self.leads.get(&record.id) {
            Some(&lead) => Some(Team::Led(lead)),
            None if record.is_orchestrator()
                || self.leads.values().any(|&lead| lead == record.id) =>
            {
                None
            }
            None => Some(Team::Project(record.place.as_ref().map(|place| place.home().into()))),
        }
    }
}
