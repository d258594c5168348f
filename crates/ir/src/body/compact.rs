//! Renumbers a body that editing has left full of holes, which makes every later walk of it faster.

use cranelift_entity::packed_option::PackedOption;

use super::{Body, Place, Value};
use crate::collections::sized;
use crate::{Block, Type};

impl Body {
    /// Whether so much has been removed that [`compact`](Self::compact) would pay.
    pub fn is_sparse(&self) -> bool {
        const MINIMUM: usize = 64;
        self.removed_count as usize > MINIMUM + self.value_count() / 3
    }

    /// Renumbers values and blocks in the body's order, and frees what was removed. All earlier ids become invalid.
    pub fn compact(&mut self) {
        let params: Vec<Type> = self.arguments().map(|argument| self.ty(argument)).collect();
        let mut new =
            Body::with_capacity(&params, self.value_count().saturating_sub(self.removed_count as usize) * 2 / 3);
        let mut values = sized::<Value, PackedOption<Value>>(self.value_count());
        let mut blocks = sized::<Block, PackedOption<Block>>(self.block_count());
        self.arguments().for_each(|argument| values[argument] = argument.into());
        for block in self.blocks() {
            let home = new.add_block();
            blocks[block] = home.into();
            for inst in self.insts(block) {
                let op = new.copy_op(Some(self), inst);
                let copy = new.create(op, self.ty(inst), self.operands(inst));
                new.set_flags(copy, self.flags(inst));
                new.places[copy] = Place { block: None.into(), ..self.places[inst] };
                new.append(home, copy);
                values[inst] = copy.into();
            }
        }

        let mut annotations = std::mem::take(&mut self.annotations);
        annotations.rename(|value| values[value].expand(), |block| blocks[block].expand());
        // Only debug records can still mention an instruction that was removed.
        let mut translate = |new: &mut Body, value: Value| {
            let created = || {
                self.to_constant(value)
                    .map(|constant| new.constant(constant))
                    .unwrap_or_else(|| new.poison(self.ty(value)))
            };
            values[value] = values[value].expand().unwrap_or_else(created).into();
            values[value].unwrap()
        };
        for slot in 0..new.operand_pool.len() {
            let operand = new.operand_pool[slot];
            new.operand_pool[slot] = translate(&mut new, operand);
        }
        annotations.recorded_values().for_each(|value| *value = translate(&mut new, *value));
        new.labels.clone_from(&self.labels);
        new.block_pool
            .iter_mut()
            .chain(&mut new.labels)
            .for_each(|block| *block = blocks[*block].expect("a block of the body"));
        new.annotations = annotations;
        if self.uses.is_some() {
            new.track_uses();
        }
        *self = new;
    }
}
