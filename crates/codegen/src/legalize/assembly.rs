//! Inline assembly with an empty template, which programs use as a barrier to the optimiser.
//!
//! Such a statement moves no data: an output that shares a place with an input is that input, unknown to every pass.

use tinsmith_ir::{self as ir, Access, Call, InlineAsm, Type, TypeAttr};

use super::values::Parts;
use super::{Legalizer, Result};
use crate::Unsupported;
use crate::lir::{Op, Special, Ty};

struct Output<'a> {
    ty: Type,
    /// The codes of its constraint, such as `r` or `{r0}`.
    codes: &'a str,
    /// The argument that points to it, unless it is a result of the call.
    pointer: Option<ir::Value>,
    input: Option<ir::Value>,
}

impl Legalizer<'_> {
    pub fn inline_assembly(&mut self, inst: ir::Value, assembly: &InlineAsm, call: &Call<'_>) -> Result<Parts> {
        if !assembly.template.trim().is_empty() {
            return Unsupported::error("inline assembly");
        }
        let (types, result) = (&self.module.types, self.body.ty(inst));
        let mut results =
            (0..).map_while(|index| if result.is_struct() { types.member(result, index) } else { Some(result) });
        let mut arguments = call.args.iter().copied().enumerate();
        let mut outputs: Vec<Output<'_>> = Vec::new();
        for constraint in
            assembly.constraints.split(',').filter(|constraint| !constraint.is_empty() && !constraint.starts_with('~'))
        {
            let codes = constraint.trim_start_matches(['=', '&', '*', '%']);
            let is_indirect = constraint[..constraint.len() - codes.len()].contains('*');
            let argument = (is_indirect || !constraint.starts_with('=')).then(|| arguments.next()).flatten();
            if constraint.starts_with('=') {
                let ty = argument
                    .map_or_else(|| results.next(), |(index, _)| call.arg(index).type_of(TypeAttr::ElementType));
                outputs.push(Output {
                    ty: ty.unwrap_or(Type::VOID),
                    codes,
                    pointer: argument.map(|(_, pointer)| pointer),
                    input: None,
                });
            } else if !is_indirect {
                let same_register =
                    || outputs.iter().position(|output| codes.starts_with('{') && output.codes == codes);
                let tied = codes.split('|').next().and_then(|first| first.parse().ok()).or_else(same_register);
                if let Some(output) = tied.and_then(|index: usize| outputs.get_mut(index)) {
                    output.input = argument.map(|(_, value)| value);
                }
            }
        }

        self.lir.append(Op::Special(Special::Barrier), Ty::None, &[]);
        let mut parts = Parts::new();
        for output in outputs.iter().filter(|output| output.pointer.is_none() || output.input.is_some()) {
            let inputs = output.input.map(|input| self.parts_of(input)).transpose()?.unwrap_or_default();
            let mut own = Parts::new();
            for (index, ty) in self.part_types(output.ty)?.into_iter().enumerate() {
                let input = inputs
                    .get(index)
                    .copied()
                    .filter(|&input| self.lir.ty(input) == ty)
                    .unwrap_or_else(|| self.lir.literal(ty, 0));
                own.push(self.lir.append(Op::Special(Special::Barrier), ty, &[input]));
            }
            self.accept_received(output.ty, &mut own, None)?;
            match output.pointer {
                Some(pointer) => {
                    let address = self.single(pointer)?;
                    self.store(output.ty, &own, address, Access::plain(ir::Align::ONE))?;
                }
                None => parts.extend(own),
            }
        }
        Ok(parts)
    }
}
