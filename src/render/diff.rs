//! A diff in git's colours.

use anstyle::{AnsiColor, Style};

use crate::model::text;

pub fn lines(diff: &str) -> impl Iterator<Item = (String, Style)> {
    // A removed line may look like a heading.
    let mut in_heading = false;
    diff.lines().map(move |line| {
        in_heading = line.starts_with("diff ") || in_heading && !line.starts_with("@@");
        let style = match line.chars().next() {
            _ if in_heading => Style::new().bold(),
            Some('@') => AnsiColor::Cyan.on_default(),
            Some('+') => AnsiColor::Green.on_default(),
            Some('-') => AnsiColor::Red.on_default(),
            _ => Style::new(),
        };
        (text::printable(line), style)
    })
}
