//! The instructions of many functions as one string, in which code that is alike has the same symbols.

use std::ops::Range;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tinsmith_ir::graph::{DominatorTree, LoopForest};
use tinsmith_ir::model::Capabilities;
use tinsmith_ir::{Attr, AttributeSet, Block, Body, Constant, GlobalId, Intrinsic, Module, Op, Type, Value, View};

use crate::analysis::address::{Address, Base};
use crate::analysis::operands::may_vary;
use crate::analysis::{effects, size};
use crate::ipo::shape::{self, Token};
use crate::ipo::thunk;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Operand {
    /// The result of the instruction at this position.
    Result(usize),
    Argument(Value),
    /// Equal constants have equal numbers.
    Constant(usize),
}

pub struct Letter {
    pub function: GlobalId,
    pub block: Block,
    pub inst: Value,
    /// `None` if it must stay where it is. The last letter of a function is such a one.
    pub symbol: Option<usize>,
    pub operands: SmallVec<[(Operand, Type); 3]>,
    pub ty: Type,
    pub bytes: i32,
    pub is_phi: bool,
    pub is_in_loop: bool,
    /// If it starts a block: the positions that hold every branch there.
    pub sources: Option<Range<usize>>,
    /// The furthest position that it branches to.
    pub reach: usize,
    /// The position of its last user, or `usize::MAX` if one comes before it.
    pub last_use: usize,
}

#[derive(Default)]
pub struct Text {
    pub letters: Vec<Letter>,
    symbols: FxHashMap<(usize, Vec<Token>), usize>,
    constants: FxHashMap<Constant, usize>,
    environments: FxHashMap<AttributeSet, usize>,
}

fn number<K: std::hash::Hash + Eq>(numbers: &mut FxHashMap<K, usize>, key: K) -> usize {
    let next = numbers.len();
    *numbers.entry(key).or_insert(next)
}

/// The attributes of a function that takes over code from `id`.
pub fn environment(module: &Module, id: GlobalId) -> AttributeSet {
    let (function, mut set) = (module.function(id), thunk::inherited(module.function(id)));
    let kept = [Attr::NoUnwind, Attr::NullPointerIsValid, Attr::OptSize, Attr::MinSize];
    kept.into_iter().filter(|&attr| function.attributes.has(attr)).for_each(|attr| set.insert(attr));
    set
}

/// Whether `inst` of the function `id` does the same in another, and leaves the optimiser as much to do.
fn may_move(module: &Module, id: GlobalId, body: &Body, inst: Value) -> bool {
    // A slot whose address is passed on stays in memory, and a `swifterror` value has no address to pass.
    let is_slot = |base| match body.op(base) {
        Op::Argument(index) => module.function(id).param(index as usize).has(Attr::SwiftError),
        op => matches!(op, Op::Alloca(..)),
    };
    let is_in_slot = |&operand: &Value| {
        body.ty(operand).is_pointer()
            && matches!(Address::of(module, body, operand).base, Base::Value(base) if is_slot(base))
    };
    let is_movable = match body.view(inst) {
        View::Call(call) => match call.intrinsic {
            Some(Intrinsic::IsConstant | Intrinsic::Objectsize) => false,
            Some(kind) => kind.is_pure() || effects::BulkAccess::of(body, inst).is_some(),
            // Assembly may name the frame, and a callee that must be inlined may need its constants.
            None => {
                (call.direct.is_some() || !body.op(call.callee).is_constant())
                    && call.bundles.is_empty()
                    && ![Attr::AlwaysInline, Attr::NoMerge, Attr::Convergent].iter().any(|&it| call.has(module, it))
            }
        },
        View::Jump(_) | View::Branch { .. } | View::Switch { .. } => {
            body.block_of(inst).and_then(|block| crate::edit::loop_properties(module, body, block)).is_none()
        }
        View::Unreachable => true,
        View::Alloca { .. } | View::LandingPad { .. } => false,
        _ => !body.op(inst).is_terminator() && !matches!(body.op(inst), Op::VaArg),
    };
    is_movable && !body.operands(inst).iter().any(is_in_slot)
}

impl Text {
    /// Appends the function `id`, all of whose blocks can be reached.
    pub fn add(&mut self, module: &Module, capabilities: &Capabilities, id: GlobalId, body: &Body) {
        let (cfg, mut positions) = (body.cfg(), SecondaryMap::<Value, usize>::new());
        let loops = LoopForest::new(&cfg, &DominatorTree::new(&cfg));
        body.all_insts().zip(self.letters.len()..).for_each(|(inst, position)| positions[inst] = position);
        let start_of = |block| body.insts(block).next().map_or(0, |first| positions[first]);
        let end_of = |block| positions[body.terminator(block)];
        let environment = number(&mut self.environments, environment(module, id));
        for (block, inst) in body.blocks().flat_map(|block| body.insts(block).map(move |inst| (block, inst))) {
            let (position, is_phi, mut tokens) = (positions[inst], matches!(body.op(inst), Op::Phi(_)), Vec::new());
            let targets = || body.targets(inst).iter().map(|&to| if is_phi { end_of(to) } else { start_of(to) });
            let is_movable = may_move(module, id, body, inst)
                && (is_phi || targets().all(|target| target > position))
                && shape::operation(module, id, body, inst, &mut tokens).is_some();
            tokens.extend(targets().map(|target| Token::Number(target.wrapping_sub(position) as u32)));
            let operand = |(index, &value): (usize, &Value)| {
                let constant = body.to_constant(value);
                let is_fixed = body.op(inst).is_terminator() || !may_vary(body, inst, index);
                tokens.push(constant.clone().filter(|_| is_fixed).map_or(Token::Hole(body.ty(value)), Token::Constant));
                let operand = match constant {
                    Some(constant) => Operand::Constant(number(&mut self.constants, constant)),
                    None if body.block_of(value).is_some() => Operand::Result(positions[value]),
                    None => Operand::Argument(value),
                };
                (operand, body.ty(value))
            };
            let operands = body.operands(inst).iter().enumerate().map(operand).collect();
            let sources = (position == start_of(block)).then(|| {
                let ends = || cfg.predecessors(block).iter().map(|&from| end_of(from));
                ends().min().unwrap_or(0)..ends().max().map_or(0, |last| last + 1)
            });
            let uses =
                body.users(inst).map(|user| if positions[user] > position { positions[user] } else { usize::MAX });
            self.letters.push(Letter {
                function: id,
                block,
                inst,
                symbol: is_movable.then(|| number(&mut self.symbols, (environment, tokens))),
                operands,
                ty: body.ty(inst),
                bytes: match body.op(inst) {
                    Op::Jump(_) => 0,
                    _ => size::of_instruction(module, capabilities, body, inst),
                },
                is_phi,
                is_in_loop: loops.block_depth(block) > 0,
                sources,
                reach: targets().max().filter(|_| !is_phi).unwrap_or(0),
                last_use: uses.max().unwrap_or(0),
            });
        }
        self.letters.last_mut().into_iter().for_each(|last| last.symbol = None);
    }
}
