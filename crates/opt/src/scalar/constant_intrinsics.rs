//! `lower-constant-intrinsics`: gives `llvm.is.constant` and `llvm.objectsize` their final answers.

use tinsmith_ir::{Body, Intrinsic, Module, Value};
use tinsmith_pass::ir::FunctionUnit;
use tinsmith_pass::{PassResult, Preserved, Run};

use crate::analysis::address::{Address, Base};

pub fn run(unit: &mut FunctionUnit<'_>, run: &Run) -> PassResult {
    let (module, body) = (unit.module, &mut *unit.body);
    let answer = |inst| {
        let call = body.as_call(inst)?;
        let answer = match call.intrinsic? {
            Intrinsic::IsConstant => body
                .to_constant(call.args[0])
                .is_some_and(|constant| constant.as_words().is_some() || constant.is_zero())
                .into(),
            Intrinsic::Objectsize => object_size(module, body, call.args[0])
                .unwrap_or(if body.as_int(call.args[1]) == Some(0) { u64::MAX } else { 0 }),
            _ => return None,
        };
        Some((inst, answer))
    };
    let answers: Vec<(Value, u64)> = body.all_insts().filter_map(answer).collect();
    for &(inst, answer) in &answers {
        let constant = body.int(body.ty(inst), answer);
        body.replace(inst, constant);
    }
    run.count("lower-constant-intrinsics", "intrinsics lowered", answers.len());
    Ok(Preserved::CFG.if_changed(!answers.is_empty()))
}

/// How many bytes of its object are at and after `pointer`.
fn object_size(module: &Module, body: &Body, pointer: Value) -> Option<u64> {
    let address = Some(Address::of(module, body, pointer)).filter(|address| address.terms.is_empty())?;
    if matches!(address.base, Base::Global(id) if module[id].is_declaration() || module[id].linkage.is_interposable()) {
        return None;
    }
    Some(address.base.extent(module, body)?.0.saturating_sub(address.offset as u64))
}
