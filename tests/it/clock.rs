//! The machine sleeps, or its clock is set.

use crate::support::*;

#[test]
fn a_night_asleep_stalls_nobody_and_the_segment_returns() {
    let fleet = TestFleet::new();
    let machine = fleet.machine();
    let watch = machine.watch();
    let tmux = fleet.server().with_belfry();
    let _lead = tmux.agent("lead --role orchestrator");
    let claude = tmux.mock("claude", "builder");
    claude.hook("UserPromptSubmit", json!({"prompt": "Go"}));
    fleet.await_agent("builder", json!({"state": "working"}));

    machine.move_clock(8);

    eventually_shows(|| watch.stderr(), "the machine slept");
    eventually("the segment", || tmux.segment(), |text| !text.contains("belfry down"));
    let builder = fleet.belfry("show builder --json").ok().json()["agent"].take();
    assert_eq!(builder["state"], "working");
    let stalls_at: chrono::DateTime<chrono::Utc> =
        builder["stalls_at"].as_str().unwrap().parse().unwrap();
    assert_eq!((stalls_at - chrono::Utc::now()).num_hours(), 8);
    assert_eq!(fleet.messages(), [] as [Value; 0]);
    claude.hook("Stop", json!({}));
    fleet.await_agent("builder", json!({"state": "idle", "bell": 1}));
}

#[test]
fn what_happens_after_the_clock_is_set_back_outranks_what_came_before() {
    let fleet = TestFleet::new();
    let machine = fleet.machine();
    let watch = machine.watch();
    let tmux = fleet.server().with_belfry();
    let _lead = tmux.agent("lead --role orchestrator");
    let (claude, script) = (tmux.mock("claude", "builder"), tmux.agent("script"));
    claude.belfry("register builder").ok();
    claude.hook("UserPromptSubmit", json!({"prompt": "First"}));
    claude.hook("PostToolUse", json!({"tool_name": "Bash"}));
    claude.belfry("report done").ok();
    claude.hook("Stop", json!({}));
    script.belfry("notify --completion --summary before").ok();
    fleet.await_agent("builder", json!({"state": "done"}));
    fleet.await_mail("lead", 2);

    machine.move_clock(-3);

    eventually_shows(|| watch.stderr(), "the clock was set back by ");
    assert_eq!(fleet.belfry("show builder --json").ok().json()["agent"]["state"], "done");
    claude.hook("UserPromptSubmit", json!({"prompt": "Second"}));
    fleet.await_agent("builder", json!({"state": "working", "message": "Second", "bell": 0}));
    claude.hook("Stop", json!({}));
    fleet.await_agent("builder", json!({"state": "idle", "bell": 1}));
    script.belfry("report working").ok();
    fleet.await_agent("script", json!({"state": "working", "pane": script.id}));
    script.belfry("notify --type error --summary after").ok();
    fleet.await_agent("script", json!({"state": "error"}));
    let mut topics = column(&fleet.await_mail("lead", 3), "topic");
    topics.sort();
    assert_eq!(topics, ["COMPLETE", "COMPLETE", "ERROR"]);
    eventually_shows(|| tmux.segment(), "script");
}
