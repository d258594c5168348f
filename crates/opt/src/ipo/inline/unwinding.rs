//! Leads the exceptions of inlined code to the pad of the `invoke` that it replaces.
//!
//! Calls that may throw become invokes of that pad. The callee's own pads also take on its clauses, so that the unwinder
//! stops there for them, and each `resume` jumps to the code behind its `landingpad`.

use smallvec::SmallVec;
use tinsmith_ir::{Block, Body, Builder, Module, Op, Type, Value, View};

use crate::edit::Values;
use crate::edit::pads::{call_to_invoke, invoke_to_call, landing_pad, may_throw, open_pad, set_clauses};

/// Where an `invoke` went with an exception.
pub struct Unwinding {
    pad: Block,
    /// Where the code of the pad goes on, if the callee may resume.
    handler: Option<Block>,
    /// Each phi of the pad, with what it got from the `invoke`.
    inputs: SmallVec<[(Value, Value); 4]>,
}

impl Unwinding {
    /// Makes `inst` a plain call, if it is an `invoke`.
    pub fn take(module: &Module, body: &mut Body, inst: Value, callee: &Body) -> Option<Self> {
        let View::Invoke { unwind: pad, .. } = body.view(inst) else { return None };
        // First, since the `invoke` may itself come after the pad, and give it values that this replaces.
        let resumes = callee.blocks().any(|block| matches!(callee.op(callee.terminator(block)), Op::Resume));
        let handler = resumes.then(|| open_pad(module, body, pad));
        let block = body.block_of(inst)?;
        let input = |phi| (phi, body.incoming(phi, block).expect("an edge has a value"));
        let inputs = body.phis(pad).map(input).collect();
        invoke_to_call(module, body, block);
        Some(Self { pad, handler, inputs })
    }

    /// Reroutes the instructions that have been `copied`, which are in the order of their blocks.
    pub fn apply(&self, module: &Module, body: &mut Body, copied: &[Value]) {
        let outer = landing_pad(body, self.pad).expect("an invoke unwinds to a pad");
        // Last first, so that splitting a block at each call moves each instruction once.
        for &inst in copied.iter().rev() {
            match body.view(inst) {
                View::Call(call) if may_throw(module, body, call) => {
                    let from = call_to_invoke(body, inst, self.pad);
                    self.inputs.iter().for_each(|&(phi, value)| body.add_incoming(phi, value, from));
                }
                View::LandingPad { cleanup, clauses } => {
                    let all = [clauses, body.operands(outer)].concat();
                    let cleanup = cleanup || body.op(outer) == Op::LandingPad { cleanup: true };
                    set_clauses(module, body, inst, &all, cleanup);
                }
                View::Resume(exception) if let Some(handler) = self.handler => {
                    self.resume_at(module, body, inst, (outer, exception), handler);
                }
                _ => {}
            }
        }
    }

    /// Turns `resume` into a jump to `handler`, which then has the exception in the place of the outer `landingpad`.
    fn resume_at(
        &self,
        module: &Module,
        body: &mut Body,
        resume: Value,
        (outer, mut exception): (Value, Value),
        handler: Block,
    ) {
        let from = body.block_of(resume).expect("a resume in a block");
        if body.ty(exception) != body.ty(outer) {
            // Two modules may spell the pair differently.
            let (mut builder, spelled) = (Builder::before(module, body, resume), exception);
            exception = builder.body.poison(builder.body.ty(outer));
            for index in 0..module.types.member_count(builder.body.ty(outer)) as u32 {
                let member = builder.extract_value(spelled, &[index]);
                exception = builder.insert_value(exception, member, &[index]);
            }
        }
        for phi in body.phis(handler).collect::<Values>() {
            let usual = body.incoming(phi, self.pad).expect("an edge has a value");
            let own = self.inputs.iter().copied().chain([(outer, exception)]).find(|&(value, _)| value == usual);
            body.add_incoming(phi, own.map_or(usual, |(_, input)| input), from);
        }
        let targets = body.block_list(&[handler]);
        body.redefine(resume, Op::Jump(targets), Type::VOID, &[]);
    }
}
