//! tmux itself, the plugin in it, and the options that can hide the segment or the bells.

use crate::actions::Context;
use crate::error::Result;
use crate::model::check::{RUN_SETUP, RUN_START};
use crate::model::{Checks, Server};
use crate::os::child;
use crate::settings::Settings;
use crate::setup::tmux_conf;
use crate::store::servers;
use crate::tmux::inspect::{self, Session};
use crate::tmux::{Options, plugin, status_line};

pub fn examine(
    checks: &mut Checks,
    context: &Context,
    settings: &Settings,
    server: Result<Server>,
) {
    match inspect::installed_version() {
        Ok(version) => checks.ok("version", version),
        Err(error) => return checks.error("version", &error, "install tmux 3.2a or newer"),
    }
    startup(checks, server.as_ref().ok());
    match server.and_then(|server| running(checks, context, settings, &server)) {
        Ok(()) => {}
        Err(error) if context.expects_tmux() || !inspect::means_no_server(&error) => {
            checks.error("server", &error, "check that the tmux server answers");
        }
        Err(_) => checks.tip("server", "none is running", "run `belfry doctor` again inside tmux"),
    }
}

fn startup(checks: &mut Checks, server: Option<&Server>) {
    let confs = tmux_conf::all_read(&tmux_conf::files(server));
    match (tmux_conf::marked(&confs), tmux_conf::loaded_by_user(&confs)) {
        (Some((path, program)), _) if child::which(&program).is_none() => {
            let message = format!("{} runs {program}, which does not exist", path.display());
            checks.fail("startup", message, RUN_SETUP);
        }
        (Some((path, _)), _) | (None, Some(path)) => {
            checks.ok("startup", format!("{} loads belfry", path.display()));
        }
        (None, None) => checks.tip("startup", "no tmux.conf loads belfry", RUN_SETUP),
    }
}

fn running(
    checks: &mut Checks,
    context: &Context,
    settings: &Settings,
    server: &Server,
) -> Result<()> {
    let options = Options::read_with_sessions(server)?;
    let sessions = inspect::sessions(server, &options)?;
    let socket = server.socket.display();
    if servers::read(&context.store, server.process)?.is_none_or(|known| known.launch.is_none()) {
        checks.fail("plugin", format!("it is not loaded in {socket}"), RUN_START);
    } else {
        if plugin::is_whole(&options, &context.store.doorbell()) {
            checks.ok("plugin", format!("loaded in {socket}"));
        } else {
            checks.fail("plugin", "some of its hooks or options were overwritten", RUN_START);
        }
        control_mode(checks, settings, &inspect::control_modes(server)?);
        segment(checks, &options, &sessions);
    }
    bells(checks, &options, &sessions);
    if options.flag("focus-events") == Some(false) {
        let message = "focus-events is off, so a pane counts as seen while you are in another app";
        checks.tip("focus", message, "add `set -g focus-events on` to tmux.conf");
    }
    Ok(())
}

/// The global options and then each session's own, with the words and flags that name them.
fn scopes<'a>(global: &'a Options, sessions: &'a [Session]) -> Vec<(&'a Options, String, String)> {
    let own = |session: &'a Session| {
        let place = format!(" in session {}", session.name);
        (&session.options, place, format!("-t '{}'", session.id))
    };
    [(global, String::new(), "-g".into())].into_iter().chain(sessions.iter().map(own)).collect()
}

fn control_mode(checks: &mut Checks, settings: &Settings, modes: &[bool]) {
    if !modes.contains(&true) {
        return;
    }
    let message = "a client is in control mode (`tmux -CC`), where tmux draws no segment, \
                   alert or popup";
    let fix = "there, run `belfry dashboard` in a window, show `belfry segment` in your \
               terminal's own bar, and set `alerts.command`";
    let has_terminal = modes.contains(&false);
    if has_terminal || !settings.alerts.command.is_empty() {
        checks.tip("client", message, fix);
    } else {
        checks.fail("client", message, fix);
    }
    if !has_terminal {
        checks.skip("segment", "no client draws the status line");
    }
}

fn segment(checks: &mut Checks, global: &Options, sessions: &[Session]) {
    let place_it = "put `#{E:@belfry-status}` into";
    let lacking = |options: &Options| {
        let has_right = status_line::draws(options, "status-right");
        let option = if has_right { "status-right" } else { "status-format" };
        (!status_line::shows_segment(options)).then_some(option)
    };
    if let Some(option) = lacking(global) {
        let fix = format!("{place_it} {option}, or load belfry after your theme");
        checks.fail("segment", format!("the segment is not in {option}"), fix);
    } else {
        for Session { name, options, .. } in sessions {
            if let Some(option) = lacking(&options.over(global)) {
                let message = format!("session {name} has a {option} without it");
                checks.fail("segment", message, format!("{place_it} that session's {option}"));
            }
        }
    }
    for (options, place, scope) in scopes(global, sessions) {
        if options.flag("status") == Some(false) {
            let message = format!("status is off{place}, which hides the segment");
            checks.fail("segment", message, format!("run `tmux set {scope} status on`"));
        }
        let seconds = options.get("status-interval").and_then(|text| text.parse::<u32>().ok());
        if let Some(seconds) = seconds.filter(|seconds| !(1..=30).contains(seconds)) {
            let message = format!(
                "status-interval is {seconds}{place}, so `belfry down` shows late or never"
            );
            checks.tip("interval", message, format!("run `tmux set {scope} status-interval 15`"));
        }
    }
    checks.otherwise_ok("segment", "it is in the status line");
}

fn bells(checks: &mut Checks, global: &Options, sessions: &[Session]) {
    if global.flag("monitor-bell") == Some(false) {
        let fix = "run `tmux set -gw monitor-bell on`";
        checks.fail("bells", "monitor-bell is off, so no bell is heard", fix);
    } else {
        for window in sessions.iter().flat_map(|session| &session.windows_without_bell) {
            let fix = format!("run `tmux set -wu -t {window} monitor-bell`");
            checks.tip("bells", format!("monitor-bell is off in window {window}"), fix);
        }
    }
    for (options, place, scope) in scopes(global, sessions) {
        if let Some(action) = options.get("bell-action").filter(|&action| action != "any") {
            let message = format!("bell-action is {action}{place}, so bells are missed");
            let fix = format!("run `tmux set {scope} bell-action any`");
            match action {
                "other" => checks.tip("bells", message + " in the current window", fix),
                _ => checks.fail("bells", message, fix),
            }
        }
    }
    for Session { id, name, options, .. } in sessions {
        if options.iter().any(|(option, _)| option.starts_with("alert-bell")) {
            let message = format!("session {name} has an alert-bell hook, which hides belfry's");
            let fix =
                format!("run `tmux set-hook -u -t '{id}' alert-bell`, and set yours with -ga");
            checks.fail("bells", message, fix);
        }
    }
    checks.otherwise_ok("bells", "tmux passes them on");
}
