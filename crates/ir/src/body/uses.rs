//! Use lists, kept only after [`Body::track_uses`].
//!
//! Every slot of the operand pool has a link beside it, and the links of one value form a doubly linked list, so
//! changing an operand takes constant time. Debug records are not uses: they never keep a value alive.

use cranelift_entity::EntityRef;

use super::{Body, Span, Value};

const END: u32 = u32::MAX;

#[derive(Clone, Copy, Debug)]
struct Link {
    user: Value,
    previous: u32,
    next: u32,
}

#[derive(Clone, Debug, Default)]
pub(super) struct UseLists {
    /// By value: its first slot.
    heads: Vec<u32>,
    /// By operand slot.
    links: Vec<Link>,
}

/// One operand of one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Use {
    /// The instruction that has the operand.
    pub user: Value,
    /// The position among the user's operands.
    pub index: usize,
}

impl Body {
    /// Starts keeping use lists, which the other methods of this group need. Does nothing the second time.
    pub fn track_uses(&mut self) {
        if self.uses.is_none() {
            let (heads, links) =
                (Vec::with_capacity(self.nodes.len() * 5 / 4), Vec::with_capacity(self.operand_pool.capacity()));
            self.uses = Some(UseLists { heads, links });
            for value in self.nodes.keys() {
                self.link_uses(value, self.nodes[value].operands);
                self.note_inputs(value, 0..usize::MAX);
            }
        }
    }

    /// Whether use lists are kept.
    pub fn tracks_uses(&self) -> bool {
        self.uses.is_some()
    }

    #[inline]
    pub(super) fn link_uses(&mut self, user: Value, slots: Span) {
        let Some(lists) = &mut self.uses else { return };
        if lists.heads.len() < self.nodes.len() || lists.links.len() < self.operand_pool.len() {
            lists.heads.resize(self.nodes.len(), END);
            lists.links.resize(self.operand_pool.len(), Link { user, previous: END, next: END });
        }
        for slot in slots.range() {
            let next = std::mem::replace(&mut lists.heads[self.operand_pool[slot].index()], slot as u32);
            lists.links[slot] = Link { user, previous: END, next };
            if next != END {
                lists.links[next as usize].previous = slot as u32;
            }
        }
    }

    #[inline]
    pub(super) fn unlink_uses(&mut self, slots: Span) {
        let Some(lists) = &mut self.uses else { return };
        for slot in slots.range() {
            let Link { previous, next, .. } = lists.links[slot];
            match previous {
                END => lists.heads[self.operand_pool[slot].index()] = next,
                _ => lists.links[previous as usize].next = next,
            }
            if next != END {
                lists.links[next as usize].previous = previous;
            }
        }
    }

    #[inline]
    fn use_slots(&self, value: Value) -> impl Iterator<Item = (Value, u32)> {
        let lists = self.uses.as_ref().expect("`track_uses` was called");
        let mut cursor = lists.heads[value.index()];
        std::iter::from_fn(move || {
            let link = lists.links.get(cursor as usize)?;
            Some((link.user, std::mem::replace(&mut cursor, link.next)))
        })
    }

    /// Every operand that is `value`.
    #[inline]
    pub fn uses(&self, value: Value) -> impl Iterator<Item = Use> {
        self.use_slots(value).map(|(user, slot)| Use { user, index: (slot - self.nodes[user].operands.start) as usize })
    }

    /// The instructions that use `value`, once for each use.
    #[inline]
    pub fn users(&self, value: Value) -> impl Iterator<Item = Value> {
        self.use_slots(value).map(|(user, _)| user)
    }

    /// Whether nothing uses `value`.
    #[inline]
    pub fn is_unused(&self, value: Value) -> bool {
        self.use_slots(value).next().is_none()
    }

    /// Whether exactly one operand is `value`.
    #[inline]
    pub fn has_one_use(&self, value: Value) -> bool {
        self.use_slots(value).take(2).count() == 1
    }

    /// Makes every user of the instruction or argument `old`, and every debug record of it, refer to `new`.
    pub fn replace_uses(&mut self, old: Value, new: Value) {
        if old == new {
            return;
        }
        loop {
            let Some(Use { user, index }) = self.uses(old).next() else { break };
            self.set_operand(user, index, new);
        }
        self.replace_in_debug_records(old, new);
    }

    /// Replaces the uses of `inst` with `new`, and deletes it.
    pub fn replace(&mut self, inst: Value, new: Value) {
        self.replace_uses(inst, new);
        self.remove(inst);
    }
}
