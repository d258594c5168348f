//! The C library's block functions as loops, for targets that have no library to call.
//!
//! Each loop counts an index up or down and addresses memory from the unchanged start of each block, which is the form
//! that a verifier of memory accesses can follow.

use tinsmith_ir::BinaryOp::{Add, And, Mul, Sub};
use tinsmith_ir::IntPredicate::{Eq, Ne, Ugt, Ult};
use tinsmith_ir::rules::Graph;
use tinsmith_ir::{Align, Call};

use super::copy::{Area, Manner};
use super::values::{Parts, Scalar};
use super::{Legalizer, Result};
use crate::lir::{Memory, Op, Value};

impl Legalizer<'_> {
    /// The widest step that divides `length` and keeps `align`.
    fn step_size(&self, length: Value, align: Align) -> u32 {
        self.access_size(1 << self.lir.known(length).trailing_zeros().min(3), align)
    }

    /// Runs `visit` at each multiple of `step` below `length`, upwards or downwards.
    fn for_each_offset(
        &mut self,
        length: Value,
        step: u32,
        downwards: bool,
        visit: impl FnOnce(&mut Self, Value),
    ) -> Result<()> {
        let (zero, is_nonempty) =
            (self.lir.literal(self.capabilities.word, 0), self.lir.compare_constant(Ne, length, 0));
        let run = |this: &mut Self| {
            this.build_loop(&[if downwards { length } else { zero }], |this, state| {
                let next = this.lir.binary_constant(if downwards { Sub } else { Add }, state[0], step.into());
                visit(this, if downwards { next } else { state[0] });
                (
                    Parts::from_slice(&[next]),
                    if downwards { this.lir.compare(Ne, next, zero) } else { this.lir.compare(Ult, next, length) },
                )
            });
            Ok(Parts::new())
        };
        self.build_if(is_nonempty, &[], run).map(drop)
    }

    fn load_at(&mut self, memory: Memory, start: Value, offset: Value) -> Value {
        let address = self.lir.binary(Add, start, offset);
        self.lir.append(Op::Load(memory), self.capabilities.int_parts(memory.bits()).0, &[address])
    }

    pub fn copy_by_loop(&mut self, to: Area, from: Area, length: Value, manner: Manner) -> Result<()> {
        let step = self.step_size(length, to.align.min(from.align));
        let memory = Memory {
            volatile: manner.volatile,
            ..Memory::plain(step, to.align.min(from.align).at_offset(step.into()))
        };
        let copy = |this: &mut Self, downwards| {
            let visit = |this: &mut Self, offset| {
                let (value, address) =
                    (this.load_at(memory, from.address, offset), this.lir.binary(Add, to.address, offset));
                this.store_part(memory, address, value);
            };
            this.for_each_offset(length, step, downwards, visit).map(|()| Parts::new())
        };
        if !manner.may_overlap {
            return copy(self, false).map(drop);
        }
        let is_above = self.lir.compare(Ugt, to.address, from.address);
        let (down, up, after) = (self.lir.new_block(), self.lir.new_block(), self.lir.new_block());
        self.lir.branch(is_above, down, up, None);
        for block in [down, up] {
            self.lir.start_block(block);
            copy(self, block == down)?;
            self.lir.jump(after);
        }
        self.lir.start_block(after);
        Ok(())
    }

    pub fn fill_by_loop(&mut self, to: Area, byte: Value, length: Value, manner: Manner) -> Result<()> {
        let step = self.step_size(length, to.align);
        let memory = Memory { volatile: manner.volatile, ..Memory::plain(step, to.align.at_offset(step.into())) };
        let pattern = self.lir.binary_constant(Mul, byte, (u64::MAX / 0xff) >> (64 - 8 * step));
        self.for_each_offset(length, step, false, |this, offset| {
            let address = this.lir.binary(Add, to.address, offset);
            this.store_part(memory, address, pattern);
        })
    }

    /// The difference of the first bytes that differ, or zero.
    fn compare_by_loop(&mut self, first: Value, second: Value, length: Value) -> Result<Value> {
        let (start, same) =
            (self.lir.literal(self.capabilities.word, 0), self.lir.literal(self.capabilities.narrow, 0));
        let is_nonempty = self.lir.compare_constant(Ne, length, 0);
        let run = |this: &mut Self| {
            let end = this.build_loop(&[start, same], |this, state| {
                let [a, b] = [first, second].map(|block| this.load_at(Memory::plain(1, Align::ONE), block, state[0]));
                let (next, difference) = (this.lir.offset(state[0], 1), this.lir.binary(Sub, a, b));
                let (is_equal, has_more) =
                    (this.lir.compare_constant(Eq, difference, 0), this.lir.compare(Ult, next, length));
                (Parts::from_slice(&[next, difference]), this.lir.binary(And, is_equal, has_more))
            });
            Ok(Parts::from_slice(&end[1..]))
        };
        Ok(self.build_if(is_nonempty, &[same], run)?[0])
    }

    /// Does the work of a call of an undefined block function, if `call` is one.
    pub fn library_call_in_line(&mut self, call: &Call<'_>) -> Result<Option<Parts>> {
        let callee = call
            .direct
            .map(|callee| &self.module[callee])
            .filter(|callee| callee.is_declaration() && callee.section.is_none());
        let name = callee.map_or("", |callee| callee.name.as_str());
        let (true, &[first, second, length]) =
            (matches!(name, "memcmp" | "bcmp" | "memcpy" | "memmove" | "memset"), call.args)
        else {
            return Ok(None);
        };
        let result = self.module.types.signature(call.function_type).result;
        if !call.args.iter().map(|&arg| self.body.ty(arg)).chain([result]).all(|ty| ty.is_int() || ty.is_pointer()) {
            return Ok(None);
        }
        let (first, other, length) = (self.word(first)?, self.word(second)?, self.word(length)?);
        let [to, from] = [first, other].map(|address| Area { address, align: Align::ONE });
        let byte = self.resize(&self.word_scalar(other), 8, false);
        let value = match name {
            "memset" => self.fill_block(to, &byte, length, Manner::default()).map(|()| first)?,
            "memcpy" | "memmove" => self
                .copy_block(to, from, length, Manner { may_overlap: name == "memmove", ..Manner::default() })
                .map(|()| first)?,
            _ => self.compare_by_loop(first, other, length)?,
        };
        Ok(Some(
            self.resize(&Scalar::single(value, self.lir.ty(value).bits()), self.capabilities.width_of(result), true)
                .parts,
        ))
    }
}
