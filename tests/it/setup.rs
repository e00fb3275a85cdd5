//! `setup` and `uninstall`, with stand-ins for the agent CLIs that only tell their version.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::support::*;

pub const CLAUDE: &str = "home/.claude/settings.json";
pub const CODEX: &str = "home/.codex/hooks.json";
pub const CODEX_CONFIG: &str = "home/.codex/config.toml";
pub const GEMINI: &str = "home/.gemini/settings.json";
pub const OPENCODE: &str = "home/.config/opencode/plugins/belfry.ts";
const TMUX: &str = "home/.tmux.conf";

const USERS_HOOK: &str = r#"{"hooks": [{"type": "command", "command": "say done"}]}"#;

/// Puts the tested release of each of these CLIs on `PATH`.
pub fn install(fleet: &TestFleet, agents: &str) {
    for agent in agents.split(' ') {
        let version = match agent {
            "claude" => "2.1.358 (Claude Code)",
            "codex" => "codex-cli 0.177.3",
            "gemini" => "0.72.0",
            _ => "1.19.5",
        };
        fleet.program(format!("bin/{agent}"), &format!("echo '{version}'"));
    }
}

pub fn with(agents: &str) -> TestFleet {
    let fleet = TestFleet::new();
    install(&fleet, agents);
    fleet
}

pub fn parsed(fleet: &TestFleet, path: &str) -> Value {
    serde_json::from_str(&fleet.read(path)).unwrap()
}

pub fn edit(fleet: &TestFleet, path: &str, change: impl FnOnce(&mut Value)) {
    let mut settings = parsed(fleet, path);
    change(&mut settings);
    fleet.write(path, serde_json::to_string_pretty(&settings).unwrap());
}

fn events(fleet: &TestFleet, path: &str) -> String {
    let settings = parsed(fleet, path);
    settings["hooks"].as_object().unwrap().keys().cloned().collect::<Vec<_>>().join(" ")
}

fn handler(fleet: &TestFleet, path: &str, event: &str) -> Value {
    parsed(fleet, path)["hooks"][event][0]["hooks"][0].clone()
}

fn codex_config(fleet: &TestFleet) -> Value {
    toml::from_str(&fleet.read(CODEX_CONFIG)).unwrap()
}

/// Everything in the home folder but belfry's state and the signal folder.
fn home_files(fleet: &TestFleet) -> String {
    fleet.sh("find . -name state -prune -o -name .orch -prune -o -print | sort").ok().stdout
}

/// Installs a second copy of the program, and returns a shell word for it.
fn copy_binary(fleet: &TestFleet, to: &str) -> String {
    let copy = fleet.sh(r#"mkdir -p "${2%/*}" && cp "$1" "$2""#).arg(fleet.path("bin/belfry"));
    copy.arg(fleet.path(to)).ok();
    quote(fleet.path(to))
}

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
    assert!(fleet.belfry("setup --agent cursor").exits(2).stderr.contains("claude, codex, gemini"));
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

const SAVED_AS: [&str; 11] = [
    "",
    "{}",
    "{ \"model\": \"opus\" }",
    "{\"model\":\"caf\\u00e9\",\"n\":1.50e0,\"hooks\":{}}\n",
    "\u{feff}{\n  \"model\": \"opus\"\n}\n",
    "{\r\n    \"model\": \"opus\",\r\n    \"env\": {\"A\": \"é\"}\r\n}\r\n",
    "{\n\t\"permissions\": {\n\t\t\"deny\": [\"Bash(rm *)\"]\n\t}\n}",
    "// mine\n{\n  /* why */ \"model\": \"opus\" // the best\n  // \"env\": {}\n}\n// end",
    "{\n  \"env\": {\"A\": \"1\",},\n  \"hooks\": {\n    \"Stop\": [],\n  },\n}\n",
    "{\n  \"hooks\": {\n    // none yet\n  }\n}\n",
    "{\"hooks\": {\"Stop\": [ {\"hooks\": [{\"type\": \"command\", \"command\": \"say\"}]} ] } }",
];

#[test]
fn however_settings_were_saved_every_byte_survives_and_comes_back() {
    let fleet = with("claude");
    for original in SAVED_AS {
        fleet.write(CLAUDE, original);
        fleet.belfry("setup --yes --no-tmux").ok();
        let wired = fleet.read(CLAUDE);
        let mut rest = wired.chars();
        assert!(original.chars().all(|c| rest.any(|kept| kept == c)), "{original:?} in {wired}");
        assert_eq!(wired.matches("hook claude").count(), 16, "{wired}");
        assert_eq!(wired.starts_with('\u{feff}'), original.starts_with('\u{feff}'));
        if original.contains('\r') {
            assert_eq!(wired.matches('\n').count(), wired.matches("\r\n").count());
        }
        assert_eq!(original.contains('\t'), wired.contains("\n\t\"hooks\""));
        assert_eq!(fleet.belfry("setup --no-tmux").ok().stdout, "nothing to change\n");
        fleet.belfry("uninstall --yes").ok();
        assert!(fleet.path(CLAUDE).exists());
        assert_eq!(fleet.read(CLAUDE), original);
    }
}

#[test]
fn uninstall_keeps_what_was_added_since_with_or_without_the_state_folder() {
    let original = "// mine\r\n{\r\n\t\"model\": \"opus\", // the best\r\n\t\"env\": {}\r\n}";
    for state_is_lost in [false, true] {
        let fleet = with("claude codex");
        let config = "# mine\r\nmodel = 'o3'\r\n";
        for (path, text) in
            [(CLAUDE, original), (CODEX_CONFIG, config), (TMUX, "set -g mouse on\n")]
        {
            fleet.write(path, text);
        }
        fleet.belfry("setup --yes").ok();
        fleet.write(CLAUDE, fleet.read(CLAUDE).replace("opus", "sonnet"));
        fleet.write(CODEX_CONFIG, fleet.read(CODEX_CONFIG) + "[projects.x]\r\n");
        fleet.write(TMUX, fleet.read(TMUX) + "set -g status off\n");
        if state_is_lost {
            fs::remove_dir_all(fleet.state()).unwrap();
        }
        fleet.belfry("uninstall --yes").ok();
        assert_eq!(fleet.read(CLAUDE), original.replace("opus", "sonnet"));
        assert_eq!(fleet.read(CODEX_CONFIG), format!("{config}[projects.x]\r\n"));
        assert_eq!(fleet.read(TMUX), "set -g mouse on\nset -g status off\n");
    }
}

#[test]
fn the_users_hooks_and_comments_outlast_ours_even_in_the_same_group() {
    let fleet = with("claude");
    let theirs: Value = serde_json::from_str(USERS_HOOK).unwrap();
    fleet.belfry("setup --yes").ok();
    edit(&fleet, CLAUDE, |settings| {
        let shared = settings["hooks"]["Stop"][0]["hooks"].as_array_mut().unwrap();
        shared.push(theirs["hooks"][0].clone());
    });
    let commented = fleet.read(CLAUDE).replace("\"PreCompact\": [", "\"PreCompact\": [\n// why\n");
    fleet.write(CLAUDE, commented);
    fleet.belfry("uninstall --yes").ok();
    assert!(fleet.read(CLAUDE).contains("// why"));
    fleet.write(CLAUDE, fleet.read(CLAUDE).replace("// why", ""));
    assert_eq!(parsed(&fleet, CLAUDE), json!({"hooks": {"Stop": [theirs], "PreCompact": []}}));
}

#[test]
fn a_file_that_cannot_be_parsed_is_untouched_and_stops_no_other() {
    let broken: [&[u8]; 7] = [
        b"{\"model\": \"opus\", \"env\": {\"A\": ",
        b"{\"model\": \"opus\" \"env\": {}}",
        b"[]",
        b"{\"hooks\": []}",
        b"{\"hooks\": {\"Stop\": \"say\"}}",
        b"{\"model\": \"caf\xe9\"}",
        b"\xff\xfe{\0}\0",
    ];
    let fleet = with("claude gemini");
    for bytes in broken {
        let path = fleet.write(CLAUDE, bytes);
        let run = fleet.belfry("setup --yes").exits(1);
        assert!(run.stderr.contains(&format!("error: {}: ", path.display())), "{}", run.stderr);
        assert!(run.stderr.contains("hook claude"), "{}", run.stderr);
        assert!(fleet.read(GEMINI).contains("hook gemini"));
        fleet.belfry("uninstall --yes").ok();
        assert_eq!(fs::read(path).unwrap(), bytes);
    }
}

#[test]
fn uninstall_refuses_a_file_that_was_broken_since() {
    let fleet = with("claude gemini");
    fleet.belfry("setup --yes").ok();
    let truncated = fleet.read(CLAUDE)[..300].to_owned();
    fleet.write(CLAUDE, &truncated);
    assert!(fleet.belfry("uninstall --yes").exits(1).stderr.contains("settings.json: "));
    assert_eq!(fleet.read(CLAUDE), truncated);
    assert!(!fleet.path(GEMINI).exists());
}

#[test]
fn links_and_the_mode_survive_and_a_private_backup_is_kept() {
    let fleet = with("claude");
    let original = "{\"model\": \"opus\"}\n";
    let real = fleet.write("home/dotfiles/claude.json", original);
    fleet.chmod(&real, 0o640);
    symlink("claude.json", fleet.path("home/dotfiles/current")).unwrap();
    symlink("../dotfiles/current", fleet.folder("home/.claude").join("settings.json")).unwrap();
    let mode = |path: &std::path::Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;

    let said = fleet.belfry("setup --yes --no-tmux").ok().stdout;
    let backup = said.split_once("(backup: ").unwrap().1.split_once(')').unwrap().0;
    assert_eq!((fleet.read(backup).as_str(), mode(backup.as_ref())), (original, 0o600));
    assert!(fleet.read(&real).contains("hook claude"));
    fleet.belfry("uninstall --yes").ok();
    assert_eq!((fleet.read(&real).as_str(), mode(&real)), (original, 0o640));
    assert!(fleet.path(CLAUDE).is_symlink() && fleet.path("home/dotfiles/current").is_symlink());
}

#[test]
fn a_read_only_file_or_folder_gives_a_snippet_to_paste() {
    let fleet = TestFleet::unprivileged();
    install(&fleet, "claude codex gemini");
    fleet.chmod(fleet.write(CLAUDE, "{}"), 0o444);
    fleet.chmod(fleet.folder("home/.gemini"), 0o555);
    let run = fleet.belfry("setup --yes").exits(1);
    for part in ["is read-only", "hook claude", "Permission denied", "hook gemini", "2 changes"] {
        assert!(run.stderr.contains(part), "{part} in {}", run.stderr);
    }
    assert_eq!(fleet.read(CLAUDE), "{}");
    assert!(fleet.read(CODEX).contains("hook codex"));
}

#[test]
fn entries_follow_the_binary_wherever_it_moves_and_whatever_it_is_called() {
    let fleet = with("claude opencode");
    let original = "{ \"model\": \"opus\" }";
    fleet.write(CLAUDE, original);
    let renamed = copy_binary(&fleet, "old/belfry-0.1");
    fleet.sh(&format!("{renamed} setup --yes")).ok();
    assert!(fleet.read(CLAUDE).contains("old/belfry-0.1 hook claude"));
    fs::remove_dir_all(fleet.path("old")).unwrap();
    fleet.belfry("setup --yes").ok();
    for (path, count) in [(CLAUDE, 16), (OPENCODE, 1), (TMUX, 1)] {
        assert_eq!(fleet.read(path).matches("/bin/belfry").count(), count, "{path}");
        assert!(!fleet.read(path).contains("belfry-0.1"), "{path}");
    }
    fleet.belfry("uninstall --yes").ok();
    assert_eq!(fleet.read(CLAUDE), original);
}

#[test]
fn entries_written_by_hand_are_adopted_once_and_keep_their_timeout() {
    let fleet = with("claude");
    let ours =
        json!({"hooks": [{"type": "command", "command": "belfry hook claude", "timeout": 9}]});
    fleet.write(CLAUDE, json!({"hooks": {"Stop": [ours, ours]}}).to_string());
    fleet.belfry("setup --yes").ok();
    assert_eq!(fleet.read(CLAUDE).matches("/bin/belfry hook claude").count(), 16);
    assert_eq!(parsed(&fleet, CLAUDE)["hooks"]["Stop"].as_array().unwrap().len(), 1);
    assert_eq!(handler(&fleet, CLAUDE, "Stop")["timeout"], 9);
}

#[test]
fn a_path_full_of_quotes_runs_from_a_shell_and_from_tmux() {
    let fleet = with("claude");
    let odd = "it's a \"$HOME\" #{x} ~`id`;\\é/belfry";
    let binary = copy_binary(&fleet, odd);
    fleet.sh(&format!("{binary} setup --yes")).ok();
    fleet.program(odd, r#"echo "$@" >>"$HOME/called""#);
    fleet.sh(handler(&fleet, CLAUDE, "Stop")["command"].as_str().unwrap()).ok();
    let _server = fleet.server();
    eventually_eq(|| fleet.read("home/called"), "hook claude\nstart\n");
}

#[test]
fn an_older_release_gets_only_the_events_it_knows_also_after_a_downgrade() {
    let fleet = with("claude");
    fleet.belfry("setup --yes").ok();
    fleet.program("bin/claude", "echo '2.1.80 (Claude Code)'");
    fleet.program("bin/gemini", "echo 0.9.0");
    let run = fleet.belfry("setup --yes").ok();
    assert!(run.stderr.contains("events: Interrupt, CwdChanged, FileChanged"), "{}", run.stderr);
    assert!(run.stderr.contains("Gemini CLI 0.9.0 is too old"), "{}", run.stderr);
    assert!(
        events(&fleet, CLAUDE)
            .ends_with("StopFailure SubagentStart SubagentStop PreCompact PostCompact")
    );
    assert!(!fleet.path(GEMINI).exists());
}

#[test]
fn a_cli_that_hangs_or_fails_gets_the_oldest_events_and_loses_none() {
    let fleet = with("codex");
    fleet.belfry("setup --yes").ok();
    let wired = fleet.read(CODEX);
    fleet.program("bin/claude", "exec sleep 600");
    fleet.program("bin/codex", "echo 'node 99.0.0 crashed'; exit 1");
    let run = fleet.belfry("setup --yes").ok();
    assert!(run.stderr.contains("no answer within"), "{}", run.stderr);
    assert_eq!(
        events(&fleet, CLAUDE),
        "SessionStart SessionEnd UserPromptSubmit PreToolUse PostToolUse Stop SubagentStop PreCompact"
    );
    assert_eq!(fleet.read(CODEX), wired);
}

#[test]
fn each_agents_own_variable_moves_its_files_and_uninstall_remembers_where() {
    let fleet = with("claude codex gemini opencode");
    let places = [
        ("CLAUDE_CONFIG_DIR", "settings.json"),
        ("CODEX_HOME", "hooks.json"),
        ("GEMINI_CLI_HOME", ".gemini/settings.json"),
        ("XDG_CONFIG_HOME", "opencode/plugins/belfry.ts"),
    ];
    let setup = fleet.belfry("setup --yes --no-tmux");
    places.iter().fold(setup, |setup, (name, _)| setup.env(name, fleet.path(name))).ok();
    assert_eq!(home_files(&fleet), ".\n");
    let exist = || places.map(|(name, file)| fleet.path(name).join(file).exists());
    assert_eq!(exist(), [true; 4]);
    fleet.belfry("uninstall --yes").ok();
    assert_eq!(exist(), [false; 4]);
}

#[test]
fn codex_gets_a_title_and_writable_folders_but_no_trust() {
    let fleet = with("codex");
    let run = fleet.belfry("setup --yes").ok();
    let roots = [fleet.state().join("incoming"), fleet.signals()];
    assert_eq!(
        codex_config(&fleet),
        json!({"sandbox_workspace_write": {"writable_roots": roots},
            "tui": {"terminal_title": ["activity", "run-state", "thread-id"]}})
    );
    assert!(roots.iter().all(|root| root.is_dir()));
    assert!(run.stdout.contains("Hooks need review"));
}

#[test]
fn codex_keeps_the_users_own_items_even_those_that_belfry_would_add() {
    let fleet = with("codex");
    let signals = fleet.signals().display().to_string();
    let original = format!(
        "\u{feff}tui.terminal_title = ['project'] # mine\r\n\
         [sandbox_workspace_write]\r\nwritable_roots = [\r\n\t'{signals}',\r\n]\r\n# end"
    );
    fleet.write(CODEX_CONFIG, &original);
    fleet.belfry("setup --yes").ok();
    assert_eq!(codex_config(&fleet)["tui"]["terminal_title"], json!(["project", "thread-id"]));
    assert_eq!(fleet.read(CODEX_CONFIG).matches(&signals).count(), 1);
    fleet.write(CODEX_CONFIG, fleet.read(CODEX_CONFIG) + "ed");
    fleet.belfry("uninstall --yes").ok();
    assert_eq!(fleet.read(CODEX_CONFIG), original + "ed");
}

#[test]
fn a_moved_signal_folder_replaces_the_old_writable_root() {
    let fleet = with("codex");
    fleet.belfry("setup --yes").ok();
    fleet.settings("orch_dir = '~/elsewhere'");
    fleet.belfry("setup --yes").ok();
    let roots = [fleet.state().join("incoming"), fleet.path("home/elsewhere/completion-signals")];
    assert_eq!(codex_config(&fleet)["sandbox_workspace_write"]["writable_roots"], json!(roots));
}

#[test]
fn the_users_codex_hooks_keep_the_positions_that_their_trust_is_keyed_on() {
    let fleet = with("codex");
    let theirs: Value = serde_json::from_str(USERS_HOOK).unwrap();
    fleet.write(CODEX, json!({"hooks": {"Stop": [theirs]}}).to_string());
    fleet.belfry("setup --yes").ok();
    edit(&fleet, CODEX, |file| file["hooks"]["Stop"].as_array_mut().unwrap().push(theirs.clone()));
    fleet.belfry("uninstall --yes").ok();
    assert_eq!(parsed(&fleet, CODEX), json!({"hooks": {"Stop": [theirs, {"hooks": []}, theirs]}}));
}

#[test]
fn another_plugin_of_the_same_name_is_left_alone() {
    let fleet = with("opencode");
    fleet.write(OPENCODE, "export const Mine = 1;\n");
    assert!(fleet.belfry("setup --yes").exits(1).stderr.contains("is not belfry's plugin"));
    fleet.belfry("uninstall --yes").ok();
    assert_eq!(fleet.read(OPENCODE), "export const Mine = 1;\n");
}

#[test]
fn setup_starts_belfry_now_and_in_the_next_server_and_uninstall_stops_both() {
    let fleet = TestFleet::new();
    fleet.write(TMUX, "set -g mouse on");
    let first = fleet.server();
    let before = first.configuration();
    first.belfry("setup --yes").ok();
    assert!(fleet.monitor().is_some());
    let second = fleet.server_named("second");
    for server in [&first, &second] {
        eventually_shows(|| server.tmux("show -gv status-right"), "@belfry-status");
    }
    assert_eq!(first.belfry("setup").ok().stdout, "nothing to change\n");

    fleet.belfry("uninstall --yes").ok();
    assert_eq!(fleet.read(TMUX), "set -g mouse on");
    assert_eq!(first.configuration(), before);
    assert!(!second.tmux("show -gv status-right").contains("belfry"));
    eventually_eq(|| fleet.monitor(), None);
}

#[test]
fn the_line_goes_into_the_file_that_tmux_reads() {
    let fleet = TestFleet::new();
    let conf = fleet.write("home/.config/tmux/tmux.conf", "set -g mouse on\n");
    fleet.belfry("setup --yes").ok();
    assert!(fleet.read(conf).contains("belfry start"));
    assert!(!fleet.path(TMUX).exists());
}

#[test]
fn no_line_is_added_where_tpm_or_the_user_loads_belfry() {
    let fleet = TestFleet::new();
    fleet.write("home/tmux.d/plugins.conf", "set -g @plugin 'someone/belfry'\n");
    for conf in ["run-shell 'belfry start'\n", "source-file -q ~/tmux.d/*.conf\n"] {
        fleet.write(TMUX, conf);
        assert!(fleet.belfry("setup --yes").ok().stderr.contains("loads belfry already"));
        assert!(fleet.belfry("uninstall --yes").ok().stderr.contains("still loads belfry"));
        assert_eq!(fleet.read(TMUX), conf);
    }
}

#[test]
fn with_oh_my_tmux_the_line_goes_above_the_shell_code_in_the_local_file() {
    let fleet = TestFleet::new();
    let polyglot = "# : << 'EOF'\nset -g mouse on\n# EOF\n# \"$@\"\n";
    fleet.write(TMUX, polyglot);
    let local = fleet.write("home/.tmux.conf.local", polyglot);
    fleet.belfry("setup --yes").ok();
    assert_eq!(fleet.read(TMUX), polyglot);
    assert!(fleet.read(local).contains("belfry setup\n# EOF\n"));
}
