//! The user's settings. None is needed, and no project can supply any.

mod host;

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Deserializer};

pub use self::host::{Host, Way};
use crate::error::{Error, Result};
use crate::model::state::words;
use crate::model::{AgentName, HostName, Limits, Occasion, State, name, parse_duration};
use crate::os::{self, Links, file};
use crate::sources;

const TEMPLATES: [(&str, &str); 3] = [
    (
        "restore",
        "Your context is new. Read your notes and this project's instructions, and start no work yet. \
         Then answer with a line such as `@{agent} → @{orchestrator} [RESTORE]: ready`.",
    ),
    (
        "distill",
        "Your context may soon be cleared. Write what you have learnt, and what is still open, \
         into your notes, so that {agent} can carry on from them.",
    ),
    ("status", "In a few lines: what have you done, what are you doing, and what is in your way?"),
];

const MINUTE: u64 = 60;
const HOUR: u64 = 60 * MINUTE;

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    #[serde(deserialize_with = "duration")]
    pub silence: Duration,
    #[serde(deserialize_with = "duration")]
    pub stall: Duration,
    #[serde(deserialize_with = "duration")]
    pub forget: Duration,
    #[serde(deserialize_with = "duration")]
    pub keep: Duration,
    pub orch_dir: PathBuf,
    pub projects: Vec<PathBuf>,
    pub status_files: Vec<PathBuf>,
    pub alerts: Alerts,
    pub mail: Mail,
    pub lifecycle: Lifecycle,
    pub worktrees: Worktrees,
    pub templates: BTreeMap<String, String>,
    pub host_name: Option<HostName>,
    pub hosts: BTreeMap<HostName, Host>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Alerts {
    pub on: Vec<Occasion>,
    pub styles: Vec<AlertStyle>,
    #[serde(deserialize_with = "duration")]
    pub grace: Duration,
    #[serde(deserialize_with = "duration")]
    pub escalate: Duration,
    pub command: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Mail {
    pub route_replies: bool,
    pub wake_on: Vec<State>,
    pub hop_limit: u32,
    pub max_working: usize,
    pub continue_after_limit: bool,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Lifecycle {
    #[serde(deserialize_with = "duration")]
    pub distill_after: Duration,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Worktrees {
    /// A relative one starts at the repository.
    pub dir: Option<PathBuf>,
    #[serde(deserialize_with = "inner_patterns")]
    pub copy: Vec<String>,
    #[serde(deserialize_with = "command")]
    pub setup: Vec<String>,
}

words! { AlertStyle {
        Bell = "bell",
        Desktop = "desktop",
        Message = "message",
        Popup = "popup",
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            silence: Duration::from_secs(30),
            stall: Duration::from_secs(30 * MINUTE),
            forget: Duration::from_secs(24 * HOUR),
            keep: Duration::from_secs(14 * 24 * HOUR),
            orch_dir: home().join(".orch"),
            projects: Vec::new(),
            status_files: Vec::new(),
            alerts: Alerts::default(),
            mail: Mail::default(),
            lifecycle: Lifecycle::default(),
            worktrees: Worktrees::default(),
            templates: BTreeMap::new(),
            host_name: None,
            hosts: BTreeMap::new(),
        }
    }
}

impl Default for Alerts {
    fn default() -> Self {
        Self {
            on: Occasion::ALL.to_vec(),
            styles: vec![AlertStyle::Bell],
            grace: Duration::from_secs(2),
            escalate: Duration::from_secs(10 * MINUTE),
            command: Vec::new(),
        }
    }
}

impl Default for Mail {
    fn default() -> Self {
        use State::{Done, Error, Exited, Stalled, Waiting};
        let wake_on = vec![Done, Waiting, Error, Stalled, Exited];
        Self {
            route_replies: true,
            wake_on,
            hop_limit: 30,
            max_working: 0,
            continue_after_limit: false,
        }
    }
}

impl Default for Lifecycle {
    fn default() -> Self {
        Self { distill_after: Duration::from_secs(10 * MINUTE) }
    }
}

impl Settings {
    pub fn path() -> PathBuf {
        let folder = || os::env("XDG_CONFIG_HOME").map_or(home().join(".config"), PathBuf::from);
        let path = os::env("BELFRY_CONFIG").map(PathBuf::from);
        let path = path.unwrap_or_else(|| folder().join("belfry/config.toml"));
        std::path::absolute(&path).unwrap_or(path)
    }

    pub fn load() -> Result<Self> {
        let path = Self::path();
        let Some((bytes, _)) = file::read(&path, Links::Follow)? else {
            return Ok(Self::default());
        };
        let text = sources::text::decode_toml(&bytes);
        let parsed = text.and_then(|text| Self::parse(&text, file::folder_of(&path)));
        parsed.map_err(|cause| Error::in_file(&path, cause))
    }

    /// Relative paths start at `dir`, since the monitor has no working folder.
    fn parse(text: &str, dir: &Path) -> Result<Self, String> {
        let mut settings: Self = toml::from_str(text).map_err(|error| locate(text, &error))?;
        let lists = settings.projects.iter_mut().chain(&mut settings.status_files);
        for path in lists.chain([&mut settings.orch_dir]) {
            *path =
                path.strip_prefix("~").map_or_else(|_| dir.join(&path), |rest| home().join(rest));
        }
        if !settings.hosts.is_empty() {
            // Machines often share one settings file, and none of them dials itself.
            let own = settings.own_name();
            settings.hosts.remove(&own);
        }
        if let Some(dir) = &mut settings.worktrees.dir {
            *dir = dir.strip_prefix("~").map_or_else(|_| dir.clone(), |rest| home().join(rest));
        }
        Ok(settings)
    }

    /// The user's template of this name, else belfry's own.
    pub fn template(&self, name: &str) -> Option<&str> {
        let own = self.templates.iter().map(|(name, text)| (name.as_str(), text.as_str()));
        own.chain(TEMPLATES)
            .find(|(known, _)| known.eq_ignore_ascii_case(name))
            .map(|(_, text)| text)
    }

    /// How other hosts address this one.
    pub fn own_name(&self) -> HostName {
        let machine = || HostName::short(&rustix::system::uname().nodename().to_string_lossy());
        self.host_name.clone().unwrap_or_else(machine)
    }

    pub fn limits(&self) -> Limits {
        Limits { silence: self.silence, stall: self.stall }
    }

    /// How often what is older than `keep` is deleted.
    pub fn prune_every(&self) -> Duration {
        self.keep.clamp(Duration::from_secs(1), Duration::from_secs(3600))
    }

    pub fn signal_dir(&self) -> PathBuf {
        self.orch_dir.join("completion-signals")
    }

    pub fn orch_registry(&self) -> PathBuf {
        self.orch_dir.join("agent-registry.json")
    }
}

/// Writes a host into the file, or with `None` takes it out. The file stays saved as it was.
pub fn edit_host(name: &HostName, host: Option<&Host>) -> Result<()> {
    let path = Settings::path();
    let bytes = file::read(&path, Links::Follow)?.map(|(bytes, _)| bytes).unwrap_or_default();
    let edited = sources::text::Format::decode(&bytes)
        .and_then(|(format, text)| Ok(format.encode(&host::edit(&text, name, host)?)));
    file::rewrite(&path, &edited.map_err(|cause| Error::in_file(&path, cause))?)
}

/// A template with its two names filled in.
pub fn fill(template: &str, agent: &AgentName, orchestrator: Option<&AgentName>) -> String {
    let orchestrator = orchestrator.map_or(name::ADMIN, AgentName::as_str);
    template.replace("{agent}", agent.as_str()).replace("{orchestrator}", orchestrator)
}

pub fn home() -> PathBuf {
    dirs::home_dir().unwrap_or_else(|| "/".into())
}

/// The fault on one line, quoting the line of the file, which names the key.
fn locate(text: &str, error: &toml::de::Error) -> String {
    let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or("");
    let number = before.matches('\n').count();
    let line = crate::model::text::cut(text.lines().nth(number).unwrap_or("").trim(), 60);
    format!("line {}, `{line}`: {}", number + 1, error.message().trim())
}

/// A list of words, or a line for the shell.
fn command<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    match toml::Value::deserialize(deserializer)? {
        toml::Value::String(line) => Ok(vec!["/bin/sh".into(), "-c".into(), line]),
        words => words
            .try_into()
            .map_err(|_| serde::de::Error::custom("a command is a string, or a list of words")),
    }
}

fn inner_patterns<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let patterns = Vec::<String>::deserialize(deserializer)?;
    for pattern in &patterns {
        if !Path::new(pattern)
            .components()
            .all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
        {
            return Err(serde::de::Error::custom(format!(
                "{pattern:?} is not inside the repository"
            )));
        }
        glob::Pattern::new(pattern).map_err(serde::de::Error::custom)?;
    }
    Ok(patterns)
}

fn duration<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    let value = toml::Value::deserialize(deserializer)?;
    let text = value.as_str().ok_or("a duration is quoted and has a unit, as in \"30s\"".into());
    text.and_then(parse_duration).map_err(serde::de::Error::custom)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Settings, String> {
        Settings::parse(text, Path::new("/config"))
    }

    #[test]
    fn a_fault_names_its_key_and_line() {
        let fault = parse("stall = \"1h\"\n\n[alerts]\ngrace = \"soon\"").unwrap_err();
        assert!(
            fault.starts_with("line 4, `grace = \"soon\"`: \"soon\" is not a duration"),
            "{fault}"
        );
        let fault = parse("\nsilense = \"5s\"").unwrap_err();
        assert!(
            fault.starts_with("line 2") && fault.contains("unknown field `silense`"),
            "{fault}"
        );
    }

    #[test]
    fn paths_start_at_home_or_beside_the_file() {
        let settings = parse("projects = ['~/shop', 'near', '/far']").unwrap();
        assert_eq!(settings.projects, [home().join("shop"), "/config/near".into(), "/far".into()]);
    }
}
