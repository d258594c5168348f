//! Blocks and instructions. Printing never panics on a body that fails to verify, since that is when it is needed.

use std::borrow::Cow;

use cranelift_entity::EntityRef;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::constants::LABEL_PREFIX;
use super::{Printer, syntax};
use crate::{
    Access, Attachment, Block, Body, Call, Clause, DebugKind, DebugRecord, Intrinsic, MetadataKind, Op, SyncScope,
    TailKind, Type, Value, View,
};

#[derive(Clone)]
enum Name<'a> {
    /// Not part of the function.
    Missing,
    Number(u32),
    Text(Cow<'a, str>),
}

/// The unique name or number of each value and block.
pub struct Locals<'a> {
    pub body: &'a Body,
    values: Vec<Name<'a>>,
    blocks: Vec<Name<'a>>,
}

impl<'a> Locals<'a> {
    pub fn new(body: &'a Body) -> Self {
        let mut values = vec![Name::Missing; body.value_count()];
        let mut blocks = vec![Name::Missing; body.block_count()];
        let mut taken = FxHashSet::<Cow<'a, str>>::default();
        for (label, block) in body.labels().iter().enumerate() {
            let name = Cow::from(format!("{LABEL_PREFIX}{label}"));
            taken.insert(name.clone());
            blocks[block.index()] = Name::Text(name);
        }
        let (mut numbers, mut suffixes) = (0.., 1..);
        let mut choose = |wanted: Option<&'a str>| {
            let Some(stem) = wanted else { return Name::Number(numbers.next().unwrap_or_default()) };
            let mut name = Cow::from(stem);
            while !taken.insert(name.clone()) {
                name = format!("{stem}{}", suffixes.next().unwrap_or(0u32)).into();
            }
            Name::Text(name)
        };
        body.arguments().for_each(|argument| values[argument.index()] = choose(body.name(argument)));
        for block in body.blocks() {
            if matches!(blocks[block.index()], Name::Missing) {
                blocks[block.index()] = choose(body.block_name(block));
            }
            for inst in body.insts(block).filter(|&inst| !body.ty(inst).is_void()) {
                values[inst.index()] = choose(body.name(inst));
            }
        }
        Locals { body, values, blocks }
    }
}

/// How `block` is referred to in the printed body, such as `%for.cond` or `%12`.
pub fn block_name(body: &Body, block: Block) -> String {
    let mut out = String::from("%");
    write_local(&mut out, &Locals::new(body).blocks[block.index()]);
    out
}

fn write_local(out: &mut String, name: &Name<'_>) {
    match name {
        Name::Missing => out.push_str("<removed>"),
        Name::Number(number) => out.push_str(itoa::Buffer::new().format(*number)),
        Name::Text(text) => syntax::write_name(out, text),
    }
}

impl Printer<'_> {
    pub(super) fn value(&mut self, locals: &Locals<'_>, value: Value) {
        if !locals.body.op(value).is_constant() {
            self.text("%");
            write_local(&mut self.out, &locals.values[value.index()]);
        } else if let View::Constant(constant) = locals.body.view(value) {
            self.constant(constant);
        } else if let Some(constant) = locals.body.to_constant(value) {
            self.constant(&constant);
        }
    }

    fn typed(&mut self, locals: &Locals<'_>, value: Value) {
        self.ty(locals.body.ty(value));
        self.text(" ");
        self.value(locals, value);
    }

    fn typed_list(&mut self, locals: &Locals<'_>, values: &[Value]) {
        self.separated(values, |this, &value| this.typed(locals, value));
    }

    fn block(&mut self, locals: &Locals<'_>, prefix: &str, block: Block) {
        self.text(prefix);
        write_local(&mut self.out, &locals.blocks[block.index()]);
    }

    fn labels(&mut self, locals: &Locals<'_>, blocks: &[Block]) {
        self.separated(blocks, |this, &block| this.block(locals, "label %", block));
    }

    pub(super) fn blocks(&mut self, locals: &Locals<'_>) {
        let body = locals.body;
        for (index, block) in body.blocks().enumerate() {
            if index > 0 || matches!(locals.blocks[block.index()], Name::Text(_)) {
                self.block(locals, if index > 0 { "\n" } else { "" }, block);
                self.text(":\n");
            }
            for inst in body.insts(block) {
                body.debug_records(inst).for_each(|record| self.debug_record(locals, record));
                self.text("  ");
                if !body.ty(inst).is_void() {
                    self.value(locals, inst);
                    self.text(" = ");
                }
                self.instruction(locals, inst);
                let location = body.debug_location(inst).map(|node| Attachment { kind: MetadataKind::DBG, node });
                let attachments: SmallVec<[Attachment; 4]> = body.attachments(inst).chain(location).collect();
                attachments.into_iter().rev().for_each(|attachment| self.attachment(", ", attachment));
                self.text("\n");
            }
        }
    }

    fn instruction(&mut self, locals: &Locals<'_>, inst: Value) {
        let body = locals.body;
        let (op, ty, operands, targets) = (body.op(inst), body.ty(inst), body.operands(inst), body.targets(inst));
        if let Some(call) = body.as_call(inst) {
            return self.call(locals, inst, call);
        }
        self.opcode(op.mnemonic(), body.flags(inst));
        self.text(if matches!(op, Op::Unreachable) { "" } else { " " });
        match body.view(inst) {
            View::Binary { lhs, rhs, .. }
            | View::FloatBinary { lhs, rhs, .. }
            | View::ICmp { lhs, rhs, .. }
            | View::FCmp { lhs, rhs, .. } => {
                match op {
                    Op::ICmp(predicate) => self.word_if(true, predicate.keyword()),
                    Op::FCmp(predicate) => self.word_if(true, predicate.keyword()),
                    _ => {}
                }
                self.typed(locals, lhs);
                self.text(", ");
                self.value(locals, rhs);
            }
            View::Cast { value, .. } | View::VaArg { list: value } => {
                self.typed(locals, value);
                self.text(if matches!(op, Op::VaArg) { ", " } else { " to " });
                self.ty(ty);
            }
            View::Phi { values, blocks } => {
                self.ty(ty);
                self.text(" ");
                self.separated(values.iter().zip(blocks), |this, (&value, &block)| {
                    this.text("[ ");
                    this.value(locals, value);
                    this.block(locals, ", %", block);
                    this.text(" ]");
                });
            }
            View::Gep { source, .. } => {
                self.ty(source);
                self.text(", ");
                self.typed_list(locals, operands);
            }
            View::ExtractValue { path, .. } | View::InsertValue { path, .. } => {
                self.typed_list(locals, operands);
                path.iter().for_each(|index| put!(self, ", {index}"));
            }
            View::ShuffleVector { mask, .. } => {
                self.typed_list(locals, operands);
                put!(self, ", <{} x i32> <", mask.len());
                self.separated(
                    mask,
                    |this, &lane| if lane == u32::MAX { this.text("i32 poison") } else { put!(this, "i32 {lane}") },
                );
                self.text(">");
            }
            View::Alloca { ty: allocated, count, align } => {
                self.ty(allocated);
                if body.as_int(count) != Some(1) || body.ty(count) != Type::I32 {
                    self.text(", ");
                    self.typed(locals, count);
                }
                self.numbered(", align ", align.bytes());
                ty.address_space()
                    .into_iter()
                    .filter(|&space| space != 0)
                    .for_each(|space| put!(self, ", addrspace({space})"));
            }
            View::Load { access, .. }
            | View::Store { access, .. }
            | View::AtomicRmw { access, .. }
            | View::CmpXchg { access, .. } => self.memory_instruction(locals, inst, access),
            View::Fence { ordering, scope } => {
                self.word_if(scope == SyncScope::SingleThread, "syncscope(\"singlethread\")");
                self.text(ordering.keyword());
            }
            View::LandingPad { cleanup, clauses } => {
                self.ty(ty);
                self.text(if cleanup { " cleanup" } else { "" });
                for &clause in clauses {
                    self.text(if Clause::of(body.ty(clause)) == Clause::Filter { " filter " } else { " catch " });
                    self.typed(locals, clause);
                }
            }
            View::Ret(None) => self.text("void"),
            View::Jump(_) => self.labels(locals, targets),
            View::Branch { condition, .. } => {
                self.typed(locals, condition);
                self.text(", ");
                self.labels(locals, targets);
            }
            View::Switch { value, default, cases, targets } => {
                self.typed(locals, value);
                self.block(locals, ", label %", default);
                self.text(" [");
                for (&case, &target) in cases.iter().zip(targets) {
                    self.text("\n    ");
                    self.typed(locals, case);
                    self.block(locals, ", label %", target);
                }
                self.text("\n  ]");
            }
            View::IndirectBr { address, .. } => {
                self.typed(locals, address);
                self.text(", [");
                self.labels(locals, targets);
                self.text("]");
            }
            _ => self.typed_list(locals, operands),
        }
    }

    fn memory_instruction(&mut self, locals: &Locals<'_>, inst: Value, access: Access) {
        let op = locals.body.op(inst);
        self.word_if(matches!(op, Op::CmpXchg { weak: true, .. }), "weak");
        self.word_if(matches!(op, Op::Load(_) | Op::Store(_)) && access.ordering.is_some(), "atomic");
        self.word_if(access.volatile, "volatile");
        match op {
            Op::AtomicRmw(operation, _) => self.word_if(true, operation.keyword()),
            Op::Load(_) => {
                self.ty(locals.body.ty(inst));
                self.text(", ");
            }
            _ => {}
        }
        self.typed_list(locals, locals.body.operands(inst));
        if access.scope == SyncScope::SingleThread {
            self.text(" syncscope(\"singlethread\")");
        }
        access.ordering.iter().for_each(|ordering| put!(self, " {ordering}"));
        if let Op::CmpXchg { failure, .. } = op {
            put!(self, " {failure}");
        }
        self.numbered(", align ", access.align.bytes());
    }

    fn call(&mut self, locals: &Locals<'_>, inst: Value, call: Call<'_>) {
        let body = locals.body;
        let variadic = self.module.types.signature(call.function_type).variadic;
        call.tail.iter().for_each(|tail| self.word_if(true, tail.keyword()));
        self.opcode(body.op(inst).mnemonic(), body.flags(inst));
        self.convention(call.convention);
        self.attributes(&call.result_attributes, false);
        if let Some(space @ 1..) = body.ty(call.callee).address_space() {
            put!(self, " addrspace({space})");
        }
        self.text(" ");
        self.ty(if variadic { call.function_type } else { body.ty(inst) });
        self.text(" ");
        match call.intrinsic {
            // LLVM needs neither a declaration nor type suffixes.
            Some(intrinsic) if call.direct.is_none() && intrinsic != Intrinsic::Other => {
                put!(self, "@llvm.{intrinsic}")
            }
            _ => self.value(locals, call.callee),
        }
        self.text("(");
        self.separated(call.args.iter().enumerate(), |this, (index, &argument)| {
            this.ty(body.ty(argument));
            this.attributes(call.arg(index), false);
            this.text(" ");
            this.value(locals, argument);
        });
        match variadic && call.tail == Some(TailKind::MustTail) {
            true => self.text(if call.args.is_empty() { "...)" } else { ", ...)" }),
            false => self.text(")"),
        }
        self.attribute_group(&call.attributes);
        if !call.bundles.is_empty() {
            let mut rest = &body.operands(inst)[1 + call.args.len()..];
            self.text(" [ ");
            self.separated(&call.bundles, |this, bundle| {
                this.string(&*bundle.tag);
                this.text("(");
                this.typed_list(locals, rest.split_off(..bundle.operand_count as usize).unwrap_or_default());
                this.text(")");
            });
            self.text(" ]");
        }
        match body.view(inst) {
            View::Invoke { normal, unwind, .. } => {
                self.block(locals, " to label %", normal);
                self.block(locals, " unwind label %", unwind);
            }
            View::CallBr { default, indirect, .. } => {
                self.block(locals, " to label %", default);
                self.text(" [");
                self.labels(locals, indirect);
                self.text("]");
            }
            _ => {}
        }
    }

    fn debug_value(&mut self, locals: &Locals<'_>, value: Option<Value>) {
        let Some(value) = value else { return self.text("!{}") };
        if locals.body.op(value).is_constant() || !matches!(locals.values[value.index()], Name::Missing) {
            return self.typed(locals, value);
        }
        self.ty(locals.body.ty(value));
        self.text(" poison");
    }

    fn debug_record(&mut self, locals: &Locals<'_>, record: &DebugRecord) {
        put!(self, "    #{}(", record.kind);
        if record.is_list {
            self.text("!DIArgList(");
            self.separated(&record.values, |this, &value| this.debug_value(locals, Some(value)));
            self.text("), ");
        } else if record.kind != DebugKind::Label {
            self.debug_value(locals, record.values.first().copied());
            self.text(", ");
        }
        self.metadata_id(record.variable);
        self.text(", ");
        if record.kind != DebugKind::Label {
            self.metadata(&record.expression, false);
            self.text(", ");
        }
        if let Some((id, address, expression)) = record.assignment.as_deref() {
            self.metadata_id(*id);
            self.text(", ");
            self.debug_value(locals, *address);
            self.text(", ");
            self.metadata(expression, false);
            self.text(", ");
        }
        self.metadata_id(record.location);
        self.text(")\n");
    }
}
