//! JSON as other programs write it: any encoding, keys in any spelling, values of any type.

use serde::Serialize;
use serde_json::{Map, Value};

use super::escapes::uncoloured;
use super::json_size;
use super::text::decode;
use crate::error::Result;
use crate::model::text::summary;

pub type Object = Map<String, Value>;

pub fn parse(bytes: &[u8]) -> Result<Value, String> {
    parse_text(&decode(bytes)?)
}

/// Reads into a `Value`, as a derived struct would reject a repeated key.
pub fn parse_text(text: &str) -> Result<Value, String> {
    if text.trim().is_empty() {
        return Err("is empty".into());
    }
    json_size::check(text.as_bytes())?;
    serde_json::from_str(text).map_err(|error| {
        let line = text.lines().nth(error.line().saturating_sub(1)).unwrap_or_default();
        let from_fault = line.get(error.column().saturating_sub(1)..).unwrap_or_default();
        let starts = |marks: &[&str]| marks.iter().any(|mark| from_fault.starts_with(mark));
        let cause = match () {
            () if error.is_eof() => "is cut short",
            () if starts(&["<<<<<<<"]) => "has merge conflict markers",
            () if starts(&["//", "/*", "#"]) => "has a comment, which JSON does not allow",
            () if starts(&["'", "“", "”"]) => "has quotes other than JSON's \"",
            () if starts(&["```"]) => "is wrapped in a Markdown code fence",
            () if starts(&["NaN", "Infinity"]) => "has NaN or Infinity, which JSON does not allow",
            () => "is not valid JSON",
        };
        format!("{cause}: {error}")
    })
}

/// The bytes of a new file.
pub fn pretty(value: &impl Serialize) -> Result<Vec<u8>> {
    let mut bytes = serde_json::to_vec_pretty(value)?;
    bytes.push(b'\n');
    Ok(bytes)
}

/// The letters of a key or a word, in lower case and without separators.
pub fn letters(text: &str) -> impl Iterator<Item = u8> {
    text.bytes().filter(|byte| !b" -_".contains(byte)).map(|byte| byte.to_ascii_lowercase())
}

/// Whether two keys or words differ only in letter case, spaces, `-` and `_`.
pub fn same(a: &str, b: &str) -> bool {
    letters(a).eq(letters(b))
}

/// The fields with these names, in the order of `names`, each with the key as it is spelled.
/// Of several spellings of one name, the last counts.
pub fn fields<'a>(
    object: &'a Object,
    names: &[&str],
) -> impl Iterator<Item = (&'a String, &'a Value)> {
    names.iter().filter_map(|name| object.iter().rfind(|(key, _)| same(key, name)))
}

/// The first of these fields that `read` makes something of.
pub fn first<'a, T>(
    object: &'a Object,
    names: &[&str],
    read: impl Fn(&'a Value) -> Option<T>,
) -> Option<T> {
    fields(object, names).find_map(|(_, value)| read(value))
}

/// A string that is not blank.
pub fn string(value: &Value) -> Option<&str> {
    value.as_str().map(str::trim).filter(|text| !text.is_empty())
}

/// A string or a number, as ids are written.
pub fn scalar(value: &Value) -> Option<String> {
    value.as_number().map(ToString::to_string).or_else(|| string(value).map(uncoloured))
}

/// A number, with or without quotes.
pub fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| string(value)?.parse().ok()).filter(|number| number.is_finite())
}

/// All the text in a value: `{"code": "E7", "detail": "no queue"}` gives `E7: no queue`.
pub fn prose(value: &Value) -> Option<String> {
    let (parts, separator): (Vec<_>, _) = match value {
        Value::Array(items) => (items.iter().filter_map(prose).collect(), "; "),
        Value::Object(object) => (object.values().filter_map(prose).collect(), ": "),
        _ => return scalar(value),
    };
    (!parts.is_empty()).then(|| parts.join(separator))
}

/// A value as one short line that is safe to show.
pub fn display(value: &Value) -> Option<String> {
    prose(value).map(|text| summary(&text)).filter(|line| !line.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_match_in_any_spelling_and_the_last_one_wins() {
        let value = parse(br#"{"agent_id": "a", "agent_id": "b", "Last Seen": 1, "lastSeen": 2}"#);
        let get = |name| first(value.as_ref().unwrap().as_object().unwrap(), &[name], scalar);
        assert_eq!(get("agent-id").unwrap(), "b");
        assert_eq!(get("last_seen").unwrap(), "2");
    }

    #[test]
    fn the_usual_breakages_are_named_with_their_line() {
        for (text, cause) in [
            (" \n", "is empty"),
            ("{\"a\": ", "is cut short"),
            ("{\n<<<<<<< HEAD\n}", "has merge conflict markers: key must be a string at line 2"),
            ("{\n  // note\n}", "has a comment"),
            ("```json\n{}\n```", "is wrapped in a Markdown code fence"),
            ("[NaN]", "has NaN or Infinity"),
            ("{'a': 1}", "has quotes other than"),
            ("{“a”: 1}", "has quotes other than"),
            ("{\"a\": 1,\n}", "is not valid JSON: trailing comma at line 2"),
            ("{}\n{}", "is not valid JSON: trailing characters at line 2"),
        ] {
            let fault = parse_text(text).unwrap_err();
            assert!(fault.starts_with(cause), "{fault}");
        }
    }

    #[test]
    fn deep_nesting_and_junk_fail_with_a_short_message() {
        for byte in [b'[', b'x', b'"', 0, 0xff] {
            assert!(parse(&vec![byte; 8 << 20]).unwrap_err().len() < 120);
        }
    }
}
