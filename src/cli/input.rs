//! Text from standard input or a file, however an editor has saved it.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use crate::error::{Context, Error, Result};
use crate::os::file::MAX_BYTES;
use crate::sources::text;

/// Reads standard input for `None` or `-`. Pipes are welcome here, as the user named them.
pub fn read(path: Option<&Path>) -> Result<String> {
    let path = path.filter(|path| *path != Path::new("-"));
    let name = path.unwrap_or(Path::new("standard input"));
    let source: Box<dyn Read> = match path {
        Some(path) => Box::new(File::open(path).doing("read", path)?),
        None => Box::new(io::stdin()),
    };
    let mut bytes = Vec::new();
    source.take(MAX_BYTES + 1).read_to_end(&mut bytes).doing("read", name)?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(Error::in_file(
            name,
            "is larger than the limit of 8 MiB, of which one message may be 256 KiB",
        ));
    }
    text::decode(&bytes).map_err(|cause| Error::in_file(name, cause))
}

/// An argument's text, or standard input's for `-`.
pub fn text(argument: String) -> Result<String> {
    if argument == "-" { read(None) } else { Ok(argument) }
}
