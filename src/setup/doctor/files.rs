//! belfry's settings, rule files and folders.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use rustix::fs::{Access, access};

use crate::agents::Profiles;
use crate::error::{Error, Kind};
use crate::model::Checks;
use crate::os::file;
use crate::settings::Settings;
use crate::store::Store;

pub fn settings(checks: &mut Checks) -> Option<Settings> {
    let (path, settings) = (Settings::path(), Settings::load());
    match &settings {
        Ok(_) if path.exists() => checks.ok("settings", path.display()),
        Ok(_) => checks.ok("settings", format!("the defaults, as there is no {}", path.display())),
        Err(error) => checks.error("settings", error, "correct the file; no setting is needed"),
    }
    settings.ok()
}

pub fn rules(checks: &mut Checks) {
    let (profiles, faults) = Profiles::load(&Profiles::dir());
    for fault in &faults {
        checks.error("rules", fault, "correct the file, and try it with `belfry rules test`");
    }
    let is_own = |kind: &&str| Profiles::dir().join(format!("{kind}.toml")).exists();
    let own = Vec::from_iter(profiles.names().filter(is_own)).join(", ");
    let whose = if own.is_empty() { own } else { format!(", and your own for {own}") };
    checks.otherwise_ok("rules", format!("the built-in profiles{whose}"));
}

pub fn folders(checks: &mut Checks, store: &Store, settings: &Settings) {
    let root = store.root();
    if is_usable(checks, "state", root) && root.exists() {
        for dir in store.watched() {
            is_usable(checks, "state", &dir);
        }
        if root.metadata().is_ok_and(|meta| meta.permissions().mode() & 0o077 != 0) {
            let message = format!("other users can open {}, which holds mail", root.display());
            checks.fail("state", message, format!("run `chmod 700 {}`", word(root)));
        }
    }
    checks.otherwise_ok("state", root.display());
    let signals = settings.signal_dir();
    if is_usable(checks, "signals", &signals) {
        checks.ok("signals", signals.display());
    }
}

/// Whether a folder can be read and written, or else created. Reports it if not.
fn is_usable(checks: &mut Checks, name: &'static str, dir: &Path) -> bool {
    let nearest = dir.ancestors().find(|path| path.symlink_metadata().is_ok()).unwrap_or(dir);
    if !nearest.is_dir() {
        checks.fail(name, format!("{} is not a folder", nearest.display()), "move it away");
        return false;
    }
    if let Err(Error { kind: Kind::Full, .. }) = file::probe(&nearest.join(name)) {
        checks.fail(name, format!("the disk of {} is full", nearest.display()), "make room on it");
        return false;
    }
    let allowed = access(nearest, Access::READ_OK | Access::WRITE_OK | Access::EXEC_OK);
    if let Err(cause) = allowed {
        let fix = format!("run `chmod u+rwx {}`, or leave the sandbox", word(nearest));
        checks.fail(name, format!("cannot use {}: {cause}", nearest.display()), fix);
    }
    allowed.is_ok()
}

fn word(path: &Path) -> String {
    let text = path.to_string_lossy();
    shlex::try_quote(&text).map_or_else(|_| text.to_string(), String::from)
}
