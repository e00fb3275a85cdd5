//! Where a hook runs: the processes above it, which prove whose hook it is.

use super::native;
use super::profile::Profile;
use crate::model::conversation::Source;
use crate::os::{self, Process, process};

/// `client` is the process that a daemon says it runs this conversation for. Its line then counts
/// in place of the hook's own. `namespace` is the hook's pid namespace, if the monitor is in another.
pub fn source(profile: &Profile, client: Option<u32>, namespace: Option<String>) -> Source {
    let (client, own) = (client.and_then(Process::read), Process::current());
    let above = client.iter().chain(&own).take(1).flat_map(Process::ancestors);
    // The first process of a namespace may be the agent itself.
    let first = namespace.as_ref().and_then(|_| Process::read(1));
    let ancestors: Vec<_> = client.iter().cloned().chain(above).chain(first).collect();
    let client = client.map(|client| client.id.pid);
    let named = client.or_else(|| os::env(profile.cli.pid_variable.as_deref()?)?.parse().ok());
    let certain = ancestors.iter().position(|process| Some(process.id.pid) == named);
    let first = certain.unwrap_or_else(|| go_betweens(&ancestors));
    // One agent may have been started by another's daemon.
    let is_daemon = |process: &Process| {
        let mut suspects = native::ALL
            .iter()
            .filter(|(kind, _)| *kind == profile.kind || process.name.contains(kind));
        suspects.any(|(_, native)| native.is_daemon(process))
    };
    Source {
        line: ancestors[first..].iter().map(|process| process.id).collect(),
        certain: certain.is_some(),
        shared: ancestors.iter().any(is_daemon),
        unattended: profile.native().is_unattended(),
        pane: os::env("TMUX_PANE").filter(|_| client.is_none()).and_then(|pane| pane.parse().ok()),
        namespace,
    }
}

/// How many of the nearest ancestors exist only to run this hook: a `sh -c` that has not made
/// way for it, and subshells, which are copies of their parents.
fn go_betweens(ancestors: &[Process]) -> usize {
    let arguments = |process: &Process| process::arguments(process.id.pid);
    let is_copy = |pair: &&[Process]| {
        pair[0].name == pair[1].name && arguments(&pair[0]) == arguments(&pair[1])
    };
    let copies = ancestors.windows(2).take_while(is_copy).count();
    let runs_a_string = |flag: &String| flag.starts_with('-') && flag.ends_with('c');
    let is_wrapper =
        |shell: &Process| shell.is_shell() && arguments(shell).get(1).is_some_and(runs_a_string);
    copies + usize::from(ancestors.get(copies).is_some_and(is_wrapper))
}
