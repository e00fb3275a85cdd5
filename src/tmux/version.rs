//! tmux's version numbers.

use crate::error::Result;

const OLDEST: (u32, u32) = (3, 2);

pub fn check(version: &str) -> Result<()> {
    if parse(version) < OLDEST {
        return Err(failed!("tmux {version} is too old: belfry needs 3.2a or newer"));
    }
    Ok(())
}

/// `3.3a` and `next-3.8` by their numbers. Builds without any follow tmux's newest code.
pub fn parse(version: &str) -> (u32, u32) {
    let mut numbers = version.split(|c: char| !c.is_ascii_digit()).filter_map(|n| n.parse().ok());
    numbers.next().zip(numbers.next()).unwrap_or((u32::MAX, 0))
}
