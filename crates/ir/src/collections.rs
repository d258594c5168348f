//! Dense containers that analyses at every level share.

use std::ops::{Index, Range};

use cranelift_entity::{EntityRef, SecondaryMap};

/// A map that already has room for `count` keys. One that only has the capacity still grows a key at a time.
pub fn sized<K: EntityRef, V: Clone + Default>(count: usize) -> SecondaryMap<K, V> {
    let mut map = SecondaryMap::new();
    map.resize(count);
    map
}

/// Numbered groups of items in one allocation.
#[derive(Clone, Debug)]
pub struct Grouped<T> {
    /// Where each group starts, and then where the last one ends.
    bounds: Vec<u32>,
    items: Vec<T>,
}

impl<T> Default for Grouped<T> {
    fn default() -> Self {
        Self { bounds: vec![0], items: Vec::new() }
    }
}

impl<T> Grouped<T> {
    /// No groups.
    pub fn new() -> Self {
        Self::default()
    }

    /// No groups, but room for so many and their items.
    pub fn with_capacity(groups: usize, items: usize) -> Self {
        let mut bounds = Vec::with_capacity(groups + 1);
        bounds.push(0);
        Self { bounds, items: Vec::with_capacity(items) }
    }

    /// Sorts `pairs` into `count` groups by their first members, keeping their order within each group.
    pub fn from_pairs(count: usize, pairs: &[(u32, T)]) -> Self
    where
        T: Copy,
    {
        let mut bounds = vec![0; count + 2];
        for &(group, _) in pairs {
            bounds[group as usize + 2] += 1;
        }
        for group in 2..bounds.len() {
            bounds[group] += bounds[group - 1];
        }
        let mut items = pairs.first().map_or_else(Vec::new, |&(_, filler)| vec![filler; pairs.len()]);
        for &(group, item) in pairs {
            let next = &mut bounds[group as usize + 1];
            items[*next as usize] = item;
            *next += 1;
        }
        bounds.pop();
        Self { bounds, items }
    }

    /// Appends a group.
    #[inline]
    pub fn push_group(&mut self, items: impl IntoIterator<Item = T>) {
        self.items.extend(items);
        self.bounds.push(self.items.len() as u32);
    }

    /// Where `group` lies in [`items`](Self::items).
    #[inline]
    pub fn range(&self, group: usize) -> Range<usize> {
        self.bounds[group] as usize..self.bounds[group + 1] as usize
    }

    /// The items of every group, in order.
    #[inline]
    pub fn items(&self) -> &[T] {
        &self.items
    }

    /// The items of every group, in order.
    pub fn items_mut(&mut self) -> &mut [T] {
        &mut self.items
    }
}

impl<T> Index<usize> for Grouped<T> {
    type Output = [T];
    #[inline]
    fn index(&self, group: usize) -> &[T] {
        &self.items[self.range(group)]
    }
}

/// A partition of `0..count` into sets that only ever merge.
#[derive(Clone, Debug)]
pub struct UnionFind {
    parents: Vec<u32>,
}

impl UnionFind {
    /// Every number in a set of its own.
    pub fn new(count: usize) -> Self {
        Self { parents: (0..count as u32).collect() }
    }

    /// The smallest member of the set of `member`.
    #[inline]
    pub fn find(&mut self, mut member: usize) -> usize {
        while self.parents[member] as usize != member {
            self.parents[member] = self.parents[self.parents[member] as usize];
            member = self.parents[member] as usize;
        }
        member
    }

    /// Merges the sets of `a` and `b`, and returns the smallest member.
    pub fn union(&mut self, a: usize, b: usize) -> usize {
        let (a, b) = (self.find(a), self.find(b));
        self.parents[a.max(b)] = a.min(b) as u32;
        a.min(b)
    }
}

/// An index of `wanted` in `list`. The search starts at `hint` and wraps round, so a good hint makes it take constant
/// time and a stale one does no harm.
#[inline]
pub fn position_near<T: PartialEq>(list: &[T], hint: usize, wanted: T) -> Option<usize> {
    let (before, after) = list.split_at(if hint < list.len() { hint } else { 0 });
    let find = |part: &[T]| part.iter().position(|item| *item == wanted);
    find(after).map(|index| before.len() + index).or_else(|| find(before))
}
