//! The operating system: files, locks and processes.

pub mod file;
