//! Mail in both directions, while the link, either monitor and sshd are cut, frozen and killed.
//!
//! `BELFRY_STORM=2000 scripts/test --test it hosts::storm -- --nocapture` is the long run, and
//! `BELFRY_SEED` makes other choices.

use std::collections::BTreeMap;
use std::thread;
use std::time::Duration;

use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};
use rustix::process::Signal;

use super::*;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().expect(name))
}

/// The id and the body of each message.
fn pairs(mail: Vec<Value>) -> Vec<(String, String)> {
    column(&mail, "id").into_iter().zip(column(&mail, "body")).collect()
}

#[test]
fn every_accepted_message_arrives_once_and_in_order_and_nobody_has_crashed() {
    let each_way = setting("BELFRY_STORM", 200) as usize / 2;
    let (far, near) = (TestFleet::new(), laptop());
    let (there, here) = (far.server().with_belfry(), near.server().with_belfry());
    let _lead = here.agent("lead --role orchestrator");
    let sshd = add_by_ssh(&near, "gpu", &far);
    let _builder = there.agent("builder");
    let worker = there.member("claude", "worker --orchestrator lead@laptop");
    worker.prompt("Go");
    near.await_agent("worker@gpu", json!({"state": "working"}));

    // In the person's name, so that the loop guard has no say.
    let write = |fleet: &TestFleet, to: &str| {
        let send = |number| {
            pairs(fleet.belfry(&format!("send {to} {to}-{number} --json")).ok().messages())
        };
        Vec::from_iter((0..each_way).flat_map(send))
    };
    let read = |fleet: &TestFleet, name: &str| {
        let mut all = Vec::new();
        while all.len() < each_way {
            let take = || pairs(fleet.belfry("inbox --json").arg(name).ok().messages());
            all.extend(eventually_within(Duration::from_secs(300), "more mail", take, |mail| {
                !mail.is_empty()
            }));
        }
        all
    };
    let seed = [setting("BELFRY_SEED", 7391), 0, 0, 0].map(u64::to_le_bytes).concat();
    let (mut dice, mut faults) =
        (TestRng::from_seed(RngAlgorithm::ChaCha, &seed), BTreeMap::<_, usize>::new());

    thread::scope(|scope| {
        let writers = [
            scope.spawn(|| write(&near, "builder@gpu")),
            scope.spawn(|| write(&far, "lead@laptop")),
        ];
        let readers = [scope.spawn(|| read(&far, "builder")), scope.spawn(|| read(&near, "lead"))];
        while writers.iter().any(|writer| !writer.is_finished()) {
            // Faults come while the link is up, since each one before that only makes its pause longer.
            eventually_within(
                Duration::from_secs(60),
                "the link",
                || host(&near, "gpu"),
                |host| host["state"] == "connected",
            );
            // Not a wait for anything: it chooses the moment.
            let pause = Duration::from_millis(dice.random_range(0..600));
            thread::sleep(pause);
            let (sessions, pick) = (sshd.sessions(), dice.random_range(..60usize));
            let targets = [
                ("ssh", near.ssh()),
                ("the far end or its sshd", sessions.get(pick % sessions.len().max(1)).copied()),
                ("the near monitor", near.monitor()),
                ("the far monitor", far.monitor()),
            ];
            let fault = match (targets.get(dice.random_range(..5usize)), dice.random()) {
                (Some((_, None)), _) => continue,
                (Some((name, Some(process))), true) => {
                    process.signal(Signal::KILL);
                    format!("killed {name}")
                }
                (Some((name, Some(process))), false) => {
                    process.signal(Signal::STOP);
                    thread::sleep(pause);
                    process.signal(Signal::CONT);
                    format!("froze {name}")
                }
                (None, _) => {
                    sshd.stop();
                    sshd.start();
                    "killed sshd".into()
                }
            };
            *faults.entry(fault).or_default() += 1;
        }
        for (writer, reader) in writers.into_iter().zip(readers) {
            assert_eq!(reader.join().unwrap(), writer.join().unwrap());
        }
    });

    println!("{} messages, through {faults:?}", 2 * each_way);
    for fleet in [&near, &far] {
        let states = || column(&fleet.messages(), "state");
        eventually_within(Duration::from_secs(60), "every receipt", states, |all| {
            *all == vec!["delivered"; 2 * each_way]
        });
        assert!(
            fleet
                .journal()
                .iter()
                .all(|entry| entry["state"] != "exited" && entry["state"] != "error")
        );
    }
    assert!(has(
        &near.await_agent("worker@gpu", json!({"stale": false})),
        &json!({"state": "working"})
    ));
}
