//! Little-endian memory in which each byte may be poison, and every access must stay inside one object.

use tinsmith_ir::{Align, Type, Types};

use super::{ARBITRARY, Datum, Result};

const FIRST_ADDRESS: usize = 0x1000;
const LIMIT: u64 = 1 << 24;

pub struct Memory<'a> {
    types: &'a Types,
    /// Indexed by address.
    bytes: Vec<Option<u8>>,
    /// The live objects, in address order.
    objects: Vec<std::ops::Range<usize>>,
}

pub fn aligned(address: u128, align: Align) -> Result<u128> {
    if address.is_multiple_of(align.bytes().into()) { Ok(address) } else { Err(format!("{address:#x} is not aligned")) }
}

impl<'a> Memory<'a> {
    pub fn new(types: &'a Types) -> Self {
        Memory { types, bytes: vec![None; FIRST_ADDRESS], objects: Vec::new() }
    }

    /// The object gets exactly the alignment that it asks for, so that assuming more is caught.
    pub fn allocate(&mut self, size: u64, align: Align) -> Result<u128> {
        let start = (self.bytes.len() as u64 + 1).next_multiple_of(2 * align.bytes()) + align.bytes();
        if start.saturating_add(size) > LIMIT {
            return Err("out of memory".to_owned());
        }
        self.bytes.resize((start + size) as usize, Some(ARBITRARY as u8));
        self.objects.push(start as usize..self.bytes.len());
        Ok(start.into())
    }

    pub fn mark(&self) -> usize {
        self.objects.len()
    }

    /// Frees the objects that were allocated after `mark`.
    pub fn release(&mut self, mark: usize) {
        self.objects.truncate(mark);
        self.bytes.truncate(self.objects.last().map_or(FIRST_ADDRESS, |object| object.end));
    }

    fn range(&self, address: u128, length: u64) -> Result<std::ops::Range<usize>> {
        let range = address as usize..(address as usize).saturating_add(length as usize);
        let object = self.objects[..self.objects.partition_point(|object| object.start <= range.start)].last();
        match object {
            _ if length == 0 => Ok(0..0),
            Some(object) if range.end <= object.end => Ok(range),
            _ => Err(format!("{length} bytes at {address:#x} are not inside an object")),
        }
    }

    pub fn read(&self, address: u128, length: u64) -> Result<Vec<Option<u8>>> {
        Ok(self.bytes[self.range(address, length)?].to_vec())
    }

    pub fn write(&mut self, address: u128, bytes: &[Option<u8>]) -> Result<()> {
        let range = self.range(address, bytes.len() as u64)?;
        self.bytes[range].copy_from_slice(bytes);
        Ok(())
    }

    fn members(&self, ty: Type) -> impl Iterator<Item = (u64, Type)> + use<'a> {
        let types = self.types;
        (0..types.member_count(ty)).filter_map(move |index| types.member_offset(ty, index))
    }

    pub fn load(&self, address: u128, ty: Type) -> Result<Datum> {
        if ty.is_aggregate() {
            return self
                .members(ty)
                .map(|(offset, member)| self.load(address + u128::from(offset), member))
                .collect::<Result<_>>()
                .map(Datum::Many);
        }
        let bytes = self.read(address, self.types.store_size(ty))?;
        let bits: Vec<_> =
            bytes.iter().flat_map(|&byte| (0..8).map(move |bit| byte.map(|byte| byte >> bit & 1 != 0))).collect();
        Ok(self.assemble(&bits, ty))
    }

    pub fn store(&mut self, address: u128, ty: Type, datum: &Datum) -> Result<()> {
        if ty.is_aggregate() {
            let mut members = self.members(ty).zip(datum.members());
            return members
                .try_for_each(|((offset, member), datum)| self.store(address + u128::from(offset), member, datum));
        }
        let bytes: Vec<_> = self.bits(datum, ty).chunks(8).map(|byte| number(byte).map(|byte| byte as u8)).collect();
        self.write(address, &bytes)
    }

    /// A `bitcast`.
    pub fn reinterpret(&self, datum: &Datum, from: Type, to: Type) -> Datum {
        self.assemble(&self.bits(datum, from), to)
    }

    fn bits(&self, datum: &Datum, ty: Type) -> Vec<Option<bool>> {
        let width = self.types.size_in_bits(self.types.scalar_of(ty));
        datum
            .members()
            .iter()
            .flat_map(|lane| (0..width).map(|bit| lane.scalar().map(|bits| bits >> bit & 1 != 0)))
            .collect()
    }

    fn assemble(&self, bits: &[Option<bool>], ty: Type) -> Datum {
        let bits = &bits[..self.types.size_in_bits(ty) as usize];
        match self.types.as_vector(ty) {
            Some((_, len)) => {
                Datum::Many(bits.chunks(bits.len() / len as usize).map(|lane| Datum::Scalar(number(lane))).collect())
            }
            None => Datum::Scalar(number(bits)),
        }
    }
}

fn number(bits: &[Option<bool>]) -> Option<u128> {
    bits.iter().rev().try_fold(0, |number, &bit| Some(number << 1 | u128::from(bit?)))
}
