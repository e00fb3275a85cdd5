//! Files and payloads that are small enough to be read, but of a shape that could cost far more.

use std::os::unix::fs::symlink;

use crate::support::*;

const TOO_MANY: &str = "400,000 values";

/// A JSON list of about this many bytes.
fn list_of(item: &str, bytes: usize) -> String {
    format!("[{}{item}]", format!("{item},").repeat(bytes / (item.len() + 1)))
}

#[test]
fn a_glob_finds_each_file_once_through_loops_of_links() {
    let fleet = TestFleet::new();
    fleet.write("home/bots/deep/scout.json", r#"{"status": "idle"}"#);
    fleet.write("home/bots/deep/broken.json", "{");
    fleet.write("elsewhere/linked.json", r#"{"status": "idle"}"#);
    symlink(fleet.path("elsewhere"), fleet.path("home/bots/out")).unwrap();
    for link in ["a", "b", "deep/c"] {
        symlink(".", fleet.path("home/bots").join(link)).unwrap();
    }

    for glob in ["**", &["*"; 30].join("/")] {
        fleet.settings(&format!("status_files = ['~/bots/{glob}/*.json']"));
        let list = fleet.capped(64, "belfry list --json").ok().json();

        let mut names = column(list["agents"].as_array().unwrap(), "name");
        names.sort();
        assert_eq!(names, ["linked", "scout"], "{glob}");
        assert_eq!(list["warnings"].as_array().unwrap().len(), 1, "{list}");
    }
}

#[test]
fn setup_ends_although_a_sourced_glob_meets_a_loop_of_links() {
    let fleet = TestFleet::new();
    fleet.write("home/.tmux.conf", "source-file ~/conf/**/*.conf\n");
    for link in ["a", "b"] {
        symlink(".", fleet.folder("home/conf").join(link)).unwrap();
    }

    assert!(fleet.capped(64, "belfry setup --dry-run").ok().stdout.contains(".tmux.conf"));
}

#[test]
fn json_with_too_many_values_is_refused_by_every_reader() {
    let fleet = TestFleet::new();
    let dense = format!(r#"{{"status": "idle", "x": {}}}"#, list_of("[0]", 4 << 20));
    let watched = [
        "home/runtime/agent_status/agent-1.status.json",
        "home/.orch/completion-signals/worker.json",
        "home/.orch/agent-registry.json",
    ];
    for path in watched {
        fleet.write(path, &dense);
    }
    let shared = fleet.write("home/shared.json", &dense);

    let _watch = fleet.capped(100, "exec belfry watch --project .").spawn();

    for command in ["url list", "finding list", "report idle --agent a"] {
        let refused = fleet.capped(100, &format!("belfry {command} --file shared.json")).exits(1);
        assert!(refused.stderr.contains(TOO_MANY), "{refused:?}");
    }
    for name in watched.map(|path| path.rsplit('/').next().unwrap()) {
        assert!(fleet.await_warning(name).contains(TOO_MANY), "{name}");
    }
    assert!(fleet.read(shared) == dense);
}

#[test]
fn the_costliest_status_files_within_the_limits_are_read() {
    let fleet = TestFleet::new();
    let nested = format!("{}0{}", r#"{"":"#.repeat(99), "}".repeat(99));
    let agents = list_of(r#"{"id": "b", "status": "idle"}"#, 200_000);
    for rest in [
        format!(r#""x": {}"#, list_of("[0]", 300_000)),
        format!(r#""x": {}"#, list_of(&nested, 480_000)),
        format!(r#""{}agents": {agents}"#, "x".repeat(1 << 20)),
    ] {
        fleet.write("home/a.json", format!(r#"{{"agents": {{"a": "idle"}}, {rest}}}"#));
        let health = fleet.capped(100, "belfry health --json a.json").ok().json();
        assert_eq!(health["agents"][0]["name"], "a", "{health}");
    }
}

#[test]
fn a_shared_file_is_not_rewritten_to_beyond_the_limits() {
    let fleet = TestFleet::new();
    let indented = format!("{{\n{}\"x\": {}", " ".repeat(1 << 20), list_of("0", 10_000));
    let full = format!("{{\"x\": {}", list_of("0", 2 * 399_980));
    for (start, limit) in [(indented, "8 MiB"), (full, TOO_MANY)] {
        let text = format!("{start}, \"findings\": []}}");
        let path = fleet.write("home/f.json", &text);

        let add = "belfry finding add --file f.json --agent a --topic t --summary s";
        let refused = fleet.capped(150, add).exits(1);

        assert!(refused.stderr.contains(limit), "{refused:?}");
        assert!(fleet.read(path) == text);
    }
}

#[test]
fn a_long_finding_is_compared_with_many_in_little_time() {
    let fleet = TestFleet::new();
    let findings = list_of(r#"{"topic": "t", "summary": "s"}"#, 1 << 20);
    fleet.write("home/f.json", format!(r#"{{"findings": {findings}}}"#));

    let add = "belfry finding add --file f.json --agent a --topic t --summary -";
    let added = fleet.capped(100, add).stdin("é".repeat(200_000)).ok().json();

    assert_eq!(added["duplicate"], false);
}

#[test]
fn settings_and_rules_that_are_too_large_are_refused_unparsed() {
    let fleet = TestFleet::new();
    let dense = format!("x = {}", list_of("[0]", 7 << 20));
    fleet.write("home/.config/belfry/agents/scribe.toml", &dense);
    assert!(fleet.capped(64, "belfry rules test scribe").exits(1).stderr.contains("256 KiB"));
    fleet.settings(&dense);
    assert!(fleet.capped(64, "belfry start").exits(1).stderr.contains("256 KiB"));
}

#[test]
fn a_hook_takes_what_it_needs_from_a_payload_of_any_shape() {
    let deep = format!("{}{}", "[".repeat(1 << 20), "]".repeat(1 << 20));
    for bulk in [list_of("0", 30 << 20), list_of("{}", 8 << 20), deep] {
        let fleet = TestFleet::new();
        let payload = format!(
            r#"{{"tool_input": {{"x": {bulk}, "command": "make"}}, "tool_name": "Bash",
                "tool_response": "\ud83d", "session_id": "s", "hook_event_name": "PreToolUse"}}"#
        );
        fleet.belfry("register lead").ok();

        let hook = fleet.capped(150, "belfry hook claude").stdin(payload).ok();

        assert_eq!(hook.stdout + &hook.stderr, "");
        assert!(fleet.sh(r#"cat "$BELFRY_HOME"/events/*"#).ok().stdout.contains("Bash: make"));
    }
}
