use rpds::RedBlackTreeMapSync;

/// How often each value is present, so that a rule's field need not go through all of a work item's parts.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Tally<T: Ord>(RedBlackTreeMapSync<T, usize>);

impl<T: Ord> Default for Tally<T> {
    fn default() -> Self {
        Self(RedBlackTreeMapSync::default())
    }
}

impl<T: Ord + Copy> Tally<T> {
    pub fn replace(&mut self, old: Option<T>, new: Option<T>) {
        if old == new {
            return;
        }
        if let Some(old) = old {
            match self.count(old) {
                0 | 1 => drop(self.0.remove_mut(&old)),
                count => self.0.insert_mut(old, count - 1),
            }
        }
        if let Some(new) = new {
            self.0.insert_mut(new, self.count(new) + 1);
        }
    }

    pub fn count(&self, value: T) -> usize {
        self.0.get(&value).copied().unwrap_or(0)
    }

    pub fn least(&self) -> Option<T> {
        self.0.first().map(|(value, _)| *value)
    }
}
