//! Agents' states as their hooks tell them.

use crate::support::*;

#[test]
fn hooks_take_an_agent_through_a_turn_with_an_approval() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let claude = server.mock("claude", "builder");
    claude.hook("SessionStart", json!({"source": "startup"}));
    fleet.await_agent("builder", json!({"kind": "claude", "state": "idle", "basis": "hook"}));
    claude.hook("UserPromptSubmit", json!({"prompt": "Release it"}));
    fleet.await_agent("builder", json!({"state": "working", "message": "Release it"}));
    let tool = json!({"tool_name": "Bash", "tool_input": {"command": "cargo publish"}});
    claude.hook("PermissionRequest", tool.clone());
    let asking = json!({"state": "waiting", "reason": "approval", "message": "Bash: cargo publish", "bell": 1});
    fleet.await_agent("builder", asking);
    claude.hook("PostToolUse", tool);
    fleet.await_agent("builder", json!({"state": "working", "request": null, "bell": 0}));
    claude.hook("Stop", json!({"last_assistant_message": "Published.\nAll good."}));
    fleet.await_agent("builder", json!({"state": "idle", "bell": 1}));
    assert_eq!(fleet.belfry("read builder").ok().stdout, "Published.\nAll good.\n");
}

#[test]
fn escape_ends_a_turn_without_a_stop_hook() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let claude = server.mock("claude", "builder");
    claude.hook("UserPromptSubmit", json!({"prompt": "Go"}));
    fleet.await_agent("builder", json!({"state": "working"}));
    claude.paint("claude/interrupted-dark-40x12.ansi");
    fleet.await_agent("builder", json!({"state": "idle", "reason": "interrupted", "bell": 0}));
}

#[test]
fn a_failure_has_its_kind_and_lasts_until_the_next_prompt() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let claude = server.mock("claude", "builder");
    for (error, reason) in
        [("server_error", "api"), ("rate_limit", "rate_limit"), ("authentication_failed", "auth")]
    {
        claude.hook("UserPromptSubmit", json!({}));
        fleet.await_agent("builder", json!({"state": "working"}));
        claude.hook("StopFailure", json!({"error": error}));
        fleet.await_agent("builder", json!({"state": "error", "reason": reason, "bell": 0}));
    }
}

#[test]
fn a_retry_shows_until_a_request_succeeds() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let codex = server.mock("codex", "builder");
    codex.hook("UserPromptSubmit", json!({}));
    codex.hook("PostModelRequest", json!({"status": "failed", "error": "HTTP 500"}));
    fleet.await_agent(
        "builder",
        json!({"state": "working", "reason": "retrying", "message": "HTTP 500"}),
    );
    codex.hook("PostModelRequest", json!({"status": "completed"}));
    fleet.await_agent("builder", json!({"state": "working", "reason": null}));
}

#[test]
fn compaction_goes_back_to_the_state_that_it_began_in_and_rings_no_bell() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let claude = server.mock("claude", "builder");
    for (prompt, trigger, after) in [("/compact", "manual", "idle"), ("Go", "auto", "working")] {
        claude.hook("UserPromptSubmit", json!({"prompt": prompt}));
        claude.hook("PreCompact", json!({"trigger": trigger}));
        fleet.await_agent("builder", json!({"state": "working", "reason": "compacting"}));
        claude.hook("SubagentStop", json!({"agent_id": "summary", "agent_type": ""}));
        claude.hook("SessionStart", json!({"source": "compact"}));
        claude.hook("PostCompact", json!({"trigger": trigger}));
        fleet.await_agent("builder", json!({"state": after, "reason": null, "bell": 0}));
    }
}

#[test]
fn a_turn_is_finished_once_its_background_subagent_is_but_not_held_by_a_shell() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let claude = server.mock("claude", "builder");
    let running = |kind| json!({"background_tasks": [{"type": kind, "status": "running"}]});
    claude.hook("UserPromptSubmit", json!({}));
    claude.hook("SubagentStart", json!({"agent_id": "a1"}));
    claude.hook("Stop", running("subagent"));
    fleet.await_agent("builder", json!({"state": "working", "reason": "background", "bell": 0}));
    // The subagent's own end is never announced.
    claude.hook("Stop", json!({"background_tasks": []}));
    fleet.await_agent("builder", json!({"state": "idle", "reason": null, "bell": 1}));

    claude.hook("UserPromptSubmit", json!({}));
    claude.hook("Stop", running("shell"));
    fleet.await_agent("builder", json!({"state": "idle", "reason": "background", "bell": 1}));
}

#[test]
fn a_busy_subagent_does_not_hide_one_that_waits() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let claude = server.mock("claude", "builder");
    claude.hook("UserPromptSubmit", json!({}));
    claude.hook("PermissionRequest", json!({"agent_id": "a1", "tool_name": "Write"}));
    let request = fleet.await_agent("builder", json!({"state": "waiting"}))["request"].take();
    for event in ["PreToolUse", "PostToolUse", "SubagentStop"] {
        claude.hook(event, json!({"agent_id": "a2"}));
    }
    claude.hook("Stop", json!({}));
    fleet.await_evidence("builder", json!({"says": "finished a turn"}));
    let same = json!({"state": "waiting", "message": "Write", "request": request, "bell": 1});
    fleet.await_agent("builder", same);
    claude.hook("PostToolUse", json!({"agent_id": "a1"}));
    fleet.await_agent("builder", json!({"state": "working", "reason": "background", "bell": 0}));
}

#[test]
fn done_outlasts_its_turn_and_does_not_come_back_after_the_next() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let claude = server.mock("claude", "builder");
    claude.hook("UserPromptSubmit", json!({}));
    claude.belfry("notify --completion").ok();
    claude.hook("PostToolUse", json!({}));
    claude.hook("Stop", json!({}));
    fleet.await_evidence("builder", json!({"says": "finished a turn"}));
    fleet.await_agent("builder", json!({"state": "done", "bell": 1}));

    claude.hook("UserPromptSubmit", json!({"prompt": "More"}));
    claude.hook("UserPromptSubmit", json!({"prompt": "<task-notification>"}));
    claude.hook("Stop", json!({}));
    fleet.await_agent("builder", json!({"state": "idle"}));
    claude.hook("SessionStart", json!({"session_id": "new", "source": "clear"}));
    fleet.await_evidence("builder", json!({"says": "began a conversation"}));
    assert_eq!(fleet.agent("builder")["state"], "idle");
}

#[test]
fn show_gives_every_source_and_read_the_reply_or_the_pane() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let claude = server.mock("claude", "builder");
    assert!(fleet.belfry("read builder").exits(1).stderr.contains("--screen"));
    claude.set_status(json!({"status": "waiting", "waitingFor": "permission prompt"}));
    claude
        .hook("PermissionRequest", json!({"tool_name": "Bash", "tool_input": {"command": "make"}}));
    claude.paint("claude/approve-1-01-dialog.ansi");
    for basis in ["hook", "agent-file", "screen"] {
        let asked = json!({"basis": basis, "says": "asked for a person", "reason": "approval"});
        fleet.await_evidence("builder", asked);
    }
    let shown = fleet.belfry("show builder").ok().stdout;
    assert!(
        ["agent-file", "screen", "Bash: make"].iter().all(|part| shown.contains(part)),
        "{shown}"
    );
    assert!(fleet.belfry("read builder --screen").ok().stdout.contains("Do you want to proceed?"));

    let reply = format!("{}The end", "A long line of the reply, with → and 字.\n".repeat(5000));
    claude.hook("Stop", json!({"last_assistant_message": reply}));
    assert_eq!(fleet.belfry("read builder").ok().line(), reply);
}

#[test]
fn a_question_that_its_hook_does_not_quote_is_read_from_the_screen() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let gemini = server.mock("gemini", "painter");
    gemini.paint("gemini/question-prompt.ansi");
    let details = json!({"type": "ask_user", "title": "Ask User"});
    gemini.hook("Notification", json!({"notification_type": "ToolPermission", "details": details}));
    let asking = json!({"reason": "question", "basis": "hook", "message": "Which colour?"});
    fleet.await_agent("painter", asking);
}

#[test]
fn the_home_screen_of_opencode_leaves_the_conversation_and_its_error_behind() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let opencode = server.mock("opencode", "builder");
    opencode.hook("UserPromptSubmit", json!({"prompt": "Go"}));
    opencode.hook("StopFailure", json!({"error": "APIError 400"}));
    fleet.await_agent("builder", json!({"state": "error", "basis": "hook"}));
    opencode.set_title("OpenCode");
    opencode.paint("opencode/clear-new-after-new.ansi");
    fleet.await_agent("builder", json!({"state": "idle", "basis": "screen"}));
}

#[test]
fn a_codex_thread_that_its_pane_has_left_is_no_stray() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let codex = server.mock("codex", "builder");
    let daemon = fleet.program("daemon/codex", "belfry hook codex; exit");
    for thread in ["01a2abae-9f63-7953-87db-06ae2", "01a2abb5-a79e-7b02-ac78-eec11"] {
        codex.set_title(&format!("Working | {thread}..."));
        let id = format!("{thread}0000000");
        let event = json!({"hook_event_name": "UserPromptSubmit", "session_id": id, "prompt": id});
        codex.command(&daemon).words("app-server --managed-daemon").stdin(event.to_string()).ok();
        fleet.await_agent("builder", json!({"basis": "hook", "message": id}));
    }
    assert_eq!(fleet.warnings(), [""; 0]);
}

#[test]
fn a_last_hook_that_has_lost_its_ancestors_still_ends_its_own_conversation() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let mut gemini = server.peer("gemini", "builder");
    gemini.clear();
    gemini.prompt("work");
    fleet.await_agent("builder", json!({"state": "working"}));

    let end = json!({"hook_event_name": "SessionEnd", "session_id": gemini.conversation});
    fleet.belfry("hook gemini").stdin(end.to_string()).ok();
    server.belfry("start").ok();
    gemini.process.kill();

    fleet.await_agent("builder", json!({"state": "exited"}));
    let shown = fleet.belfry("show builder").ok().stdout;
    assert!(shown.contains("given work: work"), "{shown}");
}
