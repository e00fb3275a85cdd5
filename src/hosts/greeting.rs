//! The first line of each end. The near host speaks first.

use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::wire::{Pokes, Wire};
use crate::error::Result;
use crate::model::{HostName, Time, digest, text};
use crate::os::Machine;
use crate::store::Store;
use crate::store::journal::Position;

/// Raised only for a change that an older end would get wrong.
const LINK: u32 = 1;
const RELEASE: &str = env!("CARGO_PKG_VERSION");

/// A shell's start-up files may print anything before this, with or without ending the line.
const MARK: &[u8] = br#"{"belfry":"#;
const MOST_BANNER: usize = 256 << 10;
const PATIENCE: Duration = Duration::from_secs(15);

/// The near host's.
#[derive(Serialize, Deserialize)]
pub struct Greeting {
    pub name: HostName,
    pub calls_you: HostName,
    /// Tells its state folder from every other.
    pub fleet: String,
    /// It only tries the link, and must not displace the one that its monitor has.
    pub is_trial: bool,
    pub journal: Option<Position>,
}

/// The far host's.
#[derive(Serialize, Deserialize)]
pub struct Welcome {
    pub now: Time,
    pub refusal: Option<String>,
}

/// What every release can read of another's greeting.
#[derive(Serialize, Deserialize)]
struct Versions {
    belfry: String,
    link: u32,
}

#[derive(Serialize)]
struct Whole<'a, T> {
    #[serde(flatten)]
    versions: Versions,
    #[serde(flatten)]
    rest: &'a T,
}

impl Greeting {
    pub fn fleet_of(store: &Store) -> String {
        digest(&format!("{:?} {}", Machine::this(), store.root().display()))
    }
}

impl Wire {
    pub fn greet(&mut self, rest: &impl Serialize) -> Result<()> {
        self.send(&Whole { versions: Versions { belfry: RELEASE.into(), link: LINK }, rest })
    }

    pub fn await_greeting<T: DeserializeOwned>(
        &mut self,
        pokes: &Pokes,
        mut poked: impl FnMut(),
    ) -> Result<T> {
        let (start, mut banner) = (Instant::now(), 0);
        while let Some(left) = PATIENCE.checked_sub(start.elapsed()) {
            let heard = self.wait(pokes, left)?;
            heard.was_poked.then(&mut poked);
            let mut lines = heard.lines.into_iter();
            while let Some(line) = lines.next() {
                if let Some(start) = memchr::memmem::find(&line, MARK) {
                    self.put_back(lines.collect());
                    return parse(&line[start..]);
                }
                banner += line.len();
                if banner > MOST_BANNER {
                    return Err(failed!("it printed 256 KiB, and no greeting of belfry's"));
                }
            }
        }
        Err(failed!("it sent no greeting within {} seconds", PATIENCE.as_secs()))
    }
}

fn parse<T: DeserializeOwned>(line: &[u8]) -> Result<T> {
    let garbled = |cause: serde_json::Error| {
        failed!("its greeting is garbled: {}", text::summary(&cause.to_string()))
    };
    let Versions { belfry, link } = serde_json::from_slice(line).map_err(garbled)?;
    if link != LINK {
        let (release, older) = (text::summary(&belfry), if link < LINK { "there" } else { "here" });
        return Err(failed!(
            "the versions are apart: belfry {release} there speaks link {link}, and {RELEASE} here speaks link {LINK}"
        ).hint(format!("upgrade belfry {older}")));
    }
    serde_json::from_slice(line).map_err(garbled)
}
