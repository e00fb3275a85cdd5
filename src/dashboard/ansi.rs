//! Turns a pane's capture into styled lines. Only text and colours get through.

use ratatui::text::{Line, Span};

use crate::model::text;
use crate::sources::escapes;

const TAB: usize = 8;

/// The lines down to the last that has any text.
pub fn lines(capture: &str) -> Vec<Line<'static>> {
    let (mut lines, mut line) = (Vec::new(), Line::default());
    for (run, style) in escapes::styled(capture) {
        for (index, part) in text::printable(run).split('\n').enumerate() {
            lines.extend((index > 0).then(|| std::mem::take(&mut line)));
            let mut shown = String::new();
            for (index, field) in part.split('\t').enumerate() {
                if index > 0 {
                    shown += &" ".repeat(TAB - (line.width() + text::width(&shown)) % TAB);
                }
                shown += field;
            }
            line.extend((!shown.is_empty()).then(|| Span::styled(shown, style)));
        }
    }
    lines.push(line);
    let is_written = |line: &Line| line.spans.iter().any(|span| !span.content.trim().is_empty());
    lines.truncate(lines.iter().rposition(is_written).map_or(0, |last| last + 1));
    lines
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use ratatui::style::{Color, Style};

    use super::*;

    #[test]
    fn colours_carry_over_lines_and_blank_lines_at_the_end_are_dropped() {
        let lines = lines("\x1b[1;31ma\nb\x1b[22;38;2;1;2;3;48:5:9mc\x1b[m\td\n \n\n");
        let red = Style::new().fg(Color::Indexed(1)).bold();
        let mixed = Style::new().fg(Color::Rgb(1, 2, 3)).bg(Color::Indexed(9));
        let second = [Span::styled("b", red), Span::styled("c", mixed), Span::raw("      d")];
        assert_eq!(lines, [Line::from(Span::styled("a", red)), Line::from_iter(second)]);
    }

    #[test]
    fn links_titles_and_the_clipboard_leave_only_their_text() {
        let capture =
            "\x1b]8;;file:///x\x1b\\link\x1b]8;;\x1b\\\x1b]52;c;eA==\x07\x1b[2J\x1bP+q\x1b\\\x0e!";
        assert_eq!(lines(capture)[0].to_string(), "link!");
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_control_character_gets_through(
            capture in "(\x1b[\\[\\]P\\\\]?|[0-9;:]{1,4}|m|[\x00-\x1f\x7f-\u{9f}]|\u{202e}|日|.){0,60}"
        ) {
            for line in lines(&capture) {
                let is_unsafe = |c: char| c.is_control() || c == '\u{202e}';
                prop_assert!(!line.to_string().contains(is_unsafe));
            }
        }
    }
}
