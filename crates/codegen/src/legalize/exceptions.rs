//! `invoke`, `landingpad` and `resume`, as [`crate::exceptions`] describes them.
//!
//! The unwinder enters a pad directly, unless that has phis. Then each `invoke` lands on an edge block, which feeds
//! them and passes the exception on, so that the path which does not throw pays nothing for them.

use rustc_hash::FxHashMap;
use tinsmith_ir::{self as ir, Block, Call, Type};

use super::values::{Parts, Scalar};
use super::{Legalizer, Result};
use crate::Unsupported;
use crate::exceptions::{Actions, only_terminates};
use crate::lir::{CallInfo, Landing, Op, Ty, Value};

#[derive(Default)]
pub struct State {
    /// The exception and the selector of the pad that was entered last.
    caught: Parts,
    actions: Option<Actions>,
    /// The first pad to have each chain of selectors, and to terminate or not. It stands for the others, so that calls
    /// which catch the same are the same instruction.
    representatives: FxHashMap<(Vec<i64>, bool), Block>,
}

impl Legalizer<'_> {
    pub fn invoke(&mut self, inst: ir::Value, call: &Call<'_>, normal: Block) -> Result<()> {
        let result = self.call_with_targets(inst, call, &[])?;
        self.define(inst, &result);
        self.jump_to(normal)
    }

    /// Ends the block with the call of `info`, which may unwind to `pad`. Starts the block that it returns to, and
    /// gives a value for each of its outputs there.
    pub fn append_invoke(&mut self, mut info: CallInfo, operands: &[Value], pad: Block) -> Result<Parts> {
        let Some(exception_registers) = self.target.exception_registers() else {
            return Unsupported::error("instruction 'invoke'");
        };
        let (outputs, isa) = (std::mem::take(&mut info.outputs), self.lir.machine.isa);
        for &register in outputs.iter().map(|(register, _)| register).chain(exception_registers) {
            info.clobbers |= isa.units(register);
        }
        let (normal, unwind) = (self.lir.new_block(), self.edge_to(pad));
        self.lir.blocks[unwind].is_cold = true;
        info.landing = Some(Landing { pad: self.representative(pad), normal, unwind });
        let info = self.lir.call_infos.push(info);
        self.lir.append(Op::Call(info), Ty::None, operands);
        self.lir.start_block(normal);
        Ok(outputs.into_iter().map(|(register, ty)| self.lir.append(Op::Param(register), ty, &[])).collect())
    }

    fn representative(&mut self, pad: Block) -> Block {
        let key = (self.actions().chain(pad).to_vec(), only_terminates(self.module, self.id, self.body, pad));
        *self.exceptions.representatives.entry(key).or_insert(pad)
    }

    fn actions(&mut self) -> &mut Actions {
        self.exceptions.actions.get_or_insert_with(|| Actions::of(self.module, self.body))
    }

    fn is_pad(&self, block: Block) -> bool {
        let is_landing = |inst| matches!(self.body.op(inst), ir::Op::LandingPad { .. });
        self.module.function(self.id).personality.is_some()
            && self.body.insts(block).nth(self.body.phis(block).count()).is_some_and(is_landing)
    }

    /// The exception and its selector as the unwinder leaves them, if `block` is a pad.
    pub fn receive_exception(&mut self, block: Block) -> Parts {
        let registers = self.target.exception_registers().filter(|_| self.is_pad(block)).unwrap_or_default();
        registers.iter().map(|&register| self.lir.append(Op::Param(register), self.capabilities.word, &[])).collect()
    }

    /// Follows the phis of `block`. If it is a pad that has any, the exception and its selector are two more.
    pub fn enter_pad(&mut self, block: Block) {
        self.exceptions.caught = if self.body.phis(block).next().is_some() && self.is_pad(block) {
            (0..2).map(|_| self.lir.append(Op::Phi, self.capabilities.word, &[])).collect()
        } else {
            self.receive_exception(block)
        };
    }

    pub fn landing_pad(&mut self, inst: ir::Value) -> Result<Parts> {
        if self.part_types(self.body.ty(inst))?[..] != [self.capabilities.word; 2] {
            return Unsupported::error("'landingpad' that does not yield a pointer and a selector");
        } else if self.exceptions.caught.len() != 2 {
            return Unsupported::error("instruction 'landingpad'");
        }
        if self.body.block_of(inst).is_some_and(|pad| only_terminates(self.module, self.id, self.body, pad)) {
            self.lir.append(Op::Unreachable, Ty::None, &[]);
        }
        Ok(std::mem::take(&mut self.exceptions.caught))
    }

    pub fn resume(&mut self, caught: ir::Value) -> Result<()> {
        let helper = self.target.resume_helper(self.module, self.id);
        let (Some(helper), Some(&exception)) = (helper, self.parts_of(caught)?.first()) else {
            return Unsupported::error("instruction 'resume'");
        };
        let exception = Scalar { parts: [exception].into_iter().collect(), width: self.capabilities.word.bits() };
        let argument = self.target.resumes_with_exception(self.module, self.id).then_some((Type::PTR, exception));
        self.call_helper(helper, argument.as_slice(), Type::VOID)?;
        self.lir.append(Op::Unreachable, Ty::None, &[]);
        Ok(())
    }

    /// `llvm.eh.typeid.for`.
    pub fn selector_of(&mut self, type_info: ir::Value) -> Parts {
        let (module, body) = (self.module, self.body);
        let selector = self.actions().selector(module, body, type_info);
        [self.lir.literal(self.capabilities.word, selector as u64)].into_iter().collect()
    }
}
