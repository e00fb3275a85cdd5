//! Loads profiles: the built-in ones, and the user's own files beside the settings.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;

use super::based::lay_over;
use super::hooks::Hooks;
use super::process::{Command, Signature};
use super::profile::{Cli, Keys, Profile, Screen, Wake};
use super::resume::Resume;
use super::screen::{Pane, Rules};
use crate::error::{Error, Result};
use crate::model::{Record, text};
use crate::os::{self, Links, file};
use crate::settings::Settings;
use crate::sources::text::decode_toml;

/// One file of `profiles/`, as `build.rs` has prepared it.
struct BuiltIn {
    kind: &'static str,
    has_hooks: bool,
    cli: &'static str,
    /// The tables that have no field of their own.
    tables: &'static str,
    process: &'static str,
    screen: &'static str,
    words: &'static [&'static str],
    /// All by which a command can tell that this CLI has started it.
    variables: &'static [&'static str],
}

const BUILT_IN: &[BuiltIn] = include!(concat!(env!("OUT_DIR"), "/profiles.rs"));

/// A profile as it is written. With `IgnoredAny` for both parameters, no rule is compiled.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
struct File<P: Default = Signature, S: Default = Rules> {
    based_on: Option<String>,
    cli: Option<Cli>,
    hooks: Option<Hooks>,
    wake: Option<Wake>,
    keys: Option<Keys>,
    resume: Option<Resume>,
    process: P,
    screen: S,
}

type Tables = File<IgnoredAny, IgnoredAny>;

/// The user's kinds come first, so that one can claim a program from a built-in kind.
#[derive(Debug, Default)]
pub struct Profiles(Vec<Profile>);

impl Profiles {
    /// Where the user's own are.
    pub fn dir() -> PathBuf {
        file::folder_of(&Settings::path()).join("agents")
    }

    /// The built-in profiles, replaced or extended by `dir/KIND.toml`, and a warning for each file
    /// that was left out.
    pub fn load(dir: &Path) -> (Self, Vec<Error>) {
        let (mut all, mut warnings) = (Self::default(), Vec::new());
        let own = own_kinds(dir).map_err(|error| warnings.push(error)).unwrap_or_default();
        for kind in own {
            let file = read(dir, &kind).map_err(|error| warnings.push(error));
            all.0.extend(file.map(|file| whole(&kind, file)));
        }
        for &BuiltIn { kind, process, screen, words, .. } in BUILT_IN {
            if all.get(kind).is_none() {
                let (process, screen) = (built_in(process), Screen::built_in(screen, words));
                all.0.push(Profile { process, screen, ..filled_in(kind, Tables::default()) });
            }
        }
        (all, warnings)
    }

    /// One kind's, and the warnings about others. A broken file is not replaced by the built-in
    /// profile here, since to test that would mislead.
    pub fn load_named(kind: &str) -> (Result<Profile>, Vec<Error>) {
        let (all, mut faults) = Self::load(&Self::dir());
        let file = format!("/{kind}.toml");
        if let Some(own) = faults.iter().position(|fault| fault.message.contains(&file)) {
            return (Err(faults.swap_remove(own)), Vec::new());
        }
        if all.get(kind).is_none() {
            let hint = format!("the kinds are {}", all.names().collect::<Vec<_>>().join(", "));
            return (
                Err(Error::failed(format!("no agent kind is named {kind:?}")).hint(hint)),
                faults,
            );
        }
        (Ok(all.take(kind)), faults)
    }

    /// All of them without `[process]` and `[screen]`, which is far quicker.
    pub fn without_rules() -> Self {
        Self::each(|_| true, |kind| filled_in(kind, Tables::default()))
    }

    /// The same, where only `[cli]` is needed.
    pub fn with_cli() -> Self {
        Self::each(|_| true, only_cli)
    }

    /// The same without the built-in kinds that have left none of their variables to this command.
    pub fn of_callers() -> Self {
        Self::each(|own| own.variables.iter().any(|name| os::env(name).is_some()), only_cli)
    }

    /// The user's own without their rules, and the others that are wanted as `usual` makes them.
    fn each(is_wanted: fn(&&BuiltIn) -> bool, usual: fn(&str) -> Profile) -> Self {
        let own = own_kinds(&Self::dir()).unwrap_or_default();
        let built_in = BUILT_IN.iter().filter(is_wanted).map(|own| own.kind);
        let kinds = own.iter().map(String::as_str).chain(built_in);
        let load = |kind| match own.iter().any(|own| own == kind) {
            true => Self::one_without_rules(kind),
            false => usual(kind),
        };
        Self(BTreeSet::from_iter(kinds).into_iter().map(load).collect())
    }

    /// One of those. A kind that has no profile gets an empty one.
    pub fn one_without_rules(kind: &str) -> Profile {
        filled_in(kind, read::<IgnoredAny, IgnoredAny>(&Self::dir(), kind).unwrap_or_default())
    }

    pub fn built_in_with_hooks() -> impl Iterator<Item = &'static str> {
        BUILT_IN.iter().filter(|own| own.has_hooks).map(|own| own.kind)
    }

    pub fn get(&self, kind: &str) -> Option<&Profile> {
        self.iter().find(|profile| profile.kind == kind)
    }

    /// A kind that has no profile gets an empty one.
    pub fn take(self, kind: &str) -> Profile {
        self.0.into_iter().find(|profile| profile.kind == kind).unwrap_or_default()
    }

    /// The profile of the agent CLI that runs, or last ran, for a record.
    pub fn of(&self, record: &Record) -> Option<&Profile> {
        self.get(record.kind()?)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Profile> {
        self.0.iter()
    }

    pub fn with_hooks(&self) -> impl Iterator<Item = &Profile> {
        self.iter().filter(|profile| profile.has_hooks())
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.iter().map(|profile| profile.kind.as_str())
    }

    /// The kind of a process, from its arguments and, where known, its executable.
    pub fn recognise(&self, argv: &[String], exe: Option<&Path>) -> Option<&Profile> {
        let command = Command::of(argv, exe)?;
        self.iter().find(|profile| profile.process.matches(&command))
    }

    /// The kind whose own title or frame is on show, for a program whose name says nothing.
    pub fn recognise_screen(&self, screen: &str, title: &str) -> Option<&Profile> {
        let pane = Pane::new(screen, title);
        self.iter().find(|profile| profile.screen.identifies(&pane))
    }
}

fn own_kinds(dir: &Path) -> Result<Vec<String>> {
    Ok(file::names(dir)?
        .iter()
        .filter_map(|name| Some(name.strip_suffix(".toml")?.into()))
        .collect())
}

fn whole(kind: &str, mut file: File) -> Profile {
    let (process, screen) = (std::mem::take(&mut file.process), std::mem::take(&mut file.screen));
    Profile { process, screen: screen.into(), ..filled_in(kind, file) }
}

/// Of these tables, one that a file leaves out comes from the built-in profile of its kind.
fn filled_in<P: Default, S: Default>(kind: &str, file: File<P, S>) -> Profile {
    let usual = BUILT_IN.iter().find(|own| own.kind == kind);
    let usual: Tables = usual.map(|own| built_in(own.tables)).unwrap_or_default();
    Profile {
        kind: kind.into(),
        cli: file.cli.unwrap_or_else(|| usual_cli(kind)),
        hooks: file.hooks.or(usual.hooks).unwrap_or_default(),
        wake: file.wake.or(usual.wake).unwrap_or_default(),
        keys: file.keys.or(usual.keys).unwrap_or_default(),
        resume: file.resume.or(usual.resume).unwrap_or_default(),
        ..Profile::default()
    }
}

fn only_cli(kind: &str) -> Profile {
    Profile { kind: kind.into(), cli: usual_cli(kind), ..Profile::default() }
}

fn usual_cli(kind: &str) -> Cli {
    BUILT_IN.iter().find(|own| own.kind == kind).map(|own| built_in(own.cli)).unwrap_or_default()
}

fn built_in<T: DeserializeOwned>(json: &str) -> T {
    serde_json::from_str(json).expect("a test loads every built-in profile")
}

fn read<P, S>(dir: &Path, kind: &str) -> Result<File<P, S>>
where
    P: Default + DeserializeOwned,
    S: Default + DeserializeOwned,
{
    let path = &dir.join(format!("{kind}.toml"));
    if kind.is_empty() || !kind.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)) {
        return Err(Error::in_file(path, "a kind's name takes only letters, digits, - and _"));
    }
    let (bytes, _) = file::read(path, Links::Follow)?
        .ok_or_else(|| Error::in_file(path, "the file or its link's target is missing"))?;
    let source = decode_toml(&bytes).map_err(|cause| Error::in_file(path, cause))?;
    let file: File<P, S> = toml::from_str(&source).map_err(|mut cause| {
        let offset = cause.span().map_or(0, |span| span.start);
        let line = 1 + text::prefix(&source, offset).matches('\n').count();
        // Without the source, the error names the key in place of quoting the line.
        cause.set_input(None);
        Error::in_file(path, format!("line {line}: {}", text::one_line(&cause.to_string())))
    })?;
    let Some(base) = file.based_on else { return Ok(file) };
    with_base(&source, &base).map_err(|cause| Error::in_file(path, format!("based_on: {cause}")))
}

fn with_base<T: DeserializeOwned>(source: &str, base: &str) -> Result<T, String> {
    let found = BUILT_IN.iter().find(|own| own.kind == base);
    let base = found.ok_or_else(|| format!("no built-in kind is named {base:?}"))?;
    let mut whole: Value = built_in(base.tables);
    whole["cli"] = built_in(base.cli);
    (whole["process"], whole["screen"]) = (built_in(base.process), built_in(base.screen));
    lay_over(&mut whole, toml::from_str(source).map_err(|cause| cause.to_string())?);
    T::deserialize(whole).map_err(|cause| cause.to_string())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::agents::screen::{Key, Prompt};
    use crate::model::State;

    fn load(files: &[(&str, &str)]) -> (Profiles, Vec<Error>) {
        let dir = tempfile::tempdir().unwrap();
        for (name, source) in files {
            fs::write(dir.path().join(name), source).unwrap();
        }
        Profiles::load(dir.path())
    }

    #[test]
    fn a_missing_folder_leaves_the_built_in_kinds() {
        let (profiles, warnings) =
            Profiles::load(&tempfile::tempdir().unwrap().path().join("agents"));
        assert_eq!(warnings, []);
        assert!(profiles.names().eq(BUILT_IN.iter().map(|own| own.kind)));
        for BuiltIn { kind, screen, words, .. } in BUILT_IN {
            assert!(serde_json::from_str::<Rules>(screen).expect(kind).has_rules(), "{kind}");
            assert!(!words.is_empty(), "{kind}'s rules would be compiled for any script's pane");
        }
    }

    #[test]
    fn the_example_in_the_manual_adds_a_kind() {
        let (_, example) = include_str!("../../docs/agents.md").split_once("```toml\n").unwrap();
        let (profiles, warnings) = load(&[("scribe.toml", example.split_once("```").unwrap().0)]);
        assert_eq!(warnings, []);
        let kind = profiles.recognise(&["python3".into(), "/bin/scribe".into()], None).unwrap();
        assert_eq!(kind.read("Done.\nscribe> \n", "").prompt, Prompt::Empty);
        assert_eq!(kind.read("scribe> half\n", "").draft.unwrap(), "half");
        assert_eq!(kind.read("scribe> go\nThinking...\n", "").state, State::Working);
        let asking = kind.read("scribe> go\nRun make test? [y/n]\n", "");
        assert_eq!(asking.message.unwrap(), "make test");
        assert_eq!(asking.answers.approve.unwrap(), [Key::Char('y'), Key::Enter]);
    }

    #[test]
    fn a_file_replaces_the_built_in_kind_of_its_name() {
        let (profiles, warnings) =
            load(&[("claude.toml", "process.names = ['cc']"), ("notes", "?")]);
        assert_eq!((warnings.len(), profiles.names().count()), (0, BUILT_IN.len()));
        assert_eq!(profiles.recognise(&["cc".into()], None).unwrap().kind, "claude");
        assert!(profiles.recognise(&["claude".into()], None).is_none());
        assert!(profiles.get("claude").unwrap().has_hooks());
    }

    #[test]
    fn a_file_that_is_based_on_a_kind_says_only_what_differs() {
        let rule = |name, word| {
            format!("[[screen.rule]]\nname = '{name}'\nstate = 'error'\nwhen.title = '{word}'\n")
        };
        let head = "based_on = 'kilo'\ncli.name = 'Fork'\nprocess.names = ['fork']\n";
        let source = [head, &rule("home", "late"), &rule("new", "early")].concat();
        let (profiles, warnings) = load(&[("fork.toml", &source), ("odd.toml", "based_on = 'x'")]);
        let [Error { message, .. }] = warnings.as_slice() else { panic!("{warnings:?}") };
        assert!(message.ends_with(r#"odd.toml: based_on: no built-in kind is named "x""#));

        let fork = profiles.recognise(&["fork".into()], None).unwrap();
        assert_eq!((fork.name(), fork.hooks.plugin.as_deref()), ("Fork", Some("opencode.ts")));
        assert_eq!(profiles.recognise(&["kilo".into()], None).unwrap().kind, "kilo");
        assert!(profiles.recognise(&["fork".into(), "serve".into()], None).is_none());
        let working = include_str!("../../tests/fixtures/screens/kilo/streaming.ansi");
        let resting = include_str!("../../tests/fixtures/screens/kilo/fresh.ansi");
        let rules =
            [(working, "early"), (working, "late"), (resting, "late"), (resting, "Kilo CLI")];
        let rules = rules.map(|(screen, title)| fork.read(screen, title).rule.unwrap());
        assert_eq!(rules, ["new", "interruptible", "home", "input"]);
    }

    #[test]
    fn a_bad_file_is_named_with_its_line_and_key_and_the_others_load() {
        let rule = "[[screen.rule]]\nname = 'x'\n";
        for (source, line, key) in [
            (format!("{rule}state = 'idle'\nwhen.footer = '('"), 4, "screen.rule.when.footer"),
            (format!("{rule}state = 'done'\nwhen.title = ''"), 3, "screen.rule.state"),
            (format!("{rule}state = 'idle'\nwhen.foter = ''"), 4, "foter"),
            (format!("{rule}state = 'idle'\nwhen = {{}}"), 4, "screen.rule.when"),
            (format!("{rule}state = 'idle'"), 1, "when"),
            ("[screen.layout]\ninput = ['> .*']".into(), 2, "screen.layout.input"),
            ("[screen.answers]\ndeny = [{ option = '', keys = ['esc'] }]".into(), 2, "keys"),
            ("[process]\nname = ['x']".into(), 2, "name"),
            ("[hooks.events]\nBegin = {}".into(), 1, "`means`"),
            ("[hooks.events]\nStop = { since = 'new' }".into(), 2, "release"),
            ("[hooks]\nfields = { reply = 'x' }".into(), 2, "reply"),
            ("\n\n[process".into(), 3, "]"),
        ] {
            let (profiles, warnings) = load(&[("claude.toml", &source), ("good.toml", "")]);
            let [Error { message, .. }] = warnings.as_slice() else { panic!("{warnings:?}") };
            assert!(message.contains(&format!("claude.toml: line {line}: ")), "{message}");
            assert!(message.contains(key), "{message}");
            assert!(profiles.get("good").is_some());
            assert!(profiles.recognise(&["claude".into()], None).is_some());
        }
    }
}
