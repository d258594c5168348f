//! One row of the instruction table, built at compile time.

use tinsmith_mir::{InstDesc, LatencyClass, Opcode, Operand, Props, Units};

use super::vector::{DataType, DataTypes, Family, Span, VectorKind};
use super::{Hazard, Kind, reg};
use crate::Features;

/// The most explicit operands of any instruction.
const MAX_OPERANDS: usize = 7;

/// The operands of a row, and the units that each may occupy. Rows that are alike in them share the lists.
type Operands = (&'static [OperandSpec], &'static [Units]);

/// What an instruction does to the condition flags.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FlagEffect {
    /// Nothing that the S bit controls.
    Fixed,
    /// It has an S bit.
    Optional,
    /// It sets them exactly when it is outside an IT block.
    OutsideIt,
}

/// An explicit operand of a row.
#[derive(Clone, Copy, Debug)]
pub struct OperandSpec {
    /// Its letter in the syntax and in the bit pattern.
    pub letter: u8,
    /// Whether the instruction writes it.
    pub is_def: bool,
    /// What it may be.
    pub kind: Kind,
}

/// Everything about one instruction.
#[derive(Clone, Copy, Debug)]
pub struct Row {
    /// Its name in machine IR.
    pub name: &'static str,
    /// Its assembly text, where `$x` is the operand with letter `x`. Empty for a pseudo.
    pub syntax: &'static str,
    /// Its explicit operands.
    pub operands: &'static [OperandSpec],
    /// What the subtarget needs.
    pub features: Features,
    /// How it sets the flags.
    pub flag_effect: FlagEffect,
    /// The wide instructions that it can replace, operand for operand.
    pub narrows: &'static [Opcode],
    /// Its size in bytes.
    pub size: u8,
    /// For a vector instruction, which lanes each lane of its result depends on.
    pub span: Span,
    pub(super) props: Props,
    /// Its latency class, where that is not the one that its `props` imply.
    latency: Option<LatencyClass>,
    pub(super) hazard: Option<Hazard>,
    /// A subtarget with any of these is safe from the hazard.
    pub(super) hazard_lifted_by: Features,
    pub(super) fixed_bits: u32,
    /// For each operand, the positions of its lower-case and of its upper-case letters.
    pub(super) fields: [(u32, u32); MAX_OPERANDS],
    pub(super) s_bit: u32,
    pub(super) q_bit: u32,
    pub(super) cond_bits: u32,
    is_a32: bool,
    is_coprocessor: bool,
    allowed: &'static [Units],
    implicit_uses: Units,
    implicit_defs: Units,
}

impl Row {
    /// The row of a generic opcode.
    pub(super) const GENERIC: Self = Self::new("", "", (&[], &[]), "");

    /// `pattern` is the encoding as the architecture manual draws it, first halfword first. Besides bits it holds `S`
    /// for the S bit, `Q` for the bit that chooses quadwords, `c` for a condition, and each operand's letter; a capital marks the operand's second field,
    /// such as a sign or the odd bit of a register number. An empty pattern makes a pseudo.
    pub(super) const fn new(
        name: &'static str,
        syntax: &'static str,
        (operands, allowed): Operands,
        pattern: &str,
    ) -> Self {
        let mut fields = [(0, 0); MAX_OPERANDS];
        let (fixed_bits, width) = positions(pattern, b'1');
        let (s_bit, cond_bits) = (positions(pattern, b'S').0, positions(pattern, b'c').0);
        let q_bit = positions(pattern, b'Q').0;
        let mut known = fixed_bits | s_bit | q_bit | cond_bits | positions(pattern, b'0').0;
        let mut i = 0;
        while i < operands.len() {
            let letter = operands[i].letter;
            fields[i] = (positions(pattern, letter).0, positions(pattern, letter.to_ascii_uppercase()).0);
            known |= fields[i].0 | fields[i].1;
            i += 1;
        }
        assert!(width % 16 == 0 && known.count_ones() == width, "a pattern has a wrong length or an unknown letter");
        Self {
            name,
            syntax,
            operands,
            features: match width {
                0 => Features::empty(),
                16 => Features::THUMB_MODE,
                _ => Features::THUMB_MODE.union(Features::THUMB2),
            },
            flag_effect: if s_bit == 0 { FlagEffect::Fixed } else { FlagEffect::Optional },
            narrows: &[],
            size: (width / 8) as u8,
            props: if width == 0 { Props::PSEUDO.union(Props::PREDICABLE) } else { Props::PREDICABLE },
            latency: None,
            hazard: None,
            hazard_lifted_by: Features::empty(),
            fixed_bits,
            fields,
            span: Span::Lane,
            s_bit,
            q_bit,
            cond_bits,
            is_a32: false,
            is_coprocessor: false,
            allowed,
            implicit_uses: Units::NONE,
            implicit_defs: Units::NONE,
        }
    }

    pub(super) const fn needs(mut self, features: Features) -> Self {
        self.features = self.features.union(features);
        self
    }

    /// Marks a 32-bit instruction that needs `features` rather than Thumb-2.
    pub(super) const fn baseline(mut self, features: Features) -> Self {
        self.features = self.features.difference(Features::THUMB2);
        self.needs(features)
    }

    /// Marks an instruction that Thumb does not have.
    pub(super) const fn a32_only(mut self) -> Self {
        (self.features, self.props) = (Features::A32_MODE, self.props.difference(Props::PSEUDO));
        self
    }

    /// Marks an instruction whose A32 encoding is its Thumb one with a condition.
    pub(super) const fn coprocessor(mut self) -> Self {
        self.is_coprocessor = true;
        self
    }

    /// Marks an instruction of NEON. Those that move a core register have a condition, like a coprocessor's.
    pub(super) const fn neon(self) -> Self {
        let row = self.needs(Features::NEON).latency(LatencyClass::Vector);
        if row.fixed_bits >> 24 == 0xee { row.coprocessor() } else { row.unconditional() }
    }

    /// Marks an instruction of MVE.
    pub(super) const fn mve(self) -> Self {
        let features = Features::MVE.union(Features::V8_1M).union(Features::M_PROFILE);
        self.needs(features).latency(LatencyClass::Vector).unconditional().is(Props::MASKABLE)
    }

    /// Marks an instruction of MVE that no mask applies to.
    pub(super) const fn unmasked(mut self) -> Self {
        self.props = self.props.difference(Props::MASKABLE);
        self
    }

    pub(super) const fn spans(mut self, span: Span) -> Self {
        self.span = span;
        self
    }

    pub(super) const fn multiplies(self) -> Self {
        self.latency(LatencyClass::VectorMultiply)
    }

    pub(super) const fn loads(self) -> Self {
        self.is(Props::LOAD).latency(LatencyClass::VectorLoad)
    }

    pub(super) const fn stores(self) -> Self {
        self.is(Props::STORE).latency(LatencyClass::VectorStore)
    }

    /// Marks an instruction that the A and R profiles of Armv8 dropped.
    pub(super) const fn before_v8(self) -> Self {
        self.needs(Features::LEGACY)
    }

    pub(super) const fn syntax(mut self, syntax: &'static str) -> Self {
        self.syntax = syntax;
        self
    }

    /// What this row is in A32, unless that has an encoding of its own.
    pub(super) const fn in_a32(mut self) -> Self {
        let is_floating = self.features.intersects(Features::FP_REGS.union(Features::VFP2).union(Features::FP16));
        let is_neon = self.features.contains(Features::NEON);
        if is_neon {
            self = self.with_a32_prefix();
        }
        if (self.is_coprocessor || is_floating || is_neon) && !self.features.contains(Features::MVE) {
            self.features = self.features.difference(Features::THUMB_MODE.union(Features::THUMB2));
            if self.fixed_bits >> 28 == 0xe && self.props.contains(Props::PREDICABLE) {
                (self.fixed_bits, self.cond_bits) = (self.fixed_bits & 0x0fff_ffff, 0xf000_0000);
            }
        } else if self.size > 0 && self.props.contains(Props::PSEUDO) {
            self.size = self.size.next_multiple_of(4);
        }
        self
    }

    /// NEON's encodings differ only in their first byte, where A32 has the one variable bit four places lower.
    const fn with_a32_prefix(mut self) -> Self {
        const VARIABLE: u32 = 1 << 28;
        let prefix = match self.fixed_bits >> 24 {
            0xef => 0xf2,
            0xff => 0xf3,
            0xf9 => 0xf4,
            _ => return self,
        };
        self.fixed_bits = self.fixed_bits & 0x00ff_ffff | prefix << 24;
        const fn lowered(mask: u32) -> u32 {
            mask & !VARIABLE | (mask & VARIABLE) >> 4
        }
        let mut i = 0;
        while i < MAX_OPERANDS {
            self.fields[i] = (lowered(self.fields[i].0), lowered(self.fields[i].1));
            i += 1;
        }
        self.q_bit = lowered(self.q_bit);
        self
    }

    /// This row with an A32 `pattern`, and with `operands` if there are any.
    pub(super) const fn encoded_as(self, pattern: &str, operands: Operands) -> Self {
        let operands = if operands.0.is_empty() { (self.operands, self.allowed) } else { operands };
        let thumb = Features::THUMB_MODE.union(Features::THUMB2).union(Features::EXCLUSIVE).union(Features::MOVE_WIDE);
        let Self { props, latency, hazard, hazard_lifted_by, implicit_uses, implicit_defs, .. } = self;
        // What a row for A32 alone asks for is not a leftover of its Thumb encoding.
        let dropped = if self.features.contains(Features::A32_MODE) { Features::empty() } else { thumb };
        let features = self.features.difference(dropped).union(Features::A32_MODE);
        Self {
            features,
            props,
            latency,
            hazard,
            hazard_lifted_by,
            implicit_uses,
            implicit_defs,
            is_a32: true,
            ..Self::new(self.name, self.syntax, operands, pattern)
        }
    }

    /// The index of the operand that has `letter`, in either case.
    pub fn index_of(&self, letter: u8) -> Option<usize> {
        self.operands.iter().position(|spec| spec.letter == letter.to_ascii_lowercase())
    }

    /// Whether it is of NEON or MVE.
    pub const fn is_vector(&self) -> bool {
        self.features.contains(Features::NEON) || self.features.contains(Features::MVE.union(Features::M_PROFILE))
    }

    /// The data types that it can have, if it has an operand for one.
    pub const fn data_types(&self) -> Option<DataTypes> {
        let mut rest = self.operands;
        while let [spec, others @ ..] = rest {
            if let Kind::Vector(kind) = spec.kind
                && let Some(set) = kind.data_types()
            {
                return Some(set);
            }
            rest = others;
        }
        None
    }

    /// The data type among its `operands`, if it has one.
    pub fn data_type(&self, operands: &[Operand]) -> Option<DataType> {
        self.data_types().and_then(|_| DataType::numbered(operands.get(self.index_of(b't')?)?.imm()?))
    }

    /// What the subtarget needs for it to have the type `data`. An integer type of a row that converts stands for floats too.
    pub const fn features_for(&self, data: DataType) -> Features {
        let is_float =
            matches!(data.family(), Family::Float) || matches!(self.latency, Some(LatencyClass::FloatConvert));
        self.features.union(match (data.family(), data.bits()) {
            _ if is_float && self.features.contains(Features::MVE) => Features::MVE_FP,
            (_, 16) if is_float => Features::FULL_FP16,
            (Family::Polynomial, 64) => Features::AES,
            _ => Features::empty(),
        })
    }

    /// What the subtarget needs for it to have `operands`.
    pub fn features_with(&self, operands: &[Operand]) -> Features {
        self.data_type(operands).map_or(self.features, |data| self.features_for(data))
    }

    /// The kind of operand `index`.
    #[inline]
    pub fn kind(&self, index: usize) -> &'static Kind {
        match &self.operands[index].kind {
            Kind::Modified if self.is_a32 => &Kind::Rotated,
            kind => kind,
        }
    }

    pub(super) const fn is(mut self, props: Props) -> Self {
        self.props = self.props.union(props);
        self
    }

    pub(super) const fn latency(mut self, class: LatencyClass) -> Self {
        self.latency = Some(class);
        self
    }

    /// The operand with the first of `letters` must not be the register of any of the others.
    pub(super) const fn apart(mut self, letters: &'static str) -> Self {
        self.hazard = Some(Hazard::Shared(letters));
        self
    }

    /// One register must be above r7.
    pub(super) const fn one_high(mut self) -> Self {
        self.hazard = Some(Hazard::AllLow);
        self
    }

    /// Limits the rule about its registers to the subtargets that have none of `features`.
    pub(super) const fn until(mut self, features: Features) -> Self {
        self.hazard_lifted_by = features;
        self
    }

    pub(super) const fn unconditional(mut self) -> Self {
        self.props = self.props.difference(Props::PREDICABLE);
        self
    }

    pub(super) const fn reads(mut self, units: Units) -> Self {
        self.implicit_uses = self.implicit_uses.union(units);
        self
    }

    pub(super) const fn writes(mut self, units: Units) -> Self {
        self.implicit_defs = self.implicit_defs.union(units);
        self
    }

    pub(super) const fn compares(self) -> Self {
        self.writes(reg::FLAGS)
    }

    pub(super) const fn moves_sp(self) -> Self {
        self.reads(reg::units(reg::SP)).writes(reg::units(reg::SP)).is(Props::SIDE_EFFECT)
    }

    /// Gives a pseudo its estimated size.
    pub(super) const fn about(mut self, size: u8) -> Self {
        self.size = size;
        self
    }

    /// Makes this the short form of `wide`, with the same effect on the flags.
    pub(super) const fn of(mut self, wide: &'static [Opcode]) -> Self {
        self.narrows = wide;
        self
    }

    /// Makes this the short form of `wide` that sets the flags outside an IT block.
    pub(super) const fn flagging(mut self, wide: &'static [Opcode]) -> Self {
        self.flag_effect = FlagEffect::OutsideIt;
        self.of(wide)
    }

    /// Gives a short form the meaning of its wide one.
    pub(super) const fn inherit(mut self, wide: &Self) -> Self {
        self.props = wide.props.intersection(self.props.union(Props::PREDICABLE.complement()));
        self.latency = wide.latency;
        self.reads(wide.implicit_uses).writes(wide.implicit_defs)
    }

    /// The choice of registers that it must avoid, on some subtargets at least.
    pub fn hazard(&self) -> Option<Hazard> {
        self.hazard
    }

    /// Whether some of its registers must differ on every subtarget.
    pub fn has_hazard(&self) -> bool {
        self.hazard.is_some() && self.hazard_lifted_by.is_empty()
    }

    /// Whether it holds its own condition, so that it needs no IT block.
    pub fn has_condition_field(&self) -> bool {
        self.cond_bits != 0
    }

    pub(super) const fn descriptor(&'static self) -> InstDesc {
        let Self { name, mut props, size, allowed, implicit_uses, implicit_defs, .. } = *self;
        let mut i = 0;
        while i < self.operands.len() {
            if matches!(
                self.operands[i].kind,
                Kind::Odd | Kind::NextSingle | Kind::Vector(VectorKind::Doubles(..) | VectorKind::Quads(_))
            ) {
                props = props.union(Props::PAIRED);
            }
            i += 1;
        }
        let latency = match (self.latency, LatencyClass::implied_by(props)) {
            (Some(class), _) => class,
            (None, LatencyClass::Load) if self.features.contains(Features::FP_REGS) => LatencyClass::FloatLoad,
            (None, class) => class,
        };
        InstDesc { latency, allowed, implicit_uses, implicit_defs, ..InstDesc::new(name, props, size) }
    }
}

/// The mask of the bits at which `pattern` has `letter`, and the number of bits in the pattern.
const fn positions(pattern: &str, letter: u8) -> (u32, u32) {
    let (pattern, mut mask, mut width, mut i) = (pattern.as_bytes(), 0, 0, 0);
    while i < pattern.len() {
        if pattern[i] != b' ' {
            mask = mask << 1 | (pattern[i] == letter) as u32;
            width += 1;
        }
        i += 1;
    }
    (mask, width)
}

/// The rows of all `tables` after the generic ones, where each short form has the meaning of its wide one.
pub(super) const fn joined<const COUNT: usize>(mut tables: &[&[Row]]) -> [Row; COUNT] {
    let (mut rows, mut end) = ([Row::GENERIC; COUNT], Opcode::FIRST_TARGET as usize);
    while let [table, others @ ..] = tables {
        rows.split_at_mut(end).1.split_at_mut(table.len()).0.copy_from_slice(table);
        (end, tables) = (end + table.len(), others);
    }
    let mut i = 0;
    while i < COUNT {
        if let [wide, ..] = rows[i].narrows {
            rows[i] = rows[i].inherit(&rows[wide.0 as usize]);
        }
        i += 1;
    }
    rows
}

/// Defines an opcode constant for each row from `first` on, the `END` of their numbers, and the `TABLE`. An operand is
/// `letter: kind`, or `letter = kind` if it is written. The calls that follow the pattern are methods of [`Row`], and come
/// after the function `each`. A row's name in machine IR starts with `prefix`.
macro_rules! instructions {
    (@is_def =) => { true };
    (@is_def :) => { false };
    (@operands $($letter:ident $role:tt $kind:expr),*) => {(
        const { &[$(OperandSpec {
            letter: stringify!($letter).as_bytes()[0],
            is_def: instructions!(@is_def $role),
            kind: $kind,
        }),*] },
        const { &[$($kind.allowed()),*] },
    )};
    (first: $first:expr, prefix: $prefix:literal, each: $each:path;
        $($(#[$doc:meta])* $name:ident $syntax:literal [$($letter:ident $role:tt $kind:expr),*] $pattern:literal
        $($method:ident($($argument:expr)?))*;)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Number { $($name),* }

        $(
            $(#[$doc])*
            #[doc = concat!("\n\nSyntax: ` ", $syntax, " `")]
            pub const $name: Opcode = Opcode($first + Number::$name as u16);
        )*

        pub(in crate::isa) const END: u16 = $first + TABLE.len() as u16;

        pub(in crate::isa) const TABLE: &[Row] = &[$(
            $each(Row::new(
                concat!($prefix, stringify!($name)),
                $syntax,
                instructions!(@operands $($letter $role $kind),*),
                $pattern,
            ))$(.$method($(const { $argument })?))*
        ),*];
    };
}
pub(super) use instructions;

/// Defines `ROWS` for A32 from the Thumb rows and a list of encodings. It ends before the rows of MVE.
macro_rules! a32_encodings {
    ($($name:ident $pattern:literal $([$($letter:ident $role:tt $kind:expr),*])? $($method:ident($($argument:expr)?))*;)*) => {
        pub(super) static ROWS: [Row; super::neon::END as usize] = {
            let mut rows = [Row::GENERIC; _];
            let mut i = 0;
            while i < rows.len() {
                rows[i] = op::ROWS[i].in_a32();
                i += 1;
            }
            $(
                let (operands, allowed) = instructions!(@operands $($($letter $role $kind),*)?);
                rows[op::$name.0 as usize] =
                    op::ROWS[op::$name.0 as usize].encoded_as($pattern, (operands, allowed))$(.$method($($argument)?))*;
            )*
            rows
        };
    };
}
pub(super) use a32_encodings;
