//! The regular expressions of a rules file, which can also ask how their match is drawn.

use std::fmt;
use std::ops::Range;

use regex_lite::{Captures, Regex, RegexBuilder};
use serde::de::{self, Deserialize, Deserializer, SeqAccess, Visitor};

use super::capture::View;
use super::style::Style;

/// No live part of a screen is taller, and a limit keeps a huge capture cheap.
const MAX_LINES: usize = 200;

type Test = fn(Style) -> bool;

/// A match counts only if the groups with these names are drawn that way.
const DRAWN: [(&str, Test); 3] = [
    ("faint", Style::is_faint),
    ("plain", |style| !style.is_faint()),
    ("shaded", Style::is_shaded),
];

/// Matches anywhere in a region.
#[derive(Debug)]
pub struct Pattern(Regex);

impl Pattern {
    /// For a pattern that is written in the code.
    pub fn fixed(source: &str) -> Self {
        Self(Regex::new(source).expect("a valid pattern"))
    }

    /// The last match, since what is lower on a screen is newer.
    pub fn find<'a>(&self, view: View<'a>) -> Option<Found<'a>> {
        self.matches(view).last()
    }

    pub fn is_in(&self, view: View<'_>) -> bool {
        // Following groups doubles the work, and only some make a difference.
        let asks_how = |name| DRAWN.iter().any(|&(own, _)| name == Some(own));
        self.0.is_match(view.text)
            && (!self.0.capture_names().any(asks_how) || self.matches(view).next().is_some())
    }

    /// The text of every match.
    pub fn all(&self, view: View<'_>) -> Vec<String> {
        self.matches(view).map(|found| found.groups[0].to_owned()).collect()
    }

    /// Where every match is.
    pub fn ranges(&self, view: View<'_>) -> impl Iterator<Item = Range<usize>> {
        self.0.find_iter(view.text).map(|found| found.range())
    }

    pub fn matches<'a>(&self, view: View<'a>) -> impl Iterator<Item = Found<'a>> {
        self.0.captures_iter(view.text).filter_map(move |groups| Found::checked(view, groups))
    }
}

/// Matches from the start of a line. It is tried from the bottom up, so that the live part of a
/// screen is found without reading the conversation above it.
#[derive(Debug)]
pub struct Landmark(Regex);

impl Landmark {
    /// The lowest match, and where its line starts.
    pub fn lowest<'a>(&self, view: View<'a>) -> Option<(usize, Found<'a>)> {
        let starts = view.text.rmatch_indices('\n').map(|(end, _)| end + 1).chain([0]);
        // A very tall pane can have a gap of any height between a dialog and what is pinned below.
        let starts = starts.filter(|&start| !view.text[start..].starts_with("\n\n\n\n"));
        starts.filter(|&start| start < view.text.len()).take(MAX_LINES).find_map(|start| {
            let rest = view.after(start);
            Some((start, Found::checked(rest, self.0.captures(rest.text)?)?))
        })
    }

    pub fn has_group(&self, name: &str) -> bool {
        self.0.capture_names().any(|group| group == Some(name))
    }
}

pub struct Found<'a> {
    view: View<'a>,
    groups: Captures<'a>,
}

impl<'a> Found<'a> {
    fn checked(view: View<'a>, groups: Captures<'a>) -> Option<Self> {
        let found = Self { view, groups };
        let is_drawn = |&(name, test): &(_, Test)| {
            found.group(name).is_none_or(|group| group.styles().all(test))
        };
        DRAWN.iter().all(is_drawn).then_some(found)
    }

    /// What precedes the match.
    pub fn before(&self) -> View<'a> {
        self.view.before(self.groups.get(0).map_or(0, |whole| whole.start()))
    }

    pub fn group(&self, name: &str) -> Option<View<'a>> {
        self.groups.name(name).map(|group| self.view.slice(group.range()))
    }

    /// Every group that took part, in order.
    pub fn groups(&self) -> impl Iterator<Item = View<'a>> {
        self.groups.iter().skip(1).flatten().map(|group| self.view.slice(group.range()))
    }
}

impl<'de> Deserialize<'de> for Pattern {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Source { anchor: "" }).map(Self)
    }
}

impl<'de> Deserialize<'de> for Landmark {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Source { anchor: r"\A" }).map(Self)
    }
}

/// A pattern is one string, or a list of pieces so that each can carry a comment.
struct Source {
    anchor: &'static str,
}

impl<'de> Visitor<'de> for Source {
    type Value = Regex;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a regular expression, as a string or a list of strings")
    }

    fn visit_str<E: de::Error>(self, source: &str) -> Result<Regex, E> {
        let regex =
            RegexBuilder::new(&format!("{}(?:{source})", self.anchor)).multi_line(true).build();
        regex.map_err(|cause| E::custom(format!("bad regular expression: {cause}")))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut pieces: A) -> Result<Regex, A::Error> {
        let mut source = String::new();
        while let Some(piece) = pieces.next_element::<String>()? {
            source.push_str(&piece);
        }
        self.visit_str(&source)
    }
}
