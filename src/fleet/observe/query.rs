//! The one call to a tmux server that brings what is known of it up to date.

use std::collections::BTreeMap;

use crate::error::Result;
use crate::model::{PaneId, Server, Time};
use crate::os;
use crate::tmux::{Client, Options, Pane, Script, panes};

/// What to ask in one call. The clients are always listed.
#[derive(Default)]
pub struct Query {
    pub panes: bool,
    pub options: bool,
    pub screens: Vec<PaneId>,
    /// Their panes have only just been listed, and need not be described again.
    pub bare: bool,
}

pub struct Response {
    pub(super) asked: Time,
    pub(super) panes: Option<BTreeMap<PaneId, Pane>>,
    pub clients: Vec<Client>,
    pub(super) screens: Vec<(Pane, String)>,
    pub(super) bare_screens: Vec<(PaneId, String)>,
    pub options: Option<Options>,
}

impl Query {
    pub fn bare(screens: Vec<PaneId>) -> Self {
        Self { screens, bare: true, ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        !self.panes && !self.options && self.screens.is_empty()
    }

    /// Runs after whatever `script` holds already.
    pub fn run(&self, mut script: Script, server: &Server) -> Result<Response> {
        let asked = os::now();
        if self.panes {
            panes::ask_for_panes(&mut script);
        }
        if self.options {
            Options::ask(&mut script);
        }
        if self.bare {
            panes::ask_for_bare_screens(&mut script, &self.screens);
        } else {
            self.screens.iter().for_each(|&pane| panes::ask_for_screen(&mut script, pane));
        }
        panes::ask_for_clients(&mut script);
        let output = script.run(server)?;
        Ok(Response {
            asked,
            panes: self.panes.then(|| panes::panes(&output)).transpose()?,
            clients: panes::clients(&output),
            screens: panes::screens(&output),
            bare_screens: panes::bare_screens(&output, &self.screens)?,
            options: self.options.then(|| Options::parse(&output)),
        })
    }
}
