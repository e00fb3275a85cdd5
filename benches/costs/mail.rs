//! How long a message takes to reach a reader that is waiting for it.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::thread::{self, sleep};
use std::time::Duration;

use crate::rig::{BELFRY, COOLING, Rig, Tool};
use crate::{meter, report};

const BODY: &str = "the-tests-pass";

pub fn latency() {
    let rig = Rig::new(Tool::Belfry, 100);
    rig.text("hcom start --as luna");
    sleep(COOLING);
    let [own, peer] = meter::race(40, |turn| match turn {
        0 => deliver(&rig, "belfry inbox w7 --wait", "belfry send w7"),
        _ => deliver(&rig, "hcom listen 30 --name luna", "hcom send -b @luna --"),
    });
    report::time("`send` to a waiting `inbox --wait`", own, ("hcom", peer), Some(0.5));
}

/// From starting the sender until the reader has printed the message.
fn deliver(rig: &Rig, listen: &str, send: &str) -> Duration {
    let mut reader = rig.command(listen);
    let mut reader = reader.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut lines = BufReader::new(reader.stdout.take().unwrap()).lines().map(Result::unwrap);
    let arrival = thread::spawn(move || {
        let arrived = lines.any(|line| line.contains(BODY)).then(meter::now);
        lines.for_each(drop);
        arrived
    });
    sleep(Duration::from_millis(300));
    let began = meter::run(rig.command(send).arg(BODY), "").began;
    let arrived = arrival.join().unwrap().expect("the reader ended without the message");
    reader.wait().unwrap();
    arrived - began
}

/// The sender's and the monitor's together.
pub fn syncs() {
    let rig = Rig::new(Tool::Belfry, 20);
    let strace = |log| format!("strace -f -e trace=/sync -o ../{log}");
    let mut watching = rig.command(&format!("{} -p {}", strace("monitor"), rig.monitor()));
    let mut watching = watching.stderr(Stdio::piped()).spawn().unwrap();
    let mut notes = BufReader::new(watching.stderr.take().unwrap()).lines();
    assert!(notes.next().unwrap().unwrap().contains("attached"));
    let sent = rig.text(&format!("{} {BELFRY} send ALL {BODY}", strace("sender")));
    assert_eq!(sent.lines().count(), 20);
    sleep(COOLING);
    watching.kill().and_then(|()| watching.wait()).unwrap();
    let count = |log| std::fs::read_to_string(rig.home().join(log)).unwrap().matches('(').count();
    let syncs = count("monitor") + count("sender");
    report::amount("Disk syncs for one message to 20 recipients", syncs as f64, "", Some(3.0));
}
