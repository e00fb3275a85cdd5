//! The mock model: what it is to do, and what it was sent. `mocks/script.py` lists the steps.

use std::cell::Cell;
use std::path::PathBuf;

use serde::Deserialize;

use crate::cli::Cli;
use crate::support::{Process, Running, TestFleet, Value, json};
use crate::world::{given, patiently};

/// Says that it has begun, and runs until its gate is opened.
const WORK: &str = r#": >"$1.begun"; until [ -e "$1.open" ]; do sleep 0.1; done"#;

pub struct Model<'a> {
    fleet: &'a TestFleet,
    pub url: String,
    serial: Cell<u32>,
    server: Running<'a>,
}

/// The conversation as one request carried it: roles and texts.
#[derive(Deserialize)]
pub struct Request {
    api: String,
    pub history: Vec<(String, String)>,
}

impl Request {
    /// How often the model was told this. Its own words do not count.
    pub fn count(&self, text: &str) -> usize {
        let told = self.history.iter().filter(|(role, _)| role != "model");
        told.map(|(_, told)| told.matches(text).count()).sum()
    }
}

impl<'a> Model<'a> {
    pub fn start(fleet: &'a TestFleet) -> Self {
        fleet.program("bin/work", &format!("cd {}; {WORK}", fleet.folder("home/shop").display()));
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/live/mocks/server.py");
        let python = fleet.command(given("BELFRY_LIVE_PYTHON"));
        let server = python.arg("-B").arg(script).arg(fleet.folder("model")).spawn();
        let look = || (server.stdout(), server.stderr());
        let (port, _) = patiently("the mock's port", look, |(port, _)| port.ends_with('\n'));
        let url = format!("http://127.0.0.1:{}", port.trim());
        Self { fleet, url, serial: Cell::new(100), server }
    }

    pub fn process(&self) -> Process {
        self.server.process()
    }

    /// A word that has not been used yet.
    pub fn word(&self, stem: &str) -> String {
        format!("{stem}{}", self.serial.replace(self.serial.get() + 1))
    }

    /// The word that makes the model take these steps, in a prompt or in mail.
    pub fn script(&self, steps: impl IntoIterator<Item = Value>) -> String {
        let name = self.word("s");
        self.fleet.write(format!("model/{name}.json"), Value::from_iter(steps).to_string());
        format!("PLAY:{name}")
    }

    pub fn gate(&self) -> Gate<'a> {
        Gate { fleet: self.fleet, name: self.word("gate") }
    }

    pub fn requests(&self, cli: &Cli) -> Vec<Request> {
        let log = self.fleet.read("model/requests.jsonl");
        let whole = log.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        let all = whole.map(|line| serde_json::from_str::<Request>(line).unwrap());
        all.filter(|request| request.api == cli.api).collect()
    }

    /// The most times that any one request has held this. Each holds the whole conversation.
    pub fn times_told(&self, cli: &Cli, text: &str) -> usize {
        self.requests(cli).iter().map(|request| request.count(text)).max().unwrap_or(0)
    }

    #[track_caller]
    pub fn await_told(&self, cli: &Cli, text: &str) {
        let what = format!("{}'s model to be told {text:?}", cli.kind);
        patiently(&what, || self.times_told(cli, text), |times| *times > 0);
    }
}

/// Keeps a reply or a command going until the test has seen what it wants to.
pub struct Gate<'a> {
    fleet: &'a TestFleet,
    name: String,
}

impl Gate<'_> {
    /// The step that streams a reply.
    pub fn hold(&self) -> Value {
        json!({"hold": self.file("open")})
    }

    /// The step that fails in a way that is worth another attempt.
    pub fn outage(&self) -> Value {
        json!({"fail": 500, "until": self.file("open")})
    }

    /// What a held reply shows on the screen.
    pub fn held(&self) -> String {
        format!("Holding for {}", self.name)
    }

    pub fn command(&self) -> String {
        format!("{} {}", self.fleet.path("bin/work").display(), self.name)
    }

    pub fn has_run(&self) -> bool {
        self.file("begun").exists()
    }

    #[track_caller]
    pub fn await_run(&self) {
        patiently("the command to run", || self.has_run(), |begun| *begun);
    }

    pub fn open(&self) {
        self.fleet.write(self.file("open"), "");
    }

    /// In the project, which is where a sandbox can write.
    fn file(&self, extension: &str) -> PathBuf {
        self.fleet.path(format!("home/shop/{}.{extension}", self.name))
    }
}
