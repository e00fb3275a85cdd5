//! A selection that stays on its row while the rows of a list move.

/// A row without a key is a heading.
pub struct Cursor<K> {
    keys: Vec<Option<K>>,
    selected: Option<K>,
    position: usize,
    /// The first row on the screen.
    top: usize,
}

impl<K: Copy + PartialEq> Cursor<K> {
    pub fn on(selected: Option<K>) -> Self {
        Self { keys: Vec::new(), selected, position: 0, top: 0 }
    }

    pub fn position(&self) -> Option<usize> {
        self.keys.get(self.position)?.map(|_| self.position)
    }

    /// Stays on the same key, and if that has gone, at the same place.
    pub fn follow(&mut self, keys: Vec<Option<K>>) {
        let same = keys.iter().position(|key| key.is_some() && *key == self.selected);
        self.keys = keys;
        self.go_to(same.unwrap_or(self.position));
    }

    pub fn select(&mut self, key: K) {
        if let Some(position) = self.keys.iter().position(|own| *own == Some(key)) {
            self.go_to(position);
        }
    }

    pub fn go_to(&mut self, position: usize) {
        let rows = || self.keys.iter().enumerate().filter(|(_, key)| key.is_some());
        if let Some((at, key)) = rows().find(|(at, _)| *at >= position).or(rows().next_back()) {
            (self.position, self.selected) = (at, *key);
        }
    }

    pub fn step(&mut self, by: isize) {
        let target = self.position.saturating_add_signed(by);
        let above = || self.keys.iter().take(target + 1).rposition(Option::is_some);
        self.go_to(if by < 0 { above().unwrap_or(0) } else { target });
    }

    /// Scrolls as little as it takes to show the selection and the row on each side of it.
    pub fn scroll(&mut self, height: usize) -> usize {
        let margin = usize::from(height > 2);
        let lowest = (self.position + 1 + margin).saturating_sub(height);
        self.top = self.top.min(self.position.saturating_sub(margin)).max(lowest);
        self.top = self.top.min(self.keys.len().saturating_sub(height));
        self.top
    }

    /// Selects a row of the screen. True if it was selected already.
    pub fn click(&mut self, row: usize) -> bool {
        let (before, target) = (self.position(), self.top + row);
        if target < self.keys.len() {
            self.go_to(target);
        }
        before == Some(target)
    }
}
