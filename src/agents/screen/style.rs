//! As much of a character's style as tells a hint from real text.

use anstyle::{Color, Effects};

/// How a character is drawn.
#[derive(Clone, Copy, Debug, Default)]
pub struct Style {
    pub dim: bool,
    /// How programs that hide the terminal's cursor draw their own.
    pub cursor: bool,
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
}

impl From<anstyle::Style> for Style {
    fn from(style: anstyle::Style) -> Self {
        let has = |effect| style.get_effects().contains(effect);
        let colour = style.get_fg_color().and_then(rgb);
        let cursor = has(Effects::INVERT) || has(Effects::UNDERLINE);
        Self { dim: has(Effects::DIMMED), cursor, colour }
    }
}

fn rgb(colour: Color) -> Option<[u8; 3]> {
    let level = |step: u8| if step == 0 { 0 } else { 55 + 40 * step };
    let index = match colour {
        Color::Rgb(rgb) => return Some([rgb.0, rgb.1, rgb.2]),
        Color::Ansi256(index) => index.0,
        Color::Ansi(named) => named as u8,
    };
    match index {
        0..16 => (index == 8).then_some(BRIGHT_BLACK),
        16..232 => Some([36, 6, 1].map(|place| level((index - 16) / place % 6))),
        _ => Some([8 + 10 * (index - 232); 3]),
    }
}
