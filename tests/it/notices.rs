//! What an orchestrator hears of its workers, and what the person hears when it does not listen.

use crate::support::*;

fn with_settings(settings: &str) -> TestFleet {
    let fleet = TestFleet::new();
    fleet.settings(settings);
    fleet
}

#[test]
fn an_orchestrator_is_woken_once_for_each_wait_failure_completion_and_exit() {
    let fleet = with_settings("alerts.grace = '100ms'");
    let server = fleet.server().with_belfry();
    let lead = server.member("claude", "lead --role orchestrator");
    let worker = server.member("codex", "builder");
    let hears = |start: &str| {
        let batch = lead.wake();
        assert!(matches!(letters(&batch)[..], [only] if only.starts_with(start)), "{batch}");
        assert_eq!(lead.reply("Noted."), "");
    };
    worker.prompt("work");
    worker.tell("PermissionRequest", json!({"tool_name": "Bash"}));
    hears("@BELFRY → @lead [BLOCKED]: builder is waiting for a person (approval)");
    worker.use_tool();
    worker.tell("StopFailure", json!({"error": "rate_limit"}));
    hears("@BELFRY → @lead [ERROR]: builder has failed (rate_limit)");
    worker.prompt("again");
    worker.belfry("notify --completion --summary Built").ok();
    worker.belfry("report done").ok();
    worker.reply("Done.");
    hears("@builder → @lead [COMPLETE]: Built");
    worker.prompt("more");
    worker.reply("Done.");
    fleet.await_agent("builder", json!({"state": "idle"}));
    worker.exit(0);
    hears("@BELFRY → @lead [EXITED]: builder has exited, unconfirmed");
    assert_eq!(fleet.messages().len(), 4);
}

#[test]
fn a_stall_is_told_and_an_unread_notice_is_withdrawn_when_its_cause_clears() {
    let fleet = with_settings("stall = '1s'");
    let server = fleet.server().with_belfry();
    fleet.belfry("register lead --role orchestrator").ok();
    let worker = server.member("claude", "builder");
    worker.prompt("work");
    assert_eq!(column(&fleet.await_mail("lead", 1), "topic"), ["STALLED"]);
    worker.reply("Done.");
    eventually_eq(|| column(&fleet.messages(), "state"), ["cancelled"]);
}

#[test]
fn a_request_that_is_settled_within_the_grace_is_no_news() {
    let fleet = with_settings("alerts.grace = '1h'");
    let server = fleet.server().with_belfry();
    fleet.belfry("register lead --role orchestrator").ok();
    let worker = server.member("claude", "builder");
    worker.tell("PermissionRequest", json!({"tool_name": "Bash"}));
    fleet.await_agent("builder", json!({"state": "waiting"}));
    worker.use_tool();
    worker.belfry("notify --completion").ok();
    fleet.await_mail("lead", 1);
    assert_eq!(column(&fleet.messages(), "topic"), ["COMPLETE"]);
}

#[test]
fn a_notice_that_is_not_in_wake_on_rides_with_one_that_is() {
    let fleet = with_settings("mail.wake_on = ['error']");
    let server = fleet.server().with_belfry();
    let lead = server.member("claude", "lead --role orchestrator");
    let worker = server.agent("builder");
    worker.belfry("notify --completion --summary built").ok();
    fleet.await_held("built", "low mail wakes nobody");
    assert!(!lead.is_rung());
    worker.belfry("notify --type error --summary broke").ok();
    let both = ["@builder → @lead [ERROR]: broke", "@builder → @lead [COMPLETE]-: built"];
    assert_eq!(letters(&lead.wake()), both);
}

#[test]
fn no_notice_wakes_an_orchestrator_that_was_only_inferred() {
    let fleet = with_settings("lifecycle.distill_after = '100ms'");
    let server = fleet.server().with_belfry();
    let window = server.command("new-session -d -s orchestrator -n boss");
    let _boss = server.open(window, &fleet.home());
    fleet.await_agent("boss", json!({"role": "orchestrator"}));
    let worker = server.member("claude", "builder --lifecycle");
    worker.wake();
    worker.reply("Restored.");
    worker.prompt("work");
    worker.reply("Done.");
    worker.wake();
    worker.reply("Distilled.");
    worker.belfry("notify --completion").ok();
    let mail = fleet.await_mail("boss", 2);
    assert_eq!(column(&mail, "priority"), ["low"; 2], "{mail:#?}");
}

#[test]
fn an_unread_notice_or_urgent_mail_goes_to_the_person_once_until_it_is_read() {
    let fleet = with_settings("alerts.escalate = '300ms'");
    let server = fleet.server().with_belfry();
    let (lead, worker) = (server.agent("lead --role orchestrator"), server.agent("builder"));
    worker.belfry("send lead ordinary").ok();
    worker.belfry("send lead pressing --priority urgent").ok();
    worker.belfry("notify --type blocked --summary stuck").ok();
    let told = column(&fleet.await_mail("ADMIN", 2), "body");
    assert!(told[0].ends_with("pressing") && told[1].ends_with("stuck"), "{told:?}");

    fleet.monitor().unwrap().kill();
    eventually_eq(|| fleet.list()["monitor"].take(), "running");
    lead.belfry("inbox").ok();
    eventually_eq(|| column(&fleet.mail_to("ADMIN"), "state"), ["cancelled"; 2]);
}

#[test]
fn old_mail_that_only_now_joins_a_queue_is_escalated_too() {
    let fleet = with_settings("alerts.escalate = '300ms'\nmail.hop_limit = 1");
    let server = fleet.server().with_belfry();
    let [a, b] = ["a", "b"].map(|name| server.agent(name));
    a.belfry("send b first").ok();
    b.belfry("inbox").ok();
    b.belfry("send a held --priority urgent").ok();
    fleet.belfry("send b later --priority urgent").ok();
    let escalated = || {
        let mut mail = fleet.mail_to("ADMIN");
        mail.retain(|message| message["topic"] == "ESCALATED");
        mail.len()
    };
    eventually_eq(escalated, 1);
    fleet.belfry("messages release").ok();
    eventually_eq(escalated, 2);
}

#[test]
fn an_agents_own_words_arrive_although_a_notice_of_the_same_state_was_read() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let lead = server.agent("lead --role orchestrator");
    let cases = [
        ("waiting", "question"),
        ("waiting", "blocked"),
        ("error", "error"),
        ("done", "completion"),
    ];
    for (state, kind) in cases {
        let worker = server.agent(kind);
        worker.belfry("report").arg(state).ok();
        fleet.await_mail("lead", 1);
        lead.belfry("inbox").ok();
        worker.belfry(&format!("notify --type {kind} --summary 'Which port?'")).ok();
        fleet.await_mail("lead", 1);
        assert_eq!(column(&lead.belfry("inbox --json").ok().messages(), "body"), ["Which port?"]);
    }
}

#[test]
fn a_notice_quotes_each_request_but_never_a_status_file() {
    let fleet = with_settings("alerts.grace = '100ms'");
    let server = fleet.server().with_belfry();
    let lead = server.agent("lead --role orchestrator");
    let worker = server.member("claude", "builder");
    let read = || {
        fleet.await_mail("lead", 1);
        lead.belfry("inbox").ok().stdout
    };
    let publish = json!({"tool_name": "Bash", "tool_input": {"command": "cargo publish"}});
    worker.tell("PermissionRequest", publish);
    assert!(read().contains("(approval): Bash: cargo publish"));
    // It goes from one request to the next without being seen at work.
    let questions = json!({"questions": [{"question": "Which port?"}]});
    worker.tell(
        "PermissionRequest",
        json!({"tool_name": "AskUserQuestion", "tool_input": questions}),
    );
    assert!(read().contains("(question): Which port?"));

    server.agent("other").belfry("report waiting -m 'text of a file'").ok();
    assert!(!read().contains("text of a file"));
}

#[test]
fn a_notice_that_cannot_be_withdrawn_at_first_is_withdrawn_later() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    fleet.belfry("register lead --role orchestrator").ok();
    let worker = server.agent("builder");
    worker.belfry("report waiting").ok();
    fleet.await_mail("lead", 1);
    let obstacle = fleet.write(fleet.state().join("mail/cancelled"), "");
    worker.belfry("report working").ok();
    fleet.await_warning("cannot move");
    std::fs::remove_file(obstacle).unwrap();
    eventually_eq(|| column(&fleet.messages(), "state"), ["cancelled"]);
}

#[test]
fn an_orchestrator_with_workers_hears_nothing_of_a_stranger_in_its_project() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let lead = server.agent("lead --role orchestrator");
    let stranger = server.peer("claude", "stranger");
    fleet.await_agent("stranger", json!({"orchestrator": "lead"}));

    let worker = server.agent("builder");
    fleet.await_agent("stranger", json!({"orchestrator": null}));
    assert_eq!(column(&lead.belfry("send ALL hello --json").ok().messages(), "to"), ["builder"]);
    assert!(!fleet.belfry("list --team lead").ok().stdout.contains("stranger"));
    assert!(stranger.belfry("send ALL hello").exits(1).stderr.contains("reaches nobody"));

    stranger.prompt("work");
    stranger.tell("StopFailure", json!({"error": "rate_limit"}));
    fleet.await_agent("stranger", json!({"state": "error"}));
    worker.belfry("notify --completion --summary built").ok();
    lead.belfry("inbox --wait --peek").ok();
    assert_eq!(column(&fleet.mail_to("lead"), "body"), ["built"]);
}
