//! Many writers and readers at once, while they and the monitor are killed at random.
//!
//! `BELFRY_STORM=10000 cargo test --test it storm -- --nocapture` is the long run, and
//! `BELFRY_SEED` makes other choices of what to write and when to kill.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};
use rustix::process::Signal;

use crate::support::*;

const WRITERS: u64 = 4;
const MAILBOXES: [&str; 2] = ["lead", "peer"];

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().expect(name))
}

/// One thread's share of the storm.
struct Gust<'a> {
    fleet: &'a TestFleet,
    dice: TestRng,
    /// How long its last whole command took, so that kills fall anywhere in one on any machine.
    pace: Duration,
    kills: usize,
}

/// The bodies that one command was to store, and whether it said that it had.
struct Write {
    bodies: Vec<String>,
    accepted: bool,
}

impl<'a> Gust<'a> {
    fn new(fleet: &'a TestFleet, number: u64) -> Self {
        let seed = [setting("BELFRY_SEED", 7391), number, 0, 0].map(u64::to_le_bytes).concat();
        let dice = TestRng::from_seed(RngAlgorithm::ChaCha, &seed);
        Self { fleet, dice, pace: Duration::from_millis(20), kills: 0 }
    }

    /// Not a wait for anything: it chooses the moment of a kill.
    fn pause(&mut self, longest: Duration) {
        thread::sleep(longest.mul_f64(self.dice.random()));
    }

    /// Returns what it printed, and whether it lived to succeed.
    fn run(&mut self, command: Cmd) -> (String, bool) {
        let (start, running) = (Instant::now(), command.spawn());
        let is_doomed = self.dice.random_ratio(1, 4);
        if is_doomed {
            self.pause(self.pace);
            running.process().signal(Signal::KILL);
        }
        let outcome = running.finish();
        assert!(outcome.status == 0 || is_doomed && outcome.status == 137, "{outcome:?}");
        self.pace = if is_doomed { self.pace } else { start.elapsed() };
        self.kills += usize::from(outcome.status != 0);
        (outcome.stdout, outcome.status == 0)
    }

    fn write(&mut self, body: String) -> Write {
        let (fleet, mut bodies) = (self.fleet, vec![body.clone()]);
        let (to, worker) =
            (MAILBOXES[self.dice.random_range(..2usize)], self.dice.random_range(0..10));
        let command = match self.dice.random_range(0..4) {
            0 => fleet.belfry(&format!("send {to} {body}")),
            1 => fleet.belfry(&format!("notify --completion --agent w{worker} --summary {body}")),
            2 => {
                bodies.push(format!("{body}-too"));
                let envelopes = format!("@ADMIN -> @lead: {body}\n@ADMIN -> @peer: {body}-too");
                fleet.belfry("route").stdin(envelopes)
            }
            _ => {
                let signal = json!({"agent_id": format!("w{worker}"), "summary": body});
                let publish = fleet.command("mv").arg(fleet.write(&body, signal.to_string()));
                publish.arg(fleet.signals().join(body + ".json"))
            }
        };
        Write { bodies, accepted: self.run(command).1 }
    }

    /// A reader that was killed may have printed all of its mail, some or none.
    fn read(&mut self, mailbox: &str) -> (Vec<Value>, bool) {
        let (printed, lived) = self.run(self.fleet.belfry("inbox --json").arg(mailbox));
        let printed: Value = serde_json::from_str(&printed).unwrap_or_default();
        (printed["messages"].as_array().cloned().unwrap_or_default(), lived)
    }
}

#[test]
fn every_accepted_message_and_signal_is_there_under_one_id() {
    let fleet = &TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let _panes = [tmux.agent("lead --role orchestrator"), tmux.agent("peer")];
    fleet.folder(fleet.signals());
    let (wanted, accepted) = (setting("BELFRY_STORM", 150) as usize, &AtomicUsize::new(0));

    let (writes, mut reads, kills) = thread::scope(|scope| {
        let goes_on = move || accepted.load(Relaxed) < wanted;
        // A thread that fails ends the storm for all.
        struct Calm<'a>(&'a AtomicUsize, usize);
        impl Drop for Calm<'_> {
            fn drop(&mut self) {
                self.0.fetch_max(self.1, Relaxed);
            }
        }
        let spawn = |number: u64| {
            scope.spawn(move || {
                let (mut gust, _calm) = (Gust::new(fleet, number), Calm(accepted, wanted));
                let (mut writes, mut reads) = (Vec::new(), Vec::new());
                while goes_on() {
                    if number < WRITERS {
                        let write = gust.write(format!("body-{number}-{}", writes.len()));
                        accepted
                            .fetch_add(write.bodies.len() * usize::from(write.accepted), Relaxed);
                        writes.push(write);
                    } else {
                        reads.push(gust.read(MAILBOXES[number as usize % 2]));
                        gust.pause(gust.pace * 4);
                    }
                }
                (writes, reads, gust.kills)
            })
        };
        // Two of the three readers share a mailbox.
        let threads: Vec<_> = (0..WRITERS + 3).map(spawn).collect();
        let (mut gust, mut kills) = (Gust::new(fleet, u64::MAX), [0; 3]);
        while goes_on() {
            gust.pause(Duration::from_millis(600));
            kills[2] += fleet.monitor().map(Process::kill).into_iter().count();
        }
        let (mut writes, mut reads) = (Vec::new(), Vec::new());
        for (written, read, killed) in threads.into_iter().map(|thread| thread.join().unwrap()) {
            kills[usize::from(written.is_empty())] += killed;
            writes.extend(written);
            reads.extend(read);
        }
        (writes, reads, kills)
    });
    tmux.belfry("start").ok();
    let is_unfinished = |name: &String| name.starts_with(".tmp");
    eventually("the signals to go", || fleet.signal_files(), |left| left.iter().all(is_unfinished));
    reads.extend(
        MAILBOXES.map(|name| (fleet.belfry("inbox --json").arg(name).ok().messages(), true)),
    );

    let text = |message: &Value, field: &str| message[field].as_str().unwrap().to_owned();
    let mut ids = BTreeMap::new();
    for message in fleet.messages() {
        assert_eq!(message["state"], "delivered", "{message}");
        assert_eq!(ids.insert(text(&message, "body"), text(&message, "id")), None, "{message}");
    }
    let (mut printed, mut confirmed) = (BTreeSet::new(), BTreeSet::new());
    for (messages, lived) in &reads {
        for message in messages {
            let body = text(message, "body");
            assert_eq!(ids.get(&body), Some(&text(message, "id")), "{message}");
            assert!(!lived || confirmed.insert(body.clone()), "two readers had {message}");
            printed.insert(body);
        }
    }
    assert_eq!(printed.len(), ids.len(), "mail counts as delivered that no reader printed");
    for Write { bodies, accepted } in &writes {
        let stored = bodies.iter().filter(|&body| ids.contains_key(body)).count();
        assert!(stored == bodies.len() || stored == 0 && !accepted, "{stored} of {bodies:?}");
    }
    eventually("no warning", || fleet.warnings(), Vec::is_empty);
    let [writers, readers, monitors] = kills;
    println!(
        "{} accepted, {} stored; killed {writers} writers, {readers} readers, {monitors} monitors",
        accepted.load(Relaxed),
        ids.len()
    );
    assert!(writers + readers > 0 && monitors > 0);
}
