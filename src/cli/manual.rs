//! `completions` and `man`, and the command reference: all generated from the parser.

use std::io::Write;

use clap::Command;
use clap_complete::Shell;
use clap_mangen::Man;

use super::output;
use crate::error::Result;

pub fn completions(mut root: Command, shell: Shell) -> Result<()> {
    // Buffered, since the generator panics on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut root, "belfry", &mut script);
    output::print(|out| out.write_all(&script))
}

/// One page with every command, as there are no others to refer to.
pub fn man(root: Command) -> Result<()> {
    let page = Man::new(root.clone());
    output::print(|out| {
        page.render_title(out)?;
        page.render_name_section(out)?;
        page.render_synopsis_section(out)?;
        page.render_description_section(out)?;
        page.render_options_section(out)?;
        writeln!(out, ".SH COMMANDS")?;
        for (name, help) in commands(root) {
            let help = help.replace('\\', "\\e").replace('-', "\\-").replace('\n', "\n\\&");
            writeln!(out, ".SS \"{name}\"\n.nf\n\\&{help}\n.fi")?;
        }
        Ok(())
    })
}

/// Each command's full name and its help, without the options that all of them share.
fn commands(root: Command) -> Vec<(String, String)> {
    let mut root = root.disable_help_subcommand(true).term_width(76);
    root = root.mut_arg("socket", |socket| socket.hide(true)).disable_help_flag(true);
    root.build();
    let mut pending: Vec<_> = root.get_subcommands().cloned().collect();
    let mut found = Vec::new();
    pending.reverse();
    while let Some(mut command) = pending.pop() {
        let name = command.get_bin_name().unwrap_or(command.get_name()).to_owned();
        let help = command.render_help().to_string();
        found.push((
            name,
            help.lines().map(str::trim_end).collect::<Vec<_>>().join("\n").trim_end().into(),
        ));
        pending.extend(command.get_subcommands().cloned().collect::<Vec<_>>().into_iter().rev());
    }
    found
}

#[cfg(test)]
mod tests {
    use crate::cli::{Cli, Command};

    #[test]
    fn the_command_reference_is_up_to_date() {
        let mut page = String::from(
            "# Commands\n\nGenerated from the parser; `BELFRY_BLESS=1 cargo test command_reference` writes it again.\n\
             Every command also takes `--socket PATH` and `--help`. [Scripting](scripting.md) has the JSON and the exit codes.\n",
        );
        for (name, help) in super::commands(<Cli<Command> as clap::CommandFactory>::command()) {
            page += &format!("\n## {name}\n\n```text\n{help}\n```\n");
        }
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/commands.md");
        if std::env::var_os("BELFRY_BLESS").is_some() {
            std::fs::write(path, &page).unwrap();
        }
        assert!(
            std::fs::read_to_string(path).unwrap() == page,
            "run `BELFRY_BLESS=1 cargo test command_reference`"
        );
    }
}
