//! A client in control mode, as iTerm2's `tmux -CC` is: tmux draws nothing there.

use crate::doctor::{findings, finds, passes};
use crate::support::*;

fn control<'a>(tmux: &Server<'a>) -> Terminal<'a> {
    let client = tmux.command("-CC attach-session -t main").on_terminal(160, 24);
    eventually_shows(|| tmux.place_of(&client), "main");
    client
}

#[test]
fn doctor_says_what_works_there_and_fails_while_no_alert_can_reach_anyone() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let _client = control(&tmux);
    let ways = ["belfry dashboard", "belfry segment", "alerts.command"];
    finds(tmux.belfry("doctor"), &[&["fail tmux/client", "control mode"], &ways[..]].concat());
    assert!(!findings(tmux.belfry("doctor")).concat().contains("ok tmux/segment"));

    fleet.settings("alerts.command = ['sh', '-c', 'echo >>~/alerted']");
    finds(tmux.belfry("doctor"), &["tip tmux/client"]);
    passes(tmux.belfry("doctor"));
    tmux.agent("asker").belfry("report blocked").ok();
    eventually("the command to run", || fleet.read("home/alerted"), |said| !said.is_empty());
}

#[test]
fn jump_moves_it_unless_a_terminal_could_have_asked() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let shell = tmux.window("shell");
    tmux.tmux("new-session -d -s far cat");
    let asker = tmux.open(tmux.command("new-window -d -t far:"), &fleet.home());
    asker.belfry("register asker").ok();
    let (client, there) = (control(&tmux), format!("far {}", asker.id));

    assert_eq!(shell.belfry("jump asker").ok().stdout, "");
    assert_eq!(tmux.place_of(&client), there);

    tmux.command("switch-client -t main -c").arg(&client.tty).ok();
    let terminal = tmux.attach();
    shell.belfry("jump asker").ok();
    assert_eq!(tmux.place_of(&terminal), there);
    assert!(tmux.place_of(&client).starts_with("main"));
    shell.belfry("jump asker --client").arg(&client.tty).ok();
    assert_eq!(tmux.place_of(&client), there);
}
