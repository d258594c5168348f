//! Moves a body into another module.

use super::{Body, Op};
use crate::{Position, Remap};

impl Body {
    /// Translates every id of the module that the body holds. Its source positions are dropped.
    pub fn remap(&mut self, map: &mut impl Remap) {
        for node in self.nodes.values_mut() {
            node.ty = map.ty(node.ty);
            match &mut node.op {
                Op::Gep(ty) | Op::Alloca(ty, _) => *ty = map.ty(*ty),
                Op::Global(id) => node.op = map.global(*id).map_or(Op::Poison, Op::Global),
                _ => {}
            }
        }
        for place in self.places.values_mut() {
            place.position = Position::UNKNOWN;
            place.debug_location = place.debug_location.map(|id| map.metadata_id(id)).into();
        }
        for (info, _) in &mut self.calls {
            info.function_type = map.ty(info.function_type);
        }
        self.attribute_pool.iter_mut().for_each(|set| map.attributes(set));
        self.constants.iter_mut().for_each(|constant| map.constant(constant));
        self.annotations.remap(map);

        // Both tables are keyed by the old ids.
        self.large_constants.clear();
        self.small_constants.clear();
        for (value, node) in self.nodes.iter().filter(|(_, node)| node.op.is_constant()) {
            match node.op {
                Op::Constant(index) => self.large_constants.insert(self.constants[index as usize].clone(), value),
                op => self.small_constants.insert(super::constant_key(op, node.ty), value),
            };
        }
    }
}
