//! What both ends of a link do: heartbeats, names and mail.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use chrono::TimeDelta;

use super::line::Line;
use super::mail::{Contents, Incoming, Outgoing};
use super::wire::{BEAT, Pokes, Wire};
use crate::error::Result;
use crate::model::host::{Card, MOST_AGENTS, Names};
use crate::model::{AgentId, Link, Time};
use crate::os;
use crate::store::{Store, doorbell, hosts};

/// A delay only ever makes the other clock look behind, so the best of so many beats counts.
const BEATS_KEPT: usize = 3;
/// A far host that has not read this much of what it asked for never will.
const MOST_UNSENT: usize = 16 << 20;
/// Each change has the monitor run a round, so it counts as this many bytes.
const COST_OF_CHANGE: usize = 64 << 10;

/// The agents that one end tells the other of, each with its row or its state.
pub type Roll<T> = BTreeMap<AgentId, (Card, Option<T>)>;

pub struct Peer {
    store: Store,
    pub wire: Wire,
    /// As far as they have come on this connection, and whether they are all there.
    names: Names,
    is_listed: bool,
    are_names_saved: bool,
    outgoing: Outgoing,
    incoming: Incoming,
    contents: Option<Contents>,
    offsets: VecDeque<TimeDelta>,
    beaten: Option<Instant>,
}

pub struct Heard {
    pub lines: Vec<Line>,
    /// There was a poke, or it is time to look in case one was lost.
    pub is_due: bool,
}

impl Peer {
    pub fn new(store: &Store, wire: Wire, link: Link) -> Self {
        let (outgoing, incoming, offsets) = Default::default();
        Self {
            store: store.clone(),
            wire,
            names: Names::new(link),
            is_listed: false,
            are_names_saved: false,
            outgoing,
            incoming,
            contents: None,
            offsets,
            beaten: None,
        }
    }

    pub fn names(&self) -> &Names {
        &self.names
    }

    /// Whether all the other end's agents have come. No mail moves until then.
    pub fn is_listed(&self) -> bool {
        self.is_listed
    }

    /// About how many bytes of mail have been stored since the last call.
    pub fn take_stored(&mut self) -> usize {
        std::mem::take(&mut self.incoming.stored)
    }

    /// What to add to a time of the other clock.
    pub fn offset(&self) -> TimeDelta {
        self.offsets.iter().min().copied().unwrap_or_default()
    }

    pub fn hear_time(&mut self, theirs: Time) {
        self.offsets.push_front(os::now() - theirs);
        self.offsets.truncate(BEATS_KEPT);
    }

    pub fn wait(&mut self, pokes: &Pokes) -> Result<Heard> {
        self.contents = None;
        let is_time = self.beaten.is_none_or(|at| at.elapsed() >= BEAT);
        if is_time {
            self.beaten = Some(Instant::now());
            self.wire.send(&Line::Beat(os::now()))?;
        }
        self.outgoing.offer(&self.store, &self.names, &mut self.wire)?;
        if !self.names.link.dials_us && self.wire.unsent() > MOST_UNSENT {
            return Err(failed!("it does not read what it is sent"));
        }
        let left = self
            .beaten
            .filter(|_| !is_time)
            .map_or(Duration::ZERO, |at| BEAT.saturating_sub(at.elapsed()));
        let heard = self.wire.wait(pokes, left)?;
        let lines = heard.lines.iter().map(|line| Line::parse(line)).collect::<Result<_>>()?;
        Ok(Heard { lines, is_due: heard.was_poked || is_time })
    }

    /// Deals with a line, and gives back one that this end has more to do with.
    pub fn take(&mut self, line: Line) -> Result<Option<Line>> {
        let (store, offset) = (&self.store, self.offset());
        match line {
            Line::Beat(theirs) => self.hear_time(theirs),
            Line::Card(card) => {
                let name = card.name.clone();
                if !self.names.add(card) {
                    return Err(failed!("it claims to have an agent named {name}"));
                }
                if !self.names.link.dials_us && self.names.cards.len() > MOST_AGENTS + 1 {
                    return Err(failed!("it has more than the limit of 2,000 agents"));
                }
                self.are_names_saved = false;
            }
            Line::Gone(id) if id != AgentId::ADMIN => {
                self.names.cards.remove(&self.names.link.id_here(id));
                self.are_names_saved = false;
                return Ok(Some(line));
            }
            Line::Listed => {
                self.wire.charge(COST_OF_CHANGE);
                self.save_names()?;
                return Ok(Some(line));
            }
            Line::Mail(message) if self.is_listed => {
                let contents = match &mut self.contents {
                    Some(contents) => contents,
                    none => none.insert(Contents::read(store)?),
                };
                let id = message.id;
                let state = self.incoming.take(store, &self.names, contents, *message, offset)?;
                self.wire.send(&Line::Receipt { id, state })?;
            }
            Line::Receipt { id, state } => {
                self.outgoing.take_receipt(store, &self.names.link, id, state)?
            }
            Line::Withdraw(id) => self.incoming.withdraw(store, id)?,
            other => return Ok(Some(other)),
        }
        Ok(None)
    }

    fn save_names(&mut self) -> Result<()> {
        let (store, host) = (&self.store, &self.names.link.host);
        if !self.are_names_saved && hosts::read(store, host)?.as_ref() != Some(&self.names) {
            hosts::save(store, host, &self.names)?;
            doorbell::ring_for_names(store);
        }
        (self.is_listed, self.are_names_saved, self.contents) = (true, true, None);
        Ok(())
    }

    /// A state folder that has been deleted may have held mail, which only a new connection offers again.
    pub fn check_store(&self) -> Result<()> {
        match self.is_listed && !hosts::has::<Names>(&self.store, &self.names.link.host) {
            true => Err(failed!("the state folder has been deleted")),
            false => Ok(()),
        }
    }

    /// Sends what differs between two rolls, and says whether anything did.
    pub fn send_changes<T: PartialEq>(
        &mut self,
        old: &Roll<T>,
        new: &Roll<T>,
        line: impl Fn(&T) -> Line,
    ) -> Result<bool> {
        let before = self.wire.unsent();
        let is_ours = |card: &Card| self.names.for_them(card).is_some();
        for (&id, _) in old.iter().filter(|(id, (card, _))| !new.contains_key(id) && is_ours(card))
        {
            self.wire.send(&Line::Gone(id))?;
        }
        for (id, (card, state)) in new.iter().filter(|&(id, now)| old.get(id) != Some(now)) {
            let Some(theirs) = self.names.for_them(card) else { continue };
            if old.get(id).is_none_or(|(known, _)| known != card) {
                self.wire.send(&Line::Card(theirs))?;
            }
            state.iter().try_for_each(|state| self.wire.send(&line(state)))?;
        }
        Ok(self.wire.unsent() > before)
    }

    /// Finds the mail to offer, which goes during the next wait. Returns the receipts that are owed.
    pub fn look(&mut self) -> Result<Vec<Line>> {
        if !self.is_listed {
            return Ok(Vec::new());
        }
        self.outgoing.look(&self.store, &self.names, &mut self.wire)?;
        self.incoming.receipts(&self.store)
    }
}
