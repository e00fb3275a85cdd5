//! The one reader of terminal escape sequences, for captured screens and other programs' output.

use std::iter;

use anstyle::{Color, Effects, Style};

enum Piece<'a> {
    Text(&'a str),
    /// The parameters of a sequence that sets colours or effects.
    Style(&'a str),
    /// Any other sequence, such as a hyperlink's or a title's.
    Other(&'a str),
}

/// Each stretch of text between escape sequences, with the style in force there.
///
/// tmux writes only changes of style, so a style carries over from line to line.
pub fn styled(text: &str) -> impl Iterator<Item = (&str, Style)> {
    let mut style = Style::new();
    pieces(text).filter_map(move |piece| {
        match piece {
            Piece::Text(text) => return Some((text, style)),
            Piece::Style(parameters) => style = restyled(style, parameters),
            Piece::Other(_) => {}
        }
        None
    })
}

/// The text without the colour codes that come along with a program's output.
pub fn uncoloured(text: &str) -> String {
    let kept = pieces(text).map(|piece| match piece {
        Piece::Text(text) | Piece::Other(text) => text,
        Piece::Style(_) => "",
    });
    kept.collect()
}

fn pieces(mut rest: &str) -> impl Iterator<Item = Piece<'_>> {
    iter::from_fn(move || {
        let bytes = rest.as_bytes();
        let skip = |from: usize, is_inside: fn(u8) -> bool| {
            from + bytes[from..].iter().take_while(|&&byte| is_inside(byte)).count()
        };
        // A sequence that is cut short has no last byte, and takes nothing of what follows.
        let ended = |at: usize| at + usize::from(matches!(bytes.get(at), Some(b'0'..=b'~' | 7)));
        let len = match bytes {
            [] => return None,
            [0x1b, b'[', ..] => ended(skip(2, |byte| matches!(byte, b' '..=b'?'))),
            // A string ends with a bell, or at `ESC \`, which is a sequence of its own.
            [0x1b, b']' | b'P' | b'X' | b'^' | b'_', ..] => {
                ended(skip(2, |byte| !matches!(byte, 7 | b'\n' | 0x1b)))
            }
            [0x1b, ..] => ended(skip(1, |byte| matches!(byte, b' '..=b'/'))),
            _ => memchr::memchr(0x1b, bytes).unwrap_or(bytes.len()),
        };
        let piece = &rest[..len];
        rest = &rest[len..];
        Some(match piece.as_bytes() {
            [0x1b, b'[', codes @ .., b'm'] if codes.iter().all(|b| matches!(b, b'0'..=b';')) => {
                Piece::Style(&piece[2..len - 1])
            }
            [0x1b, ..] => Piece::Other(piece),
            _ => Piece::Text(piece),
        })
    })
}

fn restyled(mut style: Style, parameters: &str) -> Style {
    let mut codes = parameters.as_bytes().split(|&byte| byte == b';');
    while let Some(code) = codes.next() {
        let mut parts = code.split(|&byte| byte == b':');
        let Some(code) = parts.next().and_then(number) else { continue };
        let mut extended = || match parts.clone().count() {
            0 => colour(&mut codes),
            // The form with colons may name a colour space, which nothing uses.
            5 => colour(parts.clone().take(1).chain(parts.clone().skip(2))),
            _ => colour(parts.clone()),
        };
        style = match code {
            0 => Style::new(),
            4 if matches!(parts.clone().next(), Some(b"0")) => style - Effects::UNDERLINE,
            1..=9 => style | effect(code),
            22 => style - Effects::BOLD - Effects::DIMMED,
            23..=29 => style - effect(code - 20),
            30..=37 => style.fg_color(Some((code - 30).into())),
            38 => style.fg_color(extended()),
            39 => style.fg_color(None),
            40..=47 => style.bg_color(Some((code - 40).into())),
            48 => style.bg_color(extended()),
            49 => style.bg_color(None),
            // The colour of an underline is not kept, but its parameters must be passed over.
            58 => extended().map_or(style, |_| style),
            90..=97 => style.fg_color(Some((code - 82).into())),
            100..=107 => style.bg_color(Some((code - 92).into())),
            _ => style,
        };
    }
    style
}

fn effect(code: u8) -> Effects {
    match code {
        1 => Effects::BOLD,
        2 => Effects::DIMMED,
        3 => Effects::ITALIC,
        4 => Effects::UNDERLINE,
        7 => Effects::INVERT,
        8 => Effects::HIDDEN,
        9 => Effects::STRIKETHROUGH,
        _ => Effects::new(),
    }
}

/// Reads `5;INDEX` or `2;R;G;B`.
fn colour<'a>(mut codes: impl Iterator<Item = &'a [u8]>) -> Option<Color> {
    let mut next = || number(codes.next()?);
    Some(match next()? {
        2 => (next()?, next()?, next()?).into(),
        _ => next()?.into(),
    })
}

/// A parameter that is left out is zero.
fn number(digits: &[u8]) -> Option<u8> {
    digits.iter().try_fold(0u8, |sum, digit| sum.checked_mul(10)?.checked_add(digit - b'0'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_colour_codes_are_taken_out() {
        assert_eq!(uncoloured("\x1b[38:5:2;1mmum\x1b[m [1m \x1b[2J\x1b["), "mum [1m \x1b[2J\x1b[");
    }

    #[test]
    fn a_sequence_that_is_cut_short_does_not_take_the_next_line() {
        let text: String = styled("a\x1b]8;;x\nb\x1b[3\n日\x1b日").map(|(text, _)| text).collect();
        assert_eq!(text, "a\nb\n日日");
    }
}
