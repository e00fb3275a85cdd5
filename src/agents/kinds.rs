//! The kinds of agent that belfry can recognise and read: four built in, and the user's own.

use std::path::Path;

use serde::Deserialize;

use super::process::{Command, Signature};
use super::screen::{Pane, Reading, Rules};
use crate::error::{Error, Result};
use crate::model::text;
use crate::os::file::{self, Links};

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

    fn load(name: &str, path: &Path) -> Result<Self> {
        if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)) {
            return Err(Error::in_file(path, "a kind's name takes only letters, digits, - and _"));
        }
        let (bytes, _) = file::read(path, Links::Follow)?
            .ok_or_else(|| Error::in_file(path, "the file or its link's target is missing"))?;
        let source = str::from_utf8(&bytes).map_err(|cause| Error::in_file(path, cause))?;
        Self::parse(name, source, path)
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
#[derive(Debug)]
pub struct Kinds(Vec<Kind>);

impl Kinds {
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
