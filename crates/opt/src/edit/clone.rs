//! Copies blocks, within one body or from another.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tinsmith_ir::{Attachment, Block, Body, DebugRecord, MetadataKind, Op, Value};

use super::Values;

/// The metadata that stays true of a copy. Alias scopes may need [new names](super::scopes) for that.
const KEPT: [MetadataKind; 11] = [
    MetadataKind::ALIAS_SCOPE,
    MetadataKind::NOALIAS,
    MetadataKind::TBAA,
    MetadataKind::PROF,
    MetadataKind::RANGE,
    MetadataKind::LOOP,
    MetadataKind::NONNULL,
    MetadataKind::NOUNDEF,
    MetadataKind::INVARIANT_LOAD,
    MetadataKind::SRCLOC,
    MetadataKind::PRESERVE_ACCESS_INDEX,
];

/// The correspondence between originals and copies. A value that is entered beforehand is replaced, not copied.
#[derive(Default)]
pub struct Cloner<'a> {
    /// `None` to copy within the destination, where anything without a copy stands for itself.
    from: Option<&'a Body>,
    pub values: FxHashMap<Value, Value>,
    pub blocks: FxHashMap<Block, Block>,
}

impl<'a> Cloner<'a> {
    pub fn from(source: &'a Body) -> Self {
        Cloner { from: Some(source), ..Cloner::default() }
    }

    /// What stands for `value` in the copy.
    pub fn value(&self, body: &mut Body, value: Value) -> Value {
        match (self.values.get(&value), self.from) {
            (Some(&copy), _) => copy,
            (None, None) => value,
            (None, Some(from)) => match from.to_constant(value) {
                Some(constant) => body.constant(constant),
                None => body.poison(from.ty(value)),
            },
        }
    }

    /// Copies `originals` to new blocks after `anchor`, and returns those. Phis of the copies keep only their edges
    /// from other copies, and the phis of other blocks are not told about the new edges.
    pub fn copy_blocks(&mut self, body: &mut Body, originals: &[Block], mut anchor: Block) -> Vec<Block> {
        let count = originals.iter().map(|&block| self.from.unwrap_or(body).insts(block).count()).sum();
        self.values.reserve(count);
        self.blocks.reserve(originals.len());
        let (mut pairs, mut insts) = (Vec::with_capacity(count), Vec::new());
        let copies = originals.iter().map(|&original| {
            anchor = body.add_block_after(anchor);
            self.blocks.insert(original, anchor);
            insts.extend(self.from.unwrap_or(body).insts(original).filter(|inst| !self.values.contains_key(inst)));
            pairs.extend(insts.drain(..).map(|inst| (inst, self.begin(body, inst, anchor))));
            anchor
        });
        let copies = copies.collect();
        self.finish(body, pairs);
        copies
    }

    /// Copies each of `insts` to the end of what has been entered for its block.
    pub fn copy_insts(&mut self, body: &mut Body, insts: impl Iterator<Item = (Block, Value)>) {
        let pairs = insts.map(|(block, inst)| (inst, self.begin(body, inst, self.blocks[&block]))).collect();
        self.finish(body, pairs);
    }

    /// Appends to `block` a copy of `inst` that has no operands yet.
    fn begin(&mut self, body: &mut Body, inst: Value, block: Block) -> Value {
        let (op, ty) = (body.copy_op(self.from, inst), self.from.unwrap_or(body).ty(inst));
        let copy = body.create(op, ty, &[]);
        body.append(block, copy);
        self.values.insert(inst, copy);
        copy
    }

    fn finish(&mut self, body: &mut Body, pairs: Vec<(Value, Value)>) {
        for (inst, copy) in pairs {
            self.connect(body, inst, copy);
            self.annotate(body, inst, copy);
        }
    }

    fn connect(&self, body: &mut Body, inst: Value, copy: Value) {
        let source = self.from.unwrap_or(body);
        let (mut operands, mut targets) =
            (Values::from_slice(source.operands(inst)), SmallVec::<[Block; 4]>::from_slice(source.targets(inst)));
        if matches!(source.op(inst), Op::Phi(_)) {
            (operands, targets) =
                operands.into_iter().zip(targets).filter(|(_, from)| self.blocks.contains_key(from)).unzip();
        }
        operands.iter_mut().for_each(|operand| *operand = self.value(body, *operand));
        targets.iter_mut().for_each(|target| *target = self.blocks.get(target).copied().unwrap_or(*target));
        body.set_operands(copy, &operands);
        if !body.targets(copy).is_empty() {
            body.set_targets(copy, &targets);
        }
    }

    fn annotate(&self, body: &mut Body, inst: Value, copy: Value) {
        let source = self.from.unwrap_or(body);
        let (flags, position, location) = (source.flags(inst), source.position(inst), source.debug_location(inst));
        let attachments: SmallVec<[Attachment; 4]> =
            source.attachments(inst).filter(|attachment| KEPT.contains(&attachment.kind)).collect();
        body.set_flags(copy, flags);
        body.set_position(copy, position);
        body.set_debug_location(copy, location);
        attachments.into_iter().rev().for_each(|attachment| body.attach(copy, attachment));
        self.copy_debug_records(body, inst, copy);
    }

    /// Puts before `copy` what the debug records before `inst` say, in terms of the copied values.
    pub fn copy_debug_records(&self, body: &mut Body, inst: Value, copy: Value) {
        let records: Vec<DebugRecord> = self.from.unwrap_or(body).debug_records(inst).cloned().collect();
        for mut record in records {
            if record.assignment.take().is_some() {
                record.kind = tinsmith_ir::DebugKind::Value;
            }
            record.values_mut().for_each(|value| *value = self.value(body, *value));
            body.add_debug_record(copy, record);
        }
    }

    /// Tells the phis of blocks that were not copied about the edges from the copies of `originals`.
    pub fn feed_outside_phis(&self, body: &mut Body, originals: &[Block]) {
        for &original in originals {
            for to in body
                .successors(original)
                .iter()
                .copied()
                .filter(|to| !self.blocks.contains_key(to))
                .collect::<SmallVec<[Block; 4]>>()
            {
                for phi in body.phis(to).collect::<Values>() {
                    let input = self.value(body, body.incoming(phi, original).expect("an edge has a value"));
                    body.add_incoming(phi, input, self.blocks[&original]);
                }
            }
        }
    }
}
