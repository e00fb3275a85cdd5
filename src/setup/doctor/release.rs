//! Whether the installed release of a CLI has all that belfry uses.

use indexmap::IndexSet;

use crate::agents::{HookEvent, WakeBy};
use crate::model::Checks;
use crate::model::check::RUN_SETUP;
use crate::setup::agent::Installed;

const WAKING: &str = "waking";
const WITH_PROMPT: &str = "mail with a prompt";
const URGENT: &str = "urgent mail";
const AT_TURN_END: &str = "mail at the end of a turn";
const MAIL: [&str; 4] = [WAKING, WITH_PROMPT, URGENT, AT_TURN_END];

pub fn examine(checks: &mut Checks, installed: &Installed) {
    let release = match &installed.release {
        Ok(release) => *release,
        Err(cause) => {
            return checks.tip("version", cause, "put a working one on PATH, if you use it");
        }
    };
    let (hooks, wake) = (&installed.profile.hooks, &installed.profile.wake);
    let events = hooks.events.iter().filter_map(|(name, rule)| {
        Some((feature(rule.means.or(HookEvent::named(name))?), rule.since))
    });
    let waking = (wake.by != WakeBy::None).then_some((WAKING, wake.since));
    let lost = Vec::from_iter(events.chain(waking).filter(|(_, since)| release < *since));
    let Some(needed) = lost.iter().map(|(_, since)| since).max() else {
        return checks.ok("version", installed);
    };
    let names = Vec::from_iter(IndexSet::<_>::from_iter(lost.iter().map(|(name, _)| *name)));
    let (known, left_out) = installed.events();
    let loss = if known.is_empty() && !left_out.is_empty() {
        "hooks, so its mail is held until it runs `belfry inbox`".into()
    } else if names.iter().any(|name| MAIL.contains(name)) {
        format!("{}; mail is then held until a later turn", names.join(", "))
    } else {
        format!("{}; mail is not affected", names.join(", "))
    };
    let fix = format!("upgrade it to {needed} or later, then {RUN_SETUP}");
    checks.tip("version", format!("{installed} is too old for {loss}"), fix);
}

/// What belfry has from an event.
fn feature(event: HookEvent) -> &'static str {
    use HookEvent::*;
    match event {
        FileChanged | CwdChanged | MailRefused => WAKING,
        UserPromptSubmit => WITH_PROMPT,
        PostToolUse => URGENT,
        Stop => AT_TURN_END,
        SessionStart => "word of its start",
        SessionEnd => "word of its exit",
        PreToolUse | PostToolUseFailure => "word of tools",
        PermissionRequest | PermissionAnswer => "word of approvals",
        StopFailure => "word of failed turns",
        Interrupt => "word of interrupts",
        SubagentStart | SubagentStop => "word of subagents",
        PreCompact | PostCompact => "word of compaction",
        PostModelRequest => "word of retries",
    }
}
