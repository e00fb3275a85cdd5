//! The monitor's log, which is its standard error.

use std::io::Write;

use crate::os;

/// It may be a file on a full disk, which must not end the monitor.
pub fn log(text: std::fmt::Arguments) {
    writeln!(std::io::stderr(), "{} {text}", os::now().format("%FT%TZ")).ok();
}
