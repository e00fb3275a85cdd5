//! How a command has the monitor's link ask something of a far host, once and only now.
//!
//! The command leaves a file. The link locks it and renames it, and keeps the lock until the answer
//! is whole. So a file that the command can still remove was never sent, and one that has been
//! renamed and is not locked went down with its link or its monitor.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::error::{Context, Error, Kind, Result};
use crate::model::{HostName, MessageId, ProcessId, age};
use crate::os::{self, Durability, file, poll, process};
use crate::store::{Store, doorbell, hosts};

/// For the monitor to take a request.
const PATIENCE: Duration = Duration::from_secs(5);
const LONGEST_ANSWER: u64 = 24 << 20;

const TAKEN: &str = "taken";
const ANSWERED: &str = "answered";
const REFUSED: &str = "refused";

/// Returns the far host's answer.
pub fn ask(store: &Store, host: &HostName, json: &str) -> Result<Vec<u8>> {
    let name = format!("{}_{}", MessageId::fresh(os::now()), process::own_id()?);
    let path = hosts::requests_dir(store, host).join(name);
    file::replace(&path, json.as_bytes(), Durability::Unsynced)?;
    if doorbell::ring_for_request(store).is_ok() {
        poll::until(PATIENCE, || !path.exists());
    }
    if fs::remove_file(&path).is_ok() {
        return Err(failed!(
            "the monitor did not take the request for {host}, and nothing was done"
        )
        .hint("`belfry doctor` checks it"));
    }

    let [taken, answered, refused] = [TAKEN, ANSWERED, REFUSED].map(|end| path.with_extension(end));
    if let Ok(file) = File::open(&taken) {
        file.lock_shared().doing("lock", &taken)?;
    }
    let answer = file::if_present(fs::read(&answered)).doing("read", &answered);
    let was_refused = refused.exists();
    [taken, answered, refused].iter().try_for_each(|path| file::remove(path))?;
    answer?.ok_or_else(|| match was_refused {
        true => down(host, None),
        false => Error::new(
            Kind::TimedOut,
            format!("the link to {host} went down, and it may or may not have been done"),
        )
        .hint("nothing is sent twice; look before you try again"),
    })
}

pub fn down(host: &HostName, cause: Option<&str>) -> Error {
    failed!("the link to {host} is down{}, and nothing was done", crate::model::text::aside(cause))
        .hint("`belfry hosts` shows the links")
}

/// The requests that have been sent, each with the file that its answer goes into.
#[derive(Default)]
pub(super) struct Pending(BTreeMap<String, (PathBuf, File)>);

impl Pending {
    /// Takes those that are new, and returns their ids and their text.
    pub fn take(&mut self, store: &Store, host: &HostName) -> Result<Vec<(String, String)>> {
        let mut new = Vec::new();
        for path in fresh(store, host)? {
            let Some(file) = file::if_present(File::options().read(true).append(true).open(&path))
                .doing("read", &path)?
            else {
                continue;
            };
            file.lock().doing("lock", &path)?;
            if file::rename(&path, &path.with_extension(TAKEN))? {
                let json = std::io::read_to_string(&file).doing("read", &path)?;
                file.set_len(0).doing("write", &path)?;
                let id = ulid::Ulid::generate().to_string();
                self.0.insert(id.clone(), (path, file));
                new.push((id, json));
            }
        }
        Ok(new)
    }

    /// An answer to nothing that was asked is dropped.
    pub fn answer(&mut self, id: &str, part: &str, is_last: bool) -> Result<()> {
        let Some((path, file)) = self.0.get_mut(id) else { return Ok(()) };
        if file.metadata().doing("read", path)?.len() > LONGEST_ANSWER {
            return Err(failed!("it sent an answer that is over the limit of 24 MiB"));
        }
        file.write_all(part.as_bytes()).doing("write", path)?;
        if is_last {
            file::rename(&path.with_extension(TAKEN), &path.with_extension(ANSWERED))?;
            self.0.remove(id);
        }
        Ok(())
    }
}

/// While the link is down. A command that is not told gives up by itself.
pub(super) fn refuse_all(store: &Store, host: &HostName) {
    for path in fresh(store, host).unwrap_or_default() {
        file::rename(&path, &path.with_extension(REFUSED)).ok();
    }
}

/// The new requests whose commands are still waiting. What others have left is removed.
fn fresh(store: &Store, host: &HostName) -> Result<Vec<PathBuf>> {
    let (dir, mut fresh) = (hosts::requests_dir(store, host), Vec::new());
    for name in file::names(&dir)? {
        let stem = Path::new(&name).file_stem().and_then(|stem| stem.to_str()?.split_once('_'));
        let asker = stem.and_then(|(id, asker)| {
            Some((id.parse::<MessageId>().ok()?, asker.parse::<ProcessId>().ok()?))
        });
        match asker.filter(|&(_, asker)| process::is_alive(asker)) {
            None => file::remove(&dir.join(name))?,
            // Its command may have been suspended.
            Some((id, _)) if !name.contains('.') && age(id.time(), os::now()) < PATIENCE => {
                fresh.push(dir.join(name))
            }
            Some(_) => {}
        }
    }
    Ok(fresh)
}
