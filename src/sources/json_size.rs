//! Bounds JSON before it is parsed. Parsed, two bytes of it can take a hundred.

/// The most values that are parsed at once, which take under 100 MB.
const MAX_VALUES: usize = 400_000;
/// A list or an object takes as much memory as this many other values.
const CONTAINER: usize = 4;
/// No value is counted for fewer bytes, so a text up to this long needs no counting.
pub const ALWAYS_SMALL: usize = MAX_VALUES / CONTAINER;

/// For a file of which nothing may be left out.
pub fn check(json: &[u8]) -> Result<(), String> {
    if json.len() > ALWAYS_SMALL {
        let mut counter = Shortener::new(0);
        counter.push(json);
        if counter.seen > MAX_VALUES {
            return Err("holds more than the limit of 400,000 values".into());
        }
    }
    Ok(())
}

/// Copies JSON as it comes, without the ends of long lists and objects, or deep nesting.
///
/// Each list or object may have half of the values that are left to the one around it. So what
/// follows a vast one is still there.
#[derive(Default)]
pub struct Shortener {
    pub bytes: Vec<u8>,
    /// Some value was left out.
    pub is_cut: bool,
    longest_string: usize,
    /// Where the string that is open began.
    string: Option<usize>,
    after_backslash: bool,
    seen: usize,
    kept: usize,
    /// For each list or object that is open, the count of kept values at which it is full.
    open: Vec<usize>,
    /// How many brackets must close before anything is kept again.
    skipping: usize,
}

impl Shortener {
    pub fn new(longest_string: usize) -> Self {
        Self { longest_string, ..Self::default() }
    }

    /// Every string, list and object that has begun has also ended.
    pub fn is_closed(&self) -> bool {
        self.open.is_empty() && self.string.is_none()
    }

    pub fn push(&mut self, json: &[u8]) {
        let mut at = 0;
        while at < json.len() {
            match self.string {
                Some(start) => at += self.push_text(start, &json[at..]),
                None => {
                    self.push_byte(json[at]);
                    at += 1;
                }
            }
        }
    }

    fn push_byte(&mut self, byte: u8) {
        let was_skipping = self.skipping > 0;
        match byte {
            b'"' => self.string = Some(self.bytes.len()),
            b'[' | b'{' if was_skipping => {
                self.seen += CONTAINER;
                self.skipping += 1;
            }
            b'[' | b'{' => {
                let half = |full: &usize| self.kept + full.saturating_sub(self.kept) / 2;
                self.open.push(self.open.last().map_or(MAX_VALUES, half));
                self.count(CONTAINER);
                return self.bytes.push(byte);
            }
            b']' | b'}' if self.skipping > 1 => self.skipping -= 1,
            b']' | b'}' => {
                self.open.pop();
                self.skipping = 0;
            }
            b',' if was_skipping => self.seen += 1,
            b',' => self.count(1),
            _ => {}
        }
        if self.skipping == 0 {
            self.bytes.push(byte);
        }
    }

    fn count(&mut self, values: usize) {
        (self.seen, self.kept) = (self.seen + values, self.kept + values);
        if self.open.last().is_some_and(|&full| self.kept > full) {
            (self.skipping, self.is_cut) = (1, true);
        }
    }

    /// Takes the open string up to its next quote or backslash, and says how much that was.
    fn push_text(&mut self, start: usize, json: &[u8]) -> usize {
        let from = usize::from(std::mem::take(&mut self.after_backslash));
        let mark = memchr::memchr2(b'"', b'\\', &json[from..]).map(|at| from + at);
        let text = &json[..mark.map_or(json.len(), |at| at + 1)];
        let ends = mark.is_some_and(|at| json[at] == b'"');
        self.after_backslash = mark.is_some() && !ends;
        self.string.take_if(|_| ends);
        if self.skipping == 0 {
            let room = self.longest_string.saturating_sub(self.bytes.len() - start);
            self.bytes.extend_from_slice(&text[..text.len().min(room)]);
            if ends && text.len() > room {
                close_string(&mut self.bytes, start);
            }
        }
        text.len()
    }
}

/// The cut may have fallen inside a character, or an escape of up to twelve bytes.
fn close_string(bytes: &mut Vec<u8>, start: usize) {
    for _ in 0..12 {
        bytes.push(b'"');
        if serde_json::from_slice::<String>(&bytes[start..]).is_ok() {
            return;
        }
        bytes.truncate(bytes.len() - 2);
    }
    bytes.push(b'"');
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;
    use crate::sources::samples::any_json;

    #[test]
    fn what_follows_a_vast_list_is_kept() {
        let vast = "[\"]\\\"\",{\"a\":0}],".repeat(MAX_VALUES / 8);
        let mut shortener = Shortener::new(usize::MAX);
        shortener
            .push(format!(r#"{{"a":[{vast}0],"b":{{"c":[{vast}0],"d":1}},"e":2}}"#).as_bytes());

        assert!(shortener.is_cut && shortener.is_closed());
        assert_eq!(check(&shortener.bytes), Ok(()));
        let value: Value = serde_json::from_slice(&shortener.bytes).unwrap();
        assert_eq!(value["a"][0], json!(["]\"", {"a": 0}]));
        assert_eq!([&value["b"]["d"], &value["e"]], [1, 2]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn small_json_is_copied_in_any_pieces(value in any_json(), text: String, piece in 1..9usize) {
            let json = json!([value, text, "\\\"[\\"]).to_string().into_bytes();
            let mut shortener = Shortener::new(usize::MAX);
            for piece in json.chunks(piece) {
                shortener.push(piece);
                prop_assert_eq!(shortener.is_closed(), shortener.bytes == json);
            }
            prop_assert!(shortener.is_closed() && !shortener.is_cut);
        }

        #[test]
        fn no_bytes_give_a_panic(json in r#"[\[\]{},"\\a]{0,60}"#, longest in 0..9usize) {
            let mut shortener = Shortener::new(longest);
            shortener.push(json.as_bytes());
            prop_assert!(shortener.bytes.len() <= json.len());
        }
    }
}
