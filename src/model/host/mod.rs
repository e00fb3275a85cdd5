//! Agents on other machines. The near host dials each far one, and trusts nothing that it says.

mod mail;
mod names;
mod rows;
#[cfg(test)]
mod tests;

pub use self::names::{Card, Names};
pub use self::rows::{Brief, FarRow, MOST_AGENTS, abridged, shifted};
