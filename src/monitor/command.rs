//! Runs `alerts.command` for each transition: in order, one at a time, and off the loop.

use std::io::{Read, Seek, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal};
use serde::Serialize;

use crate::error::{Context, Error, Result};
use crate::fleet::Transition;
use crate::model::{Entry, Row, alert, text};
use crate::os::poll::pause_since;
use crate::settings;

const TIMEOUT: Duration = Duration::from_secs(10);
/// More transitions than this behind, the command misses the newest.
const BACKLOG: usize = 2000;

/// The journal's entry, and more about the agent.
#[derive(Serialize)]
struct Event {
    #[serde(flatten)]
    entry: Entry,
    text: String,
    details: Row,
}

struct Worker {
    jobs: SyncSender<(Vec<String>, Event)>,
    results: Receiver<Result<()>>,
}

#[derive(Default)]
pub(super) struct Runner {
    worker: Option<Worker>,
    fault: Option<Error>,
}

impl Runner {
    pub fn queue(&mut self, command: &[String], transitions: &[Transition]) {
        let worker = self.worker.get_or_insert_with(Worker::start);
        for transition in transitions {
            let details = transition.agent.row.clone();
            let event =
                Event { entry: transition.entry(), text: alert::sentence(&details), details };
            if worker.jobs.try_send((command.to_vec(), event)).is_err() {
                self.fault = Some(failed!("it is too slow, and has missed transitions"));
            }
        }
    }

    /// Why the last run failed, until one succeeds or the command is taken out of the settings.
    pub fn fault(&mut self, command: &[String]) -> Option<Error> {
        if let Some(last) = self.worker.as_ref().and_then(|worker| worker.results.try_iter().last())
        {
            self.fault = last.err();
        }
        self.fault.take_if(|_| command.is_empty());
        self.fault.as_ref().map(|fault| failed!("alerts.command: {fault}"))
    }
}

impl Worker {
    fn start() -> Self {
        let (jobs, queue) = mpsc::sync_channel::<(Vec<String>, Event)>(BACKLOG);
        let (tell, results) = mpsc::channel();
        thread::spawn(move || {
            queue.iter().try_for_each(|(words, event)| tell.send(run(&words, &event)))
        });
        Self { jobs, results }
    }
}

/// Its input and its complaints are files, so that nothing it leaves running can hold us up.
fn run(words: &[String], event: &Event) -> Result<()> {
    let Some((program, arguments)) = words.split_first() else { return Ok(()) };
    let home = settings::home();
    let program = Path::new(program);
    let program = program.strip_prefix("~").map_or(program.into(), |rest| home.join(rest));
    let (mut input, mut complaints) = (tempfile::tempfile()?, tempfile::tempfile()?);
    writeln!(input, "{}", serde_json::to_string(event)?)?;
    input.rewind()?;

    let row = &event.details;
    let mut child = Command::new(&program)
        .args(arguments)
        .env("BELFRY_EVENT_AGENT", row.name.as_str())
        .env("BELFRY_EVENT_STATE", row.state.as_str())
        .env("BELFRY_EVENT_TEXT", &event.text)
        .env(
            "BELFRY_EVENT_PROJECT",
            row.project.as_deref().filter(|_| row.host.is_none()).unwrap_or_default(),
        )
        .current_dir(if home.is_dir() { &home } else { Path::new("/") })
        .process_group(0)
        .stdin(input)
        .stdout(Stdio::null())
        .stderr(complaints.try_clone()?)
        .spawn()
        .doing("run", &program)?;
    let start = Instant::now();
    let status = loop {
        if let Some(status) = child.try_wait()? {
            break status;
        }
        if start.elapsed() > TIMEOUT {
            rustix::process::kill_process_group(Pid::from_child(&child), Signal::KILL)
                .doing("end", &program)?;
            child.wait()?;
            let limit = humantime::format_duration(TIMEOUT);
            return Err(failed!("{} was ended after {limit}", program.display()));
        }
        pause_since(start);
    };
    if status.success() {
        return Ok(());
    }
    let mut said = Vec::new();
    complaints.rewind()?;
    complaints.take(1024).read_to_end(&mut said)?;
    let said = text::summary_of(&said);
    Err(Error::failed(format!("{} failed ({status}) {said}", program.display()).trim_end()))
}
