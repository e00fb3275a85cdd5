//! Asks tmux for its panes, clients and screens.

use std::collections::BTreeMap;
use std::path::PathBuf;

use tmux_interface::{CapturePane, ListClients, ListPanes, TmuxCommand};

use super::script::{Output, Script};
use crate::error::{Error, Result};
use crate::model::{AgentId, PaneId, Server, SessionId, Time, WindowId};

/// Free text has its tabs and line feeds replaced, so that it stays in its own field.
pub(super) const PANE: &str = "#{pane_id}\t#{window_id}\t#{pane_pid}\t#{pane_tty}\t#{pane_dead}#{=26:@belfry-view}\t\
    #{session_id}\t#{window_index}\t#{pane_index}\t#{window_panes}\t#{window_activity}\t\
    #{window_bell_flag}\t#{automatic-rename}\t#{pane_width}x#{pane_height}\t\
    #{history_size},#{cursor_x},#{cursor_y}\t#{s/[\t\n]/ /:session_name}\t\
    #{s/[\t\n]/ /:window_name}\t#{s/[\t\n]/ /:pane_title}\t#{s/[\t\n]/ /:pane_current_path}";

const CLIENT: &str = "#{client_name}\t#{client_tty}\t#{session_id}\t#{pane_id}\t#{client_flags}\t\
    #{client_activity}\t#{client_created}\t#{s/[\t\n]/ /:client_termname} \
    #{s/[\t\n]/ /:client_termtype}\t#{s/[\t\n]/ /:session_name}";

/// Starts the name of a session that only shows a window to another host's `jump`.
pub(super) const VIEW_SESSION: &str = "~belfry-";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pane {
    pub id: PaneId,
    pub window: WindowId,
    pub pid: u32,
    pub tty: PathBuf,
    pub dead: bool,
    /// The agent of another host that `jump` opened it on.
    pub shows: Option<AgentId>,
    /// Each session that shows the window: at least one, and more if it is linked or grouped.
    /// Those that show it to another host come last.
    pub links: Vec<Link>,
    pub index: u32,
    pub alone_in_window: bool,
    pub window_activity: Time,
    pub bell_flag: bool,
    pub window_name: String,
    /// The user named the window, rather than tmux after its program.
    pub window_was_named: bool,
    pub title: String,
    pub folder: Option<PathBuf>,
    pub size: String,
    /// Moves with output that leaves the screen looking the same.
    pub position: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Link {
    pub session: SessionId,
    pub session_name: String,
    pub window_index: u32,
}

/// A person's terminal, or a program in control mode.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Client {
    pub name: String,
    pub tty: PathBuf,
    pub session: SessionId,
    pub pane: PaneId,
    /// True unless the terminal has told tmux that it lost the focus.
    pub focused: bool,
    /// Another host's `jump` has opened it, and only that host knows whether anyone is looking.
    pub is_view: bool,
    pub activity: Time,
    pub created: Time,
    /// Its `TERM`, and what it says it is.
    pub terminal: String,
}

impl Link {
    pub fn is_view(&self) -> bool {
        self.session_name.starts_with(VIEW_SESSION)
    }
}

impl Pane {
    /// `session:window.pane`, for people. It changes, so nothing is keyed on it.
    pub fn location(&self) -> String {
        let link = &self.links[0];
        format!("{}:{}.{}", link.session_name, link.window_index, self.index)
    }

    pub(super) fn parse(line: &str) -> Option<Self> {
        let fields: [&str; 18] = line.split('\t').collect::<Vec<_>>().try_into().ok()?;
        let [id, window, pid, tty, dead, session, window_index, index, rest @ ..] = fields;
        let [panes, activity, bell, automatic, size, position, text @ ..] = rest;
        let [session_name, window_name, title, folder] = text;
        Some(Self {
            id: id.parse().ok()?,
            window: window.parse().ok()?,
            pid: pid.parse().ok()?,
            tty: tty.into(),
            dead: dead.starts_with('1'),
            shows: dead.get(1..).and_then(|id| id.parse().ok()),
            links: vec![Link {
                session: session.parse().ok()?,
                session_name: session_name.into(),
                window_index: window_index.parse().ok()?,
            }],
            index: index.parse().ok()?,
            alone_in_window: panes == "1",
            window_activity: epoch(activity)?,
            bell_flag: bell == "1",
            window_name: window_name.into(),
            window_was_named: automatic == "0",
            title: title.into(),
            folder: folder.starts_with('/').then(|| folder.into()),
            size: size.into(),
            position: position.into(),
        })
    }
}

pub fn list(server: &Server) -> Result<BTreeMap<PaneId, Pane>> {
    let mut script = Script::new();
    ask_for_panes(&mut script);
    panes(&script.run(server)?)
}

pub fn ask_for_panes(script: &mut Script) {
    script.ask("panes", ListPanes::new().all().format(PANE).build());
    script.print("sessions", "#{S:x}");
}

/// Every pane, once. An answer that cannot be right is an error, never an empty list.
pub fn panes(output: &Output) -> Result<BTreeMap<PaneId, Pane>> {
    let mut panes = BTreeMap::<_, Pane>::new();
    for line in output.text("panes").lines() {
        let pane = Pane::parse(line).ok_or_else(|| unusable("panes", line))?;
        if let Some(known) = panes.get_mut(&pane.id) {
            known.links.extend(pane.links);
            known.links.sort_by_key(Link::is_view);
            known.bell_flag |= pane.bell_flag;
        } else {
            panes.insert(pane.id, pane);
        }
    }
    if panes.is_empty() && output.text("sessions").contains('x') {
        return Err(unusable("panes", &output.errors));
    }
    Ok(panes)
}

pub fn ask_for_clients(script: &mut Script) {
    script.ask("clients", ListClients::new().format(CLIENT).build());
}

/// The terminals, to which tmux draws.
pub fn clients(output: &Output) -> Vec<Client> {
    clients_by_mode(output, false)
}

pub(super) fn clients_by_mode(output: &Output, is_control: bool) -> Vec<Client> {
    let parse = |line: &str| {
        let fields: [&str; 9] = line.split('\t').collect::<Vec<_>>().try_into().ok()?;
        let [name, tty, session, pane, flags, activity, created, terminal, session_name] = fields;
        (flags.contains("control-mode") == is_control).then_some(Client {
            name: name.into(),
            tty: tty.into(),
            session: session.parse().ok()?,
            pane: pane.parse().ok()?,
            focused: flags.contains("focused"),
            is_view: session_name.starts_with(VIEW_SESSION),
            activity: epoch(activity)?,
            created: epoch(created)?,
            terminal: terminal.into(),
        })
    };
    output.text("clients").lines().filter_map(parse).collect()
}

/// Uses `list-panes`, which prints nothing for a pane that has gone: `display-message` with
/// `window_activity` would crash tmux 3.2a.
pub(super) fn about(pane: PaneId, format: impl Into<String>) -> TmuxCommand<'static> {
    let only = format!("#{{==:#{{pane_id}},{pane}}}");
    ListPanes::new().target(pane.to_string()).filter(only).format(format.into()).build()
}

/// The same command prints the section's heading, since every command costs tmux a walk over all
/// its windows.
pub(super) fn ask_for_pane(script: &mut Script, section: &'static str, pane: PaneId) {
    let format = script.heading(section) + PANE;
    script.add(about(pane, format));
}

pub fn ask_for_screen(script: &mut Script, pane: PaneId) {
    ask_for_pane(script, "screen", pane);
    capture(script, pane);
}

/// The screens of those panes that still exist.
pub fn screens(output: &Output) -> Vec<(Pane, String)> {
    let parse = |section: &str| {
        let (pane, screen) = section.split_once('\n').filter(|(_, screen)| !screen.is_empty())?;
        Some((Pane::parse(&output.values(pane))?, screen.to_owned()))
    };
    output.raw("screen").filter_map(parse).collect()
}

/// Screens without their panes' details, for a third of tmux's work. Only their heights tell
/// where each ends, and nothing can be resized or closed in the middle of one call.
pub fn ask_for_bare_screens(script: &mut Script, panes: &[PaneId]) {
    script.ask("heights", ListPanes::new().all().format("#{pane_id} #{pane_height}").build());
    script.section("bare");
    panes.iter().for_each(|&pane| capture(script, pane));
}

/// The screens of those of `panes` that still exist, if they were asked for in that way.
pub fn bare_screens(output: &Output, panes: &[PaneId]) -> Result<Vec<(PaneId, String)>> {
    let Some(printed) = output.raw("bare").next() else { return Ok(Vec::new()) };
    let parse = |line: &str| {
        let (pane, height) = line.split_once(' ')?;
        Some((pane.parse().ok()?, height.parse().ok()?))
    };
    let heights: BTreeMap<PaneId, usize> = output.text("heights").lines().flat_map(parse).collect();
    let present = panes.iter().filter_map(|pane| Some((*pane, *heights.get(pane)?)));
    if present.clone().map(|(_, height)| height).sum::<usize>() != printed.lines().count() {
        return Err(unusable("screens", &output.errors));
    }
    let mut lines = printed.split_inclusive('\n');
    Ok(present.map(|(pane, height)| (pane, lines.by_ref().take(height).collect())).collect())
}

fn capture(script: &mut Script, pane: PaneId) {
    script
        .add(CapturePane::new().stdout().escape_sequences().target_pane(pane.to_string()).build());
}

fn epoch(seconds: &str) -> Option<Time> {
    Time::from_timestamp_secs(seconds.parse().ok()?)
}

fn unusable(what: &str, said: &str) -> Error {
    failed!("tmux did not list its {what}: {:?}", crate::model::text::cut(said, 80))
}
