//! Remembers each live conversation, so that it can be reopened.

use std::collections::HashSet;

use super::names;
use crate::error::{Kind, Result};
use crate::fleet::context::RoundContext;
use crate::fleet::observe::Observations;
use crate::model::resume::Position;
use crate::model::{
    AgentId, Conversation, Ending, Origin, Record, Registry, Resumable, Resumables,
};
use crate::os::{Lock, process};
use crate::store::{Store, rejected};
use crate::tmux::Pane;
use crate::tmux::open::DEFAULT_SESSION;

#[derive(Default)]
pub struct Remembered {
    all: Resumables,
    has_changed: bool,
}

impl Remembered {
    pub fn load(&mut self, lock: Option<&Lock>, cx: &RoundContext) -> Result<()> {
        match cx.store.resumables() {
            Ok(all) => self.all = all,
            Err(error) if error.kind != Kind::Corrupt => return Err(error),
            Err(error) if lock.is_some() => {
                rejected::reject(&cx.store, &cx.store.resumables_path(), &error, cx.now)?
            }
            Err(_) => {}
        }
        Ok(())
    }

    pub fn save(&mut self, lock: &Lock, store: &Store) -> Result<()> {
        if self.has_changed || !self.all.agents.is_empty() && !store.resumables_path().exists() {
            store.save_resumables(&self.all, lock)?;
            self.has_changed = false;
        }
        Ok(())
    }

    pub fn has(&self, agent: AgentId) -> bool {
        self.all.agents.contains_key(&agent)
    }

    /// An agent that has ended keeps what was last known of it.
    pub fn follow(&mut self, registry: &Registry, seen: &Observations, cx: &RoundContext) {
        let (agents, ids) = (&mut self.all.agents, registry.agents.iter().map(|record| record.id));
        let ids: HashSet<_> = ids.collect();
        self.has_changed |= agents.extract_if(.., |id, _| !ids.contains(id)).count() > 0;
        for record in
            registry.present().filter(|record| record.cli.is_some() || !record.is_reopening())
        {
            let known = agents.get(&record.id);
            let found = describe(record, known, seen, cx);
            if found.as_ref() != known {
                agents.remove(&record.id);
                agents.extend(found.map(|found| (record.id, found)));
                self.has_changed = true;
            }
        }
    }

    /// A conversation that someone has reopened by hand gets its name, team and mail back, unless
    /// it has been given another name.
    pub fn rejoin(&self, registry: &mut Registry, seen: &Observations) {
        let down = registry.agents.iter().filter(|record| record.can_be_restored());
        for id in Vec::from_iter(down.map(|record| record.id)) {
            let Some(known) = self.all.agents.get(&id) else { continue };
            let is_it = |record: &&Record| {
                record.kind() == Some(&known.kind)
                    && seen.conversation_of(record) == Some(&known.conversation)
            };
            let Some(new) = registry.present().find(is_it).cloned() else { continue };
            let Some(old) = registry.get_mut(id) else { continue };
            match new.pane.zip(new.cli).filter(|_| new.origin == Origin::Found) {
                Some((pane, cli)) => {
                    old.move_to(pane);
                    old.take_in(cli);
                    registry.agents.retain(|record| record.id != new.id);
                    names::give_back(registry, id, &known.name);
                }
                None => old.ending = Some(Ending::Alone),
            }
        }
    }
}

fn describe(
    record: &Record,
    known: Option<&Resumable>,
    seen: &Observations,
    cx: &RoundContext,
) -> Option<Resumable> {
    let cli = record.cli.as_ref().filter(|cli| cli.behind.is_none())?;
    let profile = cx.profiles.of(record).filter(|own| !own.resume.args.is_empty())?;
    let (pid, known) = (cli.process.pid, known.filter(|known| known.kind == cli.kind));
    let Some((view, watched)) = seen.server_of(record).zip(seen.pane_of(record)) else {
        return known.cloned();
    };
    // A CLI that has been reopened may not say which conversation it is in until its next prompt.
    let is_named = |id: &str| process::arguments(pid).iter().any(|word| word.ends_with(id));
    let goes_on = |known: &&Resumable| {
        known.process == cli.process || record.is_reopening() || is_named(&known.conversation)
    };
    let conversation =
        seen.conversation_of(record).or_else(|| Some(&known.filter(goes_on)?.conversation))?;
    let same = known.filter(|known| known.conversation == conversation);
    let (command, folder) = match known.filter(|known| known.process == cli.process) {
        Some(known) => (known.command.clone(), same.map(|same| same.folder.clone())),
        None => (seen.read_ahead.command_line(cli, profile), None),
    };
    let folder = folder.or_else(|| process::folder(pid)).or(watched.pane.folder.clone());
    let has_grown = seen.agents.get(&record.id).is_some_and(|own| own.files.grew().is_some());
    let is_unused = seen.events.of(record).is_some_and(Conversation::is_unused)
        && !has_grown
        && same.map_or_else(|| !is_named(conversation), |same| !same.has_begun);
    Some(Resumable {
        name: record.name.clone(),
        kind: cli.kind.clone(),
        conversation: conversation.into(),
        has_begun: !is_unused,
        since: same.or(known.filter(goes_on)).map_or(cli.started, |known| known.since),
        process: cli.process,
        folder: folder.filter(|folder| folder.to_str().is_some())?,
        command,
        position: position(&watched.pane),
        had_plugin: view.loaded,
    })
}

fn position(pane: &Pane) -> Position {
    let link = &pane.links[0];
    Position {
        // The session of another host's `jump` is not one to make again.
        session: if link.is_view() { DEFAULT_SESSION.into() } else { link.session_name.clone() },
        window_index: link.window_index,
        window_name: pane.window_was_named.then(|| pane.window_name.clone()),
        pane_index: pane.index,
    }
}
