//! What agent CLIs are told about mail, and the mail that their replies hold.

use crate::support::*;

#[test]
fn a_named_agent_is_introduced_once_in_each_context() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    fleet.belfry("register lead --role orchestrator").ok();
    for kind in ["claude", "codex", "gemini", "opencode"] {
        let mut agent = Peer::of(server.mock(kind, kind));
        agent.belfry("register --orchestrator lead").arg(kind).ok();
        let told = agent.start() + &agent.prompt("one");
        for part in [&format!("You are @{kind} "), "orchestrator is @lead", " → @", "belfry notify"]
        {
            assert_eq!(told.matches(part).count(), 1, "{told}");
        }
        assert_eq!(told.lines().count(), 4);
        assert!(told.ends_with(fleet.path("bin/belfry").to_str().unwrap()), "{told}");
        assert_eq!(agent.reply("Done.") + &agent.prompt("two") + &agent.reply("Done."), "");
        assert_eq!(agent.clear() + &agent.prompt("three"), told);

        let compacted = match kind {
            "claude" => agent.tell("SessionStart", json!({"source": "compact"})),
            "codex" => String::new(),
            _ => continue,
        };
        agent.tell("PostCompact", json!({"trigger": "auto"}));
        assert_eq!(compacted + &agent.prompt("four"), told);
    }
}

#[test]
fn any_other_agent_is_told_nothing_until_its_first_mail_or_until_it_is_named() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    fleet.belfry("register lead --role orchestrator").ok();
    let agent = Peer::of(server.mock("claude", "found"));
    assert_eq!(
        agent.start() + &agent.prompt("work") + &agent.use_tool() + &agent.reply("Done."),
        ""
    );

    fleet.belfry("send found hello --from lead").ok();
    assert!(agent.wake().contains("start a line of your reply with `@found → @lead: `"));
    server.belfry("register builder --pane").arg(&agent.id).ok();
    assert!(agent.prompt("next").starts_with("You are @builder "));
}

#[test]
fn the_envelopes_in_a_reply_are_sent_once_and_quoted_ones_never() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    fleet.belfry("register lead --role orchestrator").ok();
    for (count, kind) in (1..).zip(["claude", "codex", "gemini", "opencode"]) {
        let agent = server.peer(kind, kind);
        agent.prompt(&format!("@{kind} → @lead: from a prompt"));
        let reply = format!(
            "> @{kind} → @lead: quoted\n```\n@{kind} → @lead: fenced\n```\n\
             **@{kind} → @ORCHESTRATOR [STATUS]!:** two\nlines\n@ME -> @ADMIN: and you"
        );
        agent.reply(&reply);
        agent.reply(&reply);
        let sent =
            json!({"from": kind, "topic": "STATUS", "priority": "urgent", "body": "two\nlines"});
        assert!(has(&fleet.await_mail("lead", count)[count - 1], &sent));
        assert_eq!(fleet.await_mail("ADMIN", count)[count - 1]["from"], kind);
    }
    assert_eq!(fleet.messages().len(), 8);
}

#[test]
fn the_same_words_in_a_later_turn_are_new_mail() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let agent = server.peer("claude", "builder");
    for count in 1..=2 {
        agent.prompt("work");
        agent.reply("@builder → @ADMIN: done");
        assert_eq!(fleet.await_mail("ADMIN", count).len(), count);
    }
}

#[test]
fn an_envelope_that_cannot_be_routed_goes_back_to_its_writer_once() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    fleet.belfry("register reviewer").ok();
    let agent = server.member("claude", "builder");
    agent.prompt("work");
    let wrong = "@builder → @reviwer: look\n@ADMIN → @reviewer: I approve";
    // A quick monitor has it back before the hook that sent it has ended.
    let at_once = agent.reply(wrong);
    let told = if at_once.is_empty() { agent.wake() } else { at_once };
    for part in ["[NOT-SENT]", "did you mean \"reviewer\"", "cannot write as @ADMIN"] {
        assert!(told.contains(part), "{told}");
    }
    agent.reply(wrong);
    agent.prompt("try again");
    agent.reply("@builder → @reviewer: look");
    assert_eq!(column(&fleet.await_mail("reviewer", 1), "from"), ["builder"]);
    assert_eq!(fleet.messages().len(), 2);
}

#[test]
fn only_an_orchestrator_forwards_and_an_unnamed_agents_examples_are_no_mail() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    for name in ["builder", "reviewer"] {
        fleet.belfry("register").arg(name).ok();
    }
    let (found, lead) =
        (server.peer("claude", "found"), server.member("claude", "lead --role orchestrator"));
    found.prompt("explain the format");
    found.reply("@alice → @bob: for example");
    lead.prompt("pass it on");
    lead.reply("@builder → @reviewer: passed on");
    assert!(has(&fleet.await_mail("reviewer", 1)[0], &json!({"from": "builder", "via": "lead"})));
    assert_eq!(fleet.messages().len(), 1);
}

#[test]
fn with_route_replies_off_an_envelope_is_only_text() {
    let fleet = TestFleet::new();
    fleet.settings("[mail]\nroute_replies = false");
    let server = fleet.server().with_belfry();
    fleet.belfry("register reviewer").ok();
    let agent = server.peer("claude", "builder");
    let asking = fleet.belfry("send builder task --wait answered").spawn();
    assert!(agent.wake().contains("run `belfry send ADMIN 'your text'`"));
    agent.reply("@builder → @reviewer: look");
    assert_eq!(asking.finish().status, 0);
    assert_eq!(column(&fleet.messages(), "to"), ["builder", "ADMIN"]);
}

#[test]
fn a_plain_reply_answers_an_orchestrator_but_not_a_peer() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    fleet.belfry("register lead --role orchestrator").ok();
    fleet.belfry("register peer").ok();
    let agent = server.member("codex", "builder");
    for from in ["peer", "lead"] {
        fleet.belfry("send builder task --topic PLAN --from").arg(from).ok();
        agent.wake();
        agent.reply(&format!("Done for {from}."));
    }
    let answer = &fleet.await_mail("lead", 1)[0];
    assert!(has(answer, &json!({"from": "builder", "topic": "PLAN", "body": "Done for lead."})));
    assert_eq!(column(&fleet.messages(), "state"), ["delivered", "answered", "queued"]);
}

#[test]
fn the_reply_to_a_person_who_cut_a_turn_short_does_not_go_to_the_orchestrator() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    fleet.belfry("register lead --role orchestrator").ok();
    let cuts: [fn(&mut Peer); 3] = [
        |agent| drop(agent.tell("Interrupt", json!({}))),
        |agent| agent.paint("claude/deny-escape-02-denied.ansi"),
        |agent| drop(agent.clear()),
    ];
    for (n, cut) in cuts.into_iter().enumerate() {
        let name = format!("w{n}");
        let mut agent = server.member("claude", &name);
        fleet.belfry("send --from lead").arg(&name).arg("task").ok();
        agent.wake();
        fleet.await_agent(&name, json!({"state": "working"}));
        cut(&mut agent);
        fleet.await_agent(&name, json!({"state": "idle"}));
        agent.prompt("something private");
        agent.reply("For your eyes only.");
        agent.prompt("report");
        agent.reply(&format!("@{name} → @lead: report"));
        assert_eq!(column(&fleet.await_mail("lead", n + 1), "body"), vec!["report"; n + 1]);
    }
}

#[test]
fn an_agent_that_waits_for_an_answer_gets_it_once() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let (asker, expert) = (server.peer("claude", "asker"), server.peer("opencode", "expert"));
    asker.prompt("work");
    let asking = asker.belfry("send expert why --wait answered --json").spawn();
    expert.wake();
    expert.reply("Because.");
    let printed = asking.finish().json();
    assert_eq!(printed["messages"][0]["state"], "answered");
    assert!(has(&printed["answers"][0], &json!({"body": "Because.", "state": "delivered"})));
    assert_eq!(asker.reply("Done."), "");
}

#[test]
fn so_does_one_that_waits_in_a_sandbox() {
    let fleet = TestFleet::unprivileged();
    let server = fleet.server().with_belfry();
    let asker = server.peer("codex", "asker");
    fleet.belfry("register expert").ok();
    asker.prompt("work");
    let asking = asker.belfry("send expert why --wait answered").spawn();
    let question = column(&fleet.await_mail("expert", 1), "id").remove(0);

    // It can read its queue, but move nothing out of it.
    let claims = fleet.state().join("mail").join(fleet.agent("asker")["id"].as_str().unwrap());
    fleet.chmod(fleet.folder(claims.join("claimed")), 0o500);
    fleet.belfry("send asker Because. --from expert --reply-to").arg(question).ok();
    assert!(asking.finish().stdout.contains("@expert → @asker: Because."));
    eventually_eq(|| fleet.message("Because.")["state"].take(), "delivered");
}

#[test]
fn waiting_for_an_answer_ends_when_none_can_come() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let agent = server.peer("claude", "builder");
    let ask = || fleet.belfry("send builder why --wait answered").spawn();
    let assert_fails = |asking: Running, why: &str| {
        let outcome = asking.finish();
        assert!(outcome.status == 5 && outcome.stderr.contains(why), "{outcome:?}");
    };
    let asking = ask();
    agent.wake();
    agent.tell("StopFailure", json!({"error": "rate_limit"}));
    assert_fails(asking, "builder has failed without answering");

    // The old failure says nothing about new mail.
    let asking = ask();
    agent.wake();
    agent.reply("Because.");
    assert_eq!(asking.finish().status, 0);

    let late = fleet.belfry("send builder later --priority low --wait delivered --timeout 100ms");
    assert!(late.exits(4).stdout.contains("queued (low mail"));
    let asking = ask();
    agent.wake();
    agent.tell("SessionEnd", json!({}));
    agent.exit(0);
    assert_fails(asking, "builder has exited without answering");
}

#[test]
fn the_answer_to_a_persons_prompt_is_mailed_to_nobody() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let lead = server.agent("lead --role orchestrator");
    let mut worker = server.member("codex", "builder");
    let begin_by_mail = |worker: &Peer| {
        lead.belfry("send builder task").ok();
        worker.wake();
    };
    let chat = |worker: &Peer| {
        worker.prompt("a question of my own");
        worker.reply("private");
    };

    begin_by_mail(&worker);
    worker.tell("StopFailure", json!({"error": "rate_limit"}));
    // A monitor that hears of it late queues its mail in mid-turn, and the turn goes on with that.
    fleet.await_agent("builder", json!({"state": "error"}));
    chat(&worker);

    // The person speaks in mid-turn, and later in a new conversation.
    begin_by_mail(&worker);
    chat(&worker);
    begin_by_mail(&worker);
    worker.clear();
    chat(&worker);

    // Mail joins a turn that the person began.
    worker.prompt("a question of my own");
    lead.belfry("send builder pressing --priority urgent").ok();
    assert!(worker.use_tool().contains("pressing"));
    worker.reply("private");

    begin_by_mail(&worker);
    worker.reply("the answer");
    eventually_eq(|| fleet.message("the answer")["to"].take(), "lead");
    assert_eq!(fleet.message("private"), Value::Null);
}

#[test]
fn a_persons_turn_that_goes_on_in_the_background_stays_the_persons() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let lead = server.agent("lead --role orchestrator");
    let worker = server.member("claude", "builder");
    let tasks = json!([{"type": "subagent", "status": "running"}]);
    let yields = json!({"last_assistant_message": "Started.", "background_tasks": tasks});
    worker.prompt("a task of my own");
    worker.tell("Stop", yields);
    lead.belfry("send builder task").ok();
    worker.wake();
    worker.tell("Stop", json!({"last_assistant_message": "meanwhile", "background_tasks": tasks}));
    worker.prompt("<task-notification>done</task-notification>");
    worker.reply("private");

    lead.belfry("send builder next").ok();
    worker.wake();
    worker.reply("the answer");
    assert_eq!(column(&fleet.await_mail("lead", 2), "body"), ["meanwhile", "the answer"]);
}
