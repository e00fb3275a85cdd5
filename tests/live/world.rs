//! A scratch home with agent CLIs in it, a mock model, and a tmux server that belfry watches.

use std::fmt::Debug;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::time::Duration;
use std::{env, fs};

use crate::cli::{self, Cli};
use crate::model::Model;
use crate::support::{Process, Server, TestFleet, Value, eventually_within};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hooks {
    With,
    Without,
}

pub struct World<'a> {
    pub fleet: &'a TestFleet,
    pub server: Server<'a>,
    pub model: Model<'a>,
    pub hooks: Hooks,
}

/// A path that the script provides.
pub fn given(variable: &str) -> PathBuf {
    env::var_os(variable).expect("run these tests with scripts/test-live").into()
}

/// Waits for a CLI, which can take far longer than belfry is allowed.
#[track_caller]
pub fn patiently<T: Debug>(what: &str, look: impl FnMut() -> T, wanted: impl Fn(&T) -> bool) -> T {
    eventually_within(Duration::from_secs(120), what, look, wanted)
}

impl<'a> World<'a> {
    pub fn new(fleet: &'a TestFleet, clis: &[&Cli], hooks: Hooks) -> Self {
        let routes = fs::read_to_string("/proc/net/route").unwrap();
        assert!(routes.lines().count() <= 1, "there is a network; use scripts/test-live");
        symlink(given("BELFRY_LIVE_NODE"), fleet.path("bin/node")).unwrap();
        let model = Model::start(fleet);
        fleet.command("git").words("init --quiet shop").ok();
        let server = fleet.server();
        for cli in clis {
            install(fleet, cli);
            for (name, value) in (cli.configure)(fleet, &model.url) {
                server.command("set-environment -g").arg(name).arg(value).ok();
            }
        }
        if hooks == Hooks::With {
            let setup = server.belfry("setup --yes").ok();
            eprint!("{}", setup.stderr);
            if clis.iter().any(|cli| cli.kind == "codex") {
                cli::codex::trust_hooks(fleet);
            }
        }
        Self { fleet, server: server.with_belfry(), model, hooks }
    }

    /// Ends tmux, the monitor and every CLI and daemon at a stroke, and starts tmux again with
    /// the same variables and no belfry.
    pub fn reboot(&mut self) {
        let variables = self.server.tmux("show-environment -g");
        self.fleet.monitor().into_iter().chain([self.server.process]).for_each(Process::kill);
        self.end_all_but(Some(self.model.process()));
        self.server = self.fleet.server();
        for (name, value) in variables.lines().filter_map(|line| line.split_once('=')) {
            self.server.command("set-environment -g").arg(name).arg(value).ok();
        }
    }

    /// Ends what has left its pane too, such as Codex's daemon: all that has this world's home.
    fn end_all_but(&self, spared: Option<Process>) {
        let home = format!("HOME={}", self.fleet.home().display());
        for entry in fs::read_dir("/proc").unwrap().flatten() {
            let variables = self.fleet.read(entry.path().join("environ"));
            let process = Process::parse(&entry.file_name().to_string_lossy())
                .filter(|&own| Some(own) != spared);
            if let Some(process) = process.filter(|_| variables.split('\0').any(|v| v == home)) {
                process.kill();
            }
        }
    }
}

/// Puts a CLI on the fleet's `PATH`, having made sure that it is the pinned version.
fn install(fleet: &TestFleet, cli: &Cli) {
    let modules = given("BELFRY_LIVE_CLI").join("node_modules");
    let manifest = modules.join(cli.package).join("package.json");
    let installed: Value = serde_json::from_str(&fleet.read(&manifest)).unwrap_or_default();
    let pinned: Value = serde_json::from_str(include_str!("package.json")).unwrap();
    assert_eq!(installed["version"], pinned["dependencies"][cli.package], "{manifest:?}");
    symlink(modules.join(".bin").join(cli.kind), fleet.path("bin").join(cli.kind)).unwrap();
}

impl Drop for World<'_> {
    fn drop(&mut self) {
        self.end_all_but(None);
    }
}
