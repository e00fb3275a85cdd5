//! CLIs that are old, many, or not there at all.

use super::*;
use crate::doctor::finds;

#[test]
fn an_old_release_is_named_with_what_is_lost_and_what_becomes_of_mail() {
    for (kind, release, parts) in [
        ("claude", "2.1.80", ["interrupts, waking; mail is then held", "2.1.337"]),
        ("claude", "2.1.100", ["for word of interrupts; mail is not affected", "2.1.337"]),
        ("codex", "0.148.0", ["waking; mail is then held", "0.172.0"]),
        ("gemini", "0.9.0", ["for hooks, so its mail is held", "0.27.0"]),
    ] {
        let fleet = TestFleet::new();
        fleet.program(format!("bin/{kind}"), &format!("echo {release}"));
        fleet.belfry("setup --yes").ok();
        let (check, old) = (format!("tip {kind}/version"), format!("{release} is too old"));
        finds(fleet.belfry("doctor"), &[&check, &old, parts[0], parts[1]]);
    }
}

#[test]
fn clis_that_are_not_installed_get_one_line_in_all_and_keep_their_checks_in_json() {
    let fleet = with("claude");
    let setup = fleet.belfry("setup --yes").ok();
    assert!(!(setup.stdout + &setup.stderr).to_lowercase().contains("codex"));
    let text = fleet.belfry("doctor").ok().stdout;
    let names_one =
        |line: &&str| ["codex", "gemini"].iter().any(|it| line.to_lowercase().contains(it));
    let lines = Vec::from_iter(text.lines().filter(names_one));
    assert!(matches!(lines[..], [line] if line.starts_with("not installed: ")), "{text}");
    assert!(lines[0].contains("codex") && lines[0].contains("gemini"));
    finds(fleet.belfry("doctor"), &["skipped codex/version: Codex is not installed"]);
}

#[test]
fn only_clis_whose_release_matters_are_started_each_once_and_all_at_the_same_time() {
    let fleet = TestFleet::new();
    fleet.write("home/.config/belfry/agents/plain.toml", "process.names = ['plain']");
    // None answers until three have been started.
    let script = "basename \"$0\" >>~/started
        until [ $(wc -l <~/started) -ge 3 ]; do sleep 0.05; done; echo 9.0.0";
    for kind in ["claude", "codex", "gemini", "opencode", "plain"] {
        fleet.program(format!("bin/{kind}"), script);
    }
    let started = || fleet.sh("sort started | xargs; rm started").ok().line();
    assert_eq!(fleet.belfry("setup --yes").ok().stderr, "");
    assert_eq!(started(), "claude codex gemini");
    finds(fleet.belfry("doctor"), &["ok claude/version: Claude Code 9.0.0"]);
    assert_eq!(started(), "claude codex gemini opencode");
}
