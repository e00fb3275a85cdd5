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
