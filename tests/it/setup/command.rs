//! What is installed, and that nothing is without consent.

use super::*;

#[test]
fn every_installed_agent_is_wired_up_and_a_second_run_changes_nothing() {
    let fleet = with("claude codex gemini opencode");
    let first = fleet.belfry("setup --yes").ok();
    let program = fleet.path("bin/belfry").display().to_string();
    assert_eq!(
        events(&fleet, CLAUDE),
        "SessionStart SessionEnd UserPromptSubmit PreToolUse PermissionRequest PostToolUse \
         PostToolUseFailure Stop StopFailure Interrupt SubagentStart SubagentStop PreCompact \
         PostCompact CwdChanged FileChanged"
    );
    assert_eq!(
        handler(&fleet, CLAUDE, "FileChanged"),
        json!({"type": "command", "command": format!("{program} hook claude"), "timeout": 5,
            "asyncRewake": true, "rewakeMessage": "Belfry message:",
            "rewakeSummary": "Mail from belfry"})
    );
    assert_eq!(
        events(&fleet, CODEX),
        "SessionStart SessionEnd UserPromptSubmit PreToolUse PermissionRequest PostToolUse Stop \
         Interrupt PreCompact PostCompact SubagentStart SubagentStop PostModelRequest"
    );
    assert_eq!(
        handler(&fleet, CODEX, "Stop"),
        json!({"type": "command", "command": format!("{program} hook codex"), "timeout": 3})
    );
    assert_eq!(
        events(&fleet, GEMINI),
        "SessionStart SessionEnd BeforeAgent AfterAgent BeforeTool AfterTool Notification"
    );
    assert!(has(
        &handler(&fleet, GEMINI, "AfterAgent"),
        &json!({"name": "belfry", "timeout": 5000})
    ));
    assert!(fleet.read(OPENCODE).contains(&format!("const BELFRY = \"{program}\";")));
    assert!(first.stdout.contains(&format!("+++ {}", fleet.path(CLAUDE).display())));

    assert_eq!(fleet.belfry("setup").ok().stdout, "nothing to change\n");
}

#[test]
fn uninstall_removes_the_files_and_folders_that_setup_made() {
    let fleet = with("claude codex gemini opencode");
    let before = home_files(&fleet);
    fleet.belfry("setup --yes").ok();
    fleet.belfry("uninstall --yes").ok();
    assert_eq!(home_files(&fleet), before);
    assert_eq!(fleet.belfry("uninstall").ok().stdout, "nothing to change\n");
}

#[test]
fn only_installed_or_named_agents_are_touched() {
    let fleet = with("claude codex");
    fleet.belfry("setup --yes --no-tmux --agent gemini").ok();
    assert_eq!(home_files(&fleet), ".\n./.gemini\n./.gemini/settings.json\n");
    fleet.belfry("setup --yes").ok();
    assert!(fleet.path(CLAUDE).exists() && !fleet.path(OPENCODE).exists());
    assert!(
        fleet
            .belfry("setup --agent cursor")
            .exits(2)
            .stderr
            .contains("needs no set-up; these do: claude, ")
    );
}

#[test]
fn nothing_is_written_without_consent() {
    let fleet = with("claude codex");
    let server = fleet.server();
    let before = server.configuration();
    assert!(server.belfry("setup --dry-run --yes").ok().stdout.contains("hook claude"));
    let unasked = server.belfry("setup").stdin("y\n").exits(1);
    assert!(unasked.stdout.contains("hook codex") && unasked.stderr.contains("--yes"));
    assert_eq!(fleet.sh("ls -A").ok().stdout, "");
    assert_eq!(server.configuration(), before);
}

#[test]
fn on_a_terminal_it_asks_and_only_yes_goes_ahead() {
    let fleet = with("claude");
    for (answer, status) in [("\r", 1), ("y\r", 0)] {
        let mut terminal = fleet.belfry("setup").on_terminal(100, 30);
        eventually_shows(|| terminal.screen(), "Make these changes? [y/N]");
        terminal.type_keys(answer);
        assert_eq!(terminal.finish(), Some(status));
        assert_eq!(fleet.path(CLAUDE).exists(), status == 0);
    }
}

#[test]
fn a_file_that_changes_while_the_question_is_open_is_not_overwritten() {
    let fleet = with("claude");
    let mut terminal = fleet.belfry("setup").on_terminal(100, 30);
    eventually_shows(|| terminal.screen(), "[y/N]");
    fleet.write(CLAUDE, r#"{"model": "opus"}"#);
    terminal.type_keys("y\r");
    assert_eq!(terminal.finish(), Some(1));
    assert_eq!(fleet.read(CLAUDE), r#"{"model": "opus"}"#);
}
