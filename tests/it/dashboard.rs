//! The dashboard, by real keys in a real attached client.

use rustix::process::Signal;

use crate::support::*;

#[track_caller]
fn press(client: &Terminal, keys: &str, then_shows: &str) -> String {
    client.type_keys(keys);
    eventually_shows(|| client.screen(), then_shows)
}

#[test]
fn open_filter_jump_and_quit() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    tmux.tmux("new-session -d -s other cat");
    let (asker, reviewer) = (tmux.agent("asker"), tmux.agent("reviewer"));
    asker.belfry("report blocked -m 'Which schema?'").ok();
    asker.print("on the screen of the first");
    let (client, bystander) = (tmux.attach(), tmux.attach_to("other", 80, 24));

    let screen = press(&client, "\x02A", "on the screen of the first");
    assert!(screen.contains("▌ ? asker") && screen.contains("Which schema?"), "{screen}");
    asker.print(", and live");
    eventually_shows(|| client.screen(), ", and live");
    press(&client, "?", "snooze it");
    press(&client, "q", "Which schema?");

    // The other client is now the last to have pressed a key, and must still be left alone.
    bystander.type_keys("x");
    let screen = press(&client, "/rvw", "1/2");
    assert!(!screen.contains("Which schema?"), "{screen}");
    client.type_keys("\r");
    tmux.await_no_popup(&client);
    assert_eq!(tmux.place_of(&client), format!("main {}", reviewer.id));
    assert!(tmux.place_of(&bystander).starts_with("other"));

    press(&client, "\x02A", "Agents 2");
    client.type_keys("q");
    tmux.await_no_popup(&client);
    assert_eq!(asker.received() + &reviewer.received(), "");
}

#[test]
fn mail_is_written_from_the_list_and_read_and_answered_in_the_mail_popup() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let (worker, client) = (tmux.agent("worker"), tmux.attach());

    press(&client, "\x02A", "Agents 1");
    press(&client, "mHow far are you? 日本\t", "To worker (urgent): How far");
    press(&client, "\r", "To worker: queued (worker gets mail only when");
    let mail = worker.belfry("inbox --json").ok().messages();
    let sent = json!({"from": "ADMIN", "body": "How far are you? 日本", "priority": "urgent"});
    assert!(has(&mail[0], &sent), "{mail:?}");
    client.type_keys("q");
    tmux.await_no_popup(&client);

    let question = worker.belfry("send ADMIN 'Halfway. Go on?' --json").ok().messages();
    fleet.belfry("send worker 'not for you' --from colleague").ok();
    let screen = press(&client, "\x02B", "Halfway. Go on?");
    assert!(screen.contains("you → worker") && screen.contains("colleague → worker"), "{screen}");
    eventually_eq(|| fleet.peek("ADMIN").len(), 0);

    press(&client, "rYes\r", "answered");
    let reply = &fleet.await_mail("worker", 2)[1];
    assert!(has(reply, &json!({"body": "Yes", "reply_to": question[0]["id"]})), "{reply}");
    assert_eq!(worker.received(), "");
}

#[test]
fn mail_sent_just_before_closing_is_not_lost() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let (_worker, client) = (tmux.agent("worker"), tmux.attach());
    press(&client, "\x02A", "Agents 1");
    client.type_keys("Mbye\rq");
    assert_eq!(column(&fleet.await_mail("worker", 1), "body"), ["bye"]);
}

#[test]
fn a_request_is_approved_or_denied_with_it_in_view_and_a_refusal_gives_its_reason() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let (claude, client) = (tmux.mock("claude", "builder"), tmux.attach());
    let ask = |command: &str| {
        claude.draw(&dialog(command));
        let tool = json!({"tool_name": "Bash", "tool_input": {"command": command}});
        claude.hook("PermissionRequest", tool.clone());
        eventually_shows(|| client.screen(), &format!("Bash: {command}"));
        tool
    };
    let answer = |key: &str, tool: Value, then_shows: &str| {
        let screen = press(&client, "a", "y approve");
        assert!(screen.contains(tool["tool_input"]["command"].as_str().unwrap()), "{screen}");
        eventually_shows(|| client.screen(), "Do you want to proceed?");
        let before = claude.received().len();
        client.type_keys(key);
        let all = eventually("the answer", || claude.received(), |all| all.len() > before);
        claude.paint("claude/approve-1-02-tool-running.ansi");
        claude.hook("PostToolUse", tool);
        eventually_shows(|| client.screen(), then_shows);
        all[before..].to_owned()
    };
    press(&client, "\x02A", "Agents 1");
    press(&client, "a", "✗ builder shows no request");

    let tool = ask("cargo publish");
    tmux.command("copy-mode -t").arg(&claude.id).ok();
    press(&client, "ay", "copy mode");
    assert_eq!(claude.received(), "");
    tmux.command("copy-mode -q -t").arg(&claude.id).ok();

    assert_eq!(answer("y", tool, "Approved for builder"), "1");
    assert_ne!(answer("n", ask("rm -r src"), "Denied for builder"), "1");
}

#[test]
fn an_answer_that_is_slow_to_be_confirmed_holds_up_nothing_else() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let (claude, client) = (tmux.mock("claude", "builder"), tmux.attach());
    claude.paint("claude/approve-1-01-dialog.ansi");
    press(&client, "\x02A", "a answer");

    press(&client, "ayMhello\r", "To builder: queued");

    eventually_eq(|| claude.received(), "1");
    claude.paint("claude/approve-1-02-tool-running.ansi");
    eventually_shows(|| client.screen(), "Approved for builder");
}

#[test]
fn mail_that_the_loop_guard_holds_is_shown_and_released() {
    let fleet = TestFleet::new();
    fleet.settings("[mail]\nhop_limit = 1");
    let tmux = fleet.server().with_belfry();
    let (ping, pong, client) = (tmux.agent("ping"), tmux.agent("pong"), tmux.attach());
    ping.belfry("send pong one").ok();
    pong.belfry("inbox").ok();
    pong.belfry("send ping two").ok();
    fleet.await_mail("ADMIN", 1);

    press(&client, "\x02B", "BELFRY [LOOP]");
    press(&client, "G", "R releases it");
    press(&client, "R", "Released 1 message");
    eventually("the thread to follow", || client.screen(), |screen| !screen.contains("R releases"));
    assert_eq!(column(&fleet.peek("ping"), "body"), ["two"]);
}

#[test]
fn bells_snoozes_and_names_are_changed_from_the_list() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let (worker, client) = (tmux.agent("worker"), tmux.attach());
    tmux.tmux("select-window -t worker");
    press(&client, "\x02A", "Agents 1");

    press(&client, "b", "clear BELL");
    assert_eq!(fleet.agent("worker")["bell"], 1);
    press(&client, "b", "set BELL");
    assert_eq!(fleet.agent("worker")["bell"], 0);

    worker.belfry("report blocked").ok();
    eventually_shows(|| client.screen(), "? worker");
    press(&client, "z", "snoozed 14m");
    assert_eq!(fleet.belfry("jump").ok().line(), "No agent needs attention.");
    worker.belfry("report error").ok();
    fleet.await_agent("worker", json!({"attention": "error"}));

    press(&client, "nADMIN\r", "✗ ADMIN is a reserved name");
    press(&client, "\x15builder\r", "worker is now builder");
    assert_eq!(fleet.agent("builder")["pane"], *worker.id);
}

#[test]
fn in_a_sidebar_it_needs_no_monitor_and_stays_open_after_a_jump() {
    let fleet = TestFleet::new();
    let tmux = fleet.server();
    let client = tmux.attach();
    let sidebar = tmux.tmux("split-window -h -l 40 -P -F '#{pane_id}' belfry dashboard");
    eventually_shows(|| client.screen(), "No agents yet");
    let worker = tmux.agent("worker");
    eventually_shows(|| client.screen(), "Agents 1");
    press(&client, "b", "BELL set on worker");

    client.type_keys("\r");
    eventually_eq(|| tmux.place_of(&client), format!("main {}", worker.id));
    assert!(tmux.tmux(&format!("capture-pane -p -t {sidebar}")).contains("Agents 1"));
}

#[test]
fn the_mouse_selects_and_jumps() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    tmux.tmux("set -g mouse on");
    let (_first, second, client) = (tmux.agent("first"), tmux.agent("second"), tmux.attach());
    tmux.tmux("new-window -n side belfry dashboard");
    eventually_shows(|| client.screen(), "Agents 2");
    let click = "\x1b[<0;6;3M\x1b[<0;6;3m";
    press(&client, click, "─ second");
    client.type_keys(click);
    eventually_eq(|| tmux.place_of(&client), format!("main {}", second.id));
}

#[test]
fn the_preview_passes_colours_on_and_no_other_escape_code() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let worker = tmux.agent("worker");
    worker.print("\x1b]8;;http://link.invalid\x1b\\\x1b[38;5;201mpink\x1b]8;;\x1b\\\x1b(0q\x1b(B\u{9b}5m end");
    worker.belfry("report working -m").arg("\x1b]52;c;eA==\x07\x1b[5m").ok();

    let terminal = tmux.belfry("dashboard").on_terminal(100, 30);
    eventually_shows(|| terminal.screen(), " end");
    let raw = terminal.raw();
    assert!(raw.contains("38;5;201"), "{raw:?}");
    for code in ["\x1b]", "link.invalid", "\x07", "\x0e", "\u{9b}", "\x1b[5m"] {
        assert!(!raw.contains(code), "{code:?} in {raw:?}");
    }
}

#[test]
fn the_terminal_is_given_back_after_a_signal() {
    let fleet = TestFleet::new();
    let tmux = fleet.server();
    for signal in [Signal::TERM, Signal::INT, Signal::HUP] {
        let script = r#"stty -g >before; sh -c 'echo $$ >pid; exec belfry dashboard'
            stty -g | cmp - before && echo same; exec cat"#;
        let pane = tmux.command("new-window -d -P -F '#{pane_id}' sh -c").arg(script).ok().line();
        let modes = || tmux.format(&pane, "#{alternate_on}#{mouse_any_flag}#{cursor_flag}");
        eventually_eq(modes, "110");

        Process::parse(fleet.read("home/pid").trim()).unwrap().signal(signal);
        eventually_shows(|| tmux.tmux(&format!("capture-pane -p -t {pane}")), "same");
        assert_eq!(modes(), "001");
    }
}

#[test]
fn without_a_terminal_it_names_the_commands_that_print_text() {
    let said = TestFleet::new().belfry("dashboard").exits(1).stderr;
    assert!(said.contains("needs a terminal") && said.contains("belfry list"), "{said}");
}

#[test]
fn an_agent_is_prompted_interrupted_answered_and_read_from_the_popup() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let (claude, client) = (tmux.mock("claude", "builder"), tmux.attach());
    let draw = |screen: &str, state: &str| {
        claude.draw(&fixture(&format!("screens/claude/{screen}.ansi")));
        eventually_shows(|| client.screen(), &format!("─ builder {state}"));
    };
    claude.print("\x1b[?2004h");
    let await_key = |key: &str| {
        eventually(key, || (claude.received(), client.screen()), |(all, _)| all.ends_with(key))
    };
    press(&client, "\x02A", "Agents 1");
    draw("idle-03-finished", "idle");

    client.type_keys("iRing it\r");
    assert_eq!(claude.take_paste(draft), pasted("Ring it") + "\r");
    draw("turn-03-streaming", "working");
    eventually_shows(|| client.screen(), "Typed to builder");

    client.type_keys("x");
    await_key("\x1b");
    draw("interrupt-04-during-stream", "idle");
    eventually_shows(|| client.screen(), "Interrupted builder");

    draw("question-01-dialog", "waiting");
    client.type_keys("a2\r");
    await_key("2");
    draw("idle-03-finished", "idle");
    eventually_shows(|| client.screen(), "Answered builder");

    let reply: String = (1..=90).map(|line| format!("Peal {line}.\n")).collect();
    claude.hook("Stop", json!({"last_assistant_message": reply}));
    press(&client, "r", "The last reply of builder");
    press(&client, "G", "Peal 90.");
    press(&client, "qc", "Finished");
    press(&client, "q", "c catch up");
    press(&client, "c", "Finished");
}
