//! Keys as profiles name them, and those that answer an approval, going by its own options.

use serde::Deserialize;

use super::capture::View;
use super::pattern::Pattern;
use crate::error::Result;

/// The key presses that answer the approval dialog on show. `None` where it offers no such answer.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Answers {
    pub approve: Option<Vec<Key>>,
    pub always: Option<Vec<Key>>,
    pub deny: Option<Vec<Key>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "Press")]
pub enum Key {
    Char(char),
    Enter,
    Escape,
    Tab,
    Left,
    Right,
    Up,
    Down,
}

/// For each answer, the ways to give it. The first that the dialog offers is taken.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AnswerRules {
    approve: Vec<Way>,
    always: Vec<Way>,
    deny: Vec<Way>,
}

impl AnswerRules {
    pub fn read(&self, options: View<'_>) -> Answers {
        let first = |ways| {
            first_way(ways, options)?.into_iter().map(|press| press.try_into().ok()).collect()
        };
        Answers {
            approve: first(&self.approve),
            always: first(&self.always),
            deny: first(&self.deny),
        }
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Way {
    option: Pattern,
    keys: Vec<Press>,
}

/// The keys of the first way that the dialog offers.
pub(super) fn first_way(ways: &[Way], shown: View<'_>) -> Option<Vec<Press>> {
    let (way, found) = ways.iter().find_map(|way| Some((way, way.option.find(shown)?)))?;
    let own = found
        .group("key")
        .and_then(|key| key.text.parse().ok())
        .map(|key| Press::Fixed(Key::Char(key)));
    Some(
        way.keys
            .iter()
            .map(|&press| own.filter(|_| press == Press::Shown).unwrap_or(press))
            .collect(),
    )
}

impl Key {
    /// What a terminal sends for it.
    pub fn bytes(self) -> String {
        match self {
            Self::Char(c) => return c.to_string(),
            Self::Enter => "\r",
            Self::Escape => "\x1b",
            Self::Tab => "\t",
            Self::Up => "\x1b[A",
            Self::Down => "\x1b[B",
            Self::Right => "\x1b[C",
            Self::Left => "\x1b[D",
        }
        .into()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum Press {
    Fixed(Key),
    /// The character that the group `key` matched, or else the number of the option that was chosen.
    Shown,
    /// The free answer.
    Text,
    /// The same as keys, for a dialog that ignores a paste.
    Typed,
    /// Down, until the dialog offers to submit.
    DownToSubmit,
    /// Down or Up, from the selected option to the chosen one.
    Move,
}

impl TryFrom<String> for Press {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        Ok(Self::Fixed(match name.as_str() {
            "$key" => return Ok(Self::Shown),
            "$typed" => return Ok(Self::Typed),
            "enter" => Key::Enter,
            "escape" => Key::Escape,
            "tab" => Key::Tab,
            "ctrl-c" => Key::Char('\x03'),
            "$text" => return Ok(Self::Text),
            "$move" => return Ok(Self::Move),
            "$down" => return Ok(Self::DownToSubmit),
            "left" => Key::Left,
            "right" => Key::Right,
            "up" => Key::Up,
            "down" => Key::Down,
            _ => Key::Char(name.parse().ok().filter(|c: &char| !c.is_control()).ok_or(
                "expected one character or one of: $key, $text, $typed, $down, $move, enter, \
                 escape, tab, ctrl-c, left, right, up, down",
            )?),
        }))
    }
}

impl TryFrom<Press> for Key {
    type Error = &'static str;

    fn try_from(press: Press) -> Result<Self, Self::Error> {
        if let Press::Fixed(key) = press { Ok(key) } else { Err("expected a fixed key") }
    }
}
