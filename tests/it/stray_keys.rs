//! No Enter reaches a shell: not after a hung agent, and not through another program.

use rustix::process::Signal;

use crate::support::*;

const IDLE: &str = "claude/idle-01-fresh.ansi";

/// Registers a new pane that runs this shell code, once its screen shows `ready`.
fn run(server: &Server, name: &str, script: &str) -> String {
    let new = server.command("new-window -d -P -F '#{pane_id}' -n").arg(name);
    let pane = new.words("/bin/sh -c").arg(script).ok().line();
    eventually_shows(|| server.tmux(&format!("capture-pane -p -t {pane}")), "ready");
    server.belfry("register").arg(name).arg("--pane").arg(&pane).ok();
    pane
}

#[test]
fn a_hung_agent_leaves_nothing_for_its_shell_to_run() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let cases = [("type", "touch x"), ("type", "touch x\ntouch y"), ("send --keys", "; touch x")];
    let start = |(number, (command, text)): (usize, (&str, &str))| {
        let name = format!("a{number}");
        let agent = server.mock("claude", &name);
        agent.draw(&fixture(&format!("screens/{IDLE}")));
        let reader = agent.hang();
        (agent, reader, fleet.belfry(command).arg(name).arg(text).spawn())
    };
    for (agent, reader, typing) in cases.into_iter().enumerate().map(start).collect::<Vec<_>>() {
        assert_eq!(typing.finish().status, 4);
        reader.signal(Signal::CONT);
        assert_eq!(agent.received_in_all(), "");
    }
    assert_eq!(fleet.messages(), Vec::<Value>::new());
}

#[test]
fn no_line_feed_waits_in_the_terminal_of_a_hung_agent_even_for_a_moment() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let (agent, script) = (server.mock("claude", "builder"), server.agent("script"));
    agent.draw(&fixture(&format!("screens/{IDLE}")));
    for (name, pane) in [("builder", &*agent), ("script", &script)] {
        pane.hang().kill();
        let typing = fleet.belfry("type --force").arg(name).arg("touch x\ntouch y").spawn();
        // As a shell would, it takes whatever is there the moment that it has the terminal.
        let first = pane.sh("dd bs=4096 count=1 </dev/tty 2>/dev/null").ok().stdout;
        assert!(!first.contains(['\n', '\r']), "{first:?}");
        drop(typing);
    }
}

#[test]
fn neither_an_old_draft_nor_another_text_is_proof_of_a_paste() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let cases = [("", ""), ("", "this"), ("hi", "hi"), ("[Pasted text #1]", "[Pasted text #1]")];
    let start = |(number, (before, after)): (usize, (&str, &str))| {
        let name = format!("a{number}");
        let agent = server.mock("claude", &name);
        agent.draw(&draft(before));
        let typing = fleet.belfry("type --force").arg(name).arg("hi").spawn();
        eventually_eq(|| agent.received(), "hi");
        agent.draw(&draft(after));
        (agent, typing)
    };
    for (agent, typing) in cases.into_iter().enumerate().map(start).collect::<Vec<_>>() {
        assert_eq!(typing.finish().status, 4);
        assert_eq!(agent.received_in_all(), "hi");
    }
}

#[test]
fn a_forced_program_gets_enter_only_once_it_has_read_the_line() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let copy = r#"echo ready; while read -r line; do echo "$line" >>~/lines; done"#;
    run(&server, "reading", copy);
    fleet.belfry("type reading --force").arg("one\n\ntwo").ok();
    eventually_eq(|| fleet.read("home/lines"), "one\n\ntwo\n");

    let hang = "echo ready; until [ -e ~/go ]; do sleep 0.1; done; cat >~/left";
    let pane = run(&server, "hung", hang);
    fleet.belfry("type hung 'touch x' --force").exits(4);
    fleet.write("home/go", "");
    server.tmux(&format!("send-keys -t {pane} last Enter"));
    eventually_eq(|| fleet.read("home/left"), "last\n");
}

#[test]
fn force_does_not_type_through_a_program_that_passes_keys_on() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let inner = fleet.server_named("inner");
    inner.command("new-session -d -s far").arg("echo ready; exec /bin/sh -i").ok();
    let socket = quote(inner.format("far", "#{socket_path}"));
    let attach =
        |program: String| format!("TMUX= TERM=xterm exec {program} -S {socket} attach -t far");
    let renamed = fleet.path("viewer");
    std::fs::copy(fleet.tmux(), &renamed).unwrap();
    // A tmux from conda-forge finds its libraries by where it is.
    let libraries = quote(fleet.tmux().parent().unwrap().join("../lib"));
    let ssh = quote(fleet.program("remote/ssh", "echo ready; cat >/dev/null"));
    let relays = [
        ("nested", attach(quote(fleet.tmux()))),
        ("renamed", attach(format!("env LD_LIBRARY_PATH={libraries} {}", quote(renamed)))),
        ("ssh", ssh),
    ];
    for (name, script) in relays {
        run(&server, name, &script);
        let stderr = fleet.belfry("type --force").arg(name).arg("touch x").exits(3).stderr;
        assert!(stderr.contains("may pass the keys"), "{stderr}");
    }
    assert!(!inner.tmux("capture-pane -p -t far").contains("touch"));
}

#[test]
fn a_shell_that_a_tool_runs_does_not_stand_in_the_way() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let agent = server.mock("claude", "builder");
    let ssh = quote(fleet.program("remote/ssh", "touch ~/remote; cat"));
    agent.execute(&format!("{{ echo 'touch ~/local'; sleep 900; }} | sh & sleep 900 | {ssh} &"));
    eventually_eq(|| ["local", "remote"].map(|file| fleet.home().join(file).exists()), [true; 2]);
    agent.print("\x1b[?2004h");
    agent.draw(&draft(""));
    let typing = fleet.belfry("type builder hi").spawn();
    assert_eq!(agent.take_paste(draft), pasted("hi") + "\r");
    agent.draw(&dialog("ls"));
    assert_eq!(typing.finish().status, 0);

    let denying = fleet.belfry("deny builder").spawn();
    eventually_eq(|| agent.received(), pasted("hi") + "\r4");
    agent.paint(IDLE);
    assert_eq!(denying.finish().status, 0);
}
