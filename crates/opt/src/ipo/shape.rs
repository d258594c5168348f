//! Code with holes where it has constants that could as well be parameters.

use rustc_hash::FxHashMap;
use tinsmith_ir::{
    Align, Attr, Attribute, AttributeSet, Block, Body, CallInfo, CallingConvention, Constant, Flags, GlobalId, Linkage,
    MetadataKind, MetadataNode, Module, Op, Type, TypeAttr, Use, Value, View,
};

use crate::analysis::operands::may_vary;
use crate::ipo::inline::is_inlinable_call;
use crate::ipo::thunk::is_watched;

#[derive(PartialEq, Eq, Hash)]
pub enum Token {
    Op(Op, Type, Flags),
    /// An operation whose other parts are in the tokens that follow.
    Kind(&'static str, Type, Flags),
    Slot(u64, Align),
    Call(Box<CallInfo>),
    Attributes(AttributeSet),
    Number(u32),
    /// A pragma or a promise of the loop that the operation closes.
    LoopProperty(Box<MetadataNode>),
    /// An argument or an instruction, by its position.
    Value(u32),
    Constant(Constant),
    Hole(Type),
}

/// Functions with equal shapes do the same, once their holes are filled alike.
#[derive(PartialEq, Eq, Hash)]
pub struct Shape {
    ty: Type,
    convention: CallingConvention,
    align: Option<Align>,
    personality: Option<Constant>,
    tokens: Vec<Token>,
}

/// `set` without what only says how large an object is, in which the instances of a template often differ.
pub fn common_attributes(module: &Module, set: &AttributeSet) -> AttributeSet {
    let mut common = set.clone();
    if !set.valued().is_empty() {
        common.retain(|attribute| match attribute {
            Attribute::Dereferenceable(_) => false,
            Attribute::Verbatim(text) => !text.starts_with("dereferenceable"),
            _ => true,
        });
    }
    if let Some(ty) = set.sret().filter(|_| set.align().is_some()) {
        common.set(Attribute::Type(TypeAttr::StructRet, module.types.array(Type::I8, module.types.alloc_size(ty))));
    }
    common
}

/// Whether the constant that is operand `index` of `inst` could be a parameter.
fn is_hole(module: &Module, body: &Body, inst: Value, index: usize) -> bool {
    let ty = body.ty(body.operands(inst)[index]);
    let is_word =
        ty == Type::PTR || ty.is_int() && module.types.size_in_bits(ty) <= module.types.size_in_bits(Type::PTR);
    is_word
        && match body.as_call(inst).filter(|_| index == 0) {
            // How the arguments are passed must follow from the call alone.
            Some(call) => {
                call.intrinsic.is_none()
                    && call.function(module).is_some_and(|callee| {
                        let is_stated = |(own, given): (&AttributeSet, &AttributeSet)| {
                            [Attr::ZeroExt, Attr::SignExt, Attr::InReg]
                                .into_iter()
                                .all(|attr| own.has(attr) == given.has(attr))
                                && own.byval() == given.byval()
                                && own.sret().is_some() == given.sret().is_some()
                        };
                        !is_watched(callee)
                    // A linker drops a direct call of a weak function that is missing.
                    && call.direct.is_some_and(|id| module[id].linkage != Linkage::ExternWeak)
                    && is_stated((&callee.result_attributes, &call.result_attributes))
                    && (0..call.args.len()).all(|index| is_stated((callee.param(index), call.arg(index))))
                    })
            }
            None => may_vary(body, inst, index),
        }
}

/// Adds the tokens for what `inst` of the function `id` does to its operands, unless it only works where it is.
pub fn operation(module: &Module, id: GlobalId, body: &Body, inst: Value, tokens: &mut Vec<Token>) -> Option<()> {
    let (op, ty, flags) = (body.op(inst), body.ty(inst), body.flags(inst));
    let kind = Token::Kind(op.mnemonic(), ty, flags);
    match body.view(inst) {
        View::IndirectBr { .. } | View::CallBr { .. } => return None,
        View::Call(call) | View::Invoke { call, .. } => {
            (call.direct == Some(id) || is_inlinable_call(module, call, id, false)).then_some(())?;
            (call.tail != Some(tinsmith_ir::TailKind::MustTail)).then_some(())?;
            let result_attributes = common_attributes(module, &call.result_attributes);
            tokens.extend([kind, Token::Call(Box::new(CallInfo { result_attributes, ..call.info.clone() }))]);
            tokens.extend(
                (0..call.args.len()).map(|index| Token::Attributes(common_attributes(module, call.arg(index)))),
            );
        }
        View::Alloca { ty: object, align, .. } => {
            tokens.extend([kind, Token::Slot(module.types.alloc_size(object), align)])
        }
        View::ExtractValue { path, .. } | View::InsertValue { path, .. } | View::ShuffleVector { mask: path, .. } => {
            tokens.extend([kind].into_iter().chain(path.iter().map(|&index| Token::Number(index))));
        }
        View::Phi { .. } | View::Jump(_) | View::Branch { .. } | View::Switch { .. } => tokens.push(kind),
        _ => tokens.push(Token::Op(op, ty, flags)),
    }
    if op.is_terminator() {
        // The entries without a name are the node itself, and places in the source.
        let entries = module.attached(body, inst, MetadataKind::LOOP).into_iter().flatten();
        let nodes = entries.filter_map(|entry| module.metadata(entry.as_node()?).ok());
        let named =
            nodes.filter(|node| node.names.is_empty() && node.operands.first().is_some_and(|it| it.as_str().is_some()));
        tokens.extend(named.map(|node| Token::LoopProperty(Box::new(node.clone()))));
    }
    Some(())
}

/// Weakens `inst` so that it can stand for `twin` in `other`, which has the same tokens.
pub fn keep_common_promises(module: &Module, body: &mut Body, inst: Value, other: &Body, twin: Value) {
    // Each loop has a node of its own, but the tokens hold what it says.
    body.retain_attachments(inst, |attachment| {
        attachment.kind == MetadataKind::LOOP || other.attachments(twin).any(|theirs| theirs == attachment)
    });
    if let Some(site) = body.op(inst).call_site() {
        let (info, arguments) = body.call_site_mut(site);
        arguments.iter_mut().chain([&mut info.result_attributes]).for_each(|set| *set = common_attributes(module, set));
    }
}

/// The shape of `id` and its holes, unless its code only works where it is.
pub fn of(module: &Module, id: GlobalId, body: &Body) -> Option<(Shape, Vec<(Use, Constant)>)> {
    let (function, mut holes) = (module.function(id), Vec::new());
    let values: FxHashMap<Value, u32> = body.arguments().chain(body.all_insts()).zip(0..).collect();
    let blocks: FxHashMap<Block, u32> = body.blocks().zip(0..).collect();
    let attributes = |set: &AttributeSet| Token::Attributes(common_attributes(module, set));
    let mut tokens = vec![Token::Attributes(function.attributes.clone()), attributes(&function.result_attributes)];
    tokens.extend((0..body.arguments().len()).map(|index| attributes(function.param(index))));
    for inst in body.all_insts() {
        operation(module, id, body, inst, &mut tokens)?;
        for (index, &operand) in body.operands(inst).iter().enumerate() {
            tokens.push(match body.to_constant(operand) {
                None => Token::Value(*values.get(&operand)?),
                Some(constant) if is_hole(module, body, inst, index) => {
                    holes.push((Use { user: inst, index }, constant));
                    Token::Hole(body.ty(operand))
                }
                Some(constant) => Token::Constant(constant),
            });
        }
        tokens.extend(body.targets(inst).iter().map(|target| Token::Number(blocks[target])));
    }
    let (convention, personality) = (function.convention, function.personality.clone());
    Some((Shape { ty: module[id].value_type, convention, align: module[id].align, personality, tokens }, holes))
}
