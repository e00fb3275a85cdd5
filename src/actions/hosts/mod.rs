//! What commands do about other hosts, and what a far host does for the near one.

pub mod act;
pub(super) mod callers;
pub mod links;
pub(super) mod request;
pub mod serve;
pub mod view;
