//! Agents that are not simply the program in their pane.

use crate::support::*;

#[test]
fn a_program_that_nix_has_hidden_behind_a_wrapper_is_found() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    for (program, kind) in [
        (".claude-wrapped", "claude"),
        (".claude-unwrapped", "claude"),
        ("..codex-wrapped-wrapped_", "codex"),
    ] {
        let name = program.trim_matches(['.', '_']);
        let shell = server.shell(name);
        let _agent = shell.launch(&fleet.stand_in(&format!("store/{program}")));
        shell.print("started");
        fleet.await_agent(name, json!({"kind": kind}));
    }
}

#[test]
fn an_agent_behind_ssh_comes_and_goes_with_its_screen() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let ssh = Mock::of(server.shell("far").launch(&fleet.stand_in("far/ssh")), "", "");
    ssh.print("far$ ");
    server.belfry("start").ok();
    assert_eq!(fleet.agents().len(), 0);

    ssh.paint("claude/turn-03-streaming.ansi");
    ssh.set_title("✳ Claude Code");
    fleet.await_agent("far", json!({"kind": "claude", "state": "working", "basis": "screen"}));
    ssh.paint("claude/turn-05-finished.ansi");
    fleet.await_agent("far", json!({"state": "idle", "bell": 1}));
    fleet.belfry("send far hello").ok();
    fleet.await_held("hello", "runs behind ssh");

    ssh.print("\x1b[2J\x1b[Hfar$ ");
    fleet.await_agent("far", json!({"state": "exited"}));
    ssh.paint("codex/approval-once-prompt.ansi");
    ssh.set_title("[ ! ] Action Required | shop");
    fleet.await_agent("far", json!({"kind": "codex", "state": "waiting"}));
}

#[test]
fn a_pane_follows_the_job_that_its_turn_was_parked_in() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let claude = server.peer("claude", "builder");
    claude.prompt("Go");
    let daemon =
        server.shell("elsewhere").launch(&format!("{} daemon run", fleet.stand_in("cli/host")));
    let job = Peer::of(Mock::of(daemon, "claude", "parked"));

    claude.set_status(json!({"status": "busy", "parkedJobId": "j1"}));
    job.set_status(json!({"status": "waiting", "waitingFor": "permission prompt", "kind": "bg", "jobId": "j1"}));
    fleet.await_agent("builder", json!({"state": "waiting", "reason": "approval"}));

    job.start();
    job.set_status(json!({"status": "idle", "kind": "bg", "jobId": "j1"}));
    fleet.await_agent("builder", json!({"state": "idle"}));
    fleet.belfry("send builder hello").ok();
    assert!(job.wake().contains("hello"));
    assert_eq!(
        fleet.belfry("whoami").env("CLAUDE_CODE_SESSION_ID", "parked").ok().line(),
        "builder"
    );
}

#[test]
#[cfg(target_os = "linux")]
fn agents_in_pid_namespaces_have_their_own_hooks_status_and_mail() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let [one, two] = ["one", "two"].map(|name| {
        let line = format!(
            "unshare -Urpf --mount-proc --kill-child sh -c '\"$@\"; exit' sh {}",
            fleet.stand_in(&format!("{name}/claude"))
        );
        let agent = Peer::of(Mock::of(server.shell(name).launch(&line), "claude", name));
        agent.print("started");
        fleet.await_agent(name, json!({"kind": "claude"}));
        agent.start();
        fleet.await_agent(name, json!({"state": "idle", "basis": "hook"}));
        agent
    });

    fleet.belfry("send two hello").ok();
    assert!(two.wake().contains("hello"));
    assert_eq!(fleet.message("hello")["state"], "delivered");
    two.reply("@two → @one: passed on");
    assert!(one.wake().contains("passed on"));

    // Both are process 2, and so have the same file.
    two.set_status(json!({"status": "waiting"}));
    two.print("asking");
    fleet.await_agent("two", json!({"state": "waiting", "basis": "agent-file"}));
    assert_eq!(fleet.agent("one")["state"], "working");
    assert_eq!(fleet.list()["unbound"], json!([]));
}
