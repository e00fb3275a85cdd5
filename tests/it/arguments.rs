//! What a script or a person does to any Unix tool's arguments and output.

#[cfg(target_os = "linux")]
use std::ffi::OsStr;
#[cfg(target_os = "linux")]
use std::os::unix::ffi::OsStrExt;

use rustix::process::Signal;

use crate::support::*;

/// With one agent, `a`, which is working.
fn fleet() -> TestFleet {
    let fleet = TestFleet::new();
    fleet.belfry("report working --agent a").ok();
    fleet
}

/// Its standard output is a pipe whose reader has gone before it starts.
fn into_closed_pipe<'a>(fleet: &'a TestFleet, line: &str) -> Cmd<'a> {
    fleet.sh(&format!("rm -f p; mkfifo p; : <p & exec >p; wait; exec belfry {line}"))
}

#[test]
fn json_is_json_before_the_command_after_it_and_twice() {
    let fleet = fleet();
    for line in [
        "",
        "list",
        "show a",
        "health",
        "recap",
        "messages",
        "messages release",
        "inbox a",
        "route",
        "send a hi",
        "wait a --until working",
        "rules test claude",
        "url list",
        "finding list",
    ] {
        for line in [format!("--json {line}"), format!("{line} --json --json")] {
            assert!(fleet.belfry(&line).ok().json().is_object(), "{line}");
        }
    }
    assert_eq!(fleet.belfry("--json send a -- --json").ok().messages()[0]["body"], "--json");
}

#[test]
fn each_odd_line_has_its_status_and_its_cause() {
    let fleet = fleet();
    for (line, status, cause) in [
        ("--json register b", 2, "'--json'"),
        ("--json health --markdown", 2, "cannot be used with"),
        ("wait a --timeout 1h --timeout=0", 4, "timed out"),
        ("wait @A --until WORKING --timeout 999999y", 0, ""),
        ("wait a --timeout -1", 2, "is not a duration"),
        ("send a hi --wait DELIVERED --timeout 0", 4, "is stored"),
        ("segment --format TMUX", 0, ""),
        ("report working --agent a --quality -1", 0, ""),
        ("report working --agent a -m one -m two", 2, "multiple times"),
        ("report working --agent a --file -", 2, "./-"),
        ("url claim example.org --agent a --file -", 2, "./-"),
        ("finding list --file -", 2, "./-"),
        ("messages --agent nobody release", 1, "nobody"),
        ("messages --since 1h release", 2, "--since"),
        ("send a --jsno", 2, "-- --jsno"),
        ("send a --jsno --", 2, "-- --jsno"),
        ("type a --froce", 2, "-- --froce"),
        ("type a -- --froce", 3, "no pane"),
        ("send a ' '", 1, "empty"),
        ("send a -", 1, "empty"),
        ("show ''", 1, "no agent"),
    ] {
        let outcome = fleet.belfry(line).exits(status);
        assert!(outcome.stderr.contains(cause), "{outcome:?}");
    }
}

#[test]
fn text_that_looks_like_an_option_is_sent_as_it_is() {
    let fleet = fleet();
    for (words, body) in [
        ("a -- --force", "--force"),
        ("-- a --help", "--help"),
        ("a -- -h", "-h"),
        ("a -1", "-1"),
        ("a ---", "---"),
        ("a '- one'", "- one"),
        ("a '--force is wrong'", "--force is wrong"),
    ] {
        assert_eq!(fleet.belfry("send --json").words(words).ok().messages()[0]["body"], body);
    }
}

#[test]
fn a_hook_takes_its_event_wherever_the_shared_options_are() {
    let fleet = TestFleet::new();
    for (count, line) in (1..).zip([
        "hook --socket gone claude",
        "hook -- claude",
        "--json hook claude",
        "--socket gone --socket=gone hook claude",
    ]) {
        let event = json!({
            "hook_event_name": "UserPromptSubmit", "session_id": format!("s{count}"), "cwd": fleet.home(),
        });
        assert_eq!(fleet.belfry(line).stdin(event.to_string()).ok().stderr, "");
        assert_eq!(fleet.list()["unbound"].as_array().unwrap().len(), count, "{line}");
    }
}

#[test]
fn a_tilde_that_the_shell_left_alone_is_the_home_folder() {
    let fleet = fleet();
    let elsewhere = fleet.folder("elsewhere");
    for (line, made) in [
        ("report idle --agent b --dir=~/status/", "status/agent-b.status.json"),
        ("url claim example.org --agent a --file=~/urls.json", "urls.json"),
    ] {
        fleet.belfry(line).current_dir(&elsewhere).ok();
        assert!(fleet.home().join(made).exists(), "{line}");
    }
    assert!(!elsewhere.join("~").exists());
}

#[test]
fn a_closed_pipe_is_silent_and_hides_no_verdict() {
    let fleet = fleet();
    fleet.belfry("report error --agent broken").ok();
    fleet.belfry("report waiting --agent asking").ok();
    for (line, status) in [
        ("--help", 0),
        ("completions zsh", 0),
        ("list", 0),
        // Nothing is ever written, so no write can fail.
        ("log --follow nobody", 0),
        ("inbox a --json --timeout 0", 4),
        ("wait a --timeout 0", 4),
        ("wait broken --json", 5),
        ("wait asking", 6),
        ("send a hi --wait delivered --timeout 0", 4),
        ("inbox a", 0),
    ] {
        let outcome = into_closed_pipe(&fleet, line).exits(status);
        assert_eq!(outcome.stderr.contains("error:"), status != 0, "{outcome:?}");
    }
    assert_eq!(column(&fleet.peek("a"), "body"), ["hi"]);
}

#[test]
#[cfg(target_os = "linux")]
fn output_that_cannot_be_written_is_a_failure_that_loses_no_mail() {
    let fleet = fleet();
    for line in ["--help", "--version", "man", "list", "log", "send a hi", "inbox a"] {
        let stderr = fleet.sh(&format!("belfry {line} >/dev/full")).exits(1).stderr;
        assert!(stderr.contains("cannot write to standard output"), "{line}: {stderr}");
        assert_eq!(stderr.contains("the mail is stored"), line == "send a hi", "{stderr}");
    }
    assert_eq!(column(&fleet.peek("a"), "body"), ["hi"]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_folder_whose_name_is_not_utf_8_works_or_is_named_as_the_fault() {
    let fleet = fleet();
    let odd = fleet.folder(OsStr::from_bytes(b"caf\xe9"));
    for line in ["register b", "report idle --agent c", "notify --completion --agent d", "list"] {
        fleet.belfry(line).current_dir(&odd).ok();
    }
    for line in ["register e --project .", "report idle --agent e --file team.json"] {
        let outcome = fleet.belfry(line).current_dir(&odd).exits(1);
        assert!(outcome.stderr.contains("has a name that is not UTF-8"), "{outcome:?}");
    }
    assert!(!odd.join("team.json").exists());

    let apart = fleet.belfry("report idle --agent apart").env("BELFRY_HOME", &odd).exits(1);
    assert!(apart.stderr.contains("BELFRY_HOME is not UTF-8"), "{apart:?}");
    assert_eq!(fleet.agent("apart"), Value::Null);
}

#[test]
fn commands_work_in_a_folder_that_has_been_deleted() {
    let fleet = fleet();
    for line in ["list", "register b", "report idle --agent a", "send a hi", "inbox a", "recap"] {
        fleet.sh(&format!("mkdir gone && cd gone && rmdir ../gone && belfry {line}")).ok();
    }
}

#[test]
fn a_signal_ends_a_waiting_command_as_it_ends_any_other() {
    let fleet = fleet();
    for (line, sign) in [("wait late", "waiting for it"), ("log --follow", "no monitor")] {
        let waiting = fleet.belfry(line).spawn();
        eventually_shows(|| waiting.stderr(), sign);
        waiting.process().signal(Signal::TERM);
        assert_eq!(waiting.finish().status, 143);
    }
}

#[test]
fn every_command_has_help_in_each_spelling_and_in_each_shell() {
    let fleet = TestFleet::new();
    let help = fleet.belfry("-h").ok().stdout;
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let commands = listed
        .take_while(|line| !line.is_empty())
        .filter_map(|line| line[2..].split(' ').next().filter(|name| !["", "help"].contains(name)));
    let commands = Vec::from_iter(commands);
    assert!(commands.contains(&"man"), "{help}");
    let scripts = ["bash", "zsh", "fish", "elvish", "powershell"]
        .map(|shell| fleet.belfry("completions").arg(shell).ok().stdout);
    for command in commands {
        for line in [format!("{command} -h"), format!("help {command}")] {
            let help = fleet.belfry(&line).ok().stdout;
            assert!(help.contains(&format!("Usage: belfry {command}")), "{line}: {help}");
        }
        assert!(scripts.iter().all(|script| script.contains(command)), "{command}");
    }
}
