//! Tells a debugger where the fields of a variable have gone.

use std::ops::Range;

use tinsmith_ir::debug::{Node, fragment, operations};
use tinsmith_ir::{Attachment, Diagnostic, Field, GlobalId, Metadata, MetadataKind, MetadataNode, Module};

use super::layout::Form;

/// The bytes `old` of a variable are now at `offset`, in this `form`.
pub struct Placement<'a> {
    pub old: Range<u64>,
    pub offset: u64,
    pub form: &'a Form,
}

fn name(text: &str) -> Metadata {
    Metadata::Words(text.into())
}

fn number(value: u64) -> Metadata {
    Metadata::number(value.into(), false)
}

/// The operations that take the address of a field in this `form` to its value.
fn decoding(form: &Form) -> Vec<Metadata> {
    let (size, arithmetic) = match form {
        Form::Same => return Vec::new(),
        Form::Narrow(ty) => (u64::from(ty.int_bits().unwrap_or(0) / 8), Vec::new()),
        Form::Flag(pair) => {
            let [first, second] = pair.each_ref().map(|value| value.as_int().unwrap_or(0));
            let step = |operand, operator| [name("DW_OP_constu"), number(operand), name(operator)];
            (1, [step(first ^ second, "DW_OP_mul"), step(first, "DW_OP_xor")].concat())
        }
    };
    [vec![name("DW_OP_deref_size"), number(size)], arithmetic, vec![name("DW_OP_stack_value")]].concat()
}

/// Rewrites the descriptions that are attached to `id`. Bytes without a placement become "optimised out".
pub fn relocate(module: &mut Module, id: GlobalId, placements: &[Placement<'_>]) -> Result<(), Diagnostic> {
    let mut by_address: Vec<&Placement<'_>> = placements.iter().collect();
    by_address.sort_by_key(|placement| placement.old.start);
    let mut attachments: Vec<Attachment> =
        module[id].attachments.iter().copied().filter(|it| it.kind != MetadataKind::DBG).collect();
    for description in Node::attached(module, id) {
        let description = description?;
        let Some(variable) = description.child(Field::Var)? else { continue };
        let all = description.raw.field(Field::Expr).map_or(&[][..], |expression| operations(module, expression));
        let total = variable.variable_size();
        let (first_bit, bits) = fragment(all).unwrap_or((0, total));
        let (start, computation) = match &all[..all.len() - 3 * usize::from(fragment(all).is_some())] {
            [plus, offset, rest @ ..] if plus.as_str() == Some("DW_OP_plus_uconst") => {
                (offset.as_int().unwrap_or(0), rest)
            }
            rest => (0, rest),
        };
        // A value that is already computed from its bytes can only move with them.
        let end = match computation {
            [] => start + bits / 8,
            [load, size, ..] if load.as_str() == Some("DW_OP_deref_size") => start + size.as_int().unwrap_or(0),
            _ => continue,
        };
        let overlapping = by_address[by_address.partition_point(|it| it.old.end <= start)..].iter();
        for placement in overlapping.take_while(|it| it.old.start < end) {
            let (common, is_same) =
                (placement.old.start.max(start)..placement.old.end.min(end), matches!(placement.form, Form::Same));
            let (decoding, piece) = match computation {
                [] if is_same || common == placement.old => (
                    decoding(placement.form),
                    (first_bit + 8 * (common.start - start), 8 * (common.end - common.start)),
                ),
                [_, ..] if is_same && common == (start..end) => (computation.to_vec(), (first_bit, bits)),
                _ => continue,
            };
            let offset = placement.offset + common.start - placement.old.start;
            let mut operands = if offset == 0 { Vec::new() } else { vec![name("DW_OP_plus_uconst"), number(offset)] };
            operands.extend(decoding);
            if piece != (0, total) {
                operands.extend([name("DW_OP_LLVM_fragment"), number(piece.0), number(piece.1)]);
            }
            let expression = MetadataNode { kind: "DIExpression".into(), ..MetadataNode::tuple(operands) };
            let mut node = MetadataNode { kind: description.raw.kind.clone(), ..MetadataNode::default() };
            node.add_field(Field::Var, Metadata::Node(variable.id));
            node.add_field(Field::Expr, Metadata::Inline(Box::new(expression)));
            attachments.push(Attachment { kind: MetadataKind::DBG, node: module.add_metadata(node) });
        }
    }
    module[id].attachments = attachments;
    Ok(())
}
