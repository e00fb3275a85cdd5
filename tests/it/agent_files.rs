//! What agents' own status files and transcripts tell, with no hooks.

use crate::support::*;

#[test]
fn claude_codes_status_file_gives_its_state() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let claude = server.mock("claude", "builder");
    for (status, waiting_for, state, reason) in [
        ("idle", None, "idle", None),
        ("busy", None, "working", None),
        ("waiting", Some("permission prompt"), "waiting", Some("approval")),
        ("waiting", Some("input needed"), "waiting", Some("question")),
        ("shell", None, "idle", Some("background")),
        ("waiting", Some("dialog open"), "waiting", Some("dialog")),
    ] {
        claude.set_status(json!({"status": status, "waitingFor": waiting_for}));
        fleet.await_agent(
            "builder",
            json!({"state": state, "reason": reason, "basis": "agent-file"}),
        );
    }
}

#[test]
fn claude_codes_transcript_tells_a_reply_from_a_failure() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let claude = server.mock("claude", "builder");
    let turn = |last_line| {
        claude.log(&claude.transcript(), json!({"type": "user", "message": {"content": "Go"}}));
        claude.set_status(json!({"status": "busy"}));
        fleet.await_agent("builder", json!({"state": "working", "message": "Go", "bell": 0}));
        claude.log(&claude.transcript(), last_line);
        claude.set_status(json!({"status": "idle"}));
    };
    let reply =
        json!({"stop_reason": "end_turn", "content": [{"type": "text", "text": "One.\nTwo."}]});
    turn(json!({"type": "assistant", "message": reply}));
    fleet.await_agent("builder", json!({"state": "idle", "bell": 1}));
    assert_eq!(fleet.belfry("read builder").ok().stdout, "One.\nTwo.\n");

    let error = json!({"content": "API Error"});
    turn(
        json!({"type": "assistant", "isApiErrorMessage": true, "apiErrorStatus": 401, "message": error}),
    );
    fleet
        .await_agent("builder", json!({"state": "error", "reason": "auth", "basis": "transcript"}));
}

#[test]
fn a_status_file_is_followed_through_a_torn_write_a_rename_and_a_new_folder() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let claude = server.mock("claude", "builder");
    claude.set_status(json!({"status": "busy"}));
    fleet.await_agent("builder", json!({"state": "working"}));

    fleet.write(claude.status_path(), r#"{"status":"id"#);
    claude.log(&claude.transcript(), json!({"type": "call-started"}));
    fleet.await_evidence("builder", json!({"basis": "transcript"}));
    assert_eq!(fleet.agent("builder")["state"], "working");

    fleet.replace(claude.status_path(), r#"{"status":"idle"}"#);
    fleet.await_agent("builder", json!({"state": "idle"}));
    std::fs::remove_dir_all(fleet.path("home/.claude")).unwrap();
    claude.set_status(json!({"status": "waiting"}));
    fleet.await_agent("builder", json!({"state": "waiting"}));
}

#[test]
fn a_status_file_that_is_left_behind_means_a_crash_and_one_that_is_removed_an_exit() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let [killed, quit] = ["killed", "quit"].map(|name| {
        let claude = server.mock("claude", name);
        claude.set_status(json!({"status": "busy"}));
        fleet.await_agent(name, json!({"state": "working"}));
        claude
    });
    killed.process.kill();
    std::fs::remove_file(fleet.path(quit.status_path())).unwrap();
    quit.exit(0);
    fleet.await_agent("killed", json!({"state": "error", "reason": "crashed"}));
    fleet.await_agent("quit", json!({"state": "exited"}));
}

#[test]
fn codexs_transcript_is_found_by_the_thread_in_its_title() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let codex = server.mock("codex", "builder");
    let thread = "01a2abb3-ec0b-72c1-a866-65c61e23e6dc";
    let transcript =
        fleet.path(format!("home/.codex/sessions/2026/12/25/rollout-1-{thread}.jsonl"));
    let log = |event| codex.log(&transcript, json!({"type": "event_msg", "payload": event}));
    log(json!({"type": "task_started", "turn_attribution": {}}));
    codex.set_title(&format!("Working | {}...", &thread[..29]));
    fleet.await_agent("builder", json!({"state": "working", "basis": "transcript"}));
    log(json!({"type": "task_complete", "last_agent_message": "Built."}));
    fleet.await_agent("builder", json!({"state": "idle", "bell": 1}));
    assert_eq!(fleet.belfry("read builder").ok().line(), "Built.");
}
