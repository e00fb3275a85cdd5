//! Mail whose limits multiply: many envelopes, many recipients and long bodies.

use std::fs;

use crate::support::*;

const LONGEST_BODY: usize = 256 << 10;

fn with_agents(count: usize) -> TestFleet {
    let fleet = TestFleet::new();
    let agents: Value = (0..count).map(|n| (format!("w{n}"), json!("working"))).collect();
    fleet.write("home/team.json", json!({"agents": agents}).to_string());
    fleet.settings("status_files = ['~/team.json']");
    assert_eq!(fleet.agents().len(), count);
    fleet
}

/// The file of the one message that has been sent.
fn first_queued(fleet: &TestFleet) -> String {
    fleet.sh(r#"ls "$BELFRY_HOME"/mail/*/queued/*"#).ok().line()
}

/// Queues the longest messages for the person, four to a mebibyte.
fn with_long_mail(count: usize) -> TestFleet {
    let fleet = TestFleet::new();
    let body = format!("{}end", "x".repeat(LONGEST_BODY - 3));
    let sent = fleet.belfry("send ADMIN - --from a --json").stdin(body).ok().messages();
    let id = sent[0]["id"].as_str().unwrap();
    let first = first_queued(&fleet);
    let message = fleet.read(&first);
    for _ in 1..count {
        let other = ulid::Ulid::generate().to_string();
        fs::write(first.replace(id, &other), message.replacen(id, &other, 1)).unwrap();
    }
    fleet
}

#[test]
fn more_copies_than_one_command_may_send_are_refused_whole() {
    let fleet = with_agents(200);
    let long = "x".repeat(LONGEST_BODY);
    for (command, text, limit) in [
        ("route", "@a -> @ALL: x\n".repeat(9_900), "10,000"),
        ("route", format!("@a -> @ALL: {}\n", &long[..8 << 10]).repeat(40), "32 MiB"),
        ("route", format!("@a -> {}@w1: x", "@w1,".repeat(100_000)), "10,000"),
        ("route --dry-run", format!("@a -> {}@w1: {long}", "@w1,".repeat(9_000)), "32 MiB"),
        ("send -", format!("@a -> {}@w1: x", "@ALL,".repeat(100_000)), "10,000"),
        ("send ALL - --from a", long, "32 MiB"),
    ] {
        let refused = fleet.capped(100, &format!("belfry {command}")).stdin(text).exits(1);
        assert!(refused.stderr.contains(limit), "{refused:?}");
    }
    assert!(fleet.messages().is_empty());
}

#[test]
fn a_recipient_that_is_named_again_and_again_gets_one_copy() {
    let fleet = with_agents(200);

    let text = format!("@a -> {}@w1: x", "@ALL,".repeat(9_999));
    let sent = fleet.capped(64, "belfry route --json").stdin(text).ok();

    assert_eq!(sent.messages().len(), 200);
}

#[test]
fn a_reply_with_too_much_mail_sends_none_and_its_writer_is_told() {
    let long = format!("@lead -> @ALL: {}\n", "x".repeat(LONGEST_BODY));
    for (reply, limit) in
        [("@lead -> @a: x\n".repeat(10_001), "10,000"), (long.repeat(17), "32 MiB")]
    {
        let fleet = TestFleet::new();
        let server = fleet.server().with_belfry();
        let lead = server.member("claude", "lead --role orchestrator");
        let _workers =
            ["a", "b", "c", "d", "e", "f", "g", "h"].map(|name| server.member("claude", name));
        lead.prompt("go");

        lead.reply(&reply);

        let mail = eventually("a notice", || fleet.messages(), |mail| !mail.is_empty());
        assert_eq!(column(&mail, "to"), ["lead"]);
        assert!(mail[0]["body"].as_str().unwrap().contains(limit), "{mail:?}");
    }
}

#[test]
fn a_reply_cannot_overfill_a_mailbox_an_envelope_at_a_time() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let writer = server.member("claude", "writer");
    fleet.belfry("register full").ok();
    fleet.belfry("send full first").ok();
    let first = std::path::PathBuf::from(first_queued(&fleet));
    for _ in 1..9_999 {
        let name = format!("{}.normal", ulid::Ulid::generate());
        fs::hard_link(&first, first.with_file_name(name)).unwrap();
    }
    writer.prompt("go");

    writer.reply(&"@writer -> @full: x\n".repeat(3));

    eventually_shows(|| fleet.belfry("log writer").ok().stdout, "10,000 queued");
    assert_eq!(fs::read_dir(first.parent().unwrap()).unwrap().count(), 10_000);
}

#[test]
fn long_mail_is_listed_and_read_a_message_at_a_time() {
    let fleet = with_long_mail(64);
    let count = |command: &str, part: &str| {
        let script = format!("belfry {command} >out && tr , '\\n' <out | grep -c '{part}'");
        fleet.capped(12, &script).ok().line()
    };

    assert_eq!(count("messages", "queued"), "64");
    assert_eq!(count("inbox ADMIN --json", "xend"), "64");
    assert_eq!(count("messages --json", "delivered"), "64");
}

#[test]
fn the_dashboard_shows_long_mail_without_holding_all_of_it() {
    let fleet = with_long_mail(400);

    let dashboard = fleet.capped(90, "exec belfry dashboard --mail").on_terminal(120, 30);

    eventually_shows(|| dashboard.screen(), "400 messages");
}
