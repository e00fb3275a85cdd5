//! Loads belfry into a tmux server and takes it out again.
//!
//! Loading compares what is there with what should be, so it also repairs. What is needed to
//! undo it is kept in the server, and so lasts exactly as long as the changes do.

use std::path::Path;

use tmux_interface::{SetHook, SetOption};

use super::options::Options;
use super::script::Script;
use super::status_line::{self, is_open, set_if_changed};
use super::{escape, keys, push};
use crate::error::Result;
use crate::model::Server;
use crate::os;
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

const TABS: [&str; 2] = ["window-status-format", "window-status-current-format"];

/// The `#{l:}` tells it from a copy that the user put there.
const ADDED_MARK: &str = "#{E:@belfry-window}#{l:}";

/// The folder that the hooks ring in.
const DOORBELL: &str = "BELFRY_DOORBELL";

/// Adds whatever is missing.
pub fn load(server: &Server, doorbell: &Path) -> Result<()> {
    let mut script = repairs(&Options::read_with_sessions(server)?, doorbell);
    push::renew_lease(&mut script, os::now());
    script.apply(server)
}

pub fn is_whole(options: &Options, doorbell: &Path) -> bool {
    repairs(options, doorbell).is_empty()
}

/// Gives back everything that `load` took, and keeps whatever the user has changed since.
pub fn unload(server: &Server) -> Result<()> {
    let options = Options::read_with_sessions(server)?;
    let mut script = Script::new();
    for hook in HOOKS.map(|(hook, ..)| slot(hook)).iter().filter(|hook| options.get(hook).is_some())
    {
        script.add(SetHook::new().global().unset().hook_name(hook).build());
    }
    for tab in TABS {
        let own = options.get(tab).unwrap_or_default().replace(ADDED_MARK, "");
        set_if_changed(&mut script, &options, tab, &own);
    }
    status_line::remove(&mut script, &options);
    keys::give_back(&mut script, &options);
    for name in ["@belfry-status", "@belfry-window"] {
        script.add(SetOption::new().global().quiet().unset().option(name).build());
    }
    for (name, _) in options.variables().filter(|(name, _)| name.starts_with("BELFRY_")) {
        push::unset(&mut script, name);
    }
    script.apply(server)
}

fn repairs(options: &Options, doorbell: &Path) -> Script {
    let mut script = Script::new();
    let placed = status_line::add(&mut script, options);
    set_if_changed(&mut script, options, "@belfry-status", &status(options, &placed));
    set_if_changed(&mut script, options, "@belfry-window", push::WINDOW);
    add_hooks(&mut script, options, doorbell);
    keys::take(&mut script, options);
    for tab in TABS {
        let own = options.get(tab).unwrap_or_default().replace(ADDED_MARK, "");
        let by_user = options.reaches(|name| name == tab, "@belfry-window")
            && !options.get(tab).is_some_and(|value| value.contains(ADDED_MARK));
        let wanted =
            options.flag("@belfry-auto-window") != Some(false) && !by_user && !is_open(&own);
        set_if_changed(&mut script, options, tab, &(own + if wanted { ADDED_MARK } else { "" }));
    }
    script
}

/// `@belfry-status`. Ranges do not nest, so the one around the segment is opened again after it.
fn status(options: &Options, placed: &Options) -> String {
    if !keys::takes_click(options) {
        return push::status();
    }
    let is_in = |is_root: &dyn Fn(&str) -> bool| placed.reaches(is_root, "@belfry-status");
    let around = if is_in(&|name| name == "status-left") {
        "range=left"
    } else if is_in(&|name| name.starts_with("status-format")) {
        "norange"
    } else {
        "range=right"
    };
    format!("#[range=user|{}]{}#[{around}]", keys::RANGE, push::status())
}

fn add_hooks(script: &mut Script, options: &Options, doorbell: &Path) {
    let dir = doorbell.to_string_lossy();
    // Another release may have set other hooks.
    let fingerprint = crate::model::id::digest(&format!("{dir} {HOOKS:?}"));
    let moved = options.variable(DOORBELL) != Some(&fingerprint);
    if moved {
        push::set(script, DOORBELL, &fingerprint);
    }
    for (hook, name, since) in HOOKS {
        if options.version >= since && (moved || options.get(&slot(hook)).is_none()) {
            // Saving a buffer touches a file without starting a process.
            let path = escape::word(&format!("{}/{name}", escape::unexpanded(&dir)));
            let ring = format!(
                "set-buffer -b _belfry x ; save-buffer -a -b _belfry {path} ; delete-buffer -b _belfry"
            );
            script.add(SetHook::new().global().hook_name(slot(hook)).command(ring).build());
        }
    }
}

fn slot(hook: &str) -> String {
    format!("{hook}[{SLOT}]")
}
