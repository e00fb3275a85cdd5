//! Puts the segment into the global status line and into each session's own, and takes it out.

use tmux_interface::SetOption;

use super::options::Options;
use super::push;
use super::script::Script;

const SEGMENT: &str = "#{E:@belfry-status}";
const PLACEHOLDER: &str = "#{belfry_status}";
const RIGHT: &str = "status-right";
const LENGTH: &str = "status-right-length";
const SIDES: [&str; 2] = ["status-left", RIGHT];

/// What belfry adds by itself. The `#{l:}` tells it from a copy that the user put there.
/// tmux keeps one pushed default, which the segment uses up, so the user's is pushed again.
const ADDED_TO_RIGHT: &str = "#{E:@belfry-status}#[push-default]#{l: }";
const ADDED_TO_FORMAT: &str = "#[nolist align=right norange default]#{l: }#{E:@belfry-status}";

/// Columns added to `status-right-length`.
const ROOM: u32 = 60;
/// A length that no terminal reaches. Adding to it could pass tmux's limit.
const AMPLE: u32 = 1000;

/// Notes of `status-right-length` before and after, and of where a placeholder was.
const UNDO_LENGTH: &str = "BELFRY_UNDO_LENGTH";
const UNDO_PLACEHOLDER: &str = "BELFRY_UNDO_PLACEHOLDER_";
/// The length before, in a session that had none of its own.
const INHERITED: &str = "-";

pub fn shows_segment(options: &Options) -> bool {
    let drawn = |name: &str| match SIDES.contains(&name) {
        true => draws(options, name),
        false => is_row(options, name),
    };
    options.reaches(drawn, "@belfry-status")
}

/// Whether a side is on show, which only `status-format` brings about.
pub fn draws(options: &Options, side: &str) -> bool {
    options.reaches(|name| is_row(options, name), &format!("{side}}}"))
}

/// Whether an option is an entry of `status-format` that has a row on the screen.
fn is_row(options: &Options, name: &str) -> bool {
    let rows = options.get("status").and_then(|rows| rows.parse().ok()).unwrap_or(1);
    let index = name.strip_prefix("status-format[").and_then(|rest| rest.strip_suffix(']'));
    index.and_then(|index| index.parse::<u32>().ok()).is_some_and(|index| index < rows)
}

/// Adds whatever is missing, and returns the global options as they will then be.
pub(super) fn add(script: &mut Script, options: &Options) -> Options {
    let global = add_in(script, options, &Options::default());
    for session in &options.sessions {
        // Most sessions have no status line of their own.
        if session.iter().any(|(name, _)| name.starts_with("status")) {
            add_in(script, session, &global);
        }
    }
    global
}

pub(super) fn remove(script: &mut Script, options: &Options) {
    for own in options.sessions.iter().chain([options]) {
        for (name, mut value) in parts(own) {
            if own.note(&placeholder_note(name)).is_some() {
                value = value.replace(SEGMENT, PLACEHOLDER);
            }
            set_if_changed(script, own, name, &value);
        }
        give_room_back(script, own);
        for (name, _) in own.iter().filter(|(name, _)| name.starts_with("@BELFRY_UNDO_")) {
            script.add(setter(own).unset().option(name).build());
        }
    }
}

/// A session gets it only in an option that is its own, and goes on inheriting the others.
fn add_in(script: &mut Script, own: &Options, inherited: &Options) -> Options {
    let mut wanted = own.over(inherited);
    for (name, value) in parts(own) {
        if value.contains(PLACEHOLDER) {
            note(script, own, &placeholder_note(name), Some("1"));
        }
        wanted.assume(name, value.replace(PLACEHOLDER, SEGMENT));
    }
    let is_lacking =
        |all: &Options| all.flag("@belfry-auto-status") != Some(false) && !shows_segment(all);
    if let Some(right) = own.get(RIGHT).and(wanted.get(RIGHT)).filter(|_| is_lacking(&wanted)) {
        wanted.assume(RIGHT, format!("{ADDED_TO_RIGHT}{right}"));
    }
    if is_lacking(&wanted) && !draws(&wanted, RIGHT) {
        let rows = parts(own).filter(|(name, row)| is_row(&wanted, name) && !is_open(row));
        // A blank row is a margin.
        if let Some((name, row)) = rows.min_by_key(|(_, row)| row.is_empty()) {
            wanted.assume(name, row + ADDED_TO_FORMAT);
        }
    }
    for (name, _) in parts(own) {
        set_if_changed(script, own, name, wanted.get(name).unwrap_or_default());
    }
    let has_it = |all: &Options| all.get(RIGHT).is_some_and(|right| right.contains(ADDED_TO_RIGHT));
    if !has_it(&wanted) {
        give_room_back(script, own);
    } else if own.get(LENGTH).is_some() || !has_it(inherited) {
        make_room(script, own, &wanted);
    }
    wanted
}

/// The options that make up the status line, without what belfry has added.
fn parts(own: &Options) -> impl Iterator<Item = (&str, String)> {
    let is_part = |name: &str| SIDES.contains(&name) || name.starts_with("status-format[");
    let parts = own.iter().filter(move |(name, _)| is_part(name));
    parts.map(|(name, text)| (name, text.replace(ADDED_TO_FORMAT, "").replace(ADDED_TO_RIGHT, "")))
}

/// A lone `#` at the end of a format would escape the first of whatever is added.
pub(super) fn is_open(format: &str) -> bool {
    (format.len() - format.trim_end_matches('#').len()) % 2 == 1
}

fn make_room(script: &mut Script, own: &Options, all: &Options) {
    let length = all.get(LENGTH).and_then(|length| length.parse::<u32>().ok());
    // Zero is no limit.
    let is_tight = |length: &u32| (1..AMPLE).contains(length) && length_before(own).is_none();
    if let Some(length) = length.filter(is_tight) {
        let (before, after) = (own.get(LENGTH).unwrap_or(INHERITED), length + ROOM);
        note(script, own, UNDO_LENGTH, Some(&format!("{before} {after}")));
        set_if_changed(script, own, LENGTH, &after.to_string());
    }
}

fn give_room_back(script: &mut Script, own: &Options) {
    match length_before(own) {
        Some(INHERITED) => script.add(setter(own).unset().option(LENGTH).build()),
        Some(before) => set_if_changed(script, own, LENGTH, before),
        None => return,
    }
    note(script, own, UNDO_LENGTH, None);
}

/// The user's length, while the length is still the one that belfry set.
fn length_before(own: &Options) -> Option<&str> {
    let (before, after) = own.note(UNDO_LENGTH)?.split_once(' ')?;
    (own.get(LENGTH) == Some(after)).then_some(before)
}

/// Writes or removes what [`Options::note`] reads.
fn note(script: &mut Script, own: &Options, name: &str, value: Option<&str>) {
    match (own.session, value) {
        (None, Some(value)) => push::set(script, name, value),
        (None, None) => push::unset(script, name),
        (Some(_), Some(value)) => set_if_changed(script, own, &format!("@{name}"), value),
        (Some(_), None) => script.add(setter(own).unset().option(format!("@{name}")).build()),
    }
}

fn placeholder_note(option: &str) -> String {
    format!("{UNDO_PLACEHOLDER}{}", option.replace(['[', ']'], ""))
}

/// A value that is not UTF-8 was not read exactly and could not be given back, so it stays.
pub(super) fn set_if_changed(script: &mut Script, own: &Options, name: &str, value: &str) {
    let old = own.get(name).unwrap_or_default();
    if old != value && !old.contains(char::REPLACEMENT_CHARACTER) {
        script.add(setter(own).option(name).value(value).build());
    }
}

fn setter<'a>(own: &Options) -> SetOption<'a> {
    match own.session {
        // A session that has just ended is no fault.
        Some(session) => SetOption::new().quiet().target_pane(session.to_string()),
        None => SetOption::new().global(),
    }
}
