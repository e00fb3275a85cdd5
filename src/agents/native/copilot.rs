//! Copilot CLI's `settings.json`. Without a feature flag there, it passes over belfry's extension
//! in silence.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::CstRootNode;
use serde_json::Value;

use super::api::{Config, Examined, Native, Wiring};
use crate::model::Checks;
use crate::model::check::RUN_SETUP;

const FLAGS: &str = "enabledFeatureFlags";
const FLAG: &str = "EXTENSIONS";

pub struct Copilot;

impl Native for Copilot {
    fn subject_in<'a>(&self, title: &'a str) -> Option<&'a str> {
        title.strip_suffix(" - GitHub Copilot")
    }

    fn config(&self) -> Option<&'static dyn Config> {
        Some(&Self)
    }
}

impl Config for Copilot {
    fn file(&self) -> &'static str {
        "settings.json"
    }

    fn names_drop_folders(&self) -> bool {
        false
    }

    fn install(&self, text: &str, _: &Wiring) -> Result<String, String> {
        let (root, settings) = parse(text)?;
        if !has_extensions(&settings) {
            let flags = root.object_value_or_set().object_value_or_create(FLAGS);
            let flags = flags.ok_or(format!("`{FLAGS}` is not an object"))?;
            match flags.get(FLAG) {
                Some(flag) => flag.set_value(true.into()),
                None => drop(flags.append(FLAG, true.into())),
            }
        }
        Ok(root.to_string())
    }

    /// Only the record of `setup` tells its flag from the user's own.
    fn uninstall(&self, text: &str, wiring: &Wiring) -> Result<String, String> {
        let Some((before, _)) = wiring.earlier else { return Ok(text.into()) };
        let ((root, settings), (_, before)) = (parse(text)?, parse(before)?);
        let section = root.object_value().and_then(|all| all.get(FLAGS));
        let flag = section.as_ref().and_then(|flags| flags.object_value()?.get(FLAG));
        if let Some((section, flag)) = section.zip(flag).filter(|_| settings[FLAGS][FLAG] == true) {
            let is_alone = settings[FLAGS].as_object().is_some_and(|flags| flags.len() == 1);
            match before[FLAGS][FLAG].as_bool() {
                Some(was) => flag.set_value(was.into()),
                None if is_alone && before[FLAGS].is_null() => section.remove(),
                None => flag.remove(),
            }
        }
        Ok(root.to_string())
    }

    fn examine(&self, checks: &mut Checks, found: &Examined, _: &Wiring) -> Result<(), String> {
        let (settings, path) = (parse(found.text)?.1, found.path.display());
        let (extensions, by_hand) = (&settings["extensions"], format!("change it in {path}"));
        let mut disabled = extensions["disabledExtensions"].as_array().into_iter().flatten();
        let held = "so it cannot be woken, and its mail waits for its next prompt";
        if !has_extensions(&settings) {
            checks.fail("extension", format!("{path} lacks {FLAGS}.{FLAG}, {held}"), RUN_SETUP);
        } else if extensions["mode"] == "disabled" || disabled.any(|id| id == "user:belfry") {
            checks.fail("extension", format!("`extensions` turns belfry's off, {held}"), &by_hand);
        }
        checks.otherwise_ok("extension", "it is switched on");
        if settings["disableAllHooks"] == true {
            checks.fail("hooks", "disableAllHooks turns belfry's hooks off", by_hand);
        }
        Ok(())
    }

    fn after_setup(&self) -> &'static str {
        "restart Copilot CLI; its feature flag EXTENSIONS loads belfry's extension, and any others \
         that you or a trusted project have"
    }

    fn fix_for_silence(&self, _: bool) -> String {
        "answer its start-up dialogs, or restart it; `/extensions` there must list belfry".into()
    }
}

fn has_extensions(settings: &Value) -> bool {
    settings[FLAGS][FLAG].as_bool().unwrap_or(settings["experimental"] == true)
}

fn parse(text: &str) -> Result<(CstRootNode, Value), String> {
    let root = CstRootNode::parse(text, &ParseOptions::default()).map_err(|e| e.to_string())?;
    match root.to_serde_value() {
        Some(settings) if !settings.is_object() => Err("is not a JSON object".into()),
        settings => Ok((root, settings.unwrap_or_default())),
    }
}
