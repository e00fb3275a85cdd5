//! `restore`, after the tmux server or the whole machine has gone down.

use crate::support::*;

/// Starts the stand-in CLI from a shell, as a person would, and gives it a first turn.
pub fn by_hand(fleet: &TestFleet, tmux: &Server, name: &str, command: &str) -> Value {
    let new = tmux.command("new-window -d -t main: -P -F '#{pane_id}' -n").arg(name);
    let pane =
        new.words("/bin/sh -i").current_dir(fleet.folder(format!("home/{name}"))).ok().line();
    tmux.enter(&json!(pane), command);
    take_turn(fleet, tmux, name)
}

pub fn take_turn(fleet: &TestFleet, tmux: &Server, name: &str) -> Value {
    let row = fleet.await_conversation(name);
    for (word, state) in [("work", "working"), ("rest", "idle")] {
        tmux.enter(&row["pane"], word);
        fleet.await_agent(name, json!({"state": state}));
    }
    row
}

/// Ends the monitor and tmux with no warning to either.
fn lose_power(fleet: &TestFleet, tmux: Server) {
    fleet.monitor().into_iter().chain([tmux.process]).for_each(Process::kill);
}

fn restored(printed: Value) -> Vec<String> {
    let all = printed["agents"].as_array().unwrap();
    column(&Vec::from_iter(all.iter().filter(|own| own["restored"] == true).cloned()), "name")
}

#[test]
fn a_team_comes_back_as_it_was_with_its_mail_and_only_once() {
    let fleet = TestFleet::new();
    let (tmux, shop) = (fleet.server().with_belfry(), fleet.repository("home/shop"));
    fleet.install_resumable();
    let line = "CLAUDE_CONFIG_DIR=/work ANTHROPIC_API_KEY=hush claude --model opus --disallowedTools Edit Write --api-key hush 'a hush prompt'";
    let lead = by_hand(&fleet, &tmux, "lead", line);
    tmux.belfry("register lead --role orchestrator --pane")
        .arg(lead["pane"].as_str().unwrap())
        .ok();
    let spawn =
        "spawn worker --worktree --orchestrator lead --role tester --session crew -- claude";
    tmux.belfry(spawn).current_dir(&shop).ok();
    let worker = take_turn(&fleet, &tmux, "worker");
    let unnamed = by_hand(&fleet, &tmux, "unnamed", "claude");
    fleet.belfry("inbox lead").ok();
    let (socket, before) = (tmux.socket.clone(), fleet.agents());

    lose_power(&fleet, tmux);

    assert!(fleet.belfry("list").ok().stderr.contains("3 conversations can be restored"));
    assert_eq!(fleet.list()["restorable"], 3);
    fleet.belfry("send unnamed 'sent to an automatic name'").ok();
    assert_eq!(fleet.sh("grep -rl hush state").exits(1).stdout, "");
    let planned = fleet.belfry("restore --dry-run").ok().stdout;
    assert_eq!(planned.matches("would restore").count(), 3, "{planned}");
    assert!(planned.contains("(without --api-key, which"), "{planned}");
    assert_eq!(fleet.starts(&lead["conversation"]).len(), 1);

    fleet.write("home/.profile", "export ANTHROPIC_API_KEY=from-profile");
    let both = [(); 2].map(|()| fleet.belfry("restore --json").spawn());
    let done = both.map(|one| restored(one.finish().json())).concat();

    let tmux = Server::adopt(&fleet, socket);
    assert_eq!(done, ["worker", "lead", "unnamed"]);
    assert_eq!(tmux.windows(), ["crew:worker", "main:lead", "main:unnamed"]);
    for old in before {
        let same =
            ["id", "name", "role", "orchestrator", "folder", "branch", "conversation", "location"];
        let same = Value::from_iter(same.map(|field| (field, old[field].clone())));
        fleet.await_agent(old["name"].as_str().unwrap(), same);
        assert_eq!(fleet.starts(&old["conversation"]).len(), 2);
    }
    let args = format!(
        "--resume {} --model opus --disallowedTools Edit Write",
        lead["conversation"].as_str().unwrap()
    );
    let again =
        json!({"folder": lead["folder"], "args": args, "account": "/work", "key": "from-profile"});
    assert_eq!(fleet.starts(&lead["conversation"])[1], again);
    assert_eq!(fleet.starts(&worker["conversation"])[1]["folder"], worker["folder"]);
    tmux.enter(&fleet.agent("unnamed")["pane"], "work");
    let told = || fleet.read(format!("home/{}.told", unnamed["conversation"].as_str().unwrap()));
    assert_eq!(eventually_shows(told, "an automatic name").matches("an automatic name").count(), 1);
    assert!(
        fleet.mail_to("lead").iter().all(|mail| mail["topic"] != "EXITED"),
        "{:?}",
        fleet.mail_to("lead")
    );
    assert!(fleet.monitor().is_some());
    assert_eq!(tmux.belfry("restore").ok().line(), "Nothing to restore.");
    assert!(tmux.belfry("restore lead").ok().line().starts_with("lead is running in"));

    let pane = &fleet.agent("worker")["pane"];
    tmux.enter(pane, "quit");
    fleet.await_agent("worker", json!({"state": "exited"}));
    tmux.enter(pane, "echo a shell >~/left");
    eventually_shows(|| fleet.read("home/left"), "a shell");
}

#[test]
fn what_was_quit_killed_closed_or_dismissed_stays_closed() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    fleet.install_resumable();
    let [quit, _, closed, ..] = ["quit", "killed", "closed", "dismissed", "alive"]
        .map(|name| by_hand(&fleet, &tmux, name, "claude"));
    tmux.enter(&quit["pane"], "quit");
    tmux.belfry("kill killed").ok();
    tmux.command("kill-pane -t").arg(closed["pane"].as_str().unwrap()).ok();
    let settled = || fleet.read(fleet.state().join("registry.json")).matches(r#""ending""#).count();
    eventually_eq(settled, 3);

    tmux.kill();
    let tmux = fleet.server().with_belfry();
    eventually_eq(|| fleet.list()["restorable"].take(), 2);
    tmux.belfry("dismiss dismissed").ok();

    assert!(tmux.belfry("restore quit").exits(1).stdout.contains("stays closed"));
    assert_eq!(restored(tmux.belfry("restore --json").ok().json()), ["alive"]);
}

#[test]
fn one_that_cannot_be_restored_is_named_and_the_rest_go_on() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    fleet.install_resumable();
    let [_, lost, _] =
        ["homeless", "lost", "fine"].map(|name| by_hand(&fleet, &tmux, name, "claude"));
    let _unheard = tmux.mock("gemini", "unheard");
    lose_power(&fleet, tmux);
    let tmux = fleet.server();
    std::fs::remove_dir(fleet.path("home/homeless")).unwrap();
    let sign = fleet.write(format!("home/{}.lost", lost["conversation"].as_str().unwrap()), "");

    let said = tmux.belfry("restore").exits(1).stdout;

    for part in [
        "homeless: its folder",
        "No conversation found",
        "restored fine",
        "unheard: it has not said",
    ] {
        assert!(said.contains(part), "{said}");
    }
    assert_eq!(tmux.windows(), ["main:home", "main:fine"]);
    std::fs::remove_file(sign).unwrap();
    fleet.folder("home/homeless");
    assert_eq!(restored(tmux.belfry("restore --json").ok().json()), ["homeless", "lost"]);
}

#[test]
fn a_rebuilt_pane_is_taken_only_if_it_holds_an_idle_shell() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    fleet.install_resumable();
    for name in ["idle", "busy"] {
        by_hand(&fleet, &tmux, name, "claude");
    }
    lose_power(&fleet, tmux);
    let tmux = fleet.server().with_belfry();
    let [idle, busy] = ["idle", "busy"].map(|name| {
        let new = tmux.command("new-window -d -t main: -P -F '#{pane_id}' -n").arg(name);
        json!(new.current_dir(fleet.home().join(name)).ok().line())
    });
    tmux.enter(&busy, "sh -c 'echo begun >../begun; cat >../typed'");
    eventually_shows(|| fleet.read("home/begun"), "begun");
    let client = tmux.attach();

    client.type_keys("\x02A");
    eventually_shows(|| client.screen(), "2 conversations can be restored");
    client.type_keys("U");
    eventually_shows(|| client.screen(), "Restored 2 of 2");

    assert_eq!(fleet.agent("idle")["pane"], idle);
    assert_eq!(tmux.windows(), ["main:home", "main:idle", "main:busy", "main:busy"]);
    tmux.enter(&busy, "only this");
    eventually_eq(|| fleet.read("home/typed"), "only this\n");
    tmux.belfry("kill idle busy").ok();
    assert_eq!(tmux.windows(), ["main:home", "main:idle", "main:busy"]);
}

#[test]
fn a_conversation_that_was_reopened_by_hand_gets_its_name_back() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    fleet.install_resumable();
    tmux.belfry("spawn lead --role orchestrator -- claude").ok();
    let old = take_turn(&fleet, &tmux, "lead");
    lose_power(&fleet, tmux);
    let tmux = fleet.server().with_belfry();

    tmux.command("new-window -d claude --resume").arg(old["conversation"].as_str().unwrap()).ok();

    fleet.await_agent("lead", json!({"id": old["id"], "state": "idle", "role": "orchestrator"}));
    assert_eq!(tmux.belfry("restore").ok().line(), "Nothing to restore.");
}

#[test]
fn a_conversation_without_a_prompt_begins_anew_under_a_profile_that_starts_another_shell() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    fleet.install_resumable();
    tmux.belfry("spawn fresh -- claude").ok();
    let old = fleet.await_conversation("fresh");
    fleet.write(format!("home/{}.lost", old["conversation"].as_str().unwrap()), "");
    lose_power(&fleet, tmux);
    let tmux = fleet.server();
    fleet.write("home/.profile", "[ -e ~/once ] || { : >~/once; exec /bin/sh; }");

    assert!(tmux.belfry("restore").ok().stdout.contains("begins anew"));

    assert_ne!(fleet.await_conversation("fresh")["conversation"], old["conversation"]);
}

#[test]
fn a_conversation_that_had_been_resumed_is_never_replaced_by_a_new_one() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    fleet.install_resumable();
    tmux.belfry("spawn one -- claude --resume long").ok();
    fleet.await_conversation("one");
    fleet.write("home/long.lost", "");
    lose_power(&fleet, tmux);

    let failed = fleet.server().belfry("restore --json").exits(1).json();

    assert!(
        has(&failed["agents"][0], &json!({"conversation": "long", "restored": false})),
        "{failed}"
    );
    assert_eq!(fleet.list()["restorable"], 1);
}
