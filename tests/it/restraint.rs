//! What keeps a team from spending without end: the loop guard, and `max_working`.

use crate::support::*;

const HELD: &str = "the loop guard holds it";

/// Has each agent in turn thank the next, as often as this, starting with the one at `first`.
fn go_round(ring: &[Peer], first: usize, hops: usize) {
    let mut mail = String::new();
    for hop in first..first + hops {
        let agent = &ring[hop % ring.len()];
        // An agent that thanks itself can get that mail as its turn ends, and go straight on.
        if mail.is_empty() {
            agent.wake();
        }
        mail = agent.reply(&format!("@ME → @a{}: thanks {hop}", (hop + 1) % ring.len()));
    }
}

fn ring<'a>(fleet: &TestFleet, server: &Server<'a>, size: usize) -> Vec<Peer<'a>> {
    let kinds = ["claude", "codex", "opencode"];
    let ring = (0..size).map(|n| server.peer(kinds[n], &format!("a{n}"))).collect();
    fleet.belfry("send a0 begin").ok();
    ring
}

fn limited(setting: &str) -> TestFleet {
    let fleet = TestFleet::new();
    fleet.settings(&format!("[mail]\n{setting}"));
    fleet
}

#[test]
fn rings_of_thanks_stop_at_the_limit_tell_the_person_once_and_go_on_when_released() {
    for size in 1..=3 {
        let fleet = limited("hop_limit = 3");
        let server = fleet.server().with_belfry();
        let ring = ring(&fleet, &server, size);
        go_round(&ring, 0, 4);
        fleet.await_held("thanks 3", HELD);
        assert_eq!(column(&fleet.await_mail("ADMIN", 1), "topic"), ["LOOP"]);
        assert!(!ring.iter().any(Peer::is_rung));

        fleet.monitor().unwrap().kill();
        eventually_eq(|| fleet.list()["monitor"].take(), "running");
        let released = fleet.belfry("messages release --json").ok().messages();
        assert_eq!(column(&released, "body"), ["thanks 3"]);
        assert_eq!(column(&fleet.mail_to("ADMIN"), "state"), ["cancelled"]);

        go_round(&ring, 4, 4);
        fleet.await_held("thanks 7", HELD);
        assert_eq!(column(&fleet.await_mail("ADMIN", 1), "topic"), ["LOOP"]);
    }
}

#[test]
fn a_persons_prompt_or_a_completion_starts_the_count_again() {
    let fleet = limited("hop_limit = 1");
    let server = fleet.server().with_belfry();
    let ring = ring(&fleet, &server, 2);
    go_round(&ring, 0, 1);
    ring[1].wake();
    ring[1].belfry("send a0 deep").ok();
    ring[1].belfry("send ADMIN 'for the person'").ok();
    ring[1].prompt("a person's words");
    ring[1].reply("@a1 → @a0: prompted");

    assert_eq!(letters(&ring[0].wake()), ["@a1 → @a0: prompted"]);
    ring[0].belfry("notify --completion").ok();
    ring[0].reply("@a0 → @a1: completed");
    assert_eq!(letters(&ring[1].wake()), ["@a0 → @a1: completed"]);
    fleet.await_held("deep", HELD);
    assert!(column(&fleet.peek("ADMIN"), "body").contains(&"for the person".into()));
}

#[test]
fn scripts_are_held_too_even_when_they_type_and_release_takes_a_name() {
    let fleet = limited("hop_limit = 1");
    let server = fleet.server().with_belfry();
    let [a, b, c] = ["a", "b", "c"].map(|name| server.agent(name));
    a.belfry("send b,c first").ok();
    for (pane, body) in [(&b, "from-b"), (&c, "from-c")] {
        pane.belfry("inbox").ok();
        assert!(pane.belfry("send a").arg(body).ok().stdout.contains(HELD));
    }
    assert!(b.belfry("send a typed --keys --force").exits(3).stderr.contains("loop guard"));
    assert_eq!(a.belfry("inbox").ok().stdout + &a.received(), "");

    fleet.belfry("messages release c").ok();
    assert_eq!(column(&fleet.peek("a"), "body"), ["from-c"]);
    assert_eq!(column(&fleet.mail_to("ADMIN"), "state"), ["queued"]);
}

#[test]
fn max_working_wakes_workers_in_the_order_of_their_mail_and_never_holds_the_lead() {
    let fleet = limited("max_working = 1");
    let server = fleet.server().with_belfry();
    let lead = server.member("claude", "lead --role orchestrator");
    let [a, b, c] = [("claude", "a"), ("codex", "b"), ("opencode", "c")]
        .map(|(kind, name)| server.member(kind, name));
    fleet.belfry("send a,c,b,lead task").ok();
    lead.wake();
    a.wake();
    for (busy, next, waiting) in [(&a, &c, &[&b, &c][..]), (&c, &b, &[&b])] {
        let held = || fleet.mail_to("b")[0]["held"].take();
        eventually_eq(held, "1 of its team are working, which is max_working");
        assert!(!waiting.iter().any(|agent| agent.is_rung()));
        busy.reply("Done.");
        next.wake();
    }
}

#[test]
fn a_worker_that_waits_for_another_leaves_it_its_place() {
    let fleet = limited("max_working = 1");
    let server = fleet.server().with_belfry();
    let (asker, expert) = (server.peer("claude", "asker"), server.peer("claude", "expert"));
    fleet.belfry("send asker task").ok();
    asker.wake();
    asker.belfry("send expert why").ok();
    fleet.await_held("why", "max_working");
    let waiting = asker.belfry("wait expert").spawn();
    expert.wake();
    expert.reply("Done.");
    assert_eq!(waiting.finish().status, 0);
}

#[test]
fn max_working_serves_waiting_scripts_one_at_a_time() {
    let fleet = limited("max_working = 1");
    let server = fleet.server().with_belfry();
    let [first, second] = ["first", "second"].map(|name| server.agent(name));
    second.print("output, which is only a guess at work");
    fleet.belfry("send first one").ok();
    first.belfry("inbox --wait").ok();
    let waiting = second.belfry("inbox --wait").spawn();
    fleet.belfry("send second two").ok();
    fleet.await_held("two", "max_working");
    first.belfry("report done").ok();
    assert!(waiting.finish().stdout.contains("two"));
}
