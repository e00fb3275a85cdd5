//! `jump` to a far agent.

use super::*;

fn jumps(near: &TestFleet, far: &TestFleet, there: &Server) {
    let here = near.server().with_belfry();
    await_link(near, "gpu", "connected");
    let (agent, bystander, client) =
        (there.mock("claude", "builder"), there.attach(), here.attach());
    there.tmux(&format!("set-option -w -t {} window-size latest", agent.window));
    let (bystander_at, home) = (there.place_of(&bystander), here.place_of(&client));
    agent.draw(&dialog("cargo publish"));
    near.await_agent("builder@gpu", json!({"state": "waiting"}));

    here.belfry("jump --client").arg(&client.tty).ok();
    eventually_shows(|| client.screen(), "cargo publish");
    assert_eq!(here.windows(), ["main:home", "main:builder@gpu"]);
    assert_eq!(there.place_of(&bystander), bystander_at);
    client.type_keys("é\x03");
    eventually_eq(|| agent.received(), "é\x03");
    here.tmux("resize-window -t main:1 -x 90 -y 20");
    eventually_shows(|| there.tmux("list-clients -F '#{client_width}x#{client_height}'"), "90x20");

    // It shows an agent's screen behind another program, as a plain ssh window would.
    here.belfry("stop").ok();
    here.belfry("start").ok();
    await_link(near, "gpu", "connected");
    assert_eq!(column(&near.agents(), "name"), ["builder@gpu"]);
    assert_eq!(far.agent("builder")["location"], "main:1.0");

    let view = here.place_of(&client);
    here.tmux("select-window -t main:home");
    assert_eq!(here.place_of(&client), home);
    // Nobody is looking at it, though its client over there is still attached.
    let control = there.agent("control");
    agent.draw("");
    near.await_agent("builder@gpu", json!({"state": "unknown"}));
    agent.print("\x07");
    let rang =
        eventually("its bell", || near.agent("builder@gpu")["bell"].take(), |bell| bell != 0);
    there.tmux(&format!("switch-client -c {} -t {}", bystander.tty, control.id));
    control.print("\x07");
    eventually(
        "a bell in view",
        || far.journal(),
        |all| all.iter().any(|entry| entry["event"] == "bell" && entry["agent"] == "control"),
    );
    near.await_agent("control@gpu", json!({"bell": 0}));
    assert_eq!(near.agent("builder@gpu")["bell"], rang);

    there.tmux(&format!("split-window -t {} cat", agent.id));
    here.belfry("jump builder@gpu --client").arg(&client.tty).ok();
    assert_eq!((here.place_of(&client), here.windows().len()), (view, 2));
    near.await_agent("builder@gpu", json!({"bell": 0}));
    client.type_keys("again");
    eventually_shows(|| agent.received(), "again");

    here.tmux("kill-window -t main:1");
    eventually_eq(|| there.tmux("list-sessions -F '#S'"), "main");
    assert!(agent.process.is_alive());

    here.belfry("jump builder@gpu --client").arg(&client.tty).ok();
    eventually_shows(
        || there.tmux("list-windows -a -F '#S #{window_id}' -f '#{m:~*,#S}'"),
        &agent.window,
    );
    there.tmux(&format!("kill-window -t {}", agent.window));
    eventually_eq(|| here.windows(), ["main:home"]);
}

#[test]
fn over_ssh_it_opens_one_window_that_is_no_agent() {
    let (far, near) = (TestFleet::new(), laptop());
    let (there, sshd) = (far.server().with_belfry(), far.sshd());
    sshd.admit(&near, "gpu");
    near.belfry("host add gpu").ok();
    jumps(&near, &far, &there);
}

#[test]
fn through_a_command_that_gives_no_terminal_it_does_the_same() {
    let (far, near) = (TestFleet::new(), laptop());
    let there = far.server().with_belfry();
    let piped = near.program("piped", &format!(r#"{} "$@" | cat"#, quote(far.way_in())));
    near.belfry("host add gpu --").arg(piped).ok();
    jumps(&near, &far, &there);
}

#[test]
fn an_agent_raises_no_alert_while_its_window_here_is_in_view() {
    let (far, near) = (TestFleet::new(), TestFleet::new());
    near.settings("[alerts]\nstyles = ['desktop']\ngrace = '0s'\n");
    let (there, here) = (far.server().with_belfry(), near.server().with_belfry());
    let (watched, other, client) = (there.agent("watched"), there.agent("other"), here.attach());
    watched.print("over there");
    add_by_command(&near, "gpu", &far);
    here.belfry("jump watched@gpu --client").arg(&client.tty).ok();
    eventually_shows(|| client.screen(), "over there");
    // It returns once the monitor has listed the panes and clients again.
    here.belfry("start").ok();

    watched.belfry("report blocked").ok();
    near.await_agent("watched@gpu", json!({"state": "waiting"}));
    other.belfry("report blocked").ok();

    let raw = eventually_shows(|| client.raw(), "belfry: other@gpu is waiting");
    assert!(!raw.contains("belfry: watched@gpu"), "{raw}");
}

fn ready<'a>(there: &Server<'a>, name: &str) -> Pane<'a> {
    let agent = there.agent(name);
    agent.print("ready");
    agent
}

/// Jumps to an agent that has printed `ready`, and waits until that is on show here.
fn jump_to(here: &Server, client: &Terminal, name: &str) {
    here.belfry("jump").arg(name).arg("--client").arg(&client.tty).ok();
    eventually_shows(|| client.screen(), "ready");
}

#[test]
fn a_window_that_has_lost_its_connection_is_attached_again() {
    let (far, near) = (TestFleet::new(), laptop());
    let (there, here) = (far.server().with_belfry(), near.server().with_belfry());
    let (agent, client) = (ready(&there, "builder"), here.attach());
    let sshd = add_by_ssh(&near, "gpu", &far);
    jump_to(&here, &client, "builder@gpu");

    sshd.stop();
    eventually_shows(|| client.screen(), "Enter closes this window");
    await_link(&near, "gpu", "down");
    let said = here.belfry("jump builder@gpu --client").arg(&client.tty).exits(1).stderr;
    assert!(said.contains("the link to gpu is down"), "{said}");
    sshd.start();
    await_link(&near, "gpu", "connected");
    agent.print("and back");

    jump_to(&here, &client, "builder@gpu");
    eventually_shows(|| client.screen(), "and back");
    assert_eq!(here.windows(), ["main:home", "main:builder@gpu"]);
}

#[test]
fn windows_that_are_opened_over_there_outlive_it() {
    let (far, near) = (TestFleet::new(), laptop());
    let (there, here) = (far.server().with_belfry(), near.server().with_belfry());
    let (lead, client) = (there.agent("lead"), here.attach());
    // This name sorts after that of the session which shows the pane.
    there.tmux("rename-session -t main 本");
    lead.print("ready");
    add_by_command(&near, "gpu", &far);
    jump_to(&here, &client, "lead@gpu");

    here.belfry("spawn afar@gpu -- cat").ok();
    lead.belfry("spawn worker -- cat").ok();
    assert_eq!(there.tmux("list-windows -a -F '#W' -f '#{m:~*,#S}'"), "lead");
    let split = there.tmux(&format!("split-window -d -P -F '#D' -t {} cat", lead.id));
    lead.command(far.tmux()).words("break-pane -d -n broken -s").arg(split).ok();
    lead.command(far.tmux()).words("new-window -n scripted cat").ok();
    jump_to(&here, &client, "lead@gpu");
    assert_eq!(far.agent("lead")["location"], "本:1.0");

    here.tmux("kill-window -t main:1");
    let windows = ["home", "lead", "afar", "worker", "broken", "scripted"];
    eventually_eq(|| there.windows(), windows.map(|name| format!("本:{name}")));
}

#[test]
fn an_agent_that_has_no_other_session_left_outlives_a_broken_connection() {
    let (far, near) = (TestFleet::new(), laptop());
    let (there, here) = (far.server().with_belfry(), near.server().with_belfry());
    let (agent, client) = (ready(&there, "builder"), here.attach());
    let sshd = add_by_ssh(&near, "gpu", &far);
    jump_to(&here, &client, "builder@gpu");
    there.tmux("kill-session -t main");

    sshd.stop();

    eventually_eq(|| there.tmux("list-windows -a -F '#S:#W #{status}'"), "belfry-1:builder on");
    assert!(agent.process.is_alive());
}

#[test]
fn a_window_that_only_such_sessions_have_outlives_them_all() {
    let (far, near) = (TestFleet::new(), laptop());
    let (there, here) = (far.server().with_belfry(), near.server().with_belfry());
    let ([first, second], client) = (["a", "b"].map(|name| there.agent(name)), here.attach());
    there.tmux(&format!("join-pane -d -s {} -t {}", second.id, first.id));
    first.print("ready");
    add_by_command(&near, "gpu", &far);
    jump_to(&here, &client, "a@gpu");
    jump_to(&here, &client, "b@gpu");
    eventually_eq(|| there.tmux("list-clients").lines().count(), 2);
    there.tmux("kill-session -t main");

    here.tmux("kill-window -t main:1 ';' kill-window -t main:2");

    eventually_eq(|| there.tmux("list-windows -a -F '#{=7:session_name}#W'"), "belfry-a");
    assert!(first.process.is_alive() && second.process.is_alive());
}

#[test]
fn a_session_that_was_grouped_with_it_keeps_its_windows() {
    let (far, near) = (TestFleet::new(), laptop());
    let (there, here) = (far.server().with_belfry(), near.server().with_belfry());
    let (_agent, client) = (ready(&there, "builder"), here.attach());
    add_by_command(&near, "gpu", &far);
    jump_to(&here, &client, "builder@gpu");
    there.tmux("new-session -d -t '$1' -s twin");
    there.tmux("new-window -d -t twin: -n extra cat");

    here.tmux("kill-window -t main:1");

    eventually_eq(|| there.windows(), ["main:home", "main:builder", "twin:builder", "twin:extra"]);
}

#[test]
fn it_follows_an_agent_to_another_window_and_closes_with_that() {
    let (far, near) = (TestFleet::new(), laptop());
    let (there, here) = (far.server().with_belfry(), near.server().with_belfry());
    let ([mover, host], client) = (["mover", "host"].map(|name| there.agent(name)), here.attach());
    there.tmux(&format!("split-window -d -t {} cat", mover.id));
    add_by_command(&near, "gpu", &far);
    for (agent, name) in [(&host, "host@gpu"), (&mover, "mover@gpu")] {
        agent.print(&format!("{name} is ready"));
        jump_to(&here, &client, name);
        eventually_shows(|| client.screen(), &format!("{name} is"));
    }

    there.tmux(&format!("join-pane -d -s {} -t {}", mover.id, host.id));
    here.belfry("jump mover@gpu --client").arg(&client.tty).ok();
    eventually_shows(|| client.screen(), "host@gpu is");
    client.type_keys("for the mover");
    eventually_eq(|| mover.received(), "for the mover");

    mover.command(far.tmux()).words("new-window -d -n helper cat").ok();
    there.tmux(&format!("kill-window -t {}", host.window));
    eventually_eq(|| here.windows(), ["main:home"]);
    eventually_eq(|| there.windows(), ["main:home", "main:mover", "main:helper"]);
}

#[test]
fn over_there_it_is_no_person_to_alert_and_no_session_to_mend() {
    let (far, near) = (TestFleet::new(), laptop());
    far.settings("[alerts]\nstyles = ['desktop']\ngrace = '0s'\n");
    let (there, here) = (far.server().with_belfry(), near.server().with_belfry());
    let (watched, other, client) = (there.agent("watched"), there.agent("other"), here.attach());
    watched.print("ready");
    add_by_command(&near, "gpu", &far);
    jump_to(&here, &client, "watched@gpu");
    there.belfry("start").ok();

    other.belfry("report blocked").ok();
    near.await_agent("other@gpu", json!({"state": "waiting"}));
    let checks = there.belfry("doctor").run().stdout;
    assert!(checks.contains("it is in the status line"), "{checks}");

    // An alert waits for a person.
    let person = there.attach();
    eventually_shows(|| person.raw(), "belfry: other is waiting");
}

#[test]
fn removing_its_host_closes_it() {
    let (far, near) = (TestFleet::new(), laptop());
    let (there, here) = (far.server().with_belfry(), near.server().with_belfry());
    let (_agent, client) = (ready(&there, "builder"), here.attach());
    add_by_command(&near, "gpu", &far);
    jump_to(&here, &client, "builder@gpu");

    near.belfry("host remove gpu").ok();

    assert_eq!(here.windows(), ["main:home"]);
    eventually_eq(|| there.windows(), ["main:home", "main:builder"]);
}
