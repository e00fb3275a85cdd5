//! Turns bytes into text, and back again as the file was saved.

use encoding_rs::{Encoding, UTF_8, UTF_16BE};

/// Parsing TOML takes up to five hundred times its size.
const MAX_TOML: usize = 256 << 10;

/// How a file was saved, so that it can be saved the same way again.
#[derive(Clone, Copy)]
pub struct Format {
    encoding: &'static Encoding,
    bom: bool,
    crlf: bool,
}

/// The text of a UTF-8 or UTF-16 file, without a byte-order mark and with `\n` ending each line.
///
/// A legacy code page is refused by name: the bytes cannot tell Windows-1252 from its siblings.
pub fn decode(bytes: &[u8]) -> Result<String, String> {
    Format::decode(bytes).map(|(_, text)| text)
}

/// The same for a settings or rules file.
pub fn decode_toml(bytes: &[u8]) -> Result<String, String> {
    if bytes.len() > MAX_TOML {
        return Err("is larger than the limit of 256 KiB".into());
    }
    decode(bytes)
}

impl Format {
    pub(super) const PLAIN: Self = Self { encoding: UTF_8, bom: false, crlf: false };

    pub fn decode(bytes: &[u8]) -> Result<(Self, String), String> {
        let (text, encoding, is_lossy) = UTF_8.decode(bytes);
        if text.contains('\0') {
            return Err("holds NUL bytes; if it is text, save it as UTF-8".into());
        }
        if is_lossy {
            return Err(damage(bytes, encoding));
        }
        let (bom, crlf) = (Encoding::for_bom(bytes).is_some(), text.contains("\r\n"));
        let line_end = if text.contains('\n') { "\r\n" } else { "\r" };
        let text = text.trim_start_matches('\u{feff}').replace(line_end, "\n");
        Ok((Self { encoding, bom, crlf }, text))
    }

    /// encoding_rs reads UTF-16, but does not write it.
    pub fn encode(self, text: &str) -> Vec<u8> {
        let mark = if self.bom { "\u{feff}" } else { "" };
        let text = format!("{mark}{}", text.replace('\n', if self.crlf { "\r\n" } else { "\n" }));
        if self.encoding == UTF_8 {
            return text.into_bytes();
        }
        let order = if self.encoding == UTF_16BE { u16::to_be_bytes } else { u16::to_le_bytes };
        text.encode_utf16().flat_map(order).collect()
    }
}

fn damage(bytes: &[u8], encoding: &'static Encoding) -> String {
    if encoding != UTF_8 {
        return "is UTF-16, but cut short or damaged".into();
    }
    let (good, bad) = bytes.split_at(Encoding::utf8_valid_up_to(bytes));
    let line = 1 + good.iter().filter(|&&byte| byte == b'\n').count();
    format!(
        "is not UTF-8 (byte 0x{:02X} at line {line}); if it is Windows-1252 or another code \
         page, save it as UTF-8",
        bad[0]
    )
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::sources::samples::resaved;

    #[test]
    fn every_way_of_saving_reads_the_same_and_is_saved_the_same_again() {
        let text = "name = \"Zoë 😀\"\n# 日本\n";
        for bytes in resaved(text.as_bytes()) {
            let (encoding, read) = Format::decode(&bytes).unwrap();
            assert_eq!(read, text);
            assert_eq!(encoding.encode(text), bytes);
        }
    }

    #[test]
    fn a_lone_carriage_return_ends_a_line_only_where_nothing_else_does() {
        assert_eq!(decode(b"a\rb\r").unwrap(), "a\nb\n");
        assert_eq!(decode(b"a\rb\n").unwrap(), "a\rb\n");
    }

    #[test]
    fn what_cannot_be_read_for_certain_is_refused_with_the_cause() {
        let fault = |bytes: &[u8]| decode(bytes).unwrap_err();
        assert!(fault(b"a\ncaf\xe9 \n").contains("byte 0xE9 at line 2); if it is Windows-1252"));
        assert!(fault(b"\xff\xfea\0b").contains("cut short"));
        assert!(fault(b"\xff\xfe\0\0a\0\0\0").contains("NUL bytes"));
        assert!(fault(b"plain text\0 with a hole").contains("NUL bytes"));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_bytes_give_text_without_a_mark_or_an_error(bytes: Vec<u8>) {
            let mark = '\u{feff}';
            prop_assert!(decode(&bytes).ok().is_none_or(|text| !text.starts_with(mark)));
        }
    }
}
