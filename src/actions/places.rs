//! Finds or makes the server, session, window and pane that a reopened agent goes back to.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::context::Context;
use super::reopen::{Closed, Destination};
use super::{sandbox, shell};
use crate::error::Result;
use crate::launch;
use crate::model::{PaneId, Record, Registry, Resumable, Server};
use crate::os::poll;
use crate::store::servers;
use crate::tmux::open::{self, Spot};
use crate::tmux::{self, Pane, panes};

/// For the shells of a layout that has just been rebuilt to reach their prompts.
const PATIENCE: Duration = Duration::from_secs(3);

#[derive(Default)]
pub(super) struct Places {
    /// For each socket that an agent was on.
    servers: BTreeMap<PathBuf, Result<Server>>,
    /// Those that keep a new server up until it has others.
    first_panes: Vec<(Server, PaneId)>,
    /// The pane last made for each window of old: its socket, session and index.
    made: BTreeMap<(PathBuf, String, u32), PaneId>,
}

impl Places {
    /// The one on its old socket, else the caller's, else a new one.
    pub fn find_server(
        &mut self,
        context: &Context,
        record: &Record,
        known: &Resumable,
    ) -> &Result<Server> {
        let socket = socket_of(record);
        let first_panes = &mut self.first_panes;
        self.servers.entry(socket.into()).or_insert_with(|| {
            let found = tmux::at(Some(socket)).or_else(|error| {
                if context.expects_tmux() { context.server() } else { Err(error) }
            });
            let server = found.or_else(|_| {
                let (server, pane) =
                    open::server(context.socket().or(Some(socket))).map_err(sandbox::no_tmux)?;
                first_panes.push((server.clone(), pane));
                Ok::<_, crate::error::Error>(server)
            })?;
            let has_plugin = servers::read(&context.store, server.process)?
                .is_some_and(|own| own.launch.is_some());
            if known.had_plugin && !has_plugin {
                launch::start(&context.store, server.clone())?;
            }
            Ok(server)
        })
    }

    pub fn pane_for(
        &mut self,
        context: &Context,
        registry: &Registry,
        closed: &Closed,
        since: Instant,
    ) -> Result<Destination> {
        let Closed { record, known, .. } = closed;
        let (server, at) = (self.find_server(context, record, known).clone()?, &known.position);
        // tmux-resurrect gives a pane its old place, and its folder and window name with it.
        let is_rebuilt = |pane: &Pane| {
            pane.index == at.pane_index
                && pane.links.iter().any(|link| {
                    link.session_name == at.session && link.window_index == at.window_index
                })
                && (pane.folder.as_ref() == Some(&known.folder)
                    || at.window_name.as_ref() == Some(&pane.window_name))
                && registry
                    .in_pane((server.process, pane.id))
                    .is_none_or(|holder| holder.id == record.id)
                && !self.made.values().any(|made| *made == pane.id)
                && tmux::calling_pane(&server)
                    .is_none_or(|calling| calling != pane.id || shell::is_idle(pane.pid))
        };
        let rebuilt = panes::list(&server)?.into_values().find(is_rebuilt);
        let is_idle = |pane: &Pane| {
            poll::until(PATIENCE.saturating_sub(since.elapsed()), || shell::is_idle(pane.pid))
        };
        if let Some(pane) = rebuilt.filter(is_idle) {
            return Ok(Destination { server, pane, is_new: false });
        }
        let window = (socket_of(record).to_owned(), at.session.clone(), at.window_index);
        let open = |spot| open::pane(&server, spot, at.window_name.as_deref());
        // A window may have no room for another pane.
        let beside = self.made.get(&window).and_then(|&pane| open(Spot::Beside(pane)).ok());
        let pane =
            beside.map_or_else(|| open(Spot::Named(&at.session, Some(at.window_index))), Ok)?;
        self.made.insert(window, pane.id);
        Ok(Destination { server, pane, is_new: true })
    }

    pub fn close_first_panes(self) -> Result<()> {
        self.first_panes.iter().try_for_each(|(server, pane)| open::close(server, *pane))
    }
}

fn socket_of(record: &Record) -> &Path {
    record.pane.as_ref().map_or(Path::new(""), |pane| &pane.socket)
}
