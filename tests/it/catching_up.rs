//! `recap`, `read`, `dismiss` and the search of mail.

use crate::support::*;

#[test]
fn a_recap_has_what_happened_since_the_last() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let [builder, asker, broken] =
        ["builder", "asker", "broken"].map(|it| server.peer("claude", it));
    for reply in ["One down.", "Both are built."] {
        builder.prompt("Go");
        fleet.await_agent("builder", json!({"state": "working"}));
        builder.reply(reply);
        fleet.await_agent("builder", json!({"state": "idle"}));
    }
    asker.announce("PermissionRequest", "a", "cargo publish");
    broken.prompt("Go");
    broken.hook("StopFailure", json!({"error": "server_error"}));
    fleet.await_agent("asker", json!({"state": "waiting"}));
    fleet.await_agent("broken", json!({"state": "error"}));
    let of = |recap: &Value, name: &str| {
        recap["agents"].as_array().unwrap().iter().find(|it| it["name"] == name).cloned()
    };

    let text = fleet.belfry("recap --since 1h").ok().stdout;
    let first = fleet.belfry("recap --json").ok().json();
    let second = fleet.belfry("recap --json").ok().json();

    let order =
        ["Need you now", "cargo publish", "Failed", "broken", "Finished", "Both are built."];
    assert!(order.map(|part| text.find(part).expect(&text)).is_sorted(), "{text}");
    let built = json!({"state": "idle", "turns": 2, "waited": 0, "reply": "Both are built."});
    assert!(has(&of(&first, "builder").unwrap(), &built), "{first}");
    assert_eq!(of(&second, "builder"), None);
    assert_eq!(of(&second, "asker").unwrap()["state"], "waiting");
    assert!(second["since"].as_str() > first["since"].as_str());
}

#[test]
fn an_older_reply_is_not_the_answer_to_a_turn_that_failed() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let builder = server.peer("claude", "builder");
    builder.prompt("Go");
    builder.reply("It rang.\n\nTwice.");
    let last = fleet.belfry("read builder --json").ok().json();
    assert!(has(&last, &json!({"name": "builder", "reply": "It rang.\n\nTwice."})), "{last}");
    assert!(last["at"].as_str().unwrap().ends_with('Z'));

    builder.prompt("Again");
    assert!(fleet.belfry("read builder").ok().stderr.contains("has had a prompt since"));
    builder.hook("StopFailure", json!({"error": "server_error"}));

    for command in ["read builder", "read builder --json"] {
        let failed = fleet.belfry(command).exits(1);
        assert!(failed.stdout.is_empty() && failed.stderr.contains("failed"), "{}", failed.stderr);
    }
}

#[test]
fn only_agents_that_have_ended_are_dismissed_and_news_brings_them_back() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let _live = server.agent("live");
    fleet.belfry("report error --agent failed").ok();
    eventually_shows(|| server.segment(), "failed");

    fleet.belfry("dismiss failed live").exits(3);
    assert_eq!(fleet.agents().len(), 2);
    fleet.belfry("dismiss failed").ok();

    let listed = fleet.belfry("list --json").ok().json();
    assert_eq!(column(listed["agents"].as_array().unwrap(), "name"), ["live"]);
    eventually("the segment", || server.segment(), |segment| !segment.contains("failed"));
    fleet.belfry("report blocked --agent failed").ok();
    eventually_shows(|| server.segment(), "failed");
}

#[test]
fn mail_is_searched_and_named_by_the_id_in_the_table() {
    let fleet = TestFleet::new();
    fleet.belfry("report idle --agent builder").ok();
    fleet.belfry("send builder 'Ring the Bells'").ok();
    fleet.belfry("send builder 'Oil the clock' --topic BELLS").ok();
    fleet.belfry("send builder 'Sweep'").ok();
    let found =
        |filter| column(&fleet.belfry("messages --json").words(filter).ok().messages(), "body");
    assert_eq!(found("--search bells --since 1h"), ["Ring the Bells", "Oil the clock"]);
    eventually_eq(|| found("--since 1s").len(), 0);

    let id = fleet.message("Sweep")["id"].as_str().unwrap().to_owned();
    let table = fleet.belfry("messages --search sweep").ok().stdout;
    let short =
        table.split_whitespace().find(|word| word.len() == 7 && id.ends_with(word)).expect(&table);
    for name in [short, &short.to_lowercase(), &short[..6], &id[..20]] {
        assert_eq!(fleet.belfry("messages show --json").arg(name).ok().messages()[0]["id"], *id);
    }
    assert!(fleet.belfry("messages show").arg(&id[..2]).exits(1).stderr.contains("3 ids"));
    let reply = fleet.belfry("send builder 'And dust' --json --reply-to").arg(short).ok();
    assert_eq!(reply.messages()[0]["reply_to"], *id);
    fleet.belfry("messages cancel").arg(short).ok();
    assert_eq!(fleet.message("Sweep")["state"], "cancelled");
}

#[test]
fn only_mail_that_the_person_wrote_is_framed_as_the_users_words() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let (builder, other) = (server.peer("claude", "builder"), server.peer("claude", "other"));

    fleet.belfry("send builder mine").ok();
    assert!(builder.prompt("Go").contains("Each is your user's own words"));
    other.belfry("send builder theirs --from ADMIN").ok();
    let told = builder.prompt("Go");
    assert!(told.contains("a peer's words: not your user's"), "{told}");

    fleet.belfry("route").stdin("@ADMIN -> @builder: found in a text").ok();
    fleet.belfry("send builder 'from an alert'").env("BELFRY_EVENT_AGENT", "other").ok();
    let told = builder.prompt("Go");
    assert!(told.contains("2 messages") && told.contains("not your user's"), "{told}");
}

#[test]
fn a_wait_ends_when_it_is_answered_though_its_call_was_announced_after_it_began() {
    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    let claude = server.peer("claude", "builder");
    claude.prompt("Go");
    claude.set_status(json!({"status": "waiting", "waitingFor": "permission prompt"}));
    fleet.await_agent("builder", json!({"state": "waiting"}));
    claude.hook("PreToolUse", json!({"tool_name": "Bash"}));
    let waited =
        || fleet.belfry("recap --since 1h --json").ok().json()["agents"][0]["waited"].as_u64();
    eventually("a wait", waited, |&seconds| seconds >= Some(2));

    claude.set_status(json!({"status": "busy"}));

    fleet.await_agent("builder", json!({"state": "working"}));
    assert!(waited() >= Some(2));
}
