//! What a CLI states of its context and limits, and mail for an agent whose model turns it away.

use crate::support::*;

#[test]
fn mail_waits_out_a_rate_limit_and_so_does_the_turn_that_it_cut_short() {
    let fleet = TestFleet::new();
    let machine = fleet.machine();
    let _watch = machine.watch();
    let server = fleet.server().with_belfry();
    let lead = server.agent("lead --role orchestrator");
    let claude = server.member("claude", "builder --orchestrator lead");
    lead.belfry("send builder 'Count the bells'").ok();
    claude.wake();

    claude.hook("StopFailure", json!({"error": "rate_limit"}));
    let reminder = fleet.await_mail("builder", 1).remove(0);
    fleet.belfry("send builder later").ok();

    fleet.await_held("later", "is rate-limited; its mail is tried again at");
    assert!(!claude.is_rung());
    assert_eq!(reminder["topic"], "RETRY");

    machine.move_clock(1);
    let told = claude.await_wake_up();
    assert!(told.contains("Carry on") && told.contains("later"), "{told}");
}

#[test]
fn mail_that_a_rate_limit_holds_comes_with_the_next_prompt() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let claude = server.peer("claude", "builder");
    claude.prompt("Go");
    claude.hook("StopFailure", json!({"error": "rate_limit"}));

    fleet.belfry("send builder hello").ok();

    fleet.await_held("hello", "rate-limited");
    assert!(claude.prompt("Again").contains("hello"));
    assert_eq!(fleet.mail_to("builder").len(), 1);
}

#[test]
fn the_model_and_the_context_are_null_until_the_cli_states_them() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let codex = server.mock("codex", "builder");
    let transcript = fleet.write("home/.codex/sessions/rollout.jsonl", "");
    codex.hook("UserPromptSubmit", json!({"prompt": "Go", "transcript_path": transcript}));
    let unknown = json!({"state": "working", "model": null, "context": null, "cost": null, "resets_at": null});
    fleet.await_agent("builder", unknown);

    codex.log(&transcript, json!({"type": "turn_context", "payload": {"model": "bell-1"}}));
    for (used, shown) in [(50_000, "25%"), (180_000, "FULL")] {
        let info =
            json!({"last_token_usage": {"total_tokens": used}, "model_context_window": 200_000});
        codex.log(
            &transcript,
            json!({"type": "event_msg", "payload": {"type": "token_count", "info": info}}),
        );
        codex.hook("PostToolUse", json!({"transcript_path": transcript}));

        let context = json!({"used": used, "limit": 200_000});
        fleet.await_agent("builder", json!({"model": "bell-1", "context": context, "cost": null}));
        let table = fleet.belfry("list").ok().stdout;
        assert!(table.contains(shown) && table.contains("FULL") == (shown == "FULL"), "{table}");
    }
}

#[test]
fn a_stated_reset_holds_mail_until_then_and_wakes_only_on_request() {
    for (continues, mail) in [(false, Some("later")), (true, None), (false, None)] {
        let fleet = TestFleet::new();
        fleet.settings(&format!("[mail]\ncontinue_after_limit = {continues}"));
        let machine = fleet.machine();
        let _watch = machine.watch();
        let server = fleet.server().with_belfry();
        let claude = server.peer("claude", "builder");
        claude.prompt("Go");
        let reset = chrono::Utc::now() + chrono::TimeDelta::minutes(90);
        claude.hook("StopFailure", json!({"error": "rate_limit", "resets_at": reset.timestamp()}));
        let resets_at = reset.format("%FT%TZ").to_string();
        fleet.await_agent("builder", json!({"reason": "rate_limit", "resets_at": resets_at}));
        assert!(fleet.belfry("list").ok().stdout.contains("resets "));
        if let Some(body) = mail {
            fleet.belfry("send builder").arg(body).ok();
            fleet.await_held(body, &reset.format(":%M:%S").to_string());
        }
        assert!(!claude.is_rung());

        machine.move_clock(2);

        match mail.or(continues.then_some("Carry on")) {
            Some(words) => assert!(claude.await_wake_up().contains(words)),
            None => {
                fleet.belfry("report idle --agent witness").ok();
                assert!(fleet.mail_to("builder").is_empty() && !claude.is_rung());
            }
        }
    }
}
