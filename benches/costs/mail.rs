//! How long a message takes to reach a reader that is waiting for it.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::thread::{self, sleep};
use std::time::Duration;

use crate::rig::{COOLING, Rig, Tool};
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
