//! What is noted of a function each time that it is held or finished, for the call graph.
//!
//! Calls are those of its latest form. An address counts as taken if any form took it: the IR can show that where
//! machine code has only text, and machine code takes addresses for calls that the IR makes directly.

use tinsmith_ir::{Body, ConstantKind, GlobalId, Module, Value, View};
use tinsmith_mir::{MachineFunction, Operand, Props, SymbolTarget};

use super::FunctionAbi;
use crate::MachineUnit;

pub(crate) struct Summary {
    pub number: u32,
    pub symbol: SymbolTarget,
    pub abi: FunctionAbi,
    pub frame_size: Option<u32>,
    /// `None` if no pass needs them.
    pub references: Option<Box<References>>,
}

#[derive(Default)]
pub(crate) struct References {
    /// Each callee, and whether the function's frame is gone by the time that it runs.
    pub calls: Vec<(SymbolTarget, bool)>,
    pub has_indirect_calls: bool,
    pub has_assembly: bool,
    pub addresses: Vec<SymbolTarget>,
}

impl Summary {
    pub fn of(unit: &MachineUnit<'_>, is_finished: bool, needs_calls: bool) -> Self {
        let frame = &unit.function.frame;
        let references = needs_calls.then(|| {
            let mut references = References::default();
            references.search_ir(unit.module, &unit.body);
            if unit.is_selected() {
                references = References { addresses: references.addresses, ..References::default() };
                references.search_code(unit.module, &unit.function);
            }
            Box::new(references)
        });
        let frame_size = (is_finished && !frame.has_dynamic_allocation).then_some(frame.size);
        Self { number: unit.number, symbol: unit.symbol, abi: unit.abi, frame_size, references }
    }
}

impl References {
    pub(super) fn search_ir(&mut self, module: &Module, body: &Body) {
        for inst in body.all_insts() {
            let mut operands = body.operands(inst);
            if let Some(call) = body.as_call(inst) {
                // A call that disagrees with its callee's declaration binds that as much as an unknown caller would.
                let agrees = |&callee: &GlobalId| {
                    let convention = module[callee].as_function().map(|function| function.convention);
                    convention == Some(call.convention) && module[callee].value_type == call.function_type
                };
                match call.direct.filter(agrees) {
                    _ if call.intrinsic.is_some() => {}
                    Some(callee) => {
                        self.calls.push((SymbolTarget::Global(callee), false));
                        operands = &operands[1..];
                    }
                    None => self.has_indirect_calls |= as_assembly(body, call.callee).is_none(),
                }
            }
            for &operand in operands {
                match body.view(operand) {
                    View::Global(global) => self.addresses.push(SymbolTarget::Global(global)),
                    _ if let Some(text) = as_assembly(body, operand) => self.search_assembly(module, text),
                    View::Constant(constant) => constant.walk(&mut |inner| {
                        if let ConstantKind::Global(id) | ConstantKind::BlockAddress { function: id, .. } = inner.kind {
                            self.addresses.push(SymbolTarget::Global(id));
                        }
                    }),
                    _ => {}
                }
            }
        }
    }

    fn search_code(&mut self, module: &Module, function: &MachineFunction) {
        for inst in function.insts() {
            let mut operands = &inst.operands[..];
            if function.isa.is(inst, Props::CALL) {
                if let [Operand::Symbol(callee), rest @ ..] = operands {
                    let callee = function.symbols()[*callee].target;
                    // Outlined code works in the frame of the function that goes to it.
                    let is_tail = function.isa.is(inst, Props::RETURN) && !matches!(callee, SymbolTarget::Outlined(..));
                    self.calls.push((callee, is_tail));
                    operands = rest;
                } else {
                    // A call of a block is a far branch.
                    self.has_indirect_calls |= !matches!(operands, [Operand::Block(_), ..]);
                }
            }
            for operand in operands {
                if let &Operand::Symbol(symbol) = operand {
                    self.addresses.push(function.symbols()[symbol].target);
                }
            }
        }
        function.assemblies.iter().for_each(|assembly| self.search_assembly(module, &assembly.template));
    }

    fn search_assembly(&mut self, module: &Module, text: &str) {
        self.has_assembly = true;
        let words = text.split(|c: char| !c.is_alphanumeric() && !"_.".contains(c));
        self.addresses.extend(words.filter_map(|word| module.find(word)).map(SymbolTarget::Global));
    }
}

fn as_assembly(body: &Body, value: Value) -> Option<&str> {
    let View::Constant(constant) = body.view(value) else { return None };
    if let ConstantKind::InlineAsm(assembly) = &constant.kind { Some(&assembly.template) } else { None }
}
