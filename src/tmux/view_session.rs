//! The session in which another host's `jump` sees a pane.
//!
//! It starts with only that pane's window, so that no other client is moved. But tmux takes it for
//! the session that was used last, and puts there any window that is made without naming one.

use std::collections::BTreeSet;
use std::process::Command;

use tmux_interface::{
    ListPanes, ListWindows, MoveWindow, RenameSession, SelectPane, SelectWindow, SetHook,
    SetOption, UnlinkWindow,
};

use super::panes::{Pane, VIEW_SESSION};
use super::script::Script;
use crate::error::Result;
use crate::model::{PaneId, Server};

const HOOK: &str = "session-window-changed";

fn name(pane: PaneId) -> String {
    format!("{VIEW_SESSION}{}{pane}", std::process::id())
}

/// A client that makes the session, and ends with the pane's window. [`end`] must follow it.
pub fn client(server: &Server, pane: &Pane) -> Command {
    let (name, window) = (name(pane.id), pane.window.to_string());
    let has_window = format!("#{{m:*{window} *,#{{W:#{{window_id}} }}}}");
    let leave = format!(
        "if-shell -F '#{{?session_attached,{has_window},1}}' '' \"detach-client -s '={name}'\""
    );
    let commands: [&[&str]; 6] = [
        &["set-option", "destroy-unattached", "off"],
        &["set-option", "detach-on-destroy", "on"],
        &["set-option", "status", "off"],
        &["link-window", "-k", "-s", &window, "-t", &format!("={name}:^")],
        &["select-pane", "-t", &pane.id.to_string()],
        &["set-hook", "-t", &format!("={name}:"), HOOK, &leave],
    ];
    let mut tmux = Command::new(&server.program);
    tmux.arg("-u").arg("-S").arg(&server.socket).env_remove("TMUX");
    // Without -E, it would take the variables that the person's own sessions go by.
    tmux.args(["new-session", "-E", "-s", &name, "cat"]);
    for command in commands {
        tmux.arg(";").args(command);
    }
    tmux
}

/// Ends the session, and any other such that has lost its client, and closes no window. One that is
/// in no other session goes to the pane's own. If that has gone, the session stays as a plain one.
pub fn end(server: &Server, pane: &Pane) -> Result<()> {
    let is_left = format!("#{{?session_attached,0,#{{m:{VIEW_SESSION}*,#S}}}}");
    let is_over = format!("#{{||:#{{==:#S,{}}},{is_left}}}", name(pane.id));
    // `unlink-window` alone would take a window with a hook or a bell pending for a shared one.
    let format = "#{session_id} #{window_id} #{!=:#{window_linked_sessions_list},#S}";
    let mut script = Script::new();
    script.ask("windows", ListWindows::new().all().filter(is_over).format(format).build());
    let listed = script.run(server)?.text("windows");

    // Each command fails harmlessly where the one before it has done the work.
    let (mut script, mut sessions) = (Script::new(), BTreeSet::new());
    let home = format!("{}:", pane.links[0].session);
    for line in listed.lines() {
        let [session, window, is_shared] = line.split(' ').collect::<Vec<_>>()[..] else {
            continue;
        };
        let window = format!("{session}:{window}");
        if is_shared == "1" {
            script.add(UnlinkWindow::new().target_window(&window).build());
        }
        script.add(MoveWindow::new().detached().src_window(&window).dst_window(&home).build());
        sessions.insert(session);
    }
    for session in sessions {
        let plain = format!("belfry-{}", session.trim_start_matches('$'));
        script.add(RenameSession::new().target_session(session).new_name(plain).build());
        script.add(SetHook::new().unset().target_session(session).hook_name(HOOK).build());
        script.add(SetOption::new().unset().target_pane(session).option("status").build());
    }
    script.run(server).map(drop)
}

/// Brings a pane to the front in the sessions that were made for it. False if none shows it.
pub fn select(server: &Server, pane: PaneId) -> Result<bool> {
    let is_its = format!("#{{&&:#{{m:{VIEW_SESSION}*{pane},#S}},#{{==:#{{pane_id}},{pane}}}}}");
    let list = ListPanes::new().all().filter(format!("#{{?session_attached,{is_its},0}}"));
    let mut script = Script::new();
    script.ask("windows", list.format("#{session_id}:#{window_id}").build());
    let windows = script.run(server)?.text("windows");
    let mut script = Script::new();
    for window in windows.lines() {
        script.add(SelectWindow::new().target_window(window).build());
        script.add(SelectPane::new().target_pane(pane.to_string()).build());
    }
    script.run(server).map(|_| !windows.is_empty())
}
