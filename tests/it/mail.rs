//! Mailboxes: `send`, `inbox` and `messages`.

use rustix::process::Signal;

use crate::support::*;

/// A fleet with one agent, `worker`, and neither tmux nor a monitor.
fn with_worker() -> TestFleet {
    let fleet = TestFleet::new();
    fleet.belfry("register worker").ok();
    fleet
}

#[test]
fn mail_is_queued_until_read_and_nothing_is_typed() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let (lead, worker) = (tmux.agent("lead"), tmux.agent("worker"));

    let sent = lead.belfry("send worker 'Add the column' --topic SCHEMA --json").ok().messages();

    let row = json!({"from": "lead", "to": "worker", "via": null, "topic": "SCHEMA",
        "priority": "normal", "body": "Add the column", "reply_to": null, "state": "queued"});
    assert!(has(&sent[0], &row) && sent[0]["held"].is_string(), "{sent:?}");
    assert_eq!(fleet.agent("worker")["unread"], 1);
    assert_eq!(column(&fleet.peek("worker"), "id"), column(&sent, "id"));

    let read = worker.belfry("inbox").ok().stdout;
    assert!(["lead", "SCHEMA", "Add the column"].iter().all(|part| read.contains(part)), "{read}");
    assert!(worker.belfry("inbox --json").ok().messages().is_empty());
    assert_eq!(column(&fleet.messages(), "state"), ["delivered"]);
    fleet.await_agent("worker", json!({"unread": 0}));
    assert_eq!(worker.received() + &lead.received(), "");
}

#[test]
fn the_inbox_has_urgent_mail_first_and_keeps_the_order_within_a_priority() {
    let fleet = with_worker();
    for send in [
        "'@ADMIN → @worker [TIDY]↓: low 1'",
        "worker 'normal 1'",
        "'@ADMIN -> @worker!: urgent 1'",
        "worker 'low 2' --topic ACK",
        "worker 'normal 2'",
        "worker 'urgent 2' --priority urgent",
    ] {
        fleet.belfry("send").words(send).ok();
    }

    let inbox = fleet.belfry("inbox worker --json").ok().messages();

    let expected = ["urgent 1", "urgent 2", "normal 1", "normal 2", "low 1", "low 2"];
    assert_eq!(column(&inbox, "body"), expected);
}

#[test]
fn a_long_body_arrives_whole_and_one_over_the_limit_or_empty_is_refused() {
    let fleet = with_worker();
    let body = "一行目 → line\n".repeat(4000) + "end";

    fleet.belfry("send worker -").stdin(body.as_str()).ok();
    let too_long = fleet.belfry("send worker -").stdin("x".repeat((256 << 10) + 1)).exits(1);
    let empty = fleet.belfry("send worker ' '").run();

    assert!(too_long.stderr.contains("256 KiB"), "{}", too_long.stderr);
    assert_ne!(empty.status, 0);
    assert_eq!(column(&fleet.peek("worker"), "body"), [body]);
}

#[test]
fn sending_under_another_name_is_recorded_and_shown() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let [_lead, worker, reader] = ["lead", "worker", "reader"].map(|name| tmux.agent(name));

    let sent = worker.belfry("send reader 'ship it' --from lead --json").ok().messages();

    assert!(has(&sent[0], &json!({"from": "lead", "via": "worker"})), "{sent:?}");
    assert!(reader.belfry("inbox").ok().stdout.contains("worker"));
}

#[test]
fn a_reply_marks_its_message_answered() {
    let fleet = with_worker();
    let id = column(&fleet.belfry("send worker ready? --json").ok().messages(), "id").remove(0);
    fleet.belfry("inbox worker").ok();

    fleet.belfry("send ADMIN yes --reply-to").arg(&id).env("BELFRY_AGENT", "worker").ok();

    let all = fleet.messages();
    assert_eq!(column(&all, "state"), ["answered", "queued"]);
    assert_eq!(all[1]["reply_to"], id);
}

#[test]
fn messages_filters_shows_and_cancels() {
    let fleet = with_worker();
    fleet.belfry("register other").ok();
    fleet.belfry("send other unrelated").ok();
    let sent = fleet.belfry("send worker 'one\ntwo' --json").ok().messages();
    let id = sent[0]["id"].as_str().unwrap();

    assert_eq!(column(&fleet.belfry("messages --agent worker --json").ok().messages(), "id"), [id]);
    assert!(fleet.belfry("messages show").arg(id).ok().stdout.contains("two"));
    fleet.belfry("messages cancel").arg(id).ok();

    assert!(fleet.peek("worker").is_empty());
    assert_eq!(column(&fleet.messages(), "state"), ["queued", "cancelled"]);
    fleet.belfry("messages show 01ARZ3NDEKTSV4RRFFQ69G5FAV").exits(1);
}

#[test]
fn inbox_wait_returns_with_the_next_mail_or_times_out() {
    let fleet = with_worker();
    fleet.belfry("inbox worker --wait --timeout 200ms").exits(4);

    let waiting = fleet.belfry("inbox worker --wait").spawn();
    fleet.belfry("send worker 'wake up'").ok();

    assert!(waiting.finish().stdout.contains("wake up"));
}

#[test]
fn racing_senders_and_readers_deliver_each_message_once() {
    let fleet = with_worker();
    let _watch = fleet.watch("");
    let read = || fleet.belfry("inbox worker --json");

    let pair = |n| (fleet.belfry(&format!("send worker m{n:02}")).spawn(), read().spawn());
    let mut bodies = Vec::new();
    for (send, read) in (0..20).map(pair).collect::<Vec<_>>() {
        assert_eq!(send.finish().status, 0);
        bodies.extend(column(&read.finish().messages(), "body"));
    }
    bodies.extend(column(&read().ok().messages(), "body"));

    bodies.sort();
    assert_eq!(bodies, (0..20).map(|n| format!("m{n:02}")).collect::<Vec<_>>());
}

#[test]
fn mail_survives_under_its_id_when_the_reader_is_killed_or_its_pipe_closes() {
    let fleet = with_worker();
    // More than a pipe holds, so the reader blocks after it has claimed the message.
    let sent = fleet.belfry("send worker - --json").stdin("x".repeat(200_000)).ok().messages();

    let stuck = fleet.sh("belfry inbox worker | { head -c 1; sleep 600; }").spawn();
    eventually("the first byte", || stuck.stdout(), |output| !output.is_empty());
    stuck.process().signal_group(Signal::KILL);
    eventually_eq(|| column(&fleet.peek("worker"), "id"), column(&sent, "id"));

    let cut_short = fleet.sh("belfry inbox worker | head -c 1").ok();
    assert_eq!(cut_short.stderr, "");

    let inbox = fleet.belfry("inbox worker --json").ok().messages();
    assert_eq!(column(&inbox, "id"), column(&sent, "id"));
}

#[test]
fn mail_for_an_automatic_name_is_undeliverable_once_its_process_ends() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let (lead, passing) = (tmux.agent("lead"), tmux.window("passing"));
    passing.belfry("report idle").ok();
    lead.belfry("send passing 'too late'").ok();

    passing.exit(0);

    assert_eq!(column(&fleet.await_mail("lead", 1), "from"), ["BELFRY"]);
    assert!(has(&fleet.messages()[0], &json!({"body": "too late", "state": "undeliverable"})));
}

#[test]
fn inbox_needs_a_name_where_there_is_no_pane_and_no_terminal() {
    let fleet = with_worker();
    fleet.belfry("send ADMIN 'for the person' --from worker").ok();

    assert_ne!(fleet.belfry("inbox").run().status, 0);

    assert_eq!(fleet.peek("ADMIN").len(), 1);
}
