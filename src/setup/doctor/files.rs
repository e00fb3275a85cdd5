//! belfry's settings, rule files and folders.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use rustix::fs::{Access, access};

use super::Report;
use crate::agents::kinds::Kinds;
use crate::error::{Error, Kind};
use crate::os::file;
use crate::settings::Settings;
use crate::store::Store;

pub fn settings(report: &mut Report) -> Option<Settings> {
    let (path, settings) = (Settings::path(), Settings::load());
    match &settings {
        Ok(_) if path.exists() => report.ok("settings", path.display()),
        Ok(_) => report.ok("settings", format!("the defaults, as there is no {}", path.display())),
        Err(error) => report.error("settings", error, "correct the file; no setting is needed"),
    }
    settings.ok()
}

pub fn rules(report: &mut Report) {
    let (kinds, faults) = Kinds::load(&Kinds::dir());
    for fault in &faults {
        report.error("rules", fault, "correct the file, and try it with `belfry rules test`");
    }
    report.otherwise_ok("rules", kinds.names().collect::<Vec<_>>().join(", "));
}

pub fn folders(report: &mut Report, store: &Store, settings: &Settings) {
    let root = store.root();
    if is_usable(report, "state", root) && root.exists() {
        for dir in store.watched() {
            is_usable(report, "state", &dir);
        }
        if root.metadata().is_ok_and(|meta| meta.permissions().mode() & 0o077 != 0) {
            let message = format!("other users can open {}, which holds mail", root.display());
            report.fail("state", message, format!("run `chmod 700 {}`", word(root)));
        }
    }
    report.otherwise_ok("state", root.display());
    let signals = settings.signal_dir();
    if is_usable(report, "signals", &signals) {
        report.ok("signals", signals.display());
    }
}

/// Whether a folder can be read and written, or else created. Reports it if not.
fn is_usable(report: &mut Report, name: &'static str, dir: &Path) -> bool {
    let nearest = dir.ancestors().find(|path| path.symlink_metadata().is_ok()).unwrap_or(dir);
    if !nearest.is_dir() {
        report.fail(name, format!("{} is not a folder", nearest.display()), "move it away");
        return false;
    }
    if let Err(Error { kind: Kind::Full, .. }) = file::probe(&nearest.join(name)) {
        report.fail(name, format!("the disk of {} is full", nearest.display()), "make room on it");
        return false;
    }
    let allowed = access(nearest, Access::READ_OK | Access::WRITE_OK | Access::EXEC_OK);
    if let Err(cause) = allowed {
        let fix = format!("run `chmod u+rwx {}`, or leave the sandbox", word(nearest));
        report.fail(name, format!("cannot use {}: {cause}", nearest.display()), fix);
    }
    allowed.is_ok()
}

fn word(path: &Path) -> String {
    let text = path.to_string_lossy();
    shlex::try_quote(&text).map_or_else(|_| text.to_string(), String::from)
}
