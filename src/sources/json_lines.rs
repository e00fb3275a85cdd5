//! Reads a line of JSON of any length in bounded memory, by shortening it.

use std::io::{self, BufRead, Read};

use super::json_size::{ALWAYS_SMALL, Shortener};
use crate::os::file::MAX_BYTES;

/// The strings of a line up to this long are left as they are.
const LONG_LINE: u64 = 1 << 20;
/// More than is ever shown of a string.
const LONG_STRING: usize = 4096;

pub struct Line {
    pub bytes: Vec<u8>,
    /// Values were left out, or it was over [`MAX_BYTES`] even with short strings.
    pub is_cut: bool,
}

/// `None` at the end of the input.
pub fn next(reader: &mut impl BufRead) -> io::Result<Option<Line>> {
    let mut bytes = Vec::new();
    let len = reader.take(LONG_LINE).read_until(b'\n', &mut bytes)?;
    if len <= ALWAYS_SMALL {
        return Ok((len > 0).then_some(Line { bytes, is_cut: false }));
    }
    let goes_on = |bytes: &[u8]| bytes.len() as u64 == LONG_LINE && !bytes.ends_with(b"\n");
    let mut short = Shortener::new(if goes_on(&bytes) { LONG_STRING } else { usize::MAX });
    short.push(&bytes);
    while goes_on(&bytes) {
        bytes.clear();
        reader.take(LONG_LINE).read_until(b'\n', &mut bytes)?;
        if short.bytes.len() as u64 >= MAX_BYTES {
            short.is_cut = true;
        } else {
            short.push(&bytes);
        }
    }
    Ok(Some(Line { bytes: short.bytes, is_cut: short.is_cut }))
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
        let mut reader = io::BufReader::new(io::repeat(b'7').take(MAX_BYTES + 9));
        let line = next(&mut reader).unwrap().unwrap();
        assert_eq!((line.bytes.len() as u64, line.is_cut), (MAX_BYTES, true));
    }
}
