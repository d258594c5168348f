//! What each `landingpad` of a function catches, and the selectors that say so. A target lays these out as a table.
//!
//! An `invoke` is a call that ends its block, and has an edge to the block where the unwinder resumes. Results and
//! exceptions cross these edges in registers. What the call catches is named apart from the edge, by the pad of the IR,
//! so passes may merge and skip landing blocks like any others.

use rustc_hash::FxHashMap;
use tinsmith_ir::{Block, Body, Clause, Constant, GlobalId, Intrinsic, Module, Value, View};

/// The `type_info` object of a clause; `None` catches everything.
pub type TypeInfo = Option<GlobalId>;

/// The personality routine of `function`.
pub fn personality(module: &Module, function: GlobalId) -> Option<GlobalId> {
    module.function(function).personality.as_ref()?.as_address(&module.types)?.0
}

/// Whether `function` has the personality routine of C++.
pub fn is_cxx(module: &Module, function: GlobalId) -> bool {
    personality(module, function).is_some_and(|routine| module.symbol_name(routine) == "__gxx_personality_v0")
}

/// Whether `pad` only calls `std::terminate`, as clang's does for `noexcept`. The personality routine of C++ does the
/// same for a call that the table does not list, so such a pad needs neither code nor an entry.
pub fn only_terminates(module: &Module, function: GlobalId, body: &Body, pad: Block) -> bool {
    let catches_all = |clause| {
        let address = body.to_constant(clause).and_then(|constant| constant.as_address(&module.types));
        body.ty(clause).is_pointer() && matches!(address, Some((None, 0)))
    };
    let mut views = body.insts(pad).map(|inst| body.view(inst));
    matches!(views.next(), Some(View::LandingPad { clauses: &[clause], .. }) if catches_all(clause))
        && matches!(views.next(), Some(View::ExtractValue { aggregate, path: &[0] })
            if body.insts(pad).next() == Some(aggregate))
        && matches!(views.next(), Some(View::Call(call))
            if call.direct.is_some_and(|callee| module.symbol_name(callee) == "__clang_call_terminate"))
        && matches!(views.next(), Some(View::Unreachable))
        && is_cxx(module, function)
}

/// The types and the actions of a function.
#[derive(Default)]
pub struct Actions {
    types: Vec<TypeInfo>,
    selectors: FxHashMap<TypeInfo, i64>,
    filters: Vec<TypeInfo>,
    pads: FxHashMap<Block, Vec<i64>>,
}

impl Actions {
    /// Reads the landing pads of `body`.
    pub fn of(module: &Module, body: &Body) -> Self {
        let mut actions = Self::default();
        for (block, inst) in body.blocks().flat_map(|block| body.insts(block).map(move |inst| (block, inst))) {
            match body.view(inst) {
                View::Call(call) if call.intrinsic == Some(Intrinsic::EhTypeidFor) => {
                    actions.selector(module, body, call.args[0]);
                }
                View::LandingPad { cleanup, clauses } if !clauses.is_empty() => {
                    let mut chain: Vec<_> =
                        clauses.iter().map(|&clause| actions.selector(module, body, clause)).collect();
                    chain.extend(cleanup.then_some(0));
                    actions.pads.insert(block, chain);
                }
                _ => {}
            }
        }
        actions
    }

    /// The selector that a landing pad receives when `clause` applies.
    pub fn selector(&mut self, module: &Module, body: &Body, clause: Value) -> i64 {
        let type_info = |constant: &Constant| constant.as_address(&module.types).and_then(|(global, _)| global);
        let Some(constant) = &body.to_constant(clause) else { return 0 };
        if matches!(Clause::of(body.ty(clause)), Clause::Filter) {
            let start = self.filters.len() as i64;
            let members = (0..).map_while(|index| constant.member(&module.types, index));
            self.filters.extend(members.map_while(|member| type_info(&member)).map(Some).chain([None]));
            return -1 - start;
        }
        *self.selectors.entry(type_info(constant)).or_insert_with_key(|&caught| {
            self.types.push(caught);
            self.types.len() as i64
        })
    }

    /// The types that are caught. The selector of each is its position plus one.
    pub fn types(&self) -> &[TypeInfo] {
        &self.types
    }

    /// The lists of the exception specifications, each ended by `None`. The selector of each is minus one, less the
    /// position at which it starts.
    pub fn filters(&self) -> &[TypeInfo] {
        &self.filters
    }

    /// The selectors of the clauses of `pad`, in order. A last one of zero stands for a clean-up, as does none at all.
    pub fn chain(&self, pad: Block) -> &[i64] {
        self.pads.get(&pad).map_or(&[], Vec::as_slice)
    }
}
