//! Turns `capture-pane -p -e` output into plain text that remembers how each character was drawn.

use std::ops::Range;
use std::str::Chars;

/// How a character is drawn, as far as that tells a hint from real text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ink {
    Plain,
    Dim,
    /// A middle tone with little colour, which is how themes without "dim" draw hints.
    Grey,
    /// How programs that hide the terminal's cursor draw their own.
    Inverse,
}

impl Ink {
    pub fn is_faint(self) -> bool {
        matches!(self, Self::Dim | Self::Grey)
    }
}

/// Lines that each end in a line feed, without trailing spaces or trailing blank lines.
#[derive(Debug, Default)]
pub struct Capture {
    text: String,
    /// One for each byte of `text`.
    inks: Vec<Ink>,
}

impl Capture {
    pub fn parse(screen: &str) -> Self {
        let mut capture = Self::default();
        // tmux writes only changes of style, so the pen carries over from line to line.
        let mut pen = Pen::default();
        for line in screen.lines() {
            let mut chars = line.chars();
            while let Some(c) = chars.next() {
                match c {
                    '\x1b' => pen.follow(&mut chars),
                    '\u{a0}' | '\t' => capture.push(' ', pen.ink()),
                    _ if c.is_control() => {}
                    _ => capture.push(c, pen.ink()),
                }
            }
            capture.end_line(&[' ']);
        }
        capture.end_line(&['\n']);
        capture
    }

    /// Text without styles, such as a title.
    pub fn plain(text: &str) -> Self {
        Self { text: text.to_owned(), inks: vec![Ink::Plain; text.len()] }
    }

    pub fn view(&self) -> View<'_> {
        View { text: &self.text, inks: &self.inks }
    }

    fn push(&mut self, c: char, ink: Ink) {
        self.text.push(c);
        self.inks.resize(self.text.len(), ink);
    }

    fn end_line(&mut self, unwanted: &[char]) {
        self.text.truncate(self.text.trim_end_matches(unwanted).len());
        self.inks.truncate(self.text.len());
        self.push('\n', Ink::Plain);
    }
}

/// A part of a capture.
#[derive(Clone, Copy, Debug)]
pub struct View<'a> {
    pub text: &'a str,
    inks: &'a [Ink],
}

impl<'a> View<'a> {
    pub fn slice(self, range: Range<usize>) -> Self {
        Self { text: &self.text[range.clone()], inks: &self.inks[range] }
    }

    pub fn before(self, offset: usize) -> Self {
        self.slice(0..offset)
    }

    pub fn after(self, offset: usize) -> Self {
        self.slice(offset..self.text.len())
    }

    /// The ink of each character that is neither space nor part of a frame.
    pub fn inks(self) -> impl Iterator<Item = Ink> + 'a {
        let written = self.text.char_indices().filter(|&(_, c)| !is_margin(c));
        written.map(move |(offset, _)| self.inks[offset])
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

#[derive(Clone, Copy, Default)]
struct Pen {
    dim: bool,
    grey: bool,
    inverse: bool,
}

impl Pen {
    fn ink(self) -> Ink {
        match self {
            Self { inverse: true, .. } => Ink::Inverse,
            Self { dim: true, .. } => Ink::Dim,
            Self { grey: true, .. } => Ink::Grey,
            _ => Ink::Plain,
        }
    }

    /// Consumes what follows an escape character: a style, or a hyperlink's wrapping.
    fn follow(&mut self, chars: &mut Chars<'_>) {
        match chars.next() {
            Some('[') => {
                let parameters = chars.as_str();
                if chars.find(|c| ('@'..='~').contains(c)) == Some('m') {
                    self.restyle(&parameters[..parameters.len() - chars.as_str().len() - 1]);
                }
            }
            Some(']') if chars.find(|c| matches!(c, '\x07' | '\x1b')) == Some('\x1b') => {
                chars.next();
            }
            _ => {}
        }
    }

    fn restyle(&mut self, parameters: &str) {
        let code = |code: &str| if code.is_empty() { Some(0) } else { code.parse::<u8>().ok() };
        let mut codes = parameters.split(';').filter_map(code);
        while let Some(code) = codes.next() {
            match code {
                0 => *self = Self::default(),
                2 | 22 => self.dim = code == 2,
                7 | 27 => self.inverse = code == 7,
                30..=37 | 39 | 90..=97 => self.grey = code == 90,
                38 => self.grey = colour(&mut codes).is_some_and(is_grey),
                48 | 58 => drop(colour(&mut codes)),
                _ => {}
            }
        }
    }
}

/// Reads `5;INDEX` or `2;R;G;B`. `None` for a colour that only the terminal's palette knows.
fn colour(codes: &mut impl Iterator<Item = u8>) -> Option<[u8; 3]> {
    if codes.next()? == 2 {
        return Some([codes.next()?, codes.next()?, codes.next()?]);
    }
    let level = |step: u8| if step == 0 { 0 } else { 55 + 40 * step };
    match codes.next()? {
        8 => Some([128; 3]),
        0..16 => None,
        index @ 16..232 => Some([36, 6, 1].map(|place| level((index - 16) / place % 6))),
        index => Some([8 + 10 * (index - 232); 3]),
    }
}

/// Text is near black or near white, so a tone between the two is faint on either background.
fn is_grey([r, g, b]: [u8; 3]) -> bool {
    let (low, high) = (r.min(g).min(b), r.max(g).max(b));
    high - low <= 70 && (75..=180).contains(&low.midpoint(high))
}
