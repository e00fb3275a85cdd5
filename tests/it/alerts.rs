//! Alerts, as they reach a person's terminal.
//!
//! That an alert did not come is shown by a later one that did.

use crate::support::*;

fn with_styles(styles: &str) -> TestFleet {
    let fleet = TestFleet::new();
    fleet.settings(&format!("[alerts]\nstyles = [{styles}]\ngrace = '0s'"));
    fleet
}

/// The text of each desktop notification so far.
fn alerts(client: &Terminal) -> Vec<String> {
    let text = |rest: &str| Some(rest.split_once("\x1b\\")?.0.to_owned());
    client.raw().split("\x1b]9;belfry: ").skip(1).filter_map(text).collect()
}

fn bells(client: &Terminal) -> usize {
    let codes = regex_lite::Regex::new("\x1b\\][^\x07\x1b]*\x07").unwrap();
    codes.replace_all(&client.raw(), "").matches('\x07').count()
}

/// Raises one more alert, and returns those that came before it.
#[track_caller]
fn alerts_so_far(fleet: &TestFleet, client: &Terminal) -> Vec<String> {
    let last = format!("last-{}", fleet.agents().len());
    fleet.belfry("report stalled --agent").arg(&last).ok();
    let mut all =
        eventually("the last alert", || alerts(client), |all| all.concat().contains(&last));
    assert_eq!(all.pop().unwrap(), format!("{last} has stalled"));
    all
}

#[test]
fn by_default_a_blocked_agent_in_a_shared_hidden_window_rings_each_terminal_once() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let asker = tmux.agent("asker");
    tmux.tmux("new-session -d -s twin -t main ; new-session -d -s third cat");
    tmux.tmux(&format!("link-window -d -s {} -t third:", asker.window));
    let clients = [tmux.attach(), tmux.attach_to("twin", 80, 24)];

    asker.belfry("notify --type question").ok();
    eventually_eq(|| clients.each_ref().map(bells), [1, 1]);

    fleet.settings("[alerts]\nstyles = ['desktop']");
    assert_eq!(alerts_so_far(&fleet, &clients[0]), [""; 0]);
    assert_eq!((clients.each_ref().map(bells), asker.received()), ([1, 1], String::new()));
}

#[test]
fn with_nobody_attached_an_alert_waits_for_the_next_client() {
    let fleet = with_styles("'desktop'");
    let tmux = fleet.server().with_belfry();
    let (asker, settled) = (tmux.agent("asker"), tmux.agent("settled"));
    asker.belfry("report blocked -m 'Which schema?'").ok();
    settled.belfry("report blocked").ok();
    fleet.await_agent("settled", json!({"state": "waiting"}));
    settled.belfry("report working").ok();
    fleet.await_agent("settled", json!({"state": "working"}));

    let client = tmux.attach();
    eventually_eq(|| alerts(&client), ["asker is waiting: Which schema?"]);
}

#[test]
fn a_request_settled_within_the_grace_raises_nothing_and_one_that_stays_open_raises_one() {
    let fleet = TestFleet::new();
    fleet.settings("[alerts]\nstyles = ['desktop']\ngrace = '1h'");
    let tmux = fleet.server().with_belfry();
    let (claude, client) = (tmux.mock("claude", "builder"), tmux.attach());
    let tool = |command| json!({"tool_name": "Bash", "tool_input": {"command": command}});
    claude.hook("PermissionRequest", tool("ls"));
    fleet.await_agent("builder", json!({"state": "waiting"}));
    claude.hook("PostToolUse", tool("ls"));
    fleet.await_agent("builder", json!({"state": "working"}));

    fleet.settings("[alerts]\nstyles = ['desktop']\ngrace = '1s'");
    claude.hook("PermissionRequest", tool("cargo publish"));
    eventually_eq(|| alerts(&client).len(), 1);
    assert_eq!(alerts_so_far(&fleet, &client), ["builder needs approval: Bash: cargo publish"]);
}

#[test]
fn the_end_of_a_turn_alerts_but_an_interrupt_does_not() {
    let fleet = with_styles("'desktop'");
    let tmux = fleet.server().with_belfry();
    let (claude, client) = (tmux.mock("claude", "builder"), tmux.attach());
    claude.hook("UserPromptSubmit", json!({"prompt": "Go"}));
    claude.hook("Stop", json!({"last_assistant_message": "Shipped"}));
    eventually_eq(|| alerts(&client), ["builder has finished: Shipped"]);

    claude.hook("UserPromptSubmit", json!({"prompt": "Again"}));
    fleet.await_agent("builder", json!({"state": "working"}));
    claude.paint("claude/interrupted-dark-40x12.ansi");
    fleet.await_agent("builder", json!({"reason": "interrupted"}));
    assert_eq!(alerts_so_far(&fleet, &client).len(), 1);
}

#[test]
fn a_turn_that_is_cut_short_does_not_bring_back_the_end_of_the_one_before() {
    let fleet = with_styles("'desktop'");
    let tmux = fleet.server().with_belfry();
    let (claude, client) = (tmux.mock("claude", "builder"), tmux.attach());
    claude.hook("UserPromptSubmit", json!({"prompt": "Go"}));
    claude.hook("Stop", json!({}));
    eventually_eq(|| alerts(&client).len(), 1);
    claude.hook("UserPromptSubmit", json!({"prompt": "Again"}));
    claude.hook("PermissionRequest", json!({"tool_name": "Bash", "tool_input": {"command": "ls"}}));
    eventually_eq(|| alerts(&client).len(), 2);

    claude.paint("claude/interrupted-dark-40x12.ansi");
    fleet.await_agent("builder", json!({"state": "idle"}));
    let both = ["builder has finished", "builder needs approval: Bash: ls"];
    assert_eq!(alerts_so_far(&fleet, &client), both);
}

#[test]
fn the_pane_being_looked_at_raises_nothing_unless_the_terminal_has_lost_the_focus() {
    let fleet = with_styles("'desktop'");
    let tmux = fleet.server().with_belfry();
    tmux.tmux("set -g focus-events on");
    let asker = tmux.agent("asker");
    tmux.tmux("select-window -t asker");
    let client = tmux.attach();

    asker.belfry("report blocked").ok();
    fleet.await_agent("asker", json!({"state": "waiting"}));
    assert_eq!(alerts_so_far(&fleet, &client), [""; 0]);

    client.focus_out();
    eventually("no focus", || tmux.tmux("list-clients"), |client| !client.contains("focused"));
    asker.belfry("report error").ok();
    eventually_shows(|| alerts(&client).concat(), "asker failed");
}

#[test]
fn an_agents_own_bell_is_not_doubled_but_is_made_up_for_in_other_sessions() {
    let fleet = with_styles("'bell', 'desktop'");
    let tmux = fleet.server().with_belfry();
    tmux.tmux("new-session -d -s other cat");
    let asker = tmux.agent("asker");
    let clients = [tmux.attach(), tmux.attach_to("other", 80, 24)];

    fleet.settings("[alerts]\nstyles = ['bell', 'desktop']\ngrace = '1h'");
    asker.belfry("report blocked").ok();
    asker.ring();
    eventually("the bell", || fleet.journal(), |all| all.iter().any(|e| e["event"] == "bell"));
    fleet.settings("[alerts]\nstyles = ['bell', 'desktop']\ngrace = '0s'");

    eventually_eq(|| clients.each_ref().map(|client| alerts(client).len()), [1, 1]);
    assert_eq!(clients.each_ref().map(bells), [1, 1]);
}

#[test]
fn a_burst_is_one_alert() {
    let fleet = with_styles("'bell', 'desktop'");
    let tmux = fleet.server().with_belfry();
    let client = tmux.attach();
    let monitor = fleet.monitor().unwrap();
    monitor.signal(rustix::process::Signal::STOP);
    for number in 0..12 {
        let signal = json!({"agent_id": format!("w{number}"), "type": "completion"});
        fleet.write(fleet.signals().join(format!("{number}.json")), signal.to_string());
    }
    monitor.signal(rustix::process::Signal::CONT);

    eventually_shows(|| alerts(&client).concat(), "and 9 more");
    assert_eq!((alerts_so_far(&fleet, &client).len(), bells(&client)), (1, 2));
}

#[test]
fn a_completion_alerts_the_orchestrators_session_and_a_failure_everyone() {
    let fleet = with_styles("'desktop'");
    let tmux = fleet.server().with_belfry();
    tmux.tmux("new-session -d -s other cat");
    let (_lead, worker) = (tmux.agent("lead --role orchestrator"), tmux.agent("worker"));
    let (near, far) = (tmux.attach(), tmux.attach_to("other", 80, 24));

    worker.belfry("notify --completion --summary Built").ok();
    eventually_eq(|| alerts(&near), ["worker is done: Built"]);
    worker.belfry("notify --type error --summary Broken").ok();
    eventually_eq(|| alerts(&far), ["worker failed: Broken"]);
}

#[test]
fn only_the_chosen_occasions_alert() {
    let fleet = TestFleet::new();
    fleet.settings("[alerts]\non = ['mail', 'stalled']\nstyles = ['desktop']\ngrace = '0s'");
    let client = fleet.server().with_belfry().attach();
    fleet.belfry("report blocked --agent asker").ok();
    fleet.belfry("send ADMIN 'Have a look' --from asker").ok();
    eventually_eq(|| alerts(&client), ["mail from asker: Have a look"]);
}

#[test]
fn a_snoozed_agent_alerts_only_once_it_is_woken() {
    let fleet = TestFleet::new();
    fleet.settings("[alerts]\nstyles = ['desktop']\ngrace = '1h'");
    let tmux = fleet.server().with_belfry();
    let client = tmux.attach();
    fleet.belfry("report blocked --agent asker").ok();
    let dashboard = tmux.belfry("dashboard").on_terminal(100, 30);
    eventually_shows(|| dashboard.screen(), "z snooze");
    dashboard.type_keys("z");
    eventually_shows(|| dashboard.screen(), "z wake");

    fleet.settings("[alerts]\nstyles = ['desktop']\ngrace = '0s'");
    assert_eq!(alerts_so_far(&fleet, &client), [""; 0]);
    dashboard.type_keys("z");
    eventually_shows(|| alerts(&client).concat(), "asker is waiting");
}

#[test]
fn a_restart_repeats_no_alert_and_misses_none() {
    let fleet = with_styles("'desktop'");
    let tmux = fleet.server().with_belfry();
    let (asker, client) = (tmux.agent("asker"), tmux.attach());
    asker.belfry("report blocked").ok();
    eventually_eq(|| alerts(&client).len(), 1);
    fleet.belfry("send ADMIN hello --from asker").ok();
    eventually_eq(|| alerts(&client).len(), 2);

    fleet.monitor().unwrap().kill();
    fleet.write(fleet.signals().join("late.json"), r#"{"agent_id": "late", "type": "error"}"#);
    tmux.belfry("start").ok();
    eventually_eq(|| alerts(&client).len(), 3);
    assert_eq!(alerts_so_far(&fleet, &client)[2], "late failed");
}

#[test]
fn a_message_shows_hostile_text_as_text_and_takes_no_key() {
    let fleet = with_styles("'message'");
    let tmux = fleet.server().with_belfry();
    let (asker, editor) = (tmux.agent("asker"), tmux.window("editor"));
    tmux.tmux("select-window -t editor");
    let client = tmux.attach();

    let text = format!("#S #[fg=red] ##[x] %d #(touch {}) ; $HOME", fleet.path("ran").display());
    asker.belfry("report blocked -m").arg(format!("{text}\x1b[5m")).ok();
    eventually_shows(|| client.raw(), &format!("asker is waiting: {text}"));
    assert!(!client.raw().contains("\x1b[5m"));

    client.type_keys("hey");
    eventually_eq(|| editor.received(), "hey");
    assert!(!fleet.path("ran").exists());
}

#[test]
fn a_popup_shows_the_agent_to_each_client_and_delays_no_later_alert() {
    let fleet = with_styles("'popup', 'desktop'");
    let tmux = fleet.server().with_belfry();
    tmux.tmux("new-session -d -s other cat");
    let asker = tmux.agent("asker");
    let clients = [tmux.attach(), tmux.attach_to("other", 100, 30)];

    asker.belfry("report blocked -m '#S #[fg=red] %d'").ok();
    for client in &clients {
        eventually_shows(|| client.screen(), "#S #[fg=red] %d");
    }
    assert_eq!(alerts_so_far(&fleet, &clients[0]).len(), 1);
    clients[1].type_keys("\x1b");
    tmux.await_no_popup(&clients[1]);
    assert_eq!(asker.received(), "");
}

#[test]
fn the_command_gets_every_transition_as_json_in_order_with_no_client_attached() {
    let fleet = TestFleet::new();
    fleet.program("home/log", r#"cat >>events; echo "$1 $BELFRY_EVENT_TEXT" >>texts"#);
    fleet.settings("[alerts]\ncommand = ['~/log', 'a word']");
    let _watch = fleet.watch("");
    for state in ["working", "waiting", "done"] {
        fleet.belfry(&format!("report {state} --agent worker -m '$(oops)'")).ok();
        fleet.await_agent("worker", json!({"state": state}));
    }

    eventually_shows(|| fleet.read("home/texts"), "a word worker is done: $(oops)");
    let lines = fleet.read("home/events");
    let events: Vec<Value> =
        lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(column(&events, "state"), ["working", "waiting", "done"]);
    let last = json!({"version": 1, "event": "transition", "agent": "worker", "from": "waiting"});
    assert!(has(&events[2], &last) && events[2]["details"]["name"] == "worker", "{lines}");
}

#[test]
fn a_command_that_hangs_stalls_nothing_and_is_ended_with_its_children() {
    let fleet = TestFleet::new();
    fleet.program("bin/hang", "sleep 600 & echo $! >>children; wait");
    fleet.settings("[alerts]\ncommand = ['hang']\nstyles = ['desktop']\ngrace = '0s'");
    let client = fleet.server().with_belfry().attach();
    fleet.belfry("report blocked --agent asker").ok();

    let child = Process::parse(eventually_shows(|| fleet.read("home/children"), "\n").trim());
    eventually_eq(|| alerts(&client), ["asker is waiting"]);
    fleet.await_warning("alerts.command: hang was ended after 10s");
    child.unwrap().await_exit();
}

#[test]
fn a_command_that_fails_is_a_warning_until_it_works() {
    let fleet = TestFleet::new();
    fleet.program("bin/push", "echo no token >&2; test $BELFRY_EVENT_STATE = done");
    fleet.settings("[alerts]\ncommand = ['push']");
    let _watch = fleet.watch("");
    fleet.belfry("report working --agent worker").ok();
    fleet.await_warning("alerts.command: push failed (exit status: 1) no token");
    fleet.belfry("report done --agent worker").ok();
    eventually_eq(|| fleet.warnings(), [""; 0]);
}

#[test]
fn the_documented_recipes_work_as_printed() {
    let fleet = TestFleet::new();
    let recipes = include_str!("../../docs/watching.md").split("```sh\n").skip(1);
    for (number, recipe) in recipes.enumerate() {
        fleet.program(format!("bin/recipe-{number}"), recipe.split("```").next().unwrap());
    }
    for stand_in in ["notify-send", "curl"] {
        fleet.program(format!("bin/{stand_in}"), r#"echo "$*" >>"$HOME/calls""#);
    }
    fleet.write("home/.config/belfry/push-url", "the-topic");
    fleet.settings("[alerts]\ncommand = ['sh', '-ec', 'recipe-0; recipe-1; recipe-2']");
    let _watch = fleet.watch("");
    fleet.belfry("report working --agent worker").ok();
    fleet.await_agent("worker", json!({"state": "working"}));
    fleet.belfry("report blocked --agent worker -m Why?").ok();

    let log = || fleet.sh("git -C fleet-history log --format=%s").run().stdout;
    eventually_eq(log, "worker is waiting: Why?\nworker is working\n");
    let calls = fleet.read("home/calls");
    assert!(calls.starts_with("-- belfry worker is waiting: Why?\n"), "{calls}");
    assert!(calls.ends_with("worker: waiting the-topic\n"), "{calls}");
}

#[test]
fn an_alert_that_waits_for_a_client_costs_no_call_to_tmux() {
    let fleet = with_styles("'desktop'");
    let shim = fleet.tmux_shim();
    let tmux = fleet.server().with_belfry();
    fleet.belfry("report blocked --agent asker").ok();
    eventually_shows(|| tmux.segment(), "asker");

    let (calls, start) = (shim.calls(), std::time::Instant::now());
    eventually("the alert to be long overdue", || start.elapsed().as_secs(), |&secs| secs >= 3);
    // The rescan may have come round, and a polling monitor lists and captures each second.
    let (calls, seconds) = (shim.calls() - calls, start.elapsed().as_secs() as usize);
    let polls = std::env::var_os("BELFRY_POLL").map_or(0, |_| 2 * seconds);
    assert!(calls <= 2 + polls, "{calls} calls");
}
