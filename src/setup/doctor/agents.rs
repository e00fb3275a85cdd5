//! Each agent's hooks: present, runnable, switched on, and really heard from.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value;

use super::{RUN_SETUP, Report, Seen, codex};
use crate::error::{Error, Result};
use crate::model::cli::Cli;
use crate::model::{Basis, Row, State, time};
use crate::os::{self, child};
use crate::settings::{Settings, home};
use crate::setup::agent::Installed;
use crate::setup::hooks::{Entry, Hooks};
use crate::setup::{Editor, change, opencode};
use crate::store::Store;

pub fn examine(report: &mut Report, store: &Store, settings: &Settings, seen: &Seen) -> Result<()> {
    let editor = Editor::new(store, settings)?;
    let (present, absent): (Vec<Cli>, _) = Cli::ALL.iter().partition(|a| a.is_installed());
    for installed in Installed::ask(present.into_iter()) {
        report.area = installed.agent.as_str();
        match &installed.release {
            Ok(_) => report.ok("version", &installed),
            Err(cause) => report.tip("version", cause, "put a working one on PATH, if you use it"),
        }
        let is_wired = wiring(report, &editor, &installed, seen).unwrap_or_else(|error| {
            report.error("hooks", &error, "correct the file, then run `belfry setup`");
            false
        });
        if is_wired {
            events(report, installed.agent, seen);
        }
    }
    for agent in absent {
        report.area = agent.as_str();
        report.skip("version", format!("{} is not installed", agent.title()));
    }
    Ok(())
}

/// False if the agent has no hook of belfry's at all.
fn wiring(
    report: &mut Report,
    editor: &Editor,
    installed: &Installed,
    seen: &Seen,
) -> Result<bool> {
    let (agent, path) = (installed.agent, installed.agent.hook_file());
    let whole = change::read(&path)?.unwrap_or_default();
    let (bom, text) = change::split_bom(&whole);
    let (programs, entries): (BTreeSet<_>, _) = if agent == Cli::Opencode {
        (opencode::program(text).into_iter().collect(), Vec::new())
    } else {
        let binaries = editor.binaries();
        let hooks =
            Hooks::parse(text, agent, &binaries).map_err(|why| Error::in_file(&path, why))?;
        let entries = hooks.entries();
        if !entries.is_empty() {
            for (fault, fix) in hooks.unreadable(bom, &path) {
                report.fail("hooks", fault, fix);
            }
            switches(report, agent, &hooks.value(), &entries);
        }
        if agent == Cli::Codex && !entries.is_empty() {
            codex::examine(report, installed, &editor.drops, &hooks.value(), &entries, seen);
        }
        (entries.iter().map(|entry| entry.program.clone()).collect(), entries)
    };
    if programs.is_empty() {
        unwired(report, installed, &path, seen);
        return Ok(false);
    }
    programs.iter().for_each(|program| runs(report, editor, program));
    coverage(report, installed, &entries);
    if agent == Cli::Opencode && programs.iter().any(|path| opencode::calling(path) != text) {
        report.tip("hooks", "the plugin differs from this belfry's", RUN_SETUP);
    }
    report.otherwise_ok("hooks", path.display());
    Ok(true)
}

fn unwired(report: &mut Report, installed: &Installed, path: &Path, seen: &Seen) {
    let (agent, (known, left_out)) = (installed.agent, installed.events());
    let message = format!("{} does not call belfry", path.display());
    if known.is_empty() && !left_out.is_empty() {
        report.tip("hooks", format!("{installed} is too old for hooks"), "upgrade it");
    } else if child::which(agent.as_str()).is_some() || running(agent, seen).next().is_some() {
        report.fail("hooks", message, RUN_SETUP);
    } else {
        // The folder may be all that is left of it.
        report.tip("hooks", message, RUN_SETUP);
    }
}

fn switches(report: &mut Report, agent: Cli, settings: &Value, entries: &[Entry]) {
    let config = &settings["hooksConfig"];
    let mut disabled = config["disabled"].as_array().into_iter().flatten();
    let names_ours = |name: &Value| {
        let handlers = entries.iter().map(|entry| entry.handler(settings));
        handlers.flat_map(|handler| [&handler["name"], &handler["command"]]).any(|own| own == name)
    };
    let setting = match agent {
        Cli::Claude if settings["disableAllHooks"] == true => "disableAllHooks",
        Cli::Gemini if config["enabled"] == false => "hooksConfig.enabled",
        Cli::Gemini if disabled.any(names_ours) => "hooksConfig.disabled",
        _ => return,
    };
    let fix = format!("change it in {}", agent.hook_file().display());
    report.fail("hooks", format!("{setting} turns belfry's hooks off"), fix);
}

fn runs(report: &mut Report, editor: &Editor, program: &str) {
    let at_home = ["~/", "$HOME/"].iter().find_map(|start| program.strip_prefix(start));
    let found = at_home
        .map_or_else(|| child::which(program), |rest| child::which(home().join(rest).to_str()?));
    let real = |path: &Path| path.canonicalize().ok();
    match found {
        None => {
            report.fail("hooks", format!("they run {program}, which does not exist"), RUN_SETUP)
        }
        Some(path) if real(&path) != real(editor.binary.as_str().as_ref()) => {
            report.tip("hooks", format!("they run another copy of belfry, {program}"), RUN_SETUP);
        }
        Some(_) => {}
    }
}

fn coverage(report: &mut Report, installed: &Installed, entries: &[Entry]) {
    let (mut missing, mut unknown) = installed.events();
    let is_hooked = |event: &&str| entries.iter().any(|entry| entry.event == *event);
    missing.retain(|event| !is_hooked(event));
    unknown.retain(is_hooked);
    if !missing.is_empty() {
        report.fail("hooks", format!("no hook for {}", missing.join(", ")), RUN_SETUP);
    }
    if !unknown.is_empty() && installed.release.is_ok() {
        let message = format!("{installed} is not known to have {}", unknown.join(", "));
        report.fail("hooks", message, RUN_SETUP);
    }
}

/// The one check that proves the rest: an event has really come.
fn events(report: &mut Report, agent: Cli, seen: &Seen) {
    let heard = seen.memory.heard.get(agent.as_str());
    let was_heard = |row: &&Row| {
        let history = seen.memory.histories.get(&row.id);
        history.is_some_and(|history| history.evidence.iter().any(|item| item.basis == Basis::Hook))
    };
    let has_strays = seen.snapshot.unbound.iter().any(|stray| stray.kind == agent.as_str());
    for row in running(agent, seen).filter(|row| !was_heard(row)) {
        let message =
            format!("hooks are configured and {} is running, but no event has come", row.name);
        let fix = match agent {
            Cli::Codex if has_strays => "restart it: events do come, but match no title".into(),
            Cli::Codex => format!("give it a prompt; if that does not help, {}", codex::TRUST),
            _ => "answer its start-up dialogs, or restart it if it is older than its hooks".into(),
        };
        // Codex says nothing before its first prompt.
        if agent == Cli::Codex && heard.is_some() && row.state == State::Idle {
            report.tip("events", message, fix);
        } else {
            report.fail("events", message, fix);
        }
    }
    match heard {
        Some(heard) => {
            let ago = time::short(time::age(heard.at, os::now()));
            report.ok("events", format!("the last was {}, {ago} ago", heard.event));
        }
        None if running(agent, seen).next().is_some() => {}
        None => report.tip("events", "none has come yet", format!("give {agent} a prompt in tmux")),
    }
}

fn running(agent: Cli, seen: &Seen) -> impl Iterator<Item = &Row> {
    let in_it = seen.registry.agents.iter().filter(|record| record.live_pane().is_some());
    let shown = in_it.filter_map(|record| seen.snapshot.get(record.id)).filter(|it| !it.hidden);
    shown.map(|it| &it.row).filter(move |row| row.kind.as_deref() == Some(agent.as_str()))
}
