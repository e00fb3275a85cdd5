//! Each agent's hooks: present, runnable, switched on, and really heard from.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value;

use crate::agents::hooks::at_path;
use crate::agents::native::{Examined, Handler};
use crate::agents::{Profile, plugin};
use crate::error::{Error, Result};
use crate::model::check::RUN_SETUP;
use crate::model::{Basis, Checks, Memory, Registry, Row, Snapshot, State, time};
use crate::os::{self, child};
use crate::settings::{Settings, home};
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
    let (present, absent): (Vec<_>, _) =
        editor.profiles.with_hooks().partition(|a| a.is_installed());
    for installed in Installed::ask(present.into_iter()) {
        checks.area = installed.profile.kind.clone();
        match &installed.release {
            Ok(_) => checks.ok("version", &installed),
            Err(cause) => checks.tip("version", cause, "put a working one on PATH, if you use it"),
        }
        let is_wired = wiring(checks, &editor, &installed, seen).unwrap_or_else(|error| {
            checks.error("hooks", &error, "correct the file, then run `belfry setup`");
            false
        });
        if is_wired {
            events(checks, installed.profile, seen);
            lapse(checks, installed.profile);
        }
    }
    for agent in absent {
        checks.area = agent.kind.clone();
        checks.skip("version", format!("{} is not installed", agent.name()));
    }
    Ok(())
}

/// False if the agent has no hook of belfry's at all.
fn wiring(
    checks: &mut Checks,
    editor: &Editor,
    installed: &Installed,
    seen: &Seen,
) -> Result<bool> {
    let (agent, path) = (installed.profile, installed.profile.hook_file());
    let whole = change::read(&path)?.unwrap_or_default();
    let (bom, text) = change::split_bom(&whole);
    let (mut programs, mut entries) = (BTreeSet::new(), Vec::new());
    if agent.hooks.plugin.is_some() {
        programs.extend(plugin::program(text));
    } else {
        let binaries = editor.binaries();
        let hooks =
            HookFile::parse(text, agent, &binaries).map_err(|why| Error::in_file(&path, why))?;
        entries = hooks.handlers();
        programs.extend(entries.iter().map(|entry| entry.program.clone()));
        if !entries.is_empty() {
            for (fault, fix) in hooks.unreadable(bom, &path) {
                checks.fail("hooks", fault, fix);
            }
            switches(checks, agent, &hooks.value(), &entries);
            if let Err(error) = config(checks, editor, installed, &entries, seen) {
                checks.error("config", &error, "correct the file, then run `belfry setup`");
            }
        }
    }
    if programs.is_empty() {
        unwired(checks, installed, &path, seen);
        return Ok(false);
    }
    programs.iter().for_each(|program| runs(checks, editor, program));
    coverage(checks, installed, &entries);
    if programs.iter().any(|path| plugin::text(agent, path).is_some_and(|own| own != text)) {
        checks.tip("hooks", "the plugin differs from this belfry's", RUN_SETUP);
    }
    checks.otherwise_ok("hooks", path.display());
    Ok(true)
}

/// Checks its second settings file, if it has one.
fn config(
    checks: &mut Checks,
    editor: &Editor,
    installed: &Installed,
    handlers: &[Handler],
    seen: &Seen,
) -> Result<()> {
    let agent = installed.profile;
    let Some(config) = agent.native().config() else { return Ok(()) };
    let path = &agent.folder().join(config.file());
    let whole = change::read(path)?.unwrap_or_default();
    let heard = seen.memory.heard.get(&agent.kind).map(|heard| heard.at);
    let found = Examined {
        path,
        text: change::split_bom(&whole).1,
        hook_file: &agent.hook_file(),
        handlers,
        heard,
    };
    let wiring = editor.wiring(path, installed.assumed_release());
    config.examine(checks, &found, &wiring).map_err(|cause| Error::in_file(path, cause))
}

fn unwired(checks: &mut Checks, installed: &Installed, path: &Path, seen: &Seen) {
    let (agent, (known, left_out)) = (installed.profile, installed.events());
    let message = format!("{} does not call belfry", path.display());
    if known.is_empty() && !left_out.is_empty() {
        checks.tip("hooks", format!("{installed} is too old for hooks"), "upgrade it");
    } else if child::which(agent.program()).is_some() || running(agent, seen).next().is_some() {
        checks.fail("hooks", message, RUN_SETUP);
    } else {
        // The folder may be all that is left of it.
        checks.tip("hooks", message, RUN_SETUP);
    }
}

fn switches(checks: &mut Checks, agent: &Profile, settings: &Value, entries: &[Handler]) {
    let is_ours = |name: &Value| {
        entries.iter().any(|own| [&own.json["name"], &own.json["command"]].contains(&name))
    };
    let lists_ours = |list: &&String| {
        at_path(settings, list).as_array().is_some_and(|names| names.iter().any(is_ours))
    };
    let off = agent.hooks.off_when.iter().find(|(path, off)| at_path(settings, path) == *off);
    let Some(setting) =
        off.map(|(path, _)| path).or(agent.hooks.off_list.as_ref().filter(lists_ours))
    else {
        return;
    };
    let fix = format!("change it in {}", agent.hook_file().display());
    checks.fail("hooks", format!("{setting} turns belfry's hooks off"), fix);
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
fn events(checks: &mut Checks, agent: &Profile, seen: &Seen) {
    let heard = seen.memory.heard.get(&agent.kind);
    let was_heard = |row: &&Row| {
        let history = seen.memory.histories.get(&row.id);
        history.is_some_and(|history| history.evidence.iter().any(|item| item.basis == Basis::Hook))
    };
    let has_strays = seen.snapshot.unbound.iter().any(|stray| stray.kind == agent.kind);
    for row in running(agent, seen).filter(|row| !was_heard(row)) {
        let message =
            format!("hooks are configured and {} is running, but no event has come", row.name);
        let own_fix = agent.native().config().map(|config| config.fix_for_silence(has_strays));
        // Such an agent says nothing before its first prompt.
        let is_early =
            own_fix.is_some() && agent.hooks.starts_with_prompt && row.state == State::Idle;
        let usual = "answer its start-up dialogs, or restart it if it is older than its hooks";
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

fn lapse(checks: &mut Checks, agent: &Profile) {
    let is_unset = |setting: &&String| setting.split('=').next().and_then(os::env).is_none();
    if let Some(setting) = agent.wake.lapses_without.as_ref().filter(is_unset) {
        let message = format!("after a long rest, {} gets mail only with a prompt", agent.name());
        checks.tip("waking", message, format!("export {setting}, and restart it and its daemon"));
    }
}

fn running<'a>(agent: &'a Profile, seen: &'a Seen) -> impl Iterator<Item = &'a Row> {
    let in_it = seen.registry.agents.iter().filter(|record| record.live_pane().is_some());
    let shown = in_it.filter_map(|record| seen.snapshot.get(record.id)).filter(|it| !it.hidden);
    shown.map(|it| &it.row).filter(move |row| row.kind.as_deref() == Some(&agent.kind))
}
