//! The three prefix keys and the click on the segment: taken only if free, and given back.
//!
//! A binding names only a hidden variable, which holds the command. That tells belfry's bindings
//! from the user's, and lets `start` follow a program that has moved without binding anything.

use tmux_interface::{BindKey, UnbindKey};

use super::bindings::CLICK;
use super::key_name::Key;
use super::options::Options;
use super::script::{self, Script};
use super::{escape, push};
use crate::error::Result;
use crate::model::Server;

/// The name of the segment's range in the status line.
pub const RANGE: &str = "belfry";

/// What tmux binds the click to, before and since 3.5. Anything else is the user's own.
const STOCK_CLICKS: [&str; 2] = ["select-window -t =", "switch-client -t ="];

/// On a small client it covers all but the status line. `-EE` leaves an error there to be read.
const POPUP: &str = "display-popup -EE -w '#{?#{e|<:#{client_width},120},100%,92%}' \
    #{?#{e|<:#{client_height},32},-y S -h #{e|-:#{client_height},1},-h '85%'}";

struct Shortcut {
    option: &'static str,
    default: &'static str,
    variable: &'static str,
    /// `-C` runs a tmux command. Either way the format is expanded first, for the client's name.
    runner: &'static str,
    note: &'static str,
}

const DASHBOARD: Shortcut = Shortcut {
    option: "@belfry-key-dashboard",
    default: "A",
    variable: "BELFRY_DO_DASHBOARD",
    runner: "run-shell -C",
    note: "Show the agents",
};
const MAIL: Shortcut = Shortcut {
    option: "@belfry-key-mail",
    default: "B",
    variable: "BELFRY_DO_MAIL",
    runner: "run-shell -C",
    note: "Show the agents' mail",
};
/// Not in the background, so that quick presses take their turns.
const NEXT: Shortcut = Shortcut {
    option: "@belfry-key-next",
    default: "N",
    variable: "BELFRY_DO_NEXT",
    runner: "run-shell",
    note: "Go to the next agent that needs attention",
};
const SHORTCUTS: [Shortcut; 3] = [DASHBOARD, MAIL, NEXT];

impl Shortcut {
    fn command(&self) -> String {
        format!("{} '#{{E:{}}}'", self.runner, self.variable)
    }

    /// The key as the user spelled it. `None` if it is off.
    fn wanted<'a>(&self, options: &'a Options) -> Option<&'a str> {
        let key = options.get(self.option).filter(|key| !key.is_empty()).unwrap_or(self.default);
        (!key.eq_ignore_ascii_case("off")).then_some(key)
    }
}

fn is_ours(command: &str) -> bool {
    command.contains("#{E:BELFRY_DO_")
}

/// Sets the variables that hold the keys' commands, given the words that run belfry.
pub fn set_commands(server: &Server, belfry: &[String]) -> Result<()> {
    let words: Vec<_> = belfry.iter().map(|word| escape::word(word)).collect();
    let words = escape::unexpanded(&words.join(" "));
    let popup = format!("{POPUP} {words} dashboard --client '#{{client_name}}'");
    let line = shlex::try_join(belfry.iter().map(String::as_str))
        .map_err(|cause| failed!("cannot quote belfry's own path: {cause}"))?;
    // tmux would cover the pane with any output, or with a failure.
    let jump = format!(
        "{} jump --client '#{{client_name}}' >/dev/null 2>&1 || true",
        escape::unexpanded(&line)
    );
    let mut script = Script::new();
    push::set(&mut script, DASHBOARD.variable, &popup);
    push::set(&mut script, MAIL.variable, &format!("{popup} --mail"));
    push::set(&mut script, NEXT.variable, &jump);
    script.apply(server)
}

/// Binds what is wanted and free, and unbinds what is no longer wanted.
pub(super) fn take(script: &mut Script, options: &Options) {
    let plan: Vec<_> =
        plan(options).filter_map(|(shortcut, key)| Some((shortcut, key.ok()?))).collect();
    for (name, command) in options.keys.prefix.iter().filter(|(_, command)| is_ours(command)) {
        let key = Key::parse(name);
        let is_kept = |(shortcut, (_, wanted)): &(&Shortcut, (&str, Key))| {
            Some(wanted) == key.as_ref() && command.contains(shortcut.variable)
        };
        if !plan.iter().any(is_kept) {
            unbind(script, "prefix", name);
        }
    }
    for (shortcut, (name, key)) in plan {
        if options.keys.of(&key).is_none_or(|command| !command.contains(shortcut.variable)) {
            bind(script, BindKey::new().note(shortcut.note), name, &shortcut.command());
        }
    }
    let click = options.keys.click.as_deref();
    if !takes_click(options) {
        give_click_back(script, options);
    } else if !click.is_some_and(is_ours) {
        let on_segment = format!("#{{==:#{{mouse_status_range}},{RANGE}}}");
        let commands = [DASHBOARD.command()].into_iter().chain(click.map(String::from));
        let choice = script::choice(None, &on_segment, commands);
        bind(script, BindKey::new().key_table("root"), CLICK, &script::line(&choice));
    }
}

pub(super) fn give_back(script: &mut Script, options: &Options) {
    for (name, _) in options.keys.prefix.iter().filter(|(_, command)| is_ours(command)) {
        unbind(script, "prefix", name);
    }
    give_click_back(script, options);
}

/// Whether a click on the segment is belfry's to answer.
pub fn takes_click(options: &Options) -> bool {
    let is_free = |command: &str| is_ours(command) || STOCK_CLICKS.contains(&command);
    options.version >= (3, 4)
        && options.flag("@belfry-click") != Some(false)
        && options.keys.click.as_deref().is_none_or(is_free)
}

/// Why a key that the user chose is not bound. A default that is in use is passed over quietly.
pub fn faults(options: &Options) -> impl Iterator<Item = String> {
    let chosen = SHORTCUTS.iter().any(|shortcut| options.get(shortcut.option).is_some());
    chosen.then(|| plan(options)).into_iter().flatten().filter_map(|(shortcut, key)| {
        let (name, cause) = (options.get(shortcut.option)?, key.err()?);
        Some(format!("{} is {name:?}, which {cause}", shortcut.option))
    })
}

/// The same for every key, with the way to choose another.
pub fn not_taken(options: &Options) -> impl Iterator<Item = String> {
    plan(options).filter_map(|(shortcut, key)| {
        let (name, cause) = (shortcut.wanted(options)?, key.err()?);
        Some(format!(
            "prefix {name} {cause}, so no key will {}; set {} to another",
            shortcut.note.to_lowercase(),
            shortcut.option
        ))
    })
}

type Planned<'a> = Result<(&'a str, Key), &'static str>;

/// Each shortcut that is not off, with its key or the reason why it cannot have it.
fn plan(options: &Options) -> impl Iterator<Item = (&'static Shortcut, Planned<'_>)> {
    let mut planned = Vec::new();
    SHORTCUTS.iter().filter_map(move |shortcut| {
        let name = shortcut.wanted(options)?;
        let key = match Key::parse(name) {
            None => Err("is not a key"),
            Some(key) if planned.contains(&key) || !options.keys.of(&key).is_none_or(is_ours) => {
                Err("is bound to something else")
            }
            Some(key) => {
                planned.push(key.clone());
                Ok((name, key))
            }
        };
        Some((shortcut, key))
    })
}

fn give_click_back(script: &mut Script, options: &Options) {
    let Some(ours) = options.keys.click.as_deref().filter(|command| is_ours(command)) else {
        return;
    };
    match STOCK_CLICKS.iter().find(|stock| ours.contains(*stock)) {
        Some(stock) => bind(script, BindKey::new().key_table("root"), CLICK, stock),
        None => unbind(script, "root", CLICK),
    }
}

fn bind(script: &mut Script, start: BindKey, key: &str, command: &str) {
    let mut bind = start.build();
    bind.push_param("--").push_param(key).push_param(command);
    script.add(bind);
}

fn unbind(script: &mut Script, table: &str, key: &str) {
    let mut unbind = UnbindKey::new().key_table(table).build();
    unbind.push_param("--").push_param(key);
    script.add(unbind);
}
