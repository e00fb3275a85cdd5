//! Loads belfry into a tmux server and takes it out again.
//!
//! Loading compares what is there with what should be, so it also repairs. What is needed to
//! undo it is kept in the server, and so lasts exactly as long as the changes do.

use std::path::Path;

use tmux_interface::{SetHook, SetOption};

use super::options::Options;
use super::script::Script;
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

const SEGMENT: &str = "#{E:@belfry-status}";
const PLACEHOLDER: &str = "#{belfry_status}";
const SIDES: [&str; 2] = ["status-left", "status-right"];
const TABS: [&str; 2] = ["window-status-format", "window-status-current-format"];

/// What belfry adds by itself. The `#{l:}` tells it from a copy that the user put there.
/// tmux keeps one pushed default, which the segment uses up, so the user's is pushed again.
const ADDED_SEGMENT: &str = "#{E:@belfry-status}#[push-default]#{l: }";
const ADDED_MARK: &str = "#{E:@belfry-window}#{l:}";

/// Columns added to `status-right-length`.
const ROOM: u32 = 60;
/// A length that no terminal reaches. Adding to it could pass tmux's limit.
const AMPLE: u32 = 1000;

/// Hidden variables: `status-right-length` before and after, and where a placeholder was.
const UNDO_LENGTH: &str = "BELFRY_UNDO_LENGTH";
const UNDO_PLACEHOLDER: &str = "BELFRY_UNDO_PLACEHOLDER_";
/// The folder that the hooks ring in.
const DOORBELL: &str = "BELFRY_DOORBELL";

/// Adds whatever is missing.
pub fn load(server: &Server, doorbell: &Path) -> Result<()> {
    let mut script = repairs(&Options::read(server)?, doorbell);
    push::renew_lease(&mut script, os::now());
    script.apply(server)
}

pub fn is_whole(options: &Options, doorbell: &Path) -> bool {
    repairs(options, doorbell).is_empty()
}

pub fn shows_segment(options: &Options) -> bool {
    options.reaches(
        |name| SIDES.contains(&name) || name.starts_with("status-format"),
        "@belfry-status",
    )
}

/// Gives back everything that `load` took, and keeps whatever the user has changed since.
pub fn unload(server: &Server) -> Result<()> {
    let options = Options::read(server)?;
    let mut script = Script::new();
    for hook in HOOKS.map(|(hook, ..)| slot(hook)).iter().filter(|hook| options.get(hook).is_some())
    {
        script.add(SetHook::new().global().unset().hook_name(hook).build());
    }
    for name in SIDES.iter().chain(&TABS) {
        let old = options.get(name).unwrap_or_default();
        let mut value = old.replace(ADDED_SEGMENT, "").replace(ADDED_MARK, "");
        if options.variable(&placeholder_note(name)).is_some() {
            value = value.replace(SEGMENT, PLACEHOLDER);
        }
        set_if_changed(&mut script, &options, name, &value);
    }
    give_room_back(&mut script, &options);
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
    set_if_changed(&mut script, options, "@belfry-status", &status(options));
    set_if_changed(&mut script, options, "@belfry-window", push::WINDOW);
    add_hooks(&mut script, options, doorbell);
    add_segment(&mut script, options);
    keys::take(&mut script, options);
    for tab in TABS {
        let own = options.get(tab).unwrap_or_default().replace(ADDED_MARK, "");
        let by_user = options.reaches(|name| name == tab, "@belfry-window")
            && !options.get(tab).is_some_and(|value| value.contains(ADDED_MARK));
        // A lone `#` at the end would escape the mark's own.
        let is_open = (own.len() - own.trim_end_matches('#').len()) % 2 == 1;
        let wanted = options.flag("@belfry-auto-window") != Some(false) && !by_user && !is_open;
        set_if_changed(&mut script, options, tab, &(own + if wanted { ADDED_MARK } else { "" }));
    }
    script
}

/// `@belfry-status`. Ranges do not nest, so the one around the segment is opened again after it.
fn status(options: &Options) -> String {
    if !keys::takes_click(options) {
        return push::status();
    }
    let is_in = |is_root: &dyn Fn(&str) -> bool| {
        ["@belfry-status", PLACEHOLDER].iter().any(|needle| options.reaches(is_root, needle))
    };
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

fn add_segment(script: &mut Script, options: &Options) {
    let mut by_user = options.clone();
    for side in SIDES {
        let own = options.get(side).unwrap_or_default().replace(ADDED_SEGMENT, "");
        if own.contains(PLACEHOLDER) {
            push::set(script, &placeholder_note(side), "1");
        }
        by_user.assume(side, own.replace(PLACEHOLDER, SEGMENT));
    }
    let add = options.flag("@belfry-auto-status") != Some(false) && !shows_segment(&by_user);
    for side in SIDES {
        let added = if add && side == "status-right" { ADDED_SEGMENT } else { "" };
        let value = format!("{added}{}", by_user.get(side).unwrap_or_default());
        set_if_changed(script, options, side, &value);
    }
    if add { make_room(script, options) } else { give_room_back(script, options) }
}

fn make_room(script: &mut Script, options: &Options) {
    let length = options.get("status-right-length").and_then(|length| length.parse::<u32>().ok());
    // Zero is no limit.
    let is_tight = |length: &u32| (1..AMPLE).contains(length) && length_before(options).is_none();
    if let Some(length) = length.filter(is_tight) {
        push::set(script, UNDO_LENGTH, &format!("{length} {}", length + ROOM));
        set_if_changed(script, options, "status-right-length", &(length + ROOM).to_string());
    }
}

fn give_room_back(script: &mut Script, options: &Options) {
    if let Some(before) = length_before(options) {
        set_if_changed(script, options, "status-right-length", before);
        push::unset(script, UNDO_LENGTH);
    }
}

/// The user's length, while the length is still the one that belfry set.
fn length_before(options: &Options) -> Option<&str> {
    let (before, after) = options.variable(UNDO_LENGTH)?.split_once(' ')?;
    (options.get("status-right-length") == Some(after)).then_some(before)
}

/// A value that is not UTF-8 was not read exactly and could not be given back, so it stays.
fn set_if_changed(script: &mut Script, options: &Options, name: &str, value: &str) {
    let old = options.get(name).unwrap_or_default();
    if old != value && !old.contains(char::REPLACEMENT_CHARACTER) {
        script.add(SetOption::new().global().option(name).value(value).build());
    }
}

fn slot(hook: &str) -> String {
    format!("{hook}[{SLOT}]")
}

fn placeholder_note(side: &str) -> String {
    format!("{UNDO_PLACEHOLDER}{side}")
}
