//! Reads a line of JSON of any length in bounded memory, by shortening its long strings.

use std::io::{self, BufRead, Read};

use crate::os::file::MAX_BYTES;

/// Lines up to this long are left as they are.
const LONG_LINE: u64 = 1 << 20;
/// More than is ever shown of a string.
const LONG_STRING: usize = 4096;

#[derive(Default)]
pub struct Line {
    pub bytes: Vec<u8>,
    /// Even with short strings it was over [`MAX_BYTES`], so this is only its start.
    pub is_cut: bool,
}

/// `None` at the end of the input.
pub fn next(reader: &mut impl BufRead) -> io::Result<Option<Line>> {
    let mut bytes = Vec::new();
    let len = reader.take(LONG_LINE).read_until(b'\n', &mut bytes)?;
    if (len as u64) < LONG_LINE || bytes.ends_with(b"\n") {
        return Ok((len > 0).then_some(Line { bytes, is_cut: false }));
    }
    let mut shortener = Shortener::default();
    for byte in bytes.into_iter().map(Ok).chain(reader.bytes()) {
        match byte? {
            b'\n' => break,
            byte => shortener.push(byte),
        }
    }
    Ok(Some(shortener.line))
}

#[derive(Default)]
struct Shortener {
    line: Line,
    /// Where the string that is open began.
    string: Option<usize>,
    after_backslash: bool,
}

impl Shortener {
    fn push(&mut self, byte: u8) {
        let bytes = &mut self.line.bytes;
        self.line.is_cut |= bytes.len() as u64 >= MAX_BYTES;
        if self.line.is_cut {
            return;
        }
        let is_quote = byte == b'"' && !self.after_backslash;
        self.after_backslash = byte == b'\\' && !self.after_backslash;
        let full = self.string.filter(|start| bytes.len() - start >= LONG_STRING);
        if is_quote {
            self.string = self.string.xor(Some(bytes.len()));
        }
        match full {
            Some(start) if is_quote => close_string(bytes, start),
            Some(_) => {}
            None => bytes.push(byte),
        }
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
    use super::*;

    #[test]
    fn a_long_line_stays_valid_wherever_its_strings_are_cut() {
        let unit = r#"é\ud83d\ude00\"\\"#;
        let strings =
            (0..unit.len()).map(|pad| format!("\"{}{}\"", "x".repeat(pad), unit.repeat(4000)));
        let input = format!("[{},\"end\"]\nnext", strings.collect::<Vec<_>>().join(","));
        let mut reader = input.as_bytes();

        let line = next(&mut reader).unwrap().unwrap();
        let strings: Vec<String> = serde_json::from_slice(&line.bytes).unwrap();
        assert!(strings.iter().all(|text| text.len() < LONG_STRING));
        assert!(strings[0].starts_with("é😀\"\\é"));
        assert_eq!(strings.last().unwrap(), "end");
        assert_eq!(next(&mut reader).unwrap().unwrap().bytes, b"next");
        assert!(next(&mut reader).unwrap().is_none());
    }

    #[test]
    fn a_line_that_cannot_be_shortened_is_cut_at_the_limit() {
        let mut reader = io::BufReader::new(io::repeat(b'[').take(MAX_BYTES + 9));
        let line = next(&mut reader).unwrap().unwrap();
        assert_eq!((line.bytes.len() as u64, line.is_cut), (MAX_BYTES, true));
    }
}
