//! The far end of a link. It has the monitor's files and the mailboxes, as any command has.

use std::collections::{BTreeMap, HashSet};
use std::io::{self, IsTerminal};
use std::os::fd::AsFd;
use std::process::Command;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::Signal;
use serde::de::IgnoredAny;

use super::request::{Asked, Failure, Request};
use crate::actions::{Context, look};
use crate::error::{Error, Result};
use crate::fleet::Access;
use crate::hosts::{self as link, BEAT, Greeting, Line, Peer, Poker, Roll, Welcome, Wire};
use crate::launch;
use crate::model::host::{Brief, Card, MOST_AGENTS, abridged};
use crate::model::{Agent, AgentId, Link, Mark, Snapshot, Time, Version, text};
use crate::os::{self, FolderWatch, HeldLock, Stamp, child, file, poll, process};
use crate::settings::Settings;
use crate::store::{
    Change, Depth, Reader, Store, Trust, change, derived, doorbell, hosts, servers,
};

/// Of each day's journal, for a near host that has been away.
const JOURNAL_TAIL: u64 = 4 << 20;
const ENTRIES_IN_LINE: usize = 16;
const ANSWER_PART: usize = 128 << 10;
/// Setting a worktree up may take half an hour.
const LONGEST_ACTION: Duration = Duration::from_secs(35 * 60);

/// A request's id, and what came of it.
type Answer = (String, String);

struct Far<'a> {
    context: &'a Context,
    peer: Peer,
    /// What the near host has been told, and the files that it came from.
    told: Option<(Roll<Agent>, Vec<String>)>,
    snapshot_stamp: Option<Stamp>,
    cards: (Vec<Option<Stamp>>, Vec<Card>),
    journal: Reader,
    states: BTreeMap<AgentId, Brief>,
    poker: Poker,
    answers: (Sender<Answer>, Receiver<Answer>),
    /// When the near host asked to be forgotten, after which its files are meant to be gone.
    leaving: Option<Instant>,
}

/// Runs until the link ends.
pub fn serve(context: &Context) -> Result<()> {
    if io::stdin().is_terminal() {
        return Err(Error::usage(
            "`host serve` is run by another host's belfry, and takes no terminal",
        ));
    }
    let (store, (poker, pokes)) = (&context.store, link::pokes()?);
    let (input, output) =
        (io::stdin().as_fd().try_clone_to_owned()?, io::stdout().as_fd().try_clone_to_owned()?);
    let mut wire = Wire::new(input, output, None)?;
    let admitted = wire
        .await_greeting(&pokes, || {})
        .and_then(|greeting| Ok((admit(context, &greeting)?, greeting)));
    let refusal =
        admitted.as_ref().err().map(|error| format!("{error}{}", text::aside(error.hint.as_ref())));
    wire.greet(&Welcome { now: os::now(), refusal })?;
    wire.flush();
    let (Some(_lock), greeting) = admitted? else { return Ok(()) };

    let link =
        Link { host: greeting.name.clone(), own_name: greeting.calls_you.clone(), dials_us: true };
    let mut far = Far {
        context,
        peer: Peer::new(store, wire, link),
        told: None,
        snapshot_stamp: None,
        cards: Default::default(),
        journal: Reader::new(store, Time::UNIX_EPOCH)
            .at_most(JOURNAL_TAIL)
            .resume(greeting.journal.clone()),
        states: BTreeMap::new(),
        poker: poker.clone(),
        answers: mpsc::channel(),
        leaving: None,
    };
    watch(store, poker)?;
    let (program, mut checked) = (child::own_program()?, Instant::now());
    let running = Stamp::of(&program);
    loop {
        let heard = far.peer.wait(&pokes)?;
        if far.leaving.is_none_or(|at| at.elapsed() > 2 * BEAT) {
            far.peer.check_store()?;
        }
        let is_time = checked.elapsed() >= BEAT;
        if is_time {
            // The near host dials again, and gets the new one.
            if Stamp::of(&program).is_some_and(|found| Some(found) != running) {
                return Ok(());
            }
            launch::revive_for_link(store)?;
            forget_former_names(store, &greeting)?;
            checked = Instant::now();
        }
        let was_listed = far.peer.is_listed();
        heard.lines.into_iter().try_for_each(|line| far.take(line))?;
        if far.peer.is_listed() && (heard.is_due || is_time || !was_listed) || far.told.is_none() {
            far.look(is_time)?;
        }
    }
}

/// Returns the lock of this link, unless it is only being tried.
fn admit(context: &Context, greeting: &Greeting) -> Result<Option<HeldLock>> {
    let (store, Greeting { name, calls_you, .. }) = (&context.store, greeting);
    if greeting.fleet == Greeting::fleet_of(store) {
        return Err(failed!("that leads back to this machine's own belfry"));
    }
    if name == calls_you {
        return Err(
            failed!("both hosts are named {name}").hint("choose another name, or set host_name")
        );
    }
    if Settings::load().is_ok_and(|settings| settings.hosts.contains_key(name)) {
        return Err(failed!(
            "{calls_you} dials {name} too, and a link is dialled from one side only"
        )
        .hint(format!("run `belfry host remove {name}` there")));
    }
    store.prepare()?;
    for other in hosts::callers(store)?.iter().filter(|other| hosts::is_calling(store, other)) {
        let Some(hosts::Caller { fleet, calls_us, .. }) = hosts::read(store, other)? else {
            continue;
        };
        if fleet != greeting.fleet && other == name {
            return Err(failed!("another machine named {name} is linked to {calls_you}")
                .hint("set host_name in the settings"));
        }
        // The two links would end each other in turn.
        if fleet == greeting.fleet && calls_us != *calls_you {
            return Err(failed!("it is linked already, as {calls_us}")
                .hint(format!("`belfry host remove {calls_us}` makes room for another name")));
        }
    }
    if greeting.is_trial {
        return Ok(None);
    }
    let lock = take_over(store, greeting)?;
    forget_former_names(store, greeting)?;
    if let Ok(server) = context.server()
        && !servers::was_stopped(store, server.process)
    {
        servers::note(store, &server)?;
    }
    launch::revive_for_link(store).map(|()| Some(lock))
}

/// The last link of the same near host may not have noticed its end, or may be frozen.
fn take_over(
    store: &Store,
    Greeting { name, fleet, calls_you, .. }: &Greeting,
) -> Result<HeldLock> {
    let (fleet, calls_us) = (fleet.clone(), calls_you.clone());
    hosts::save(store, name, &hosts::Caller { version: Version, fleet, calls_us })?;
    let (path, mut lock) = (hosts::lock_path(store, name), None);
    if let Some(pid) = HeldLock::holder(&path)?.and_then(|holder| holder.pid) {
        // It may have ended by itself just now.
        rustix::process::kill_process(pid, Signal::KILL).ok();
    }
    poll::until(BEAT, || {
        lock = HeldLock::take(&path).transpose();
        lock.is_some()
    });
    lock.unwrap_or_else(|| Err(Error::in_file(&path, "is held by an earlier link")))
}

/// The near host's `host_name` may have been changed.
fn forget_former_names(store: &Store, Greeting { name, fleet, .. }: &Greeting) -> Result<()> {
    for other in hosts::callers(store)?
        .iter()
        .filter(|other| *other != name && !hosts::is_calling(store, other))
    {
        if hosts::read::<hosts::Caller>(store, other)?.is_some_and(|caller| caller.fleet == *fleet)
        {
            hosts::forget(store, other)?;
        }
    }
    Ok(())
}

/// The snapshot tells of states, and the journal of all mail that moves.
fn watch(store: &Store, poker: Poker) -> Result<()> {
    file::create_private_dir(&store.journal_dir())?;
    let watch = FolderWatch::new(&[store.root(), &store.journal_dir()], None);
    thread::spawn(move || {
        while watch.wait_at_most(Duration::from_secs(3600)) {
            poker.poke();
        }
    });
    Ok(())
}

impl Far<'_> {
    fn take(&mut self, line: Line) -> Result<()> {
        let Some(line) = self.peer.take(line)? else { return Ok(()) };
        let link = &self.peer.names().link;
        match line {
            Line::Brief(theirs) => {
                let brief = theirs.here(link, self.peer.offset());
                self.states.insert(brief.id, brief);
            }
            Line::Gone(id) => drop(self.states.remove(&link.id_here(id))),
            Line::Seen(agent) => {
                let seen = Change::Mark { agent, mark: Mark::ClearBell, at: os::now() };
                change::submit(&self.context.store, &seen, Trust::Verified)?;
            }
            Line::Listed => {
                let states = hosts::States {
                    version: Version,
                    states: self.states.values().cloned().collect(),
                };
                hosts::save(&self.context.store, &link.host, &states)?;
            }
            Line::Request { id, until, json } => {
                if let Ok(Asked { request: Request::Forget(_), .. }) = serde_json::from_str(&json) {
                    self.leaving = Some(Instant::now());
                }
                let (store, answers, poker) =
                    (self.context.store.clone(), self.answers.0.clone(), self.poker.clone());
                thread::spawn(move || {
                    let failure =
                        |error: Error| serde_json::to_string(&Err::<(), Failure>(error.into()));
                    let answer = run(&store, until, &json).or_else(failure).unwrap_or_default();
                    // The receiver goes only when this process does.
                    answers.send((id, answer)).ok();
                    poker.poke();
                });
            }
            _ => return Err(failed!("the near host sent a line out of turn")),
        }
        Ok(())
    }

    /// Rows go first: whoever has a receipt or an answer must find its effect in them.
    fn look(&mut self, is_time: bool) -> Result<()> {
        self.send_rows(is_time)?;
        let mut lines = self.peer.look()?;
        for (id, answer) in self.answers.1.try_iter() {
            let mut rest = answer.as_str();
            loop {
                let part = text::prefix(rest, ANSWER_PART);
                rest = &rest[part.len()..];
                lines.push(Line::Answer {
                    id: id.clone(),
                    part: part.into(),
                    is_last: rest.is_empty(),
                });
                if rest.is_empty() {
                    break;
                }
            }
        }
        if lines.iter().any(|line| matches!(line, Line::Receipt { .. })) {
            doorbell::await_monitor(&self.context.store, Depth::Files);
        }
        self.send_rows(false)?;
        self.send_journal()?;
        lines.iter().try_for_each(|line| self.peer.wire.send(line))
    }

    /// A monitor that is suspended leaves its file as it is, so at times it is looked at anyway.
    fn send_rows(&mut self, is_time: bool) -> Result<()> {
        let store = &self.context.store;
        let stamp = Stamp::of(&derived::path::<Snapshot>(store));
        let is_same = std::mem::replace(&mut self.snapshot_stamp, stamp) == stamp;
        if !self.read_cards()?
            && is_same
            && self.told.is_some()
            && !(is_time && look::monitor_trouble(self.context)?.is_some())
        {
            return Ok(());
        }
        let Snapshot { agents, mut warnings, .. } =
            look::at_own_fleet(self.context, Access::Record)?.snapshot;
        let own = Vec::from_iter(agents.into_iter().filter(|agent| agent.row.host.is_none()));
        let mut roll: Roll<Agent> =
            self.cards.1.iter().map(|card| (card.id, (card.clone(), None))).collect();
        if roll.len() > MOST_AGENTS {
            let first: HashSet<_> =
                own.iter().take(MOST_AGENTS).map(|agent| agent.row.id).collect();
            roll.retain(|id, _| first.contains(id));
            warnings.insert(0, "only the 2,000 most urgent agents are shown".into());
        }
        for mut agent in own {
            let Some((card, row)) = roll.get_mut(&agent.row.id) else { continue };
            // The snapshot can lag behind a new name.
            agent.row.name = card.name.clone();
            *row = Some(agent);
        }
        let warnings =
            Vec::from_iter(warnings.iter().take(10).map(|warning| text::summary(warning)));

        let is_first = self.told.is_none();
        let (old, old_warnings) = self.told.take().unwrap_or_default();
        let has_changed = self
            .peer
            .send_changes(&old, &roll, |agent| Line::Row(abridged(agent.clone()).into()))?;
        if warnings != old_warnings {
            self.peer.wire.send(&Line::Warnings(warnings.clone()))?;
        }
        if has_changed || is_first || warnings != old_warnings {
            self.peer.wire.send(&Line::Listed)?;
            self.peer.wire.write();
        }
        self.told = Some((roll, warnings));
        Ok(())
    }

    /// True if the files that they come from have changed.
    fn read_cards(&mut self) -> Result<bool> {
        let store = &self.context.store;
        let paths = store.names_paths()?.into_iter().chain([store.registry_path()]);
        let stamps = Vec::from_iter(paths.map(|path| Stamp::of(&path)));
        let has_changed = stamps != self.cards.0;
        if has_changed {
            self.cards = (stamps, Card::all(&store.registry()?, false).collect());
        }
        Ok(has_changed)
    }

    fn send_journal(&mut self) -> Result<()> {
        let (before, mut entries) = (self.journal.position(), Vec::new());
        self.journal.read(|entry| {
            entries.extend(Some(entry).filter(|entry| entry.agent.host().is_none()));
            Ok(())
        })?;
        for some in entries.chunks(ENTRIES_IN_LINE) {
            self.peer.wire.send(&Line::Entries(some.into()))?;
        }
        let position = self.journal.position().filter(|now| before.as_ref() != Some(now));
        position.map_or(Ok(()), |position| self.peer.wire.send(&Line::Logged(position)))
    }
}

/// Runs `belfry host act` as the person's own commands here would run: with the variables that
/// `belfry start` had, for the tmux server that it ran in.
fn run(store: &Store, until: Time, json: &str) -> Result<String> {
    if os::now() > until {
        return Err(failed!("the request came too late, and nothing was done"));
    }
    let Asked { by, request: IgnoredAny } = serde_json::from_str(json)?;
    let mut command = Command::new(child::own_program()?);
    let running = servers::all(store)?
        .into_iter()
        .flatten()
        .filter(|known| process::is_alive(known.server.process));
    if let Some(known) = running.max_by_key(|known| known.launch.is_some()) {
        command
            .envs(known.launch.into_iter().flat_map(|launch| launch.environment))
            .arg("--socket")
            .arg(known.server.socket);
    }
    command
        .args(["host", "act"])
        .env_remove("BELFRY_AGENT")
        .envs(by.map(|name| ("BELFRY_AGENT", name.to_string())));
    let output = child::run(child::detach(&mut command), json.as_bytes(), LONGEST_ACTION)?;
    match output.status.success() {
        true => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        false => {
            Err(failed!("belfry failed ({}): {}", output.status, text::summary_of(&output.stderr)))
        }
    }
}
