//! belfry as its users see it: settings and signals in, JSON out.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::command::{Outcome, Running};
use super::fleet::TestFleet;
use super::server::Server;
use super::terminal::squeeze;
use super::wait::{eventually, eventually_eq};

impl TestFleet {
    pub fn settings(&self, toml: &str) -> PathBuf {
        self.replace("home/.config/belfry/config.toml", toml)
    }

    /// Where completion signals go by default.
    pub fn signals(&self) -> PathBuf {
        self.path("home/.orch/completion-signals")
    }

    /// The names in the signal folder, hidden ones too.
    pub fn signal_files(&self) -> Vec<String> {
        let entries = fs::read_dir(self.signals()).into_iter().flatten();
        let mut names: Vec<_> =
            entries.map(|e| e.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// Runs `belfry watch` with these arguments, and waits until it is the monitor.
    #[track_caller]
    pub fn watch(&self, arguments: &str) -> Running<'_> {
        let watch = self.belfry("watch").words(arguments).spawn();
        let look = || (self.monitor(), watch.stderr());
        eventually("the monitor", look, |(monitor, _)| *monitor == Some(watch.process()));
        eventually_eq(|| self.list()["monitor"].clone(), "running");
        watch
    }

    /// `list --all --json`. Like any command, it restarts a monitor that crashed.
    #[track_caller]
    pub fn list(&self) -> Value {
        self.belfry("list --all --json").ok().json()
    }

    #[track_caller]
    pub fn agents(&self) -> Vec<Value> {
        rows(&self.list()["agents"])
    }

    /// The agent's row, or null.
    #[track_caller]
    pub fn agent(&self, name: &str) -> Value {
        self.agents().into_iter().find(|agent| agent["name"] == name).unwrap_or_default()
    }

    /// Waits until the agent's row has these fields, and returns it.
    #[track_caller]
    pub fn await_agent(&self, name: &str, fields: Value) -> Value {
        let wanted = |agent: &Value| agent["name"] == name && has(agent, &fields);
        let what = format!("{name} to have {fields}");
        let look = || rows(&self.list()["agents"]).into_iter().map(Row).collect::<Vec<_>>();
        let seen = eventually(&what, look, |agents| agents.iter().any(|row| wanted(&row.0)));
        seen.into_iter().map(|row| row.0).find(wanted).unwrap()
    }

    /// Waits for a warning that contains `part`, and returns it.
    #[track_caller]
    pub fn await_warning(&self, part: &str) -> String {
        let wanted = |warning: &String| warning.contains(part);
        let what = format!("a warning with {part:?}");
        let seen = eventually(&what, || self.warnings(), |all| all.iter().any(wanted));
        seen.into_iter().find(wanted).unwrap()
    }

    #[track_caller]
    pub fn warnings(&self) -> Vec<String> {
        serde_json::from_value(self.list()["warnings"].take()).unwrap()
    }

    /// All mail, in whatever state.
    #[track_caller]
    pub fn messages(&self) -> Vec<Value> {
        self.belfry("messages --json").ok().messages()
    }

    /// The mail queued for someone, which stays queued.
    #[track_caller]
    pub fn peek(&self, name: &str) -> Vec<Value> {
        self.belfry("inbox --peek --json").arg(name).ok().messages()
    }

    /// Waits until someone has at least this much mail queued, and returns all of it.
    #[track_caller]
    pub fn await_mail(&self, name: &str, count: usize) -> Vec<Value> {
        let what = format!("{count} messages for {name}");
        let mail = eventually(&what, || self.peek(name), |mail| mail.len() >= count);
        // The monitor posts an answer or a bounce first, and then marks the mail that it is about.
        let lock = || fs::File::open(self.state().join("store.lock")).map(|file| file.try_lock());
        let is_locked = || matches!(lock(), Ok(Err(_)));
        eventually("the monitor to finish its step", is_locked, |locked| !locked);
        mail
    }

    /// The events that `log --json` prints.
    #[track_caller]
    pub fn journal(&self) -> Vec<Value> {
        let lines = self.belfry("log --json").ok().stdout;
        lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

impl Outcome {
    /// The rows that a mail command printed with `--json`.
    #[track_caller]
    pub fn messages(&self) -> Vec<Value> {
        rows(&self.json()["messages"])
    }
}

impl Server<'_> {
    /// The segment as tmux holds it. Unlike `belfry segment`, this proves that it was pushed.
    pub fn segment(&self) -> String {
        self.drawn("", "#{T:@belfry-status}")
    }

    /// A format's text without its styles and padding.
    pub fn drawn(&self, target: &str, format: &str) -> String {
        let styles = regex_lite::Regex::new(r"#\[[^]]*\]").unwrap();
        squeeze(&styles.replace_all(&self.format(target, format), ""))
    }
}

/// Prints on one line in a failure.
struct Row(Value);

impl std::fmt::Debug for Row {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}", self.0)
    }
}

#[track_caller]
fn rows(array: &Value) -> Vec<Value> {
    array.as_array().expect("not a JSON array").clone()
}

/// Whether a JSON object has all these fields, with these values.
pub fn has(object: &Value, fields: &Value) -> bool {
    fields.as_object().unwrap().iter().all(|(key, value)| object.get(key) == Some(value))
}

/// One text field of each row.
#[track_caller]
pub fn column(rows: &[Value], field: &str) -> Vec<String> {
    rows.iter().map(|row| row[field].as_str().unwrap_or("null").to_owned()).collect()
}

/// A time for a file that another program wrote.
pub fn ago(minutes: i64) -> String {
    (chrono::Utc::now() - chrono::TimeDelta::minutes(minutes)).to_rfc3339()
}

/// The text of a file under `tests/fixtures`.
#[track_caller]
pub fn fixture(path: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(path))
        .unwrap()
}
