//! `url` and `finding`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use clap::Subcommand;
use serde::Serialize;

use super::{arguments, input, output, report};
use crate::actions::Context;
use crate::actions::ledger::{author, claim, locate};
use crate::error::{Error, Result};
use crate::ledger::Url;
use crate::ledger::findings::{self, Draft, Finding};
use crate::ledger::manifest::{self, Fetch, UrlState};
use crate::model::Version;
use crate::os;
use crate::sources::status::Topic;

/// Share a manifest of fetched URLs, so that no page is fetched twice
#[derive(clap::Args)]
pub struct Urls {
    #[command(subcommand)]
    action: UrlAction,
    /// Use RESEARCH/<T>/url_manifest.json, and not data/url_manifest.json
    #[arg(long, global = true, value_name = "T")]
    topic: Option<Topic>,
    /// Use this manifest
    #[arg(long, global = true, conflicts_with = "topic")]
    file: Option<PathBuf>,
    /// They print JSON with or without it
    #[arg(long, global = true, hide = true)]
    json: bool,
}

#[derive(Subcommand)]
enum UrlAction {
    /// Say whether a URL has been fetched, and where its copy is
    Check {
        /// The URL
        url: Url,
    },
    /// Record a fetch
    Register {
        /// The URL
        url: Url,
        /// Where the copy is
        #[arg(long, value_name = "PATH", value_parser = filled)]
        local: String,
        /// The agent, if not the caller
        #[arg(long, value_name = "NAME")]
        agent: Option<String>,
        /// The copy's size in tokens
        #[arg(long, value_name = "N")]
        tokens: Option<u64>,
    },
    /// Check and reserve in one step: of many agents at once, one gets `"claimed": true`
    Claim {
        /// The URL
        url: Url,
        /// The agent, if not the caller
        #[arg(long, value_name = "NAME")]
        agent: Option<String>,
    },
    /// List every URL that is fetched or claimed
    List,
}

/// Share a registry of findings, so that none is recorded twice
#[derive(clap::Args)]
pub struct Findings {
    #[command(subcommand)]
    action: FindingAction,
    /// Use this registry, and not research_notes/findings_registry.json
    #[arg(long, global = true)]
    file: Option<PathBuf>,
    /// They print JSON with or without it
    #[arg(long, global = true, hide = true)]
    json: bool,
}

#[derive(Subcommand)]
enum FindingAction {
    /// Record a finding and link it to similar ones, unless it is there already
    Add {
        /// What it is about
        #[arg(long, value_name = "T", value_parser = filled)]
        topic: String,
        /// The finding, or - for standard input
        #[arg(long, value_name = "S", allow_hyphen_values = true)]
        summary: String,
        /// The agent, if not the caller
        #[arg(long, value_name = "NAME")]
        agent: Option<String>,
        /// A source of it; may be repeated
        #[arg(long = "source", value_name = "ID")]
        sources: Vec<String>,
        /// Its quality score
        #[arg(long, value_name = "N", value_parser = report::score)]
        quality: Option<f64>,
        /// A finding to link it to; may be repeated
        #[arg(long, value_name = "ID")]
        related: Vec<String>,
    },
    /// List the findings
    List {
        /// Only those on this topic
        #[arg(long, value_name = "T")]
        topic: Option<String>,
    },
}

#[derive(Serialize)]
struct Answer<T> {
    version: Version,
    #[serde(flatten)]
    content: T,
}

#[derive(Serialize)]
struct UrlAnswer {
    #[serde(skip_serializing_if = "Option::is_none")]
    claimed: Option<bool>,
    #[serde(flatten)]
    state: UrlState,
    /// The manifest has the URL in another spelling.
    differs: bool,
}

impl Urls {
    pub fn run(self, context: impl FnOnce() -> Result<Context>) -> Result<()> {
        let path = locate(
            arguments::named_file(self.file)?,
            &manifest::relative_path(self.topic.as_ref()),
        )?;
        let (url, claimed, state) = match &self.action {
            UrlAction::List => return print_list("urls", manifest::list(&path, os::now())?),
            UrlAction::Check { url } => (url, None, manifest::check(&path, url, os::now())?),
            UrlAction::Register { url, local, agent, tokens } => {
                let agent = &author(&context()?, agent.as_deref())?;
                let fetch = Fetch { local, agent, tokens: *tokens };
                (url, None, manifest::register(&path, url, &fetch, os::now())?)
            }
            UrlAction::Claim { url, agent } => {
                let agent = author(&context()?, agent.as_deref())?;
                let (claimed, state) = claim(&path, url, &agent)?;
                (url, Some(claimed), state)
            }
        };
        let other = state.url.as_ref().filter(|&stored| *stored != url.text);
        if let Some(other) = other.filter(|other| url.differs_in_case_from(other)) {
            output::warn([format!(
                "the manifest has {other}, whose other case may be another page"
            )]);
        }
        print(UrlAnswer { claimed, differs: other.is_some(), state })
    }
}

impl Findings {
    pub fn run(self, context: impl FnOnce() -> Result<Context>) -> Result<()> {
        let path = locate(arguments::named_file(self.file)?, Path::new(findings::RELATIVE_PATH))?;
        match self.action {
            FindingAction::Add { topic, summary, agent, sources, quality, related } => {
                let summary = filled(&input::text(summary)?)
                    .map_err(|cause| Error::usage(format!("--summary: {cause}")))?;
                let agent = author(&context()?, agent.as_deref())?;
                let draft = Draft { agent, topic, summary, sources, quality, related };
                print(findings::add(&path, &draft, os::now())?)
            }
            FindingAction::List { topic } => {
                let mut all = findings::list(&path, os::now())?;
                if let Some(topic) = topic {
                    all.retain(Finding::on(&topic));
                }
                print_list("findings", all)
            }
        }
    }
}

fn print(content: impl Serialize) -> Result<()> {
    output::json(&Answer { version: Version, content })
}

fn print_list(name: &str, items: Vec<impl Serialize>) -> Result<()> {
    print(BTreeMap::from([(name, items)]))
}

fn filled(text: &str) -> Result<String, String> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty()).ok_or("it is empty".into())
}
