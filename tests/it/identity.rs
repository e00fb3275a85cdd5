//! Which pane's agent a hook event belongs to.

use crate::support::*;

const THREAD_B: &str = "01a2abae-9f63-7953-87db-06ae2b0b0b0b";
const THREAD_C: &str = "01a2abaf-1111-7953-87db-06ae2c0c0c0c";

fn states(fleet: &TestFleet, name: &str) -> Vec<String> {
    let mut journal = fleet.journal();
    journal.retain(|entry| has(entry, &json!({"agent": name, "event": "transition"})));
    let mut states = column(&journal, "state");
    states.retain(|state| state != "unknown");
    states
}

#[test]
fn an_event_that_descends_from_no_pane_touches_none_whatever_it_claims() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let panes = ["a", "b", "c"].map(|name| server.mock("claude", name));
    let hook = |conversation| {
        let event = json!({"hook_event_name": "PermissionRequest", "session_id": conversation, "cwd": fleet.home()});
        server.belfry("hook claude").stdin(event.to_string())
    };
    hook("no-claim").ok();
    hook("false-claim").env("TMUX_PANE", &panes[0].id).ok();

    fleet.await_warning("false-claim is unbound");
    let unbound = || fleet.list()["unbound"].as_array().unwrap().clone();
    let mut listed = column(&eventually("both", unbound, |all| all.len() == 2), "conversation");
    listed.sort();
    assert_eq!(listed, ["false-claim", "no-claim"]);
    assert_eq!(column(&fleet.agents(), "state"), ["unknown"; 3]);
}

#[test]
fn ancestry_outranks_a_wrong_pane_variable() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let (own, other) = (server.mock("claude", "own"), server.mock("claude", "other"));
    own.hook_command("UserPromptSubmit", json!({})).env("TMUX_PANE", &other.id).ok();
    fleet.await_agent("own", json!({"state": "working"}));
    assert_eq!(fleet.agent("other")["state"], "unknown");
}

#[test]
fn events_from_the_shared_codex_daemon_land_by_title_or_nowhere() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let [a, b, c] = ["a", "b", "c"].map(|name| server.mock("codex", name));
    let daemon = format!("{} app-server --managed-daemon", fleet.stand_in("opt/codex"));
    let daemon = Mock::of(a.launch(&daemon), "codex", "");
    let title = |thread: &str| format!("Ready | {}...", &thread[..29]);
    b.set_title(&title(THREAD_B));
    daemon.hook("UserPromptSubmit", json!({"session_id": THREAD_B, "prompt": "For b"}));
    daemon.hook("PermissionRequest", json!({"session_id": THREAD_C, "tool_name": "Bash"}));

    fleet.await_agent("b", json!({"state": "working", "message": "For b"}));
    assert!(fleet.await_warning(THREAD_C).contains("belfry setup"));
    assert_eq!(fleet.agent("c")["state"], "unknown");
    c.set_title(&title(THREAD_C));
    fleet.await_agent("c", json!({"state": "waiting", "message": "Bash"}));
    assert_eq!(states(&fleet, "a"), [""; 0]);
    assert_eq!(daemon.belfry("whoami").env("CODEX_THREAD_ID", THREAD_B).ok().line(), "b");
}

#[test]
fn an_agent_that_an_agent_starts_never_takes_its_place() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let parent = server.mock("claude", "parent");
    parent.hook("UserPromptSubmit", json!({"prompt": "Delegate"}));
    let id = fleet.await_agent("parent", json!({"state": "working"}))["id"].take();
    fleet.belfry("send parent Hello --priority low").ok();

    for (kind, source) in [("claude", "startup"), ("claude", "resume"), ("codex", "startup")] {
        let child = parent.launch(&fleet.stand_in(&format!("opt/{source}/{kind}")));
        let child = Mock::of(child, kind, &format!("child-{kind}-{source}"));
        child.hook("SessionStart", json!({"source": source}));
        child.hook("UserPromptSubmit", json!({"prompt": "Nested"}));
        child.hook("Stop", json!({"last_assistant_message": "Nested reply"}));
        // `start` returns once the monitor has looked at everything.
        server.belfry("start").ok();
        let same =
            json!({"id": id, "state": "working", "message": "Delegate", "unread": 1, "bell": 0});
        assert!(has(&fleet.agent("parent"), &same), "{:#}", fleet.list());
        child.hook("SessionEnd", json!({}));
        child.exit(0);
    }
    parent.hook("PermissionRequest", json!({}));
    fleet.await_agent("parent", json!({"id": id, "state": "waiting"}));
    eventually_eq(|| states(&fleet, "parent"), ["working", "waiting"]);
    assert_eq!(fleet.agents().len(), 1);
}

#[test]
fn a_print_mode_child_is_no_new_conversation_of_a_parent_that_has_not_spoken() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let parent = server.mock("claude", "parent");
    let child = Mock::of(parent.launch(&fleet.stand_in("opt/claude")), "claude", "child");
    child.hook_command("UserPromptSubmit", json!({})).env("CLAUDE_CODE_ENTRYPOINT", "sdk-cli").ok();
    parent.set_status(json!({"status": "idle"}));
    server.belfry("start").ok();
    let evidence = fleet.await_evidence("parent", json!({"basis": "agent-file"}));
    assert_eq!(column(&evidence, "basis"), ["agent-file"]);
}

#[test]
fn a_new_conversation_in_the_same_process_keeps_the_name_and_the_mail() {
    for order in [["SessionEnd", "SessionStart"], ["SessionStart", "SessionEnd"]] {
        let fleet = TestFleet::new();
        let server = fleet.server().with_belfry();
        let claude = server.mock("claude", "builder");
        claude.hook("UserPromptSubmit", json!({"session_id": "old"}));
        claude.hook("Stop", json!({"session_id": "old"}));
        let id = fleet.await_agent("builder", json!({"state": "idle"}))["id"].take();
        fleet.belfry("send builder Hello --priority low").ok();
        for event in order {
            let conversation = if event == "SessionEnd" { "old" } else { "new" };
            claude.hook(event, json!({"session_id": conversation, "source": "clear"}));
        }
        fleet.await_evidence("builder", json!({"says": "began a conversation"}));
        assert_eq!(fleet.agent("builder")["unread"], 1);
        claude.hook("UserPromptSubmit", json!({"session_id": "new", "prompt": "Afresh"}));
        // Codex says that a conversation has ended a minute after the next has begun.
        claude.hook("SessionEnd", json!({"session_id": "old"}));
        server.belfry("start").ok();
        fleet.await_agent("builder", json!({"id": id, "state": "working", "message": "Afresh"}));
    }
}

#[test]
fn an_agent_of_a_server_that_has_gone_is_not_the_one_in_a_pane_with_its_id() {
    let fleet = TestFleet::new();
    let (server, other) = (fleet.server().with_belfry(), fleet.server_named("other").with_belfry());
    let (old, twin) = (server.mock("claude", "old"), other.mock("claude", "twin"));
    old.hook("SessionStart", json!({}));
    fleet.await_agent("old", json!({"state": "idle"}));
    server.kill();
    let server = fleet.server().with_belfry();
    let new = server.mock("claude", "new");
    assert_eq!([&new.id, &twin.id], [&old.id; 2]);
    new.hook("UserPromptSubmit", json!({}));
    fleet.await_agent("new", json!({"state": "working"}));
    fleet.await_agent("old", json!({"state": "exited", "pane": null}));
    assert_eq!(fleet.agent("twin")["state"], "unknown");
}

#[test]
fn a_conversation_whose_server_has_gone_is_no_cause_for_a_warning() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    server.peer("claude", "builder").prompt("Go");
    fleet.await_agent("builder", json!({"state": "working"}));
    let monitor = fleet.monitor().unwrap();
    monitor.kill();
    monitor.await_exit();
    server.kill();

    let _next = fleet.server().with_belfry();

    assert_eq!(fleet.list()["unbound"], json!([]));
    assert_eq!(fleet.warnings(), [""; 0]);
}

#[test]
fn nor_is_that_of_an_agent_which_was_killed_and_whose_name_is_used_again() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let [killed, next] = ["first", "second"].map(|name| server.mock("claude", name));
    killed.belfry("register builder").ok();
    killed.hook("SessionStart", json!({}));
    killed.hook("UserPromptSubmit", json!({}));
    fleet.await_agent("builder", json!({"state": "working"}));
    server.belfry("kill --force builder").ok();
    next.belfry("register builder").ok();

    server.belfry("stop").ok();
    server.belfry("start").ok();

    assert_eq!(fleet.list()["unbound"], json!([]));
    assert_eq!(fleet.warnings(), [""; 0]);
}
