//! One home on several machines, and in containers. Each is a set of namespaces.

use crate::support::*;

/// Gives the namespaces a name, a machine id and a boot id, where these are not empty.
const BOOT: &str = r#"
    set -e
    [ -z "$1" ] || echo "$1" >/proc/sys/kernel/hostname || hostname "$1"
    pose() { echo "$1" >"$TMPDIR/id-$1"; [ ! -e "$2" ] || mount --bind "$TMPDIR/id-$1" "$2"; }
    [ -z "$2" ] || pose "$2" /etc/machine-id
    [ -z "$3" ] || pose "$3" /proc/sys/kernel/random/boot_id
    eval "$4"
"#;

const OTHER: [&str; 3] = ["other", "other-id", "other-boot"];

fn on<'a>(fleet: &'a TestFleet, machine: [&str; 3], script: &str) -> Cmd<'a> {
    let unshare = fleet.command("unshare").words("-Urupfm --mount-proc sh -c").arg(BOOT).arg("sh");
    machine.into_iter().fold(unshare, Cmd::arg).arg(script)
}

fn at_work(fleet: &TestFleet) -> (Server<'_>, Pane<'_>) {
    let server = fleet.server().with_belfry();
    fleet.belfry("register lead --role orchestrator").ok();
    let worker = server.agent("builder");
    worker.belfry("report working").ok();
    (server, worker)
}

#[test]
fn each_machine_has_its_own_fleet_and_keeps_it_through_a_reboot() {
    let fleet = TestFleet::new();
    let (_server, _worker) = at_work(&fleet);
    let script = "
        tmux -L other -f /dev/null new-session -d cat
        export TMUX=$(tmux -L other display-message -p '#{socket_path},#{pid},0')
        belfry start >&2; belfry spawn builder -- cat >&2; belfry send builder kept >&2
        belfry list --json";
    let there = on(&fleet, OTHER, script).ok().json();
    assert_eq!(column(there["agents"].as_array().unwrap(), "name"), ["builder"]);
    fleet.await_agent("builder", json!({"state": "working", "unread": 0}));
    assert_eq!((fleet.agents().len(), fleet.messages().len()), (2, 0));

    let rebooted = ["other", "other-id", "next-boot"];
    assert!(on(&fleet, rebooted, "belfry inbox builder").ok().stdout.contains("kept"));
}

#[test]
fn a_signal_is_left_for_the_machine_whose_agent_sent_it() {
    let fleet = TestFleet::new();
    let (_server, worker) = at_work(&fleet);
    let script =
        "belfry register builder; belfry notify --completion --agent builder --summary there";
    on(&fleet, OTHER, script).ok();
    worker.belfry("notify --type question --summary here").ok();
    assert_eq!(column(&fleet.await_mail("lead", 1), "body"), ["here"]);
    let there = on(&fleet, OTHER, "belfry inbox ADMIN --json").ok().messages();
    assert_eq!(column(&there, "body"), ["there"]);
}

#[test]
fn names_and_mail_outlast_a_reboot_that_changes_the_host_name() {
    let fleet = TestFleet::new();
    on(&fleet, OTHER, "belfry register builder; belfry send builder kept").ok();
    // Without a machine id, the name is all that there is to go by.
    let name = if std::path::Path::new("/etc/machine-id").exists() { "renamed" } else { "other" };
    let inbox = on(&fleet, [name, "other-id", "next-boot"], "belfry inbox builder").ok();
    assert!(inbox.stdout.contains("kept"));
}

#[test]
fn a_container_with_the_hosts_name_sees_its_fleet_but_judges_no_process() {
    let fleet = TestFleet::new();
    let (_server, _worker) = at_work(&fleet);
    let inside = |script| on(&fleet, ["", "", ""], script);
    assert!(inside("belfry list").ok().stdout.contains("working"));
    assert!(inside("belfry register third").exits(1).stderr.contains("cannot be seen from this"));
    inside("BELFRY_AGENT=builder belfry send lead hello").ok();
    assert_eq!(column(&fleet.await_mail("lead", 1), "body"), ["hello"]);
    fleet.await_agent("builder", json!({"state": "working"}));
}
