//! The contents of one variable or stack slot, as bytes with addresses among them.

use std::collections::BTreeMap;
use std::ops::Range;

use tinsmith_ir::{CastOp, Constant, ConstantKind, Type, Types};

use crate::analysis::fold;

/// A value during evaluation.
#[derive(Clone, PartialEq, Eq)]
pub enum Datum {
    Constant(Constant),
    /// An address in a stack slot: which slot, and how far into it.
    Slot(usize, i64),
}

#[derive(Clone, PartialEq, Eq)]
pub struct Image {
    /// Zero where there is an address.
    bytes: Vec<u8>,
    /// The values that only the linker, or a run, can turn into bytes: by their offsets, and with their sizes.
    addresses: BTreeMap<usize, (usize, Datum)>,
    /// Whether each byte is sure to have this value at run time.
    pub is_known: Vec<bool>,
}

impl Image {
    pub fn zeroed(size: usize) -> Image {
        Image { bytes: vec![0; size], addresses: BTreeMap::new(), is_known: vec![true; size] }
    }

    pub fn of(types: &Types, contents: &Constant) -> Option<Image> {
        let mut image = Image::zeroed(types.alloc_size(contents.ty) as usize);
        image.store(types, 0, contents.ty, &Datum::Constant(contents.clone()))?;
        Some(image)
    }

    /// `size` bytes from `start`, if they are all there and take no address apart.
    fn span(&self, start: usize, size: u64) -> Option<Range<usize>> {
        let end = start.checked_add(size.try_into().ok()?).filter(|&end| end <= self.bytes.len())?;
        let is_cut = |at: usize| self.addresses.range(..at).next_back().is_some_and(|(from, it)| from + it.0 > at);
        (!is_cut(start) && !is_cut(end)).then_some(start..end)
    }

    /// A copy of some of the bytes, which must be known.
    pub fn slice(&self, start: usize, size: u64) -> Option<Image> {
        let span = self.span(start, size).filter(|span| self.is_known[span.clone()].iter().all(|&it| it))?;
        let addresses = self.addresses.range(span.clone()).map(|(at, it)| (at - start, it.clone())).collect();
        Some(Image { is_known: vec![true; span.len()], bytes: self.bytes[span].to_vec(), addresses })
    }

    pub fn paste(&mut self, start: usize, part: Image) -> Option<()> {
        let span = self.span(start, part.bytes.len() as u64)?;
        let covered: Vec<usize> = self.addresses.range(span.clone()).map(|(&at, _)| at).collect();
        covered.iter().for_each(|at| drop(self.addresses.remove(at)));
        self.addresses.extend(part.addresses.into_iter().map(|(at, it)| (start + at, it)));
        self.is_known[span.clone()].fill(true);
        self.bytes[span].copy_from_slice(&part.bytes);
        Some(())
    }

    pub fn fill(&mut self, start: usize, size: u64, byte: u8) -> Option<()> {
        let size = self.span(start, size)?.len();
        self.paste(start, Image { bytes: vec![byte; size], ..Image::zeroed(size) })
    }

    pub fn store(&mut self, types: &Types, start: usize, ty: Type, datum: &Datum) -> Option<()> {
        let size = self.span(start, types.store_size(ty))?.len();
        let mut part = Image::zeroed(size);
        match datum {
            Datum::Constant(Constant { kind: ConstantKind::Aggregate(members), .. }) if !ty.is_vector() => {
                for (index, member) in (0..).zip(members) {
                    let offset = types.member_offset(ty, index)?.0 as usize;
                    part.store(types, offset, member.ty, &Datum::Constant(member.clone()))?;
                }
            }
            Datum::Constant(constant)
                if let Some(bytes) = (0..size as u64).map(|at| fold::byte_at(types, constant, at)).collect() =>
            {
                part.bytes = bytes;
            }
            _ => part.addresses.extend([(0, (size, ty.is_scalar().then(|| datum.clone())?))]),
        }
        self.paste(start, part)
    }

    pub fn load(&self, types: &Types, start: usize, ty: Type) -> Option<Datum> {
        let part = self.slice(start, types.store_size(ty))?;
        match part.addresses.get(&0) {
            Some((size, datum)) if ty.is_scalar() && *size == part.bytes.len() => match datum {
                Datum::Slot(..) => ty.is_pointer().then(|| datum.clone()),
                Datum::Constant(held) if held.ty == ty => Some(datum.clone()),
                Datum::Constant(_) if ty.is_float() => None,
                Datum::Constant(held) => {
                    let op = if ty.is_pointer() { CastOp::IntToPtr } else { CastOp::PtrToInt };
                    fold::cast(types, op, held, ty).map(Datum::Constant)
                }
            },
            _ if ty.is_scalar() => {
                part.addresses.is_empty().then_some(())?;
                fold::read(types, &Constant::bytes(types, &part.bytes), 0, ty).map(Datum::Constant)
            }
            _ if part.addresses.is_empty() && part.bytes.iter().all(|&byte| byte == 0) => {
                Some(Datum::Constant(Constant::zero(ty)))
            }
            _ if ty == types.array(Type::I8, part.bytes.len() as u64) && part.addresses.is_empty() => {
                Some(Datum::Constant(Constant::bytes(types, &part.bytes)))
            }
            _ if ty.is_vector() => None,
            _ => {
                let member = |index| {
                    let (offset, ty) = (types.member_offset(ty, index)?.0, types.member(ty, index)?);
                    part.load(types, offset as usize, ty)?.into_constant()
                };
                let members = (0..types.member_count(ty)).map(member).collect::<Option<_>>()?;
                Some(Datum::Constant(Constant { ty, kind: ConstantKind::Aggregate(members) }))
            }
        }
    }

    /// An initialiser with these bytes. It has type `ty` unless that cannot hold them, as with a union.
    pub fn into_constant(mut self, types: &Types, ty: Type) -> Option<Constant> {
        self.is_known.fill(true);
        let typed = self.load(types, 0, ty).and_then(Datum::into_constant);
        // What lies in the padding of `ty` is lost, and an address there has only zeros for bytes.
        let is_whole = |again: Image| again.bytes == self.bytes && again.addresses.keys().eq(self.addresses.keys());
        if let Some(typed) = typed.filter(|it| Image::of(types, it).is_some_and(is_whole)) {
            return Some(typed);
        }
        let (mut members, mut done) = (Vec::new(), 0);
        for (start, (size, datum)) in self.addresses {
            members.extend([Constant::bytes(types, &self.bytes[done..start]), datum.into_constant()?]);
            done = start + size;
        }
        members.push(Constant::bytes(types, &self.bytes[done..]));
        members.retain(|member| types.alloc_size(member.ty) > 0);
        let ty = types.structure(&members.iter().map(|member| member.ty).collect::<Vec<_>>(), true);
        Some(Constant { ty, kind: ConstantKind::Aggregate(members.into()) })
    }
}

impl Datum {
    pub fn into_constant(self) -> Option<Constant> {
        if let Datum::Constant(constant) = self { Some(constant) } else { None }
    }
}
