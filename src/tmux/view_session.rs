//! The session in which another host's `jump` sees a pane.
//!
//! It starts with only that pane's window, so that no other client is moved. But tmux takes it for
//! the session that was used last, and puts there any window that is made without naming one.

use std::collections::BTreeSet;
use std::process::Command;

use tmux_interface::{
    KillSession, LinkWindow, ListPanes, ListWindows, RenameSession, SelectPane, SelectWindow,
    SetHook, SetOption,
};

use super::panes::{Pane, VIEW_SESSION};
use super::script::{Script, choice, line};
use crate::error::Result;
use crate::model::{PaneId, Server};

const HOOK: &str = "session-window-changed";
/// The pane's own session, as a target.
const HOME: &str = "@belfry-home";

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
    let commands: [&[&str]; 7] = [
        &["set-option", "destroy-unattached", "off"],
        &["set-option", "detach-on-destroy", "on"],
        &["set-option", "status", "off"],
        &["set-option", HOME, &format!("{}:", pane.links[0].session)],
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
/// in no session of the user's goes to the pane's own. Failing that, its session becomes a plain one.
pub fn end(server: &Server, pane: PaneId) -> Result<()> {
    let is_view = format!("#{{m:{VIEW_SESSION}*,#S}}");
    let is_over = format!("#{{?session_attached,#{{==:#S,{}}},{is_view}}}", name(pane));
    let format = format!("#{{session_id}} #{{window_id}} #{{{HOME}}}");
    let mut script = Script::new();
    script.ask("windows", ListWindows::new().all().filter(is_over).format(format).build());
    let listed = script.run(server)?.text("windows");

    // tmux decides as it acts, since another process may be ending the same sessions.
    let is_kept = format!("#{{!=:#{{s/{VIEW_SESSION}[^,]*,?//:window_linked_sessions_list}},}}");
    let is_spare = format!("#{{&&:{is_view},#{{m/r:^1+$,#{{W:{is_kept}}}}}}}");
    let (mut script, mut sessions) = (Script::new(), BTreeSet::new());
    for row in listed.lines() {
        let [session, window, home] = row.split(' ').collect::<Vec<_>>()[..] else { continue };
        let window = format!("{session}:{window}");
        let link = LinkWindow::new().detached().src_window(&window).dst_window(home);
        script.add(choice(Some(&window), &is_kept, [String::new(), line(&link.build())]));
        sessions.insert(session);
    }
    for session in sessions {
        let (target, plain) = (format!("{session}:"), session.replace('$', "belfry-"));
        script.add(SetHook::new().unset().target_session(&target).hook_name(HOOK).build());
        for option in [HOME, "status", "detach-on-destroy"] {
            script.add(SetOption::new().unset().target_pane(&target).option(option).build());
        }
        let kill = KillSession::new().target_session(session);
        let rename = RenameSession::new().target_session(session).new_name(plain);
        script.add(choice(Some(&target), &is_spare, [line(&kill.build()), line(&rename.build())]));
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
