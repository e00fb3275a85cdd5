//! Which release of an agent CLI is installed.

use std::fmt;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use crate::error::{Error, Result};
use crate::os::{Links, child, file};

const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct Release(pub u32, pub u32, pub u32);

impl Release {
    pub fn ask(program: &str, package: Option<&str>) -> Result<Self> {
        let path = child::which(program)
            .ok_or_else(|| Error::failed(format!("{program} is not on PATH")))?;
        if let Some(release) = package.and_then(|package| Self::packaged(&path, package)) {
            return Ok(release);
        }
        let output = child::run(Command::new(path).arg("--version"), b"", PATIENCE)?;
        Self::find(&String::from_utf8_lossy(&output.stdout))
            .filter(|_| output.status.success())
            .ok_or_else(|| Error::failed(format!("`{program} --version` gave no version")))
    }

    /// What npm installed. Some CLIs take many seconds to say so themselves.
    fn packaged(program: &Path, package: &str) -> Option<Self> {
        let program = program.canonicalize().ok()?;
        let own = Path::new("node_modules").join(package);
        let dir = program.ancestors().find(|dir| dir.ends_with(&own))?;
        let (bytes, _) = file::read(&dir.join("package.json"), Links::Follow).ok()??;
        Self::find(serde_json::from_slice::<Value>(&bytes).ok()?["version"].as_str()?)
    }

    /// The first `1.2.3` on the last line that has one: version managers print theirs before it.
    fn find(text: &str) -> Option<Self> {
        let parse = |word: &str| {
            let mut numbers = word.split('.').map(|number| number.parse().ok());
            Some(Self(numbers.next()??, numbers.next()??, numbers.next()??))
        };
        let in_line = |line: &str| line.split(|c| !matches!(c, '0'..='9' | '.')).find_map(parse);
        text.lines().rev().find_map(in_line)
    }
}

impl TryFrom<String> for Release {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Self::find(&text).ok_or_else(|| format!("{text:?} is not a release such as \"1.2.0\""))
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.0, self.1, self.2)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_release_is_found_in_whatever_surrounds_it() {
        for (text, release) in [
            ("2.1.358 (Claude Code)\n", Some(Release(2, 1, 358))),
            ("codex-cli 0.178.0-alpha.2\n", Some(Release(0, 178, 0))),
            ("Now using node v22.1.0\n0.72.0\n", Some(Release(0, 72, 0))),
            ("version 2.1", None),
            ("1.2.99999999999", None),
        ] {
            assert_eq!(Release::find(text), release, "{text}");
        }
    }
}
