//! The frame of a pass that replaces single nodes, such as a target's own idioms.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use smallvec::SmallVec;

use super::build::Numbering;
use super::{Function, Op, Ty, Unary, Value};

impl Function {
    /// The word with the bits of `float`, for its one user. A load just gets another type.
    pub fn bits_of_float(&mut self, float: Value) -> Value {
        if matches!(self.op(float), Op::Load(_)) && self.use_count(float) == 1 {
            self.nodes[float].ty = Ty::I32;
            return float;
        }
        self.unary(Unary::Bitcast, Ty::I32, float)
    }

    /// Offers each node to `replace`, in order, with its arguments already replaced. That may append nodes and return one
    /// that is equal. Use counts stay near enough to steer by: a replacement gets those of the node that it replaces.
    pub fn rewrite(&mut self, mut replace: impl FnMut(&mut Self, Value) -> Option<Value>) {
        let mut replacements = SecondaryMap::<Value, PackedOption<Value>>::new();
        self.cursor.numbering = Some(Numbering { structure: self.structure(), latest: Default::default() });
        let replace_args = |function: &mut Self, replacements: &SecondaryMap<Value, PackedOption<Value>>, value| {
            function.args_mut(value).iter_mut().for_each(|arg| *arg = replacements[*arg].expand().unwrap_or(*arg));
        };
        for index in 0..self.machine.layout.len() {
            let block = self.machine.layout[index];
            self.cursor.block = block;
            for value in std::mem::take(&mut self.blocks[block].insts) {
                self.cursor.origin = self.origin(value);
                if !matches!(self.op(value), Op::Phi) {
                    replace_args(self, &replacements, value);
                }
                let Some(new) = replace(self, value) else {
                    self.blocks[block].insts.push(value);
                    continue;
                };
                self.uses[new] += self.uses[value];
                replacements[value] = new.into();
            }
        }
        self.cursor.numbering = None;
        for index in 0..self.machine.layout.len() {
            for phi in self.phis(self.machine.layout[index]).collect::<SmallVec<[Value; 8]>>() {
                replace_args(self, &replacements, phi);
            }
        }
        self.followed.iter_mut().for_each(|(_, value)| *value = replacements[*value].expand().unwrap_or(*value));
        self.remove_dead_code();
    }
}
