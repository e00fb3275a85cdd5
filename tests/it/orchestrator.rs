//! The example in `docs/mail.md`, played from the page itself.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use regex_lite::Regex;

use crate::support::*;

#[test]
fn the_worked_example_goes_as_its_page_says() {
    let docs = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs");
    let script = docs.join("examples/team.sh");
    let [page, code] =
        [&docs.join("mail.md"), &script].map(|path| fs::read_to_string(path).unwrap());
    assert!(page.contains(&format!("```sh\n{code}```")), "the page does not show the script");

    let fleet = TestFleet::new();
    let server = fleet.server().with_belfry();
    fleet.install_peers();
    let person = server.window("person");
    let mut script = Some(person.command(script).arg("Add a --verbose flag.").spawn());
    let team: HashMap<_, _> = [("lead", "claude"), ("reviewer", "claude"), ("builder", "codex")]
        .map(|(name, kind)| (name, server.spawned(kind, name)))
        .into();
    team["lead"].start();
    team["reviewer"].start();
    let builder = &team["builder"];
    let mut first = Some(builder.start() + &builder.prompt("Say that you are ready."));
    builder.reply("Ready.");

    let step = Regex::new(r"(?s)\*\*(\w+) (\w+)\*\*[^`]*```\w+\n(.*?)\n```").unwrap();
    let id = Regex::new(r"\(id \w{26}").unwrap();
    let without_ids = |text: &str| id.replace_all(text, "(id").into_owned();
    for (_, [name, verb, text]) in step.captures_iter(&page).map(|found| found.extract()) {
        let seen = match verb {
            "reads" => first.take().unwrap_or_else(|| team[name].wake()),
            "prints" => script.take().unwrap().finish().stdout,
            "replies" => {
                team[name].reply(text);
                continue;
            }
            "runs" => {
                team[name].sh(text).ok();
                continue;
            }
            _ => panic!("no such step: {verb}"),
        };
        assert!(without_ids(&seen).contains(&without_ids(text)), "{name} {verb}: {seen}");
    }
    assert!(script.is_none(), "the page never got to the script's end");
    assert_eq!(fleet.messages().len(), 7);
    assert!(team.values().all(|agent| agent.received().is_empty()));
}
