//! Notes the parts of the values that debug records mention. It makes no node, so the code stays as it would be.

use cranelift_entity::EntitySet;
use tinsmith_ir::known_bits::low_bits;
use tinsmith_ir::{self as ir, Term};
use tinsmith_mir::trail::{Holder, Part, Place, Trail};

use super::Legalizer;
use crate::dwarf::DEEPEST_FORMULA;
use crate::lir::Op;

impl Legalizer<'_> {
    pub fn start_trail(&mut self) {
        let body = self.body;
        let mut values: Vec<ir::Value> = Vec::new();
        for record in body.all_insts().flat_map(|inst| body.debug_records(inst)) {
            values.extend(record.values.iter().copied().chain(record.assignment.as_ref().and_then(|it| it.1)));
        }
        values.sort_unstable();
        values.dedup();
        // A value that ends up nowhere may be computed from its operands.
        let (mut seen, mut start) = (EntitySet::new(), 0);
        seen.extend(values.iter().copied());
        // A phi may carry a variable without a record that says so.
        for phi in body.blocks().flat_map(|block| body.phis(block)) {
            values.extend(
                (body.operands(phi).iter().any(|&input| seen.contains(input)) && seen.insert(phi)).then_some(phi),
            );
        }
        for _ in 0..DEEPEST_FORMULA {
            for index in std::mem::replace(&mut start, values.len())..values.len() {
                let terms = body.formula(&self.module.types, values[index]).into_iter().flatten();
                let operands =
                    terms.filter_map(|term| if let Term::Value(operand) = term { Some(operand) } else { None });
                values.extend(operands.filter(|&operand| seen.insert(operand)));
            }
        }
        values.sort_unstable();

        let mut trail = Trail::default();
        for value in values.into_iter().filter(|&value| body.ty(value).is_scalar()) {
            let (width, count) =
                (self.capabilities.width_of(body.ty(value)), self.capabilities.parts(body.ty(value)).1);
            let part = |bits, holder| Part { value: value.as_u32(), bits, holder, arrival: None };
            if let Some(constant) = body.to_constant(value) {
                let bits =
                    constant.as_int().or(constant.is_zero().then_some(0)).or_else(|| match constant.as_words()? {
                        &[only] => Some(only),
                        _ => None,
                    });
                let address = || match constant.as_address(&self.module.types)? {
                    (Some(global), offset) => Some(Place::Global(global, offset.try_into().ok()?)),
                    (None, number) => Some(Place::Constant(number as u64 & low_bits(width))),
                };
                let place = bits.map(Place::Constant).or_else(address);
                trail.parts.extend(place.map(|place| part(width, Holder::Fixed(place))));
            } else if let Some((first, _)) = self.places[value] {
                let mut left = width;
                for &node in &self.parts[first as usize..][..count as usize] {
                    let bits = left.min(self.lir.ty(node).bits());
                    left -= bits;
                    self.lir.followed.push((trail.parts.len(), node));
                    let arrival = match self.lir.op(node) {
                        Op::Param(register) if self.lir.block_of(node) == Some(self.lir.machine.entry()) => {
                            Some(register)
                        }
                        _ => None,
                    };
                    trail.parts.push(Part { arrival, ..part(bits, Holder::Nothing) });
                }
            }
        }
        self.lir.machine.trail = Some(Box::new(trail));
    }
}
