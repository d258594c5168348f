//! The Procedure Call Standard, in its base and its VFP variant.
//!
//! The standard speaks of C types, and a front end encodes them in IR types by conventions that it shares with LLVM.
//! Those conventions are followed here, for IR that has no C type too: each scalar of a struct or vector is placed on its
//! own, except that the VFP variant keeps a homogeneous aggregate, a short vector or an integer array together, and that vectors
//! are passed whole where the subtarget has registers for them.

use smallvec::SmallVec;
use tinsmith_codegen::legalize::for_each_scalar;
use tinsmith_codegen::lir::Ty;
use tinsmith_codegen::{Arguments, Capabilities, Convention, Location, Locations, Param, Role, Unsupported};
use tinsmith_ir::{CallingConvention, FloatKind, Type, Types};
use tinsmith_mir::{PhysReg, Units};

use crate::isa::{Mode, reg};
use crate::{Features, Subtarget};

static CORE: [PhysReg; 4] = [reg::r(0), reg::r(1), reg::r(2), reg::r(3)];

/// A private convention goes on with these, which the callee preserves as ever. No frame needs them for itself.
/// Others would gain nothing: it takes a wide instruction to fill one, and each leaves less for the caller's own values.
static PRIVATE: [PhysReg; 2] = [reg::r(5), reg::r(4)];

const SWIFT_CONTEXT: PhysReg = reg::r(10);
const SWIFT_ERROR: PhysReg = reg::r(8);

fn register_for(role: Role) -> Option<PhysReg> {
    match role {
        Role::Plain => None,
        Role::StaticChain => Some(reg::IP),
        Role::Context => Some(SWIFT_CONTEXT),
        Role::Error => Some(SWIFT_ERROR),
    }
}

/// The registers that the standard wants preserved, but that a function of Swift's need not preserve.
pub fn not_preserved(convention: CallingConvention, has_error: bool) -> Units {
    let only_if = |condition, register| if condition { reg::units(register) } else { Units::NONE };
    only_if(convention == CallingConvention::SWIFT_TAIL, SWIFT_CONTEXT) | only_if(has_error, SWIFT_ERROR)
}

/// Places values one after another.
struct Placer<'a> {
    types: &'a Types,
    capabilities: &'a Capabilities,
    uses_vfp: bool,
    has_vector_registers: bool,
    has_float_registers: bool,
    /// Results are packed: only a double that the subtarget has registers for is aligned, and a later word fills its gap.
    is_result: bool,
    gap: Option<PhysReg>,
    next_core: usize,
    /// The registers that take words in the place of the stack.
    further: &'static [PhysReg],
    /// One bit for each of s0 to s15 that is free. A single may fill a gap that a double left.
    free_singles: u32,
    stack: u32,
    locations: Locations,
}

impl Subtarget {
    fn placer<'a>(
        &self,
        types: &'a Types,
        capabilities: &'a Capabilities,
        convention: Convention,
    ) -> Result<Placer<'a>, Unsupported> {
        let uses_vfp = match convention.id {
            // As in LLVM, the two that promise to preserve more registers are the base standard on this target.
            CallingConvention::ARM_AAPCS | CallingConvention::PRESERVE_MOST | CallingConvention::PRESERVE_ALL => false,
            CallingConvention::ARM_AAPCS_VFP
            | CallingConvention::FAST
            | CallingConvention::SWIFT
            | CallingConvention::SWIFT_TAIL
            | CallingConvention::CXX_FAST_TLS => true,
            CallingConvention::C | CallingConvention::COLD | CallingConvention::TAIL => self.hard_float_abi,
            other => return Unsupported::error(format!("calling convention '{other}'")),
        };
        let uses_vfp = uses_vfp && !convention.variadic && self.has(Features::FP_REGS);
        Ok(Placer {
            types,
            capabilities,
            uses_vfp,
            has_vector_registers: self.features.intersects(Features::NEON | Features::MVE),
            has_float_registers: self.has(Features::FP_REGS),
            is_result: false,
            gap: None,
            next_core: 0,
            further: match self.mode() {
                _ if !convention.is_private => &[],
                // Its prologues work in r4.
                Mode::Thumb1 => &PRIVATE[..1],
                Mode::Thumb2 | Mode::A32 => &PRIVATE,
            },
            free_singles: 0xffff,
            stack: 0,
            locations: Locations::new(),
        })
    }

    /// Doubles with the bits of `vector`, if it goes in vector registers. A short one is padded to the smallest of those.
    pub(crate) fn whole_vector(&self, types: &Types, vector: Type) -> Option<Type> {
        let (bits, lane_bits) = (types.size_in_bits(vector), types.size_in_bits(types.scalar_of(vector)));
        let (count, least) = (types.member_count(vector), if self.has(Features::NEON) { 64 } else { 128 });
        let bits = match bits.next_power_of_two() {
            whole if whole == bits && count > 1 && types.scalar_of(vector) != Type::HALF => whole.max(least),
            whole @ ..=128 => whole,
            _ => bits,
        };
        match bits {
            _ if !matches!(lane_bits, 8 | 16 | 32 | 64) || !bits.is_power_of_two() => None,
            64 if self.has(Features::NEON) => Some(Type::DOUBLE),
            128.. if self.features.intersects(Features::NEON | Features::MVE) => {
                Some(types.vector(Type::DOUBLE, (bits / 64) as u32))
            }
            _ => None,
        }
    }

    pub(crate) fn place_arguments(
        &self,
        types: &Types,
        capabilities: &Capabilities,
        convention: Convention,
        params: &[Param],
    ) -> Result<Arguments, Unsupported> {
        let mut placer = self.placer(types, capabilities, convention)?;
        for param in params {
            match param.byval {
                _ if let Some(register) = register_for(param.role) => {
                    placer.locations.push(Location::Register(register, Ty::I32))
                }
                Some(align) => placer.copy(types.alloc_size(param.ty), align.bytes())?,
                None => placer.value(param.ty, param.stack_align.map(|align| align.bytes())),
            }
        }
        let spare_registers = &CORE[placer.next_core..];
        Ok(Arguments {
            locations: placer.locations,
            stack_bytes: placer.stack,
            spare_registers,
            stack_register: None,
            // Naming registers that the subtarget lacks would only cost each call an operand.
            clobbers: (reg::CALL_CLOBBERED
                - reg::UPPER_DOUBLES
                - if self.has(Features::MVE) { Units::NONE } else { reg::MASK })
                | self.upper_doubles()
                | not_preserved(convention.id, params.iter().any(|param| param.role == Role::Error)),
        })
    }

    pub(crate) fn place_result(
        &self,
        types: &Types,
        capabilities: &Capabilities,
        convention: Convention,
        ty: Type,
    ) -> Result<Option<Locations>, Unsupported> {
        let mut placer = Placer { is_result: true, further: &[], ..self.placer(types, capabilities, convention)? };
        placer.scalars(ty);
        Ok((placer.stack == 0).then_some(placer.locations))
    }
}

/// Appends the scalars and the vectors that `ty` is made of.
fn collect_members(types: &Types, ty: Type, members: &mut SmallVec<[Type; 8]>) {
    if !ty.is_aggregate() {
        members.push(ty);
    } else if types.size_in_bits(ty) > 0 {
        (0..types.member_count(ty))
            .filter_map(|index| types.member(ty, index))
            .for_each(|member| collect_members(types, member, members));
    }
}

impl Placer<'_> {
    fn value(&mut self, ty: Type, stack_align: Option<u64>) {
        if !self.uses_vfp || ty.is_scalar() {
            return self.scalars(ty);
        }
        let (types, mut members) = (self.types, SmallVec::<[Type; 8]>::new());
        collect_members(types, ty, &mut members);
        let Some(&first) = members.first() else { return };
        let (lane, align) =
            (types.scalar_of(first), stack_align.unwrap_or(0).max(types.abi_align(first).bytes()).clamp(4, 8) as u32);
        let lanes: u64 =
            members.iter().map(|&member| if member.is_vector() { types.member_count(member) } else { 1 }).sum();
        let is_alike = |&member: &Type| match member.is_vector() {
            true => {
                first.is_vector() && matches!([member, first].map(|ty| types.size_in_bits(ty)), [64, 64] | [128, 128])
            }
            false => member == first && matches!(member, Type::FLOAT | Type::DOUBLE),
        };
        let is_homogeneous = members.len() <= 4 && members.iter().all(is_alike);
        let singles = self.singles_for(lane).filter(|_| members.iter().all(|&member| types.scalar_of(member) == lane));
        match singles.filter(|_| is_homogeneous) {
            Some(singles) => self.floats(lane, singles, lanes as u32, self.is_quad(first), align),
            None if is_homogeneous && members.iter().all(|&member| types.scalar_of(member).is_int())
                || ty.is_array() && types.member(ty, 0).is_some_and(Type::is_int) =>
            {
                let mut words = 0;
                for_each_scalar(types, ty, 0, &mut |scalar, _| words += self.capabilities.parts(scalar).1);
                self.start_block(4 * u64::from(words), align);
                (0..words).for_each(|_| self.word());
            }
            None => self.scalars(ty),
        }
    }

    /// Whether `ty` stands for vectors that each go in an even double-precision register and the next.
    fn is_quad(&self, ty: Type) -> bool {
        self.uses_vfp
            && self.has_vector_registers
            && ty.is_vector()
            && self.types.scalar_of(ty) == Type::DOUBLE
            && self.types.member_count(ty).is_multiple_of(2)
    }

    /// Places each scalar of `ty` on its own. Only the first lane of a vector has the vector's alignment.
    fn scalars(&mut self, ty: Type) {
        if ty.is_scalar() {
            return self.scalar(ty, self.types.abi_align(ty).bytes() == 8);
        }
        let count = if self.types.size_in_bits(ty) == 0 { 0 } else { self.types.member_count(ty) };
        if self.is_quad(ty) {
            return (0..count / 2).for_each(|_| self.floats(Type::DOUBLE, 2, 2, true, 8));
        }
        for (index, member) in (0..count).filter_map(|index| Some((index, self.types.member(ty, index)?))) {
            match ty.is_vector() {
                true => self.scalar(member, index == 0 && self.types.abi_align(ty).bytes() == 8),
                false => self.scalars(member),
            }
        }
    }

    /// How many single-precision registers a scalar of `ty` takes, if it goes in those.
    fn singles_for(&self, ty: Type) -> Option<u32> {
        match ty.float_kind().filter(|_| self.uses_vfp)? {
            FloatKind::Half | FloatKind::BFloat | FloatKind::Float => Some(1),
            FloatKind::Double => Some(2),
            _ => None,
        }
    }

    fn scalar(&mut self, ty: Type, is_doubleword_aligned: bool) {
        if let Some(singles) = self.singles_for(ty) {
            return self.floats(ty, singles, 1, false, 4 * singles);
        }
        let (part, count) = self.capabilities.parts(ty);
        if self.is_result && (ty != Type::DOUBLE || !self.has_float_registers) {
            for _ in 0..count {
                match self.gap.take() {
                    Some(register) => self.locations.push(Location::Register(register, Ty::I32)),
                    None => self.word(),
                }
            }
            return;
        }
        if is_doubleword_aligned || ty == Type::DOUBLE {
            self.gap = self.gap.or((self.next_core % 2 == 1).then(|| CORE[self.next_core]));
            self.next_core = self.next_core.next_multiple_of(2);
            if self.next_core == CORE.len() {
                self.stack = self.stack.next_multiple_of(8);
            }
        }
        match (part, &CORE[self.next_core..]) {
            (Ty::F64, &[low, high, ..]) => {
                self.locations.push(Location::Pair(low, high));
                self.next_core += 2;
            }
            (Ty::F64, _) => self.on_stack(8),
            _ => (0..count).for_each(|_| self.word()),
        }
    }

    fn word(&mut self) {
        match CORE.get(self.next_core) {
            Some(&register) => {
                self.locations.push(Location::Register(register, Ty::I32));
                self.next_core += 1;
            }
            None if let Some(&register) = self.further.split_off_first() => {
                self.locations.push(Location::Register(register, Ty::I32))
            }
            None => self.on_stack(4),
        }
    }

    fn on_stack(&mut self, bytes: u32) {
        self.locations.push(Location::Stack(self.stack));
        self.stack += bytes;
    }

    /// Places `count` floats of `ty`, each `singles` wide, in consecutive registers or else all on the stack.
    fn floats(&mut self, ty: Type, singles: u32, count: u32, is_quad: bool, align: u32) {
        let (part, parts) = self.capabilities.parts(ty);
        let wanted = (1 << (singles * count).min(17)) - 1;
        let Some(first) = (0..16)
            .step_by(if is_quad { 4 } else { singles as usize })
            .find(|first| self.free_singles >> first & wanted == wanted)
        else {
            self.free_singles = 0;
            self.stack = self.stack.next_multiple_of(align);
            return (0..count * parts).for_each(|_| self.on_stack(part.bytes()));
        };
        self.free_singles &= !(wanted << first);
        for single in (first..first + singles * count).step_by(part.bytes() as usize / 4).map(|single| single as u8) {
            self.locations.push(match part {
                Ty::F64 => Location::Register(reg::d(single / 2), Ty::F64),
                _ => Location::Register(reg::s(single), Ty::F32),
            });
        }
    }

    /// Aligns for a block of `size` bytes. It may straddle the last registers and the stack only while that is empty.
    fn start_block(&mut self, size: u64, align: u32) {
        self.next_core = self.next_core.next_multiple_of(align as usize / 4).min(CORE.len());
        if self.stack != 0 && size > 4 * (CORE.len() - self.next_core) as u64 {
            self.next_core = CORE.len();
        }
        if self.next_core == CORE.len() {
            self.stack = self.stack.next_multiple_of(align);
        }
    }

    fn copy(&mut self, size: u64, align: u64) -> Result<(), Unsupported> {
        /// The most bytes of arguments.
        const LIMIT: u64 = 1 << 30;
        if size + u64::from(self.stack) > LIMIT || align > 8 {
            return Unsupported::error(format!(
                "'byval' argument beyond the limits of {LIMIT} bytes and an alignment of 8"
            ));
        }
        let words = size.div_ceil(4) as usize;
        self.start_block(size, align.max(4) as u32);
        let registers = &CORE[self.next_core..][..words.min(CORE.len() - self.next_core)];
        self.locations.push(Location::Copy(registers, self.stack));
        self.next_core += registers.len();
        self.stack += 4 * (words - registers.len()) as u32;
        Ok(())
    }
}
