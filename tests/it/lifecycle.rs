//! `--lifecycle` agents: RESTORE, pending mail, work, idle, DISTILL.

use crate::support::*;

const TEMPLATES: &str = r#"
    [templates]
    restore = "Wake up, {agent}; {orchestrator} leads."
    distill = "Take notes, {agent}."
    review = "{agent} reviews for {orchestrator}."
"#;
const RESTORE: &str = "@lead → @builder [RESTORE]: Wake up, builder; lead leads.";

fn with_lead(settings: &str) -> TestFleet {
    let fleet = TestFleet::new();
    fleet.settings(&format!("{settings}\n{TEMPLATES}"));
    fleet.belfry("register lead --role orchestrator").ok();
    fleet
}

#[test]
fn an_agent_restores_works_distills_and_restores_again_though_the_monitor_crashes() {
    let fleet = with_lead("lifecycle.distill_after = '200ms'");
    let server = fleet.server().with_belfry();
    let crash = || {
        fleet.monitor().unwrap().kill();
        eventually_eq(|| fleet.list()["monitor"].take(), "running");
    };
    let mut agent = server.member("claude", "builder --lifecycle");
    fleet.belfry("send builder task --priority urgent").ok();
    assert_eq!(letters(&agent.wake()), [RESTORE]);
    crash();
    fleet.await_agent("builder", json!({"state": "restoring"}));
    fleet.await_held("task", "restoring its context");
    assert_eq!(agent.use_tool() + &agent.reply("Restored."), "");

    assert_eq!(letters(&agent.wake()), ["@ADMIN → @builder!: task"]);
    fleet.await_agent("builder", json!({"state": "working"}));
    agent.reply("Done.");
    assert_eq!(letters(&agent.wake()), ["@lead → @builder [DISTILL]: Take notes, builder."]);
    crash();
    assert!(fleet.peek("lead").is_empty());
    agent.reply("Noted.");
    assert_eq!(column(&fleet.await_mail("lead", 1), "topic"), ["READY-TO-CLEAR"]);

    agent.clear();
    assert_eq!(letters(&agent.wake()), [RESTORE]);
    agent.reply("Restored.");
    fleet.belfry("wait builder").ok();
    assert_eq!(
        column(&fleet.messages(), "topic"),
        ["RESTORE", "null", "DISTILL", "READY-TO-CLEAR", "RESTORE"]
    );
}

#[test]
fn a_completion_signalled_in_a_chore_is_no_work_to_distill() {
    let fleet = with_lead("lifecycle.distill_after = '1ms'");
    let server = fleet.server().with_belfry();
    let agent = server.member("claude", "builder --lifecycle");
    agent.wake();
    agent.reply("Restored.");
    fleet.await_agent("builder", json!({"state": "idle"}));
    agent.prompt("task");
    agent.reply("Done.");
    assert_eq!(letters(&agent.wake()), ["@lead → @builder [DISTILL]: Take notes, builder."]);

    agent.belfry("notify --completion").ok();
    agent.reply("Noted.");

    fleet.await_mail("lead", 2);
    fleet.belfry("wait builder --timeout 20s").ok();
    assert_eq!(column(&fleet.mail_to("builder"), "topic"), ["RESTORE", "DISTILL"]);
}

#[test]
fn restoring_ends_with_the_answer_and_is_no_work_to_ring_for() {
    let fleet = with_lead("");
    let server = fleet.server().with_belfry();
    let agent = server.member("claude", "builder --lifecycle");
    agent.wake();
    agent.reply("Restored.");
    assert_eq!(fleet.await_agent("builder", json!({"state": "idle"}))["bell"], 0);

    let script = server.agent("script --lifecycle");
    fleet.belfry("send script task").ok();
    assert_eq!(column(&script.belfry("inbox --json").ok().messages(), "topic"), ["RESTORE"]);
    assert_eq!(script.belfry("inbox").ok().stdout, "");
    script.belfry("send lead ready --topic RESTORE").ok();
    assert_eq!(column(&script.belfry("inbox --wait --json").ok().messages(), "body"), ["task"]);
}

#[test]
fn a_spawned_script_gets_one_restore_each_time_however_soon_it_reads() {
    let fleet = with_lead("");
    let server = fleet.server().with_belfry();
    let script = "while belfry inbox --wait; do belfry send lead read --topic RESTORE; done";
    for round in 1..=3 {
        server.belfry("spawn builder --lifecycle -- sh -c").arg(script).ok();
        fleet.belfry("send builder task --wait delivered").ok();
        assert_eq!(column(&fleet.mail_to("builder"), "topic"), ["RESTORE", "null"].repeat(round));
        server.tmux("kill-window -t builder");
        fleet.await_agent("builder", json!({"basis": "process"}));
    }
}

#[test]
fn without_a_conversation_an_agent_stays_idle_and_restore_rides_with_its_first_prompt() {
    let fleet = with_lead("");
    let server = fleet.server().with_belfry();
    let agent = Peer::of(server.mock("codex", "builder"));
    agent.paint("codex/idle-idle.ansi");
    agent.belfry("register builder --lifecycle").ok();
    fleet.belfry("send builder task").ok();
    fleet.await_agent("builder", json!({"state": "idle", "unread": 1}));
    agent.start();
    assert_eq!(letters(&agent.prompt("hello")), [RESTORE]);
    agent.reply("Restored.");
    assert_eq!(letters(&agent.wake()), ["@ADMIN → @builder: task"]);
}

#[test]
fn the_orchestrators_own_restore_is_the_one_but_a_workers_answer_is_not() {
    let fleet = with_lead("");
    let server = fleet.server().with_belfry();
    let builder = server.agent("builder --lifecycle");
    fleet.await_mail("builder", 1);
    fleet.belfry("register helper --orchestrator builder").ok();
    fleet.belfry("send '@helper → @builder [RESTORE]: ready'").ok();
    assert_eq!(column(&fleet.peek("builder"), "from"), ["lead"]);

    fleet.belfry("send '@lead → @builder [RESTORE]: Read the plan.'").ok();
    let read = builder.belfry("inbox --json").ok().messages();
    assert_eq!(column(&read, "body"), ["Read the plan."]);
}

#[test]
fn a_template_is_filled_in_for_each_recipient() {
    let fleet = with_lead("");
    for name in ["a", "b"] {
        fleet.belfry("register").arg(name).ok();
    }
    let sent = fleet.belfry("send a,b --template review --json").ok().messages();
    assert_eq!(column(&sent, "body"), ["a reviews for lead.", "b reviews for lead."]);
    assert_eq!(column(&sent, "topic"), ["REVIEW"; 2]);
    assert_eq!(
        fleet.belfry("send a --template status --json").ok().messages()[0]["topic"],
        "STATUS"
    );
    assert!(fleet.belfry("send a --template nope").exits(1).stderr.contains("[templates]"));
    assert_eq!(fleet.messages().len(), 3);
}
