//! The kinds of agent that belfry can recognise and read: four built in, and the user's own.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::process::{Command, Signature};
use super::screen::{Pane, Reading, Rules};
use crate::error::{Error, Result};
use crate::model::text;
use crate::os::file::{self, Links};
use crate::settings::Settings;
use crate::sources::text::decode_toml;

const BUILT_IN: [(&str, &str); 4] = [
    ("claude", include_str!("rules/claude.toml")),
    ("codex", include_str!("rules/codex.toml")),
    ("gemini", include_str!("rules/gemini.toml")),
    ("opencode", include_str!("rules/opencode.toml")),
];

/// One rules file.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Kind {
    #[serde(skip)]
    pub name: String,
    #[serde(default)]
    process: Signature,
    #[serde(default)]
    screen: Rules,
}

impl Kind {
    /// Reads the output of `capture-pane -p -e` and the pane's title.
    pub fn read(&self, screen: &str, title: &str) -> Reading {
        self.screen.read(&Pane::new(screen, title))
    }

    /// Whether its screen can tell anything.
    pub fn has_rules(&self) -> bool {
        self.screen.has_rules()
    }

    /// Whether it always asks for pastes in brackets.
    pub fn takes_brackets(&self) -> bool {
        self.screen.brackets
    }

    fn load(name: &str, path: &Path) -> Result<Self> {
        if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)) {
            return Err(Error::in_file(path, "a kind's name takes only letters, digits, - and _"));
        }
        let (bytes, _) = file::read(path, Links::Follow)?
            .ok_or_else(|| Error::in_file(path, "the file or its link's target is missing"))?;
        let source = decode_toml(&bytes).map_err(|cause| Error::in_file(path, cause))?;
        Self::parse(name, &source, path)
    }

    fn parse(name: &str, source: &str, path: &Path) -> Result<Self> {
        let kind = toml::from_str(source).map_err(|mut cause| {
            let offset = cause.span().map_or(0, |span| span.start);
            let line = 1 + text::prefix(source, offset).matches('\n').count();
            // Without the source, the error names the key in place of quoting the line.
            cause.set_input(None);
            Error::in_file(path, format!("line {line}: {}", text::one_line(&cause.to_string())))
        })?;
        Ok(Self { name: name.to_owned(), ..kind })
    }
}

/// The user's kinds come first, so that one can claim a program from a built-in kind.
#[derive(Debug, Default)]
pub struct Kinds(Vec<Kind>);

impl Kinds {
    /// Where the user's own kinds are: beside the settings.
    pub fn dir() -> PathBuf {
        file::folder_of(&Settings::path()).join("agents")
    }

    /// The built-in kinds, replaced or extended by `dir/NAME.toml`, and a warning for each file
    /// that was left out.
    pub fn load(dir: &Path) -> (Self, Vec<Error>) {
        let (mut kinds, mut warnings) = (Self(Vec::new()), Vec::new());
        let files = file::names(dir).map_err(|error| warnings.push(error)).unwrap_or_default();
        for file in &files {
            if let Some(name) = file.strip_suffix(".toml") {
                kinds.add(Kind::load(name, &dir.join(file)), &mut warnings);
            }
        }
        for (name, source) in BUILT_IN {
            if kinds.get(name).is_none() {
                kinds.add(Kind::parse(name, source, Path::new(name)), &mut warnings);
            }
        }
        (kinds, warnings)
    }

    fn add(&mut self, kind: Result<Kind>, warnings: &mut Vec<Error>) {
        match kind {
            Ok(kind) => self.0.push(kind),
            Err(error) => warnings.push(error),
        }
    }

    pub fn get(&self, name: &str) -> Option<&Kind> {
        self.0.iter().find(|kind| kind.name == name)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|kind| kind.name.as_str())
    }

    /// The kind of a process, from its arguments and, where known, its executable.
    pub fn recognise(&self, argv: &[String], exe: Option<&Path>) -> Option<&Kind> {
        let command = Command::of(argv, exe)?;
        self.0.iter().find(|kind| kind.process.matches(&command))
    }

    /// The kind whose own title or furniture is on show, for a program whose name says nothing.
    pub fn recognise_screen(&self, screen: &str, title: &str) -> Option<&Kind> {
        let pane = Pane::new(screen, title);
        self.0.iter().find(|kind| kind.screen.identify(&pane))
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::agents::screen::{Key, Prompt};
    use crate::model::State;

    fn load(files: &[(&str, &str)]) -> (Kinds, Vec<Error>) {
        let dir = tempfile::tempdir().unwrap();
        for (name, source) in files {
            fs::write(dir.path().join(name), source).unwrap();
        }
        Kinds::load(dir.path())
    }

    #[test]
    fn a_missing_folder_leaves_the_built_in_kinds() {
        let (kinds, warnings) = Kinds::load(&tempfile::tempdir().unwrap().path().join("agents"));
        assert_eq!(warnings, []);
        assert_eq!(Vec::from_iter(kinds.names()), ["claude", "codex", "gemini", "opencode"]);
    }

    #[test]
    fn the_example_in_the_manual_adds_a_kind() {
        let (_, example) = include_str!("../../docs/rules.md").split_once("```toml\n").unwrap();
        let (kinds, warnings) = load(&[("scribe.toml", example.split_once("```").unwrap().0)]);
        assert_eq!(warnings, []);
        let kind = kinds.recognise(&["python3".into(), "/bin/scribe".into()], None).unwrap();
        assert_eq!(kind.read("Done.\nscribe> \n", "").prompt, Prompt::Empty);
        assert_eq!(kind.read("scribe> half\n", "").draft.unwrap(), "half");
        assert_eq!(kind.read("scribe> go\nThinking...\n", "").state, State::Working);
        let asking = kind.read("scribe> go\nRun make test? [y/n]\n", "");
        assert_eq!(asking.message.unwrap(), "make test");
        assert_eq!(asking.answers.approve.unwrap(), [Key::Char('y'), Key::Enter]);
    }

    #[test]
    fn a_file_replaces_the_built_in_kind_of_its_name() {
        let (kinds, warnings) = load(&[("claude.toml", "process.names = ['cc']"), ("notes", "?")]);
        assert_eq!((warnings.len(), kinds.names().count()), (0, 4));
        assert_eq!(kinds.recognise(&["cc".into()], None).unwrap().name, "claude");
        assert!(kinds.recognise(&["claude".into()], None).is_none());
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
            ("\n\n[process".into(), 3, "]"),
        ] {
            let (kinds, warnings) = load(&[("claude.toml", &source), ("good.toml", "")]);
            let [Error { message, .. }] = warnings.as_slice() else { panic!("{warnings:?}") };
            assert!(message.contains(&format!("claude.toml: line {line}: ")), "{message}");
            assert!(message.contains(key), "{message}");
            assert!(kinds.get("good").is_some());
            assert!(kinds.recognise(&["claude".into()], None).is_some());
        }
    }
}
