//! What `doctor` finds: each check, and the fix for a fault.

use std::fmt::Display;

use serde::Serialize;

use super::state::words;
use crate::error::Error;

pub const RUN_SETUP: &str = "run `belfry setup`";
pub const RUN_START: &str = "run `belfry start` inside tmux";

words! {
    Outcome {
        Ok = "ok",
        /// There is nothing to check, as for an agent that is not installed.
        Skipped = "skipped",
        /// It works, and could work better.
        Tip = "tip",
        Fail = "fail",
    }
}

/// One check, as `--json` prints it.
#[derive(Debug, PartialEq, Serialize)]
pub struct Check {
    /// `tmux`, `belfry`, or a kind of agent.
    pub area: String,
    pub name: &'static str,
    pub status: Outcome,
    pub message: String,
    pub fix: Option<String>,
}

#[derive(Default)]
pub struct Checks {
    /// Where the next checks go.
    pub area: String,
    pub all: Vec<Check>,
}

impl Checks {
    pub fn ok(&mut self, name: &'static str, message: impl Display) {
        self.add(name, Outcome::Ok, message, None);
    }

    pub fn skip(&mut self, name: &'static str, message: impl Display) {
        self.add(name, Outcome::Skipped, message, None);
    }

    pub fn tip(&mut self, name: &'static str, message: impl Display, fix: impl Display) {
        self.add(name, Outcome::Tip, message, Some(fix.to_string()));
    }

    pub fn fail(&mut self, name: &'static str, message: impl Display, fix: impl Display) {
        self.add(name, Outcome::Fail, message, Some(fix.to_string()));
    }

    /// Fails with the error's own hint, if it has one.
    pub fn error(&mut self, name: &'static str, error: &Error, fix: &str) {
        self.fail(name, error, error.hint.as_deref().unwrap_or(fix));
    }

    /// Passes a check, unless something was found under its name.
    pub fn otherwise_ok(&mut self, name: &'static str, message: impl Display) {
        if !self.all.iter().any(|check| check.area == self.area && check.name == name) {
            self.ok(name, message);
        }
    }

    fn add(
        &mut self,
        name: &'static str,
        status: Outcome,
        message: impl Display,
        fix: Option<String>,
    ) {
        self.all.push(Check {
            area: self.area.clone(),
            name,
            status,
            message: message.to_string(),
            fix,
        });
    }
}
