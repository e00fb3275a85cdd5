//! Turns `capture-pane -p -e` output into plain text that remembers how each character was drawn.

use std::ops::Range;

use unicode_width::UnicodeWidthChar;

use super::style::Style;
use crate::sources::escapes;

/// Lines that each end in a line feed, without trailing spaces or trailing blank lines.
#[derive(Clone, Debug, Default)]
pub struct Capture {
    text: String,
    /// One for each byte of `text`.
    styles: Vec<Style>,
}

impl Capture {
    pub fn parse(screen: &str) -> Self {
        let mut capture = Self::default();
        for (run, style) in escapes::styled(screen) {
            let style = Style::from(style);
            for c in run.chars() {
                match c {
                    '\n' => {
                        capture.styles.resize(capture.text.len(), style);
                        capture.end_line(' ');
                    }
                    '\u{a0}' | '\t' => capture.text.push(' '),
                    _ if c.is_control() => {}
                    _ => capture.text.push(c),
                }
            }
            capture.styles.resize(capture.text.len(), style);
        }
        capture.end_line(' ');
        capture.end_line('\n');
        capture
    }

    /// Text without styles, such as a title.
    pub fn plain(text: &str) -> Self {
        Self { text: text.to_owned(), styles: vec![Style::default(); text.len()] }
    }

    /// Only what lies to the left of a column.
    pub fn left_of(&self, column: usize) -> Self {
        let (mut left, mut used) = (Self::default(), 0);
        for (offset, c) in self.text.char_indices() {
            used += c.width().unwrap_or(0);
            if c == '\n' {
                left.end_line(' ');
                used = 0;
            } else if used <= column {
                left.push(c, self.styles[offset]);
            }
        }
        left.end_line('\n');
        left
    }

    /// Puts a space in place of the ASCII character here.
    pub fn blank(&mut self, at: usize) {
        if self.text.as_bytes().get(at).is_some_and(u8::is_ascii_graphic) {
            self.text.replace_range(at..=at, " ");
        }
    }

    /// Without these parts, which are in order.
    pub fn without(&self, parts: impl Iterator<Item = Range<usize>>) -> Self {
        let (mut kept, mut start) = (Self::default(), 0);
        for part in parts.chain(std::iter::once(self.text.len()..self.text.len())) {
            kept.text += &self.text[start..part.start];
            kept.styles.extend(&self.styles[start..part.start]);
            start = part.end;
        }
        kept
    }

    pub fn view(&self) -> View<'_> {
        View { text: &self.text, styles: &self.styles }
    }

    fn push(&mut self, c: char, style: Style) {
        self.text.push(c);
        self.styles.resize(self.text.len(), style);
    }

    fn end_line(&mut self, unwanted: char) {
        self.text.truncate(self.text.trim_end_matches(unwanted).len());
        self.styles.truncate(self.text.len());
        self.push('\n', Style::default());
    }
}

/// A part of a capture.
#[derive(Clone, Copy, Debug)]
pub struct View<'a> {
    pub text: &'a str,
    styles: &'a [Style],
}

impl<'a> View<'a> {
    pub fn slice(self, range: Range<usize>) -> Self {
        Self { text: &self.text[range.clone()], styles: &self.styles[range] }
    }

    pub fn before(self, offset: usize) -> Self {
        self.slice(0..offset)
    }

    pub fn after(self, offset: usize) -> Self {
        self.slice(offset..self.text.len())
    }

    /// Everything down to the end of the line that starts at `offset`.
    pub fn through_line(self, offset: usize) -> Self {
        self.before(self.text[offset..].find('\n').map_or(self.text.len(), |end| offset + end + 1))
    }

    pub fn last_line(self) -> Self {
        self.after(self.text.trim_end_matches('\n').rfind('\n').map_or(0, |end| end + 1))
    }

    /// The style of each character that is neither space nor part of a frame.
    pub fn styles(self) -> impl Iterator<Item = Style> + 'a {
        let written = self.text.char_indices().filter(|&(_, c)| !is_margin(c));
        written.map(move |(offset, _)| self.styles[offset])
    }

    /// The text without what is dim, such as a completion.
    pub fn undimmed(self) -> String {
        self.text.char_indices().filter(|&(at, _)| !self.styles[at].dim).map(|(_, c)| c).collect()
    }

    /// The whole lines above a part that it ends with.
    pub fn above(self, end: Option<Self>) -> Self {
        let len = self.text.len().saturating_sub(end.map_or(0, |end| end.text.len()));
        let kept = &self.text.as_bytes()[..len];
        self.before(kept.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1))
    }

    /// The text without the indentation and the frame around each line.
    pub fn unframed(self) -> String {
        let lines = self.text.split('\n').map(|line| line.trim_matches(is_margin));
        lines.collect::<Vec<_>>().join("\n")
    }
}

fn is_margin(c: char) -> bool {
    matches!(c, ' ' | '\n' | '│' | '┃')
}
