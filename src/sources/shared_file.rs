//! Changes a JSON file that many processes share, one at a time and never by halves.

use std::fs::{self, File, Permissions, TryLockError};
use std::io::{self, Write};
use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde::Serialize;
use serde_json::Value;
use serde_json::ser::{PrettyFormatter, Serializer};

use super::json;
use super::text::Encoding;
use crate::error::{Context, Error, Kind, Result};
use crate::os::file::{self, Links};

const LOCK_PATIENCE: Duration = Duration::from_secs(60);
/// How long a program that takes no lock may need to finish rewriting the file in place.
const REWRITE_PATIENCE: Duration = Duration::from_millis(500);
const RETRY: Duration = Duration::from_millis(5);

/// Lets `change` edit the file's content, which is `None` if the file is absent or blank.
///
/// The file keeps its encoding, indentation, key order and mode. It is left alone if it cannot be
/// parsed, or if `change` fails, changes nothing or leaves `None`.
pub fn update<R>(path: &Path, change: impl FnOnce(&mut Option<Value>) -> Result<R>) -> Result<R> {
    let target = file::link_target(path)?;
    let folder = lock_folder_of(&target)?;
    let (style, old) = read_whole(&target)?;
    let mut new = old.clone();
    let outcome = change(&mut new)?;
    if let Some(value) = new.filter(|value| old.as_ref() != Some(value)) {
        let bytes = style.render(&value)?;
        if bytes.len() as u64 > file::MAX_BYTES {
            return Err(Error::in_file(path, "would grow beyond the limit of 8 MiB"));
        }
        replace(&target, &bytes).and_then(|()| folder.sync_all()).doing("write", path)?;
    }
    Ok(outcome)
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
            Err(TryLockError::WouldBlock) if start.elapsed() < LOCK_PATIENCE => sleep(RETRY),
            Err(TryLockError::WouldBlock) => {
                let message = format!("{} has been locked for a minute", dir.display());
                return Err(Error::new(Kind::TimedOut, message)
                    .hint("look for a suspended process that was writing a file in it"));
            }
        }
    }
}

fn read_whole(path: &Path) -> Result<(Style, Option<Value>)> {
    let start = Instant::now();
    loop {
        let Some((bytes, _)) = file::read(path, Links::Follow)? else {
            return Ok((Style::default(), None));
        };
        let content = parse(&bytes);
        if matches!(content, Ok((_, Some(_)))) || start.elapsed() > REWRITE_PATIENCE {
            return content.map_err(|cause| {
                Error::in_file(path, cause).hint("it was left as it is; repair or remove it")
            });
        }
        sleep(RETRY * 10);
    }
}

fn parse(bytes: &[u8]) -> Result<(Style, Option<Value>), String> {
    let (encoding, text) = Encoding::detect(bytes)?;
    if text.trim().is_empty() {
        return Ok((Style::default(), None));
    }
    Ok((Style::of(&text, encoding), Some(json::parse_text(&text)?)))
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
    staged.as_file().sync_all()?;
    staged.persist(path)?;
    Ok(())
}

/// How a file is laid out, so that a change to it makes a small diff.
struct Style {
    encoding: Encoding,
    /// `None` for a file on one line.
    indent: Option<String>,
    /// Python reads a file in the locale's encoding, which is safe only while it is all escapes.
    escaped: bool,
    final_newline: bool,
}

impl Default for Style {
    fn default() -> Self {
        let indent = Some("  ".into());
        Self { encoding: Encoding::default(), indent, escaped: false, final_newline: true }
    }
}

impl Style {
    fn of(text: &str, encoding: Encoding) -> Self {
        let second_line = text.trim().lines().skip(1).find(|line| !line.trim().is_empty());
        let indent = second_line.map(|line| line[..line.len() - line.trim_start().len()].into());
        let escaped = text.is_ascii() && text.contains("\\u");
        Self { encoding, indent, escaped, final_newline: text.ends_with('\n') }
    }

    fn render(&self, value: &Value) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        match &self.indent {
            Some(indent) => {
                let formatter = PrettyFormatter::with_indent(indent.as_bytes());
                value.serialize(&mut Serializer::with_formatter(&mut bytes, formatter))?;
            }
            None => serde_json::to_writer(&mut bytes, value)?,
        }
        bytes.extend(self.final_newline.then_some(b'\n'));
        let text = String::from_utf8_lossy(&bytes);
        Ok(self.encoding.encode(&if self.escaped { escape(&text).into() } else { text }))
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
