//! The grammar of `@FROM → @TO [TOPIC]FLAG: body`.

use std::fmt;

use super::name::{AgentName, is_name_char};
use super::state::Priority;
use super::volume::{MAX_COPIES, Volume};
use crate::error::Error;

const MAX_TOPIC: usize = 64;
/// Markdown's marks of emphasis and code, and more of them than any heading has open.
const MARKS: [char; 3] = ['*', '_', '`'];
const MOST_MARKS: usize = 16;

/// Longer spellings come first, so that `↑↓` is not read as `↑`.
const FLAGS: [(&str, Priority); 7] = [
    ("↑↓", Priority::Normal),
    ("↑↑", Priority::Urgent),
    ("↓↓", Priority::Low),
    ("↑", Priority::Urgent),
    ("↓", Priority::Low),
    ("!", Priority::Urgent),
    ("-", Priority::Low),
];

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Envelope {
    pub from: AgentName,
    pub to: Vec<AgentName>,
    pub topic: Option<Topic>,
    pub priority: Priority,
    pub body: String,
}

/// Where a body ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BodyEnds {
    AtNextEnvelope,
    AtLineEnd,
}

/// Every envelope in a text. Quoted lines and code fences are not searched.
pub fn parse(text: &str, ends: BodyEnds) -> Result<Vec<Envelope>, Error> {
    let (mut found, mut volume) = (Vec::<Envelope>::new(), Volume::default());
    let mut fence = Fence::default();
    for line in text.trim_start_matches('\u{feff}').lines() {
        if let Some(envelope) = (!fence.covers(line)).then(|| header(line)).flatten() {
            // Counted at once, since each takes far more memory than its line.
            volume.add(envelope.to.len(), "")?;
            found.push(envelope);
        } else if let Some(open) = found.last_mut().filter(|_| ends != BodyEnds::AtLineEnd) {
            open.body.push('\n');
            open.body.push_str(line);
        }
    }
    volume = Volume::default();
    for envelope in &mut found {
        envelope.body = envelope.body.trim().to_owned();
        volume.add(envelope.to.len(), &envelope.body)?;
    }
    found.retain(|envelope| !envelope.body.is_empty());
    Ok(found)
}

/// A text that is one envelope from its first line to its last. The body may be empty.
pub fn parse_one(text: &str) -> Option<Envelope> {
    let text = text.trim_start();
    let (first, rest) = text.split_once('\n').unwrap_or((text, ""));
    let envelope = header(first.trim_end_matches('\r'))?;
    Some(Envelope { body: format!("{}\n{rest}", envelope.body).trim().into(), ..envelope })
}

/// An envelope whose body is the rest of its first line.
fn header(line: &str) -> Option<Envelope> {
    let mut rest = Cursor { text: line, open: String::new() };
    while rest.bullet() {}
    let from = rest.name()?;
    (rest.eat("→") || rest.eat("->")).then_some(())?;
    let mut to = vec![rest.name()?];
    while rest.eat(",") {
        // One more than the limit is enough to have it refused.
        to.extend(Some(rest.name()?).filter(|_| to.len() <= MAX_COPIES));
    }
    rest.marks();
    let topic = rest.topic();
    let flag = FLAGS.iter().find(|(flag, _)| rest.eat(flag));
    rest.eat(":").then_some(())?;
    rest.close_marks()?;

    let topic = topic.or_else(|| rest.late_topic());
    let priority = priority_of(topic.as_ref(), flag.map_or(Priority::Normal, |flag| flag.1));
    Some(Envelope { from, to, topic, priority, body: rest.text.to_owned() })
}

/// An acknowledgement never wakes anyone, whatever its sender asked for.
pub fn priority_of(topic: Option<&Topic>, asked: Priority) -> Priority {
    if topic.is_some_and(|topic| topic.is("ACK")) { Priority::Low } else { asked }
}

/// The first line of a message, up to and with the colon.
pub fn heading(from: &AgentName, to: &AgentName, topic: Option<&Topic>, p: Priority) -> String {
    let topic = topic.map(|topic| format!(" [{topic}]")).unwrap_or_default();
    let flag = match p {
        Priority::Urgent => "!",
        Priority::Normal => "",
        Priority::Low => "-",
    };
    format!("@{from} → @{to}{topic}{flag}:")
}

/// The rest of a line.
#[derive(Clone)]
struct Cursor<'a> {
    text: &'a str,
    /// The marks of emphasis and code that have yet to be closed.
    open: String,
}

impl Cursor<'_> {
    /// Passes over the Markdown that stands between two parts of a heading.
    fn marks(&mut self) {
        while self.open.len() < MOST_MARKS {
            let spaced = self.text.trim_start();
            let after = spaced.trim_start_matches(MARKS);
            let (run, is_apart) =
                (&spaced[..spaced.len() - after.len()], spaced.len() < self.text.len());
            if run.is_empty() {
                return;
            }
            let opens = is_apart && after.starts_with(['@', '[']);
            let closing = if opens { 0 } else { self.closing(run) };
            self.open.truncate(self.open.len() - closing);
            self.open += &run[closing..];
            self.text = after;
        }
    }

    /// How many of the open marks a text begins by closing.
    fn closing(&self, text: &str) -> usize {
        self.open.chars().rev().zip(text.chars()).take_while(|(open, next)| open == next).count()
    }

    /// After the colon: what is open closes there, or at the end of the line. `None` for code that
    /// ends sooner, which is an example at the start of a sentence.
    fn close_marks(&mut self) -> Option<()> {
        let closing = self.closing(self.text);
        self.open.truncate(self.open.len() - closing);
        self.text = &self.text[closing..];
        let end: String = self.open.chars().rev().collect();
        let line = self.text.trim_end();
        match line.strip_suffix(&end).or_else(|| line.strip_suffix('.')?.strip_suffix(&end)) {
            Some(body) if !end.is_empty() => self.text = body,
            None if end.contains('`') && line.contains('`') => return None,
            _ => {}
        }
        Some(())
    }

    fn eat(&mut self, token: &str) -> bool {
        self.marks();
        self.text.trim_start().strip_prefix(token).map(|rest| self.text = rest).is_some()
    }

    fn bullet(&mut self) -> bool {
        let text = self.text.trim_start();
        let digits = text.trim_start_matches(|c: char| c.is_ascii_digit());
        let after = if digits.len() < text.len() {
            digits.strip_prefix(['.', ')'])
        } else {
            text.strip_prefix(['●', '⏺', '•', '-', '+']).or(text.strip_prefix("* "))
        };
        after.map(|rest| self.text = rest).is_some()
    }

    fn name(&mut self) -> Option<AgentName> {
        self.eat("@").then_some(())?;
        let end = self.text.find(|c| !is_name_char(c) && c != '@').unwrap_or(self.text.len());
        // A trailing hyphen is the low flag, or the start of an arrow.
        let name = self.text[..end].trim_end_matches('-');
        let emphasis = &self.open[self.open.trim_end_matches('_').len()..];
        let (name, rest) = self.text.split_at(name.strip_suffix(emphasis).unwrap_or(name).len());
        self.text = rest;
        name.to_owned().try_into().ok()
    }

    fn topic(&mut self) -> Option<Topic> {
        let (topic, rest) = self.text.trim_start().strip_prefix('[')?.split_once(']')?;
        let topic = topic.parse().ok()?;
        self.text = rest;
        Some(topic)
    }

    /// An upper-case `[TOPIC]` after the colon. A Markdown link is no topic, and a message
    /// that holds nothing else keeps the brackets as its body.
    fn late_topic(&mut self) -> Option<Topic> {
        let mut ahead = self.clone();
        let topic = ahead.topic().filter(|topic| topic.is_upper_case())?;
        if ahead.text.starts_with('(') || ahead.text.trim().is_empty() {
            return None;
        }
        ahead.text = ahead.text.trim_start().strip_prefix(':').unwrap_or(ahead.text);
        *self = ahead;
        Some(topic)
    }
}

/// Follows Markdown code fences from line to line.
#[derive(Default)]
struct Fence(Option<(char, usize)>);

impl Fence {
    fn covers(&mut self, line: &str) -> bool {
        let line = line.trim();
        let mark = line.chars().next().filter(|c| matches!(c, '`' | '~')).unwrap_or('`');
        let info = line.trim_start_matches(mark);
        let len = line.len() - info.len();
        match self.0 {
            Some((open, least)) if open == mark && len >= least && info.is_empty() => self.0 = None,
            Some(_) => {}
            None if len >= 3 && !info.contains('`') => self.0 = Some((mark, len)),
            None => return false,
        }
        true
    }
}

/// A short label on one line, without brackets, so that it cannot break out of a heading.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(try_from = "String")]
pub struct Topic(String);

impl Topic {
    /// For belfry's own topics.
    pub fn fixed(topic: &'static str) -> Self {
        Self(topic.into())
    }

    pub fn is(&self, other: &str) -> bool {
        self.0.eq_ignore_ascii_case(other)
    }

    fn is_upper_case(&self) -> bool {
        self.0.chars().any(char::is_uppercase) && !self.0.chars().any(char::is_lowercase)
    }
}

impl std::str::FromStr for Topic {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let plain = !text.contains(|c: char| c.is_control() || matches!(c, '[' | ']'));
        if plain && (1..=MAX_TOPIC).contains(&text.chars().count()) {
            return Ok(Self(text.into()));
        }
        Err(format!("a topic is 1 to {MAX_TOPIC} characters on one line, without brackets"))
    }
}

impl TryFrom<String> for Topic {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for Topic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;

    fn parse(text: &str, ends: BodyEnds) -> Vec<Envelope> {
        super::parse(text, ends).unwrap()
    }

    fn bodies(text: &str, ends: BodyEnds) -> Vec<String> {
        parse(text, ends).into_iter().map(|envelope| envelope.body).collect()
    }

    #[test]
    fn every_sample_reads_as_labelled() {
        let samples = include_str!("../../tests/fixtures/cases/messages.jsonl");
        for sample in samples.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
            let found = parse(sample["input"].as_str().unwrap(), BodyEnds::AtNextEnvelope);
            let expected = Vec::from_iter(sample["expect"].as_object());
            assert_eq!(json!(found), json!(expected), "{}", sample["note"]);
        }
    }

    #[test]
    fn a_body_ends_where_it_is_asked_to() {
        let text = "intro\r\n@a->@b: one\r\nmore\r\n\r\n@a→@c: two @a → @d: still two";
        let second = "two @a → @d: still two";
        assert_eq!(bodies(text, BodyEnds::AtNextEnvelope), ["one\nmore", second]);
        assert_eq!(bodies(text, BodyEnds::AtLineEnd), ["one", second]);
        assert_eq!(parse_one(text), None);
        assert_eq!(parse_one("@a->@b: one\n@a->@c: two").unwrap().body, "one\n@a->@c: two");
    }

    #[test]
    fn a_header_in_a_code_fence_is_not_routed() {
        let fenced = "````md\n```\n@a → @b: example\n```\n````";
        let text = format!("{fenced}\n@a → @b: real\n{fenced}");
        assert_eq!(bodies(&text, BodyEnds::AtNextEnvelope), [format!("real\n{fenced}")]);
    }

    #[test]
    fn bold_may_close_before_the_colon_after_it_or_at_the_end() {
        for text in
            ["**@a → @b**: hi", "**@a → @b:** hi", "* **@a → @b [X]**!: hi", "**@a → @b: hi**"]
        {
            assert_eq!(bodies(text, BodyEnds::AtLineEnd), ["hi"], "{text}");
        }
    }

    #[test]
    fn either_name_may_have_a_host() {
        let found = parse("**@lead@laptop → @builder@gpu-2 [TASK]:** hi", BodyEnds::AtLineEnd);
        let names = [&found[0].from, &found[0].to[0]].map(AgentName::as_str);
        assert_eq!(names, ["lead@laptop", "builder@gpu-2"]);
    }

    #[test]
    fn a_markdown_link_is_not_a_topic() {
        assert_eq!(bodies("@a → @b: [PR](u) is up", BodyEnds::AtLineEnd), ["[PR](u) is up"]);
    }

    #[test]
    fn an_acknowledgement_is_always_low() {
        assert_eq!(parse("@a → @b [ack]!: ok", BodyEnds::AtLineEnd)[0].priority, Priority::Low);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_written_envelope_reads_back(
            from in "[a-z0-9]([a-zA-Z0-9_.-]{0,8}[a-z_])?",
            to in "[a-z0-9]([a-zA-Z0-9_.-]{0,8}[a-z_])?",
            topic in proptest::option::of("[B-Z][A-Z0-9 -]{0,8}[A-Z]"),
            priority in proptest::sample::select(Priority::ALL),
            body in "[a-z#$→:@]([a-z #$→:\n\\[\\]]{0,30}[a-z])?",
        ) {
            let (from, to) = (from.parse().unwrap(), to.parse().unwrap());
            let topic = topic.map(|topic| topic.parse().unwrap());
            let text = format!("{} {body}", heading(&from, &to, topic.as_ref(), priority));
            let sent = Envelope { from, to: vec![to], topic, priority, body };
            prop_assert_eq!(parse(&text, BodyEnds::AtNextEnvelope), [sent]);
        }

        #[test]
        fn no_text_gives_a_panic_or_an_empty_body(text in "(@a|@é|→|->|[-\\[\\]:*!↑,>` \n1.A]){0,40}") {
            for envelope in parse(&text, BodyEnds::AtNextEnvelope) {
                prop_assert!(!envelope.body.is_empty());
            }
        }
    }

    #[test]
    fn markdown_around_an_envelope_is_no_part_of_it() {
        let lines = [
            "`@a → @b [X]: hi`",
            "`@a → @b [X]:` hi",
            "**@a** → **@b** [X]: hi",
            "@a → @b **[X]**: hi",
            "*@a → @b [X]: hi*",
            "+ @a → @b [X]: hi",
            "- `@a → @b [X]: hi`",
            "`@a` → `@b` `[X]`: hi",
            "_@a_ -> __@b__ [X]: hi",
            "***@a → @b [X]:*** hi",
            "1. **`@a → @b [X]: hi`**",
            "`@a → @b [X]: hi`.",
            "**@a**→**@b**[X]: hi",
            "* *@a → @b* [X]: hi",
        ];
        for line in lines {
            assert_eq!(
                parse(line, BodyEnds::AtLineEnd),
                parse("@a → @b [X]: hi", BodyEnds::AtLineEnd),
                "{line}"
            );
        }
        assert_eq!(bodies("@a → @b: **so** `ls`", BodyEnds::AtLineEnd), ["**so** `ls`"]);
        assert_eq!(bodies("@a → @b: [X] *so*", BodyEnds::AtLineEnd), ["*so*"]);
        assert_eq!(bodies("`@a → @b: run `ls` now`", BodyEnds::AtLineEnd), ["run `ls` now"]);
    }

    #[test]
    fn an_envelope_within_a_sentence_is_an_example() {
        for line in ["Write `@a → @b: hi`", "`@a → @b: hi` is how to write one."] {
            assert_eq!(parse(line, BodyEnds::AtLineEnd), [], "{line}");
        }
    }
}
