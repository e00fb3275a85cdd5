//! The only code that puts bytes into a pane. It runs only when a person has asked.
//!
//! Everything is pasted, keys too: `send-keys` would be copied to every synchronised pane, and
//! taken as commands in copy mode.

use tmux_interface::{DisplayMessage, SetBuffer};

use super::options::Options;
use super::script::{Script, choice};
use crate::error::Result;
use crate::model::{PaneRef, Server};

/// Each costs tmux a search of the screen.
const MAX_LINES: usize = 60;

/// Text in paste brackets, where the program has asked for them, with its line feeds kept.
pub fn paste(server: &Server, pane: &PaneRef, text: &str, shown: &str) -> Result<()> {
    put(server, pane, text, "-p -r", shown)
}

/// Bytes as if they came from the keyboard.
pub fn press(server: &Server, pane: &PaneRef, keys: &str, shown: &str) -> Result<()> {
    // From 3.7 on, tmux shows an escape byte as text unless it is told not to.
    let must_ask = keys.contains('\x1b') && Options::read(server)?.version >= (3, 7);
    put(server, pane, keys, if must_ask { "-r -S" } else { "-r" }, shown)
}

/// A format that is empty while each of these lines is on the screen. None of their ASCII punctuation
/// goes into it, so a screen can put no command there.
fn unless_shown(lines: &str) -> String {
    const GAP: &str = "[^a-zA-Z0-9]*";
    let test = |line: &str| {
        let words = line.split(|c: char| !c.is_ascii_alphanumeric()).filter(|w| !w.is_empty());
        let words = words.collect::<Vec<_>>().join(GAP);
        // An empty input box is known only by its marks.
        let mark = line.chars().find(|c| !c.is_ascii()).filter(|_| words.is_empty());
        let words = mark.map_or(words, String::from);
        // After two spaces there may be a sidebar.
        (!words.is_empty()).then(|| format!("#{{?#{{C/r:^{GAP}{words}{GAP}($|  )}},,changed}}"))
    };
    lines.lines().rev().filter_map(test).take(MAX_LINES).collect()
}

/// Sends nothing unless the lines of `shown` are still on the screen.
fn put(server: &Server, pane: &PaneRef, bytes: &str, flags: &str, shown: &str) -> Result<()> {
    let (server_pid, root_pid) = (pane.server.pid, pane.root.pid);
    let (pane, buffer) = (pane.id.to_string(), format!("_belfry_{}", ulid::Ulid::generate()));
    let facts = "#{pid} #{pane_id} #{pane_pid} #{pane_dead} #{?pane_in_mode,1,0} #{pane_input_off}";
    let expected = format!("{server_pid} {pane} {root_pid} 0 0 0");

    // tmux 3.3 crashes on a paste into a dead pane, and a pane can die, enter copy mode or be
    // redrawn at any moment, so the guard runs inside the server, in one step with the paste.
    let is_ready = format!("#{{==:{facts}{},{expected}}}", unless_shown(shown));
    let paste = format!("paste-buffer {flags} -b {buffer} -t {pane} ; display-message -p typed");
    let guarded = choice(Some(&pane), &is_ready, [paste]);
    let mut fill = SetBuffer::new().buffer_name(&buffer).build();
    fill.push_param("--").push_param(bytes);

    let mut script = Script::new();
    script.add(fill);
    script.ask("result", guarded);
    // Only here, and so only once: asked for a buffer that has gone, tmux 3.2a deletes the user's.
    script.add(tmux_interface::DeleteBuffer::new().buffer_name(&buffer).build());
    script.ask("facts", DisplayMessage::new().print().target_pane(&pane).message(facts).build());
    let output = script.run(server)?;
    if output.text("result").trim() == "typed" {
        return Ok(());
    }
    let why = match output.text("facts").split_whitespace().collect::<Vec<_>>()[..] {
        _ if output.text("facts").trim() == expected => "has just changed what it shows",
        [_, own, _, "1", ..] if own == pane => "is dead",
        [_, own, _, _, "1", _] if own == pane => "is in copy mode",
        [_, own, .., "1"] if own == pane => "has its input turned off",
        _ => "has gone, or runs something else now",
    };
    Err(refused!("pane {pane} {why}"))
}
