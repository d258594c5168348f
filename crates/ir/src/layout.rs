//! Data layouts: the size and alignment of every type, and the offsets of struct fields.
//!
//! Compound layouts are computed once and cached. The computation recurses over the nesting of a type, which readers
//! limit to [`MAX_NESTING`]. Sizes wrap rather than fail, as address arithmetic does.

use std::str::FromStr;

use crate::{Type, TypeView, Types};

/// How deeply types, constants and inline metadata may nest.
pub const MAX_NESTING: u32 = 200;

/// A power-of-two alignment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Align(u8);

impl Align {
    /// No alignment.
    pub const ONE: Align = Align(0);

    /// The alignment of `bytes`, if that is a power of two of at most 2^32.
    pub const fn from_bytes(bytes: u64) -> Option<Align> {
        if bytes.is_power_of_two() && bytes <= 1 << 32 { Some(Align(bytes.trailing_zeros() as u8)) } else { None }
    }

    /// The alignment of `1 << log2` bytes.
    pub const fn from_log2(log2: u32) -> Align {
        Align(log2 as u8)
    }

    /// The alignment in bytes.
    pub const fn bytes(self) -> u64 {
        1 << self.0
    }

    /// The number of low address bits that are zero.
    pub const fn log2(self) -> u32 {
        self.0 as u32
    }

    /// Rounds `offset` up to a multiple of this alignment.
    pub const fn round_up(self, offset: u64) -> u64 {
        offset.wrapping_add(self.bytes() - 1) & !(self.bytes() - 1)
    }

    /// What is known of an address `offset` bytes from one with this alignment.
    pub fn at_offset(self, offset: u64) -> Align {
        Align(self.0.min(offset.trailing_zeros() as u8))
    }

    fn natural(bits: u64) -> Align {
        Align(bits.div_ceil(8).next_power_of_two().trailing_zeros().min(32) as u8)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Rule {
    bits: u32,
    abi: Align,
    preferred: Align,
}

impl Rule {
    const fn new(bits: u32, abi_log2: u8, preferred_log2: u8) -> Rule {
        Rule { bits, abi: Align(abi_log2), preferred: Align(preferred_log2) }
    }
}

/// A parsed `target datalayout` string.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DataLayout {
    text: String,
    big_endian: bool,
    /// Each list is sorted by width.
    ints: Vec<Rule>,
    floats: Vec<Rule>,
    vectors: Vec<Rule>,
    /// By address space; space 0 is first.
    pointers: Vec<(u32, Rule)>,
    aggregate: Rule,
    native_ints: Vec<u32>,
    stack_align: Option<Align>,
}

impl Default for DataLayout {
    fn default() -> Self {
        let rule = Rule::new;
        DataLayout {
            text: String::new(),
            big_endian: false,
            ints: vec![rule(8, 0, 0), rule(16, 1, 1), rule(32, 2, 2), rule(64, 2, 3)],
            floats: Vec::new(),
            vectors: Vec::new(),
            pointers: vec![(0, rule(64, 3, 3))],
            aggregate: rule(0, 0, 3),
            native_ints: Vec::new(),
            stack_align: None,
        }
    }
}

/// A data layout string held a specification that is not valid.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("malformed data layout specification '{0}'")]
pub struct DataLayoutError(String);

impl FromStr for DataLayout {
    type Err = DataLayoutError;

    fn from_str(text: &str) -> Result<Self, DataLayoutError> {
        let mut layout = DataLayout { text: text.to_owned(), ..DataLayout::default() };
        for specification in text.split_terminator('-') {
            layout.apply(specification).ok_or_else(|| DataLayoutError(specification.to_owned()))?;
        }
        Ok(layout)
    }
}

impl DataLayout {
    fn apply(&mut self, specification: &str) -> Option<()> {
        let (letter, rest) = specification.split_at_checked(1)?;
        let numbers = || -> Option<Vec<u32>> {
            rest.split(':').map(|field| if field.is_empty() { Some(0) } else { field.parse().ok() }).collect()
        };
        let align = |bits: u32| Align::from_bytes(u64::from(bits / 8).max(1));
        let rule = |fields: &[u32]| {
            let abi = align(*fields.get(1)?)?;
            Some(Rule { bits: fields[0], abi, preferred: fields.get(2).map_or(Some(abi), |&bits| align(bits))? })
        };
        let set = |rules: &mut Vec<Rule>, rule: Rule| match rules.binary_search_by_key(&rule.bits, |old| old.bits) {
            Ok(index) => rules[index] = rule,
            Err(index) => rules.insert(index, rule),
        };
        match letter {
            "e" | "E" => self.big_endian = letter == "E",
            "i" => set(&mut self.ints, rule(&numbers()?)?),
            "f" => set(&mut self.floats, rule(&numbers()?)?),
            "v" => set(&mut self.vectors, rule(&numbers()?)?),
            "a" => self.aggregate = rule(&numbers()?)?,
            "p" => {
                let fields = numbers()?;
                let entry = (fields[0], rule(&fields[1..]).filter(|rule| (1..=64).contains(&rule.bits))?);
                match self.pointers.iter_mut().find(|(space, _)| *space == entry.0) {
                    Some(old) => *old = entry,
                    None => self.pointers.push(entry),
                }
            }
            "n" if !rest.starts_with('i') => self.native_ints = numbers()?,
            "S" => self.stack_align = Some(align(rest.parse().ok()?)?),
            "n" | "m" | "F" | "A" | "P" | "G" | "s" => {}
            _ => return None,
        }
        Some(())
    }

    /// The string that this was parsed from.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// Whether the most significant byte comes first in memory.
    pub fn is_big_endian(&self) -> bool {
        self.big_endian
    }

    /// The width of a pointer in `address_space`.
    pub fn pointer_bits(&self, address_space: u32) -> u32 {
        self.pointer_rule(address_space).bits
    }

    /// The integer widths that the processor computes with.
    pub fn native_ints(&self) -> &[u32] {
        &self.native_ints
    }

    /// The natural alignment of the stack, if it is specified.
    pub fn stack_align(&self) -> Option<Align> {
        self.stack_align
    }

    fn pointer_rule(&self, address_space: u32) -> Rule {
        self.pointers.iter().find(|(space, _)| *space == address_space).unwrap_or(&self.pointers[0]).1
    }

    fn int_rule(&self, bits: u32) -> Rule {
        *self.ints.iter().find(|rule| rule.bits >= bits).unwrap_or(&self.ints[self.ints.len() - 1])
    }

    fn exact_or_natural(rules: &[Rule], bits: u64) -> Rule {
        let natural = Rule { bits: 0, abi: Align::natural(bits), preferred: Align::natural(bits) };
        rules.iter().copied().find(|rule| u64::from(rule.bits) == bits).unwrap_or(natural)
    }
}

#[derive(Clone, Copy, Debug, Default)]
struct Extent {
    bits: u64,
    store_size: u64,
    abi: Align,
    preferred: Align,
    sized: bool,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct CompoundLayout {
    extent: Extent,
    offsets: Box<[u64]>,
}

impl Extent {
    fn of_bits(bits: u64, rule: Rule) -> Extent {
        Extent { bits, store_size: bits.div_ceil(8), abi: rule.abi, preferred: rule.preferred, sized: true }
    }

    fn alloc_size(self) -> u64 {
        self.abi.round_up(self.store_size)
    }
}

impl Types {
    #[inline]
    fn extent(&self, ty: Type) -> Extent {
        let layout = self.data_layout();
        if let Some(bits) = ty.int_bits() {
            Extent::of_bits(bits.into(), layout.int_rule(bits))
        } else if let Some(space) = ty.address_space() {
            let rule = layout.pointer_rule(space);
            Extent::of_bits(rule.bits.into(), rule)
        } else if let Some(kind) = ty.float_kind() {
            Extent::of_bits(kind.bits().into(), DataLayout::exact_or_natural(&layout.floats, kind.bits().into()))
        } else if ty.is_aggregate() || ty.is_vector() {
            self.compound_layout(ty).extent
        } else {
            Extent::default()
        }
    }

    fn compound_layout(&self, ty: Type) -> &CompoundLayout {
        self.layout_cache(ty).get_or_init(|| match self.view(ty) {
            TypeView::Vector { element, len, .. } => {
                let bits = self.extent(element).bits * u64::from(len);
                let rule = DataLayout::exact_or_natural(&self.data_layout().vectors, bits);
                CompoundLayout { extent: Extent::of_bits(bits, rule), offsets: Box::default() }
            }
            TypeView::Array { element, len } => {
                let element = self.extent(element);
                let store_size = element.alloc_size().wrapping_mul(len);
                let extent = Extent { bits: store_size.wrapping_mul(8), store_size, ..element };
                CompoundLayout { extent, offsets: Box::default() }
            }
            TypeView::Struct { fields, packed } => self.lay_out_struct(fields, packed),
            _ => CompoundLayout::default(),
        })
    }

    fn lay_out_struct(&self, fields: &[Type], packed: bool) -> CompoundLayout {
        let (mut end, mut align, mut sized) = (0, Align::ONE, true);
        let offsets = fields.iter().map(|&field| {
            let field = self.extent(field);
            let field_align = if packed { Align::ONE } else { field.abi };
            let offset = field_align.round_up(end);
            end = offset.wrapping_add(field.alloc_size());
            align = align.max(field_align);
            sized &= field.sized;
            offset
        });
        let offsets = offsets.collect();
        let store_size = align.round_up(end);
        let rule = self.data_layout().aggregate;
        let abi = if packed { Align::ONE } else { align.max(rule.abi) };
        let preferred = align.max(rule.preferred);
        CompoundLayout {
            extent: Extent { bits: store_size.wrapping_mul(8), store_size, abi, preferred, sized },
            offsets,
        }
    }

    /// Whether values of `ty` can live in memory. Other types have size 0.
    pub fn is_sized(&self, ty: Type) -> bool {
        ty.is_scalar() || self.extent(ty).sized
    }

    /// The number of bits in a value of `ty`.
    pub fn size_in_bits(&self, ty: Type) -> u64 {
        self.extent(ty).bits
    }

    /// The number of bytes that a load or store of `ty` touches.
    pub fn store_size(&self, ty: Type) -> u64 {
        self.extent(ty).store_size
    }

    /// The distance between array elements of `ty`: its store size rounded up to its alignment.
    pub fn alloc_size(&self, ty: Type) -> u64 {
        self.extent(ty).alloc_size()
    }

    /// The alignment that the ABI demands.
    pub fn abi_align(&self, ty: Type) -> Align {
        self.extent(ty).abi
    }

    /// The alignment to give a variable when there is a choice.
    pub fn preferred_align(&self, ty: Type) -> Align {
        self.extent(ty).preferred
    }

    /// The byte offset of each field of a struct.
    pub fn field_offsets(&self, ty: Type) -> &[u64] {
        &self.compound_layout(ty).offsets
    }

    /// The byte offset and type of field or element `index` of a struct, array or vector.
    pub fn member_offset(&self, ty: Type, index: u64) -> Option<(u64, Type)> {
        let member = self.member(ty, index)?;
        let offset = match ty.is_struct() {
            true => self.field_offsets(ty)[index as usize],
            false => self.alloc_size(member).wrapping_mul(index),
        };
        Some((offset, member))
    }

    /// The integer type as wide as the pointer type `pointer`.
    pub fn int_for_pointer(&self, pointer: Type) -> Type {
        Type::int(self.data_layout().pointer_bits(pointer.address_space().unwrap_or(0)))
    }
}

/// What one index of a `getelementptr` adds to the address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the fields of each variant go by their names")]
pub enum GepStep<Index> {
    /// A known number of bytes.
    Offset(i64),
    /// `index`, sign-extended or truncated to the pointer's width, times `stride`.
    Scaled { index: Index, stride: u64 },
}

impl Types {
    /// Turns the indices of a valid `getelementptr` into byte steps. Each index comes with its value, if known.
    pub fn gep_steps<Index>(
        &self,
        source: Type,
        indices: impl Iterator<Item = (Index, Option<i64>)>,
    ) -> impl Iterator<Item = GepStep<Index>> {
        let mut outer: Option<Type> = None;
        indices.map(move |(index, known)| {
            let position = known.unwrap_or(0) as u64;
            let element = outer.map_or(source, |outer| self.member(outer, position).expect("verified index"));
            match (outer.replace(element), known) {
                (Some(outer), _) if outer.is_struct() => {
                    GepStep::Offset(self.field_offsets(outer)[position as usize] as i64)
                }
                (_, Some(count)) => GepStep::Offset(count.wrapping_mul(self.alloc_size(element) as i64)),
                (_, None) => GepStep::Scaled { index, stride: self.alloc_size(element) },
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lays_out_like_the_aapcs() {
        let mut types = Types::default();
        types.set_data_layout("e-m:e-p:32:32-Fi8-i64:64-v128:64:128-a:0:32-n32-S64".parse().unwrap());
        let pair = types.structure(&[Type::I8, Type::I64, Type::PTR], false);
        assert_eq!(types.field_offsets(pair), [0, 8, 16]);
        assert_eq!((types.alloc_size(pair), types.abi_align(pair).bytes()), (24, 8));
        assert_eq!(types.alloc_size(types.structure(&[Type::I8, Type::I64], true)), 9);
        assert_eq!((types.store_size(Type::int(65)), types.alloc_size(Type::int(65))), (9, 16));
        assert_eq!(types.abi_align(types.vector(Type::I32, 4)).bytes(), 8);
        assert_eq!(types.alloc_size(types.vector(Type::I32, 3)), 16);
        assert!(!types.is_sized(types.array(types.named_struct("opaque"), 2)));
    }

    #[test]
    fn rejects_malformed_layouts() {
        for text in ["x", "i64", "p:0:8", "i32:24", "e--e"] {
            assert!(text.parse::<DataLayout>().is_err(), "{text}");
        }
    }
}
