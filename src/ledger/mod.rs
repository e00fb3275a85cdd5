//! The two files through which parallel agents avoid doing the same work twice.
//!
//! Both belong to the team, whose own scripts read and write them too. So they are edited as
//! plain JSON, and what belfry does not know stays as it is.

pub mod findings;
pub mod manifest;
mod similarity;
mod url;

use std::path::Path;

use serde_json::Value;

use crate::error::{Error, Result};
use crate::model::{Time, whole_seconds};
use crate::sources::{Clock, Object, json};

pub use self::url::Url;

/// The part of a ledger that holds its entries, which is `empty` in a new one.
///
/// A file with other content in its place is some other file, and must not be written.
fn entries<'a>(root: &'a mut Object, name: &str, empty: Value) -> Result<&'a mut Value, String> {
    let is_date = |key: &String| ["created", "updated"].iter().any(|date| json::same(key, date));
    let key = match json::fields(root, &[name]).next() {
        Some((key, _)) => key.clone(),
        None if root.keys().all(is_date) => name.into(),
        None => return Err(format!("has an unrecognised shape: it has no \"{name}\"")),
    };
    let entries = root.entry(key).or_insert(Value::Null);
    if entries.is_null() {
        *entries = empty;
    }
    Ok(entries)
}

/// Hands `edit` the top of a file's content, and names the file in whatever is wrong with it.
fn open<R>(
    path: &Path,
    content: &mut Option<Value>,
    edit: impl FnOnce(&mut Object) -> Result<R, String>,
) -> Result<R> {
    let root = content.get_or_insert_with(|| Object::new().into()).as_object_mut();
    let root = root.ok_or_else(|| "has an unrecognised shape: it is not a JSON object".into());
    root.and_then(edit).map_err(|cause| {
        Error::in_file(path, cause).hint("it was left as it is; repair or move it")
    })
}

/// Sets a field under the spelling that its key has already.
fn set(object: &mut Object, name: &str, value: impl Into<Value>) {
    let key = json::fields(object, &[name]).next().map_or(name, |(key, _)| key).to_owned();
    object.insert(key, value.into());
}

fn text(object: &Object, names: &[&str]) -> Option<String> {
    json::first(object, names, json::scalar)
}

fn time(object: &Object, name: &str, now: Time) -> Option<Time> {
    let (key, value) = json::fields(object, &[name]).next()?;
    Clock::local(now).stated(key, value)
}

fn shown_time(object: &Object, name: &str, now: Time) -> Option<Time> {
    time(object, name, now).map(whole_seconds)
}
