//! tmux's names for keys. One key has many spellings, and `list-keys` prints only one of them.

const NAMES: [&str; 28] = [
    "bspace", "btab", "dc", "down", "end", "enter", "escape", "f1", "f2", "f3", "f4", "f5", "f6",
    "f7", "f8", "f9", "f10", "f11", "f12", "home", "ic", "left", "npage", "ppage", "right",
    "space", "tab", "up",
];

/// Equal for all spellings of one key.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Key {
    control: bool,
    meta: bool,
    shift: bool,
    base: String,
}

impl Key {
    /// `None` for what tmux would not take as a key of the keyboard.
    pub fn parse(mut name: &str) -> Option<Self> {
        let mut key = Self::default();
        if let Some(rest) = name.strip_prefix('^').filter(|rest| !rest.is_empty()) {
            (key.control, name) = (true, rest);
        }
        while let [modifier, b'-', _, ..] = name.as_bytes() {
            match modifier.to_ascii_lowercase() {
                b'c' => key.control = true,
                b'm' => key.meta = true,
                b's' => key.shift = true,
                _ => return None,
            }
            name = &name[2..];
        }
        let lower = name.to_ascii_lowercase();
        let mut letters = name.chars();
        key.base = match (letters.next()?, letters.next()) {
            (' ', None) => "space".into(),
            (letter, None) if letter.is_control() => return None,
            // Before 3.5, tmux refuses the control key with what has no control code.
            (letter, None)
                if key.control && !matches!(letter, '@'..='_' | 'a'..='z' | '0'..='9') =>
            {
                return None;
            }
            (_, None) if key.control => lower,
            (_, None) => name.into(),
            _ => named(&lower)?.into(),
        };
        Some(key.unaliased())
    }

    /// A terminal sends the same byte for both.
    fn unaliased(self) -> Self {
        match (self.control, self.base.as_str()) {
            (true, "i") => Self { control: false, base: "tab".into(), ..self },
            (true, "m") => Self { control: false, base: "enter".into(), ..self },
            (true, "[") => Self { control: false, base: "escape".into(), ..self },
            (true, "@") => Self { base: "space".into(), ..self },
            _ => self,
        }
    }
}

fn named(name: &str) -> Option<&str> {
    match name {
        "insert" => Some("ic"),
        "delete" => Some("dc"),
        "pagedown" | "pgdn" => Some("npage"),
        "pageup" | "pgup" => Some("ppage"),
        _ => NAMES.contains(&name).then_some(name),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_key_are_equal() {
        let pairs =
            [("^O", "C-o"), ("m-c-x", "C-M-x"), ("PgUp", "PPage"), ("C-i", "Tab"), (" ", "Space")];
        for (one, other) in pairs {
            assert_eq!(Key::parse(one).unwrap(), Key::parse(other).unwrap());
        }
        assert_ne!(Key::parse("a"), Key::parse("A"));
        assert_ne!(Key::parse("M--"), Key::parse("-"));
    }

    #[test]
    fn what_is_no_key_is_refused() {
        for name in ["", "AB", "X-a", "C-", "F13", "\n", "é-"] {
            assert_eq!(Key::parse(name), None, "{name:?}");
        }
    }
}
