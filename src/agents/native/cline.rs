//! Cline's hub.

use super::api::Native;
use crate::os::process;

pub struct Cline;

impl Native for Cline {
    fn is_daemon(&self, pid: u32) -> bool {
        process::arguments(pid).iter().any(|word| word == "--cline-hub-daemon")
    }
}
