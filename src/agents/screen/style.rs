//! Follows the escape codes in a capture, as far as they tell a hint from real text.

use std::str::Chars;

/// How a character is drawn.
#[derive(Clone, Copy, Debug, Default)]
pub struct Style {
    pub dim: bool,
    /// How programs that hide the terminal's cursor draw their own.
    pub inverse: bool,
    /// `None` for a colour that only the terminal's palette knows.
    colour: Option<[u8; 3]>,
}

/// "Bright black" is a grey in every palette.
const BRIGHT_BLACK: [u8; 3] = [128; 3];

impl Style {
    pub fn is_faint(self) -> bool {
        self.dim || self.is_grey()
    }

    /// Text is near black or near white, so a tone between the two is faint on either background.
    pub fn is_grey(self) -> bool {
        self.range()
            .is_some_and(|(low, high)| high - low <= 70 && (75..=180).contains(&low.midpoint(high)))
    }

    /// No brighter than white is under the half-clear black that lies behind a modal window.
    pub fn is_shaded(self) -> bool {
        self.range().is_some_and(|(_, high)| high <= 110)
    }

    fn range(self) -> Option<(u8, u8)> {
        self.colour.map(|[r, g, b]| (r.min(g).min(b), r.max(g).max(b)))
    }

    /// Consumes what follows an escape character: a style, or a hyperlink's wrapping.
    pub fn follow(&mut self, chars: &mut Chars<'_>) {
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
                30..=37 | 39 | 90..=97 => self.colour = (code == 90).then_some(BRIGHT_BLACK),
                38 => self.colour = colour(&mut codes),
                48 | 58 => drop(colour(&mut codes)),
                _ => {}
            }
        }
    }
}

/// Reads `5;INDEX` or `2;R;G;B`.
fn colour(codes: &mut impl Iterator<Item = u8>) -> Option<[u8; 3]> {
    if codes.next()? == 2 {
        return Some([codes.next()?, codes.next()?, codes.next()?]);
    }
    let level = |step: u8| if step == 0 { 0 } else { 55 + 40 * step };
    match codes.next()? {
        index @ 0..16 => (index == 8).then_some(BRIGHT_BLACK),
        index @ 16..232 => Some([36, 6, 1].map(|place| level((index - 16) / place % 6))),
        index => Some([8 + 10 * (index - 232); 3]),
    }
}
