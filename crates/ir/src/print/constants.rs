//! Constants, attributes and metadata operands.

use num_bigint::BigUint;

use super::Printer;
use crate::{
    Attachment, Attribute, AttributeSet, Constant, ConstantExpr, ConstantKind, Flags, FloatKind, MemoryEffects,
    Metadata, MetadataNode, Type, TypeView, float, sign_extend,
};

/// Address-taken blocks are named after their label, so that a `blockaddress` prints without the function's body.
pub const LABEL_PREFIX: &str = "blockaddress.";

impl Printer<'_> {
    pub(super) fn typed_constant(&mut self, constant: &Constant) {
        self.ty(constant.ty);
        self.text(" ");
        self.constant(constant);
    }

    pub(super) fn constant(&mut self, constant: &Constant) {
        let ty = constant.ty;
        match &constant.kind {
            ConstantKind::Int(value) if ty == Type::I1 => put!(self, "{}", *value != 0),
            ConstantKind::Int(value) => self.numbered("", sign_extend(*value, ty.int_bits().unwrap_or(64))),
            ConstantKind::Float(bits) => self.float(*bits, ty.float_kind().unwrap_or(FloatKind::Double)),
            ConstantKind::Wide(words) => match ty.float_kind() {
                Some(FloatKind::X86Fp80) => put!(self, "0xK{:04X}{:016X}", words[1], words[0]),
                Some(FloatKind::Fp128) => put!(self, "0xL{:016X}{:016X}", words[0], words[1]),
                Some(_) => put!(self, "0xM{:016X}{:016X}", words[0], words[1]),
                None => put!(self, "{}", signed(words, ty.int_bits().unwrap_or_default())),
            },
            ConstantKind::Zero if ty.is_pointer() => self.text("null"),
            ConstantKind::Zero if ty == Type::TOKEN => self.text("none"),
            ConstantKind::Zero => self.text("zeroinitializer"),
            ConstantKind::Undef => self.text("undef"),
            ConstantKind::Poison => self.text("poison"),
            // Only debug records and metadata still mention a global that was removed.
            ConstantKind::Global(global) if self.module.is_removed(*global) => self.text("poison"),
            ConstantKind::Global(global) => self.global_name(*global),
            ConstantKind::Bytes(bytes) => {
                self.text("c");
                self.string(bytes);
            }
            ConstantKind::Aggregate(members) => self.aggregate(ty, members),
            ConstantKind::BlockAddress { function, label } => {
                self.text("blockaddress(");
                self.global_name(*function);
                put!(self, ", %{LABEL_PREFIX}{label})");
            }
            ConstantKind::Expr(expr) => self.expression(ty, expr),
            ConstantKind::InlineAsm(asm) => {
                self.text("asm ");
                self.word_if(asm.side_effects, "sideeffect");
                self.word_if(asm.align_stack, "alignstack");
                self.word_if(asm.intel_dialect, "inteldialect");
                self.word_if(asm.can_unwind, "unwind");
                self.separated([&asm.template, &asm.constraints], Self::string);
            }
            ConstantKind::Metadata(metadata) => self.metadata(metadata, false),
        }
    }

    fn float(&mut self, bits: u64, kind: FloatKind) {
        let wide = float::widen(bits, kind).unwrap_or(bits);
        let value = f64::from_bits(wide);
        let decimal = format!("{value:.6e}");
        match (kind, decimal.split_once('e')) {
            (FloatKind::Half, _) => put!(self, "0xH{bits:04X}"),
            (FloatKind::BFloat, _) => put!(self, "0xR{bits:04X}"),
            (_, Some((digits, exponent))) if decimal.parse() == Ok(value) => {
                put!(self, "{digits}e{:+03}", exponent.parse::<i32>().unwrap_or_default());
            }
            _ => put!(self, "0x{wide:016X}"),
        }
    }

    fn aggregate(&mut self, ty: Type, members: &[Constant]) {
        let (open, close, members) = match self.module.types.view(ty) {
            TypeView::Vector { scalable: true, .. } => ("splat (", ")", &members[..1]),
            TypeView::Vector { .. } => ("<", ">", members),
            TypeView::Array { .. } => ("[", "]", members),
            TypeView::Struct { packed: true, .. } => ("<{ ", " }>", members),
            _ => ("{ ", " }", members),
        };
        self.text(open);
        self.separated(members, Self::typed_constant);
        self.text(close);
    }

    fn expression(&mut self, ty: Type, expr: &ConstantExpr) {
        match expr {
            ConstantExpr::Binary { op, flags, lhs, rhs } => {
                self.opcode(op.keyword(), *flags);
                self.text(" (");
                self.separated([lhs, rhs], Self::typed_constant);
            }
            ConstantExpr::Cast { op, value } => {
                self.out.extend([op.keyword(), " ("]);
                self.typed_constant(value);
                self.text(" to ");
                self.ty(ty);
            }
            ConstantExpr::Gep { source, flags, base, indices } => {
                self.opcode("getelementptr", *flags);
                self.text(" (");
                self.ty(*source);
                self.text(", ");
                self.separated([base].into_iter().chain(indices), Self::typed_constant);
            }
        }
        self.text(")");
    }

    pub(super) fn opcode(&mut self, mnemonic: &str, mut flags: Flags) {
        self.text(mnemonic);
        if flags.is_empty() {
            return;
        }
        for (flag, keyword) in Flags::KEYWORDS {
            if flags.contains(flag) {
                flags.remove(flag);
                self.out.extend([" ", keyword]);
            }
        }
    }

    /// Writes each attribute after a space. Alignments are spelled differently `in_group`.
    pub(super) fn attributes(&mut self, set: &AttributeSet, in_group: bool) {
        set.flags().for_each(|attr| self.out.extend([" ", attr.keyword()]));
        for attribute in set.valued() {
            self.text(" ");
            match attribute {
                Attribute::Align(align) => put!(self, "align{}{}", if in_group { '=' } else { ' ' }, align.bytes()),
                Attribute::AlignStack(align) if in_group => put!(self, "alignstack={}", align.bytes()),
                Attribute::AlignStack(align) => put!(self, "alignstack({})", align.bytes()),
                Attribute::Dereferenceable(bytes) => put!(self, "dereferenceable({bytes})"),
                Attribute::Memory(effects) => self.memory_effects(*effects),
                &Attribute::Range { ty, low, high } => {
                    let bits = ty.int_bits().unwrap_or(64);
                    put!(self, "range(i{bits} {}, {})", sign_extend(low, bits), sign_extend(high, bits));
                }
                Attribute::Type(attr, ty) => {
                    put!(self, "{attr}(");
                    self.ty(*ty);
                    self.text(")");
                }
                Attribute::String { key, value } => {
                    self.string(&**key);
                    if !value.is_empty() {
                        self.text("=");
                        self.string(&**value);
                    }
                }
                Attribute::Verbatim(text) => self.text(text),
            }
        }
    }

    fn memory_effects(&mut self, effects: MemoryEffects) {
        let mode = |location: usize| MemoryEffects::MODES[usize::from(effects.bits() >> (2 * location) & 3)];
        let other = mode(MemoryEffects::LOCATIONS.iter().position(|name| name.is_empty()).unwrap_or_default());
        put!(self, "memory({other}");
        for (location, name) in
            MemoryEffects::LOCATIONS.iter().enumerate().filter(|&(location, _)| mode(location) != other)
        {
            put!(self, ", {name}: {}", mode(location));
        }
        self.text(")");
    }

    pub(super) fn attachment(&mut self, separator: &str, attachment: Attachment) {
        self.out.extend([separator, "!", &self.module.metadata_kind_name(attachment.kind), " "]);
        self.metadata_id(attachment.node);
    }

    /// Strings have no `!` in the fields of a debug node.
    pub(super) fn metadata(&mut self, metadata: &Metadata, is_field: bool) {
        match metadata {
            Metadata::Null => self.text("null"),
            Metadata::Node(id) => self.metadata_id(*id),
            Metadata::Inline(node) => self.metadata_node(node),
            Metadata::String(bytes) => {
                self.text(if is_field { "" } else { "!" });
                self.string(bytes);
            }
            Metadata::Constant(constant) => self.typed_constant(constant),
            Metadata::Number { magnitude, negative } => self.numbered(if *negative { "-" } else { "" }, *magnitude),
            Metadata::Words(words) => self.text(words),
        }
    }

    pub(super) fn metadata_node(&mut self, node: &MetadataNode) {
        self.word_if(node.distinct, "distinct");
        let is_tuple = node.kind.is_empty();
        self.out.extend(["!", &node.kind, if is_tuple { "{" } else { "(" }]);
        self.separated(node.operands.iter().enumerate(), |this, (index, operand)| {
            this.out.extend(node.names.get(index).into_iter().flat_map(|name| [name.keyword(), ": "]));
            this.metadata(operand, !is_tuple);
        });
        self.text(if is_tuple { "}" } else { ")" });
    }
}

/// In decimal. `BigUint`'s own conversion calls `log2`, for which every run would load the C maths library.
fn signed(words: &[u64], bits: u32) -> String {
    const CHUNK: u64 = 10u64.pow(19);
    let value = BigUint::new(words.iter().flat_map(|&word| [word as u32, (word >> 32) as u32]).collect());
    let (sign, mut rest) =
        if value.bit(u64::from(bits) - 1) { ("-", (BigUint::from(1u8) << bits) - value) } else { ("", value) };
    let (low_word, mut chunks) = (|value: &BigUint| value.iter_u64_digits().next().unwrap_or(0), Vec::new());
    while rest >= CHUNK.into() {
        chunks.push(format!("{:019}", low_word(&(&rest % CHUNK))));
        rest /= CHUNK;
    }
    chunks.reverse();
    format!("{sign}{}{}", low_word(&rest), chunks.concat())
}
