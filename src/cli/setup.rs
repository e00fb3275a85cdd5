//! `setup` and `uninstall`: show the plan, ask, and carry it out.

use std::io::{self, IsTerminal, Write};

use anstyle::{AnsiColor, Style};

use super::{output, suggest};
use crate::actions::Context;
use crate::agents::Profiles;
use crate::error::Result;
use crate::model::text;
use crate::render::Terminal;
use crate::setup::{Plan, Refusal, Step};

/// Wire up tmux and the installed agents, showing a diff first
#[derive(clap::Args)]
pub struct Setup {
    /// Wire up only this agent, installed or not; may be repeated
    #[arg(long = "agent", value_name = "KIND", value_parser = suggest::words(kind, Profiles::built_in_with_hooks()))]
    agents: Vec<String>,
    /// Leave tmux and its configuration alone
    #[arg(long)]
    no_tmux: bool,
    #[command(flatten)]
    consent: Consent,
}

/// Undo `setup`, and stop belfry in every tmux server
#[derive(clap::Args)]
pub struct Uninstall {
    #[command(flatten)]
    consent: Consent,
}

#[derive(clap::Args)]
struct Consent {
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
    /// Show the diff and change nothing
    #[arg(long)]
    dry_run: bool,
}

impl Setup {
    pub fn run(self, context: &Context) -> Result<()> {
        self.consent.carry_out(Plan::setup(context, &self.agents, !self.no_tmux)?, context)
    }
}

impl Uninstall {
    pub fn run(self, context: &Context) -> Result<()> {
        self.consent.carry_out(Plan::uninstall(context)?, context)
    }
}

impl Consent {
    fn carry_out(&self, plan: Plan, context: &Context) -> Result<()> {
        let Plan { steps, refusals, notes } = plan;
        // A reader that has gone is no reason to leave the work half done, or to hide a failure.
        let say = |text: &str| output::line(text).ok();
        if let Err(error) = show(&steps)
            && !self.yes
        {
            return Err(error);
        }
        notes.iter().for_each(output::note);
        let mut failures = refusals.len();
        refusals.iter().for_each(explain);
        if steps.is_empty() && refusals.is_empty() {
            say("nothing to change");
        }
        if !steps.is_empty() && !self.dry_run {
            self.ask()?;
            let mut sequels = Vec::new();
            for step in &steps {
                match step.take(&context.store) {
                    Ok(done) => {
                        say(&done);
                        sequels.extend(step.sequel().filter(|sequel| !sequels.contains(sequel)));
                    }
                    Err(refusal) => {
                        explain(&refusal);
                        failures += 1;
                    }
                }
            }
            for sequel in sequels {
                say(&format!("next: {sequel}"));
            }
        }
        match failures {
            0 => Ok(()),
            1 => Err(failed!("one change cannot be made")),
            count => Err(failed!("{count} changes cannot be made")),
        }
    }

    fn ask(&self) -> Result<()> {
        if self.yes {
            return Ok(());
        }
        let declined = failed!("nothing was changed");
        if !io::stdin().is_terminal() {
            return Err(declined.hint("there is no terminal to ask on; pass --yes to go ahead"));
        }
        write!(io::stderr(), "Make these changes? [y/N] ")?;
        let mut answer = String::new();
        io::stdin().read_line(&mut answer)?;
        if matches!(answer.trim().to_lowercase().as_str(), "y" | "yes") {
            Ok(())
        } else {
            Err(declined)
        }
    }
}

fn show(steps: &[Step]) -> Result<()> {
    let colour = Terminal::of_stdout().colour;
    output::print(|out| {
        for step in steps.iter().filter(|step| matches!(step, Step::Edit(_))) {
            for line in text::printable(&step.to_string()).lines() {
                let style = match line.chars().next().filter(|_| colour) {
                    Some('+') => AnsiColor::Green.on_default(),
                    Some('-') => AnsiColor::Red.on_default(),
                    _ => Style::new(),
                };
                writeln!(out, "{style}{line}{style:#}")?;
            }
            writeln!(out)?;
        }
        // Last, so that it is in view at the question.
        if !steps.is_empty() {
            writeln!(out, "In all:")?;
        }
        steps.iter().try_for_each(|step| writeln!(out, "  {}", text::one_line(&step.summary())))
    })
}

fn explain(refusal: &Refusal) {
    output::report(&refusal.error);
    if let Some(snippet) = &refusal.snippet {
        output::remark("hint", format!("it is untouched; this is what to add to it:\n{snippet}"));
    }
}

fn kind(word: &str) -> Result<String, String> {
    let profiles = Profiles::without_rules();
    let kinds: Vec<_> = profiles.with_hooks().map(|profile| profile.kind.as_str()).collect();
    if kinds.contains(&word) {
        return Ok(word.into());
    }
    let file = Profiles::dir().join(format!("{word}.toml"));
    Err(match Profiles::load_named(word).0 {
        Ok(_) if file.exists() => format!("{} names no `file` under [hooks]", file.display()),
        Ok(_) => format!(
            "it is followed by its screen, and needs no set-up; these do: {}",
            kinds.join(", ")
        ),
        Err(fault) if file.exists() => fault.message,
        Err(_) => format!("expected one of: {}", kinds.join(", ")),
    })
}
