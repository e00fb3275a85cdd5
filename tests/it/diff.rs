//! `diff`, and the dashboard's keys for an agent's life.

use crate::support::*;

#[test]
fn it_has_commits_changes_and_new_files_and_touches_nothing() {
    let fleet = TestFleet::new();
    let (tmux, shop) = (fleet.server().with_belfry(), fleet.repository("home/shop"));
    fleet.settings("[worktrees]\ncopy = ['.env']");
    fleet.write(shop.join(".env"), "KEY=secret\n");
    tmux.belfry("spawn one --worktree -- cat").current_dir(&shop).ok();
    let own = fleet.path("home/shop.worktrees/one");
    assert_eq!(fleet.belfry("diff one").ok().stdout, "");
    fleet.write(shop.join("others.txt"), "by someone else\n");
    fleet.git(&shop, "add others.txt && git commit -qm other");
    fleet.write(own.join("committed.txt"), "committed\n");
    fleet.git(&own, "add committed.txt && git commit -qm work && git merge -q --no-edit main");
    for (name, text) in [("tracked.txt", "two\n"), ("new ü.txt", "\x1b[2Jnew\r\n"), ("x.log", "x")]
    {
        fleet.write(own.join(name), text);
    }
    let files = || fleet.sh("find shop shop.worktrees -type f -exec cksum {} + | sort").ok().stdout;
    let before = files();

    let (diff, stat) =
        (fleet.belfry("diff one").ok().stdout, fleet.belfry("diff one --stat").ok().stdout);

    let changes = Vec::from_iter(
        diff.split('\n').filter(|line| line.starts_with('+') && !line.starts_with("+++")),
    );
    assert_eq!(changes, ["+committed", "+\x1b[2Jnew\r", "+two"]);
    assert!(stat.contains("new ü.txt") && stat.contains("3 files changed"), "{stat}");
    assert_eq!(files(), before);
    let mut terminal = fleet.belfry("diff one").on_terminal(80, 40);
    assert_eq!(terminal.finish(), Some(0));
    eventually_shows(|| terminal.raw(), "\x1b[32m+two");
    assert!(!terminal.raw().contains("\x1b[2J"));
}

#[test]
fn without_a_worktree_it_begins_where_the_agent_did() {
    let fleet = TestFleet::new();
    let (tmux, shop) = (fleet.server().with_belfry(), fleet.repository("home/shop"));
    fleet.git(&shop, "worktree add -q ../by-hand");
    let by_hand = fleet.path("home/by-hand");
    tmux.belfry("spawn spawned -- cat").current_dir(&shop).ok();
    let _panes = [tmux.agent_in("by-hand", &by_hand), tmux.agent("nowhere")];

    for (name, folder) in [("by-hand", &by_hand), ("spawned", &shop)] {
        fleet.write(folder.join("tracked.txt"), format!("{name}\n"));
        fleet.git(folder, "commit -qam work");
        let diff = fleet.belfry("diff").arg(name).ok().stdout;
        assert!(diff.ends_with(&format!("-one\n+{name}\n")), "{diff}");
    }
    assert!(fleet.belfry("diff nowhere").exits(1).stderr.contains("not in a git repository"));
}

#[test]
fn the_dashboard_spawns_an_agent_shows_its_branch_and_diff_and_ends_it() {
    let fleet = TestFleet::new();
    let (tmux, shop) = (fleet.server().with_belfry(), fleet.repository("home/shop"));
    let (_lead, client) = (tmux.agent_in("lead", &shop), tmux.attach());
    let press = |keys: &str, then_shows: &str| {
        client.type_keys(keys);
        eventually_shows(|| client.screen(), then_shows)
    };

    press("\x02A", " main ");
    press("s\t", "Spawn in a worktree of shop");
    press("topic cat\r", "Spawned topic");
    fleet.write("home/shop.worktrees/topic/tracked.txt", "changed\n");
    press("/topic\t", "1/2");
    press("D", "+changed");
    press("q", "1/2");
    press("Xw", "has uncommitted work");
    press("Xy", "killed topic");
    assert_eq!(tmux.windows(), ["main:home", "main:lead"]);
}
