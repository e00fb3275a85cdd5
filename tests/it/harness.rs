//! The harness itself. Other tests assert that nothing was typed or left over, which proves
//! something only if the harness would have noticed.

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::support::*;

#[test]
fn commands_see_only_the_fleets_home_and_tmux() {
    let fleet = TestFleet::new();
    let tmux = fleet.server();
    let pane = tmux.window("worker");
    let probe = r#"echo "$HOME ${CARGO-unset} $(tmux display -p '#{socket_path}')""#;
    let expected = format!("{} unset {}", fleet.home().display(), tmux.socket.display());

    assert_eq!(fleet.sh(probe).ok().line(), expected);
    assert_eq!(pane.sh(probe).ok().line(), expected);
}

#[test]
fn a_command_in_a_pane_gets_its_arguments_input_and_variables() {
    let fleet = TestFleet::new();
    let folder = fleet.folder("it's #{here}");
    let pane = fleet.server().window_in("worker", &folder);

    let command = pane.sh(r#"cat; echo "$TMUX_PANE $1 $EXTRA $PWD" >&2; exit 7"#);
    let outcome = command.arg("$(a) 'b'").env("EXTRA", "c d").stdin("[1]").exits(7);

    assert_eq!(outcome.json()[0], 1);
    assert_eq!(outcome.stderr, format!("{} $(a) 'b' c d {}\n", pane.id, folder.display()));
}

#[test]
fn a_client_sees_what_a_pane_prints_and_the_pane_logs_what_it_types() {
    let fleet = TestFleet::new();
    let tmux = fleet.server();
    let pane = tmux.window("worker");
    tmux.tmux("select-window -t worker");
    let mut client = tmux.attach();

    pane.print("héllo");
    pane.ring();
    client.type_keys("a\x03\r");

    eventually_shows(|| client.screen(), "héllo");
    eventually_shows(|| client.status_line(), "1:worker*");
    eventually_shows(|| client.raw(), "\x07");
    eventually_eq(|| pane.received(), "a\x03\r");
    client.type_keys("\x02d");
    assert_eq!(client.finish(), Some(0));
}

#[test]
fn the_shim_counts_fails_and_hangs() {
    let fleet = TestFleet::new();
    fleet.server();
    let shim = fleet.tmux_shim();
    let ask = || fleet.command("tmux").words("display -p '#S'");

    shim.spoil(Fault::Fail);
    ask().exits(1);
    shim.spoil(Fault::Junk);
    assert_ne!(ask().ok().line(), "main");
    shim.spoil(Fault::Hang);
    let hung = ask().spawn();
    eventually_eq(|| shim.calls(), 3);
    assert_eq!(hung.stdout(), "");
    shim.mend();
    assert_eq!(hung.finish().line(), "main");
}

#[test]
fn permissions_apply_to_an_unprivileged_fleet() {
    let fleet = TestFleet::unprivileged();
    let pane = fleet.server().window("worker");
    let secret = fleet.write("secret", "text");
    assert_eq!(pane.command("cat").arg(&secret).ok().stdout, "text");

    fleet.chmod(&secret, 0o000);

    pane.command("cat").arg(&secret).exits(1);
    fleet.command("cat").arg(&secret).exits(1);
}

#[test]
fn a_failing_test_leaves_no_process_and_no_file() {
    let mut started = Vec::new();
    let mut home = None;
    let failed = catch_unwind(AssertUnwindSafe(|| {
        let fleet = TestFleet::new();
        let (one, two) = (fleet.server(), fleet.server_named("two"));
        let deaf = two.window("worker").sh("trap '' HUP; sleep 600 & echo $!").ok();
        let child = fleet.sh("sleep 600").spawn();
        started = vec![one.process, two.process, child.process()];
        started.extend(Process::parse(&deaf.stdout));
        home = Some(fleet.home());
        panic!("on purpose");
    }));

    assert!(failed.is_err());
    assert_eq!(started.len(), 4);
    started.into_iter().for_each(Process::await_exit);
    assert!(!home.unwrap().exists());
}
