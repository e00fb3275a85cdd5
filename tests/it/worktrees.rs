//! `spawn --worktree`, and the `[worktrees]` settings.

use crate::support::*;

#[test]
fn a_worktree_goes_beside_the_repository_on_a_new_branch_from_its_base() {
    let fleet = TestFleet::new();
    let (tmux, shop) = (fleet.server().with_belfry(), fleet.repository("home/my shop"));
    fleet.git(&shop, "tag first && git commit -qm second --allow-empty");
    let deep = fleet.folder("home/my shop/deep");

    tmux.belfry("spawn one --worktree -- cat").current_dir(&deep).ok();
    let one = fleet.path("home/my shop.worktrees/one");
    tmux.belfry("spawn two --worktree=fix/login --base first -- cat").current_dir(&one).ok();

    let two = fleet.path("home/my shop.worktrees/fix-login");
    fleet.await_agent("one", json!({"folder": one, "branch": "one"}));
    fleet.await_agent("two", json!({"folder": two, "branch": "fix/login"}));
    assert_eq!(fleet.git(&one, "log -1 --format=%s"), "second");
    assert_eq!(fleet.git(&two, "log -1 --format=%s"), "first");
    assert_eq!(fleet.git(&shop, "status --porcelain"), "");
}

#[test]
fn a_branch_keeps_its_commits_and_the_worktree_that_it_has() {
    let fleet = TestFleet::new();
    let (tmux, shop) = (fleet.server().with_belfry(), fleet.repository("home/shop"));
    fleet.git(
        &shop,
        "worktree add -q ../by-hand && git branch old && git commit -qm new --allow-empty",
    );

    tmux.belfry("spawn one --worktree=by-hand -- cat").current_dir(&shop).ok();
    tmux.belfry("spawn failing --worktree=old -- false").current_dir(&shop).exits(1);
    tmux.belfry("spawn old --worktree -- cat").current_dir(&shop).ok();

    assert_eq!(fleet.agent("one")["folder"], json!(fleet.path("home/by-hand")));
    assert_eq!(fleet.git(&fleet.path("home/shop.worktrees/old"), "log --format=%s"), "first");
}

#[test]
fn the_users_settings_place_it_copy_files_into_it_and_set_it_up_once() {
    let fleet = TestFleet::new();
    let (tmux, shop) = (fleet.server().with_belfry(), fleet.repository("home/shop"));
    fleet.settings(
        r#"[worktrees]
           dir = "~/trees"
           copy = [".env*", "conf/", "absent", "tracked.txt"]
           setup = 'cat .env >>setup.log; echo "$BELFRY_REPOSITORY" >>setup.log'"#,
    );
    for (name, text) in [(".env", "KEY=1\n"), ("conf/deep/local", "x"), ("tracked.txt", "edited")] {
        fleet.write(shop.join(name), text);
    }

    for _ in 0..2 {
        tmux.belfry("spawn one --worktree -- true").current_dir(&shop).ok();
    }

    let read = |name| fleet.read(fleet.path("home/trees/shop/one").join(name));
    assert_eq!(read("setup.log"), format!("KEY=1\n{}\n", shop.display()));
    assert_eq!([read("conf/deep/local"), read("tracked.txt")], ["x", "one\n"]);
}

#[test]
fn what_cannot_work_is_named_and_leaves_nothing() {
    let fleet = TestFleet::new();
    let (tmux, shop) = (fleet.server().with_belfry(), fleet.repository("home/shop"));
    for (settings, arguments, cause) in [
        ("setup = 'echo no such package; exit 3'", "--worktree -- cat", "no such package"),
        ("setup = ['absent-tool']", "--worktree -- cat", "absent-tool"),
        ("dir = '.trees'", "--worktree -- cat", "inside the repository"),
        ("copy = ['../secret']", "--worktree -- cat", "not inside the repository"),
        ("", "--worktree=a..b -- cat", "as the name of a branch"),
        ("", "--worktree=--force -- cat", "as the name of a branch"),
        ("", "--worktree=main -- cat", "main checkout"),
        ("", "--worktree --base absent -- cat", "no commit named"),
        ("", "--worktree -- ./absent", "no such program"),
        ("", "--worktree --project .. -- cat", "not in a git repository"),
    ] {
        fleet.settings(&format!("[worktrees]\n{settings}"));

        let failed = tmux.belfry("spawn one").words(arguments).current_dir(&shop).exits(1).stderr;

        assert!(failed.contains(cause), "{arguments}: {failed}");
        assert_eq!(fleet.git(&shop, "branch && git status --porcelain --ignored"), "* main");
        assert!(!fleet.path("home/shop.worktrees").exists(), "{arguments}");
        assert_eq!(tmux.windows(), ["main:home"]);
    }
}

#[test]
fn ctrl_c_during_setup_takes_the_worktree_away() {
    let fleet = TestFleet::new();
    let (tmux, shop) = (fleet.server().with_belfry(), fleet.repository("home/shop"));
    fleet.settings("[worktrees]\nsetup = 'echo begun >$HOME/begun; exec sleep 600'");
    let spawn = tmux.belfry("spawn one --worktree -- cat").current_dir(&shop).spawn();
    eventually_shows(|| fleet.read("home/begun"), "begun");

    spawn.process().signal(rustix::process::Signal::INT);

    assert!(spawn.finish().stderr.contains("interrupted"));
    assert_eq!(fleet.git(&shop, "branch"), "* main");
    assert!(!fleet.path("home/shop.worktrees").exists());
}

#[test]
fn nobody_starts_in_a_worktree_whose_setup_may_yet_fail() {
    let fleet = TestFleet::new();
    let (tmux, shop) = (fleet.server().with_belfry(), fleet.repository("home/shop"));
    fleet.settings("[worktrees]\nsetup = 'mkdir ~/first || exit 0; until [ -e ~/go ]; do sleep 0.1; done; exit 1'");
    let spawn = |name| {
        tmux.belfry("spawn --worktree=shared")
            .arg(name)
            .words("-- sh -c ':>mine; cat'")
            .current_dir(&shop)
            .spawn()
    };
    let first = spawn("first");
    eventually_eq(|| fleet.path("home/first").exists(), true);
    let second = spawn("second");
    // Long enough for it to have started, had it not waited.
    tmux.belfry("spawn other -- cat").ok();

    fleet.write("home/go", "");

    assert!(first.finish().stderr.contains("setup command failed"));
    assert!(second.finish().stdout.starts_with("spawned second"));
    eventually_eq(|| fleet.path("home/shop.worktrees/shared/mine").exists(), true);
}

#[test]
fn a_branch_that_only_a_remote_has_is_checked_out_and_tracked() {
    let fleet = TestFleet::new();
    let (tmux, origin) = (fleet.server().with_belfry(), fleet.repository("home/origin"));
    fleet.git(
        &origin,
        "checkout -qb login && git commit -qm theirs --allow-empty && git clone -qb main . ../shop",
    );
    let shop = fleet.path("home/shop");

    tmux.belfry("spawn one --worktree=login -- false").current_dir(&shop).exits(1);
    assert_eq!(fleet.git(&shop, "branch"), "* main");
    tmux.belfry("spawn one --worktree=login -- cat").current_dir(&shop).ok();

    let own = fleet.path("home/shop.worktrees/login");
    assert_eq!(
        fleet.git(&own, "log -1 --format=%s && git rev-parse --abbrev-ref @{u}"),
        "theirs\norigin/login"
    );
}
