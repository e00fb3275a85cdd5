//! Adds, removes and lists hosts.

use std::time::Duration;

use super::request::{FarHost, Request};
use super::view;
use crate::actions::{Context, caller, look};
use crate::error::{Error, Result};
use crate::fleet::Access;
use crate::hosts::dial::{self, Route};
use crate::model::host::Names;
use crate::model::{HostName, HostRow, LinkState, Version};
use crate::os::poll;
use crate::settings::{self, Host, Settings};
use crate::store::{Depth, doorbell, hosts};

/// For the monitor to make the link that has just been tried.
const PATIENCE: Duration = Duration::from_secs(10);

pub fn list(context: &Context) -> Result<Vec<HostRow>> {
    // The monitor reads the settings only once a second.
    doorbell::await_monitor(&context.store, Depth::Files);
    Ok(look::at_fleet(context, Access::Record)?.snapshot.hosts)
}

/// Tries the link, and only then writes the settings. One that is there already is replaced.
pub fn add(context: &Context, name: &HostName, host: Host) -> Result<HostRow> {
    check_caller(context)?;
    let (store, settings) = (&context.store, Settings::load()?);
    let about = |error: Error| Error { message: format!("cannot add {name}: {error}"), ..error };
    if *name == settings.own_name() {
        return Err(about(
            failed!("that is the name of this host").hint("choose another, or set host_name"),
        ));
    }
    if hosts::is_caller(store, name) {
        return Err(about(
            failed!("it dials this host, and a link is dialled from one side only")
                .hint("to turn it round, remove it at both ends with `belfry host remove`"),
        ));
    }
    let route = Route {
        variables: dial::own_variables(),
        ..Route::new(store, &settings, name, &host, None)
    };
    route.try_out(store).map_err(about)?;
    // The monitor dials as soon as the settings have the host, and needs these by then.
    store.prepare()?;
    hosts::save(store, name, &hosts::Environment { version: Version, variables: route.variables })?;
    settings::edit_host(name, Some(&host))?;

    let row = || list(context).ok()?.into_iter().find(|own| own.name == *name);
    poll::until(PATIENCE, || {
        !store.has_monitor() || row().is_some_and(|own| own.state == LinkState::Connected)
    });
    row().ok_or_else(|| {
        failed!("{name} is in the settings, but the monitor has not taken it up")
            .hint("`belfry doctor` checks it")
    })
}

/// Also forgets a host that has dialled this one. Mail that is queued for it goes back.
/// Returns this host's name there, if the other could not be told to forget it.
pub fn remove(context: &Context, name: &HostName) -> Result<Option<HostName>> {
    check_caller(context)?;
    let (store, mut remembered) = (&context.store, None);
    if Settings::load()?.hosts.contains_key(name) {
        if let Ok(far) = FarHost::named(context, name) {
            let own = &far.link.own_name;
            remembered =
                far.ask::<()>(context, Request::Forget(own.clone())).err().map(|_| own.clone());
        }
        settings::edit_host(name, None)?;
        doorbell::await_monitor(store, Depth::Files);
        if let Some(names) = hosts::read::<Names>(store, name)? {
            view::close(context, |agent| names.has(agent))?;
        }
    } else if hosts::is_calling(store, name) {
        return Err(
            failed!("{name} dials this host, and is connected").hint("remove this host there")
        );
    } else if !store.hosts()?.contains(name) {
        return Err(failed!("no host is named {name}").hint("`belfry hosts` lists them"));
    }
    hosts::forget(store, name)?;
    look::catch_up(context).map(|()| remembered)
}

/// A link runs a command, and carries mail off this machine.
fn check_caller(context: &Context) -> Result<()> {
    match caller::agent_cli(&context.store.registry()?)? {
        Some(_) => Err(refused!("only a person can add or remove a host")),
        None => Ok(()),
    }
}
