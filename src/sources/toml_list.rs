//! Adds and removes a key of a TOML table, or a string in a list there, moving no other byte.
//!
//! `toml_edit` only finds the places. Printing a document through it would change line ends and
//! regroup dotted keys.

use std::ops::Range;

use toml_edit::{Array, Document, Item, Key, Table, Value};

use crate::model::text;

#[derive(Clone, Copy)]
pub struct List {
    pub table: &'static str,
    pub key: &'static str,
}

pub fn parse(source: &str) -> Result<Document<&str>, String> {
    Document::parse(source).map_err(|error| {
        let before = text::prefix(source, error.span().map_or(0, |span| span.start));
        format!("line {}: {}", 1 + before.matches('\n').count(), text::one_line(error.message()))
    })
}

impl List {
    /// `None` if there is no such key.
    pub fn read(self, source: &str) -> Result<Option<Vec<String>>, String> {
        let strings =
            |array: &Array| array.iter().flat_map(Value::as_str).map(From::from).collect();
        Ok(self.array(&parse(source)?)?.map(strings))
    }

    pub fn add(self, source: &str, item: &str) -> Result<String, String> {
        let (document, item) = (parse(source)?, Value::from(item));
        let Some(array) = self.array(&document)? else {
            return add_pair(source, &[self.table], self.key, Value::from_iter([item]));
        };
        let (at, addition) = match array.iter().last() {
            Some(last) => (place(last.span())?.end, format!(", {item}")),
            None => (place(array.span())?.start + 1, item.to_string()),
        };
        splice(source, at..at, &addition)
    }

    pub fn remove(self, source: &str, item: &str) -> Result<String, String> {
        let document = parse(source)?;
        let found = self.array(&document)?.into_iter().flatten().find(|v| v.as_str() == Some(item));
        match found {
            Some(value) => splice(source, with_comma(source, place(value.span())?), ""),
            None => Ok(source.into()),
        }
    }

    /// Removes the key if its list is empty, and then the table's header if nothing is under it.
    /// Either stays if the `original` had it.
    pub fn prune(self, source: &str, original: &str) -> Result<String, String> {
        let was_there = self.array(&parse(original)?)?.is_some();
        if was_there || !self.array(&parse(source)?)?.is_some_and(Array::is_empty) {
            return Ok(source.into());
        }
        remove_pair(source, &[self.table], self.key, original)
    }

    fn array<'a>(self, document: &'a Document<&str>) -> Result<Option<&'a Array>, String> {
        let Self { table, key } = self;
        let Some(item) = document.get(table) else { return Ok(None) };
        let item =
            item.as_table_like().ok_or_else(|| format!("`{table}` is not a table"))?.get(key);
        item.map(|item| item.as_array().ok_or_else(|| format!("`{table}.{key}` is not an array")))
            .transpose()
    }
}

/// Adds a key to the table at a path, in the form that the table is written in.
pub fn add_pair(source: &str, path: &[&str], key: &str, value: Value) -> Result<String, String> {
    let document = parse(source)?;
    let newline = if source.contains("\r\n") { "\r\n" } else { "\n" };
    let dotted =
        |keys: &[&str]| Vec::from_iter(keys.iter().map(|&key| Key::new(key).to_string())).join(".");
    let pair = |from: usize| format!("{} = {value}", dotted(&[&path[from..], &[key]].concat()));
    let after_line = |at| {
        let end = line_around(source, at).end;
        let ends_well = end == 0 || source[..end].ends_with('\n');
        (end, if ends_well { "" } else { newline })
    };
    let within = |depth: usize| item_at(&document, &path[..depth]);
    let inline = (1..=path.len()).rev().find_map(|depth| {
        Some((depth, within(depth)?.as_inline_table().filter(|table| !table.is_dotted())?))
    });
    let (at, addition) = match (inline, within(path.len()).and_then(Item::as_table)) {
        (Some((depth, table)), _) => {
            let nest = |inner, &name| format!("{} = {{ {inner} }}", Key::new(name));
            let pair = path[depth..].iter().rev().fold(pair(path.len()), nest);
            let comma = if table.is_empty() { "" } else { "," };
            (place(table.span())?.start + 1, format!(" {pair}{comma}"))
        }
        (None, Some(table)) if table.is_dotted() => {
            let table = |depth| within(depth).and_then(Item::as_table);
            let is_headed = |&depth: &usize| table(depth).is_some_and(|table| !table.is_dotted());
            let depth = (0..path.len()).rfind(is_headed).unwrap_or_default();
            let sibling = place(table(depth).and_then(|table| table.key(path[depth])?.span()))?;
            (line_around(source, sibling.start).start, pair(depth) + newline)
        }
        (None, Some(table)) if !table.is_implicit() => {
            let (at, gap) = after_line(place(table.span())?.start);
            (at, format!("{gap}{}{newline}", pair(path.len())))
        }
        (None, _) => {
            let (at, gap) = after_line(source.len());
            let blank = if source.is_empty() { "" } else { newline };
            (at, format!("{gap}{blank}[{}]{newline}{}{newline}", dotted(path), pair(path.len())))
        }
    };
    splice(source, at..at, &addition)
}

/// Removes a key, and then the table's header if nothing is under it and the `original` had none.
pub fn remove_pair(
    source: &str,
    path: &[&str],
    key: &str,
    original: &str,
) -> Result<String, String> {
    let is_headed = |table: &Table| !table.is_implicit();
    let had_header =
        item_at(&parse(original)?, path).and_then(Item::as_table).is_some_and(is_headed);
    let document = parse(source)?;
    let table = item_at(&document, path);
    let Some((key, value)) = table.and_then(|table| table.as_table_like()?.get_key_value(key))
    else {
        return Ok(source.into());
    };
    let key = place(key.span())?;
    let pair = key.start..place(value.span())?.end;
    let Some(Item::Table(table)) = table else {
        let start = source[..pair.start].strip_suffix(' ').map_or(pair.start, str::len);
        return splice(source, with_comma(source, start..pair.end), "");
    };
    let mut lines = line_around(source, pair.start).start..line_around(source, pair.end).end;
    if !had_header && !table.is_dotted() && table.get_values().len() == 1 {
        lines.start = line_around(source, place(table.span())?.start).start;
        let blank = line_around(source, lines.start.saturating_sub(1));
        if source[blank.clone()].trim().is_empty() {
            lines.start = blank.start;
        }
    }
    // A comment in there is the user's, and stays.
    let around = [&source[lines.start..key.start], &source[key.end..lines.end]].concat();
    let commented = around.split_inclusive('\n');
    let comments: String = commented.filter_map(|line| line.get(line.find('#')?..)).collect();
    splice(source, lines, &comments)
}

fn item_at<'a>(document: &'a Document<&str>, path: &[&str]) -> Option<&'a Item> {
    path.iter().try_fold(document.as_item(), |item, key| item.get(key))
}

fn place(span: Option<Range<usize>>) -> Result<Range<usize>, String> {
    span.ok_or_else(|| "is laid out in a way that belfry cannot edit".into())
}

/// The line that holds an offset, with its line end.
fn line_around(source: &str, at: usize) -> Range<usize> {
    let (before, after) = source.split_at(source.floor_char_boundary(at));
    let start = before.rfind('\n').map_or(0, |end| end + 1);
    start..after.find('\n').map_or(source.len(), |end| before.len() + end + 1)
}

/// An element together with the comma that parts it from a neighbour.
fn with_comma(source: &str, element: Range<usize>) -> Range<usize> {
    let before = source[..element.start].trim_end_matches([' ', '\t']);
    let after = source[element.end..].trim_start();
    match (before.strip_suffix(','), after.strip_prefix(',')) {
        (Some(before), _) => before.len()..element.end,
        (None, Some(after)) => element.start..source.len() - after.len(),
        (None, None) => element,
    }
}

/// Replaces a range, and refuses a result that is no longer TOML.
fn splice(source: &str, range: Range<usize>, with: &str) -> Result<String, String> {
    let edited = [&source[..range.start], with, &source[range.end..]].concat();
    place(parse(&edited).ok().map(|_| range)).map(|_| edited)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const LIST: List = List { table: "tui", key: "title" };

    /// Every way to write the table, or to leave it out.
    const LAYOUTS: [&str; 14] = [
        "",
        "[tui]\n",
        "[other]\nx = 1\n",
        "[tui] # mine\ntheme = 'a'\n",
        "[ 'tui' ]\n  x = 1\n[z]\n",
        "[tui.keys]\nx = 1\n",
        "[tui.keys]\nx = 1\n[tui]\ny = 2\n",
        "tui.a = 1\nb = 2\ntui.c = 3\n",
        "tui = {}\n",
        "tui = { theme = 'a' }\n",
        "tui = { title = ['a'] }\n",
        "tui.title = []\n",
        "[tui]\ntitle = [\n  'a', # first\n  'b',\n]\n",
        "[tui]\ntitle = [\n  'a' # only\n]\n",
    ];

    #[test]
    fn a_key_goes_into_a_deep_table_however_that_is_written_and_comes_out_again() {
        let (path, key) = (["a", "b.c", "d"], "/x#y");
        for source in [
            "",
            "[a.'b.c']\ne = 1\n[z]\n",
            "[a.'b.c'.d] # mine\n",
            "[a.'b.c'.d.e]\nf = 1\n",
            "[a.'b.c']\nd.e = 1\n",
            "[a]\nx.y = 1\n'b.c'.d.e = 1\n",
            "a.'b.c'.e = 1\n",
            "a.'b.c'.d.e = 1\n",
            "[a.'b.c']\nd = { e = 1 }\n",
            "a = { 'b.c' = { d = {} } }\n",
        ] {
            let added = add_pair(source, &path, key, "write".into()).unwrap();
            assert_eq!(parse(&added).unwrap()["a"]["b.c"]["d"][key].as_str(), Some("write"));
            assert_eq!(remove_pair(&added, &path, key, source).unwrap(), source);
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn removing_what_was_added_gives_back_every_byte(
            layout in prop::sample::select(&LAYOUTS),
            top in "(# é\n|model = 'x'\n){0,1}",
            crlf: bool,
            item in "/.{0,12}",
        ) {
            let source = (top + layout).replace('\n', if crlf { "\r\n" } else { "\n" });
            let added = LIST.add(&source, &item).unwrap();
            prop_assert_eq!(LIST.read(&added).unwrap().unwrap().pop(), Some(item.clone()));
            let removed = LIST.remove(&added, &item).unwrap();
            prop_assert_eq!(LIST.prune(&removed, &source).unwrap(), source);
        }
    }
}
