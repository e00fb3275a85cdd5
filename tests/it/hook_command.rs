//! `hook` itself, which must never disturb the agent that runs it.

use crate::support::*;

const EVENTS: [&str; 4] = ["SessionStart", "UserPromptSubmit", "PostToolUse", "Stop"];

fn event(name: &str) -> String {
    json!({"hook_event_name": name, "session_id": "c1", "last_assistant_message": "Done."})
        .to_string()
}

#[track_caller]
fn is_silent(command: Cmd) {
    let outcome = command.ok();
    assert_eq!([&outcome.stdout, &outcome.stderr], [""; 2], "{outcome:?}");
}

#[test]
fn a_hook_is_silent_outside_tmux_and_with_a_server_that_has_gone() {
    let fleet = TestFleet::new();
    for (kind, name) in
        ["claude", "codex", "gemini", "opencode"].into_iter().flat_map(|k| EVENTS.map(|e| (k, e)))
    {
        let hook = || fleet.belfry("hook").arg(kind).stdin(event(name));
        is_silent(hook());
        is_silent(
            hook()
                .env("TMUX", format!("{},1,0", fleet.path("gone").display()))
                .env("TMUX_PANE", "%1"),
        );
    }
    assert_eq!(fleet.monitor(), None);
}

#[test]
fn a_hook_is_silent_on_wrong_arguments() {
    let fleet = TestFleet::new();
    for line in ["hook", "hook aider", "hook --json", "hook claude extra --flag", "hook ''"] {
        is_silent(fleet.belfry(line).stdin(event("Stop")));
    }
    for line in ["--socket gone hook claude", "--socket=gone hook aider"] {
        is_silent(fleet.belfry(line).stdin(event("Stop")));
    }
}

#[test]
fn a_hook_is_silent_on_bad_or_huge_input() {
    let fleet = TestFleet::new();
    let huge = format!(r#"{{"hook_event_name":"Stop","x":"{}"}}"#, "x".repeat(40 << 20));
    let deep = format!(r#"{{"tool_input":{}}}"#, "[".repeat(100_000));
    let odd = r#"{"hook_event_name":"Stop","session_id":7,"cwd":[]}"#;
    for input in ["", "{", "}", "null", "[]", "{}", odd, &event("Unheard"), &deep, &huge] {
        is_silent(fleet.belfry("hook claude").stdin(input));
    }
    is_silent(fleet.belfry("hook claude").stdin(*b"\xff\0\xfe}"));
    is_silent(fleet.sh("belfry hook claude <&-"));
    is_silent(fleet.sh("belfry hook claude </dev/zero"));
}

#[test]
fn a_hook_does_not_wait_for_its_input_to_be_closed() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let claude = server.mock("claude", "builder");
    let script =
        r#"rm -f pipe; mkfifo pipe; exec 5<>pipe; printf %s "$1" >&5; belfry hook claude <pipe"#;
    for input in ["", r#"{"hook_event_name":"#, &event("PreToolUse")] {
        is_silent(claude.sh(script).arg(input));
    }
    fleet.await_agent("builder", json!({"state": "working", "basis": "hook"}));
}

#[test]
fn a_hook_is_silent_with_bad_settings_or_a_state_folder_that_it_cannot_use() {
    let fleet = TestFleet::unprivileged();
    let hooks = || EVENTS.map(|name| is_silent(fleet.belfry("hook claude").stdin(event(name))));
    fleet.settings("silence = [");
    hooks();
    for mode in ["a-w", "a-rwx"] {
        fleet.sh(r#"find state -depth -exec chmod "$1" {} +"#).arg(mode).ok();
        hooks();
    }
    fleet.sh("chmod -R u+rwx state && rm -r state && : >state").ok();
    hooks();
}

#[test]
fn a_prompt_restarts_a_monitor_that_crashed_but_never_one_that_was_stopped() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let claude = server.mock("claude", "builder");
    fleet.monitor().unwrap().kill();
    claude.hook("UserPromptSubmit", json!({}));
    eventually("a new monitor", || fleet.monitor(), Option::is_some);
    fleet.await_agent("builder", json!({"state": "working"}));

    server.belfry("stop").ok();
    std::fs::remove_file(fleet.state().join("monitor.log")).unwrap();
    claude.hook("SessionStart", json!({}));
    claude.hook("UserPromptSubmit", json!({}));
    // Whoever starts a monitor opens its log first.
    assert!(!fleet.state().join("monitor.log").exists());
    assert_eq!(fleet.list()["monitor"], "stopped");
}

#[test]
fn fifty_hooks_at_once_lose_nothing() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let claude = server.mock("claude", "builder");
    claude.hook("UserPromptSubmit", json!({}));
    let all_at_once = |event, fields: fn(usize) -> Value| {
        let hooks: Vec<_> =
            (0..50).map(|n| claude.hook_command(event, fields(n)).spawn()).collect();
        assert!(hooks.into_iter().all(|hook| hook.finish().status == 0));
    };
    all_at_once("PermissionRequest", |n| json!({"agent_id": format!("a{n}")}));
    fleet.await_agent("builder", json!({"state": "waiting", "bell": 50}));
    all_at_once("SubagentStop", |n| json!({"agent_id": format!("a{n}")}));
    fleet.await_agent("builder", json!({"state": "working", "bell": 0}));
    // These all write one file, each at another length.
    all_at_once("PermissionRequest", |n| json!({"tool_name": "x".repeat(n + 1)}));
    fleet.await_agent("builder", json!({"state": "waiting", "bell": 1}));
    assert_eq!(fleet.warnings(), [""; 0]);
}

#[test]
fn events_are_heard_again_after_their_folder_was_deleted() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let claude = server.mock("claude", "builder");
    claude.hook("SessionStart", json!({}));
    fleet.await_agent("builder", json!({"state": "idle"}));
    std::fs::remove_dir_all(fleet.state().join("events")).unwrap();
    claude.hook("UserPromptSubmit", json!({}));
    fleet.await_agent("builder", json!({"state": "working"}));
    claude.hook("PermissionRequest", json!({}));
    fleet.await_agent("builder", json!({"state": "waiting"}));
}
