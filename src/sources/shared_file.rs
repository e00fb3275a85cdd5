//! Changes a JSON file that many processes share, one at a time and never by halves.

use std::fs::{self, File, Permissions, TryLockError};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Cursor, Write};
use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde::Serialize;
use serde_json::Value;
use serde_json::ser::{PrettyFormatter, Serializer};

use super::text::Format;
use super::{json, json_size};
use crate::error::{Context, Error, Kind, Result};
use crate::os::{Links, file, sync};

const LOCK_TIMEOUT: Duration = Duration::from_secs(60);
/// How long a program that takes no lock may need to finish rewriting the file in place.
const REWRITE_TIMEOUT: Duration = Duration::from_millis(500);
const RETRY: Duration = Duration::from_millis(5);

/// Lets `change` edit the file's content, which is `None` if the file is absent or blank.
///
/// The file keeps its encoding, indentation, key order and mode. It is left alone if it cannot be
/// parsed, or if `change` fails, changes nothing or leaves `None`.
pub fn update<R>(path: &Path, change: impl FnOnce(&mut Option<Value>) -> Result<R>) -> Result<R> {
    let target = file::link_target(path)?;
    let folder = lock_folder_of(&target)?;
    let (layout, mut content) = read_whole(&target)?;
    // A copy to compare with would double the memory.
    let hasher = RandomState::new();
    let old = hasher.hash_one(&content);
    let outcome = change(&mut content)?;
    if let Some(value) = content.as_ref().filter(|_| hasher.hash_one(&content) != old) {
        let bytes = layout.render(value).map_err(|cause| Error::in_file(path, cause))?;
        replace(&target, &bytes).and_then(|()| sync::fully(&folder)).doing("write", path)?;
    }
    Ok(outcome)
}

/// The file's content, or `None` if it is absent or blank. Reading takes no lock.
pub fn read(path: &Path) -> Result<Option<Value>> {
    read_whole(path).map(|(_, content)| content)
}

/// The file itself is replaced by each change, and a lock file would be litter in the user's
/// project, so the lock is on the folder. The kernel frees it when its holder dies.
fn lock_folder_of(path: &Path) -> Result<File> {
    let dir = file::folder_of(path);
    fs::create_dir_all(dir).doing("create", dir)?;
    let folder = File::open(dir).doing("lock", dir)?;
    let start = Instant::now();
    loop {
        match folder.try_lock() {
            Ok(()) => return Ok(folder),
            Err(TryLockError::Error(error)) => return Err(error).doing("lock", dir),
            Err(TryLockError::WouldBlock) if start.elapsed() < LOCK_TIMEOUT => sleep(RETRY),
            Err(TryLockError::WouldBlock) => {
                let message = format!("{} has been locked for a minute", dir.display());
                return Err(Error::new(Kind::TimedOut, message)
                    .hint("look for a suspended process that was writing a file in it"));
            }
        }
    }
}

fn read_whole(path: &Path) -> Result<(Layout, Option<Value>)> {
    let start = Instant::now();
    loop {
        let Some((bytes, _)) = file::read(path, Links::Follow)? else {
            return Ok((Layout::default(), None));
        };
        let content = parse(&bytes);
        if matches!(content, Ok((_, Some(_)))) || start.elapsed() > REWRITE_TIMEOUT {
            return content.map_err(|cause| {
                Error::in_file(path, cause).hint("it was left as it is; repair or remove it")
            });
        }
        sleep(RETRY * 10);
    }
}

fn parse(bytes: &[u8]) -> Result<(Layout, Option<Value>), String> {
    let (format, text) = Format::decode(bytes)?;
    if text.trim().is_empty() {
        return Ok((Layout::default(), None));
    }
    Ok((Layout::of(&text, format), Some(json::parse_text(&text)?)))
}

/// Stages under one fixed name, which the lock makes safe, so that the next writer clears away
/// what a killed one left.
fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let permissions = file::if_present(fs::metadata(path))?.map(|meta| meta.permissions());
    if permissions.as_ref().is_some_and(Permissions::readonly) {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    let staged = path.with_file_name(format!("{}-belfry", file::TEMPORARY));
    file::if_present(fs::remove_file(&staged))?;
    let mut staged = tempfile::NamedTempFile::from_parts(
        File::create_new(&staged)?,
        tempfile::TempPath::try_from_path(&staged)?,
    );
    if let Some(permissions) = permissions {
        staged.as_file().set_permissions(permissions)?;
    }
    staged.as_file_mut().write_all(bytes)?;
    sync::in_order(staged.as_file())?;
    staged.persist(path)?;
    Ok(())
}

/// How a file is laid out, so that a change to it makes a small diff.
struct Layout {
    format: Format,
    /// `None` for a file on one line.
    indent: Option<String>,
    /// Python reads a file in the locale's encoding, which is safe only while it is all escapes.
    escaped: bool,
    final_newline: bool,
}

impl Default for Layout {
    fn default() -> Self {
        let indent = Some("  ".into());
        Self { format: Format::PLAIN, indent, escaped: false, final_newline: true }
    }
}

impl Layout {
    fn of(text: &str, format: Format) -> Self {
        let second_line = text.trim().lines().skip(1).find(|line| !line.trim().is_empty());
        let indent = second_line.map(|line| line[..line.len() - line.trim_start().len()].into());
        let escaped = text.is_ascii() && text.contains("\\u");
        Self { format, indent, escaped, final_newline: text.ends_with('\n') }
    }

    /// Fails for what could not be read again.
    fn render(&self, value: &Value) -> Result<Vec<u8>, String> {
        const TOO_LARGE: &str = "would grow beyond the limit of 8 MiB";
        // Of a fixed size, since the indentation is repeated for every value.
        let mut out = Cursor::new(vec![0; file::MAX_BYTES as usize].into_boxed_slice());
        let written = match &self.indent {
            Some(indent) => {
                let formatter = PrettyFormatter::with_indent(indent.as_bytes());
                value.serialize(&mut Serializer::with_formatter(&mut out, formatter))
            }
            None => serde_json::to_writer(&mut out, value),
        };
        written.or(Err(TOO_LARGE))?;
        let json = &out.get_ref()[..out.position() as usize];
        json_size::check(json).map_err(|cause| format!("with this change it {cause}"))?;
        let text = String::from_utf8_lossy(json) + if self.final_newline { "\n" } else { "" };
        let bytes = self.format.encode(&if self.escaped { escape(&text).into() } else { text });
        if bytes.len() as u64 > file::MAX_BYTES { Err(TOO_LARGE.into()) } else { Ok(bytes) }
    }
}

fn escape(json: &str) -> String {
    let mut ascii = String::with_capacity(json.len());
    for unit in json.encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte) if byte.is_ascii() => ascii.push(byte.into()),
            _ => ascii.push_str(&format!("\\u{unit:04x}")),
        }
    }
    ascii
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use serde_json::json;

    use super::*;
    use crate::sources::samples::resaved;

    fn count_up(path: &Path) -> Result<()> {
        update(path, |content| {
            let count = &mut content.get_or_insert(json!({"n": 0}))["n"];
            *count = json!(count.as_u64().unwrap() + 1);
            Ok(())
        })
    }

    #[test]
    fn fifty_writers_lose_nothing_and_clear_away_what_a_killed_one_left() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("count.json");
        fs::write(dir.path().join(".tmp-belfry"), "{\"n").unwrap();
        std::thread::scope(|scope| {
            for _ in 0..50 {
                scope.spawn(|| count_up(&path).unwrap());
            }
        });
        assert_eq!(fs::read_to_string(&path).unwrap(), "{\n  \"n\": 50\n}\n");
        assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 1);
    }

    #[test]
    fn only_the_changed_value_differs_afterwards() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("count.json");
        for text in [
            "{\n\t\"z\": \"é\",\n\t\"n\": 7,\n\t\"a\": 1768507140.1234567\n}\n",
            "{\n    \"n\": 7,\n    \"z\": \"\\u00e9\\ud83d\\ude00\"\n}",
            "{\"z\":[1.0],\"n\":7}\n",
        ] {
            let expected = resaved(text.replace(": 7", ": 8").replace(":7", ":8").as_bytes());
            for (before, after) in resaved(text.as_bytes()).into_iter().zip(expected) {
                fs::write(&path, before).unwrap();
                count_up(&path).unwrap();
                assert_eq!(fs::read(&path).unwrap(), after, "{text}");
            }
        }
    }

    #[test]
    fn a_file_that_is_broken_read_only_or_unchanged_is_left_alone() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("count.json");
        update(&path, |_| Ok(())).unwrap();
        assert!(!path.exists());
        fs::write(&path, "{\"n\": ").unwrap();
        assert!(count_up(&path).unwrap_err().message.contains("count.json: is cut short"));
        assert_eq!(fs::read(&path).unwrap(), b"{\"n\": ");
        fs::write(&path, "{ \"n\" : 1 }").unwrap();
        update(&path, |_| Ok(())).unwrap();
        fs::set_permissions(&path, Permissions::from_mode(0o444)).unwrap();
        assert_eq!(count_up(&path).unwrap_err().kind, Kind::Denied);
        assert_eq!(fs::read(&path).unwrap(), b"{ \"n\" : 1 }");
    }

    #[test]
    fn a_blank_file_is_filled_through_its_link_and_keeps_its_mode() {
        let dir = tempfile::tempdir().unwrap();
        let [real, link] = ["real", "link"].map(|name| dir.path().join(name));
        fs::write(&real, "\n").unwrap();
        fs::set_permissions(&real, Permissions::from_mode(0o660)).unwrap();
        symlink("real", &link).unwrap();
        count_up(&link).unwrap();
        assert!(link.is_symlink());
        assert_eq!(fs::read(&real).unwrap(), b"{\n  \"n\": 1\n}\n");
        assert_eq!(fs::metadata(&real).unwrap().permissions().mode() & 0o777, 0o660);
    }
}
