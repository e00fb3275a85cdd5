//! The other hosts as a table.

use std::io::{self, Write};

use anstyle::Style;

use super::segment::Item;
use super::table::{Cell, Table, Terminal};
use crate::model::{HostRow, LinkState};

pub fn write_table(out: &mut impl Write, hosts: &[HostRow], terminal: Terminal) -> io::Result<()> {
    let mut table = Table::new(["NAME", "STATE", "AGENTS", "ERROR"]);
    for HostRow { name, state, agents, error, .. } in hosts {
        let style = if *state == LinkState::Down { Item::Down.colour() } else { Style::new() };
        let error = error.as_deref().unwrap_or_default();
        table.add([
            name.as_str().into(),
            Cell::styled(state.as_str(), style),
            agents.to_string().into(),
            error.into(),
        ]);
    }
    // The end of an error is its remedy, so it is never cut.
    table.write(out, Terminal { columns: None, ..terminal })
}
