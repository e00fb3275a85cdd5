//! Typing on request: what gets through, what is refused, and that a refusal sends no byte.

use std::path::Path;

use rustix::process::Signal;

use crate::support::*;

const IDLE: &str = "claude/idle-01-fresh.ansi";
const DRAFT: &str = "claude/idle-02-draft.ansi";
const WORKING: &str = "claude/turn-01-before-first-token.ansi";
const DIALOG: &str = "claude/approve-1-01-dialog.ansi";

/// A Claude Code that shows this screen, and has asked for pastes in brackets.
fn claude<'a>(server: &Server<'a>, name: &str, screen: &str) -> Mock<'a> {
    let agent = server.mock("claude", name);
    agent.print("\x1b[?2004h");
    show(server, &agent, screen);
    agent
}

/// Paints a screen, and waits until tmux has all of it.
fn show(server: &Server, agent: &Mock, screen: &str) {
    agent.paint(screen);
    agent.set_title(screen);
    eventually_eq(|| server.format(&agent.id, "#{pane_title}"), screen);
}

/// Plays the agent's part in one submission, and returns all that it has received.
fn take_text(agent: &Mock, typing: Running) -> String {
    let shown =
        |text: &str| draft(if text.len() > 800 { "[Pasted text #1 +9 lines]" } else { text });
    let received = agent.take_paste(shown);
    agent.paint(WORKING);
    let outcome = typing.finish();
    assert_eq!(outcome.status, 0, "{}", outcome.stderr);
    assert_eq!(agent.received(), received);
    received
}

/// Asserts a refusal. A byte sent afterwards shows that none came before it.
#[track_caller]
fn assert_refused(server: &Server, pane: &Pane, command: &str, why: &str) {
    let before = pane.received();
    let stderr = server.belfry(command).exits(3).stderr;
    assert!(stderr.contains(why), "{stderr}");
    assert_no_bytes(server, pane, &before);
}

#[track_caller]
fn assert_no_bytes(server: &Server, pane: &Pane, before: &str) {
    assert_eq!(server.tmux("list-buffers"), "");
    server.tmux("set-buffer -b probe .");
    server.tmux(&format!("paste-buffer -d -b probe -t {}", pane.id));
    eventually_eq(|| pane.received(), format!("{before}."));
}

#[test]
fn any_text_arrives_literally_in_one_paste_with_one_enter() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let agent = claude(&server, "builder", IDLE);
    let line =
        "-n ~ 日本語 #(touch x) #{pane_id} $HOME $(touch x) 'a' \"b\" \\n %H {c} \\;\n\t# d;\n";
    let text = line.repeat(500) + "end;";
    let hostile = text.replace("end;", "\x1b\x03end;");

    let typing = fleet.belfry("type builder -").stdin(hostile).spawn();
    assert!(take_text(&agent, typing) == pasted(&text) + "\r");
    assert!(!fleet.home().join("x").exists());
    let typed = fleet.journal().into_iter().filter(|entry| entry["event"] == "typing");
    assert_eq!(column(&typed.collect::<Vec<_>>(), "by"), ["ADMIN"]);
}

#[test]
fn the_end_of_a_paste_cannot_be_part_of_the_text() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let agent = claude(&server, "builder", IDLE);
    let typing = fleet.belfry("type builder").arg("a\x1b[201~\rb").spawn();
    assert_eq!(take_text(&agent, typing), pasted("a[201~b") + "\r");
}

#[test]
fn an_agent_that_never_submits_is_unconfirmed_and_gets_nothing_twice() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let agent = claude(&server, "builder", IDLE);
    let typing = fleet.belfry("type builder /clear").spawn();
    agent.take_paste(draft);
    let outcome = typing.finish();
    let stderr = outcome.stderr;
    assert_eq!(outcome.status, 4);
    assert!(stderr.contains("has not shown that it took"), "{stderr}");
    assert_eq!(agent.received(), pasted("/clear") + "\r");
}

#[test]
fn enter_comes_too_long_after_the_paste_to_be_swallowed_as_part_of_it() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let agent = claude(&server, "builder", IDLE);
    // tmux runs this before it answers belfry, so load can only widen the gap.
    let stamp =
        format!("run-shell 'mktemp {}/XXXXXX >/dev/null'", fleet.folder("pastes").display());
    server.command("set-hook -g after-paste-buffer").arg(stamp).ok();
    assert_eq!(take_text(&agent, fleet.belfry("type builder hi").spawn()), pasted("hi") + "\r");
    let stamps = std::fs::read_dir(fleet.path("pastes")).unwrap();
    let mut times: Vec<_> =
        stamps.map(|file| file.unwrap().metadata().unwrap().modified().unwrap()).collect();
    times.sort();
    assert!(times[1].duration_since(times[0]).unwrap().as_millis() > 150);
}

#[test]
fn a_prompt_hook_confirms_the_typing_and_wait_returns_when_that_turn_has_ended() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let agent = claude(&server, "builder", IDLE);
    let typing = fleet.belfry("type builder hello").spawn();
    assert_eq!(agent.take_paste(draft), pasted("hello") + "\r");
    agent.hook("UserPromptSubmit", json!({"prompt": "hello"}));
    assert_eq!(typing.finish().status, 0);
    fleet.belfry("wait builder --timeout 300ms").exits(4);
    agent.hook("Stop", json!({}));
    fleet.belfry("wait builder").ok();
}

#[test]
fn a_dialog_a_menu_a_draft_and_work_are_refused() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let agent = claude(&server, "builder", DRAFT);
    assert_refused(&server, &agent, "type builder hi", "has a draft");
    assert_refused(&server, &agent, "send builder hi --keys", "has a draft");
    show(&server, &agent, WORKING);
    assert_refused(&server, &agent, "type builder hi", "is working");
    agent.print("\x1b[2J\x1b[HPick one\n  1) red\n  2) blue\n");
    eventually_shows(|| fleet.belfry("read builder --screen").ok().stdout, "blue");
    assert_refused(&server, &agent, "type builder hi --force", "builder");
    for dialog in [DIALOG, "claude/question-01-dialog.ansi"] {
        show(&server, &agent, dialog);
        assert_refused(&server, &agent, "type builder hi --force", "has a dialog open");
    }
    assert_eq!(fleet.messages(), Vec::<Value>::new());
}

#[test]
fn a_screen_may_catch_up_with_the_hook_that_ended_its_turn() {
    let fleet = TestFleet::new();
    let tmux = fleet.tmux_shim();
    let server = fleet.server().with_belfry();
    let agent = claude(&server, "builder", WORKING);
    agent.hook("UserPromptSubmit", json!({"prompt": "Go"}));
    fleet.await_evidence("builder", json!({"basis": "screen", "says": "at work"}));
    agent.hook("Stop", json!({}));
    fleet.belfry("wait builder").ok();

    let (before, typing) = (tmux.calls(), fleet.belfry("type builder next").spawn());
    eventually("some looks at the screen", || tmux.calls(), |calls| *calls > before + 5);
    agent.paint(IDLE);
    assert_eq!(take_text(&agent, typing), pasted("next") + "\r");
}

#[test]
fn a_request_that_only_a_hook_knows_of_is_refused_too() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let agent = claude(&server, "builder", IDLE);
    fleet.await_agent("builder", json!({"state": "idle"}));
    agent.hook("PermissionRequest", json!({"tool_name": "Bash"}));
    assert_refused(&server, &agent, "type builder hi --force", "has a dialog open");
}

#[test]
fn force_joins_a_draft_and_pastes_into_work_without_submitting() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let drafting = claude(&server, "drafting", DRAFT);
    let typing = fleet.belfry("type drafting more --force").spawn();
    let joined = drafting.take_paste(|text| draft(&format!("half typed draft{text}")));
    drafting.paint(WORKING);
    assert_eq!((typing.finish().status, joined), (0, pasted("more") + "\r"));

    let working = claude(&server, "working", WORKING);
    assert!(fleet.belfry("type working next --force").exits(4).stderr.contains("not submitted"));
    assert_no_bytes(&server, &working, &pasted("next"));
}

#[test]
fn enter_is_withheld_from_a_dialog_that_opens_after_the_paste() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let agent = claude(&server, "builder", IDLE);
    let dialog = fleet.write(
        "dialog",
        format!("\x1b[2J\x1b[H{}", fixture(&format!("screens/{DIALOG}")).trim_end()),
    );
    agent.execute(&format!(
        r#"until [ -s "$1.received" ]; do sleep 0.02; done; cat {}"#,
        quote(dialog)
    ));
    assert!(fleet.belfry("type builder hi").exits(4).stderr.contains("opened a dialog"));
    assert_no_bytes(&server, &agent, &pasted("hi"));
}

#[test]
fn copy_mode_is_refused_and_keeps_its_place() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let agent = server.mock("claude", "builder");
    agent.print(&"history\n".repeat(100));
    show(&server, &agent, IDLE);
    server.tmux(&format!("copy-mode -u -t {}", agent.id));
    let place = server.format(&agent.id, "#{pane_in_mode} #{scroll_position}");
    assert_refused(&server, &agent, "type builder hi --force", "copy mode");
    assert_eq!(server.format(&agent.id, "#{pane_in_mode} #{scroll_position}"), place);
}

#[test]
fn a_shells_prompt_is_refused_even_by_force() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let pane = server.tmux("new-window -d -P -F '#{pane_id}' /bin/sh -i");
    server.belfry("register shell --pane").arg(pane.trim()).ok();
    let stderr = fleet.belfry("type shell 'touch x' --force").exits(3).stderr;
    assert!(stderr.contains("shell's prompt"), "{stderr}");
    assert!(!fleet.belfry("read shell --screen").ok().stdout.contains("touch"));
}

#[test]
fn a_suspended_or_exited_agent_is_refused_though_its_prompt_is_still_on_the_screen() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let screen = fleet.write("screen", fixture(&format!("screens/{IDLE}")).trim_end());
    let script = format!("cat {}; echo $$ >{}; read -r _", quote(screen), quote(fleet.path("pid")));
    let program = fleet.program("cli/claude", &script);
    let pane = server.tmux("new-window -d -n builder -P -F '#{pane_id}' /bin/sh -i");
    server.tmux(&format!("resize-window -t {pane} -x 100 -y 34"));
    server.belfry("register builder --pane").arg(pane.trim()).ok();
    server.command("send-keys -t").arg(pane.trim()).arg(program).arg("Enter").ok();
    fleet.await_agent("builder", json!({"kind": "claude", "state": "idle"}));
    let agent =
        eventually("its pid", || Process::parse(&fleet.read("pid")), Option::is_some).unwrap();

    agent.signal(Signal::STOP);
    assert!(fleet.belfry("type builder 'touch x' --force").exits(3).stderr.contains("suspended"));
    agent.signal(Signal::KILL);
    assert!(fleet.belfry("type builder 'touch x' --force").exits(3).stderr.contains("exited"));
    assert!(!fleet.belfry("read builder --screen").ok().stdout.contains("touch"));
}

#[test]
fn a_dead_pane_is_refused_and_the_server_lives() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    server.tmux("set-option -g remain-on-exit on");
    let agent = claude(&server, "builder", IDLE);
    agent.belfry("register builder").ok();
    agent.exit(0);
    fleet.belfry("type builder hi --force").exits(3);
    eventually_eq(|| server.format(&agent.id, "#{pane_dead}"), "1");
}

#[test]
fn a_pane_id_that_a_new_server_has_reissued_gets_nothing() {
    let fleet = TestFleet::new();
    let old = fleet.server().with_belfry();
    let id = old.agent("builder").id.clone();
    old.kill();
    let server = fleet.server().with_belfry();
    let stranger = server.window("builder");
    assert_eq!(stranger.id, id);
    assert_refused(&server, &stranger, "type builder hi --force", "has exited");
}

#[test]
fn a_program_without_rules_needs_force() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let script = server.agent("script");
    assert_refused(&server, &script, "type script hi", "nothing can be proved");
    fleet.belfry("type script hi --force").ok();
    eventually_eq(|| script.received(), ".hi\r");
}

#[test]
fn with_synchronised_panes_only_the_target_gets_bytes() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let target = server.agent("target");
    let sibling = server.open(server.command("split-window -d -t").arg(&target.id), &fleet.home());
    server.tmux(&format!("set-option -w -t {} synchronize-panes on", target.window));
    fleet.belfry("type target hi --force").ok();
    eventually_eq(|| target.received(), "hi\r");
    assert_no_bytes(&server, &sibling, "");
}

#[test]
fn twenty_at_once_each_arrive_whole_in_their_own_pane_and_leave_the_users_buffers() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    server.tmux("set-buffer mine");
    let buffers = server.tmux("list-buffers");
    let panes: Vec<_> = (0..4).map(|n| server.agent(&format!("w{n}"))).collect();
    let type_one = |n: usize| fleet.belfry(&format!("type w{} text-{n:02} --force", n % 4)).spawn();
    for typing in (0..20).map(type_one).collect::<Vec<_>>() {
        assert_eq!(typing.finish().status, 0);
    }
    for (first, pane) in panes.iter().enumerate() {
        let lines = || {
            pane.received()
                .split_terminator('\r')
                .map(String::from)
                .collect::<std::collections::BTreeSet<_>>()
        };
        let own = (first..20).step_by(4).map(|n| format!("text-{n:02}"));
        eventually_eq(lines, own.collect::<std::collections::BTreeSet<_>>());
    }
    assert_eq!(server.tmux("list-buffers"), buffers);
}

#[test]
fn a_typed_message_starts_with_its_envelope_and_is_not_delivered_again() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let agent = claude(&server, "builder", IDLE);
    let typing = fleet.belfry("send builder /clear --topic PLAN --keys").spawn();
    assert_eq!(take_text(&agent, typing), pasted("@ADMIN → @builder [PLAN]: /clear") + "\r");
    assert_eq!(column(&fleet.messages(), "state"), ["delivered"]);
    assert_eq!(agent.hook("UserPromptSubmit", json!({"prompt": "next"})).stdout, "");
}

#[test]
fn with_hooks_the_prompt_is_the_receipt_for_a_typed_message() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let agent = claude(&server, "builder", IDLE);
    agent.hook("SessionStart", json!({"source": "startup"}));
    fleet.await_agent("builder", json!({"basis": "hook"}));
    let typing = fleet.belfry("send builder hello --keys --json").spawn();
    let typed = agent.take_paste(draft);
    assert_eq!(agent.hook("UserPromptSubmit", json!({"prompt": typed})).stdout, "");
    assert_eq!(typing.finish().json()["messages"][0]["state"], "delivered");
}

#[test]
fn each_agents_dialog_is_answered_with_its_own_keys() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    for (kind, dialog, after, keys) in [
        ("claude", "approve-1-01-dialog", "approve-1-03-finished", ["1", "2", "4"]),
        ("codex", "approval-once-prompt", "approval-once-after", ["y", "p", "\x1b"]),
        ("gemini", "approval-once-prompt", "approval-once-after", ["1", "2", "\x1b"]),
        ("opencode", "approval-once-prompt", "approval-once-after", ["\r", "\x1b[C\r\r", "\x1b"]),
    ] {
        let agent = server.mock(kind, kind);
        for (command, keys) in ["approve", "approve --always", "deny"].into_iter().zip(keys) {
            let before = agent.received();
            show(&server, &agent, &format!("{kind}/{dialog}.ansi"));
            let answering = fleet.belfry(command).arg(kind).spawn();
            eventually_eq(|| agent.received(), format!("{before}{keys}"));
            show(&server, &agent, &format!("{kind}/{after}.ansi"));
            assert_eq!(answering.finish().status, 0);
        }
    }
    let typed = fleet.journal().into_iter().filter(|entry| entry["event"] == "typing");
    assert_eq!(
        column(&typed.collect::<Vec<_>>(), "action"),
        ["approve", "approve-always", "deny"].repeat(4)
    );
}

#[test]
fn only_the_request_that_was_named_and_is_on_show_is_answered() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let agent = claude(&server, "builder", IDLE);
    assert_refused(&server, &agent, "approve builder", "shows no approval");
    show(&server, &agent, "claude/question-01-dialog.ansi");
    assert_refused(&server, &agent, "approve builder", "shows no approval");

    let ask = |command: &str| {
        agent.draw(&dialog(command));
        agent.hook(
            "PermissionRequest",
            json!({"tool_name": "Bash", "tool_input": {"command": command}}),
        );
        let row = fleet.await_agent("builder", json!({"message": format!("Bash: {command}")}));
        row["request"].as_str().unwrap().to_owned()
    };
    let (first, second) = (ask("ls"), ask("rm -r src"));
    assert_refused(
        &server,
        &agent,
        &format!("approve builder --request {first}"),
        "no longer open",
    );
    let answering = fleet.belfry("deny builder --request").arg(second).spawn();
    eventually_eq(|| agent.received(), "...4");
    agent.hook("Interrupt", json!({}));
    show(&server, &agent, IDLE);
    assert_eq!(answering.finish().status, 0);
}

#[test]
fn an_agent_types_only_if_a_person_allowed_it_and_never_approves_itself() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let (lead, script) = (claude(&server, "lead", DIALOG), server.agent("script"));
    for command in ["type script hi --force", "send script hi --keys --force", "deny script"] {
        assert!(lead.belfry(command).exits(3).stderr.contains("may not type"));
    }
    lead.belfry("register lead --may-type").exits(3);
    lead.belfry("spawn helper --may-type -- true").exits(3);
    assert_no_bytes(&server, &script, "");

    server.belfry("register lead --may-type --pane").arg(&lead.id).ok();
    lead.belfry("type script hi --force").ok();
    assert!(lead.belfry("approve lead").exits(3).stderr.contains("its own requests"));
    assert_no_bytes(&server, &lead, "");
}

#[test]
fn only_one_module_can_type_and_only_one_action_calls_it() {
    let holding = |words: &[&str]| {
        let root = Path::new(env!("CARGO_MANIFEST_DIR"));
        let patterns = ["src/**/*", "tmux/**/*", "belfry.tmux"].map(|pattern| root.join(pattern));
        let files =
            patterns.iter().flat_map(|pattern| glob::glob(pattern.to_str().unwrap()).unwrap());
        let holds = |path: &std::path::PathBuf| {
            let text = std::fs::read_to_string(path).unwrap_or_default();
            words.iter().any(|word| text.contains(word))
        };
        let name =
            |path: std::path::PathBuf| path.strip_prefix(root).unwrap().display().to_string();
        files.map(Result::unwrap).filter(holds).map(name).collect::<Vec<_>>()
    };
    // Every way to put bytes into a pane, by tmux's names and aliases, the builder's, and the kernel's.
    let ways = [
        "send-keys",
        "SendKeys",
        "with_name(\"send\")",
        "send -",
        "send-prefix",
        "SendPrefix",
        "paste-buffer",
        "PasteBuffer",
        "pasteb",
        "forward_stdin",
        "TIOCSTI",
    ];
    assert_eq!(holding(&ways), ["src/tmux/typing.rs"]);
    // A pipe writes to its pane only with `-I`, which the builder calls `stdout`.
    let pipes = holding(&["pipe-pane", "PipePane", "pipep"]);
    assert_eq!(pipes, ["src/tmux/pipe.rs"]);
    assert!(!holding(&["stdout", "-I"]).contains(&pipes[0]));
    assert_eq!(
        holding(&["tmux::typing", "typing::press(&target.server", "typing::paste("]),
        ["src/actions/typing.rs"]
    );
    assert_eq!(
        holding(&[
            "typing::type_text(",
            "typing::type_message(",
            "approval::answer(",
            "question::answer(",
            "interrupt::interrupt(",
            "approval::deny_with_reason("
        ]),
        [
            "src/actions/hosts/act.rs",
            "src/actions/send.rs",
            "src/cli/typing.rs",
            "src/dashboard/request.rs"
        ]
    );
}
