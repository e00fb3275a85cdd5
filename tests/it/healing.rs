//! States that end although no hook says so.

use rustix::process::Signal;

use crate::support::*;

/// An agent with hooks whose approval dialog belfry has seen.
fn asking<'a>(fleet: &TestFleet, server: &Server<'a>) -> Mock<'a> {
    let claude = server.mock("claude", "builder");
    claude.hook("UserPromptSubmit", json!({"transcript_path": claude.transcript()}));
    claude.hook("PermissionRequest", json!({"tool_name": "Bash"}));
    fleet.await_agent("builder", json!({"state": "waiting", "basis": "hook", "bell": 1}));
    claude.paint("claude/approve-1-01-dialog.ansi");
    fleet.await_evidence("builder", json!({"basis": "screen", "says": "asked for a person"}));
    claude
}

#[test]
fn an_approval_shows_as_work_long_before_the_tool_ends() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    asking(&fleet, &server).paint("claude/approve-1-02-tool-running.ansi");
    fleet.await_agent("builder", json!({"state": "working", "request": null, "bell": 0}));
}

#[test]
fn a_denial_is_read_from_the_transcript() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let claude = asking(&fleet, &server);
    claude.print("\x1b[2J");
    let rejected = json!([{"type": "tool_result", "is_error": true}]);
    let interrupted =
        json!([{"type": "text", "text": "[Request interrupted by user for tool use]"}]);
    for content in [rejected, interrupted] {
        claude.log(&claude.transcript(), json!({"type": "user", "message": {"content": content}}));
    }
    let denied =
        json!({"state": "idle", "reason": "interrupted", "basis": "transcript", "bell": 0});
    fleet.await_agent("builder", denied);
}

#[test]
fn a_denial_is_read_from_the_screen() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    asking(&fleet, &server).paint("claude/deny-escape-02-denied.ansi");
    fleet.await_agent("builder", json!({"state": "idle", "reason": "interrupted", "bell": 0}));
}

#[test]
fn an_api_error_without_an_event_is_read_from_the_transcript_or_the_screen() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let (logged, shown) = (server.mock("codex", "logged"), server.mock("codex", "shown"));
    let transcript = fleet.path("home/rollout.jsonl");
    logged.hook("UserPromptSubmit", json!({"transcript_path": transcript}));
    shown.hook("UserPromptSubmit", json!({}));
    fleet.await_agent("shown", json!({"state": "working"}));

    let end = json!({"type": "task_complete", "error": {"message": "status 429"}});
    logged.log(&transcript, json!({"type": "event_msg", "payload": end}));
    shown.paint("codex/api-error-400-after.ansi");
    fleet.await_agent(
        "logged",
        json!({"state": "error", "reason": "rate_limit", "message": "status 429"}),
    );
    fleet.await_agent("shown", json!({"state": "error", "reason": "api", "basis": "screen"}));
}

/// An agent in mid-turn with a subagent, in a shell that will outlive it.
fn delegating<'a>(fleet: &TestFleet, shell: &Pane<'a>) -> Mock<'a> {
    let claude = Mock::of(shell.launch(&fleet.stand_in("bin/claude")), "claude", "first");
    claude.hook("UserPromptSubmit", json!({}));
    claude.hook("SubagentStart", json!({"agent_id": "a1"}));
    claude.paint("claude/subagent-01-running.ansi");
    fleet.await_agent("builder", json!({"state": "working", "basis": "hook"}));
    claude
}

#[test]
fn a_killed_agent_is_crashed_whatever_it_left_on_the_screen_until_another_takes_its_pane() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let shell = server.shell("builder");
    delegating(&fleet, &shell).process.kill();
    fleet.await_agent(
        "builder",
        json!({"state": "error", "reason": "crashed", "attention": "error"}),
    );

    Mock::of(shell.launch("claude"), "claude", "second").paint("claude/idle-01-fresh.ansi");
    let listed =
        || column(fleet.belfry("list --json").ok().json()["agents"].as_array().unwrap(), "state");
    eventually_eq(listed, ["idle"]);
}

#[test]
fn an_agent_whose_launcher_and_child_are_killed_crashes_only_once() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    fleet.program("bin/gemini", &format!(r#"{} "$@"; exit"#, fleet.stand_in("opt/child")));
    let child = Mock::of(server.shell("builder").launch("gemini"), "gemini", "c1");
    child.print("Ready\n");
    fleet.await_agent("builder", json!({"kind": "gemini"}));
    child.hook("SessionStart", json!({}));
    child.hook("BeforeAgent", json!({"prompt": "Go"}));
    fleet.await_agent("builder", json!({"state": "working"}));
    child.process.kill();
    fleet.await_agent("builder", json!({"state": "error", "reason": "crashed"}));

    // By the time another agent is found, every pane has been looked at again.
    server.mock("claude", "later");
    assert_eq!(column(&fleet.agents(), "name"), ["builder", "later"]);
}

#[test]
fn an_agent_that_was_killed_while_the_monitor_was_down_is_crashed() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let claude = delegating(&fleet, &server.shell("builder"));
    fleet.monitor().unwrap().kill();
    claude.process.kill();
    fleet.await_agent("builder", json!({"state": "error", "reason": "crashed"}));
}

#[test]
fn an_agent_that_says_goodbye_in_mid_turn_has_only_exited() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let claude = delegating(&fleet, &server.shell("builder"));
    claude.hook("SessionEnd", json!({}));
    claude.exit(0);
    fleet.await_agent("builder", json!({"state": "exited", "attention": null}));
}

#[test]
fn a_dialog_that_comes_and_goes_between_two_captures_leaves_no_request_open() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let claude = server.mock("claude", "builder");
    claude.paint("claude/idle-01-fresh.ansi");
    claude.hook("SessionStart", json!({}));
    fleet.await_evidence("builder", json!({"basis": "screen"}));
    let monitor = fleet.monitor().unwrap();
    monitor.signal(Signal::STOP);
    claude.hook("PermissionRequest", json!({"tool_name": "Bash"}));
    claude.paint("claude/idle-01-fresh.ansi");
    monitor.signal(Signal::CONT);
    fleet.await_evidence("builder", json!({"basis": "hook", "reason": "approval"}));
    fleet.await_agent("builder", json!({"state": "idle", "request": null}));
}

#[test]
fn log_says_when_no_monitor_ran() {
    let fleet = TestFleet::new();
    let server = fleet.server();
    let claude = server.mock("claude", "builder");
    claude.hook("UserPromptSubmit", json!({"prompt": "work"}));
    assert!(server.belfry("log").ok().stderr.contains("no monitor is running"));
    server.belfry("start").ok();
    assert!(server.belfry("log").ok().stderr.contains("no monitor ran at"));
    assert_eq!(server.belfry("log --since 0s").ok().stderr, "");
}

#[test]
fn a_request_that_was_answered_while_the_monitor_was_down_is_not_reported() {
    let fleet = TestFleet::new();
    fleet.settings("[alerts]\ngrace = \"0s\"");
    let server = fleet.server().with_belfry();
    server.agent("lead --role orchestrator");
    let worker = server.member("claude", "builder");
    worker.paint("claude/idle-03-finished.ansi");
    worker.prompt("go");
    fleet.monitor().unwrap().kill();
    worker.announce("PermissionRequest", "a", "ls");
    // Until a dialog has had time to be drawn, a screen without one proves nothing.
    std::thread::sleep(std::time::Duration::from_secs(1));
    assert_ne!(fleet.agent("builder")["state"], "waiting");
    assert!(!column(&fleet.messages(), "topic").contains(&"BLOCKED".into()));
}
