//! Everything that `setup` or `uninstall` is about to do, in the order it is done.

use std::fmt;
use std::path::{Path, PathBuf};

use super::account::Account;
use super::agent::Installed;
use super::change::{self, Change};
use super::editor::Editor;
use super::hooks::HookFile;
use super::receipt::Role;
use super::tmux_conf;
use crate::actions::{Context, look};
use crate::agents::{Profile, native};
use crate::error::{Error, Result};
use crate::fleet::Access;
use crate::launch;
use crate::model::{Registry, Server};
use crate::os::{file, process};
use crate::settings::Settings;
use crate::store::{Store, servers};

#[derive(Default)]
pub struct Plan {
    pub steps: Vec<Step>,
    pub refusals: Vec<Refusal>,
    /// What was found, and what is left out.
    pub notes: Vec<String>,
}

pub enum Step {
    Edit(Box<Change>),
    Create(PathBuf),
    Start(Server),
    Stop(Server),
}

/// A step that cannot be taken. It never stops the others.
pub struct Refusal {
    pub error: Error,
    /// What to merge into the file by hand.
    pub snippet: Option<String>,
}

impl Plan {
    /// Wires up these agents, or with none named, those that are installed.
    pub fn setup(context: &Context, named: &[String], with_tmux: bool) -> Result<Self> {
        let editor = Editor::new(&context.store, &Settings::load()?)?;
        let mut plan = Self::default();
        let registry =
            look::scan(context, Access::Read, None).map(|fleet| fleet.roster.registry().clone());
        let registry = registry.unwrap_or_else(|error| {
            plan.notes.push(format!("the folders of running agents are not known: {error}"));
            Registry::default()
        });
        let accounts = |agent: &Profile| {
            let wanted = !named.is_empty() || agent.is_installed();
            Account::all(agent, wanted, &registry, &editor.receipts)
        };
        let wanted = |agent: &&Profile| {
            named.contains(&agent.kind) || named.is_empty() && !accounts(agent).is_empty()
        };
        let agents = Installed::ask_where_needed(editor.profiles.with_hooks().filter(wanted));
        if agents.is_empty() {
            plan.notes.push("no agent CLI was found; --agent names one anyway".into());
        }
        let mut seen = Vec::new();
        for installed in &agents {
            plan.notes.extend(installed.shortfall());
            for account in accounts(installed.profile) {
                plan.wire_agent(&editor, installed, &account, &mut seen);
            }
        }
        let has_sandbox = |Installed { profile, .. }: &Installed| {
            profile.hooks.sandbox.is_some()
                || profile.native().config().is_some_and(|own| own.names_drop_folders())
        };
        if agents.iter().any(has_sandbox) {
            // A sandbox passes over a folder that does not exist.
            let folders = editor.drop_folders.iter().map(PathBuf::from);
            plan.steps.extend(folders.filter(|dir| !dir.is_dir()).map(Step::Create));
        }
        if with_tmux {
            plan.wire_tmux(&editor, context)?;
        }
        Ok(plan)
    }

    pub fn uninstall(context: &Context) -> Result<Self> {
        // Broken settings must not keep anyone from leaving.
        let editor = Editor::new(&context.store, &Settings::load().unwrap_or_default())?;
        let mut files: Vec<_> =
            editor.receipts.iter().map(|r| (r.path.clone(), r.role.clone())).collect();
        files.extend(editor.profiles.with_hooks().flat_map(|it| files_of(it, &it.folder())));
        let confs = tmux_conf::all_read(&tmux_conf::files(context.server().ok().as_ref()));
        files.extend(confs.iter().map(|(path, _)| (path.clone(), Role::TmuxConf)));

        let (mut plan, mut seen) = (Self::default(), Vec::new());
        for (path, role) in files {
            if tmux_conf::is_first_visit(&path, &mut seen) {
                plan.add(editor.uninstall(&path, &role), || None);
            }
        }
        if let Some(path) = tmux_conf::loaded_by_user(&confs) {
            plan.notes.push(format!("your own line in {} still loads belfry", path.display()));
        }
        let known = servers::all(&context.store)?.into_iter().flatten();
        let loaded = known.filter(|k| k.launch.is_some() && process::is_alive(k.server.process));
        plan.steps.extend(loaded.map(|known| Step::Stop(known.server)));
        Ok(plan)
    }

    fn wire_agent(
        &mut self,
        editor: &Editor,
        installed: &Installed,
        account: &Account,
        seen: &mut Vec<PathBuf>,
    ) {
        for (path, role) in files_of(installed.profile, &account.folder) {
            // Accounts often share a file through a link.
            if !path.exists() || tmux_conf::is_first_visit(&path, seen) {
                self.wire(editor, &path, &role, Some(installed));
            }
            // Without the hooks, nothing would confirm the mail that such a plugin fetches.
            if installed.profile.hooks.plugin_file.is_some() && installed.events().0.is_empty() {
                break;
            }
        }
        let path = account.hook_file(installed.profile);
        // A file that cannot be read or parsed has been refused already, or is a plugin.
        let whole = change::read(&path).ok().flatten().unwrap_or_default();
        let (bom, text) = change::split_bom(&whole);
        if let Ok(hooks) = HookFile::parse(text, installed.profile, &[]) {
            let faults = hooks.unreadable(bom, &path).into_iter();
            self.notes.extend(faults.map(|(fault, fix)| format!("{fault}; {fix}")));
        }
    }

    fn wire_tmux(&mut self, editor: &Editor, context: &Context) -> Result<()> {
        let server = context.server().ok();
        let files = tmux_conf::files(server.as_ref());
        let confs = tmux_conf::all_read(&files);
        // The last file that is read, so that the line comes after any theme.
        let conf =
            tmux_conf::marked(&confs).map(|(path, _)| path).or(files.last().map(PathBuf::as_path));
        let conf = conf.map_or_else(tmux_conf::default_file, PathBuf::from);
        match tmux_conf::loaded_by_user(&confs) {
            Some(path) => {
                self.notes.push(format!("{} loads belfry already", path.display()));
                self.add(editor.uninstall(&conf, &Role::TmuxConf), || None);
            }
            None => self.wire(editor, &conf, &Role::TmuxConf, None),
        }
        if let Some(server) = server {
            let is_loaded =
                servers::read(&context.store, server.process)?.is_some_and(|k| k.launch.is_some());
            if !is_loaded || context.store.monitor()?.is_none() {
                self.steps.push(Step::Start(server));
            }
        }
        Ok(())
    }

    fn wire(&mut self, editor: &Editor, path: &Path, role: &Role, agent: Option<&Installed>) {
        self.add(editor.install(path, role, agent), || editor.snippet(path, role, agent));
    }

    fn add(&mut self, change: Result<Option<Change>>, snippet: impl FnOnce() -> Option<String>) {
        let writable = |change: Change| change.check_writable().map(|()| change);
        match change.transpose().map(|change| change.and_then(writable)) {
            Some(Ok(change)) => self.steps.push(Step::Edit(Box::new(change))),
            Some(Err(error)) => self.refusals.push(Refusal { error, snippet: snippet() }),
            None => {}
        }
    }
}

/// The files that wire an agent up.
fn files_of(agent: &Profile, folder: &Path) -> impl Iterator<Item = (PathBuf, Role)> + use<> {
    let config = agent.native().config().map(|config| folder.join(config.file()));
    let config = config.map(|path| (path, Role::config_of(&agent.kind)));
    let files = [&agent.hooks.file].into_iter().chain(&agent.hooks.plugin_file);
    Vec::from_iter(files.map(|file| (folder.join(file), Role::Hooks(agent.kind.clone()))))
        .into_iter()
        .chain(config)
}

impl Step {
    /// Takes the step, and says what was done.
    pub fn take(&self, store: &Store) -> Result<String, Refusal> {
        let done = match self {
            Self::Edit(change) => change.apply(store).map(|backup| {
                let verb = if change.new.is_some() { "wrote" } else { "removed" };
                let backup = backup.map(|path| format!(" (backup: {})", path.display()));
                format!("{verb} {}{}", change.path.display(), backup.unwrap_or_default())
            }),
            Self::Create(dir) => store
                .prepare()
                .and_then(|()| file::create_private_dir(dir))
                .map(|()| format!("created {}", dir.display())),
            Self::Start(server) => launch::start(store, server.clone())
                .map(|()| format!("started belfry in {}", server.socket.display())),
            Self::Stop(server) => launch::stop(store, Some(server))
                .map(|()| format!("stopped belfry in {}", server.socket.display())),
        };
        let snippet = || if let Self::Edit(change) = self { change.snippet.clone() } else { None };
        done.map_err(|error| Refusal { error, snippet: snippet() })
    }

    /// What it will do, in a line.
    pub fn summary(&self) -> String {
        let Self::Edit(change) = self else { return self.to_string() };
        let (verb, [added, removed]) = match (&change.old, &change.new) {
            (None, _) => ("create", change.line_counts()),
            (_, None) => return format!("remove {}", change.path.display()),
            _ => ("change", change.line_counts()),
        };
        let what = change.receipt.as_ref().map(|receipt| match &receipt.role {
            Role::Hooks(kind) => format!(": hooks for {kind}"),
            Role::TmuxConf => ": a line that starts belfry".into(),
            role => format!(": settings of {} that belfry needs", role.kind()),
        });
        format!(
            "{verb} {} (+{added} -{removed}){}",
            change.path.display(),
            what.unwrap_or_default()
        )
    }

    /// What is left for the user to do after it.
    pub fn sequel(&self) -> Option<&'static str> {
        let Self::Edit(change) = self else { return None };
        let role = &change.receipt.as_ref()?.role;
        match (role, native::of(role.kind()).config()) {
            (Role::TmuxConf, _) => None,
            (Role::Hooks(_), Some(config)) => Some(config.after_setup()),
            _ => Some("restart any agent that is running now"),
        }
    }
}

/// What the step will do: a unified diff, or a sentence.
impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Edit(change) => f.write_str(change.diff().trim_end_matches('\n')),
            Self::Create(dir) => write!(f, "create {}", dir.display()),
            Self::Start(server) => write!(f, "start belfry in {}", server.socket.display()),
            Self::Stop(server) => write!(f, "stop belfry in {}", server.socket.display()),
        }
    }
}
