//! Mail, replies, receipts, signals and notices across links.

use std::fs;

use rustix::process::Signal;

use super::*;

#[test]
fn a_task_wakes_a_far_worker_and_its_reply_wakes_the_lead_with_no_keystroke() {
    let (far, near) = (TestFleet::new(), laptop());
    far.install_peers();
    let (there, here) = (far.server().with_belfry(), near.server().with_belfry());
    let _sshd = add_by_ssh(&near, "gpu", &far);
    let lead = here.member("claude", "lead --role orchestrator");
    far.await_agent("lead@laptop", json!({}));
    let worker = there.member("codex", "builder --orchestrator lead@laptop");
    near.await_agent("builder@gpu", json!({"orchestrator": "lead", "state": "idle"}));

    lead.prompt("Delegate");
    lead.reply("@lead → @builder@gpu [TASK]: build it");
    let given = worker.wake();
    assert_eq!(letters(&given), ["@lead@laptop → @builder [TASK]: build it"]);
    assert!(given.contains("`@builder → @lead@laptop: `"), "{given}");
    await_state(&near, "build it", "delivered");
    worker.reply("It is built.");
    assert_eq!(letters(&lead.wake()), ["@builder@gpu → @lead [TASK]: It is built."]);

    for fleet in [&near, &far] {
        await_state(fleet, "build it", "answered");
        await_state(fleet, "It is built.", "delivered");
    }
    assert_eq!(near.message("build it")["id"], far.message("build it")["id"]);
    assert_eq!((lead.received_in_all(), worker.received_in_all()), ("".into(), "".into()));
    assert_eq!(
        column(
            near.belfry("list --team lead --json").ok().json()["agents"].as_array().unwrap(),
            "name"
        )
        .len(),
        2
    );
}

#[test]
fn mail_between_two_far_hosts_passes_through_with_its_receipts() {
    let (gpu, dev, near) = (TestFleet::new(), TestFleet::new(), laptop());
    let _here = near.server().with_belfry();
    let _sshd = add_by_ssh(&near, "gpu", &gpu);
    add_by_command(&near, "dev", &dev);
    gpu.belfry("register builder").ok();
    dev.belfry("register tester").ok();
    gpu.await_agent("tester@dev", json!({}));

    let asking =
        gpu.belfry("send tester 'Does it pass?' --from builder --wait answered --json").spawn();
    let question = dev.belfry("inbox tester --wait --json").ok().messages().remove(0);
    assert_eq!(question["from"], "builder@gpu");
    await_state(&gpu, "Does it pass?", "delivered");
    dev.await_agent("builder@gpu", json!({}));
    dev.belfry("send builder@gpu Yes --from tester --reply-to")
        .arg(question["id"].as_str().unwrap())
        .ok();
    let outcome = asking.finish().json();
    assert_eq!(outcome["messages"][0]["id"], question["id"]);
    assert!(
        has(&outcome["answers"][0], &json!({"from": "tester@dev", "body": "Yes"})),
        "{outcome}"
    );
}

#[test]
fn an_orchestrator_on_any_host_gets_its_workers_signals_and_notices() {
    let (gpu, dev, near) = (TestFleet::new(), TestFleet::new(), laptop());
    let _here = near.server().with_belfry();
    dev.belfry("register boss --role orchestrator").ok();
    add_by_command(&near, "gpu", &gpu);
    add_by_command(&near, "dev", &dev);
    gpu.await_agent("boss@dev", json!({}));
    gpu.belfry("register builder --orchestrator boss").ok();
    near.belfry("register writer --orchestrator boss@dev").ok();

    gpu.belfry("notify --completion --summary built --agent builder").ok();
    assert!(has(
        &dev.await_mail("boss", 1)[0],
        &json!({"from": "builder@gpu", "topic": "COMPLETE", "body": "built"})
    ));
    dev.belfry("inbox boss").ok();

    for (fleet, name, from, there) in [
        (&near, "writer", "BELFRY", "writer@laptop"),
        (&gpu, "builder", "BELFRY@gpu", "builder@gpu"),
    ] {
        fleet.belfry("report blocked --agent").arg(name).ok();
        let notice = dev.await_mail("boss", 1).remove(0);
        assert!(has(&notice, &json!({"from": from, "topic": "BLOCKED"})), "{notice}");
        assert!(
            notice["body"].as_str().unwrap().starts_with(&format!("{there} is waiting")),
            "{notice}"
        );
        // A notice whose cause has cleared is taken back, wherever it has got to.
        fleet.belfry("report working --agent").arg(name).ok();
        eventually_eq(|| dev.peek("boss").len(), 0);
    }

    dev.await_agent("builder@gpu", json!({}));
    let to_team = dev.belfry("send ALL hello --from boss --json").ok().messages();
    let mut team = column(&to_team, "to");
    team.sort();
    assert_eq!(team, ["builder@gpu", "writer@laptop"]);
}

#[test]
fn the_person_is_at_the_near_host() {
    let (far, near) = (TestFleet::new(), laptop());
    let (there, _here) = (far.server().with_belfry(), near.server().with_belfry());
    let worker = there.member("claude", "builder");
    add_by_command(&near, "gpu", &far);

    near.belfry("send builder@gpu 'Ship it'").ok();
    let given = worker.wake();
    assert!(
        given.contains("@ADMIN → @builder: Ship it") && given.contains("written by your user"),
        "{given}"
    );
    worker.reply("@builder → @ADMIN: Shipped");
    assert!(has(
        &near.await_mail("ADMIN", 1)[0],
        &json!({"from": "builder@gpu", "body": "Shipped"})
    ));
    near.belfry("inbox ADMIN").ok();
    assert!(near.belfry("messages").ok().stdout.contains("  builder@gpu → ADMIN  "));
    await_state(&far, "Shipped", "delivered");

    // Someone at the far host is not that person, but can be answered.
    far.belfry("send ADMIN@laptop 'Who is there?'").ok();
    assert_eq!(near.await_mail("ADMIN", 1)[0]["from"], "ADMIN@gpu");
    near.belfry("send ADMIN@gpu 'Only me'").ok();
    assert_eq!(column(&far.await_mail("ADMIN", 1), "body"), ["Only me"]);
    near.belfry("send builder@gpu last --wait delivered --timeout 0").exits(4);
    worker.wake();
    assert_eq!(column(&near.peek("ADMIN"), "body"), ["Who is there?"]);
}

#[test]
fn the_only_orchestrator_is_found_from_afar_but_a_far_one_captures_nothing() {
    let (far, near) = (TestFleet::new(), laptop());
    let _here = near.server().with_belfry();
    far.belfry("register boss --role orchestrator").ok();
    add_by_command(&near, "gpu", &far);
    assert_eq!(near.belfry("send ORCHESTRATOR hello --json").ok().messages()[0]["to"], "ADMIN");

    far.belfry("unregister boss").ok();
    near.belfry("register lead --role orchestrator").ok();
    far.await_agent("lead@laptop", json!({}));
    far.belfry("notify --completion --summary built --agent builder").ok();
    assert_eq!(near.await_mail("lead", 1)[0]["from"], "builder@gpu");
}

#[test]
fn the_loop_guard_counts_across_a_link_and_the_near_person_releases_it() {
    let (far, near) = (TestFleet::new(), laptop());
    far.settings("[mail]\nhop_limit = 3\n");
    let _here = near.server().with_belfry();
    near.belfry("register ping").ok();
    far.belfry("register pong").ok();
    add_by_command(&near, "gpu", &far);
    far.await_agent("ping@laptop", json!({}));

    for (number, (from, to)) in
        [("ping", "pong"), ("pong", "ping")].repeat(2).into_iter().enumerate()
    {
        let (sender, reader) = if from == "ping" { (&near, &far) } else { (&far, &near) };
        sender.belfry(&format!("send {to} hop{number} --from {from}")).ok();
        if number < 3 {
            reader.belfry("inbox --wait").arg(to).ok();
        }
    }
    assert!(has(&near.await_mail("ADMIN", 1)[0], &json!({"from": "BELFRY@gpu", "topic": "LOOP"})));
    assert_eq!(near.peek("ping").len(), 0);
    let released = near.belfry("messages release --json").ok().messages();
    assert!(
        has(&released[0], &json!({"from": "pong@gpu", "to": "ping", "body": "hop3"})),
        "{released:?}"
    );
    assert_eq!(near.await_mail("ping", 1)[0]["body"], "hop3");
    eventually_eq(|| near.peek("ADMIN").len(), 0);
}

#[test]
fn mail_for_a_far_agent_that_goes_away_comes_back_once() {
    let (far, near) = (TestFleet::new(), laptop());
    let _here = near.server().with_belfry();
    near.belfry("register lead").ok();
    far.belfry("register builder").ok();
    add_by_command(&near, "gpu", &far);
    let body = format!("{}end", "\u{1}é\n".repeat(60_000));

    let sending =
        near.belfry("send builder@gpu - --from lead --wait delivered").stdin(body.clone()).spawn();
    let arrived = far.await_mail("builder", 1).remove(0);
    assert_eq!(arrived["body"], body);
    let said = near.belfry("messages cancel").arg(arrived["id"].as_str().unwrap()).exits(1).stderr;
    assert!(said.contains("being delivered"), "{said}");
    far.belfry("unregister builder").ok();
    assert_eq!(sending.finish().status, 5);
    let told = near.await_mail("lead", 1);
    assert!(
        told.len() == 1 && told[0]["body"].as_str().unwrap().starts_with("builder@gpu went away"),
        "{told:?}"
    );
    assert_eq!(far.peek("ADMIN").len(), 0);
}

#[test]
fn a_wait_after_a_send_outlasts_the_far_turn() {
    let (far, near) = (TestFleet::new(), laptop());
    let (there, _here) = (far.server().with_belfry(), near.server().with_belfry());
    let worker = there.member("claude", "builder");
    add_by_command(&near, "gpu", &far);
    near.belfry("wait builder@gpu").ok();

    let script = "belfry send builder@gpu go >/dev/null && belfry wait builder@gpu --json";
    let waiting = near.sh(script).spawn();
    worker.wake();
    await_state(&near, "go", "delivered");
    near.await_agent("builder@gpu", json!({"state": "working"}));
    worker.reply("Gone");
    assert_eq!(waiting.finish().json()["agents"][0]["message"], "Gone");
}

#[test]
fn the_mail_of_a_far_orchestrator_that_goes_away_reaches_the_near_person() {
    let (far, near) = (TestFleet::new(), laptop());
    let _here = near.server().with_belfry();
    far.belfry("register boss --role orchestrator").ok();
    add_by_command(&near, "gpu", &far);
    near.belfry("register worker --orchestrator boss@gpu").ok();
    near.belfry("send ORCHESTRATOR done --from worker").ok();
    far.await_mail("boss", 1);
    far.belfry("unregister boss").ok();
    assert_eq!(column(&near.await_mail("ADMIN", 1), "body"), ["done"]);
    assert_eq!(far.peek("ADMIN").len(), 0);
}

#[test]
fn a_far_agent_gets_no_more_than_four_thousand_unread_messages() {
    let (far, near) = (TestFleet::new(), laptop());
    let _here = near.server().with_belfry();
    far.belfry("register builder").ok();
    add_by_command(&near, "gpu", &far);
    let id = near.await_agent("builder@gpu", json!({}))["id"].take();
    near.belfry("send builder@gpu first").ok();
    far.await_mail("builder", 1);

    // Mail that has crossed stays here until it has been read. The link must not offer these.
    near.monitor().unwrap().signal(Signal::STOP);
    let handed = near.state().join(format!("mail/{}/handed", id.as_str().unwrap()));
    let first = fs::read_dir(&handed).unwrap().next().unwrap().unwrap().path();
    let (_, ending) = first.file_name().unwrap().to_str().unwrap().split_once('.').unwrap();
    for _ in 1..3_999 {
        fs::hard_link(&first, handed.join(format!("{}.{ending}", ulid::Ulid::generate()))).unwrap();
    }

    near.belfry("send builder@gpu last").ok();
    let said = near.belfry("send builder@gpu more").exits(1).stderr;
    assert!(said.contains("builder@gpu") && said.contains("4,000"), "{said}");
}
