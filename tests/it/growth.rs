//! What is kept for how long: nothing in the state folder grows for ever.

use std::fs;

use crate::support::*;

fn files_in(fleet: &TestFleet, folder: &str) -> usize {
    fs::read_dir(fleet.state().join(folder)).into_iter().flatten().count()
}

#[cfg(target_os = "linux")]
#[test]
fn keep_counts_from_when_mail_is_closed() {
    let fleet = TestFleet::new();
    fleet.settings("keep = '1h'");
    let machine = fleet.machine();
    fleet.belfry("register builder").ok();
    for body in ["read early", "read late", "cancelled late"] {
        fleet.belfry("send builder").arg(body).ok();
        if body == "read early" {
            fleet.belfry("inbox builder").ok();
        }
    }
    let unwanted = fleet.message("cancelled late")["id"].take();
    machine.move_clock(2);
    fleet.belfry("messages cancel").arg(unwanted.as_str().unwrap()).ok();
    fleet.belfry("inbox builder").ok();
    let _watch = machine.watch();
    eventually_eq(|| column(&fleet.messages(), "body"), ["read late", "cancelled late"]);
}

#[test]
fn spawned_agents_that_have_ended_are_dropped_unless_mail_waits_or_they_were_registered() {
    let fleet = TestFleet::new();
    fleet.settings("keep = '1s'");
    let server = fleet.server().with_belfry();
    for name in ["named", "awaited"] {
        fleet.belfry("register").arg(name).ok();
    }
    fleet.belfry("unregister awaited").ok();
    server.belfry("spawn awaited -- cat").ok();
    fleet.belfry("send awaited hello").ok();
    server.tmux("kill-window -t awaited");
    for name in ["named", "job1", "job2"] {
        server.belfry(&format!("spawn {name} -- belfry report done")).ok();
    }
    eventually_eq(|| column(&fleet.agents(), "name"), ["named", "awaited"]);
    eventually_eq(|| files_in(&fleet, "status"), 1);
}

#[test]
fn rejected_files_and_old_reports_are_pruned_with_or_without_a_monitor() {
    for has_monitor in [true, false] {
        let fleet = TestFleet::new();
        fleet.settings("keep = '1h'");
        fleet.belfry("report done --agent passer-by").ok();
        fleet.write(fleet.state().join("incoming/broken.json"), "no JSON");
        let _watch = has_monitor.then(|| fleet.watch(""));
        let count = || (fleet.list(), files_in(&fleet, "rejected") + files_in(&fleet, "status")).1;
        eventually_eq(count, 3);
        fleet.settings("keep = '1s'\nforget = '1s'");
        eventually_eq(count, 0);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn thousands_of_escalations_are_withdrawn_within_a_cap_on_processor_time() {
    const COUNT: usize = 3000;
    let fleet = TestFleet::new();
    // Its disk does not wait for a sync.
    fleet.machine();
    fleet.settings("alerts.escalate = '1ms'");
    fleet.belfry("register builder").ok();
    fleet.belfry("route").stdin("@ADMIN → @builder!: now\n".repeat(COUNT)).ok();
    let queued = || files_in(&fleet, "mail/00000000000000000000000000/queued");
    fleet.list();
    assert_eq!(queued(), COUNT);
    fleet.belfry("inbox builder").ok();
    // Listing the folder for each message takes over a minute.
    fleet.sh("ulimit -t 12; belfry list").ok();
    assert_eq!(queued(), 0);
}
