//! One escaper for each place in tmux that text can go.

use std::fmt;

use crate::model::text;

/// One word of a tmux command, whatever it holds.
pub fn word(text: &str) -> String {
    let mut quoted = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' | '$' | '~' => quoted.extend(['\\', c]),
            _ if c.is_ascii_control() => quoted += &format!("\\{:03o}", u32::from(c)),
            _ => quoted.push(c),
        }
    }
    quoted + "\""
}

/// Text for an argument that tmux expands as a format, such as a new window's folder.
pub fn unexpanded(text: &str) -> String {
    // tmux passes a run of `#` through untouched when `[` follows, as it may start a style.
    let mut escaped = String::new();
    for (at, c) in text.char_indices() {
        escaped.push(c);
        if c == '#' && !text[at..].trim_start_matches('#').starts_with('[') {
            escaped.push('#');
        }
    }
    escaped
}

/// Styled text for a variable that the status line reads with `#{NAME}`. It is drawn, but
/// never expanded, so nothing in it can run.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StatusText(String);

impl StatusText {
    pub fn text(&mut self, text: &str) -> &mut Self {
        self.0 += &text::printable(text).replace(['\n', '\t'], " ").replace('#', "##");
        self
    }

    /// Text in a style, after which the style around it holds again.
    pub fn styled(&mut self, style: &str, text: &str) -> &mut Self {
        let style: String =
            style.chars().filter(|c| !c.is_control() && !"[]".contains(*c)).collect();
        if style.is_empty() {
            return self.text(text);
        }
        self.0 += &format!("#[push-default]#[{style}]");
        self.text(text).0 += "#[default]#[pop-default]";
        self
    }
}

impl fmt::Display for StatusText {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A value as `show-options` prints it, back to what was set.
pub fn unquote(shown: &str) -> String {
    let unwrap = |quote| shown.strip_prefix(quote)?.strip_suffix(quote);
    let mut rest = unwrap('"').or_else(|| unwrap('\'')).unwrap_or(shown).as_bytes();
    let mut bytes = Vec::new();
    loop {
        let (byte, after) = match rest {
            [] => return String::from_utf8_lossy(&bytes).into_owned(),
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', after @ ..] => {
                ((a - b'0') << 6 | (b - b'0') << 3 | (c - b'0'), after)
            }
            [b'\\', letter, after @ ..] => {
                let control = b"abtnvfr".iter().position(|known| known == letter);
                (control.map_or(*letter, |offset| 7 + offset as u8), after)
            }
            [byte, after @ ..] => (*byte, after),
        };
        bytes.push(byte);
        rest = after;
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn text_cannot_start_a_style_or_leave_one() {
        let mut drawn = StatusText::default();
        drawn.text("#[fg=red]#(touch x)\x1b").styled("fg=red]#[x", "#");
        let styled = "#[push-default]#[fg=red#x]###[default]#[pop-default]";
        assert_eq!(drawn.to_string(), format!("##[fg=red]##(touch x){styled}"));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_quoted_word_is_one_line_and_reads_back(text in "(?s).{0,40}") {
            let quoted = word(&text);
            prop_assert!(!quoted.contains('\n'));
            prop_assert_eq!(unquote(&quoted), text);
        }
    }
}
