//! The registry as a round keeps it, with what has been joined to each agent.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use super::conversations::Conversations;
use super::declarations::{self, JoinedStatuses};
use super::remembered::Remembered;
use super::{arrivals, endings, orch_records, windows};
use crate::agents::Profile;
use crate::error::{Kind, Result};
use crate::fleet::context::{Access, RoundContext};
use crate::fleet::mailboxes::Mailboxes;
use crate::fleet::observe::{FoundSignal, Observations};
use crate::model::fold::Life;
use crate::model::{
    AgentId, Conversation, Declaration, Evidence, HookRecord, Leads, Origin, Presence, Record,
    Registry, Says, State, Time, age,
};
use crate::os::{Lock, Stamp, file, process};
use crate::settings::Settings;
use crate::sources::orch;
use crate::sources::status::Report;
use crate::store::{Store, rejected};

/// bd writes its export five seconds after a change, by when a worker has often exited.
const EXPORT_LAG: Duration = Duration::from_secs(6);
/// Comments and orch's records are dated in whole seconds.
const SLACK: Duration = Duration::from_secs(2);
const UNBOUND_WARNING: Duration = Duration::from_secs(5 * 60);

#[derive(Default)]
pub struct Roster {
    registry: Registry,
    /// The registry's file as it was last read or written.
    on_disk: (Option<Stamp>, Vec<Record>),
    /// When the state folder that it was in had been set up.
    folder_made: Option<Time>,
    /// The files that name other hosts' agents, as they were last read.
    names_stamps: Vec<Option<Stamp>>,
    /// Each agent's orchestrator.
    leads: HashMap<AgentId, AgentId>,
    conversations: Conversations,
    remembered: Remembered,
    statuses: JoinedStatuses,
    orch: HashMap<AgentId, orch::Record>,
    /// Agents with a beads export that were seen running, so that the time of their exit is known.
    followed: HashSet<AgentId>,
}

impl Roster {
    /// Just these agents, with these statuses.
    pub fn of(registry: Registry, newest: HashMap<AgentId, Declaration>) -> Self {
        Self {
            registry,
            statuses: JoinedStatuses { newest, ..Default::default() },
            ..Self::default()
        }
    }

    /// Reads the file if someone else has written it. One that is lost, or spoilt while we hold
    /// the lock, is written again from memory, and one in a new state folder lacks what we know.
    pub fn load(&mut self, lock: Option<&Lock>, cx: &RoundContext) -> Result<()> {
        // As with the registry, what is known stands while its folder is closed to us.
        let stamps = cx
            .store
            .names_paths()
            .map(|all| Vec::from_iter(all.iter().map(|path| Stamp::of(path))));
        if let Some(stamps) = stamps.ok().filter(|stamps| *stamps != self.names_stamps) {
            (self.registry.abroad, self.names_stamps) = (cx.store.agents_abroad()?, stamps);
        }
        let path = cx.store.registry_path();
        let stamp = Stamp::of(&path);
        if stamp.is_none() || stamp == self.on_disk.0 {
            return Ok(());
        }
        match cx.store.own_registry() {
            Ok(Registry { agents, .. }) => {
                let made = cx.store.made();
                match std::mem::replace(&mut self.folder_made, made) {
                    Some(before) if Some(before) != made => self.registry.merge(agents.clone()),
                    _ => self.registry.agents.clone_from(&agents),
                }
                self.on_disk = (stamp, agents);
            }
            Err(error)
                if error.kind == Kind::Corrupt && self.on_disk.0.is_some() && lock.is_some() =>
            {
                rejected::reject(&cx.store, &path, &error, cx.now)?
            }
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// Only a round writes this file, so it is read once.
    pub fn load_resumables(&mut self, lock: Option<&Lock>, cx: &RoundContext) -> Result<()> {
        self.remembered.load(lock, cx)
    }

    /// What cannot be saved stays in memory, and is tried again in the next round.
    pub fn save(&mut self, lock: &Lock, store: &Store) -> Result<()> {
        let path = store.registry_path();
        if self.on_disk.0.is_some() && !path.exists() || self.on_disk.1 != self.registry.agents {
            store.save_registry(&self.registry, lock)?;
            self.on_disk = (Stamp::of(&path), self.registry.agents.clone());
            self.folder_made = store.made();
        }
        self.remembered.save(lock, store)
    }

    /// Brings the registry into line with the panes, their processes and orch's records.
    pub fn follow_panes(&mut self, seen: &Observations, cx: &RoundContext) {
        let Self { registry, conversations, .. } = self;
        if cx.store.check_in_sight().is_ok() {
            registry
                .agents
                .iter_mut()
                .for_each(|record| endings::follow_pane(record, seen, cx.now));
            conversations.place(registry, seen);
            arrivals::admit(registry, conversations, seen, cx);
            for record in &mut registry.agents {
                arrivals::follow_conversation(record, conversations, seen);
                arrivals::release_pane(record, self.statuses.newest.get(&record.id));
                endings::follow_pane_end(record, seen, cx);
                endings::follow_ending(record, self.remembered.has(record.id), seen, cx);
            }
            self.remembered.rejoin(registry, seen);
        }
        self.orch = orch_records::join(registry, seen, cx.now);
        windows::find_orchestrators(registry, seen, cx.now);
    }

    pub fn remember(&mut self, seen: &Observations, cx: &RoundContext) {
        self.remembered.follow(&self.registry, seen, cx);
    }

    pub fn join_statuses(&mut self, seen: &Observations, now: Time) {
        self.statuses = declarations::join_statuses(&mut self.registry, seen, now);
    }

    /// Applies a signal, and returns the agent that it is about.
    pub fn declare(
        &mut self,
        found: &FoundSignal,
        newest_evidence: impl Fn(AgentId) -> Option<Time>,
        now: Time,
    ) -> AgentId {
        declarations::declare(&mut self.registry, found, newest_evidence, now)
    }

    /// Joins beads, drops the agents that nothing refers to any more, and works out the teams.
    pub fn conclude(&mut self, seen: &Observations, mailboxes: &Mailboxes, cx: &RoundContext) {
        let (mut registry, followed) =
            (std::mem::take(&mut self.registry), std::mem::take(&mut self.followed));
        registry.agents.retain_mut(|record| {
            let has_export = declarations::join_beads(record, seen);
            if has_export && (record.live_pane().is_some() || followed.contains(&record.id)) {
                self.followed.insert(record.id);
            }
            self.follow_presence(record, cx);
            !mailboxes.entries(record.id).is_empty() || self.is_worth_keeping(record, cx)
        });
        endings::rename_lapsed(&mut registry);
        let leads = Leads::of(&registry);
        self.leads =
            registry.agents.iter().filter_map(|r| Some((r.id, leads.above(r)?.id))).collect();
        self.registry = registry;
    }

    /// An agent without a pane is there for as long as there is news of it.
    fn follow_presence(&self, record: &mut Record, cx: &RoundContext) {
        if record.pane.is_none() && record.ended().is_none() {
            let declared = record.signal.iter().chain(self.phase(record)).map(|said| said.at).max();
            let news = self.last_news(record.id).max(declared).unwrap_or(record.created);
            let is_dormant =
                cx.age(news) > cx.settings.forget && record.origin != Origin::Registered;
            record.presence = if is_dormant { Presence::Dormant } else { Presence::Present };
        }
    }

    fn is_worth_keeping(&self, record: &Record, cx: &RoundContext) -> bool {
        let Settings { keep, forget, .. } = cx.settings;
        match (record.origin, record.ended()) {
            _ if record.can_be_restored() => true,
            (Origin::Registered, Some(at)) if record.spawned && cx.age(at) >= keep => {
                // Its last report would bring it back, as an agent without a pane.
                let report = cx.store.status_dir().join(Report::file_name_of(&record.name));
                cx.access == Access::Read || file::remove(&report).is_err()
            }
            (Origin::Found, Some(at)) => cx.age(at) < forget,
            (Origin::Registered | Origin::Found, _) => true,
            (Origin::Orch | Origin::File, _) => {
                record
                    .signal
                    .as_ref()
                    .is_some_and(|last| cx.age(last.at.max(record.created)) < keep)
                    || self.last_news(record.id).is_some()
                    || record.live_pane().is_some()
            }
        }
    }

    pub fn registry(&self) -> &Registry {
        &self.registry
    }

    pub fn lead_of(&self, agent: AgentId) -> Option<AgentId> {
        self.leads.get(&agent).copied()
    }

    pub fn orchestrator(&self, record: &Record) -> Option<&Record> {
        self.registry.get(self.lead_of(record.id)?)
    }

    pub fn is_lead(&self, record: &Record) -> bool {
        record.is_orchestrator() || self.leads.values().any(|&lead| lead == record.id)
    }

    pub fn status(&self, agent: AgentId) -> Option<&Declaration> {
        self.statuses.newest.get(&agent)
    }

    pub fn is_superseded(&self, agent: AgentId) -> bool {
        self.statuses.superseded.contains(&agent)
    }

    pub fn orch_record(&self, agent: AgentId) -> Option<&orch::Record> {
        self.orch.get(&agent)
    }

    /// When a status file or orch last told of an agent.
    pub fn last_news(&self, agent: AgentId) -> Option<Time> {
        self.status(agent)
            .map(|status| status.at)
            .max(self.orch_record(agent).map(|own| own.updated))
    }

    /// What an agent last said on its beads issue. A comment from before its time is another's.
    pub fn phase<'a>(&self, record: &'a Record) -> Option<&'a Declaration> {
        let spawned = self.orch_record(record.id).map(|source| source.spawned);
        let began = spawned.or(record.pane.as_ref().map(|pane| pane.started));
        let declared = &record.phase.as_ref()?.declared;
        began.is_none_or(|began| declared.at + SLACK >= began).then_some(declared)
    }

    /// What status files, beads, signals and orch say of an agent.
    pub fn evidence(&self, record: &Record, cx: &RoundContext) -> Vec<Evidence> {
        let declared = [self.status(record.id), self.phase(record), record.signal.as_ref()]
            .into_iter()
            .flatten();
        // orch closes a record long after the agent has said more exactly how it ended.
        let has_ended =
            declared.clone().any(|said| matches!(said.state, State::Done | State::Error));
        let source = self.orch_record(record.id).filter(|_| !has_ended);
        let of_orch = source
            .and_then(|source| orch_records::evidence(source, record, cx.settings.stall, cx.now));
        of_orch.into_iter().chain(declared.map(Evidence::from)).collect()
    }

    /// An exit is judged only once the export has had time to say whether it was a completion.
    pub fn life_to_judge(&self, record: &Record, now: Time) -> Life {
        match record.life() {
            Life::Gone(at) if self.followed.contains(&record.id) && age(at, now) < EXPORT_LAG => {
                Life::Unseen
            }
            life => life,
        }
    }

    /// The last events of the open conversations that no pane is proved to have.
    pub fn unbound<'a>(
        &self,
        seen: &'a Observations,
        cx: &RoundContext,
    ) -> impl Iterator<Item = &'a HookRecord> {
        let all =
            self.conversations.unbound.iter().filter_map(|key| seen.events.conversations.get(key));
        // An agent that is killed does not say that its conversation has ended.
        let has_died = |own: &Conversation| {
            own.speaker().is_some_and(|(id, is_sure)| is_sure && !process::pid_exists(id.pid))
        };
        let open = all.filter(move |own| !own.is_closed() && !has_died(own));
        let events = open.filter_map(Conversation::latest);
        // A daemon keeps spare processes, each with a conversation that nobody has used.
        let is_spare = |event: &HookRecord| {
            event.source.unattended
                && event.evidence.as_ref().is_some_and(|item| item.says == Says::Opened)
        };
        events.filter(move |event| cx.age(event.at) < cx.settings.stall && !is_spare(event))
    }

    /// An agent outside tmux is nothing to warn of; one that claims a pane and cannot prove it is.
    pub fn warnings(&self, seen: &Observations, cx: &RoundContext) -> impl Iterator<Item = String> {
        let is_odd =
            |event: &&HookRecord| event.source.pane.is_some() && cx.age(event.at) < UNBOUND_WARNING;
        self.unbound(seen, cx).filter(is_odd).map(|HookRecord { kind, conversation, source, .. }| {
            let name = cx.profiles.get(kind).filter(|own| source.shared && own.native().config().is_some()).map(Profile::name);
            let fix = name.map(|name| format!("; `belfry setup` puts the thread id in {name}'s title")).unwrap_or_default();
            format!("{kind} conversation {conversation} is unbound: no watched pane is proved to be its own{fix}")
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fleet::testing::{agent, scratch};

    #[test]
    fn an_ended_agent_is_dropped_after_forget_unless_it_was_registered() {
        let (_home, cx) = scratch();
        let gone = |name, origin| Record {
            origin,
            presence: Presence::Gone(cx.now - cx.settings.forget),
            ..agent(name)
        };
        let agents = vec![gone("found", Origin::Found), gone("named", Origin::Registered)];
        let mut roster = Roster::of(Registry { agents, ..Registry::default() }, HashMap::new());
        roster.conclude(&Observations::default(), &Mailboxes::new(&cx.store), &cx);
        assert_eq!(
            Vec::from_iter(roster.registry().agents.iter().map(|r| r.name.as_str())),
            ["named"]
        );
    }
}
