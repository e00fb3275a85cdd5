//! Makes other people's text safe to put on a terminal, and fits it by display width.

use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

/// Controls, and the marks that reorder the text around them.
fn is_unsafe(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The text without control characters, but for line feeds and tabs.
pub fn printable(text: &str) -> String {
    text.chars().filter(|&c| matches!(c, '\n' | '\t') || !is_unsafe(c)).collect()
}

/// The text on one line, with each run of white space as one space.
pub fn one_line(text: &str) -> String {
    // Every round asks this of names and ids.
    if text.bytes().all(|byte| byte.is_ascii_graphic()) {
        return text.into();
    }
    let words = text.split_whitespace().map(printable).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ")
}

/// One line that is short enough to keep in every snapshot.
pub fn summary(text: &str) -> String {
    cut(&one_line(prefix(text.trim_start(), 2048)), 240)
}

/// The same for what a program has printed.
pub fn summary_of(printed: &[u8]) -> String {
    summary(&String::from_utf8_lossy(printed))
}

/// The last lines that have any text.
pub fn last_lines(text: &str, count: usize) -> String {
    let lines: Vec<_> = text.lines().map(str::trim_end).filter(|line| !line.is_empty()).collect();
    lines[lines.len().saturating_sub(count)..].join("\n")
}

/// ` (remark)`, or nothing.
pub fn aside(remark: Option<impl std::fmt::Display>) -> String {
    remark.map(|remark| format!(" ({remark})")).unwrap_or_default()
}

/// At most the first `bytes` bytes, ending at a whole character.
pub fn prefix(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

pub fn width(text: &str) -> usize {
    text.graphemes(true).map(UnicodeWidthStr::width).sum()
}

/// The text in at most `columns` columns, ending in `…` if some was left out.
pub fn cut(text: &str, columns: usize) -> String {
    if text.len() <= columns || width(text) <= columns {
        return text.to_owned();
    }
    let mut used = 0;
    let kept = text.graphemes(true).take_while(|grapheme| {
        used += grapheme.width();
        used < columns
    });
    kept.chain((columns > 0).then_some("…")).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn escape_codes_lose_their_power_and_lines_survive() {
        assert_eq!(printable("a\x1b[31m\u{9b}b\r\n\tc\x07\u{202e}"), "a[31mb\n\tc");
        assert_eq!(one_line(" a\n\n b\x1b \x07 c "), "a b c");
    }

    #[test]
    fn wide_characters_are_never_split() {
        assert_eq!(cut("日本語", 6), "日本語");
        assert_eq!(cut("日本語", 4), "日…");
        assert_eq!(cut("👩‍👩‍👧 family", 3), "👩‍👩‍👧…");
        assert_eq!(cut("abc", 0), "");
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn cut_text_fits(text in "(日|👩‍👩‍👧|e\u{301}|🇯🇵|❤️|[a-z ]){0,40}", columns in 0..=40usize) {
            prop_assert!(width(&cut(&text, columns)) <= columns);
        }

        #[test]
        fn a_summary_holds_no_control_character(text in "(?s).{0,300}") {
            prop_assert!(!summary(&text).chars().any(char::is_control));
        }
    }
}
