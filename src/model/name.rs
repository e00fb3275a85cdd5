//! Agent names: checked once, so that they are safe in any path, format or command.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::str::FromStr;

use deunicode::deunicode_char;
use serde::{Deserialize, Serialize};
use unicode_width::UnicodeWidthChar;

const MAX_LEN: usize = 64;

pub const ALL: &str = "ALL";
pub const ADMIN: &str = "ADMIN";
pub const ORCHESTRATOR: &str = "ORCHESTRATOR";
pub const BELFRY: &str = "BELFRY";
/// Means [`ORCHESTRATOR`] unless an agent has this name.
pub const NEXUS: &str = "NEXUS";

/// Keeps its letter case for display, and compares without it. Another host's is `NAME@HOST`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct AgentName(String);

impl AgentName {
    pub fn admin() -> Self {
        Self(ADMIN.into())
    }

    pub fn belfry() -> Self {
        Self(BELFRY.into())
    }

    /// For an agent about which nothing suggests a name.
    pub fn agent() -> Self {
        Self("agent".into())
    }

    /// The nearest valid name to a window name, a folder name or another program's id.
    /// Never a reserved name, and `None` if the text has no letter or digit to keep.
    pub fn nearest_to(text: &str) -> Option<Self> {
        let words: Vec<_> = text.split(|c| !is_name_char(c)).filter(|w| !w.is_empty()).collect();
        let joined = words.join("-");
        let name = fit(joined.trim_start_matches(['_', '.', '-']), MAX_LEN);
        let name = (!name.is_empty()).then(|| Self(name.into()))?;
        Some(if name.is_reserved() { Self(format!("{name}-agent")) } else { name })
    }

    /// The same with the letters of any script, spelled in ASCII.
    pub fn spelled_like(text: &str) -> Option<Self> {
        let is_letter = |c: char| !c.is_ascii() && (c.is_alphanumeric() || c.width() == Some(0));
        let spell = |c: char| {
            deunicode_char(c)
                .filter(|_| is_letter(c))
                .map_or(c.into(), |ascii| ascii.replace('\'', ""))
        };
        Self::nearest_to(&text.chars().map(spell).collect::<String>())
    }

    /// `name-2`, for a name that is taken.
    pub fn numbered(&self, number: usize) -> Self {
        self.with_suffix(&format!("-{number}"))
    }

    /// `name-ended`, for an agent whose name has gone to another.
    pub fn ended(&self, number: usize) -> Self {
        self.with_suffix(&if number == 1 { "-ended".into() } else { format!("-ended-{number}") })
    }

    fn with_suffix(&self, suffix: &str) -> Self {
        Self(format!("{}{suffix}", fit(&self.0, MAX_LEN - suffix.len())))
    }

    /// Unlike parsing, which is for a name to be given here, this takes `NAME@HOST` too.
    pub fn address(text: &str) -> Result<Self, String> {
        text.strip_prefix('@').unwrap_or(text).to_owned().try_into()
    }

    pub fn host(&self) -> Option<&str> {
        self.0.split_once('@').map(|(_, host)| host)
    }

    /// As its own host spells it.
    #[must_use]
    pub fn bare(&self) -> Self {
        Self(self.without_host().into())
    }

    pub fn without_host(&self) -> &str {
        self.0.split_once('@').map_or(&self.0, |(name, _)| name)
    }

    #[must_use]
    pub fn on(&self, host: &HostName) -> Self {
        Self(format!("{}@{host}", self.without_host()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is(&self, other: &str) -> bool {
        self.0.eq_ignore_ascii_case(other)
    }

    pub fn is_reserved(&self) -> bool {
        [ALL, ADMIN, ORCHESTRATOR, BELFRY].iter().any(|word| self.is(word))
    }
}

pub fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '-')
}

fn fit(ascii: &str, len: usize) -> &str {
    ascii[..ascii.len().min(len)].trim_end_matches(['-', '.'])
}

fn check(name: &str, what: &str) -> Result<(), String> {
    let fault = if !name.chars().all(is_name_char) {
        "may hold only ASCII letters, digits, '_', '.' and '-'"
    } else if !name.starts_with(|c: char| c.is_ascii_alphanumeric()) {
        "starts with a letter or a digit"
    } else if name.ends_with(['-', '.']) {
        "does not end in '-' or '.'"
    } else if name.len() > MAX_LEN {
        "has at most 64 characters"
    } else {
        return Ok(());
    };
    Err(format!("{name:?} is not {what} name: a name {fault}"))
}

impl TryFrom<String> for AgentName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        match name.split_once('@') {
            Some((bare, host)) => check(bare, "an agent").and(check(host, "a host")),
            None => check(&name, "an agent"),
        }
        .map(|()| Self(name))
    }
}

impl FromStr for AgentName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let name = text.strip_prefix('@').unwrap_or(text);
        check(name, "an agent").map(|()| Self(name.into()))
    }
}

impl fmt::Display for AgentName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl PartialEq for AgentName {
    fn eq(&self, other: &Self) -> bool {
        self.is(&other.0)
    }
}

impl Eq for AgentName {}

impl Hash for AgentName {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.bytes().for_each(|byte| state.write_u8(byte.to_ascii_lowercase()));
    }
}

/// In lower case, since it names a folder.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct HostName(String);

impl HostName {
    /// The first part of what the machine calls itself.
    pub fn short(machine: &str) -> Self {
        let name = AgentName::nearest_to(machine.split('.').next().unwrap_or_default());
        Self(name.map_or("host".into(), |name| name.0.to_ascii_lowercase()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is(&self, other: &str) -> bool {
        self.0.eq_ignore_ascii_case(other)
    }
}

impl FromStr for HostName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        check(text, "a host").map(|()| Self(text.to_ascii_lowercase()))
    }
}

impl TryFrom<String> for HostName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        name.parse()
    }
}

impl fmt::Display for HostName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn names_match_in_any_case_with_or_without_an_at_sign() {
        assert_eq!("@Builder".parse::<AgentName>(), "builder".parse());
    }

    #[test]
    fn a_bad_name_is_refused_with_the_rule_it_breaks() {
        let fault = |text: &str| text.parse::<AgentName>().unwrap_err();
        assert!(fault("a b").contains("only ASCII"));
        assert!(fault("").contains("starts with"));
        assert!(fault("_a").contains("starts with"));
        assert!(fault("a-").contains("does not end"));
        assert!(fault(&"a".repeat(65)).contains("at most 64"));
    }

    #[test]
    fn foreign_text_becomes_the_nearest_unreserved_name() {
        let nearest = |text| AgentName::nearest_to(text).map(|name| name.to_string());
        assert_eq!(nearest("#(touch x)").as_deref(), Some("touch-x"));
        assert_eq!(nearest(".dotfiles").as_deref(), Some("dotfiles"));
        assert_eq!(nearest("admin").as_deref(), Some("admin-agent"));
        assert_eq!(nearest("日本語"), None);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn derived_names_are_always_valid(text in "[-a-z._ #é]{0,90}", number in 2..9999usize) {
            if let Some(name) = AgentName::nearest_to(&text) {
                prop_assert!(name.as_str().parse::<AgentName>().is_ok());
                prop_assert!(name.numbered(number).as_str().parse::<AgentName>().is_ok());
            }
        }
    }
}
