//! A list with headings, whose selection stays on its item while the rows move.

pub enum Entry<K, T> {
    Heading { title: String, note: String },
    Item(K, T),
}

pub struct List<K, T> {
    entries: Vec<Entry<K, T>>,
    selected: Option<K>,
    position: usize,
    /// The first row on the screen.
    top: usize,
}

impl<K: Copy, T> Entry<K, T> {
    pub fn key(&self) -> Option<K> {
        if let Self::Item(key, _) = self { Some(*key) } else { None }
    }
}

impl<K: Copy + PartialEq, T> List<K, T> {
    pub fn new(selected: Option<K>) -> Self {
        Self { entries: Vec::new(), selected, position: 0, top: 0 }
    }

    pub fn entries(&self) -> &[Entry<K, T>] {
        &self.entries
    }

    pub fn position(&self) -> Option<usize> {
        self.selected().map(|_| self.position)
    }

    pub fn selected(&self) -> Option<&T> {
        if let Entry::Item(_, item) = self.entries.get(self.position)? { Some(item) } else { None }
    }

    /// The selection stays on the same key, and if that has gone, at the same place.
    pub fn replace(&mut self, entries: Vec<Entry<K, T>>) {
        self.entries = entries;
        self.go_to(self.selected.and_then(|key| self.find(key)).unwrap_or(self.position));
    }

    pub fn select(&mut self, key: K) {
        self.go_to(self.find(key).unwrap_or(self.position));
    }

    fn find(&self, key: K) -> Option<usize> {
        self.entries.iter().position(|entry| entry.key() == Some(key))
    }

    fn go_to(&mut self, position: usize) {
        let rows =
            || self.entries.iter().map(Entry::key).enumerate().filter(|(_, key)| key.is_some());
        if let Some((at, key)) = rows().find(|(at, _)| *at >= position).or(rows().next_back()) {
            (self.position, self.selected) = (at, key);
        }
    }

    pub fn step(&mut self, by: isize) {
        let target = self.position.saturating_add_signed(by);
        let above = || self.entries.iter().take(target + 1).rposition(|e| e.key().is_some());
        self.go_to(if by < 0 { above().unwrap_or(0) } else { target });
    }

    /// Scrolls as little as it takes to show the selection and the row on each side of it.
    pub fn scroll(&mut self, height: usize) -> usize {
        let margin = usize::from(height > 2);
        let lowest = (self.position + 1 + margin).saturating_sub(height);
        self.top = self.top.min(self.position.saturating_sub(margin)).max(lowest);
        self.top = self.top.min(self.entries.len().saturating_sub(height));
        self.top
    }

    /// Selects a row of the screen. True if it was selected already.
    pub fn click(&mut self, row: usize) -> bool {
        let (before, target) = (self.position(), self.top + row);
        if target < self.entries.len() {
            self.go_to(target);
        }
        before == Some(target)
    }
}
