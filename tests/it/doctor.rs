//! `doctor`: each test breaks one link of a sound set-up, and reads the finding and its fix.

use std::fs;

use crate::setup::{CLAUDE, CODEX, CODEX_CONFIG, GEMINI, OPENCODE, edit, install, parsed, with};
use crate::support::*;

/// The checks as `status area/name: message => fix`. The exit status must agree with them.
#[track_caller]
pub fn findings(doctor: Cmd) -> Vec<String> {
    let run = doctor.arg("--json").run();
    let report = run.json();
    let checks = report["checks"].as_array().unwrap();
    let sound = checks.iter().all(|check| check["status"] != "fail");
    assert_eq!((run.status == 0, &report["ok"]), (sound, &json!(sound)), "{report}");
    let line = |check: &Value| {
        let [status, area, name, message, fix] = ["status", "area", "name", "message", "fix"]
            .map(|field| check[field].as_str().unwrap_or_default());
        assert_eq!(fix.is_empty(), matches!(status, "ok" | "skipped"), "{check}");
        format!("{status} {area}/{name}: {message} => {fix}")
    };
    checks.iter().map(line).collect()
}

/// Asserts that one finding has all these parts.
#[track_caller]
pub fn finds(doctor: Cmd, parts: &[&str]) {
    let all = findings(doctor);
    let found = all.iter().any(|line| parts.iter().all(|part| line.contains(part)));
    assert!(found, "{parts:?} in {all:#?}");
}

#[track_caller]
pub fn passes(doctor: Cmd) {
    let all = findings(doctor);
    assert!(!all.iter().any(|line| line.starts_with("fail")), "{all:#?}");
}

pub fn wired(agents: &str) -> TestFleet {
    let fleet = with(agents);
    fleet.belfry("setup --yes").ok();
    fleet
}

/// Records trust in each hook as Codex does when the user accepts them.
pub fn trust(fleet: &TestFleet) {
    use sha2::{Digest, Sha256};

    let mut config = fleet.read(CODEX_CONFIG);
    for (event, groups) in parsed(fleet, CODEX)["hooks"].as_object().unwrap() {
        let snake = |c: char| if c.is_uppercase() { format!("_{c}") } else { c.into() };
        let event = event.chars().map(snake).collect::<String>()[1..].to_lowercase();
        let command = &groups[0]["hooks"][0]["command"];
        let identity = format!(
            r#"{{"event_name":"{event}","hooks":[{{"async":false,"command":{command},"timeout":3,"type":"command"}}]}}"#
        );
        let hash: String = Sha256::digest(identity).iter().map(|b| format!("{b:02x}")).collect();
        config += &format!(
            "[hooks.state.\"{}:{event}:0:0\"]\ntrusted_hash = \"sha256:{hash}\"\n",
            fleet.path(CODEX).display()
        );
    }
    fleet.write(CODEX_CONFIG, config);
}

/// Runs a program that belfry takes for this agent, and that runs `script` once `home/go` exists.
fn run_agent<'a>(fleet: &TestFleet, server: &Server<'a>, kind: &str, script: &str) -> Pane<'a> {
    let body = format!("until [ -e ~/go ]; do sleep 0.05; done\n{script}\nread -r _");
    let program = fleet.program(format!("agents/{kind}"), &body);
    let pane = server.window("worker");
    pane.execute(&quote(program));
    fleet.await_agent("worker", json!({"kind": kind}));
    pane
}

#[test]
fn a_sound_set_up_passes_and_an_agent_that_is_not_installed_is_no_fault() {
    let fleet = with("claude codex opencode");
    let server = fleet.server();
    server.belfry("setup --yes").ok();
    trust(&fleet);
    let text = server.belfry("doctor").ok().stdout;
    let tmux = server.tmux("-V");
    let text = text.replace(fleet.path("").to_str().unwrap(), "/").replace(&tmux, "tmux V");
    let uid = server.socket.parent().unwrap().file_name().unwrap().to_str().unwrap();
    insta::assert_snapshot!(text.replace(uid, "tmux-UID"), @"
    belfry
      ok       settings  the defaults, as there is no /home/.config/belfry/config.toml
      ok       rules     the built-in profiles
      ok       state     /home/state
      ok       signals   /home/.orch/completion-signals
      ok       monitor   it answers
    tmux
      ok       version   tmux V
      ok       startup   /home/.tmux.conf loads belfry
      ok       plugin    loaded in /tmux-UID/default
      ok       segment   it is in the status line
      ok       bells     tmux passes them on
      tip      focus     focus-events is off, so a pane counts as seen while you are in another app
                         fix: add `set -g focus-events on` to tmux.conf
    claude
      ok       version   Claude Code 2.1.358
      ok       hooks     /home/.claude/settings.json
      tip      events    none has come yet
                         fix: give claude a prompt in tmux
    codex
      ok       version   Codex 0.177.3
      ok       title     it has the thread id
      ok       sandbox   it can drop mail and signals
      ok       trust     you have trusted the hooks
      ok       hooks     /home/.codex/hooks.json
      tip      events    none has come yet
                         fix: give codex a prompt in tmux
    opencode
      ok       version   opencode 1.19.5
      ok       hooks     /home/.config/opencode/plugins/belfry.ts
      tip      events    none has come yet
                         fix: give opencode a prompt in tmux
    not installed: cline, copilot, gemini, kilo, pi, qwen
    ");
}

#[test]
fn before_setup_it_names_setup_and_start() {
    let fleet = with("claude opencode");
    let server = fleet.server();
    finds(server.belfry("doctor"), &["fail tmux/plugin", "belfry start"]);
    finds(server.belfry("doctor"), &["fail belfry/monitor", "belfry start"]);
    finds(server.belfry("doctor"), &["fail claude/hooks", "belfry setup"]);
    finds(server.belfry("doctor"), &["fail opencode/hooks", "belfry setup"]);
    assert!(server.belfry("doctor").exits(1).stderr.contains("4 checks failed"));
}

#[test]
fn no_server_is_a_tip_but_a_missing_old_or_unreachable_tmux_is_a_fault() {
    let fleet = wired("gemini");
    passes(fleet.belfry("doctor"));
    finds(fleet.belfry("doctor --socket nowhere"), &["fail tmux/server", "nowhere"]);
    fleet.program("bin/tmux", "echo 'tmux 3.1c'");
    finds(fleet.belfry("doctor"), &["fail tmux/version", "3.1c is too old"]);
    let belfry = fleet.command(fleet.path("bin/belfry")).env("PATH", fleet.home());
    finds(belfry.arg("doctor"), &["fail tmux/version", "not installed"]);
}

#[test]
fn each_tmux_option_that_hides_the_segment_or_the_bells_is_named_and_its_fix_works() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    for (command, finding) in [
        ("set -g status off", "fail tmux/segment: status is off,"),
        ("set -t main status off", "fail tmux/segment: status is off in session main"),
        ("set -g status-interval 0", "tip tmux/interval"),
        ("set -gw monitor-bell off", "fail tmux/bells: monitor-bell"),
        ("set -w -t main: monitor-bell off", "tip tmux/bells: monitor-bell is off in window"),
        ("set -g bell-action none", "fail tmux/bells: bell-action is none"),
        ("set -t main bell-action other", "tip tmux/bells: bell-action is other in session"),
        ("set-hook -t main alert-bell 'display x'", "fail tmux/bells: session main has an alert"),
    ] {
        server.tmux(command);
        let found =
            || findings(server.belfry("doctor")).into_iter().find(|f| f.starts_with(finding));
        let line = found().unwrap_or_else(|| panic!("{command} went unnoticed"));
        fleet.sh(line.split_once("run `").unwrap().1.split_once('`').unwrap().0).ok();
        assert_eq!(found(), None);
    }
    passes(server.belfry("doctor"));
}

#[test]
fn a_status_line_without_the_segment_is_reported_also_in_one_session() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    server.tmux("set -t main @belfry-auto-status off ; set -t main status-right theme");
    finds(server.belfry("doctor"), &["fail tmux/segment: session main", "#{E:@belfry-status}"]);
    server.tmux("set -g @belfry-auto-status off ';' set -g status-right theme");
    finds(server.belfry("doctor"), &["fail tmux/segment: the segment is not in"]);
}

#[test]
fn a_suspended_monitor_is_reported() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    fleet.monitor().unwrap().signal(rustix::process::Signal::STOP);
    finds(server.belfry("doctor"), &["fail belfry/monitor", "does not answer"]);
}

#[test]
fn bad_settings_rules_and_status_files_are_named_and_stop_no_other_check() {
    let fleet = wired("claude");
    fleet.write("home/runtime/agent_status/a.status.json", "{");
    finds(fleet.belfry("doctor"), &["fail belfry/warning", "a.status.json"]);
    fleet.settings("silence = 'soon'");
    fleet.write("home/.config/belfry/agents/mine.toml", "[proces]");
    finds(fleet.belfry("doctor"), &["fail belfry/settings", "line 1", "silence"]);
    finds(fleet.belfry("doctor"), &["fail belfry/rules", "mine.toml", "proces"]);
    finds(fleet.belfry("doctor"), &["ok claude/hooks"]);
}

#[test]
fn folders_that_are_closed_to_the_user_or_open_to_others_are_reported() {
    let fleet = TestFleet::unprivileged();
    install(&fleet, "codex");
    fleet.belfry("setup --yes").ok();
    fleet.chmod(fleet.signals(), 0o500);
    finds(fleet.belfry("doctor"), &["fail belfry/signals", "chmod u+rwx"]);
    for (mode, part) in [(0o755, "chmod 700"), (0o500, "chmod u+rwx"), (0, "permissions")] {
        fleet.chmod(fleet.state(), mode);
        finds(fleet.belfry("doctor"), &["fail belfry/state", part]);
    }
}

#[test]
fn a_binary_that_has_gone_is_reported_wherever_it_is_called() {
    let fleet = wired("claude opencode");
    for path in [CLAUDE, OPENCODE, "home/.tmux.conf"] {
        fleet.write(path, fleet.read(path).replace("/bin/belfry", "/gone/belfry"));
    }
    for check in ["fail claude/hooks", "fail opencode/hooks", "fail tmux/startup"] {
        finds(fleet.belfry("doctor"), &[check, "/gone/belfry, which does not exist"]);
    }
    fleet.belfry("setup --yes").ok();
    passes(fleet.belfry("doctor"));
}

#[test]
fn missing_events_and_those_that_a_downgrade_does_not_know_are_named() {
    let fleet = wired("claude");
    edit(&fleet, CLAUDE, |settings| settings["hooks"]["Stop"] = json!([]));
    finds(fleet.belfry("doctor"), &["fail claude/hooks: no hook for Stop =>"]);
    fleet.program("bin/claude", "echo 2.1.100");
    finds(fleet.belfry("doctor"), &["fail claude/hooks", "not known to have Interrupt"]);
}

#[test]
fn hooks_that_are_switched_off_are_reported_with_the_switch() {
    let fleet = wired("claude codex gemini");
    edit(&fleet, CLAUDE, |settings| settings["disableAllHooks"] = json!(true));
    finds(fleet.belfry("doctor"), &["fail claude/hooks: disableAllHooks"]);
    for (config, name) in
        [(json!({"enabled": false}), "enabled"), (json!({"disabled": ["belfry"]}), "disabled")]
    {
        edit(&fleet, GEMINI, |settings| settings["hooksConfig"] = config);
        finds(fleet.belfry("doctor"), &[&format!("fail gemini/hooks: hooksConfig.{name}")]);
    }
    trust(&fleet);
    fleet.write(
        CODEX_CONFIG,
        fleet.read(CODEX_CONFIG) + "enabled = false\n[features]\nhooks = false",
    );
    finds(fleet.belfry("doctor"), &["fail codex/hooks: features.hooks"]);
    finds(fleet.belfry("doctor"), &["fail codex/trust", "PostModelRequest are turned off"]);
}

#[test]
fn json_that_the_agent_itself_would_not_read_is_reported() {
    let fleet = wired("claude gemini");
    for path in [CLAUDE, GEMINI] {
        fleet.write(path, format!("// mine\n{}", fleet.read(path)));
    }
    finds(fleet.belfry("doctor"), &["fail claude/hooks", "with comments"]);
    finds(fleet.belfry("doctor"), &["ok gemini/hooks"]);
    fleet.write(GEMINI, "{\"hooks\": ");
    finds(fleet.belfry("doctor"), &["fail gemini/hooks", "settings.json: "]);
}

#[test]
fn codex_needs_trust_in_the_hooks_as_they_are_now_a_title_and_its_roots() {
    let fleet = wired("codex");
    finds(fleet.belfry("doctor"), &["fail codex/trust", "Hooks need review"]);
    trust(&fleet);
    passes(fleet.belfry("doctor"));
    edit(&fleet, CODEX, |file| file["hooks"]["Stop"][0]["hooks"][0]["timeout"] = json!(2));
    finds(fleet.belfry("doctor"), &["fail codex/trust", "hooks for Stop until"]);
    fs::remove_dir(fleet.signals()).unwrap();
    finds(fleet.belfry("doctor"), &["fail codex/sandbox", "completion-signals does not exist"]);
    fleet.write(CODEX_CONFIG, "");
    finds(fleet.belfry("doctor"), &["fail codex/title", "thread-id"]);
    finds(fleet.belfry("doctor"), &["fail codex/sandbox", "cannot write", "incoming"]);
}

#[test]
fn a_running_codex_that_was_never_heard_from_leads_to_the_trust_step() {
    let fleet = wired("codex");
    let server = fleet.server().with_belfry();
    let _pane = run_agent(&fleet, &server, "codex", "");
    let parts = ["fail codex/events", "worker is running, but no event has come", "need review"];
    finds(server.belfry("doctor"), &parts);
    assert!(!fleet.read(CODEX_CONFIG).contains("trust"));
}

#[test]
fn the_last_event_is_shown_once_the_installed_hook_has_run() {
    let fleet = wired("claude");
    let server = fleet.server().with_belfry();
    let hook = parsed(&fleet, CLAUDE)["hooks"]["Stop"][0]["hooks"][0]["command"].clone();
    let event = json!({"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": "go"});
    let script = format!("echo '{event}' | {}", hook.as_str().unwrap());
    let _pane = run_agent(&fleet, &server, "claude", &script);
    finds(server.belfry("doctor"), &["fail claude/events", "no event has come"]);
    fleet.write("home/go", "");
    fleet.await_agent("worker", json!({"basis": "hook"}));
    finds(server.belfry("doctor"), &["ok claude/events: the last was UserPromptSubmit"]);
    passes(server.belfry("doctor"));
}
