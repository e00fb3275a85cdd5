//! Answers a question or a plan: page by page, and each key only while the dialog is on show.

use std::thread::sleep;
use std::time::Duration;

use super::hosts::request::{Far, Request};
use super::target::{self, Target};
use super::{Context, look, typing};
use crate::agents::screen::{Key, Page, Press};
use crate::error::{Error, Kind, Result};
use crate::model::dialog::letters;
use crate::model::question::{self, Picks};
use crate::model::{Choice, Question, Typing, mail, text};

/// Dialogs take keys that come closer together than this for a paste.
const BETWEEN_KEYS: Duration = Duration::from_millis(350);

const MOST_OPTIONS: usize = 12;

pub struct Answers<'a> {
    /// One for each question.
    pub choices: &'a [String],
    /// For each question whose choice is the free answer, or else for the one after the last choice.
    pub text: Option<&'a str>,
    pub request: Option<&'a str>,
    /// They are for the question on show alone, whatever follows it.
    pub is_one_page: bool,
}

/// True if another question is on show afterwards.
pub fn answer(context: &Context, name: &str, answers: &Answers) -> Result<bool> {
    let free = answers.text.map(text::one_line);
    free.as_deref().map(mail::check_body).transpose()?;
    if let Some(far) = Far::to_type_to(context, name)? {
        let Answers { choices, request, is_one_page, .. } = *answers;
        let (choices, request) = (choices.into(), request.map(String::from));
        return far.ask(
            context,
            Request::Answer { agent: far.id, choices, text: free, request, is_one_page },
        );
    }
    let target = target::take_to_answer(context, name)?;
    let (name, id) = (&target.record.name, target.record.id.to_string());
    let first = open_page(&target)?;
    sleep(Duration::from_millis(target.profile.keys.dialog_delay_ms));

    let now = look::at_agent(context, &id)?;
    let meant = answers.request.or(target.agent.row.request.as_deref());
    if let Some(meant) = meant.filter(|&meant| now.agent.row.request.as_deref() != Some(meant)) {
        return Err(refused!("request {meant} of {name} is no longer open"));
    }
    let mut page = open_page(&target)?;
    if letters(&page.text) != letters(&first.text) {
        return Err(refused!("the question of {name} has just changed"));
    }
    let is_on_show = |asked: &[Question]| asked.iter().any(|question| question.is_on(&page.text));
    let hooked = now.history.evidence.iter().filter(|item| is_on_show(&item.questions));
    let asked = hooked.max_by_key(|item| item.at).map_or(&[][..], |item| &item.questions);
    // The person may have answered the first of them in the pane.
    let places = (0..asked.len()).rev().filter(|&place| asked[place].is_on(&page.text));
    let asked =
        &asked[places.max_by_key(|&place| asked[place].letters_on(&page.text)).unwrap_or(0)..];

    let asked = if answers.is_one_page { &asked[..asked.len().min(1)] } else { asked };

    let words = for_each_question(answers, asked, &page)?;
    for (place, own) in words.iter().enumerate() {
        let keys = choose(&page, asked.get(place), own.as_deref(), free.is_some());
        let keys = if place == 0 { keys? } else { keys.map_err(typing::in_part)? };
        let last = press_all(&target, page, &keys, free.as_deref().unwrap_or_default(), place > 0)?;
        if place == 0 {
            let said = answers.choices.iter().chain(&free).cloned().collect::<Vec<_>>().join("; ");
            typing::journal(context, &target.record, Typing::Answer, Some(&said))?;
        }
        page = next_page(&target, &last).map_err(after_keys)?;
    }
    finish(&target, page, answers.is_one_page || !asked.is_empty()).map_err(after_keys)
}

/// A refusal promises that nothing was typed.
fn after_keys(error: Error) -> Error {
    if error.kind == Kind::Refused { typing::in_part(error) } else { error }
}

/// Checks all that can be checked before the first key. `None` stands for the free answer.
fn for_each_question(
    answers: &Answers,
    asked: &[Question],
    page: &Page,
) -> Result<Vec<Option<String>>> {
    let mut words: Vec<_> = answers.choices.iter().cloned().map(Some).collect();
    let mut takes_text = false;
    for (place, own) in words.iter().enumerate().filter(|(place, _)| *place < asked.len().max(1)) {
        takes_text |= picks(own.as_deref(), &options(page, asked.get(place)))?.free.is_some();
    }
    if answers.text.is_some() && !takes_text {
        let last = options(page, asked.last());
        let free = last.iter().find(|option| option.is_free && option.is_ticked.is_some());
        match (words.len() == asked.len().max(1), words.last_mut(), free) {
            // It is one more pick for a last question that takes several.
            (true, Some(Some(own)), Some(free)) => *own += &format!(",{}", free.label),
            _ => words.push(None),
        }
    }
    if takes_text && answers.text.is_none() {
        return Err(refused!("that option takes a text")
            .hint("give it with --text, or with t in the dashboard"));
    }
    if page.is_plan && words.len() != 1 {
        return Err(refused!("a plan takes one answer").hint(listed(&page.options)));
    }
    if words.is_empty() || !asked.is_empty() && words.len() != asked.len() {
        let each = asked.iter().map(|question| {
            format!("{} {}", question.text, listed(&question.choices(&page.options)))
        });
        let hint = if asked.is_empty() {
            listed(&page.options)
        } else {
            each.collect::<Vec<_>>().join("; ")
        };
        return Err(refused!(
            "it needs one answer for each question: {}, not {}",
            asked.len().max(1),
            words.len()
        )
        .hint(hint));
    }
    Ok(words)
}

/// A page may cut labels short and hide options, so a hook's list of them is the better one.
fn options(page: &Page, asked: Option<&Question>) -> Vec<Choice> {
    let Some(asked) = asked.filter(|asked| !asked.labels.is_empty()) else {
        return page.options.clone();
    };
    let mut all = asked.choices(&page.options);
    if asked.is_on(&page.text) {
        for shown in &page.options {
            match all.iter_mut().find(|own| {
                if shown.is_free { own.is_free } else { !own.is_free && own.number == shown.number }
            }) {
                Some(own) => (own.number, own.is_ticked) = (shown.number, shown.is_ticked),
                // The CLI has added an option, so the free answer is not where it would be.
                None => {
                    all.retain(|own| !own.is_free || page.options.iter().any(|other| other.is_free))
                }
            }
        }
    }
    all
}

fn picks(words: Option<&str>, options: &[Choice]) -> Result<Picks> {
    question::pick(words, options)
        .map_err(|cause| refused!("{cause}").hint(format!("the options are {}", listed(options))))
}

fn listed(options: &[Choice]) -> String {
    options
        .iter()
        .map(|option| format!("{}. {}", option.number, option.label))
        .collect::<Vec<_>>()
        .join(", ")
}

/// The keys that answer one page, and go on from it.
fn choose(
    page: &Page,
    asked: Option<&Question>,
    words: Option<&str>,
    has_text: bool,
) -> Result<Vec<Press>> {
    if page.pick.is_none() || asked.is_some_and(|asked| !asked.is_on(&page.text)) {
        return Err(refused!("the next question is not on show"));
    }
    let options = options(page, asked);
    let Picks { numbers, free } = picks(words, &options)?;
    if let Some(words) = words.filter(|_| page.needs_hook && !numbers.is_empty()) {
        check_count(page, asked, words)?;
    }
    let mut at = page.options.iter().find(|option| option.is_selected).map(|option| option.number);
    let mut for_option = |way: &Option<Vec<Press>>, number: usize| {
        let mut keys = Vec::new();
        for &press in way.as_ref()? {
            match press {
                Press::Shown => {
                    keys.push(Press::Fixed(Key::Char(char::from_digit(number as u32, 10)?)))
                }
                Press::Move => {
                    let from = at.replace(number)?;
                    keys.extend(vec![
                        Press::Fixed(if number < from { Key::Up } else { Key::Down });
                        number.abs_diff(from)
                    ]);
                }
                _ => keys.push(press),
            }
        }
        Some(keys)
    };
    let changes = |option: &&Choice| {
        !option.is_free && numbers.contains(&option.number) != option.is_ticked.unwrap_or(false)
    };
    let mut ways: Vec<_> = options
        .iter()
        .filter(changes)
        .map(|option| for_option(&page.pick, option.number))
        .collect();
    match free {
        Some(number) => ways.push(for_option(&page.write, number).filter(|_| has_text)),
        None if options.iter().any(|option| option.is_ticked.is_some()) => {
            ways.push(page.next.clone())
        }
        None => {}
    }
    let ways: Option<Vec<_>> = ways.into_iter().collect();
    ways.map(|ways| ways.concat())
        .ok_or_else(|| refused!("this dialog offers no safe way to give that answer"))
}

/// Refuses a choice that may have been counted from wrapped lines.
fn check_count(page: &Page, asked: Option<&Question>, words: &str) -> Result<()> {
    let Some(Question { labels, .. }) = asked.filter(|asked| !asked.labels.is_empty()) else {
        return Err(refused!("no hook has listed the options").hint("answer it in its pane"));
    };
    let shown = page.options.iter().filter(|option| !option.is_free).map(|option| &option.label);
    if shown.eq(labels) || words.trim().parse::<usize>().is_err() {
        return Ok(());
    }
    Err(refused!("the options are wrapped or out of view, so a number could mean another")
        .hint(format!("give a label: {}", labels.join("; "))))
}

/// Returns the page as it was before the last key.
fn press_all(
    target: &Target,
    mut page: Page,
    keys: &[Press],
    free: &str,
    has_begun: bool,
) -> Result<Page> {
    for (index, &press) in keys.iter().enumerate() {
        let mut step = || {
            if index > 0 {
                sleep(BETWEEN_KEYS);
                page = read_page(target)?.ok_or_else(|| refused!("the dialog has closed"))?;
            }
            match press {
                Press::Fixed(key) => typing::press(target, &key.bytes(), &page.text),
                Press::DownToSubmit => go_to_submit(target, &page),
                _ => write(target, free, &page, press == Press::Typed),
            }
        };
        step().map_err(|error| if has_begun || index > 0 { after_keys(error) } else { error })?;
    }
    Ok(page)
}

/// The key after this one submits the text, so it must have arrived in the dialog.
fn write(target: &Target, free: &str, before: &Page, as_keys: bool) -> Result<()> {
    let put = if as_keys { typing::press } else { typing::paste_in };
    put(target, free, &before.text)?;
    let end: String =
        letters(free).chars().rev().take(8).collect::<Vec<_>>().iter().rev().collect();
    let shows_it = |page: Page| {
        page.text != before.text
            && (letters(&page.text).contains(&end) || page.text.contains("[Pasted"))
    };
    typing::confirm(format!("pasted, but {} does not show the text", target.record.name), || {
        Ok(read_page(target)?.is_some_and(shows_it))
    })
}

fn go_to_submit(target: &Target, from: &Page) -> Result<()> {
    let mut page = from.clone();
    for _ in 0..MOST_OPTIONS {
        typing::press(target, &Key::Down.bytes(), &page.text)?;
        page = next_page(target, &page)?;
        if page.submit.is_some() || page.text.is_empty() {
            return Ok(());
        }
    }
    Err(typing::in_part(failed!("the dialog offers no way to submit")))
}

/// An empty page if the dialog has closed.
fn next_page(target: &Target, last: &Page) -> Result<Page> {
    let failure = format!("the keys were sent, but {} still shows the dialog", target.record.name);
    typing::confirm(failure, || Ok(read_page(target)?.is_none_or(|page| page.text != last.text)))?;
    sleep(BETWEEN_KEYS);
    Ok(read_page(target)?.unwrap_or_default())
}

/// Submits the answers. True if another question follows, which is a fault unless `may_ask_more`.
fn finish(target: &Target, page: Page, may_ask_more: bool) -> Result<bool> {
    match page.submit.clone() {
        Some(keys) => next_page(target, &press_all(target, page, &keys, "", true)?)
            .and_then(|page| finish(target, page, true)),
        None if may_ask_more || page.pick.is_none() => Ok(page.pick.is_some()),
        None => Err(typing::in_part(Error::failed("it asks another question"))
            .hint(format!("answer that too: {}", listed(&page.options)))),
    }
}

fn read_page(target: &Target) -> Result<Option<Page>> {
    Ok(target.read()?.and_then(|shown| shown.page))
}

fn open_page(target: &Target) -> Result<Page> {
    let name = &target.record.name;
    match target.read()?.and_then(|shown| Some((shown.page?, shown.dialog.is_some()))) {
        Some((page, _)) if page.pick.is_some() && !page.options.is_empty() => Ok(page),
        Some((_, true)) => Err(refused!("{name} asks for approval")
            .hint("`belfry approve` and `belfry deny` answer that")),
        Some(_) => Err(refused!("{name} shows a dialog that belfry cannot answer safely")
            .hint("answer it in its pane")),
        None => Err(refused!("{name} shows no question")),
    }
}
