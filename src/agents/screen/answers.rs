//! Reads the keys that answer an approval from the options of the dialog itself.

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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key {
    Char(char),
    Enter,
    Escape,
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
        let first = |ways: &[Way]| ways.iter().find_map(|way| way.keys(options));
        Answers {
            approve: first(&self.approve),
            always: first(&self.always),
            deny: first(&self.deny),
        }
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Way {
    option: Pattern,
    keys: Vec<Press>,
}

impl Way {
    fn keys(&self, options: View<'_>) -> Option<Vec<Key>> {
        let found = self.option.find(options)?;
        let key = |press: &Press| match *press {
            Press::Fixed(key) => Some(key),
            Press::Shown => found.group("key")?.text.parse().ok().map(Key::Char),
        };
        self.keys.iter().map(key).collect()
    }
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
enum Press {
    Fixed(Key),
    /// The character that the option's group `key` matched.
    Shown,
}

impl TryFrom<String> for Press {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        Ok(Self::Fixed(match name.as_str() {
            "$key" => return Ok(Self::Shown),
            "enter" => Key::Enter,
            "escape" => Key::Escape,
            "left" => Key::Left,
            "right" => Key::Right,
            "up" => Key::Up,
            "down" => Key::Down,
            _ => Key::Char(name.parse().ok().filter(|c: &char| !c.is_control()).ok_or(
                "expected one character or one of: $key, enter, escape, left, right, up, down",
            )?),
        }))
    }
}
