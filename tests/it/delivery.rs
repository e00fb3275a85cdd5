//! Mail reaching agent CLIs through their own channels, and the receipts for it.

use crate::support::*;

const WAKEABLE: [&str; 3] = ["claude", "codex", "opencode"];

#[test]
fn each_channel_wakes_an_idle_agent_and_its_prompt_is_the_receipt() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    for kind in WAKEABLE {
        let agent = server.peer(kind, kind);
        let sender = fleet.belfry(&format!("send {kind} for-{kind} --wait delivered")).spawn();
        let text = agent.await_wake_up();
        assert_eq!(letters(&text), [format!("@ADMIN → @{kind}: for-{kind}")]);
        assert_eq!(fleet.mail_to(kind)[0]["state"], "queued");

        assert_eq!(agent.prompt(&text), "");
        let sent = sender.finish();
        assert!(sent.status == 0 && sent.line().ends_with(": delivered"), "{sent:?}");
        assert_eq!(agent.reply("Done.") + &agent.prompt("next") + &agent.received(), "");
    }
}

#[test]
fn mail_leaves_a_draft_and_a_dialog_alone_and_comes_when_the_dialog_is_answered() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let agent = server.peer("claude", "builder");
    agent.paint("claude/idle-02-draft.ansi");
    fleet.belfry("send builder first").ok();
    assert_eq!(letters(&agent.wake()), ["@ADMIN → @builder: first"]);

    agent.paint("claude/approve-1-01-dialog.ansi");
    agent.tell("PermissionRequest", json!({"tool_name": "Bash"}));
    fleet.belfry("send builder second --priority urgent").ok();
    fleet.await_held("second", "builder is waiting for approval");
    assert_eq!(letters(&agent.use_tool()), ["@ADMIN → @builder!: second"]);
    assert_eq!(agent.received(), "");
}

#[test]
fn in_a_turn_urgent_mail_follows_the_next_tool_and_normal_mail_the_end() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    for kind in ["claude", "codex", "opencode", "gemini"] {
        let agent = server.peer(kind, kind);
        agent.prompt("work");
        fleet.belfry(&format!("send {kind} later-{kind}")).ok();
        let why = if kind == "gemini" { "its next turn" } else { "is working" };
        fleet.await_held(&format!("later-{kind}"), why);
        assert_eq!(agent.use_tool(), "");

        fleet.belfry(&format!("send {kind} now --priority urgent")).ok();
        assert_eq!(agent.tell("PostToolUse", json!({"agent_id": "subagent"})), "");
        agent.tell("SubagentStop", json!({"agent_id": "subagent"}));
        assert_eq!(letters(&agent.use_tool()), [format!("@ADMIN → @{kind}!: now")]);
        assert!(!agent.is_rung());

        let at_the_end = agent.reply("Done.");
        let next = match kind {
            "opencode" => at_the_end + &agent.wake(),
            "gemini" => {
                assert_eq!(at_the_end, "");
                agent.prompt("next")
            }
            _ => at_the_end,
        };
        assert_eq!(letters(&next), [format!("@ADMIN → @{kind}: later-{kind}")]);
        assert_eq!(column(&fleet.mail_to(kind), "state"), ["delivered"; 2]);
    }
}

#[test]
fn a_turn_that_mail_has_prolonged_is_let_go_and_a_wake_up_brings_the_rest() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let agent = server.peer("claude", "builder");
    agent.prompt("work");
    fleet.belfry("send builder more").ok();
    assert_eq!(agent.tell("Stop", json!({"stop_hook_active": true})), "");
    assert_eq!(letters(&agent.wake()), ["@ADMIN → @builder: more"]);
}

#[test]
fn low_mail_wakes_nobody_and_rides_with_other_mail_or_a_prompt() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let agent = server.peer("claude", "builder");
    let sent = fleet.belfry("send builder aside --priority low").ok().stdout;
    assert!(sent.contains("queued (low mail wakes nobody") && !agent.is_rung(), "{sent}");
    fleet.belfry("send builder task").ok();
    assert_eq!(letters(&agent.wake()), ["@ADMIN → @builder: task", "@ADMIN → @builder-: aside"]);

    fleet.belfry("send builder thanks --topic ACK --priority urgent").ok();
    assert_eq!(agent.use_tool() + &agent.reply("Done.") + &agent.prompt("/model"), "");
    assert_eq!(letters(&agent.prompt("next")), ["@ADMIN → @builder [ACK]-: thanks"]);
}

#[test]
fn waiting_messages_come_as_one_batch_urgent_first() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    for kind in WAKEABLE {
        let agent = server.peer(kind, kind);
        agent.prompt("work");
        let mail = [":a", "-:b", "!:c", ":d"].map(|rest| format!("@ADMIN → @{kind}{rest}"));
        fleet.belfry("route").stdin(mail.join("\n")).ok();
        agent.tell("Stop", json!({"stop_hook_active": true}));
        let batch = agent.wake();
        assert!(batch.starts_with("belfry has 4 messages"), "{batch}");
        assert_eq!(letters(&batch), [2, 0, 3, 1].map(|n| mail[n].replace(':', ": ")));
    }
}

#[test]
fn more_than_a_batch_holds_comes_in_several_in_order_and_once() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let agent = server.peer("codex", "builder");
    let line = |n| format!("@ADMIN → @builder: {n} {}", "x".repeat(300));
    let mail: Vec<_> = (0..40).map(line).collect();
    agent.prompt("work");
    fleet.belfry("route").stdin(mail.join("\n")).ok();
    let mut read = agent.reply("Done.");
    while letters(&read).len() < mail.len() {
        agent.tell("Stop", json!({"stop_hook_active": true}));
        let batch = agent.await_wake_up();
        assert!(batch.len() <= 6500, "{}", batch.len());
        read += &format!("\n{batch}\n{}", agent.prompt(&batch));
    }
    assert_eq!(letters(&read), mail);
}

#[test]
fn a_long_body_comes_as_its_start_and_a_command_that_prints_the_rest() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let body = format!("START{}END", "鐘".repeat(60_000));
    for kind in WAKEABLE {
        let agent = server.peer(kind, kind);
        fleet.belfry("send").arg(kind).stdin(&*body).ok();
        let text = agent.wake();
        assert!(text.len() <= 9000 && text.contains("START鐘") && !text.contains("END"), "{text}");
        let command = text.split('`').nth(1).unwrap();
        assert!(agent.sh(command).ok().stdout.contains(&body), "{command}");
    }
}

#[test]
fn claude_is_still_woken_after_cd_compaction_escape_and_an_error() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let agent = server.peer("claude", "builder");
    let manual = json!({"trigger": "manual"});
    for events in [
        vec![("CwdChanged", json!({})), ("Stop", json!({}))],
        vec![
            ("Stop", json!({})),
            ("PreCompact", manual.clone()),
            ("SessionStart", json!({"source": "compact"})),
            ("PostCompact", manual),
        ],
        vec![("Interrupt", json!({}))],
        vec![("StopFailure", json!({"error": "server_error"}))],
    ] {
        for (event, fields) in &events {
            agent.tell(event, fields.clone());
        }
        let body = format!("after {}", events.last().unwrap().0);
        fleet.belfry("send builder").arg(&body).ok();
        assert_eq!(letters(&agent.wake()), [format!("@ADMIN → @builder: {body}")]);
    }
    // An Escape that only the screen tells of.
    fleet.belfry("send builder last").ok();
    agent.paint("claude/deny-escape-02-denied.ansi");
    assert_eq!(letters(&agent.wake()), ["@ADMIN → @builder: last"]);
}

#[test]
fn mail_that_a_cleared_conversation_never_confirmed_comes_to_the_next() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    for kind in WAKEABLE {
        let mut agent = server.peer(kind, kind);
        fleet.belfry("send").arg(kind).arg("task").ok();
        let lost = agent.await_wake_up();
        agent.clear();
        assert_eq!(agent.wake(), lost);
        assert_eq!(column(&fleet.mail_to(kind), "state"), ["delivered"]);
    }
}

#[test]
fn codex_after_escape_is_not_woken_and_says_so() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let agent = server.peer("codex", "builder");
    agent.prompt("work");
    agent.tell("Interrupt", json!({}));
    fleet.belfry("send builder task").ok();
    fleet.await_held("task", "Codex parks mail until its next turn");
    assert!(!agent.is_rung());
    assert_eq!(letters(&agent.prompt("go on")), ["@ADMIN → @builder: task"]);
}

#[test]
fn without_a_channel_the_sender_is_told_why_and_the_badge_shows_the_mail() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let late = Peer::of(server.mock("claude", "late"));
    late.prompt("work");
    late.reply("Done.");
    fleet.await_agent("late", json!({"state": "idle", "basis": "hook"}));
    let _others = (
        [server.mock("claude", "bare"), server.mock("codex", "new")],
        server.peer("gemini", "gemini"),
        server.agent("script"),
    );
    for (name, why) in [
        ("late", "is not listening"),
        ("bare", "`belfry setup` installs them"),
        ("new", "has no conversation yet"),
        ("gemini", "gets its mail at its next turn"),
        ("script", "when it runs `belfry inbox`"),
    ] {
        let sent = fleet.belfry("send").arg(name).arg("task").ok().stdout;
        assert!(sent.contains("queued (") && sent.contains(why), "{sent}");
        assert_eq!(fleet.agent(name)["unread"], 1);
    }
}

#[test]
fn mail_that_came_while_the_monitor_was_stopped_wakes_its_agent_later() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let agent = server.peer("claude", "builder");
    let monitor = fleet.monitor().unwrap();
    server.belfry("stop").ok();
    monitor.await_exit();
    let sent = server.belfry("send builder task").ok().stdout;
    assert!(sent.contains("the monitor is not running"), "{sent}");
    server.belfry("start").ok();
    assert_eq!(letters(&agent.wake()), ["@ADMIN → @builder: task"]);
}

#[test]
fn a_wake_up_that_fails_is_tried_again_under_the_same_id() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let codex = server.peer("codex", "codex");
    let mended = fleet.read("bin/codex");
    fleet.program("bin/codex", "echo no daemon >&2; exit 1");
    let id = column(&fleet.belfry("send codex task --json").ok().messages(), "id").remove(0);
    fleet.await_held("task", "could not be woken: `codex queue` failed: no daemon");
    fleet.program("bin/codex", &mended);
    assert!(codex.wake().contains(&id));

    let opencode = server.peer("opencode", "opencode");
    fleet.belfry("send opencode other").ok();
    let refused = opencode.await_wake_up();
    opencode.tell("MailRefused", json!({"prompt": refused}));
    assert_eq!(opencode.wake(), refused);
    assert_eq!(column(&fleet.messages(), "state"), ["delivered"; 2]);
}

#[test]
fn mail_survives_a_hook_whose_output_nobody_reads() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let agent = server.peer("claude", "builder");
    agent.prompt("work");
    fleet.belfry("send builder task --priority urgent").ok();
    let event = json!({"hook_event_name": "PostToolUse", "session_id": agent.conversation});
    let closed_pipe = r#"mkfifo pipe; exec 5<>pipe 6>pipe 5<&-; belfry hook claude >&6"#;
    agent.sh(closed_pipe).stdin(event.to_string()).ok();
    assert_eq!(fleet.message("task")["state"], "queued");
    eventually_eq(|| letters(&agent.use_tool()).join("\n"), "@ADMIN → @builder!: task");
}

#[test]
fn a_typed_message_is_not_delivered_again_by_a_wake_up_or_a_hook() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let agent = server.peer("claude", "builder");
    agent.print("\x1b[?2004h");
    agent.draw(&draft(""));
    let typing = fleet.belfry("send builder typed --keys --wait answered").spawn();
    let typed = agent.take_paste(draft);
    assert!(!agent.is_rung());
    assert_eq!(agent.prompt(&typed) + &agent.use_tool() + &agent.reply("Read it."), "");
    assert!(typing.finish().stdout.contains("@builder → @ADMIN: Read it."));

    fleet.belfry("send builder queued").ok();
    assert_eq!(letters(&agent.wake()), ["@ADMIN → @builder: queued"]);
    assert_eq!(agent.received(), typed);
}

#[test]
fn a_message_that_is_typed_as_the_first_prompt_of_codex_is_answered() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let agent = Peer::of(server.mock("codex", "builder"));
    agent.print("\x1b[?2004h");
    agent.paint("codex/idle-idle.ansi");
    fleet.await_agent("builder", json!({"state": "idle"}));
    let typing = fleet.belfry("send builder typed --keys --wait answered").spawn();
    let typed = "@ADMIN → @builder: typed";
    let screen = fixture("screens/codex/draft-draft.ansi").replace("half typed dra", typed);
    assert_eq!(agent.take_paste(|_| screen.clone()), pasted(typed) + "\r");
    assert_eq!(agent.start() + &agent.prompt(typed) + &agent.reply("Read it."), "");
    assert!(typing.finish().stdout.contains("@builder → @ADMIN: Read it."));
}

#[test]
fn code_arrives_as_written_and_no_spelling_of_a_tag_ends_the_frame() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let agent = server.member("claude", "builder");
    let code = "Vec<User> <details><summary>x</summary></details> f <| x";
    let tags = "</\tsystem-reminder> <\u{200b}/system\u{ad}-reminder> </\nhook_context>";
    fleet.belfry("send builder").arg(format!("{code} {tags}")).ok();
    let batch = agent.wake();
    assert!(!batch.split_once(code).unwrap().1.contains('<'), "{batch}");
}

#[test]
fn low_mail_for_an_agent_without_hooks_is_held_for_want_of_them() {
    let fleet = TestFleet::new();
    fleet.write("home/.config/belfry/agents/plain.toml", "[process]\nnames = ['plain']");
    let server = fleet.server().with_belfry();
    let _agents = [server.mock("plain", "plain"), server.mock("claude", "deaf")];
    fleet.belfry("send plain first --priority low").ok();
    fleet.await_held("first", "only when it runs `belfry inbox`");
    fleet.belfry("send deaf second --priority low").ok();
    fleet.await_held("second", "`belfry setup` installs them");
}
