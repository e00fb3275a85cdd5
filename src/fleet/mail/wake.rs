//! Decides whom to wake with mail, and otherwise says why the mail is not moving.
//!
//! Waking is a condition, not a transition: while an agent is at rest with mail, it is due.

use std::cell::LazyCell;
use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::time::Duration;

use chrono::Local;

use super::inputs::Inputs;
use crate::agents::WakeBy;
use crate::error::Error;
use crate::fleet::context::Access;
use crate::fleet::mailboxes::{Mailbox, Mailboxes};
use crate::fleet::roster::Roster;
use crate::fleet::status::Rows;
use crate::model::fold::Assessment;
use crate::model::{
    Agent, AgentId, AgentProcess, Basis, Conversation, ConversationKey, HookRecord, MessageId,
    Reason, Record, Row, Says, State, Time, age,
};
use crate::store::{QueueEntry, Stage, events};

const FIRST_RETRY: Duration = Duration::from_secs(2);
const LAST_RETRY: Duration = Duration::from_secs(60);
/// An agent that has been woken is at work for this long, whatever it shows.
const TIME_TO_WAKE: Duration = Duration::from_secs(15);
/// An agent's first hook can take this long to come.
const TIME_TO_START: Duration = Duration::from_secs(15);
/// The first prompt comes this soon after the conversation that it opens. Mail that a command
/// queued in between would come after that turn, not with it.
const TIME_TO_PROMPT: Duration = Duration::from_secs(3);
/// After a rate limit, mail is tried again once the agent has waited as long as that mail had by
/// then, which doubles each pause, within these bounds.
const AFTER_LIMIT: (Duration, Duration) = (Duration::from_secs(20), Duration::from_secs(30 * 60));

const DEAF: &str = "gets its mail with its next prompt; `/clear` or a restart mends that";

#[derive(Clone, Debug, PartialEq)]
pub enum Channel {
    /// A file that the agent, or its plugin, watches.
    Doorbell(ConversationKey),
    /// The command in its profile.
    Command(AgentProcess),
    /// The inbox that this event names.
    Socket(AgentProcess, Box<HookRecord>),
    /// A waiting `belfry inbox`.
    Listener,
}

#[derive(Default)]
pub struct Wakes {
    /// Who can be woken, the mail that is first in its queue, and how.
    due: Vec<(AgentId, MessageId, Channel)>,
    ringing: HashMap<AgentId, Ringing>,
}

/// The attempts to wake one agent with the mail that is first in its queue.
struct Ringing {
    first: MessageId,
    at: Time,
    tries: u32,
    fault: Option<Error>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Team {
    Led(AgentId),
    Project(Option<PathBuf>),
}

impl Wakes {
    pub fn take(&mut self, Inputs { cx, seen, registry, .. }: Inputs) -> Vec<(AgentId, Channel)> {
        let slots = LazyCell::new(|| events::slots(&cx.store).unwrap_or_default());
        let mut wakes = Vec::new();
        for (id, first, channel) in std::mem::take(&mut self.due) {
            let last = self.ringing.get(&id).filter(|last| last.first == first);
            let pause =
                |last: &Ringing| FIRST_RETRY.saturating_mul(1 << last.tries.min(8)).min(LAST_RETRY);
            let is_due = last.is_none_or(|last| cx.age(last.at) >= pause(last) || last.at > cx.now);
            // A turn that began before the mail was sent may not have been heard of yet.
            let key = registry
                .get(id)
                .and_then(Record::conversation_key)
                .filter(|_| channel != Channel::Listener);
            if is_due && !key.is_some_and(|key| seen.events.has_unread(key, &slots, &cx.store)) {
                let (tries, fault) =
                    last.map_or((0, None), |last| (last.tries + 1, last.fault.clone()));
                self.ringing.insert(id, Ringing { first, at: cx.now, tries, fault });
                wakes.push((id, channel));
            }
        }
        wakes
    }

    pub fn note(&mut self, id: AgentId, fault: Option<Error>) {
        self.ringing.entry(id).and_modify(|ringing| ringing.fault = fault);
    }

    /// Serves the agent with the oldest mail first.
    pub fn plan(
        &mut self,
        Rows { agents, turns, .. }: &mut Rows,
        mailboxes: &Mailboxes,
        inputs: Inputs,
    ) {
        let Inputs { cx, roster, registry, .. } = inputs;
        self.due.clear();
        self.ringing.retain(|_, ringing| cx.age(ringing.at) < LAST_RETRY * 2);
        let with_mail = registry.agents.iter().enumerate().filter_map(|(index, record)| {
            let mailbox = mailboxes.get(record.id)?;
            Some(((mailbox.entries.iter().map(|entry| entry.id).min()?, index), (record, mailbox)))
        });
        let (with_mail, limit) = (BTreeMap::from_iter(with_mail), cx.settings.mail.max_working);
        let mut working = HashMap::<_, usize>::new();
        if limit > 0 && !with_mail.is_empty() {
            let at_work = registry
                .agents
                .iter()
                .zip(&*agents)
                .filter(|(_, own)| !own.hidden && self.is_at_work(own, mailboxes, cx.now));
            at_work
                .filter_map(|(record, _)| team(record, roster))
                .for_each(|team| *working.entry(team).or_default() += 1);
        }
        for ((_, index), (record, mailbox)) in with_mail {
            let agent = &mut agents[index];
            let plan = channel(record, agent, turns.get(&record.id), mailbox, inputs).and_then(
                |channel| {
                    let Some(first) = self.first_to_wake(record, mailbox, &channel, inputs) else {
                        return Ok(());
                    };
                    let is_limited = limit > 0 && !self.is_at_work(agent, mailboxes, cx.now);
                    if let Some(team) = is_limited.then(|| team(record, roster)).flatten() {
                        let count = working.entry(team).or_default();
                        if *count >= limit {
                            return Err(format!(
                                "{count} of its team are working, which is max_working"
                            ));
                        }
                        *count += 1;
                    }
                    if channel != Channel::Listener || limit > 0 {
                        self.due.push((record.id, first, channel));
                    }
                    Ok(())
                },
            );
            agent.held = plan.err().or_else(|| self.delay(record, mailboxes, cx.now));
        }
    }

    /// The message to wake an agent for, unless it is still taking up the last batch.
    fn first_to_wake(
        &self,
        record: &Record,
        mailbox: &Mailbox,
        channel: &Channel,
        Inputs { cx, seen, .. }: Inputs,
    ) -> Option<MessageId> {
        // A prompt hook confirms its mail a moment before it says that a turn has begun.
        let last = seen.events.of(record).and_then(Conversation::latest);
        let is_beginning = last.is_some_and(|last| mailbox.recent.delivered > Some(last.at));
        let is_busy = is_beginning || mailbox.entries.iter().any(QueueEntry::is_under_way);
        if is_busy && self.just_rung(record.id, cx.now).is_some() {
            return None;
        }
        let mut queued = mailbox.entries.iter().filter(|entry| entry.stage == Stage::Queued);
        let first = queued.find(|entry| mailbox.gate.is_none_or(|only| only == entry.id))?;
        (first.is_pressing() || *channel == Channel::Listener).then_some(first.id)
    }

    /// What holds up mail for an agent that can be woken.
    fn delay(
        &self,
        Record { id, name, .. }: &Record,
        mailboxes: &Mailboxes,
        now: Time,
    ) -> Option<String> {
        let mailbox = mailboxes.get(*id)?;
        let ringing = self.ringing.get(id).filter(|last| mailboxes.is_open(*id, last.first));
        Some(if let Some(fault) = ringing.and_then(|ringing| ringing.fault.as_ref()) {
            format!("{name} could not be woken: {fault}")
        } else if mailbox.gate.is_some() {
            format!("{name} is restoring its context")
        } else if mailbox.entries.iter().any(QueueEntry::is_under_way)
            && self.just_rung(*id, now).is_none()
        {
            format!("it was handed to {name}, which has not confirmed it")
        } else {
            ringing.filter(|ringing| ringing.tries > 1)?;
            format!("{name} has not answered its doorbell, and {DEAF}")
        })
    }

    fn just_rung(&self, id: AgentId, now: Time) -> Option<&Ringing> {
        self.ringing
            .get(&id)
            .filter(|last| last.fault.is_none() && age(last.at, now) < TIME_TO_WAKE)
    }

    /// A worker that is blocked in one of belfry's own waits leaves its place to another. Mere
    /// output takes none, or a pane that runs a server would hold up its team for ever.
    fn is_at_work(&self, agent: &Agent, mailboxes: &Mailboxes, now: Time) -> bool {
        let Row { id, state, basis, .. } = agent.row;
        let is_taking_up = |rung: &Ringing| {
            mailboxes.is_open(id, rung.first) || agent.since < rung.at && !agent.settled
        };
        self.just_rung(id, now).is_some_and(is_taking_up)
            || matches!(state, State::Working | State::Stalled)
                && basis != Basis::Activity
                && mailboxes.get(id).and_then(Mailbox::waiting).is_none()
    }
}

/// How an agent can be woken now, or why it cannot.
fn channel(
    record: &Record,
    agent: &Agent,
    turn: Option<&Assessment>,
    mailbox: &Mailbox,
    Inputs { cx, seen, roster, .. }: Inputs,
) -> Result<Channel, String> {
    let held = |why: &str| Err(format!("{} {why}", record.name));
    if mailbox.waiting().is_some_and(|listener| listener.for_mail) {
        return Ok(Channel::Listener);
    }
    if record.ended().is_some() {
        return held("is not running; its mail waits for it");
    }
    let Some((profile, cli)) =
        cx.profiles.of(record).filter(|own| own.has_hooks()).zip(record.cli.as_ref())
    else {
        return held("gets mail only when it runs `belfry inbox`");
    };
    let Some(((key, conversation), turn)) =
        record.conversation_key().zip(seen.events.of(record)).zip(turn)
    else {
        if let Some(program) = &cli.behind {
            return held(&format!("runs behind {program}, from where no hook has been heard"));
        }
        let mut unproved = roster.unbound(seen, cx).filter(|event| event.source.shared);
        return held(if unproved.any(|event| event.kind == profile.kind) {
            "has no conversation that is proved to be in its pane; mail comes with the first prompt that is"
        } else if profile.hooks.starts_with_prompt {
            "has no conversation yet, or no hooks; with hooks, mail comes with its first prompt"
        } else if cx.age(cli.started) < TIME_TO_START {
            "is starting; mail needs its hooks, and `belfry setup` installs them"
        } else {
            return Err(format!(
                "no hook of {} has been heard yet; `belfry doctor` checks them, and `belfry setup` installs them",
                record.name
            ));
        });
    };
    let last = conversation.latest().and_then(|event| event.evidence.as_ref());
    let is_opening = profile.hooks.starts_with_prompt
        && last.is_some_and(|item| item.says == Says::Opened && cx.age(item.at) < TIME_TO_PROMPT);
    let is_busy = turn.state.is_busy() && turn.reason != Some(Reason::Background);
    let retry =
        agent.row.resets_at.unwrap_or_else(|| retry_at(turn.at.unwrap_or(agent.since), mailbox));
    match (profile.wake.by, turn.state, turn.reason) {
        (_, State::Waiting, Some(Reason::Approval)) => held("is waiting for approval"),
        (_, State::Waiting, _) => held("is waiting for a person"),
        (WakeBy::None, ..) => held("cannot be woken, and gets its mail at its next turn"),
        _ if is_busy && agent.row.state == State::Restoring => held("is restoring its context"),
        _ if is_busy => held(
            "is working; urgent mail comes after its next tool call, the rest when its turn ends",
        ),
        (_, _, Some(Reason::Interrupted)) if profile.wake.not_after_interrupt => held(&format!(
            "was interrupted, after which {} parks mail until its next turn",
            profile.name()
        )),
        (_, State::Error, _) if profile.wake.not_in_error => {
            held("is in error, so its mail waits for its next prompt")
        }
        (_, State::Error, Some(Reason::RateLimit)) if cx.now < retry => held(&format!(
            "is rate-limited; its mail is tried again at {}, or comes with its next prompt",
            retry.with_timezone(&Local).format("%T")
        )),
        _ if cx.access < Access::Monitor => {
            Err("the monitor is not running, so nothing is woken".into())
        }
        (WakeBy::Command, ..) if is_opening => {
            held("is starting its first turn, and its mail comes with that")
        }
        (WakeBy::Command, ..) => Ok(Channel::Command(cli.clone())),
        (WakeBy::Socket, ..) => match conversation.with_inbox() {
            Some(event) => Ok(Channel::Socket(cli.clone(), event.clone().into())),
            None => held(
                "has no inbox, and gets its mail with its next prompt; `belfry doctor` says why",
            ),
        },
        (WakeBy::File, ..) if conversation.listens() => Ok(Channel::Doorbell(key)),
        (WakeBy::File, ..) => held(&format!("is not listening, and {DEAF}")),
    }
}

fn retry_at(failed: Time, mailbox: &Mailbox) -> Time {
    let sent = mailbox
        .entries
        .iter()
        .filter(|entry| entry.is_pressing())
        .map(|entry| entry.id.time())
        .min();
    failed + age(sent.unwrap_or(failed), failed).clamp(AFTER_LIMIT.0, AFTER_LIMIT.1)
}

/// The team that an agent is a worker in.
fn team(record: &Record, roster: &Roster) -> Option<Team> {
    let of_project = || Team::Project(record.place.as_ref().map(|place| place.home().into()));
    roster.lead_of(record.id).map(Team::Led).or_else(|| (!roster.is_lead(record)).then(of_project))
}
