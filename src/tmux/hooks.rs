//! The tmux hooks that ring the monitor's doorbell.
//!
//! No command in them may wait, as `save-buffer` or a plain `run-shell` does. As such a command
//! ends, tmux takes whatever else happens for the hook's own doing, and runs nobody's hooks for it.

use std::path::Path;

use tmux_interface::SetHook;

use super::options::Options;
use super::script::Script;
use super::{escape, push};
use crate::model::digest;
use crate::store::doorbell::{BELL, CLIENTS, EXIT, LOOK, PANES};

/// belfry's place in each array of hooks. Other entries are left alone.
const SLOT: u32 = 7391;

/// The hook, the doorbell it rings, and the first tmux that has it. No `after-*` hook is
/// used: those run in the user's own client, where on some versions they fail the command.
const HOOKS: [(&str, &str, (u32, u32)); 15] = [
    ("alert-bell", BELL, (3, 2)),
    ("window-linked", PANES, (3, 2)),
    ("window-unlinked", PANES, (3, 2)),
    ("window-layout-changed", PANES, (3, 2)),
    ("session-renamed", PANES, (3, 2)),
    ("pane-exited", EXIT, (3, 2)),
    ("pane-died", PANES, (3, 2)),
    ("session-window-changed", LOOK, (3, 2)),
    ("window-pane-changed", LOOK, (3, 2)),
    ("client-session-changed", LOOK, (3, 2)),
    ("client-attached", LOOK, (3, 2)),
    ("client-focus-in", LOOK, (3, 3)),
    ("pane-focus-in", CLIENTS, (3, 2)),
    ("pane-focus-out", CLIENTS, (3, 2)),
    ("client-detached", CLIENTS, (3, 2)),
];

/// Tells these hooks from those of another release, or for another state folder.
const FINGERPRINT: &str = "BELFRY_DOORBELL";

/// From one window in a second. Each ring forks the server, and a pane can ring thousands of times.
const MOST_BELLS: usize = 10;
const BELLS: &str = "BELFRY_BELLS";
/// Room for about 50 bells, which is the most from all windows in a second.
const BELLS_LENGTH: usize = 750;

pub fn add(script: &mut Script, options: &Options, doorbell: &Path) {
    let wanted = HOOKS.iter().filter(|(.., since)| options.version >= *since);
    let wanted = Vec::from_iter(wanted.map(|(hook, name, _)| (slot(hook), ring(doorbell, name))));
    let fingerprint = digest(&format!("{wanted:?}"));
    let are_others = options.variable(FINGERPRINT) != Some(&fingerprint);
    if are_others {
        push::set(script, FINGERPRINT, &fingerprint);
        push::set(script, BELLS, &"-".repeat(BELLS_LENGTH));
    }
    for (slot, command) in wanted {
        if are_others || options.get(&slot).is_none() {
            script.add(SetHook::new().global().hook_name(slot).command(command).build());
        }
    }
}

pub fn remove(script: &mut Script, options: &Options) {
    for slot in HOOKS.map(|(hook, ..)| slot(hook)) {
        if options.get(&slot).is_some() {
            script.add(SetHook::new().global().unset().hook_name(slot).build());
        }
    }
}

fn slot(hook: &str) -> String {
    format!("{hook}[{SLOT}]")
}

/// The command that adds a byte to a file. If it failed, tmux would say so in the user's pane.
fn ring(doorbell: &Path, name: &str) -> String {
    // Only a NUL cannot be quoted, and no path has one.
    let dir = doorbell.to_string_lossy();
    let dir = escape::unexpanded(&shlex::try_quote(&dir).unwrap_or_default());
    let ring = format!("run-shell -b {}", escape::word(&format!("echo >>{dir}/{name}; true")));
    if name == BELL { unless_flooding(&ring) } else { ring }
}

/// Keeps the latest bells in a variable, each as its window and its second, and counts them there.
fn unless_flooding(ring: &str) -> String {
    const SECOND: &str = "=#{window_activity}";
    let this = format!("#{{hook_window}}{SECOND}");
    let by_window = format!("#{{m:{}*,#{{{BELLS}}}}}", format!("*{this}").repeat(MOST_BELLS));
    let by_all = format!("#{{m:*{SECOND}*,#{{=30:{BELLS}}}}}");
    let note = format!("set-environment -ghF {BELLS} '#{{=-{BELLS_LENGTH}:{BELLS}}}{this}'");
    let otherwise = escape::word(&format!("{note} ; {ring}"));
    format!("if-shell -F '#{{||:{by_all},{by_window}}}' '' {otherwise}")
}
