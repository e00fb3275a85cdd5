//! `belfry.tmux`, the entry that TPM runs: finding the binary, or building it with a fake cargo.

use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::support::*;

/// A copy of the plugin in an awkward folder, on a machine that has no belfry yet.
struct Checkout<'a> {
    fleet: &'a TestFleet,
    folder: PathBuf,
}

impl<'a> Checkout<'a> {
    fn new(fleet: &'a TestFleet) -> Self {
        let folder = fleet.folder(r#"it's "a" #[x] #(touch ran) $(touch ran)"#);
        let source = Path::new(env!("CARGO_MANIFEST_DIR"));
        let copy = fleet.command("cp").arg("-R").arg(source.join("belfry.tmux"));
        copy.arg(source.join("tmux")).arg(&folder).ok();
        for file in ["Cargo.toml", "Cargo.lock", "build.rs", "src/main.rs"] {
            fleet.write(folder.join(file), "");
        }
        fs::rename(fleet.path("bin/belfry"), fleet.path("real-belfry")).unwrap();
        let link = r#"for tool; do ln -s "$(command -v "$tool")" ../bin; done"#;
        fleet
            .sh(link)
            .words("cat cp dirname find ln mkdir mv readlink rm sed sh sleep touch tr")
            .ok();
        Self { fleet, folder }
    }

    /// The line of `.tmux.conf` that loads the plugin, blind to a belfry or cargo in /usr/bin.
    fn run_shell(&self) -> String {
        let entry = quote(self.folder.join("belfry.tmux"));
        let path = format!("set-environment -g PATH {}", quote(self.fleet.path("bin")));
        format!("{path} ; set-environment -g ENTRY {entry} ; run-shell '\"$ENTRY\"'\n")
    }

    /// Loads it as tmux does, which waits for it and shows anything that it prints.
    #[track_caller]
    fn load(&self, tmux: &Server) {
        let config = self.fleet.write("load.conf", self.run_shell());
        let outcome = tmux.command("source-file").arg(config).ok();
        assert_eq!((outcome.stdout.as_str(), outcome.stderr.as_str()), ("", ""));
        assert_eq!(tmux.format("main:", "#{pane_in_mode}"), "0");
    }

    /// A belfry that only notes its label, its arguments and the server that it was run for.
    fn fake_belfry(&self, path: impl AsRef<Path>, label: &str) -> PathBuf {
        let note = r#"socket=${TMUX%%,*}; echo "$label $* ${socket##*/}" >>~/starts"#;
        self.fleet.program(path, &format!("label={label}; {note}"))
    }

    /// A cargo that notes each build, and ends one as soon as [`Self::end_builds`] says how.
    fn fake_cargo(&self) {
        let built = quote(self.fake_belfry("built", "built"));
        let script = format!(
            r#"echo "$*" >>~/builds
            while [ -d ~ ] && [ ! -e ~/verdict ]; do sleep 0.1; done
            echo 'cargo speaks'; echo 'cargo complains' >&2
            [ "$(cat ~/verdict)" = 0 ] && mkdir -p target/release && cp {built} target/release/belfry"#
        );
        self.fleet.program("bin/cargo", &script);
    }

    fn end_builds(&self, status: u8) {
        self.fleet.replace("home/verdict", status.to_string());
    }

    fn builds(&self) -> usize {
        self.fleet.read("home/builds").lines().count()
    }

    fn starts(&self) -> Vec<String> {
        self.fleet.read("home/starts").lines().map(String::from).collect()
    }
}

#[test]
fn the_binary_is_the_option_then_path_then_cargos_then_the_plugins_own() {
    let fleet = TestFleet::new();
    let plugin = Checkout::new(&fleet);
    let tmux = fleet.server();

    plugin.fake_belfry(plugin.folder.join("target/release/belfry"), "own");
    plugin.load(&tmux);
    plugin.fake_belfry("home/.cargo/bin/belfry", "cargo");
    plugin.load(&tmux);
    plugin.fake_belfry("bin/belfry", "path");
    plugin.load(&tmux);
    plugin.fake_belfry("home/my tools/belfry", "option");
    tmux.tmux("set -g @belfry-binary '~/my tools/belfry'");
    plugin.load(&tmux);

    let expected = ["own", "cargo", "path", "option"].map(|from| format!("{from} start default"));
    assert_eq!(plugin.starts(), expected);
}

#[test]
fn an_installed_belfry_is_used_and_nothing_is_built() {
    // Where a package, the archive and cargo put it. tmux's PATH has only the first.
    for folder in ["bin", "home/.local/bin", "home/.cargo/bin"] {
        let fleet = TestFleet::new();
        let plugin = Checkout::new(&fleet);
        plugin.fake_cargo();
        plugin.fake_belfry(format!("{folder}/belfry"), "installed");

        plugin.load(&fleet.server());

        assert_eq!(plugin.starts(), ["installed start default"], "{folder}");
        // A build has its folder before the entry returns.
        assert!(!plugin.folder.join("target").exists(), "{folder}");
    }
}

#[test]
fn it_builds_in_the_background_says_so_and_then_starts() {
    let fleet = TestFleet::new();
    let plugin = Checkout::new(&fleet);
    plugin.fake_cargo();
    let tmux = fleet.server();
    let client = tmux.attach();

    plugin.load(&tmux);

    eventually_shows(|| client.raw(), "building");
    eventually_shows(|| fleet.read("home/builds"), "build --release");
    assert!(plugin.starts().is_empty());
    plugin.end_builds(0);
    eventually_eq(|| plugin.starts(), ["built start default"]);
    eventually_shows(|| client.status_line(), "built and running");
    assert!(!tmux.configuration().concat().contains("@belfry-notice"));
    assert_eq!(tmux.format("main:", "#{pane_in_mode}"), "0");
}

#[test]
fn loads_from_two_servers_share_one_build_and_both_start() {
    let fleet = TestFleet::new();
    let plugin = Checkout::new(&fleet);
    plugin.fake_cargo();
    let (one, two) = (fleet.server(), fleet.server_named("two"));

    for tmux in [&one, &two, &one] {
        plugin.load(tmux);
    }
    plugin.end_builds(0);

    let starts = eventually("three starts", || plugin.starts(), |starts| starts.len() == 3);
    assert!(starts.contains(&"built start two".into()), "{starts:?}");
    assert_eq!(plugin.builds(), 1);
}

#[test]
fn an_updated_checkout_is_built_again_and_an_unchanged_one_is_not() {
    let fleet = TestFleet::new();
    let plugin = Checkout::new(&fleet);
    plugin.fake_cargo();
    plugin.end_builds(0);
    let tmux = fleet.server();
    plugin.load(&tmux);
    eventually_eq(|| plugin.starts().len(), 1);

    plugin.load(&tmux);
    assert_eq!((plugin.builds(), plugin.starts().len()), (1, 2));

    // Later than the build, however coarse the file system's clock is.
    let updated = File::create(plugin.folder.join("src/main.rs")).unwrap();
    updated.set_modified(SystemTime::now() + Duration::from_secs(2)).unwrap();
    plugin.load(&tmux);
    eventually_eq(|| (plugin.builds(), plugin.starts().len()), (2, 3));
}

#[test]
fn a_build_that_was_killed_does_not_block_the_next() {
    let fleet = TestFleet::new();
    let plugin = Checkout::new(&fleet);
    plugin.fake_cargo();
    plugin.end_builds(0);
    let dead = fleet.sh("echo $$").ok().line();
    symlink(dead, fleet.folder(plugin.folder.join("target")).join("build.lock")).unwrap();

    plugin.load(&fleet.server());

    eventually_eq(|| plugin.starts(), ["built start default"]);
}

#[test]
fn a_failed_build_names_its_log_as_plain_text_and_the_next_load_tries_again() {
    let fleet = TestFleet::new();
    let plugin = Checkout::new(&fleet);
    plugin.fake_cargo();
    plugin.end_builds(1);
    let tmux = fleet.server();
    let client = tmux.attach_to("main", 220, 24);

    plugin.load(&tmux);

    let log = plugin.folder.join("target/build.log");
    let notice = eventually_shows(|| client.status_line(), log.to_str().unwrap());
    assert!(notice.contains("the build failed"), "{notice}");
    assert_eq!(fleet.read(log), "cargo speaks\ncargo complains\n");
    assert_eq!(tmux.format("main:", "#{pane_in_mode}"), "0");
    assert_eq!(fleet.command("find").arg(fleet.path("")).words("-name ran").run().stdout, "");

    plugin.end_builds(0);
    plugin.load(&tmux);
    eventually_eq(|| plugin.starts(), ["built start default"]);
}

#[test]
fn a_missing_cargo_is_reported_to_the_first_client_with_the_fix() {
    let fleet = TestFleet::new();
    let plugin = Checkout::new(&fleet);
    fleet.write("home/.tmux.conf", plugin.run_shell());
    let tmux = fleet.server();

    let client = tmux.command("new-session cat").on_terminal(160, 24);

    eventually_shows(|| client.status_line(), "Install Rust from https://rustup.rs");
    assert!(!tmux.configuration().concat().contains("@belfry-notice"));
    assert_eq!(tmux.format("main:", "#{pane_in_mode}"), "0");
}

#[test]
fn a_wrong_binary_option_or_a_failed_start_is_reported() {
    let fleet = TestFleet::new();
    let plugin = Checkout::new(&fleet);
    let tmux = fleet.server();
    tmux.tmux("set -g @belfry-binary '~/belfry'");

    plugin.load(&tmux);
    let client = tmux.attach();
    eventually_shows(|| client.status_line(), "@belfry-binary, as there is no program at ~/belfry");

    fleet.program("home/belfry", "echo noise; printf 'error: 100%%H\\nhint: mend it;' >&2; exit 1");
    plugin.load(&tmux);
    eventually_shows(|| client.status_line(), "cannot start: error: 100%H hint: mend it;");
}
