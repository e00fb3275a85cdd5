use std::path::PathBuf;

use super::*;
use crate::model::envelope::parse_one;
use crate::model::record::{Origin, Presence};
use crate::model::time::at;

fn place(folder: &str) -> Place {
    Place { folder: folder.into(), project: folder.into(), main: None }
}

/// Agents written as `name:folder`; a name that starts with `lead` is an orchestrator's.
fn registry(agents: &[&str]) -> Registry {
    let record = |agent: &&str| {
        let (name, folder) = agent.split_once(':').unwrap();
        Record {
            place: Some(place(folder)),
            role: name.starts_with("lead").then(|| "orchestrator".into()),
            ..Record::new(AgentId::derived(agent), name.parse().unwrap(), Origin::Registered, at(0))
        }
    };
    Registry { agents: agents.iter().map(record).collect(), ..Registry::default() }
}

fn send(registry: &Registry, caller: &str, text: &str) -> Result<Vec<Message>> {
    let sender = Sender { agent: registry.find(caller, None).ok(), place: None };
    address(registry, &parse_one(text).unwrap(), sender, MessageId::fresh(at(0)))
}

fn recipients(registry: &Registry, from: &str, to: &str) -> Vec<String> {
    let sent = send(registry, from, &format!("@{from} → {to}: hello")).unwrap();
    sent.iter().map(|message| message.to.to_string()).collect()
}

#[test]
fn the_recorded_orchestrator_comes_before_the_projects() {
    let mut registry = registry(&["lead-a:/a", "lead-b:/b", "w:/a"]);
    assert_eq!(recipients(&registry, "w", "@ORCHESTRATOR"), ["lead-a"]);
    registry.agents[2].orchestrator = Some(registry.agents[1].id);
    assert_eq!(recipients(&registry, "w", "@nexus"), ["lead-b"]);
}

#[test]
fn the_longest_prefix_is_counted_in_whole_folders() {
    let registry = registry(&["lead-top:/a", "lead-sub:/a/b", "w:/a/b/c", "x:/a/bc"]);
    assert_eq!(recipients(&registry, "w", "@ORCHESTRATOR"), ["lead-sub"]);
    assert_eq!(recipients(&registry, "x", "@ORCHESTRATOR"), ["lead-top"]);
}

#[test]
fn a_worktree_counts_as_its_main_checkout() {
    let mut registry = registry(&["lead-a:/a", "lead-b:/b", "w:/trees/fix"]);
    registry.agents[2].place.as_mut().unwrap().main = Some(PathBuf::from("/b"));
    assert_eq!(recipients(&registry, "w", "@ORCHESTRATOR"), ["lead-b"]);
}

#[test]
fn the_only_orchestrator_gets_mail_from_anywhere() {
    assert_eq!(recipients(&registry(&["lead:/a", "w:/z"]), "w", "@ORCHESTRATOR"), ["lead"]);
}

#[test]
fn a_doubt_goes_to_the_person_with_the_reason() {
    for agents in
        [&["w:/z"][..], &["lead-a:/a", "lead-b:/b", "w:/z"], &["lead-a:/z", "lead-b:/z", "w:/z"]]
    {
        let sent = send(&registry(agents), "w", "@w → @ORCHESTRATOR: hello").unwrap();
        assert_eq!((sent.len(), sent[0].mailbox), (1, AgentId::ADMIN));
        assert!(sent[0].note.as_ref().unwrap().starts_with("no orchestrator"));
    }
}

#[test]
fn a_new_orchestrator_of_the_project_takes_over_from_one_that_has_gone() {
    let mut registry = registry(&["lead-old:/a", "lead-new:/a", "w:/z"]);
    registry.agents[2].orchestrator = Some(registry.agents[0].id);
    assert_eq!(recipients(&registry, "w", "@ORCHESTRATOR"), ["lead-old"]);
    registry.agents[0].presence = Presence::Gone(at(1));
    assert_eq!(recipients(&registry, "w", "@ORCHESTRATOR"), ["lead-new"]);
}

#[test]
fn all_is_the_senders_team_and_the_persons_whole_fleet() {
    let registry = registry(&["lead:/a", "w:/a", "x:/a/src", "y:/b", "z:/b"]);
    assert_eq!(recipients(&registry, "w", "@ALL, @x"), ["lead", "x"]);
    assert_eq!(recipients(&registry, "y", "@ALL"), ["z"]);
    assert_eq!(recipients(&registry, "ADMIN", "@ALL"), ["lead", "w", "x", "y", "z"]);
}

#[test]
fn an_agent_called_nexus_gets_its_own_mail() {
    assert_eq!(recipients(&registry(&["lead:/a", "nexus:/a", "w:/a"]), "w", "@NEXUS"), ["nexus"]);
}

#[test]
fn one_wrong_name_addresses_nobody() {
    let error =
        send(&registry(&["reviewer:/a", "w:/a"]), "w", "@w → @w, @reviwer: hi").unwrap_err();
    assert_eq!(error.hint.as_deref(), Some("did you mean \"reviewer\"?"));
}

#[test]
fn a_name_in_two_projects_means_the_senders_own_or_is_ambiguous() {
    let mut registry = registry(&["scout:/a", "scout:/b", "w:/a", "x:/z"]);
    registry.agents[..2].iter_mut().for_each(|record| record.origin = Origin::File);
    assert_eq!(send(&registry, "w", "@w → @scout: hi").unwrap()[0].mailbox, registry.agents[0].id);
    assert!(send(&registry, "x", "@x → @scout: hi").unwrap_err().message.contains("ambiguous"));
}

#[test]
fn sending_under_another_name_is_recorded() {
    let registry = registry(&["w:/a", "x:/a"]);
    assert_eq!(send(&registry, "w", "@x → @ADMIN: hi").unwrap()[0].via, "w".parse().ok());
    assert_eq!(send(&registry, "w", "@W → @ADMIN: hi").unwrap()[0].via, None);
    assert!(send(&registry, "w", "@BELFRY → @x: hi").is_err());
}
