//! Legalisation: one walk that turns a function's IR into [`lir`], mapping each value to a list of legal parts.
//!
//! Aggregates flatten and vectors scalarise into their scalars, in order. An integer is held in as many parts as it
//! needs, least significant first, and a float without registers of its own as the integer of its bits. The bits of the
//! last part beyond the integer's width are arbitrary, so only operations that look at them pay to extend; an `i1` is
//! the exception, and is always 0 or 1. Where there are vector registers, a vector may be [`packed`] instead.

mod across_lanes;
mod assembly;
mod atomic;
mod bits;
mod by_value;
mod call;
mod contract;
mod control;
mod convert;
mod copy;
mod divide;
mod dynamic_stack;
mod entry;
mod exceptions;
mod float;

mod integer;
mod intrinsic;
mod labels;
mod loops;
mod math;
mod memory;
mod overflow;
mod packed;
mod poison;
mod protector;
mod regroup;
mod shift;
mod stack;
mod switch;
mod tail_call;
mod trail;
mod values;
mod vector;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use tinsmith_ir::collections::Grouped;
use tinsmith_ir::collections::sized;
use tinsmith_ir::graph::Cfg;
use tinsmith_ir::model::Operation;
use tinsmith_ir::rules::Graph;
use tinsmith_ir::{self as ir, Block, Body, Diagnostic, GlobalId, Module, View};
use tinsmith_mir::{SizeMode, Slot, SymbolTarget};

pub(crate) use self::labels::label_number;
pub use self::stack::starts_hidden_lifetime;
pub use self::values::for_each_scalar;
use self::values::{Parts, Scalar};
use crate::MachineUnit;
use crate::interprocedural::AbiLocations;
use crate::interprocedural::private::PrivateFunctions;
use crate::lir::{self, Value};
use crate::{Capabilities, Lowering, Unsupported};

type Result<T> = std::result::Result<T, Unsupported>;

/// Legalises `unit`. Its machine function is empty, and a copy becomes [`lir::Function::machine`].
///
/// Without `optimize`, expansions favour compile time and no call becomes a jump unless it must.
pub fn legalize(
    unit: &MachineUnit<'_>,
    target: &dyn Lowering,
    optimize: bool,
) -> std::result::Result<(lir::Function, AbiLocations), Diagnostic> {
    let (module, id, body, machine) = (unit.module, unit.id, &*unit.body, unit.function.clone());
    let (trap_unreachable, private) =
        (unit.machine.options().trap_unreachable, &*unit.module_analysis::<PrivateFunctions>());
    if let Some(inst) = scalable_vector_user(module, body) {
        return Err(unsupported(module, id, body, Some(inst), &Unsupported("scalable vector".into())));
    }
    let cfg = switch::graph_in_search_order(body);
    let mut capabilities = target.capabilities();
    capabilities.jump_tables &= !module.function(id).attributes.is_on("no-jump-tables");
    let mut legalizer = Legalizer {
        module,
        id,
        body,
        target,
        capabilities: &capabilities,
        optimize,
        trap_unreachable,
        private,
        size_mode: machine.size_mode,
        lir: lir::Function::new(machine, capabilities.clone(), body.value_count() + 16),
        places: sized(body.value_count()),
        parts: Vec::with_capacity(body.value_count()),
        prescan: Prescan::new(module, body, &cfg),
        control: control::State::default(),
        entry: entry::State::default(),
        exceptions: exceptions::State::default(),
        packed: packed::State::default(),
        guard: None,
        outgoing: None,
        divisions: FxHashMap::default(),
        pieces: FxHashMap::default(),
        loops: None,
        exposed: None,
        helper_is_last: false,
        current: None,
    };
    if let Err(construct) = legalizer.function(&cfg) {
        return Err(unsupported(module, id, body, legalizer.current, &construct));
    }
    if body.has_debug_records() {
        legalizer.start_trail();
    }
    let mut function = legalizer.lir;
    function.remove_unreachable_blocks(optimize);
    function.remove_dead_code();
    if optimize {
        function.estimate_frequencies();
        function.keep_loops_together();
    }
    Ok((function, legalizer.entry.abi))
}

/// The first instruction that makes or takes a vector whose length is not known until it runs.
fn scalable_vector_user(module: &Module, body: &Body) -> Option<ir::Value> {
    let is_scalable = |value| {
        let ty = body.ty(value);
        ty.is_vector() && matches!(module.types.view(ty), ir::TypeView::Vector { scalable: true, .. })
    };
    (0..body.value_count() as u32).map(ir::Value::from_u32).find(|&value| is_scalable(value))?;
    body.all_insts().find(|&inst| is_scalable(inst) || body.operands(inst).iter().copied().any(is_scalable))
}

/// The error for `construct` at `inst` of the function `id`, or at its definition.
pub fn unsupported(
    module: &Module,
    id: GlobalId,
    body: &Body,
    inst: Option<ir::Value>,
    construct: &Unsupported,
) -> Diagnostic {
    module.error_in(
        id,
        inst.map(|inst| (body, inst)),
        format!("in function '{}': unsupported {}", module.symbol_name(id), construct.0),
    )
}

/// What must be known about a body before the walk.
struct Prescan {
    /// Saturating counts.
    uses: SecondaryMap<ir::Value, u8>,
    /// How many more users extend a value's sign than extend it with zeros.
    sign_votes: SecondaryMap<ir::Value, i8>,
    /// For each block, the phis that it feeds and with what, sorted by the phis' block.
    feeds: Grouped<(Block, ir::Value, ir::Value)>,
    /// The calls, other than of intrinsics, that are not plainly the last thing that the function does.
    inner_calls: usize,
    /// The multiplications of `i64`.
    long_products: usize,
    has_must_tail_call: bool,
    has_va_start: bool,
    has_lifetimes: bool,
    has_hidden_lifetimes: bool,
    calls_returns_twice: bool,
}

impl Prescan {
    fn new(module: &Module, body: &Body, cfg: &Cfg) -> Self {
        let mut prescan = Self {
            uses: sized(body.value_count()),
            sign_votes: sized(body.value_count()),
            feeds: Grouped::new(),
            inner_calls: 0,
            long_products: 0,
            has_must_tail_call: false,
            has_va_start: false,
            has_lifetimes: false,
            has_hidden_lifetimes: false,
            calls_returns_twice: false,
        };
        let mut feeds = Vec::new();
        let mut blocks = cfg.reverse_postorder().to_vec();
        blocks.sort_unstable();
        for (block, inst) in blocks.into_iter().flat_map(|block| body.insts(block).map(move |inst| (block, inst))) {
            let operands = body.operands(inst);
            let vote = match body.op(inst) {
                ir::Op::Cast(ir::CastOp::SExt | ir::CastOp::SiToFp) => 1,
                ir::Op::Cast(ir::CastOp::ZExt | ir::CastOp::UiToFp) => -1,
                ir::Op::ICmp(predicate) if !predicate.is_equality() => {
                    if predicate.is_signed() {
                        1
                    } else {
                        -1
                    }
                }
                ir::Op::Call(_) => match body.as_call(inst).and_then(|call| call.intrinsic) {
                    Some(ir::Intrinsic::Smin | ir::Intrinsic::Smax | ir::Intrinsic::Abs) => 1,
                    _ => 0,
                },
                ir::Op::Binary(ir::BinaryOp::Mul) => {
                    prescan.long_products += usize::from(body.ty(inst) == ir::Type::I64);
                    0
                }
                ir::Op::Phi(_) => {
                    feeds.extend(
                        body.targets(inst)
                            .iter()
                            .zip(operands)
                            .map(|(from, &value)| (from.as_u32(), (block, inst, value))),
                    );
                    0
                }
                _ => 0,
            };
            for &operand in operands {
                prescan.uses[operand] = prescan.uses[operand].saturating_add(1);
                prescan.sign_votes[operand] = prescan.sign_votes[operand].saturating_add(vote);
            }
            if let Some(call) = body.as_call(inst) {
                let leaves = |next| match body.view(next) {
                    View::Jump(to) => body
                        .insts(to)
                        .nth(body.phis(to).take(2).count())
                        .is_some_and(|it| matches!(body.op(it), ir::Op::Ret)),
                    view => matches!(view, View::Ret(_)),
                };
                let is_last = call.tail == Some(ir::TailKind::Tail) && body.next_inst(inst).is_some_and(leaves);
                prescan.inner_calls += usize::from(call.intrinsic.is_none() && !is_last);
                prescan.has_must_tail_call |= call.tail == Some(ir::TailKind::MustTail);
                prescan.has_va_start |= call.intrinsic == Some(ir::Intrinsic::VaStart);
                prescan.has_lifetimes |= call.intrinsic == Some(ir::Intrinsic::LifetimeStart);
                prescan.has_hidden_lifetimes |= starts_hidden_lifetime(body, &call);
                prescan.calls_returns_twice |= call.has(module, ir::Attr::ReturnsTwice);
            }
        }
        // A phi lists a predecessor once for each edge.
        feeds.sort_by_key(|&(from, _)| from);
        feeds.dedup_by_key(|&mut (from, (_, phi, _))| (from, phi));
        prescan.feeds = Grouped::from_pairs(body.block_count(), &feeds);
        prescan
    }
}

struct Legalizer<'a> {
    module: &'a Module,
    id: GlobalId,
    body: &'a Body,
    target: &'a dyn Lowering,
    capabilities: &'a Capabilities,
    optimize: bool,
    trap_unreachable: bool,
    private: &'a PrivateFunctions,
    size_mode: SizeMode,
    lir: lir::Function,
    /// Where the parts of each IR value are in `parts`, once it has them.
    places: SecondaryMap<ir::Value, Option<(u32, u32)>>,
    parts: Vec<Value>,
    prescan: Prescan,
    control: control::State,
    entry: entry::State,
    exceptions: exceptions::State,
    packed: packed::State,
    /// The address of the stack protector's word, if the function has one.
    guard: Option<Value>,
    outgoing: Option<Slot>,
    /// The quotient and remainder that a library call of this block has computed, by signedness and operands.
    divisions: FxHashMap<(Block, bool, Parts), [Scalar; 2]>,
    /// The loads that an under-aligned value was put together from, by block, value, shift and size, for a store to reuse.
    pieces: FxHashMap<(Block, Value, u32, u8), Value>,
    /// The loops of the body, once they have been asked for.
    loops: Option<tinsmith_ir::graph::LoopForest>,
    /// The values whose [poison](poison) would do harm, likewise.
    exposed: Option<cranelift_entity::EntitySet<ir::Value>>,
    /// Whether the next call of a library function may be a jump, because only a return follows it.
    helper_is_last: bool,
    /// The instruction being legalised.
    current: Option<ir::Value>,
}

impl Legalizer<'_> {
    /// Whether `operation` on a word is an instruction.
    fn has_for_words(&self, operation: Operation) -> bool {
        self.capabilities.is_native(operation, self.capabilities.word)
    }

    fn function(&mut self, cfg: &Cfg) -> Result<()> {
        self.lir.machine.frame.calls_returns_twice = self.prescan.calls_returns_twice;
        self.create_blocks(cfg);
        self.receive_arguments()?;
        self.place_guard()?;
        self.allocate_static_slots(cfg)?;

        for &block in cfg.reverse_postorder() {
            self.enter_block(block)?;
            for inst in self.body.insts(block) {
                if self.entry.elided.contains(&inst) {
                    continue;
                }
                self.current = Some(inst);
                self.lir.set_origin(inst.as_u32());
                self.instruction(inst)?;
                if self.is_block_finished() {
                    break;
                }
            }
            self.leave_block()?;
        }
        self.connect_phis();
        Ok(())
    }

    fn instruction(&mut self, inst: ir::Value) -> Result<()> {
        if self.capabilities.vectors.is_some() && self.vector_instruction(inst)? {
            return Ok(());
        }
        let (ty, flags) = (self.body.ty(inst), self.body.flags(inst));
        let operands = self.body.operands(inst);
        let lane_type = |value| self.module.types.scalar_of(self.body.ty(value));
        let result = match self.body.view(inst) {
            View::Binary { op, .. } => self.map_lanes(ty, operands, |this, x| this.binary(op, &x[0], &x[1], flags))?,
            View::ICmp { predicate, lhs, rhs } if let Some(truth) = self.test_bit_count(predicate, lhs, rhs)? => {
                Parts::from_slice(&[truth])
            }
            View::ICmp { predicate, .. } => {
                self.map_lanes(ty, operands, |this, x| Ok(Scalar::truth(this.compare(predicate, &x[0], &x[1]))))?
            }
            View::FloatBinary { .. } | View::Call(_)
                if self.capabilities.prefers_fused
                    && let Some(fused) = self.fused(inst)? =>
            {
                fused
            }
            View::FloatBinary { op, lhs, .. } => {
                let kind = float::kind_of(lane_type(lhs))?;
                self.map_lanes(ty, operands, |this, x| this.float_binary(op, kind, &x[0], &x[1]))?
            }
            View::FNeg(_) => self.map_lanes(ty, operands, |this, x| Ok(this.float_negate(&x[0])))?,
            View::FCmp { predicate, lhs, .. } => {
                let kind = float::kind_of(lane_type(lhs))?;
                self.map_lanes(ty, operands, |this, x| {
                    this.float_compare(predicate, kind, &x[0], &x[1]).map(Scalar::truth)
                })?
            }
            View::Cast { op, value } => {
                let parts = self.parts_of(value)?;
                self.cast(op, self.body.ty(value), ty, &parts)?
            }
            View::Select { condition, if_true, if_false } => self.select_value(ty, condition, if_true, if_false)?,
            View::Freeze(value) => self.parts_of(value)?.iter().map(|&part| self.lir.freeze(part)).collect(),
            View::Gep { source, base, indices } => self.element_address(ty, source, base, indices)?,
            View::ExtractValue { aggregate, path } => self.extract_value(aggregate, path)?,
            View::InsertValue { aggregate, value, path } => return self.insert_value(inst, aggregate, value, path),
            View::ExtractElement { vector, index } => self.extract_element(vector, index)?,
            View::InsertElement { vector, value, index }
                if let Some(lane) = self.body.as_int(index).filter(|&lane| lane < self.lane_count(ty) as u64) =>
            {
                return self.replace_parts(inst, vector, lane as usize * self.part_count(lane_type(vector))?, value);
            }
            View::InsertElement { vector, value, index } => self.insert_element(vector, value, index)?,
            View::ShuffleVector { lhs, rhs, mask } => self.shuffle(lhs, rhs, mask)?,
            View::Alloca { .. } if self.places[inst].is_some() => return Ok(()),
            View::Alloca { ty, count, align } => self.allocate(inst, ty, count, align)?,
            View::Load { address, access } if let Some((memory, address)) = self.word_access(ty, address, access) => {
                let loaded = self.lir.append(lir::Op::Load(memory), self.capabilities.word, &[address]);
                self.define(inst, &[loaded]);
                return Ok(());
            }
            View::Load { address, access } => self.load_instruction(inst, address, access)?,
            View::Store { value, address, access } => return self.store_instruction(value, address, access),
            View::Fence { ordering, scope } => {
                self.fence(ordering, scope);
                return Ok(());
            }
            View::AtomicRmw { op, address, value, access } => self.read_modify_write(op, address, value, access)?,
            View::CmpXchg { address, expected, new, access, failure, .. } => {
                self.compare_exchange(address, expected, new, access, failure)?
            }
            View::CallBr { call, default, indirect } => {
                self.call_with_targets(inst, &call, &[indirect, &[default]].concat())?
            }
            View::VaArg { list } => self.next_variadic_argument(ty, list)?,
            View::Call(call) => self.call_with_targets(inst, &call, &[])?,
            View::Invoke { call, normal, .. } => return self.invoke(inst, &call, normal),
            View::LandingPad { .. } => self.landing_pad(inst)?,
            View::Resume(caught) => return self.resume(caught),
            View::Phi { .. } => return Ok(()),
            View::Ret(value) => return self.return_value(value),
            View::Jump(to) => return self.jump_to(to),
            View::Branch { condition, if_true, if_false } => {
                return self.conditional_branch(inst, condition, if_true, if_false);
            }
            View::Switch { value, default, cases, targets } => {
                return self.switch(inst, value, default, cases, targets);
            }
            View::IndirectBr { address, targets } => return self.indirect_branch(address, targets),
            View::Unreachable => {
                if self.trap_unreachable {
                    self.lir.append(lir::Op::Special(lir::Special::Trap), lir::Ty::None, &[]);
                }
                self.lir.append(lir::Op::Unreachable, lir::Ty::None, &[]);
                return Ok(());
            }
            _ => return Unsupported::error(format!("instruction '{}'", self.body.op(inst).mnemonic())),
        };
        // A target's intrinsic has given a vector its registers instead.
        if !result.is_empty() || !ty.is_vector() {
            self.define(inst, &result);
        }
        Ok(())
    }

    fn select_value(
        &mut self,
        ty: ir::Type,
        condition: ir::Value,
        if_true: ir::Value,
        if_false: ir::Value,
    ) -> Result<Parts> {
        if !ty.is_aggregate() {
            return self
                .map_lanes(ty, &[condition, if_true, if_false], |this, x| Ok(this.select(x[0].low(), &x[1], &x[2])));
        }
        let (condition, if_true, if_false) =
            (self.single(condition)?, self.parts_of(if_true)?, self.parts_of(if_false)?);
        Ok(if_true.iter().zip(&if_false).map(|(&a, &b)| self.lir.select(condition, a, b)).collect())
    }

    /// The global that an attribute or a flag calls `name`, which [`prepare`](crate::TargetMachine::prepare) has declared.
    fn declared(&self, name: &str) -> Result<SymbolTarget> {
        self.module.find(name).map_or_else(
            || Unsupported::error(format!("reference to the undeclared '{name}'")),
            |id| Ok(SymbolTarget::Global(id)),
        )
    }

    /// Whether speed is worth bytes in this function.
    fn wants_speed(&self) -> bool {
        self.optimize && self.size_mode < SizeMode::Smallest
    }
}
