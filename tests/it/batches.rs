//! Mail for several recipients: few syncs, and nothing lost to a power cut.

use std::fs;
use std::path::PathBuf;

use crate::support::*;

fn register(fleet: &TestFleet, count: usize) {
    (0..count).for_each(|number| drop(fleet.belfry(&format!("register w{number}")).ok()));
}

fn files_in(dir: PathBuf) -> Vec<PathBuf> {
    fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path()).collect()
}

fn queued_copy(fleet: &TestFleet, name: &str) -> PathBuf {
    let id = fleet.agent(name)["id"].take();
    files_in(fleet.state().join(format!("mail/{}/queued", id.as_str().unwrap()))).remove(0)
}

#[cfg(target_os = "linux")]
#[test]
fn one_message_to_twenty_costs_the_disk_one_file() {
    let fleet = TestFleet::new();
    let machine = fleet.machine();
    let _watch = machine.watch();
    register(&fleet, 20);
    let send = || assert_eq!(fleet.belfry("send ALL hello --json").ok().messages().len(), 20);
    assert_eq!(machine.syncs_during(send), 2);
}

#[test]
fn copies_that_a_power_cut_has_lost_or_cut_short_are_written_again_and_no_others() {
    let fleet = TestFleet::new();
    register(&fleet, 4);
    fleet.belfry("send ALL hello").ok();
    fleet.belfry("inbox w0").ok();
    let [empty, lost] = ["w1", "w2"].map(|name| queued_copy(&fleet, name));
    fs::write(empty, "").unwrap();
    fs::remove_file(lost).unwrap();
    fs::write(&files_in(fleet.state().join("mail/delivered"))[0], "{").unwrap();

    let _watch = fleet.watch("");
    assert_eq!(["w0", "w1", "w2", "w3"].map(|name| fleet.peek(name).len()), [0, 1, 1, 1]);
    assert_eq!(
        (column(&fleet.messages(), "body"), fleet.warnings()),
        (vec!["hello".into(); 4], vec![])
    );
}

#[test]
fn pruning_keeps_the_unread_copy_and_does_not_bring_back_the_one_that_was_read() {
    let fleet = TestFleet::new();
    register(&fleet, 2);
    fleet.belfry("send ALL hello").ok();
    fleet.belfry("inbox w0").ok();
    fleet.settings("keep = '1s'");
    eventually_eq(|| column(&fleet.messages(), "to"), ["w1"]);

    assert_eq!(files_in(fleet.state().join("batches")).len(), 0);
    assert_eq!(["w0", "w1"].map(|name| fleet.peek(name).len()), [0, 1]);
}
