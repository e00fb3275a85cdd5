//! What screens and titles tell, and what they must not be taken for.

use crate::support::*;

#[test]
fn each_agent_is_followed_through_a_turn_by_its_screen_alone() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let mocks =
        ["claude", "codex", "gemini", "opencode"].map(|kind| (kind, server.mock(kind, kind)));
    for (screen, fields) in [
        ("fresh-ansi-80x24", json!({"state": "idle", "bell": 0})),
        ("tool-running-light", json!({"state": "working"})),
        (
            "approve-command-dark-80x24",
            json!({"state": "waiting", "reason": "approval", "bell": 1}),
        ),
        ("finished-dark", json!({"state": "idle", "bell": 1})),
    ] {
        for (kind, mock) in &mocks {
            let labels = fixture(&format!("screens/{kind}/labels.jsonl"));
            let label = labels.lines().find(|line| line.contains(&format!("{kind}/{screen}")));
            let label: Value = serde_json::from_str(label.unwrap()).unwrap();
            let file = label["file"].as_str().unwrap();
            let (columns, rows) =
                file.trim_end_matches(".ansi").rsplit('-').next().unwrap().split_once('x').unwrap();
            server.tmux(&format!("resize-window -t {} -x {columns} -y {rows}", mock.window));
            mock.paint(file);
        }
        for (kind, _) in &mocks {
            assert_eq!(fleet.await_agent(kind, fields.clone())["basis"], "screen");
        }
    }
}

#[test]
fn a_request_that_is_open_when_its_agent_is_first_seen_is_a_bell() {
    let fleet = TestFleet::new();
    let server = fleet.server();
    server.mock("claude", "builder").paint("claude/approve-1-01-dialog.ansi");
    eventually_shows(|| server.tmux("capture-pane -p -t builder"), "Do you want to proceed?");
    std::fs::remove_dir_all(fleet.state()).unwrap();

    server.belfry("start").ok();

    fleet.await_agent("builder", json!({"state": "waiting", "reason": "approval", "bell": 1}));
}

#[test]
fn a_crowd_of_panes_with_different_heights_each_gets_its_own_screen() {
    let fleet = TestFleet::new();
    let server = fleet.server();
    let screens = [("approve-1-01-dialog", "waiting"), ("idle-03-finished", "idle")];
    let (mut script, mut expected) = (String::new(), Vec::new());
    for (number, (screen, state)) in (100..220).zip(screens.into_iter().cycle()) {
        let text = fixture(&format!("screens/claude/{screen}.ansi"));
        let file = fleet.write(screen, text.trim_end_matches('\n'));
        let (claude, rows) = (fleet.path("claude"), 30 + number % 7);
        script += &format!("new-window -d -n w{number} {claude:?} {file:?} -\n");
        script += &format!("resize-window -t w{number} -x 100 -y {rows}\n");
        expected.push(format!("w{number} {state}"));
    }
    std::os::unix::fs::symlink("/bin/cat", fleet.path("claude")).unwrap();
    server.tmux("set-option -g default-size 100x30");
    server.command("source-file").arg(fleet.write("crowd.conf", script)).ok();
    let states = || {
        let list = server.belfry("list --json").ok().json();
        let [names, states] =
            ["name", "state"].map(|f| column(list["agents"].as_array().unwrap(), f));
        let mut states: Vec<_> =
            names.iter().zip(states).map(|(n, s)| format!("{n} {s}")).collect();
        states.sort();
        states
    };

    eventually_eq(states, expected.clone());
    std::fs::remove_dir_all(fleet.state()).unwrap();
    server.belfry("start").ok();
    eventually_eq(states, expected);
}

#[test]
fn a_title_tells_the_state_and_the_subject() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let codex = server.mock("codex", "codex");
    codex.set_title("⠙ Release | shop");
    fleet.await_agent("codex", json!({"state": "working", "basis": "title"}));
    codex.set_title("[ ! ] Action Required | Release | shop");
    fleet.await_agent("codex", json!({"state": "waiting", "basis": "title"}));
    server.mock("claude", "claude").set_title("✳ Release 2.0");
    fleet.await_agent("claude", json!({"state": "unknown", "title": "Release 2.0"}));
}

#[test]
fn a_quoted_dialog_is_no_dialog_and_an_unfamiliar_menu_is_not_idle() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let claude = server.mock("claude", "builder");
    claude.paint("claude/quoted-dialog-light-80x24.ansi");
    fleet.await_agent("builder", json!({"state": "idle", "basis": "screen"}));
    claude.print(
        "\x1b[2J\x1b[HPick up where you left off\n  1) Monday\n  2) Tuesday\nReturn chooses\n",
    );
    fleet.await_agent("builder", json!({"state": "unknown", "basis": "screen"}));
    assert!(fleet.belfry("show builder").ok().stdout.contains("no rule recognises its screen"));
}

#[test]
fn silence_changes_no_agents_state_and_calls_for_attention_only_in_work() {
    let fleet = TestFleet::new();
    fleet.settings("silence = '1s'");
    let server = fleet.server().with_belfry();
    for (state, screen, attention) in [
        ("working", "stalled-01-stalled", Some("silent")),
        ("waiting", "question-01-dialog", Some("waiting")),
        ("idle", "idle-01-fresh", None),
    ] {
        server.mock("claude", state).paint(&format!("claude/{screen}.ansi"));
        fleet.await_agent(state, json!({"state": state, "silent": true, "attention": attention}));
    }
}

#[test]
fn an_envelope_in_a_prompt_or_a_suggestion_is_neither_mail_nor_a_draft() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let (a, b) = (server.mock("claude", "A"), server.agent("B"));
    let (envelope, rule) = ("@A → @B [GO]: yes", "─".repeat(60));
    let screen = format!(
        "❯ {envelope}\n\n{rule}\n❯\u{a0}\x1b[2m{envelope}\x1b[0m\n{rule}\n  ? for shortcuts\n"
    );
    let read = fleet.belfry("rules test claude --json").stdin(screen.clone()).ok().json();
    assert!(has(&read, &json!({"state": "idle", "prompt": "empty"})), "{read}");

    a.hook("UserPromptSubmit", json!({"prompt": envelope}));
    a.print(&screen);
    server.tmux(&format!("resize-window -t {} -x 80 -y 24", a.window));
    a.hook("Stop", json!({"last_assistant_message": "Noted."}));
    fleet.await_agent("A", json!({"state": "idle", "bell": 1}));
    fleet.await_evidence("A", json!({"basis": "screen"}));
    assert_eq!(fleet.messages(), [Value::Null; 0]);
    assert_eq!(a.received() + &b.received(), "");
}

#[test]
fn rules_test_reads_a_file_or_its_input_and_names_the_kinds() {
    let fleet = TestFleet::new();
    let dialog = fleet.write("dialog", fixture("screens/codex/approval-once-prompt.ansi"));
    let read = fleet.belfry("rules test codex --json").arg(dialog).ok().json();
    let asking =
        json!({"state": "waiting", "reason": "approval", "prompt": "none", "rule": "approval"});
    assert!(has(&read, &asking), "{read}");
    let by_title = fleet.belfry("rules test codex --title '⠙ shop'").ok().stdout;
    assert_eq!(by_title, "state:   working\nprompt:  none\nrule:    title-spinner\n");
    let binary = fleet.belfry("rules test claude").stdin(*b"\xff").exits(1).stderr;
    assert!(binary.contains("not UTF-8"), "{binary}");
    let nothing = fleet.belfry("rules test claude --json").stdin("$ ls\n").ok().json();
    assert!(has(&nothing, &json!({"state": "unknown", "rule": null})), "{nothing}");
    let unknown = fleet.belfry("rules test nosuch").exits(1).stderr;
    assert!(unknown.contains("the kinds are") && unknown.contains("codex, "), "{unknown}");
}

#[test]
fn one_file_adds_a_kind_to_a_running_monitor_and_a_broken_one_is_named() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let monitor = fleet.monitor();
    let scribe = server.shell("notes").launch(&fleet.stand_in("bin/scribe"));
    scribe.print("Thinking\n");
    let rules = r#"
        process.names = ["scribe"]
        [[screen.rule]]
        name = "thinking"
        state = "working"
        when.screen = '^Thinking'
    "#;
    fleet.replace("home/.config/belfry/agents/scribe.toml", rules);
    fleet.await_agent("notes", json!({"kind": "scribe", "state": "working", "basis": "screen"}));

    fleet.replace("home/.config/belfry/agents/broken.toml", "\n[process");
    fleet.await_warning("broken.toml: line 2");
    assert!(fleet.belfry("rules test broken").exits(1).stderr.contains("broken.toml: line 2"));
    assert_eq!(fleet.monitor(), monitor);
}

#[test]
fn so_many_agents_that_they_are_read_on_all_cores_each_get_their_own_state() {
    let fleet = TestFleet::new();
    let tmux = fleet.server();
    tmux.tmux("set -g default-size 100x30");
    let claude = fleet.program("cli/claude", r#"cat "$1"; read -r _"#);
    let asking = fleet.write("asking", dialog("make").trim_end_matches('\n'));
    let screens = [asking, fleet.write("blank", ""), fleet.path("blank")];
    for number in 0..150 {
        let open = tmux.command(&format!("new-window -d -n w{number}"));
        open.arg(&claude).arg(&screens[number % 3]).ok();
    }

    let waiting = || {
        let (agents, mut numbers) = (fleet.agents(), Vec::new());
        for agent in agents.iter().filter(|agent| agent["state"] == "waiting") {
            numbers.push(agent["name"].as_str().unwrap()[1..].parse::<usize>().unwrap());
        }
        numbers.sort_unstable();
        (agents.len(), numbers)
    };
    let every_third = (150, Vec::from_iter((0..150).step_by(3)));
    eventually_eq(waiting, every_third.clone());
    std::fs::remove_dir_all(fleet.state()).unwrap();
    tmux.belfry("start").ok();
    eventually_eq(waiting, every_third);
}
