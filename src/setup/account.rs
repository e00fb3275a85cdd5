//! The settings folders of an agent CLI. A variable moves the whole folder, hooks included, which
//! is how people keep a second account.

use std::path::{Path, PathBuf};

use super::receipt::{Receipt, Role};
use crate::agents::{Instance, Profile};
use crate::model::{Record, Registry};
use crate::os::process;

pub struct Account<'a> {
    pub folder: PathBuf,
    /// It is the one that this process's variables name.
    pub is_own: bool,
    /// The agents that run with it.
    pub users: Vec<(&'a Record, Instance)>,
}

impl<'a> Account<'a> {
    /// The usual one if it is `wanted`, those that running agents use, and those that `setup` has
    /// wired up before.
    pub fn all(
        profile: &Profile,
        wanted: bool,
        registry: &'a Registry,
        receipts: &[Receipt],
    ) -> Vec<Self> {
        let own = real(&profile.folder());
        let new =
            |folder: PathBuf| Self { is_own: real(&folder) == own, folder, users: Vec::new() };
        let mut all = Vec::from_iter(wanted.then(|| new(profile.folder())));
        let wired = wired_before(profile, receipts).map(|folder| (folder, None));
        for (folder, user) in wired.chain(in_use(profile, registry)) {
            let known = all.iter().position(|known| real(&known.folder) == real(&folder));
            let index = known.unwrap_or_else(|| {
                all.push(new(folder));
                all.len() - 1
            });
            all[index].users.extend(user);
        }
        all
    }

    pub fn hook_file(&self, profile: &Profile) -> PathBuf {
        self.folder.join(&profile.hooks.file)
    }

    /// The command that wires it up even when none of its agents runs any more.
    pub fn setup_command(&self, profile: &Profile) -> Option<String> {
        let variable = profile.folder_variable().filter(|_| !self.is_own)?;
        let value = self.users.iter().find_map(|(_, user)| user.path_in(variable))?;
        let value = shlex::try_quote(value.to_str()?).ok()?;
        Some(format!("{variable}={value} belfry setup --agent {} --no-tmux", profile.kind))
    }
}

fn wired_before(profile: &Profile, receipts: &[Receipt]) -> impl Iterator<Item = PathBuf> {
    let depth = Path::new(&profile.hooks.file).components().count();
    let is_wired = move |receipt: &&Receipt| {
        receipt.role == Role::Hooks(profile.kind.clone())
            && receipt.path.ends_with(&profile.hooks.file)
            && super::change::names_belfry(&receipt.path)
    };
    let files = receipts.iter().filter(is_wired);
    files.filter_map(move |receipt| receipt.path.ancestors().nth(depth).map(PathBuf::from))
}

fn in_use<'a>(
    profile: &Profile,
    registry: &'a Registry,
) -> impl Iterator<Item = (PathBuf, Option<(&'a Record, Instance)>)> {
    registry.agents.iter().filter(|record| record.live_pane().is_some()).filter_map(|record| {
        let cli =
            record.cli.as_ref().filter(|cli| cli.kind == profile.kind && cli.behind.is_none())?;
        let user = Instance::running(cli.process.pid, record.place.clone());
        let folder = user.folder(profile);
        // One that was started with a home of its own may see other files than we do.
        let is_here = folder.is_dir()
            || folder == profile.folder() && profile.is_installed()
            || profile.folder_variable().is_some_and(|name| user.variable(name).is_some());
        (is_here && process::is_alive(cli.process)).then_some((folder, Some((record, user))))
    })
}

fn real(folder: &Path) -> PathBuf {
    folder.canonicalize().unwrap_or_else(|_| folder.into())
}
