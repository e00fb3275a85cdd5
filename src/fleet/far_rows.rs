//! The rows of the hosts that this one dials, as their links last reported them.

use std::collections::{BTreeMap, HashMap};

use super::context::{Access, RoundContext};
use super::mailboxes::Mailboxes;
use super::status::Transition;
use crate::hosts::near::Report;
use crate::model::{Agent, HostName, HostRow, Link, LinkState, text};
use crate::store::{QueueEntry, hosts};

#[derive(Default)]
pub struct FarRows {
    hosts: BTreeMap<HostName, (LinkState, Report)>,
    transitions: Vec<Transition>,
}

impl FarRows {
    /// A host that is new in the settings starts with the rows that were last saved of it.
    pub fn follow_settings(&mut self, cx: &RoundContext) {
        self.hosts.retain(|name, _| cx.settings.hosts.contains_key(name));
        for name in cx.settings.hosts.keys() {
            self.hosts.entry(name.clone()).or_insert_with(|| {
                let saved: hosts::Rows =
                    hosts::read(&cx.store, name).ok().flatten().unwrap_or_default();
                let fault = (cx.access < Access::Monitor).then(|| {
                    failed!("no monitor keeps the link").hint("run `belfry start` inside tmux")
                });
                let state = if fault.is_some() { LinkState::Down } else { LinkState::Connecting };
                (state, Report { rows: saved.rows, warnings: Vec::new(), fault })
            });
        }
    }

    pub fn take(&mut self, host: &HostName, report: Report) {
        let Some((state, known)) = self.hosts.get_mut(host) else { return };
        let old: HashMap<_, _> =
            known.rows.iter().map(|old| (old.agent.row.id, &old.agent)).collect();
        for agent in report.rows.iter().map(|new| &new.agent) {
            let before = old.get(&agent.row.id).map(|old| (old.row.state, old.since));
            if before != Some((agent.row.state, agent.since)) && (before.is_some() || !agent.hidden)
            {
                self.transitions.push(Transition {
                    from: before.map(|(state, _)| state),
                    agent: agent.clone(),
                });
            }
        }
        *state = if report.fault.is_some() { LinkState::Down } else { LinkState::Connected };
        *known = report;
    }

    pub fn has_news(&self) -> bool {
        !self.transitions.is_empty()
    }

    /// They are not recorded, since each host's own journal comes over its link.
    pub fn take_transitions(&mut self) -> Vec<Transition> {
        std::mem::take(&mut self.transitions)
    }

    pub fn agents<'a>(&'a self, mailboxes: &'a Mailboxes) -> impl Iterator<Item = Agent> + 'a {
        self.hosts.iter().flat_map(move |(name, (state, report))| {
            let down = (*state != LinkState::Connected).then_some(name);
            report.rows.iter().map(move |far| {
                with_own_mail(far.agent.clone(), mailboxes.entries(far.agent.row.id), down)
            })
        })
    }

    pub fn hosts(&self) -> Vec<HostRow> {
        let row = |(name, (state, report)): (&HostName, &(LinkState, Report))| HostRow {
            name: name.clone(),
            state: *state,
            dials_us: false,
            agents: report.rows.iter().filter(|far| !far.agent.hidden).count(),
            error: report
                .fault
                .as_ref()
                .map(|fault| format!("{fault}{}", text::aside(fault.hint.as_ref()))),
        };
        self.hosts.iter().map(row).collect()
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.hosts.iter().flat_map(|(name, (_, report))| {
            let down =
                report.fault.iter().map(move |fault| format!("host {name} is down: {fault}"));
            down.chain(report.warnings.iter().map(move |warning| format!("on {name}: {warning}")))
        })
    }
}

/// Adds what only this host knows of another's agent: the mail that it has for it, and that the
/// link to its host is `down`.
pub fn with_own_mail(mut agent: Agent, entries: &[QueueEntry], down: Option<&HostName>) -> Agent {
    // Mail that has crossed is counted at both ends.
    agent.row.unread = agent.row.unread.max(entries.len());
    agent.settled &=
        !entries.iter().any(|entry| entry.is_new_work(agent.row.reason, agent.delivered));
    if let Some(host) = down {
        (agent.row.stale, agent.held, agent.has_hooks) = (true, Some(Link::held(host)), false);
    }
    agent
}
