//! `share-products`: without a long multiplication, the whole product of two words takes some twenty instructions. The
//! `minsize` functions of a module call one copy of them, which is still twice as fast as the library's 64-bit routine.

use tinsmith_ir::model::{Capabilities, Operation, Ty};
use tinsmith_ir::{
    Attr, AttributeSet, BinaryOp, Body, Builder, CastOp, Function, GlobalId, Module, Op, Type, Value, View,
};
use tinsmith_pass::ir::ModuleUnit;
use tinsmith_pass::{PassResult, Preserved, Run};

use super::{edit_body, has_verifier, load_bodies, thunk};
use crate::analysis::bits::Bits;

/// The fewest products that pay for a function.
const FEWEST_PRODUCTS: usize = 3;

/// What one function can stand for: how the factors are extended, and the attributes that the callers pass on.
type Kind = (CastOp, AttributeSet);

pub fn run(unit: &mut ModuleUnit<'_>, run: &Run) -> PassResult {
    let is_candidate = |&id: &GlobalId| {
        unit.module.function(id).attributes.has(Attr::MinSize)
            && thunk::may_call_helpers(unit.module, id)
            && !unit.capabilities(id).is_native(Operation::WideMultiply, Ty::I32)
    };
    let callers: Vec<GlobalId> = unit.module.defined_functions().filter(is_candidate).collect();
    if callers.is_empty() || has_verifier(unit) {
        return Ok(Preserved::ALL);
    }
    load_bodies(unit.module)?;
    let mut groups = Vec::<(Kind, Vec<(GlobalId, Value)>)>::new();
    for id in callers {
        for (product, extension) in long_products(unit.module, &*unit.module.body(id)?, &unit.capabilities(id)) {
            let kind = (extension, thunk::inherited(unit.module.function(id)));
            match groups.iter_mut().find(|group| group.0 == kind) {
                Some((_, sites)) => sites.push((id, product)),
                None => groups.push((kind, vec![(id, product)])),
            }
        }
    }
    groups.retain(|(_, sites)| sites.len() >= FEWEST_PRODUCTS);
    for (kind, sites) in &groups {
        let helper = add_multiplier(unit.module, kind, sites[0].0);
        for &(caller, product) in sites {
            edit_body(unit.module, caller, |module, body| divert(module, body, product, helper))?;
        }
    }
    run.count("share-products", "products shared", groups.iter().map(|(_, sites)| sites.len()).sum());
    Ok(Preserved::CFG.if_changed(!groups.is_empty()))
}

/// The `i64` products of two extended words, with the extension. A factor of half a word needs few instructions.
fn long_products(module: &Module, body: &Body, capabilities: &Capabilities) -> Vec<(Value, CastOp)> {
    let is_product = |inst| matches!(body.op(inst), Op::Binary(BinaryOp::Mul)) && body.ty(inst) == Type::I64;
    if !body.all_insts().any(is_product) {
        return Vec::new();
    }
    let (mut bits, mut products) = (Bits::new(body, capabilities), Vec::new());
    for inst in body.cfg().reverse_postorder().iter().flat_map(|&block| body.insts(block)) {
        bits.update(module, body, inst);
        let (true, View::Binary { lhs, rhs, .. }) = (is_product(inst), body.view(inst)) else { continue };
        let factors = [lhs, rhs].map(|factor| bits.get(body, factor));
        if factors.iter().any(|factor| factor.max() <= u16::MAX.into()) {
            continue;
        } else if factors.iter().all(|factor| factor.max() <= u32::MAX.into()) {
            products.push((inst, CastOp::ZExt));
        } else if factors.iter().all(|factor| factor.sign_bits() > u32::BITS) {
            products.push((inst, CastOp::SExt));
        }
    }
    products
}

/// Adds the function for products of `kind`. Its debug information is in the file of `model`.
fn add_multiplier(module: &mut Module, (extension, attributes): &Kind, model: GlobalId) -> GlobalId {
    let mut function = Function { attributes: attributes.clone(), ..Function::default() };
    for attr in [Attr::NoUnwind, Attr::WillReturn, Attr::NoInline, Attr::OptSize, Attr::MinSize] {
        function.attributes.insert(attr);
    }
    let name = if *extension == CastOp::SExt { "product.signed" } else { "product.unsigned" };
    let ty = module.types.function(Type::I64, &[Type::I32; 2], false);
    let helper = thunk::add_helper(module, name.to_owned(), ty, function);
    let subprogram = thunk::subprogram_like(module, model, Some(&module[helper].name));
    thunk::define_as(module, helper, subprogram, |builder, words| {
        let [lhs, rhs] = [words[0], words[1]].map(|word| builder.cast(*extension, word, Type::I64));
        builder.binary(BinaryOp::Mul, lhs, rhs)
    });
    helper
}

fn divert(module: &Module, body: &mut Body, product: Value, helper: GlobalId) {
    let factors = [0, 1].map(|index| body.operands(product)[index]);
    let mut builder = Builder::before(module, body, product);
    let words = factors.map(|factor| builder.cast(CastOp::Trunc, factor, Type::I32));
    let call = builder.call(helper, &words);
    body.replace_uses(product, call);
    body.remove(product);
}
