//! Cline's hub.

use super::api::Native;
use crate::os::{Process, process};

pub struct Cline;

impl Native for Cline {
    fn is_daemon(&self, process: &Process) -> bool {
        process::arguments(process.id.pid).iter().any(|word| word == "--cline-hub-daemon")
    }
}
