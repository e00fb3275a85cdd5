//! The way that macOS watches files, which `BELFRY_PORTABLE=1` selects on Linux.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Instant;

use crate::support::*;

const WATCH: &str = "exec belfry watch";

/// Runs the monitor on the portable path, by shell code that ends in running it.
fn watch<'a>(fleet: &'a TestFleet, script: &str) -> Running<'a> {
    let watch = fleet.sh(script);
    let watch = watch.env("BELFRY_PORTABLE", "1").env("BELFRY_POLL", "0").spawn();
    eventually_eq(|| fleet.monitor(), Some(watch.process()));
    eventually_eq(|| fleet.list()["monitor"].take(), "running");
    watch
}

/// As the kernel tells it.
fn is_watched(monitor: Process, folder: &Path) -> bool {
    let inode = format!(" ino:{:x} ", folder.metadata().unwrap().ino());
    let files = fs::read_dir(format!("/proc/{}/fdinfo", monitor.number())).unwrap();
    let mut details = files.flatten().flat_map(|file| fs::read_to_string(file.path()));
    details
        .any(|text| text.lines().any(|line| line.starts_with("inotify") && line.contains(&inode)))
}

#[test]
fn neither_the_home_folder_nor_a_project_is_watched_yet_what_appears_in_them_shows() {
    let fleet = TestFleet::new();
    let project = fleet.folder("shop");
    fleet.settings(&format!("projects = [{project:?}]"));
    let watch = watch(&fleet, WATCH);

    fleet.replace(fleet.signals().join("other.json"), r#"{"agent_id": "other"}"#);
    let own_files = project.join("runtime/agent_status");
    fleet.write(own_files.join("a.status.json"), r#"{"agent_id": "a", "status": "BLOCKED"}"#);

    fleet.await_agent("other", json!({"state": "done"}));
    fleet.await_agent("a", json!({"state": "waiting"}));
    let folders = [fleet.home(), project, own_files, fleet.signals()];
    let look = || folders.each_ref().map(|folder| is_watched(watch.process(), folder));
    eventually_eq(look, [false, false, true, true]);
}

#[test]
fn a_monitor_beside_a_printing_shell_starts_neither_ps_nor_tmux() {
    let fleet = TestFleet::new();
    let shim = fleet.tmux_shim();
    fleet.program("bin/ps", "echo >>~/listings");
    // A file in the home folder is looked at once a second, so each change takes a tick to show.
    let file = fleet.path("home/a.status.json");
    let tick = |number: usize| {
        let text = format!("step {number}");
        let status = json!({"agent_id": "a", "status": "IDLE_AWAKE", "current_task": text});
        fleet.write(&file, status.to_string());
        eventually_shows(|| fleet.read(fleet.state().join("snapshot.json")), &text);
    };
    fleet.settings(&format!("status_files = [{file:?}]"));
    let _watch = watch(&fleet, WATCH);
    let tmux = fleet.server().with_belfry();
    let shell = tmux.shell("build");
    shell.execute("while sleep 0.1; do echo more; done &");
    (0..2).for_each(tick);

    let (calls, start) = (shim.calls(), Instant::now());
    (2..10).for_each(tick);

    // Beside the rescan, only what was left to do about the new window calls tmux.
    let (calls, rescans) = (shim.calls() - calls, 1 + start.elapsed().as_secs() as usize / 30);
    assert!(calls <= rescans + 2, "{calls} calls");
    // No hook tells of this, so it is found only by looking into the pane that prints.
    let _agent = shell.launch(&fleet.stand_in("cli/claude"));
    fleet.await_agent("build", json!({"kind": "claude"}));
    assert_eq!(fleet.read("home/listings"), "");
}

#[test]
fn the_monitor_raises_its_limit_on_open_files_as_far_as_it_may() {
    let fleet = TestFleet::new();
    let watch = watch(&fleet, &format!("ulimit -Sn 256 && ulimit -Hn 900 && {WATCH}"));

    let limits = fleet.read(format!("/proc/{}/limits", watch.process().number()));

    let line = limits.lines().find_map(|line| line.strip_prefix("Max open files")).unwrap();
    assert_eq!(line.split_whitespace().collect::<Vec<_>>(), ["900", "900", "files"]);
}

#[test]
fn a_monitor_that_belfry_starts_takes_the_path_that_was_asked_for() {
    for (portable, watches_home) in [("1", false), ("0", true)] {
        let fleet = TestFleet::new();
        let tmux = fleet.server();

        tmux.belfry("start").env("BELFRY_PORTABLE", portable).env("BELFRY_POLL", "0").ok();

        let monitor = fleet.monitor().unwrap();
        let folders = [fleet.state().join("doorbell"), fleet.home()];
        let look = || folders.each_ref().map(|folder| is_watched(monitor, folder));
        eventually_eq(look, [true, watches_home]);
    }
}

#[test]
fn a_monitor_that_runs_out_of_watches_says_so_and_polls() {
    let fleet = TestFleet::new();
    fleet.folder(fleet.signals());
    // This limit is that of the new user namespace alone.
    let limited = format!("echo 1 >/proc/sys/user/max_inotify_watches && {WATCH}");
    let watch = watch(&fleet, &format!("exec unshare --map-root-user sh -c '{limited}'"));
    fleet.await_warning("cannot watch files, so polling each second");
    assert!(!is_watched(watch.process(), &fleet.state().join("doorbell")));

    fleet.belfry("report blocked --agent worker").ok();

    eventually_shows(|| fleet.read(fleet.state().join("snapshot.json")), "waiting");
}
