//! Moves one client to a pane.

use std::collections::BTreeMap;

use tmux_interface::SwitchClient;

use super::panes::{self, Client, Pane};
use super::script::Script;
use crate::error::Result;
use crate::model::{PaneId, Server};

/// A server's panes and clients, as they are now.
pub struct Layout {
    panes: BTreeMap<PaneId, Pane>,
    clients: Vec<Client>,
    /// Clients in control mode, as iTerm2's is. One may as well be a program that nobody watches.
    controllers: Vec<Client>,
}

impl Layout {
    pub fn read(server: &Server) -> Result<Self> {
        let mut script = Script::new();
        panes::ask_for_panes(&mut script);
        panes::ask_for_clients(&mut script);
        let output = script.run(server)?;
        let [clients, controllers] =
            [false, true].map(|mode| panes::clients_by_mode(&output, mode));
        Ok(Self { panes: panes::panes(&output)?, clients, controllers })
    }

    pub fn is_view(&self, pane: PaneId) -> bool {
        self.panes.get(&pane).is_some_and(|pane| pane.shows.is_some())
    }

    pub fn client(&self, name: &str) -> Result<&Client> {
        self.clients.iter().chain(&self.controllers).find(|client| client.name == name).ok_or_else(
            || failed!("tmux has no client {name}").hint("`tmux list-clients` shows their names"),
        )
    }

    /// The client at which a command was typed: the last to press a key, among those who can see its pane.
    pub fn caller(&self, pane: Option<PaneId>) -> Option<&Client> {
        let pane = pane.and_then(|pane| self.panes.get(&pane));
        let can_see = |client: &&Client| {
            pane.is_none_or(|pane| pane.links.iter().any(|link| link.session == client.session))
        };
        let is_in = |client: &Client| pane.is_some_and(|pane| pane.id == client.pane);
        [&self.clients, &self.controllers].into_iter().find_map(|clients| {
            clients.iter().filter(can_see).max_by_key(|client| (is_in(client), client.activity))
        })
    }

    /// Stays in the client's session if that shows the pane. Otherwise it prefers a session that
    /// nobody is using, since all clients of a session share its current window.
    pub fn switch(&self, server: &Server, client: &Client, pane: PaneId) -> Result<()> {
        let gone = || failed!("pane {pane} has gone");
        let pane = self.panes.get(&pane).ok_or_else(gone)?;
        let is_used = |session| self.clients.iter().any(|other| other.session == session);
        let links = pane.links.iter();
        let link = links.min_by_key(|link| (link.session != client.session, is_used(link.session)));
        let target = format!("{}:{}.{}", link.ok_or_else(gone)?.session, pane.window, pane.id);
        let mut script = Script::new();
        script.add(SwitchClient::new().target_client(&client.name).target_session(target).build());
        script.apply(server)
    }
}
