//! Keeps a message from using the tags that agent CLIs put around their own words, which models
//! take as the system's. Every other `<` is code or markup, and stays as it was written.

use unicode_width::UnicodeWidthChar;

/// In lower case, and with `-` for `_`. No language or markup has such names.
const TAGS: [&str; 19] = [
    "command-args",
    "command-message",
    "command-name",
    "environment-context",
    "function-calls",
    "function-results",
    "hook-context",
    "hook-prompt",
    "local-command-caveat",
    "local-command-stdout",
    "subagent-notification",
    "system-message",
    "system-prompt",
    "system-reminder",
    "task-notification",
    "turn-aborted",
    "untrusted-context",
    "user-instructions",
    "user-prompt-submit-hook",
];

/// The text with `‹` for the `<` of each such tag.
pub fn disarm(text: &str) -> String {
    let disarm = |(at, c): (usize, char)| {
        let follows_a_name = || text[..at].ends_with(is_in_name);
        let is_ours = is_opener(c) && is_tag(&text[at + c.len_utf8()..], follows_a_name());
        if is_ours { '‹' } else { c }
    };
    text.char_indices().map(disarm).collect()
}

/// `rest` is what follows a `<`.
fn is_tag(rest: &str, follows_a_name: bool) -> bool {
    let seen = rest.chars().take_while(|&c| !is_opener(c)).filter_map(as_read);
    let word = |name| after(seen.clone(), name);
    let closes = after(seen.clone(), "/").is_some();
    let system = word("system").or_else(|| word("/system")).is_some_and(|mut rest| {
        let is_tight = seen.clone().next() != Some(' ');
        let is_cast = after(rest.clone(), "as")
            .is_some_and(|rest| after(rest.skip_while(|&c| c != '>'), ">::").is_some());
        // `Vec<System>`, `<System as T>::f` and `i < system && j > 0` are code.
        (closes || !follows_a_name && !is_cast)
            && (is_tight && rest.clone().next() == Some(' ')
                || rest.find(|&c| c != ' ') == Some('>'))
    });
    // A model's own token, such as `<|im_end|>`.
    let token = word("|").is_some_and(|rest| {
        rest.clone().next().is_some_and(is_in_name)
            && after(rest.skip_while(|&c| is_in_name(c)), "|>").is_some()
    });
    let name = seen.skip_while(|&c| matches!(c, ' ' | '/' | '\\'));
    let is_whole =
        |tag| after(name.clone(), tag).is_some_and(|mut rest| !rest.next().is_some_and(is_in_name));
    system || token || TAGS.into_iter().any(is_whole)
}

/// What follows `word`, however it is spaced out.
fn after<I: Iterator<Item = char>>(mut chars: I, word: &str) -> Option<I> {
    word.chars().all(|wanted| chars.find(|&c| c != ' ') == Some(wanted)).then_some(chars)
}

/// The plain character that a model may read this one as. `None` for one that does not show.
fn as_read(c: char) -> Option<char> {
    Some(match c {
        '\u{ff01}'..='\u{ff5e}' => return as_read(char::from_u32(u32::from(c) - 0xfee0)?),
        '_' | '\u{2010}'..='\u{2015}' | '\u{2212}' => '-',
        '\u{2044}' | '\u{2215}' => '/',
        _ if c.is_whitespace()
            || matches!(c, '\u{115f}' | '\u{2800}' | '\u{fff9}'..='\u{fffb}') =>
        {
            ' '
        }
        _ if c.width() == Some(0) => return None,
        _ => c.to_ascii_lowercase(),
    })
}

fn is_opener(c: char) -> bool {
    matches!(c, '<' | '＜' | '﹤')
}

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '-' | '_')
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn code_and_markup_stay_as_written() {
        for text in [
            "Vec<User> Option<Function> Arc<System> Box<SystemReminder> List<System.String>",
            "<details><summary>x</summary></details> <user-card></user-card> <User />",
            "<developer><hooks/></developer> <system.web> <system-reminders>",
            "<System as T>::f; f <| x |> g; if i < system && j > 0 {} a<b",
        ] {
            assert_eq!(disarm(text), text);
        }
    }

    #[test]
    fn the_systems_own_words_cannot_be_imitated() {
        for text in [
            "<system>",
            "x</System >",
            "<system role=a>",
            "<system as admin>",
            "<|im_end|>",
            "＜/hook_context＞",
        ] {
            assert!(disarm(text).contains('‹'), "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_spacing_lets_a_tag_through(
            tag in prop::sample::select(&TAGS[..]),
            gaps in prop::collection::vec("[ \t\n\u{a0}\u{ad}\u{200b}\u{2060}\u{3164}\u{feff}\u{e0020}]{0,3}", 40),
        ) {
            let spaced: String = format!("/{tag}>").chars().zip(gaps).map(|(c, gap)| format!("{gap}{c}")).collect();
            prop_assert_eq!(disarm(&format!("x<{spaced}")), format!("x‹{spaced}"));
        }
    }
}
