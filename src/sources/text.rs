//! Turns bytes into text the way editors and Windows tools save it, and back again.

const BOM: char = '\u{feff}';

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Charset {
    #[default]
    Utf8,
    Utf16Le,
    Utf16Be,
}

/// How a file was saved, so that it can be saved the same way again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Encoding {
    charset: Charset,
    bom: bool,
    crlf: bool,
}

/// The text of a UTF-8 or UTF-16 file, without a byte-order mark and with `\n` ending each line.
///
/// A legacy code page is refused by name: the bytes cannot tell Windows-1252 from its siblings.
pub fn decode(bytes: &[u8]) -> Result<String, String> {
    Encoding::detect(bytes).map(|(_, text)| text)
}

/// The text without the colour codes that come along with a program's output.
pub fn uncoloured(text: &str) -> String {
    let mut pieces = text.split("\x1b[");
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let is_parameter = |c: char| c.is_ascii_digit() || matches!(c, ';' | ':');
        match piece.trim_start_matches(is_parameter).strip_prefix('m') {
            Some(rest) => plain.push_str(rest),
            None => plain.extend(["\x1b[", piece]),
        }
    }
    plain
}

impl Encoding {
    pub(super) fn detect(bytes: &[u8]) -> Result<(Self, String), String> {
        let charset = charset_of(bytes);
        let raw = match charset {
            Charset::Utf8 => utf8(bytes)?,
            Charset::Utf16Le => utf16(bytes, u16::from_le_bytes)?,
            Charset::Utf16Be => utf16(bytes, u16::from_be_bytes)?,
        };
        if raw.contains('\0') {
            return Err("holds NUL bytes, so it is not UTF-8 or UTF-16 text".into());
        }
        let encoding = Self { charset, bom: raw.starts_with(BOM), crlf: raw.contains("\r\n") };
        let line_end = if raw.contains('\n') { "\r\n" } else { "\r" };
        Ok((encoding, raw.trim_start_matches(BOM).replace(line_end, "\n")))
    }

    pub(super) fn encode(self, text: &str) -> Vec<u8> {
        let mut text = text.replace('\n', if self.crlf { "\r\n" } else { "\n" });
        if self.bom {
            text.insert(0, BOM);
        }
        match self.charset {
            Charset::Utf8 => text.into_bytes(),
            Charset::Utf16Le => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            Charset::Utf16Be => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        }
    }
}

/// Without a mark, UTF-16 shows in the zero byte beside each ASCII character.
fn charset_of(bytes: &[u8]) -> Charset {
    let (pairs, _) = bytes[..bytes.len().min(4096)].as_chunks::<2>();
    let often_zero = |side: usize| {
        let ascii = pairs.iter().filter(|pair| pair[side] == 0 && pair[1 - side] != 0);
        ascii.count() * 3 > pairs.len()
    };
    match bytes {
        [0xff, 0xfe, ..] => Charset::Utf16Le,
        [0xfe, 0xff, ..] => Charset::Utf16Be,
        _ if often_zero(1) => Charset::Utf16Le,
        _ if often_zero(0) => Charset::Utf16Be,
        _ => Charset::Utf8,
    }
}

fn utf8(bytes: &[u8]) -> Result<String, String> {
    str::from_utf8(bytes).map(str::to_owned).map_err(|error| {
        let (good, bad) = bytes.split_at(error.valid_up_to());
        let line = 1 + good.iter().filter(|&&byte| byte == b'\n').count();
        format!(
            "is not UTF-8 (byte 0x{:02X} at line {line}); if it is Windows-1252 or another code \
             page, save it as UTF-8",
            bad[0]
        )
    })
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, String> {
    let (pairs, rest) = bytes.as_chunks::<2>();
    let text = char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<_, _>>();
    text.ok()
        .filter(|_| rest.is_empty())
        .ok_or_else(|| "is UTF-16, but cut short or damaged".into())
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
            let (encoding, read) = Encoding::detect(&bytes).unwrap();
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
    fn only_colour_codes_are_taken_out() {
        assert_eq!(uncoloured("\x1b[38:5:2;1mmum\x1b[m [1m \x1b[2J\x1b["), "mum [1m \x1b[2J\x1b[");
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
            prop_assert!(decode(&bytes).ok().is_none_or(|text| !text.starts_with(BOM)));
        }
    }
}
