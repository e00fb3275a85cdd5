//! `kill`.

use crate::support::*;

#[test]
fn it_ends_a_spawned_agent_with_its_window_and_alerts_nobody() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    fleet.install_resumable();
    let lead = tmux.agent("lead --role orchestrator");
    lead.belfry("spawn worker -- claude").ok();
    let pane = &fleet.await_conversation("worker")["pane"];
    tmux.enter(pane, "work");
    fleet.await_agent("worker", json!({"state": "working"}));

    assert!(lead.belfry("kill worker").exits(3).stderr.contains("worker is working"));
    assert_eq!(lead.belfry("kill worker --force").ok().line(), "killed worker");

    let row = json!({"state": "exited", "reason": null, "attention": null, "bell": 0});
    assert!(has(&fleet.agent("worker"), &row), "{}", fleet.agent("worker"));
    assert_eq!(tmux.windows(), ["main:home", "main:lead"]);
    assert_eq!(fleet.belfry("kill worker").ok().line(), "worker had already ended");
    assert_eq!(fleet.mail_to("lead"), Vec::<Value>::new());
    assert!(fleet.journal().iter().all(|entry| entry["state"] != "error"));
}

#[test]
fn it_leaves_the_persons_own_pane_with_its_shell() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    fleet.install_resumable();
    let stubborn = "sh -c 'trap \"\" TERM HUP; belfry register plain; sleep 600'";
    for (name, command) in [("cli", "claude"), ("plain", stubborn)] {
        let pane =
            json!(tmux.tmux(&format!("new-window -d -n {name} -P -F '#{{pane_id}}' /bin/sh -i")));
        tmux.enter(&pane, command);
        fleet.await_agent(name, json!({"pane": pane}));

        tmux.belfry("kill --force").arg(name).ok();

        assert_eq!(fleet.agent(name)["state"], "exited");
        tmux.enter(&pane, &format!("echo here >{name}"));
        eventually_shows(|| fleet.read(fleet.home().join(name)), "here");
    }
}

#[test]
fn an_agent_may_kill_only_its_own_workers_and_one_refusal_spares_all() {
    let fleet = TestFleet::new();
    let tmux = fleet.server().with_belfry();
    let (lead, other) = (tmux.agent("lead --role orchestrator"), tmux.agent("other"));
    lead.belfry("spawn mine -- cat").ok();
    other.belfry("spawn theirs -- cat").ok();

    for names in ["theirs", "mine theirs", "other", "lead"] {
        let refused = lead.belfry("kill --force").words(names).exits(3).stderr;
        assert!(refused.contains("no worker of lead"), "{refused}");
    }
    fleet.belfry("kill --force mine").env("CLAUDECODE", "1").exits(3);
    fleet.belfry("kill --force mine absent").exits(1);

    assert_eq!(tmux.windows().len(), 5);
    lead.belfry("kill --force mine").ok();
    assert_eq!(tmux.windows().len(), 4);
}

#[test]
fn a_worktree_with_anything_to_lose_stays_even_when_forced() {
    let fleet = TestFleet::new();
    let (tmux, shop) = (fleet.server().with_belfry(), fleet.repository("home/shop"));
    fleet.settings("[worktrees]\ncopy = ['.env', 'key.log']");
    fleet.write(shop.join(".env"), "KEY=1");
    fleet.write(shop.join("key.log"), "KEY=1");
    tmux.belfry("spawn one --worktree -- cat").current_dir(&shop).ok();
    let own = fleet.path("home/shop.worktrees/one");
    let kill = || tmux.belfry("kill one --force --remove-worktree");

    for (change, cause, undo) in [
        ("echo x >>tracked.txt", "tracked.txt", "git checkout -q ."),
        ("echo x >new.txt", "new.txt", "rm new.txt"),
        ("echo x >>key.log", "key.log", "rm key.log"),
        (
            "git checkout -q --detach; git commit -qm x --allow-empty",
            "no branch",
            "git checkout -q one",
        ),
        (
            "git update-index --assume-unchanged tracked.txt; echo x >>tracked.txt",
            "tracked.txt",
            "echo one >tracked.txt",
        ),
        (
            "git worktree add -q --detach inner.log/sub",
            "another checkout",
            "git worktree remove inner.log/sub",
        ),
        ("belfry spawn guest -- cat", "guest works in", "belfry kill --force guest"),
    ] {
        fleet.sh(change).current_dir(&own).ok();
        let refused = kill().exits(3).stderr;
        assert!(
            refused.contains(cause) && tmux.windows().contains(&"main:one".into()),
            "{refused}"
        );
        fleet.sh(undo).current_dir(&own).ok();
    }

    assert!(kill().ok().stdout.contains("and the branch one"));
    assert!(!own.exists());
    assert_eq!(fleet.git(&shop, "branch"), "* main");
}

#[test]
fn a_branch_goes_only_if_belfry_made_it_and_it_is_merged() {
    let fleet = TestFleet::new();
    let (tmux, shop) = (fleet.server().with_belfry(), fleet.repository("home/shop"));
    fleet.git(&shop, "branch persons");
    for name in ["merged", "unmerged", "persons"] {
        tmux.belfry(&format!("spawn {name} --worktree -- true")).current_dir(&shop).ok();
    }
    tmux.belfry("spawn plain -- true").current_dir(&shop).ok();
    for name in ["merged", "unmerged"] {
        fleet.git(
            &fleet.path("home/shop.worktrees").join(name),
            &format!("commit -qm {name} --allow-empty"),
        );
    }
    fleet.git(&shop, "merge -q merged");

    let said = tmux.belfry("kill merged unmerged persons plain --remove-worktree").ok().stdout;

    assert!(
        said.contains("the branch unmerged is kept") && said.contains("plain has no worktree"),
        "{said}"
    );
    assert_eq!(fleet.git(&shop, "branch"), "* main\n  persons\n  unmerged");
    assert_eq!(fleet.git(&shop, "worktree list").lines().count(), 1);
}

#[test]
fn a_name_that_has_gone_to_another_project_leaves_its_old_worktree_alone() {
    let fleet = TestFleet::new();
    let (tmux, shop) = (fleet.server().with_belfry(), fleet.repository("home/shop"));
    tmux.belfry("spawn one --worktree -- true").current_dir(&shop).ok();
    let _pane = tmux.agent_in("one", &fleet.repository("home/blog"));

    assert!(
        tmux.belfry("kill one --force --remove-worktree").ok().stdout.contains("has no worktree")
    );

    assert!(fleet.path("home/shop.worktrees/one").exists());
}
