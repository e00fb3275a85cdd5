//! Turns a pane's capture into styled lines. Only text and colours get through.

use anstyle_parse::{DefaultCharAccumulator, Params, Parser, Perform};
use ratatui::style::{Color, Modifier, Style};
use ratatui::text::{Line, Span};

use crate::model::text;

const TAB: usize = 8;

/// The lines down to the last that has any text.
pub fn lines(capture: &str) -> Vec<Line<'static>> {
    let (mut parser, mut page) = (Parser::<DefaultCharAccumulator>::new(), Page::default());
    capture.bytes().chain([b'\n']).for_each(|byte| parser.advance(&mut page, byte));
    let is_written = |line: &Line| line.spans.iter().any(|span| !span.content.trim().is_empty());
    page.lines.truncate(page.lines.iter().rposition(is_written).map_or(0, |last| last + 1));
    page.lines
}

#[derive(Default)]
struct Page {
    lines: Vec<Line<'static>>,
    line: Line<'static>,
    run: String,
    /// tmux writes only changes of style, so it carries over from line to line.
    style: Style,
}

impl Page {
    fn end_run(&mut self) {
        let run = text::printable(&std::mem::take(&mut self.run));
        if !run.is_empty() {
            self.line.push_span(Span::styled(run, self.style));
        }
    }

    fn restyle(&mut self, parameters: &Params) {
        let mut codes = parameters.iter();
        while let Some([code, parts @ ..]) = codes.next() {
            let mut extended = || match parts {
                [] => colour(codes.by_ref().flatten().copied()),
                // The form with colons may name a colour space, which nothing uses.
                [2, _, r, g, b] => colour([2, *r, *g, *b].into_iter()),
                _ => colour(parts.iter().copied()),
            };
            let style = &mut self.style;
            match *code {
                0 => *style = Style::new(),
                4 if parts == [0] => style.add_modifier -= Modifier::UNDERLINED,
                1..=9 => style.add_modifier |= modifier(*code),
                22 => style.add_modifier -= Modifier::BOLD | Modifier::DIM,
                23..=29 => style.add_modifier -= modifier(code - 20),
                30..=37 => style.fg = indexed(code - 30),
                38 => style.fg = extended(),
                39 => style.fg = None,
                40..=47 => style.bg = indexed(code - 40),
                48 => style.bg = extended(),
                49 => style.bg = None,
                58 => drop(extended()),
                90..=97 => style.fg = indexed(code - 82),
                100..=107 => style.bg = indexed(code - 92),
                _ => {}
            }
        }
    }
}

impl Perform for Page {
    fn print(&mut self, c: char) {
        self.run.push(c);
    }

    fn execute(&mut self, control: u8) {
        self.end_run();
        match control {
            b'\n' => self.lines.push(std::mem::take(&mut self.line)),
            b'\t' => self.run = " ".repeat(TAB - self.line.width() % TAB),
            _ => {}
        }
    }

    fn csi_dispatch(&mut self, parameters: &Params, between: &[u8], _: bool, action: u8) {
        if action == b'm' && between.is_empty() {
            self.end_run();
            self.restyle(parameters);
        }
    }
}

fn modifier(code: u16) -> Modifier {
    match code {
        1 => Modifier::BOLD,
        2 => Modifier::DIM,
        3 => Modifier::ITALIC,
        4 => Modifier::UNDERLINED,
        7 => Modifier::REVERSED,
        8 => Modifier::HIDDEN,
        9 => Modifier::CROSSED_OUT,
        _ => Modifier::empty(),
    }
}

fn indexed(index: u16) -> Option<Color> {
    index.try_into().ok().map(Color::Indexed)
}

/// Reads `5;INDEX` or `2;R;G;B`.
fn colour(mut codes: impl Iterator<Item = u16>) -> Option<Color> {
    let mut next = || u8::try_from(codes.next()?).ok();
    Some(match next()? {
        2 => Color::Rgb(next()?, next()?, next()?),
        _ => Color::Indexed(next()?),
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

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
