//! Each agent's hooks: present, runnable, switched on, and really heard from.

use std::collections::BTreeSet;
use std::path::Path;

use super::{inbox, layers, release};
use crate::agents::layers::Layers;
use crate::agents::native::{Examined, Handler};
use crate::agents::{Instance, Profile, plugin};
use crate::error::{Error, Result};
use crate::model::check::RUN_SETUP;
use crate::model::{
    AgentId, Basis, Check, Checks, Memory, Outcome, Record, Registry, Row, Snapshot, State, Time,
    time,
};
use crate::os::{self, child};
use crate::settings::{Settings, home};
use crate::setup::account::Account;
use crate::setup::agent::Installed;
use crate::setup::change;
use crate::setup::editor::Editor;
use crate::setup::hooks::HookFile;
use crate::store::Store;

/// What belfry makes of the fleet.
#[derive(Default)]
pub struct Seen {
    pub snapshot: Snapshot,
    pub memory: Memory,
    pub registry: Registry,
}

pub fn examine(checks: &mut Checks, store: &Store, settings: &Settings, seen: &Seen) -> Result<()> {
    let editor = Editor::new(store, settings)?;
    let accounts = |agent: &Profile| {
        Account::all(agent, agent.is_installed(), &seen.registry, &editor.receipts)
    };
    let (absent, present): (Vec<_>, _) =
        editor.profiles.with_hooks().partition(|agent| accounts(agent).is_empty());
    for installed in Installed::ask(present.into_iter()) {
        let agent = installed.profile;
        checks.area = agent.kind.clone();
        release::examine(checks, &installed);
        let (accounts, mut is_wired, mut explained) = (accounts(agent), false, Vec::new());
        for account in &accounts {
            let mut own = Checks { area: agent.kind.clone(), ..Checks::default() };
            // An event from one account proves nothing of another.
            let is_heard =
                accounts.len() == 1 || account.users.iter().any(|(it, _)| was_heard(it.id, seen));
            let heard = seen.memory.heard.get(&agent.kind).filter(|_| is_heard).map(|it| it.at);
            let mut case =
                Case { editor: &editor, installed: &installed, account, heard, off: Vec::new() };
            let has_hooks = case.wiring(&mut own).unwrap_or_else(|error| {
                own.error("hooks", &error, "correct the file, then run `belfry setup`");
                false
            });
            let users = account.users.iter().map(|(record, _)| record.id);
            explained.extend(users.filter(|id| !has_hooks || case.off.contains(id)));
            explained.extend(astray(&mut own, account, store, seen));
            if has_hooks {
                inbox::examine(&mut own, store, agent, account);
            }
            is_wired |= has_hooks;
            case.report(own.all, checks);
        }
        if is_wired {
            events(checks, agent, seen, &explained);
            lapse(checks, agent);
        }
    }
    for agent in absent {
        checks.area = agent.kind.clone();
        checks.skip("version", format!("{} is not installed", agent.name()));
    }
    Ok(())
}

/// One settings folder of one CLI.
struct Case<'a> {
    editor: &'a Editor,
    installed: &'a Installed<'a>,
    account: &'a Account<'a>,
    heard: Option<Time>,
    /// The agents whose hooks were found to be turned off.
    off: Vec<AgentId>,
}

impl Case<'_> {
    /// False if it has no hook of belfry's at all.
    fn wiring(&mut self, checks: &mut Checks) -> Result<bool> {
        let (editor, agent) = (self.editor, self.installed.profile);
        let path = self.account.hook_file(agent);
        let whole = change::read(&path)?.unwrap_or_default();
        let (bom, text) = change::split_bom(&whole);
        let (mut programs, mut entries) = (BTreeSet::new(), Vec::new());
        if agent.hooks.is_plugin(&path) {
            programs.extend(plugin::program(text));
        } else {
            let binaries = editor.binaries();
            let hooks = HookFile::parse(text, agent, &binaries)
                .map_err(|why| Error::in_file(&path, why))?;
            entries = hooks.handlers();
            programs.extend(entries.iter().map(|entry| entry.program.clone()));
            if !entries.is_empty() {
                for (fault, fix) in hooks.unreadable(bom, &path) {
                    checks.fail("hooks", fault, fix);
                }
            }
        }
        if programs.is_empty() {
            self.unwired(checks, &path);
            return Ok(false);
        }
        self.settings(checks, &entries);
        let beside = agent.hooks.plugin_file.as_ref().map(|file| self.account.folder.join(file));
        let beside = beside.map(|path| plugin_beside(checks, &path)).transpose()?;
        let text = beside.as_deref().unwrap_or(text);
        programs.iter().for_each(|program| runs(checks, editor, program));
        coverage(checks, self.installed, &entries);
        if programs.iter().any(|path| plugin::text(agent, path).is_some_and(|own| own != text)) {
            checks.tip("hooks", "the plugin differs from this belfry's", RUN_SETUP);
        }
        checks.otherwise_ok("hooks", path.display());
        Ok(true)
    }

    /// Checks the settings that would hold here, and those that hold for each running agent.
    fn settings(&mut self, checks: &mut Checks, handlers: &[Handler]) {
        let (agent, here) = (self.installed.profile, Instance::here());
        let users = self.account.users.iter().map(|(record, user)| (Some(*record), user));
        for (record, instance) in users.chain([(None, &here)]) {
            let found = instance.layers(agent, &self.account.folder);
            let who = record.map_or("one that starts here".into(), |it| it.name.to_string());
            if !layers::switches(checks, agent, &found, (&who, instance), handlers) {
                self.off.extend(record.map(|record| record.id));
            }
            layers::sandbox(checks, self.installed, &found, &self.editor.drop_folders);
            match self.config(checks, handlers, &found) {
                Err(error) => {
                    checks.error("config", &error, "correct the file, then run `belfry setup`")
                }
                Ok(()) => found.faults.iter().for_each(|fault| {
                    checks.tip("hooks", fault, "correct the file, so that it can be checked");
                }),
            }
        }
    }

    /// Checks its second settings file, if it has one.
    fn config(&self, checks: &mut Checks, handlers: &[Handler], layers: &Layers) -> Result<()> {
        let agent = self.installed.profile;
        let Some(config) = agent.native().config() else { return Ok(()) };
        let path = &self.account.folder.join(config.file());
        let whole = change::read(path)?.unwrap_or_default();
        let found = Examined {
            path,
            text: change::split_bom(&whole).1,
            hook_file: &self.account.hook_file(agent),
            handlers,
            heard: self.heard,
            layers,
        };
        let wiring = self.editor.wiring(path, self.installed.assumed_release());
        config.examine(checks, &found, &wiring).map_err(|cause| Error::in_file(path, cause))
    }

    fn unwired(&self, checks: &mut Checks, path: &Path) {
        let (installed, (known, left_out)) = (self.installed, self.installed.events());
        let message = format!("{} does not call belfry", path.display());
        if known.is_empty() && !left_out.is_empty() {
            checks.tip("hooks", format!("{installed} is too old for hooks"), "upgrade it");
        } else if child::which(installed.profile.program()).is_some()
            || !self.account.users.is_empty()
        {
            checks.fail("hooks", message, RUN_SETUP);
        } else {
            // The folder may be all that is left of it.
            checks.tip("hooks", message, RUN_SETUP);
        }
    }

    /// Passes on each finding once. What fails for one agent is not ok because another has it right.
    fn report(&self, mut found: Vec<Check>, checks: &mut Checks) {
        let faulty = Vec::from_iter(found.iter().filter(|it| it.fix.is_some()).map(|it| it.name));
        found.retain(|check| check.status != Outcome::Ok || !faulty.contains(&check.name));
        let folder = self.account.folder.display().to_string();
        let command = self.account.setup_command(self.installed.profile);
        for mut check in found {
            if !self.account.is_own && !check.message.contains(&folder) {
                check.message = format!("with {folder}: {}", check.message);
            }
            if let Some((fix, command)) = check.fix.as_mut().zip(command.as_ref()) {
                *fix = fix.replace("belfry setup", command);
            }
            if !checks.all.contains(&check) {
                checks.all.push(check);
            }
        }
    }
}

/// The text of a plugin that its hooks need beside them.
fn plugin_beside(checks: &mut Checks, path: &Path) -> Result<String> {
    let text = change::read(path)?.unwrap_or_default();
    if plugin::program(&text).is_none_or(|program| child::which(&program).is_none()) {
        checks.fail("hooks", format!("{} does not call belfry", path.display()), RUN_SETUP);
    }
    Ok(text)
}

fn runs(checks: &mut Checks, editor: &Editor, program: &str) {
    let at_home = ["~/", "$HOME/"].iter().find_map(|start| program.strip_prefix(start));
    let found = at_home
        .map_or_else(|| child::which(program), |rest| child::which(home().join(rest).to_str()?));
    let real = |path: &Path| path.canonicalize().ok();
    match found {
        None => {
            checks.fail("hooks", format!("they run {program}, which does not exist"), RUN_SETUP)
        }
        Some(path) if real(&path) != real(editor.binary.as_str().as_ref()) => {
            checks.tip("hooks", format!("they run another copy of belfry, {program}"), RUN_SETUP);
        }
        Some(_) => {}
    }
}

fn coverage(checks: &mut Checks, installed: &Installed, entries: &[Handler]) {
    let (mut missing, mut unknown) = installed.events();
    let is_hooked = |event: &&str| entries.iter().any(|entry| entry.event == *event);
    missing.retain(|event| !is_hooked(event));
    unknown.retain(is_hooked);
    if !missing.is_empty() {
        checks.fail("hooks", format!("no hook for {}", missing.join(", ")), RUN_SETUP);
    }
    if !unknown.is_empty() && installed.release.is_ok() {
        let message = format!("{installed} is not known to have {}", unknown.join(", "));
        checks.fail("hooks", message, RUN_SETUP);
    }
}

/// The one check that proves the rest: an event has really come.
fn events(checks: &mut Checks, agent: &Profile, seen: &Seen, explained: &[AgentId]) {
    let heard = seen.memory.heard.get(&agent.kind);
    let has_strays = seen.snapshot.unbound.iter().any(|stray| stray.kind == agent.kind);
    for row in
        running(agent, seen).filter(|row| !was_heard(row.id, seen) && !explained.contains(&row.id))
    {
        let message =
            format!("hooks are configured and {} is running, but no event has come", row.name);
        let own_fix = agent.native().config().map(|config| config.fix_for_silence(has_strays));
        // Such an agent says nothing before its first prompt.
        let is_early =
            own_fix.is_some() && agent.hooks.starts_with_prompt && row.state == State::Idle;
        let usual = "answer its start-up dialogs and trust its folder, or restart it if it is older than its hooks";
        let fix = own_fix.unwrap_or(usual.into());
        if is_early && heard.is_some() {
            checks.tip("events", message, fix);
        } else {
            checks.fail("events", message, fix);
        }
    }
    match heard {
        Some(heard) => {
            let ago = time::short(time::age(heard.at, os::now()));
            checks.ok("events", format!("the last was {}, {ago} ago", heard.event));
        }
        None if running(agent, seen).next().is_some() => {}
        None => checks.tip(
            "events",
            "none has come yet",
            format!("give {} a prompt in tmux", agent.program()),
        ),
    }
}

/// Reports the silent agents whose hooks write to another state folder, as under a second home.
fn astray(checks: &mut Checks, account: &Account, store: &Store, seen: &Seen) -> Vec<AgentId> {
    let mut astray = Vec::new();
    for (record, user) in account.users.iter().filter(|(it, _)| !was_heard(it.id, seen)) {
        let differs = |name: &&str| user.variable(name) != os::env(name);
        let cause = match user.path_in("BELFRY_HOME") {
            Some(root) => (root != store.root()).then_some("BELFRY_HOME"),
            None => ["BELFRY_HOME", "XDG_STATE_HOME", "HOME"].into_iter().find(differs),
        };
        if let Some(variable) = cause {
            let message = format!("{} has another {variable}, and no event has come", record.name);
            let fix = format!("start it with BELFRY_HOME={}", store.root().display());
            checks.fail("events", message, fix);
            astray.push(record.id);
        }
    }
    astray
}

fn lapse(checks: &mut Checks, agent: &Profile) {
    let is_unset = |setting: &&String| setting.split('=').next().and_then(os::env).is_none();
    if let Some(setting) = agent.wake.lapses_without.as_ref().filter(is_unset) {
        let message = format!("after a long rest, {} gets mail only with a prompt", agent.name());
        checks.tip("waking", message, format!("export {setting}, and restart it and its daemon"));
    }
}

fn was_heard(agent: AgentId, seen: &Seen) -> bool {
    let history = seen.memory.histories.get(&agent);
    history.is_some_and(|history| history.evidence.iter().any(|item| item.basis == Basis::Hook))
}

fn running<'a>(agent: &'a Profile, seen: &'a Seen) -> impl Iterator<Item = &'a Row> {
    let is_here = |record: &&Record| record.cli.as_ref().is_some_and(|cli| cli.behind.is_none());
    let in_it =
        seen.registry.agents.iter().filter(|record| record.live_pane().is_some()).filter(is_here);
    let shown = in_it.filter_map(|record| seen.snapshot.get(record.id)).filter(|it| !it.hidden);
    shown.map(|it| &it.row).filter(move |row| row.kind.as_deref() == Some(&agent.kind))
}
