//! Events that seem to end a turn, or to ask for a person, and do not.

use crate::support::*;

fn states(fleet: &TestFleet) -> Vec<String> {
    let all = fleet.journal().into_iter().filter(|entry| entry["event"] == "transition");
    column(&all.collect::<Vec<_>>(), "state")
        .into_iter()
        .skip_while(|state| state != "working")
        .collect()
}

#[test]
fn a_turn_that_another_hook_keeps_going_ends_once() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let claude = server.peer("claude", "builder");
    claude.set_status(json!({"status": "busy"}));
    claude.prompt("Go");
    claude.reply("Not yet.");
    fleet.await_evidence("builder", json!({"says": "finished a turn"}));
    fleet.belfry("wait builder --timeout 1").exits(4);

    claude.hook("Stop", json!({"stop_hook_active": true, "last_assistant_message": "Now."}));
    claude.set_status(json!({"status": "idle"}));

    fleet.await_agent("builder", json!({"state": "idle", "message": "Now.", "bell": 1}));
    assert_eq!(states(&fleet), ["working", "idle"]);
}

#[test]
fn a_workflow_holds_a_turn_open_and_a_teammate_only_while_it_works() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let claude = server.peer("claude", "lead");
    let stop = |kind| {
        claude.hook("Stop", json!({"background_tasks": [{"type": kind, "status": "running"}]}))
    };
    claude.prompt("Go");
    stop("workflow");
    fleet.await_agent("lead", json!({"state": "working", "reason": "background", "bell": 0}));

    claude.prompt("Again");
    claude.hook("SubagentStart", json!({"agent_id": "mate"}));
    stop("teammate");
    fleet.await_evidence("lead", json!({"says": "finished a turn"}));
    assert_eq!(fleet.agent("lead")["state"], "working");
    claude.hook("SubagentStop", json!({"agent_id": "mate"}));
    fleet.await_agent("lead", json!({"state": "idle"}));
}

/// Has Codex begin a turn that its transcript describes so.
fn codex_turn<'a>(fleet: &TestFleet, server: &'a Server<'a>, context: Value) -> Peer<'a> {
    let (codex, transcript) = (server.peer("codex", "builder"), fleet.path("home/rollout.jsonl"));
    codex.paint("codex/turn-working.ansi");
    codex.log(&transcript, json!({"type": "turn_context", "payload": context}));
    codex.hook("UserPromptSubmit", json!({"prompt": "Go", "transcript_path": transcript}));
    fleet.await_evidence("builder", json!({"basis": "screen", "says": "at work"}));
    codex
}

#[test]
fn a_plan_that_awaits_approval_is_no_finished_turn() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let codex = codex_turn(&fleet, &server, json!({"collaboration_mode": {"mode": "plan"}}));
    let waiting = fleet.belfry("wait builder").spawn();

    // In one go, as the dialog follows the hook at once.
    let script = r#"belfry hook codex; printf '\033[2J\033[H%s' "$1" >&4"#;
    let stop = json!({"hook_event_name": "Stop", "session_id": codex.conversation});
    codex
        .sh(script)
        .arg(fixture("screens/codex/question-prompt.ansi").trim_end())
        .stdin(stop.to_string())
        .ok();

    assert_eq!(waiting.finish().status, 6);
    assert_eq!(states(&fleet), ["working", "waiting"]);
    codex.paint("codex/turn-finished.ansi");
    fleet.await_agent("builder", json!({"state": "idle"}));
}

#[test]
fn a_request_that_a_model_reviews_asks_nobody_until_a_dialog_opens() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let codex = codex_turn(&fleet, &server, json!({"approvals_reviewer": "auto_review"}));

    codex.hook("PermissionRequest", json!({"tool_name": "Bash", "tool_input": {"command": "ls"}}));
    fleet.await_evidence("builder", json!({"text": "Bash: ls"}));
    assert_eq!(states(&fleet), ["working"]);

    codex.paint("codex/approval-once-prompt.ansi");
    fleet.await_agent("builder", json!({"state": "waiting", "reason": "approval"}));
}

#[test]
fn a_release_that_takes_no_context_at_the_end_of_a_turn_is_blocked_there() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let claude = server.peer("claude", "builder");
    for (release, blocks) in
        [("claude-code_2-1-162_harness", true), ("", true), ("claude-code_2-1-163_harness", false)]
    {
        claude.prompt("Go");
        fleet.belfry("send builder hello").ok();
        let stop =
            claude.hook_command("Stop", json!({})).env("CLAUDECODE", "1").env("AI_AGENT", release);
        let answer = stop.ok().json();
        assert_eq!(answer["decision"] == "block", blocks, "{release}");
        assert!(answer.to_string().contains("hello"));
    }
}

#[test]
fn a_model_that_reads_entities_for_angle_brackets_is_told_so() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    for (kind, body, is_told) in [
        ("gemini", "return Vec<u8>", true),
        ("gemini", "return", false),
        ("opencode", "Vec<u8>", false),
    ] {
        let name = format!("{kind}-{is_told}");
        let agent = server.peer(kind, &name);
        fleet.belfry("send --priority low").arg(&name).arg(body).ok();
        assert_eq!(agent.prompt("Go").contains("HTML entity; `belfry messages show"), is_told);
    }
}
