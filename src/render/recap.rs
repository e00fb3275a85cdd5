//! A recap as text.

use std::time::Duration;

use anstyle::Style;
use chrono::Local;

use super::agents::colour;
use crate::model::recap::{Recap, Summary};
use crate::model::time::short;
use crate::model::{Attention, State, Time, age, text};

/// Each line with its style. An agent's own words are on a line that is indented further.
pub fn lines(recap: &Recap, now: Time) -> Vec<(String, Style)> {
    let clock = recap.since.with_timezone(&Local).format("%a %R");
    let since = format!("{clock}, {} ago", short(age(recap.since, now)));
    if recap.agents.is_empty() {
        return vec![(format!("Nothing has happened since {since}."), Style::new())];
    }
    let mut lines = vec![(format!("Since {since}"), Style::new().dimmed())];
    for heading in ["Need you now", "Failed", "Finished", "Others"] {
        let agents = recap.agents.iter().filter(|agent| heading_of(agent) == heading);
        for (index, agent) in agents.enumerate() {
            if index == 0 {
                lines
                    .extend([(String::new(), Style::new()), (heading.into(), Style::new().bold())]);
            }
            lines.push((format!("  {}", facts(agent)), colour(agent.state)));
            let said = agent
                .reply
                .as_ref()
                .filter(|_| agent.message.is_some())
                .map(|reply| format!("said: {reply}"));
            let words = agent.message.as_ref().or(agent.reply.as_ref()).into_iter().chain(&said);
            lines.extend(
                words.map(|words| (format!("    {}", text::one_line(words)), Style::new())),
            );
        }
    }
    lines
}

fn heading_of(agent: &Summary) -> &'static str {
    match agent.attention {
        Some(Attention::Waiting | Attention::Stalled) => "Need you now",
        _ if agent.state == State::Error || agent.failures > 0 && agent.turns == 0 => "Failed",
        _ if agent.turns > 0 || agent.state == State::Done => "Finished",
        _ => "Others",
    }
}

fn facts(agent: &Summary) -> String {
    let count = |count: u32, what: &str| {
        (count > 0).then(|| format!("{count} {what}{}", if count == 1 { "" } else { "s" }))
    };
    let waited =
        (agent.waited > 0).then(|| format!("waited {}", short(Duration::from_secs(agent.waited))));
    let state = format!("{} is {}{}", agent.name, agent.state, text::aside(agent.reason));
    [Some(state), count(agent.turns, "turn"), count(agent.failures, "failure"), waited]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join(" · ")
}
