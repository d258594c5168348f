//! Tries the rewrites of `instcombine` on every input at small widths, poison included.
//!
//! Each function in `rewrites/*.ll` is a [template](tinsmith_tests::template), and stands for every function that filling its
//! holes gives.
//!
//! What `instcombine` makes of a function must refine it for all arguments, and for all values of `undef`. An integer
//! of more than four bits, or a float, takes the values at the edges of its range instead of all.

use rayon::prelude::*;
use tinsmith::ir::{Body, Flags, Global, GlobalId, Module, Op, Type, Types, Value};
use tinsmith_tests::interpreter::{Datum, Interpreter, Stop};
use tinsmith_tests::template;

const LAYOUT: &str = "target datalayout = \"e-m:e-p:32:32-Fi8-i64:64-v128:64:128-a:0:32-n32-S64\"\n";
/// How many functions share a module.
const BATCH: usize = 500;

/// Each way to pick one member of every list.
fn product(lists: impl Iterator<Item = Vec<Datum>>) -> Vec<Vec<Datum>> {
    lists.fold(vec![Vec::new()], |rows, list| {
        rows.iter()
            .flat_map(|row| list.iter().map(|member| [&row[..], std::slice::from_ref(member)].concat()))
            .collect()
    })
}

fn inputs(types: &Types, ty: Type) -> Vec<Datum> {
    if !ty.is_scalar() {
        let members = (0..types.member_count(ty)).map(|index| inputs(types, types.member(ty, index).unwrap()));
        return product(members).into_iter().map(Datum::Many).collect();
    }
    let reals = [0.0, -0.0, 1.0, -2.5, 0.1, 3e38, 1e-40, 16_777_215.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
    let bits: Vec<u128> = match (ty, types.size_in_bits(ty)) {
        (Type::FLOAT, _) => reals.map(|real| (real as f32).to_bits().into()).into(),
        (Type::DOUBLE, _) => reals.map(|real| real.to_bits().into()).into(),
        (_, width @ ..=4) => (0..1 << width).collect(),
        (_, width) => {
            let (sign, ones) = (1 << (width - 1), u128::MAX >> (128 - width));
            vec![0, 1, 4, 31, 32, 0x9abc_def0_1234_5678 & ones, sign - 1, sign, sign + 0x21, ones]
        }
    };
    bits.into_iter().map(Datum::Bits).chain([Datum::Poison]).collect()
}

fn instructions(body: &Body) -> Vec<(Op, Flags, &[Value])> {
    body.all_insts().map(|inst| (body.op(inst), body.flags(inst), body.operands(inst))).collect()
}

/// Arguments for which `function` does something after the pass that it could not do before.
fn counterexample(types: &Types, function: &Global, [before, after]: &mut [Interpreter<'_>; 2]) -> Option<String> {
    let signature = types.signature(function.value_type);
    product(signature.params.iter().map(|&ty| inputs(types, ty))).iter().find_map(|arguments| {
        let allowed = before.outcomes(&function.name, arguments);
        if allowed.iter().any(|outcome| matches!(outcome, Err(Stop::Undefined(_)))) {
            return None;
        }
        let refines = |new: &Datum| allowed.iter().flatten().any(|old| new.refines(old));
        let allows_anything =
            || inputs(types, signature.result).iter().all(|any| *any == Datum::Poison || refines(any));
        let is_right = |new: &Datum| refines(new) || *new == Datum::Undef && allows_anything();
        let mut outcomes = after.outcomes(&function.name, arguments).into_iter();
        let wrong = outcomes.find(|outcome| !outcome.as_ref().is_ok_and(is_right))?;
        Some(format!("for {arguments:?} it gives {wrong:?}, not one of {allowed:?}"))
    })
}

/// Checks `functions`, and returns how many were rewritten.
fn check_batch(globals: &str, functions: &[String]) -> Result<usize, String> {
    let numbered = functions.iter().enumerate().map(|(index, text)| text.replacen("@f(", &format!("@f{index}("), 1));
    let text: String = [LAYOUT.to_owned(), globals.to_owned()].into_iter().chain(numbered).collect();
    let run = |mut module: Module, passes| {
        let (pipeline, context) = (tinsmith::pipeline_builder(None).parse(passes).unwrap(), tinsmith::Context::new());
        tinsmith::optimize(&mut module, &pipeline, None, &context).map(|()| module).map_err(|error| error.to_string())
    };
    let original = run(tinsmith::read("<template>", text).map_err(|error| error.to_string())?, "verify")?;
    let rewritten = run(original.clone(), "instcombine,verify")?;
    let mut interpreters = [Interpreter::new(&original)?, Interpreter::new(&rewritten)?];
    let is_changed =
        |&id: &GlobalId| instructions(&original.body(id).unwrap()) != instructions(&rewritten.body(id).unwrap());
    let changed: Vec<GlobalId> = original.defined_functions().filter(is_changed).collect();
    for &id in &changed {
        if let Some(reason) = counterexample(&original.types, &original[id], &mut interpreters) {
            let [old, new] =
                [&original, &rewritten].map(|it| tinsmith::ir::print::function(it, id, &it.body(id).unwrap()));
            return Err(format!("{old}becomes\n{new}and {reason}"));
        }
    }
    Ok(changed.len())
}

fn check(file: &str) {
    let mut parts = file.split("define ");
    let (globals, mut failures) = (parts.next().unwrap(), Vec::new());
    for template in parts {
        let functions = template::all(&format!("define {template}"));
        match functions.par_chunks(BATCH).map(|batch| check_batch(globals, batch)).sum() {
            Ok(0) => failures.push(format!("nothing is rewritten in {template}")),
            Ok(_) => {}
            Err(failure) => failures.push(failure),
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

#[test]
fn integers() {
    check(include_str!("../rewrites/integers.ll"));
}

#[test]
fn comparisons() {
    check(include_str!("../rewrites/comparisons.ll"));
}

#[test]
fn merges() {
    check(include_str!("../rewrites/merges.ll"));
}

#[test]
fn conversions() {
    check(include_str!("../rewrites/conversions.ll"));
}

#[test]
fn floats() {
    check(include_str!("../rewrites/floats.ll"));
}

#[test]
fn memory() {
    check(include_str!("../rewrites/memory.ll"));
}

#[test]
fn library() {
    check(include_str!("../rewrites/library.ll"));
}
