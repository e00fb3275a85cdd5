//! Raises alerts. The loop only decides; whatever could wait is done on other threads.

use std::collections::{BTreeMap, BTreeSet};
use std::thread;
use std::time::Duration;

use super::command::Runner;
use super::link::Link;
use super::log::log;
use crate::error::Result;
use crate::fleet::{Fleet, Job, ServerView, Transition};
use crate::launch;
use crate::model::alert::{self, News, Pending, Person};
use crate::model::{
    AgentId, Alert, Alerted, Call, Occasion, ProcessId, Server, Time, Whereabouts, age,
};
use crate::settings::AlertStyle;
use crate::store::{QueueEntry, Store, derived, mailbox};
use crate::tmux::{Client, notify};

/// How long a slow server may take to say where its clients are looking.
const PATIENCE: Duration = Duration::from_secs(1);
/// Only so many messages of a burst are opened to see who wrote them.
const MOST_OPENED: usize = 3;

pub(super) struct Alerts {
    alerted: Alerted,
    pending: Pending,
    /// When the servers were asked for their clients, for the alert that is due.
    asked: Option<Time>,
    next: Option<Time>,
    runner: Runner,
}

impl Alerts {
    pub fn new(store: &Store) -> Self {
        // Without that file the monitor alerts once more, which is better than not starting.
        let alerted = derived::read(store).ok().flatten().unwrap_or_default();
        Self {
            alerted,
            pending: Pending::default(),
            asked: None,
            next: None,
            runner: Runner::default(),
        }
    }

    /// How long the loop may sleep.
    pub fn patience(&self, now: Time) -> Duration {
        self.next.map_or(Duration::MAX, |next| age(now, next))
    }

    /// Hands transitions to `alerts.command`.
    pub fn pass_on(&mut self, fleet: &Fleet, transitions: &[Transition]) {
        if !transitions.is_empty() && !fleet.cx.settings.alerts.command.is_empty() {
            // Remembered first, so that the next monitor does not find the same transitions.
            let saved = fleet.status.save(&fleet.cx.store);
            fleet.cx.note(Job::Alerts, saved.err());
            self.runner.queue(&fleet.cx.settings.alerts.command, transitions);
        }
        fleet.cx.note(Job::AlertsCommand, self.runner.fault(&fleet.cx.settings.alerts.command));
    }

    /// Alerts whoever should be. It costs no call to tmux until an alert is due.
    pub fn update(&mut self, fleet: &Fleet, links: &mut BTreeMap<ProcessId, Link>, now: Time) {
        self.follow(fleet, now);
        let grace = fleet.cx.settings.alerts.grace;
        // With nobody attached, calls wait for whoever comes next.
        self.next = self.pending.due(grace).filter(|_| audience(fleet).next().is_some());
        if self.next.is_none_or(|due| due > now) {
            self.asked = None;
            return;
        }
        // Not every change of focus has a hook, so the clients are listed afresh.
        let is_answered = self.asked.is_some() && !links.values().any(Link::is_busy);
        if self.asked.is_none() {
            links.values_mut().for_each(Link::ask_for_clients);
        }
        let asked = *self.asked.get_or_insert(now);
        if !is_answered && (asked..asked + PATIENCE).contains(&now) {
            self.next = Some(asked + PATIENCE);
            return;
        }
        let calls = self.pending.take(grace, now);
        (self.asked, self.next) = (None, self.pending.due(grace));
        let saved = self.enter(fleet, &calls);
        fleet.cx.note(Job::Alerts, saved.err());
        raise(fleet, &calls);
    }

    fn follow(&mut self, fleet: &Fleet, now: Time) {
        let on = &fleet.cx.settings.alerts.on;
        let mut standing = Vec::new();
        // With no orchestrator, a signal comes to the person as mail too. That is one event.
        let mut echoes = BTreeSet::new();
        for agent in &fleet.snapshot.agents {
            let Some(call) = Call::of(agent).filter(|call| on.contains(&call.occasion())) else {
                continue;
            };
            let told = fleet.mail.memory().notices.get(&agent.row.id);
            echoes.extend(told.map(|told| told.message));
            match agent.snoozed {
                Some(_) if call.occasion() <= Occasion::Stalled => {
                    self.alerted.strike(agent.row.id)
                }
                Some(_) => {}
                None => standing.push(call),
            }
        }
        if on.contains(&Occasion::Mail) {
            for entry in fleet.mail.mailboxes().entries(AgentId::ADMIN) {
                match echoes.contains(&entry.id) {
                    true => self.alerted.enter(Call::Mail(entry.id)),
                    false => standing.push(Call::Mail(entry.id)),
                }
            }
        }
        self.pending.follow(standing.into_iter(), &self.alerted, now);
    }

    /// Puts calls on record before they are alerted, so that a crash cannot double them.
    fn enter(&mut self, fleet: &Fleet, calls: &[Call]) -> Result<()> {
        calls.iter().for_each(|&call| self.alerted.enter(call));
        let agents = fleet.snapshot.agents.iter().map(|agent| agent.row.id).collect();
        let mail =
            fleet.mail.mailboxes().entries(AgentId::ADMIN).iter().map(|entry| entry.id).collect();
        self.alerted.keep(&agents, &mail);
        // A call is known by the time at which its state began, which is in the memory.
        fleet.status.save(&fleet.cx.store)?;
        derived::save(&fleet.cx.store, &self.alerted)
    }
}

fn audience(fleet: &Fleet) -> impl Iterator<Item = (&ServerView, &Client)> {
    let servers = fleet.observer.seen().servers.values();
    servers.flat_map(|view| view.people().map(move |client| (view, client)))
}

fn person(view: &ServerView, client: &Client) -> Person {
    Person {
        server: view.server.process,
        session: client.session,
        looking_at: client.focused.then_some(client.pane),
        attached: client.created,
    }
}

fn raise(fleet: &Fleet, calls: &[Call]) {
    let mut opened = 0;
    let news = |&call: &Call| match call {
        Call::Agent { id, .. } => news_of_agent(fleet, call, id),
        Call::Mail(id) => {
            opened += 1;
            let entries = fleet.mail.mailboxes().entries(AgentId::ADMIN);
            let entry =
                (opened <= MOST_OPENED).then(|| entries.iter().find(|entry| entry.id == id));
            Some(news_of_mail(fleet, call, entry.flatten()))
        }
    };
    let burst: Vec<_> = calls.iter().filter_map(news).collect();
    let everyone: Vec<_> = audience(fleet).map(|(view, client)| person(view, client)).collect();
    for view in fleet.observer.seen().servers.values() {
        let alert = |client: &Client| {
            Some((client.clone(), alert::alert(&burst, &person(view, client), &everyone)?))
        };
        let delivery = Delivery {
            store: fleet.cx.store.clone(),
            server: view.server.clone(),
            version: view.options.version,
            styles: fleet.cx.settings.alerts.styles.clone(),
            alerts: view.people().filter_map(alert).collect(),
        };
        if !delivery.alerts.is_empty() {
            thread::spawn(move || delivery.make());
        }
    }
}

fn news_of_agent(fleet: &Fleet, call: Call, id: AgentId) -> Option<News> {
    let row = &fleet.snapshot.get(id)?.row;
    let own = whereabouts(fleet, id);
    let options = own
        .as_ref()
        .and_then(|whereabouts| fleet.observer.seen().servers.get(&whereabouts.server))
        .map(|v| &v.options);
    let is_audible = options.is_some_and(|options| {
        options.get("visual-bell") != Some("on")
            && matches!(options.get("bell-action"), Some("any" | "other"))
    });
    let text = match call.occasion() {
        Occasion::Finished => alert::sentence(row).replacen("is idle", "has finished", 1),
        _ => alert::sentence(row),
    };
    Some(News {
        call,
        name: row.name.to_string(),
        text,
        whereabouts: own,
        orchestrator: fleet.roster.lead_of(id).and_then(|lead| whereabouts(fleet, lead)),
        rang: fleet.status.history(id).and_then(|t| t.bell.rang()).filter(|_| is_audible),
    })
}

fn news_of_mail(fleet: &Fleet, call: Call, entry: Option<&QueueEntry>) -> News {
    // Mail that cannot be opened is still worth an alert; reading it reports the fault.
    let message = entry.and_then(|&entry| mailbox::read(&fleet.cx.store, entry).ok().flatten());
    let name = message.as_ref().map_or("someone".into(), |message| message.from.to_string());
    let body = message.map(|message| format!(": {}", message.body)).unwrap_or_default();
    let text = format!("mail from {name}{body}");
    News { call, name, text, whereabouts: None, orchestrator: None, rang: None }
}

fn whereabouts(fleet: &Fleet, agent: AgentId) -> Option<Whereabouts> {
    let (record, seen) = (fleet.roster.registry().get(agent)?, fleet.observer.seen());
    let (view, watched) = match record.abroad {
        Some(_) => seen.panes().find(|(_, watched)| watched.pane.shows == Some(agent))?,
        None => seen.server_of(record).zip(seen.pane_of(record))?,
    };
    let sessions = watched.pane.links.iter().map(|link| link.session).collect();
    Some(Whereabouts { server: view.server.process, pane: watched.pane.id, sessions })
}

/// The alerts for the clients of one server.
struct Delivery {
    store: Store,
    server: Server,
    version: (u32, u32),
    styles: Vec<AlertStyle>,
    alerts: Vec<(Client, Alert)>,
}

impl Delivery {
    /// The styles that need no answer from tmux come first.
    fn make(&self) {
        let has = |style| self.styles.contains(&style);
        for (client, alert) in &self.alerts {
            if has(AlertStyle::Bell) && !alert.rung {
                report(notify::write(client, notify::BELL));
            }
            if has(AlertStyle::Desktop) {
                report(notify::write(client, &notify::desktop(&client.terminal, &alert.text)));
            }
        }
        if has(AlertStyle::Message) {
            let toasts = self.alerts.iter().map(|(client, alert)| (&*client.name, &*alert.text));
            report(notify::toast(&self.server, self.version, &toasts.collect::<Vec<_>>()));
        }
        thread::scope(|scope| {
            for (client, alert) in self.alerts.iter().filter(|_| has(AlertStyle::Popup)) {
                scope.spawn(|| report(self.popup(client, alert)));
            }
        });
    }

    fn popup(&self, client: &Client, alert: &Alert) -> Result<()> {
        let mut words = launch::invocation(&self.store)?;
        words.extend(["dashboard", "--unasked", "--client", &client.name].map(String::from));
        words.push(match alert.first {
            Call::Agent { id, .. } => format!("--select={id}"),
            Call::Mail(_) => "--mail".into(),
        });
        notify::popup(&self.server, &client.name, &words)
    }
}

fn report(result: Result<()>) {
    if let Err(error) = result {
        log(format_args!("warning: an alert did not arrive: {error}"));
    }
}
