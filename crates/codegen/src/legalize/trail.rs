//! Notes the parts of the values that debug records mention. It makes no node, so the code stays as it would be.

use tinsmith_ir as ir;
use tinsmith_mir::trail::{Holder, Part, Place, Trail};

use super::Legalizer;

impl Legalizer<'_> {
    pub fn start_trail(&mut self) {
        let body = self.body;
        let mut values: Vec<ir::Value> = Vec::new();
        for record in body.all_insts().flat_map(|inst| body.debug_records(inst)) {
            values.extend(record.values.iter().copied().chain(record.assignment.as_ref().and_then(|it| it.1)));
        }
        values.sort_unstable();
        values.dedup();

        let mut trail = Trail::default();
        for value in values.into_iter().filter(|&value| body.ty(value).is_scalar()) {
            let (width, count) =
                (self.capabilities.width_of(body.ty(value)), self.capabilities.parts(body.ty(value)).1);
            let part = |bits, holder| Part { value: value.as_u32(), bits, holder };
            if let Some(constant) = body.to_constant(value) {
                let bits =
                    constant.as_int().or(constant.is_zero().then_some(0)).or_else(|| match constant.as_words()? {
                        &[only] => Some(only),
                        _ => None,
                    });
                trail.parts.extend(bits.map(|bits| part(width, Holder::Fixed(Place::Constant(bits)))));
            } else if let Some((first, _)) = self.places[value] {
                let mut left = width;
                for &node in &self.parts[first as usize..][..count as usize] {
                    let bits = left.min(self.lir.ty(node).bits());
                    left -= bits;
                    self.lir.followed.push((trail.parts.len(), node));
                    trail.parts.push(part(bits, Holder::Nothing));
                }
            }
        }
        self.lir.machine.trail = Some(Box::new(trail));
    }
}
