//! The near end of one link, on a thread of its own, so that a host that hangs delays nothing else.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::daily_limit::DailyLimit;
use super::dial::Route;
use super::line::Line;
use super::peer::{Peer, Roll};
use super::requests::{self, Pending};
use super::wire::{self, BEAT, Poker, Pokes};
use crate::error::{Error, Kind, Result};
use crate::model::host::{Brief, FarRow, shifted};
use crate::model::{AgentId, Version, text};
use crate::os;
use crate::store::journal::{self, Position};
use crate::store::{Store, hosts};

const FIRST_PAUSE: Duration = Duration::from_millis(250);
/// With the time that an attempt can take, attempts begin at most 30 seconds apart.
const LONGEST_PAUSE: Duration = Duration::from_secs(15);
/// A link that has lasted this long is tried again at once.
const STEADY: Duration = Duration::from_secs(2);
/// A request that reaches the far host later than this is not carried out.
const REQUEST_LIFE: Duration = Duration::from_secs(5);
const MOST_WARNINGS: usize = 10;

/// What the far hosts are to know of the fleet.
#[derive(Default)]
pub struct Shared {
    pub roll: Arc<Roll<Brief>>,
    /// Far agents with a bell, at whose windows here someone has looked.
    pub seen: BTreeSet<AgentId>,
}

/// What is known of a host.
#[derive(Clone)]
pub struct Report {
    pub rows: Vec<Arc<FarRow>>,
    pub warnings: Vec<String>,
    /// Why the link is down, if it is.
    pub fault: Option<Error>,
}

struct Near {
    store: Store,
    route: Route,
    shared: Arc<Mutex<Shared>>,
    pokes: Pokes,
    /// Returns once the monitor has the report, so that no receipt gets ahead of the row before it.
    tell: Box<dyn Fn(Report) + Send>,
    report: Report,
    journal: Option<Position>,
    /// When the rows first differed from their file.
    unsaved: Option<Instant>,
    stored: DailyLimit,
}

/// What lasts as long as one connection.
#[derive(Default)]
struct Connection {
    rows: BTreeMap<AgentId, Arc<FarRow>>,
    warnings: Vec<String>,
    told: Option<Arc<Roll<Brief>>>,
    pending: Pending,
}

/// Keeps a link up until the poker is dropped. A poke says that the roll, mail or a request is new.
pub fn keep_up(
    store: &Store,
    route: Route,
    shared: Arc<Mutex<Shared>>,
    tell: Box<dyn Fn(Report) + Send>,
) -> Result<Poker> {
    let (poker, pokes) = wire::pokes()?;
    let hosts::Rows { rows, journal, .. } =
        hosts::read(store, &route.link.host)?.unwrap_or_default();
    let report = Report { rows, warnings: Vec::new(), fault: None };
    let mut near = Near {
        store: store.clone(),
        route,
        shared,
        pokes,
        tell,
        report,
        journal,
        unsaved: None,
        stored: DailyLimit::new(Instant::now()),
    };
    std::thread::Builder::new().spawn(move || near.run())?;
    Ok(poker)
}

impl Near {
    /// Returns when the link is no longer wanted.
    fn run(&mut self) -> Result<()> {
        let mut pause = FIRST_PAUSE;
        loop {
            let mut connected = None;
            let Err(fault) = self.connect(&mut connected);
            self.pokes.wait(Duration::ZERO)?;
            let is_new = self.report.fault.as_ref() != Some(&fault);
            (self.report.fault, self.report.warnings) = (Some(fault), Vec::new());
            if is_new {
                (self.tell)(self.report.clone());
            }
            // They are only shown, as stale, until the next connection.
            self.save().ok();

            let was_steady = connected.is_some_and(|at: Instant| at.elapsed() >= STEADY);
            pause = if was_steady { FIRST_PAUSE } else { (pause * 2).min(LONGEST_PAUSE) };
            let start = Instant::now();
            while let Some(left) = pause.checked_sub(start.elapsed()) {
                requests::refuse_all(&self.store, &self.route.link.host);
                self.pokes.wait(left)?;
            }
        }
    }

    fn connect(&mut self, connected: &mut Option<Instant>) -> Result<std::convert::Infallible> {
        self.stored.add(0, Instant::now())?;
        let Self { store, route, pokes, .. } = &*self;
        let greeting = route.greeting(store, false, self.journal.clone());
        let (mut carrier, wire, welcome) =
            route.connect(&greeting, pokes, || requests::refuse_all(store, &route.link.host))?;
        *connected = Some(Instant::now());
        let (mut peer, mut connection) =
            (Peer::new(store, wire, route.link.clone()), Connection::default());
        peer.hear_time(welcome.now);
        loop {
            if let Err(error) = self.step(&mut peer, &mut connection) {
                return Err(self.route.explain(error, &mut carrier, &mut peer.wire));
            }
            if !peer.is_listed() && connected.is_some_and(|at| at.elapsed() > 3 * BEAT) {
                return Err(Error::new(Kind::TimedOut, "it has not listed its agents"));
            }
        }
    }

    fn step(&mut self, peer: &mut Peer, connection: &mut Connection) -> Result<()> {
        let heard = peer.wait(&self.pokes)?;
        let was_listed = peer.is_listed();
        for line in heard.lines {
            if let Some(line) = peer.take(line)? {
                self.take(line, peer, connection)?;
            }
        }
        self.stored.add(peer.take_stored(), Instant::now())?;
        if !peer.is_listed() {
            requests::refuse_all(&self.store, &self.route.link.host);
        } else if heard.is_due || !was_listed {
            self.look(peer, connection)?;
        }
        if self.unsaved.is_some_and(|at| at.elapsed() >= BEAT) {
            self.save().ok();
        }
        Ok(())
    }

    fn take(&mut self, line: Line, peer: &Peer, connection: &mut Connection) -> Result<()> {
        let (link, offset) = (&self.route.link, peer.offset());
        match line {
            Line::Row(theirs) => {
                let id = link.id_here(theirs.row.id);
                let last = connection
                    .rows
                    .get(&id)
                    .or_else(|| self.report.rows.iter().find(|own| own.agent.row.id == id));
                let row = FarRow::new(*theirs, link, offset, last.map(Arc::as_ref));
                let row = row.filter(|row| {
                    row.agent.row.id != link.id_here(AgentId::ADMIN) && peer.names().has(id)
                });
                connection.rows.insert(
                    id,
                    row.ok_or_else(|| failed!("it sent a row that is of none of its agents"))?
                        .into(),
                );
            }
            Line::Gone(id) => drop(connection.rows.remove(&link.id_here(id))),
            Line::Warnings(all) => {
                connection.warnings =
                    all.iter().take(MOST_WARNINGS).map(|one| text::summary(one)).collect()
            }
            Line::Listed => {
                let rows = connection.rows.values().cloned().collect();
                self.report = Report { rows, warnings: connection.warnings.clone(), fault: None };
                self.unsaved.get_or_insert_with(Instant::now);
                (self.tell)(self.report.clone());
            }
            Line::Entries(theirs) => {
                let entries = Vec::from_iter(
                    theirs.into_iter().filter_map(|entry| link.entry_here(entry, offset)),
                );
                // The monitor warns of a journal that cannot be written.
                journal::record(&self.store, &entries).ok();
                self.stored.add(serde_json::to_vec(&entries)?.len(), Instant::now())?;
            }
            Line::Logged(position) => {
                self.journal = Some(position);
                self.unsaved.get_or_insert_with(Instant::now);
            }
            Line::Answer { id, part, is_last } => connection.pending.answer(&id, &part, is_last)?,
            Line::Request { .. } => {
                return Err(failed!("it sent a request, which a far host may not"));
            }
            _ => return Err(failed!("it sent a line out of turn")),
        }
        Ok(())
    }

    /// Names go first, so that the sender of each message and request is known there.
    fn look(&mut self, peer: &mut Peer, connection: &mut Connection) -> Result<()> {
        peer.check_store()?;
        let receipts = peer.look()?;
        let mut shared = self.shared.lock().unwrap_or_else(PoisonError::into_inner);
        let seen = Vec::from_iter(shared.seen.extract_if(.., |&id| peer.names().has(id)));
        let roll = Arc::clone(&shared.roll);
        drop(shared);
        for id in seen {
            peer.wire.send(&Line::Seen(peer.names().cards[&id].id))?;
        }
        let told = connection.told.replace(Arc::clone(&roll));
        if told.as_ref().is_none_or(|told| !Arc::ptr_eq(told, &roll)) {
            let old = told.as_deref().map_or(const { &Roll::new() }, |told| told);
            if peer.send_changes(old, &roll, |brief| Line::Brief(brief.clone()))? || told.is_none()
            {
                peer.wire.send(&Line::Listed)?;
            }
        }
        receipts.iter().try_for_each(|receipt| peer.wire.send(receipt))?;
        for (id, json) in connection.pending.take(&self.store, &self.route.link.host)? {
            let until = shifted(os::now() + REQUEST_LIFE, -peer.offset());
            peer.wire.send(&Line::Request { id, until, json })?;
        }
        Ok(())
    }

    fn save(&mut self) -> Result<()> {
        if self.unsaved.take().is_none() {
            return Ok(());
        }
        let rows = hosts::Rows {
            version: Version,
            rows: self.report.rows.clone(),
            journal: self.journal.clone(),
        };
        hosts::save(&self.store, &self.route.link.host, &rows)
    }
}
