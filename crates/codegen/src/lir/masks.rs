//! Keeps masks out of each other's way, since one register holds them all.
//!
//! A mask moves down to its first user. One that is made from a word is made again wherever another has come between.

use cranelift_entity::EntitySet;
use smallvec::SmallVec;
use tinsmith_ir::Block;

use super::{Function, Op, Ty, Value};

/// Runs the pass on `function`.
pub fn place_masks(function: &mut Function) {
    if !function.has_vectors() || function.capabilities.vectors.is_none_or(|unit| !unit.has_masks) {
        return;
    }
    let (structure, mut waiting) = (function.structure(), EntitySet::new());
    for index in 0..function.machine.layout.len() {
        let block = function.machine.layout[index];
        let insts = std::mem::take(&mut function.blocks[block].insts);
        let makes_masks = insts.iter().any(|&value| function.ty(value) == Ty::Mask);
        // A loop that has just one mask keeps it from before.
        let is_kept = !makes_masks && structure.loops.innermost(block).is_some();
        let mut placer = Placer { function, block, waiting: &mut waiting, current: None, is_kept, order: Vec::new() };
        for (position, &value) in insts.iter().enumerate() {
            if matches!(placer.function.op(value), Op::Phi) {
                placer.order.push(value);
                continue;
            } else if position + 1 == insts.len() {
                insts.iter().for_each(|&earlier| placer.release(earlier));
            }
            if placer.function.ty(value) == Ty::Mask && placer.function.op(value).is_pure() {
                // A mask that feeds this one stays where it is, so that no chain of them waits.
                SmallVec::<[Value; 6]>::from_slice(placer.function.args(value))
                    .into_iter()
                    .for_each(|arg| placer.release(arg));
                placer.waiting.insert(value);
            } else {
                placer.place(value);
            }
        }
        function.blocks[block].insts = placer.order;
    }
    function.remove_dead_code();
}

struct Placer<'a> {
    function: &'a mut Function,
    block: Block,
    waiting: &'a mut EntitySet<Value>,
    /// The mask that is in the register: the value that it was at first, and the one that stands for it.
    current: Option<(Value, Value)>,
    is_kept: bool,
    order: Vec<Value>,
}

impl Placer<'_> {
    fn release(&mut self, value: Value) {
        if self.waiting.remove(value) {
            self.place(value);
        }
    }

    fn place(&mut self, value: Value) {
        for index in 0..self.function.args(value).len() {
            let mask = self.function.arg(value, index);
            if self.function.ty(mask) == Ty::Mask {
                self.function.args_mut(value)[index] = self.at_hand(mask);
            }
        }
        self.order.push(value);
        if self.function.ty(value) == Ty::Mask {
            self.current = Some((value, value));
        }
    }

    /// `mask`, or a copy of it, for a user that comes next.
    fn at_hand(&mut self, mask: Value) -> Value {
        self.release(mask);
        let (op, args) = (self.function.op(mask), SmallVec::<[Value; 2]>::from_slice(self.function.args(mask)));
        let is_cheap = op.is_pure() && args.len() == 1 && self.function.ty(args[0]) == Ty::I32;
        let own = match self.current {
            Some((first, own)) if first == mask => own,
            None if self.is_kept => mask,
            _ if is_cheap => {
                let copy = self.function.create(op, Ty::Mask, &args);
                (self.function.nodes[copy].block, self.function.nodes[copy].origin) =
                    (self.block.into(), self.function.origin(mask));
                self.order.push(copy);
                copy
            }
            _ => mask,
        };
        self.current = Some((mask, own));
        own
    }
}
