//! `wait`, on agent CLIs. `patterns.rs` has it on scripts.

use crate::support::*;

/// Asserts that a wait does not end by itself just now, and returns what it says of that.
#[track_caller]
fn assert_waits(fleet: &TestFleet, arguments: &str) -> String {
    fleet.belfry("wait --timeout 600ms").words(arguments).exits(4).stderr
}

#[test]
fn send_and_then_wait_waits_for_the_turn_that_the_message_starts() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    for kind in ["claude", "codex", "opencode"] {
        let agent = server.peer(kind, kind);
        agent.prompt("old task");
        agent.belfry("notify --completion").ok();
        agent.reply("Old reply.");
        let script = r#"belfry send "$1" task >&2 && belfry wait "$1" >&2 && belfry read "$1""#;
        let script = fleet.sh(script).arg(kind).spawn();
        let text = agent.await_wake_up();
        assert_waits(&fleet, kind);
        agent.prompt(&text);
        assert_waits(&fleet, kind);
        agent.reply("New reply.");
        assert_eq!(script.finish().line(), "New reply.");
    }
}

#[test]
fn a_turn_is_not_over_while_mail_or_a_subagent_prolongs_it_or_it_has_only_signalled() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let agent = server.peer("claude", "builder");
    agent.prompt("work");
    fleet.belfry("send builder more").ok();
    assert_eq!(letters(&agent.reply("Done.")).len(), 1);
    assert_waits(&fleet, "builder");
    agent.tell("Stop", json!({"background_tasks": [{"type": "subagent", "status": "running"}]}));
    assert_waits(&fleet, "builder");
    agent.belfry("notify --completion").ok();
    assert_waits(&fleet, "builder");
    agent.reply("All done.");
    fleet.belfry("send builder aside --priority low").ok();
    assert_eq!(fleet.belfry("wait builder --json").ok().json()["agents"][0]["state"], "done");
}

#[test]
fn spawn_and_then_wait_waits_for_the_end_of_the_turn_that_its_prompt_starts() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    fleet.install_peers();
    server.belfry("spawn bare -- claude --model opus").ok();
    server.belfry("spawn tests -- claude 'Run the tests'").ok();
    let [bare, agent] = ["bare", "tests"].map(|name| server.spawned("claude", name));
    bare.start();
    agent.start();
    assert_waits(&fleet, "tests");
    agent.prompt("Run the tests");
    agent.belfry("notify --completion").ok();
    assert_waits(&fleet, "tests");
    agent.reply("All pass.");
    fleet.belfry("wait tests bare --timeout 10s").ok();
}

#[test]
fn a_turn_that_ended_before_a_clear_has_still_ended() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let mut agent = server.peer("claude", "builder");
    fleet.belfry("send builder task").ok();
    agent.wake();
    agent.reply("Done.");
    agent.clear();
    fleet.belfry("wait builder").ok();
}

#[test]
fn a_wait_that_times_out_on_stuck_mail_says_why() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let _agent = server.peer("gemini", "builder");
    fleet.belfry("send builder task").ok();
    let said = assert_waits(&fleet, "builder");
    assert!(said.contains("gets its mail at its next turn"), "{said}");
}

#[test]
fn an_idle_script_counts_only_when_asked_and_an_impossible_name_is_not_awaited() {
    let fleet = TestFleet::new();
    fleet.belfry("report idle --agent script").ok();
    assert!(assert_waits(&fleet, "script").contains("`--until idle`"));
    fleet.belfry("wait script --until idle").ok();
    for (name, why) in [("ORCHESTRATOR", "reserved"), ("a,b", "not an agent name")] {
        assert!(fleet.belfry("wait").arg(name).exits(1).stderr.contains(why));
    }
}

#[test]
fn a_request_ends_the_wait_with_6_and_a_failure_or_an_exit_with_5() {
    let fleet = TestFleet::new();
    fleet.settings("alerts.grace = '100ms'");
    let server = fleet.server().with_belfry();
    let agent = server.member("claude", "builder");
    agent.prompt("work");
    agent.tell("PermissionRequest", json!({"tool_name": "Bash"}));
    assert!(fleet.belfry("wait builder").exits(6).stderr.contains("waiting (approval)"));
    fleet.belfry("wait builder --until waiting").ok();
    fleet.belfry("wait builder --until attention").ok();
    agent.use_tool();
    agent.tell("StopFailure", json!({"error": "server_error"}));
    fleet.belfry("wait builder").exits(5);

    // Mail may be the retry that it needs.
    fleet.belfry("send builder again").ok();
    assert_waits(&fleet, "builder");
    agent.wake();
    agent.exit(1);
    assert!(fleet.belfry("wait builder").exits(5).stderr.contains("crashed"));
}

#[test]
fn a_leader_waits_for_all_its_workers_or_any_and_can_keep_going_past_a_failure() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let lead = server.member("claude", "lead --role orchestrator");
    let [quick, slow] = ["quick", "slow"].map(|name| server.member("claude", name));
    for agent in [&lead, &quick, &slow] {
        agent.prompt("work");
    }
    assert_waits(&fleet, "--team lead --any");
    quick.reply("Done.");
    lead.belfry("wait --any").ok();
    assert_eq!(assert_waits(&fleet, "--team lead"), "error: timed out: slow is working\n");

    quick.tell("StopFailure", json!({}));
    lead.belfry("wait").exits(5);
    assert_waits(&fleet, "--keep-going");
    slow.reply("Done.");
    let ended = lead.belfry("wait --keep-going --json").exits(5).json();
    assert_eq!(column(ended["agents"].as_array().unwrap(), "state"), ["error", "idle"]);
}

#[test]
fn fresh_ignores_the_present_state_and_a_name_is_awaited_before_it_exists() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let agent = server.peer("claude", "builder");
    fleet.belfry("wait builder").ok();
    assert_waits(&fleet, "builder --fresh");

    let waiting = fleet.belfry("wait builder later --fresh").spawn();
    eventually_shows(|| waiting.stderr(), "waiting for it");
    agent.prompt("work");
    agent.reply("Done.");
    fleet.belfry("report done --agent later").ok();
    assert_eq!(waiting.finish().status, 0);
}
