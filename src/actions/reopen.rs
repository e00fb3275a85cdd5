//! Runs a CLI's resume command in a pane, which is left with a shell when the CLI ends.

use std::time::{Duration, Instant};

use tempfile::NamedTempFile;

use super::context::Context;
use super::{register, startup};
use crate::agents::{Profile, Profiles};
use crate::error::{Error, Result};
use crate::fleet::give_back;
use crate::model::{AgentId, PaneId, PaneRef, Record, Resumable, Resumables, Server};
use crate::os::{self, Process};
use crate::store::servers;
use crate::tmux::Pane;
use crate::tmux::open::{self, Program};

/// Carries the script, so that it is in no command line and means the same under every shell.
const SCRIPT: &str = "BELFRY_RESUME";
const PLAIN: &str = r#"eval "$BELFRY_RESUME""#;
/// Keys and version managers are set up in the user's start-up files, and belfry stores neither.
const AFTER_LOGIN: &str = r#"case ${SHELL##*/} in
bash | zsh | fish | sh | dash | ash | ksh | mksh) exec "$SHELL" -l -i -c "exec /bin/sh -c 'eval \"\$BELFRY_RESUME\"'" ;;
*) eval "$BELFRY_RESUME" ;;
esac"#;
/// Start-up files that take longer have started another shell, or are asking something.
const LOGIN_PATIENCE: Duration = Duration::from_secs(15);

/// A conversation that can be reopened.
pub(super) struct Closed<'a> {
    pub record: &'a Record,
    pub known: &'a Resumable,
    pub profile: &'a Profile,
}

/// The pane that it goes to.
pub(super) struct Destination {
    pub server: Server,
    pub pane: Pane,
    /// It was made for this, and goes again if this fails.
    pub is_new: bool,
}

/// One that is on its way up.
pub(super) struct Reopening<'a> {
    closed: Closed<'a>,
    to: Destination,
    /// That of the process which it replaces.
    environment: Vec<(String, String)>,
    /// The script writes a dash here when it begins, and the status once the CLI has ended.
    progress: NamedTempFile,
    since: Instant,
    logs_in: bool,
    resumes: bool,
}

pub struct Reopened {
    pub pane: PaneId,
    pub note: Option<String>,
}

impl<'a> Closed<'a> {
    /// The error is the cause alone, to follow the agent's name.
    pub fn of(record: &'a Record, all: &'a Resumables, profiles: &'a Profiles) -> Result<Self> {
        let kind = record.kind().ok_or_else(|| failed!("it is no agent CLI that belfry knows"))?;
        if let Some(program) = record.cli.as_ref().and_then(|cli| cli.behind.as_ref()) {
            return Err(failed!("it runs behind {program}, where belfry cannot start it"));
        }
        let profile = profiles.get(kind).filter(|profile| !profile.resume.args.is_empty());
        let profile =
            profile.ok_or_else(|| failed!("the profile of {kind} has no resume command"))?;
        let known =
            all.agents.get(&record.id).filter(|known| known.kind == kind).ok_or_else(|| {
                failed!("it has not said which conversation it is in, as its hooks would")
            })?;
        if !known.folder.is_dir() {
            return Err(failed!("its folder, {}, has gone", known.folder.display()));
        }
        if known.conversation.starts_with('-') {
            return Err(failed!(
                "its conversation's id, {:?}, would be read as an option",
                known.conversation
            ));
        }
        Ok(Self { record, known, profile })
    }

    /// With `resumes` false it begins a new conversation.
    pub fn command(&self, resumes: bool) -> Vec<String> {
        let Self { known, profile, .. } = self;
        let program = known.command.program.as_ref().filter(|path| path.is_file());
        let program = program.map_or(profile.program().into(), |path| path.display().to_string());
        let resume = profile.resume.args_for(&known.conversation).filter(|_| resumes);
        [program].into_iter().chain(resume).chain(known.command.flags.iter().cloned()).collect()
    }

    /// How it will differ from what it was.
    pub fn note(&self) -> Option<String> {
        let flags = &self.known.command.left_out;
        (!flags.is_empty())
            .then(|| format!("without {}, which belfry does not store", flags.join(", ")))
    }

    /// Starts it in a pane, in place of whatever runs there.
    pub fn reopen(
        self,
        context: &Context,
        to: Destination,
        environment: Vec<(String, String)>,
    ) -> Result<Reopening<'a>> {
        let mut own = Reopening {
            closed: self,
            to,
            logs_in: environment.is_empty(),
            environment,
            progress: NamedTempFile::new()?,
            since: Instant::now(),
            resumes: true,
        };
        let started = servers::note(&context.store, &own.to.server)
            .and_then(|()| own.take_pane(context))
            .and_then(|()| own.run(context));
        match started {
            Ok(()) => Ok(own),
            Err(error) => Err(own.give_up(context, error)),
        }
    }
}

impl Reopening<'_> {
    pub fn id(&self) -> AgentId {
        self.closed.record.id
    }

    fn take_pane(&self, context: &Context) -> Result<()> {
        let pane = startup::started_in(&self.to.server, &self.to.pane, os::now());
        let is_own = self.to.is_new || self.closed.record.is_in_own_pane();
        register::change_registry(context, |registry, _| {
            let record =
                registry.get_mut(self.id()).ok_or_else(|| failed!("it has been unregistered"))?;
            record.made_pane = Some(pane.key()).filter(|_| is_own).or(record.made_pane);
            record.move_to(pane);
            startup::begin(record, true);
            give_back(registry, self.id(), &self.closed.known.name);
            Ok(())
        })
    }

    fn run(&mut self, context: &Context) -> Result<()> {
        self.progress.as_file().set_len(0)?;
        let mut environment = [self.environment.clone(), startup::environment()].concat();
        environment.push((SCRIPT.into(), self.script()?));
        let command =
            ["/bin/sh", "-c", if self.logs_in { AFTER_LOGIN } else { PLAIN }].map(String::from);
        let (folder, started) = (&self.closed.known.folder, os::now());
        let program = Program { folder, environment: &environment, command: &command };
        (self.to.pane, self.since) =
            (open::run(&self.to.server, self.to.pane.id, &program)?, Instant::now());
        let pane = startup::started_in(&self.to.server, &self.to.pane, started);
        register::change_record(context, self.id(), |record| record.move_to(pane))
    }

    fn script(&self) -> Result<String> {
        let Closed { record, known, .. } = self.closed;
        let quote = |word: &str| {
            shlex::try_quote(word).map(String::from).map_err(|cause| failed!("{cause}"))
        };
        let name = record.start.is_some().then(|| format!("BELFRY_AGENT={}", record.name));
        let variables = known
            .command
            .variables
            .iter()
            .filter(|(name, _)| *name != "PATH")
            .map(|(name, value)| format!("{name}={value}"));
        // For a plugin that its CLI does not tell.
        let conversation =
            self.resumes.then(|| format!("BELFRY_CONVERSATION={}", known.conversation));
        let words =
            variables.chain(name).chain(conversation).chain(self.closed.command(self.resumes));
        let command = words.map(|word| quote(&word)).collect::<Result<Vec<_>>>()?.join(" ");
        // Its old PATH may name folders that a reboot has taken, and a login may replace the caller's.
        let callers = os::env("PATH").unwrap_or("/usr/bin".into());
        let earlier = known.command.variables.get("PATH").unwrap_or(&callers);
        let path = format!("{}:$PATH:{}", quote(earlier)?, quote(&callers)?);
        let (folder, progress) = (
            quote(&known.folder.to_string_lossy())?,
            quote(&self.progress.path().to_string_lossy())?,
        );
        // As a job of its own, the CLI is what tmux names the pane after. Nobody could bring it
        // back if it were suspended, so it goes on at once.
        Ok(format!(
            "unset {SCRIPT}; trap : INT; set -m
note() {{ if [ -e {progress} ]; then echo $1 >{progress}; fi; }}
note -; cd {folder} && PATH={path} env {command}; status=$?
while kill -0 %% 2>/dev/null; do fg >/dev/null; status=$?; done
note $status; exec \"${{SHELL:-/bin/sh}}\" -l"
        ))
    }

    /// Waits until the CLI is up. `others` are starting at the same time, and slow it down.
    pub fn await_start(&mut self, context: &Context, others: usize) -> Result<Reopened> {
        let patience = startup::CLI_PATIENCE + Duration::from_millis(500) * others.min(20) as u32;
        let mut begun = None;
        loop {
            let (server, pane) = (&self.to.server, self.to.pane.id);
            match std::fs::read_to_string(self.progress.path())?.trim() {
                "" if begun.is_some() => {}
                "" if self.since.elapsed() < LOGIN_PATIENCE
                    && Process::read(self.to.pane.pid).is_some() => {}
                "" if self.logs_in => {
                    self.logs_in = false;
                    self.run(context).map_err(|error| self.give_up(context, error))?;
                }
                "" => {
                    return Err(self.give_up(context, failed!("its pane did not run the command")));
                }
                "-" => {
                    let noted = self.progress.as_file().metadata()?.modified()?.elapsed();
                    let since =
                        *begun.get_or_insert_with(|| Instant::now() - noted.unwrap_or_default());
                    if startup::has_come_up(
                        (server, pane),
                        Some(self.closed.profile),
                        since,
                        patience,
                    ) {
                        return Ok(Reopened { pane, note: self.note() });
                    }
                }
                // It never had a prompt, so its CLI has nothing to go back to.
                _ if self.resumes && !self.closed.known.has_begun => {
                    (self.resumes, begun) = (false, None);
                    self.run(context).map_err(|error| self.give_up(context, error))?;
                }
                status => {
                    let error = startup::died(
                        server,
                        pane,
                        self.closed.profile.program(),
                        status.parse().ok(),
                    );
                    return Err(self.give_up(context, error));
                }
            }
            std::thread::sleep(startup::LOOK_AGAIN);
        }
    }

    fn note(&self) -> Option<String> {
        let anew = (!self.resumes).then(|| "it had had no prompt, and begins anew".into());
        let notes = Vec::from_iter(anew.into_iter().chain(self.closed.note()));
        (!notes.is_empty()).then(|| notes.join("; "))
    }

    /// Leaves it as it was, for another try.
    fn give_up(&self, context: &Context, error: Error) -> Error {
        let old = self.closed.record;
        let put_back = register::change_record(context, self.id(), |record| {
            let now = std::mem::replace(record, old.clone()).pane;
            // Its own pane has a new shell by now.
            if now.as_ref().map(PaneRef::key) == old.pane.as_ref().map(PaneRef::key) {
                record.pane = now;
            }
        });
        let closed =
            if self.to.is_new { open::close(&self.to.server, self.to.pane.id) } else { Ok(()) };
        match put_back.and(closed) {
            Ok(()) => error,
            Err(cause) => error.hint(cause.message),
        }
    }
}
