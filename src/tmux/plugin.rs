//! Loads belfry into a tmux server and takes it out again.
//!
//! Loading compares what is there with what should be, so it also repairs. What is needed to
//! undo it is kept in the server, and so lasts exactly as long as the changes do.

use std::path::Path;

use tmux_interface::SetOption;

use super::options::Options;
use super::script::Script;
use super::status_line::{self, is_open, set_if_changed};
use super::{hooks, keys, push};
use crate::error::Result;
use crate::model::Server;
use crate::os;

const TABS: [&str; 2] = ["window-status-format", "window-status-current-format"];

/// The `#{l:}` tells it from a copy that the user put there.
const ADDED_MARK: &str = "#{E:@belfry-window}#{l:}";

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
    hooks::remove(&mut script, &options);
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
    hooks::add(&mut script, options, doorbell);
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
