//! The intrinsics of NEON, of MVE, and of the custom datapath on vectors.
//!
//! One [`Recipe`] serves all the types of an intrinsic, and in MVE its predicated form too. What a call may take and give
//! follows from the rows of its instructions, against which each is checked.

mod accesses;
mod table;

use smallvec::SmallVec;
use tinsmith_codegen::IntrinsicCall;
use tinsmith_codegen::lir::{Function, Op, Rounding, Ty, Unary, Value};
use tinsmith_ir::model::{Lane, VectorOp};
use tinsmith_ir::{Type, sign_extend};
use tinsmith_mir::Opcode;

use crate::Subtarget;
use crate::isa::vector::{DataType, Family, Span, VectorKind};
use crate::isa::{self, Kind};
use crate::templates::Parts;
use crate::vector::{Input, Instruction};

/// How the calls of some intrinsics become an instruction.
struct Recipe {
    /// Their names, between the prefix and any `.predicated`, with spaces between them.
    names: &'static str,
    /// Groups of one size, of which the arguments choose one. Its first instruction that suits the call is used.
    opcodes: &'static [Opcode],
    /// A letter for each argument. A capital is the operand with that letter, and `Z` the last one.
    ///
    /// | Letter | Argument | Letter | Argument |
    /// |---|---|---|---|
    /// | `t` | What a result holds beforehand | `p` | The mask of a predicated call |
    /// | `a` | The same, unless all such are zero | `i` | Its inactive lanes |
    /// | `k` | A copy of the status register | `u` | Whether the lanes are unsigned |
    /// | `s` | A bit that chooses the group | `b` | 8, 16, 32 or 64, which choose it too |
    ///
    /// These take no argument: `+` for unsigned lanes, `~` for polynomials, `c` for integers as wide as the floats, `=` for
    /// the lanes of the result rather than of the first input, `f` and `z` to choose the group by whether those are floats
    /// and have 64 bits, `x` if the results are in the other order, and `#` if the next argument numbers a rotation.
    roles: &'static str,
    /// An operand that has no argument and is not zero.
    fixed: Option<(u8, i32)>,
}

/// What is wrong with a call.
type Obstacle = &'static str;
const MISMATCH: Obstacle = "the subtarget has no instruction for it with these types and constants";

/// `name` without the suffixes that spell types.
fn stem(name: &str) -> &str {
    let is_type = |rest: &str| {
        let part = rest.split('.').next().unwrap_or(rest).trim_start_matches(['v', 'i', 'f', 'p', 'b']);
        part.starts_with(|it: char| it.is_ascii_digit()) && part.ends_with(|it: char| it.is_ascii_digit())
    };
    let end = name.match_indices('.').map(|(at, _)| at).find(|&at| is_type(&name[at + 1..]));
    &name[..end.unwrap_or(name.len())]
}

/// The results of `call`, if it is one of these intrinsics.
pub fn lower(subtarget: &Subtarget, call: &mut IntrinsicCall<'_>) -> Option<Result<Parts, Obstacle>> {
    let (extension, name) = call.name.strip_prefix("llvm.arm.")?.split_once('.')?;
    let (name, is_predicated) = stem(name).strip_suffix(".predicated").map_or((stem(name), false), |name| (name, true));
    let recipes = match extension {
        "neon" => table::NEON,
        "mve" => table::MVE,
        "cde" if name.contains('q') => table::CDE,
        _ => return None,
    };
    let types = &call.source.0.types;
    let is_whole = |(&arg, parts): (&tinsmith_ir::Value, &Parts)| {
        let ty = call.source.1.ty(arg);
        parts.len() == 1
            && (!ty.is_vector()
                || call.lir.ty(parts[0]) == Ty::Mask
                || types.size_in_bits(ty) == 8 * u64::from(call.lir.ty(parts[0]).bytes()))
    };
    if call.lir.capabilities.vectors.is_none_or(|unit| unit.has_masks == (extension == "neon")) {
        return Some(Err(if extension == "neon" { "the subtarget lacks NEON" } else { "the subtarget lacks MVE" }));
    } else if !call.call.args.iter().zip(call.args).all(is_whole) {
        return Some(Err(MISMATCH));
    }
    let args: Parts = call.args.iter().flatten().copied().collect();
    let lowered = match recipes.iter().find(|recipe| recipe.names.split_ascii_whitespace().any(|own| own == name)) {
        Some(_) if name == "vrintn" && call.results == [Ty::F32] && subtarget.has_instruction(isa::op::VRINTN_S) => {
            let single = Some(&args[..]).filter(|args| args.len() == 1 && call.lir.ty(args[0]) == Ty::F32);
            single.map(|args| {
                [call.lir.unary(Unary::FloatRound(Rounding::TiesEven), Ty::F32, args[0])].into_iter().collect()
            })
        }
        Some(recipe) => recipe.follow(subtarget, call, &args, is_predicated),
        None => generic(call, name, &args).or_else(|| accesses::lower(subtarget, call, name, &args)),
    };
    Some(lowered.ok_or(MISMATCH))
}

/// The intrinsics that are generic operations.
fn generic(call: &mut IntrinsicCall<'_>, name: &str, args: &[Value]) -> Option<Parts> {
    if let ("vbsl", &[ty @ (Ty::V64 | Ty::V128)], [_, _, _]) = (name, call.results, args) {
        return args
            .iter()
            .all(|&arg| call.lir.ty(arg) == ty)
            .then(|| [call.lir.bitwise(VectorOp::Select, args)].into_iter().collect());
    }
    let (&[arg], &[ty]) = (args, call.results) else { return None };
    let (op, bits) = match (name, call.lir.ty(arg), ty) {
        ("vreinterpretq", Ty::V128, Ty::V128) => return Some(args.into()),
        ("pred.i2v", Ty::I32, Ty::Mask) => (VectorOp::MaskOfBits, 8),
        ("pred.v2i", Ty::Mask, Ty::I32) => (VectorOp::MaskBits, 8),
        ("vctp8" | "vctp16" | "vctp32" | "vctp64", Ty::I32, Ty::Mask) => {
            (VectorOp::FirstLanes, name[4..].parse().ok()?)
        }
        _ => return None,
    };
    Some([call.lir.vector(op, Lane::int(bits, false), ty, args)].into_iter().collect())
}

/// The lanes of the vector `ty`, or of the first member of the struct `ty`.
fn lanes_of(call: &IntrinsicCall<'_>, ty: Type) -> Option<Lane> {
    let types = &call.source.0.types;
    let (element, _) = types.as_vector(if ty.is_struct() { types.member(ty, 0)? } else { ty })?;
    let bits = Some(call.lir.capabilities.width_of(element)).filter(|bits| matches!(bits, 8 | 16 | 32 | 64))?;
    Some(if element.is_float() { Lane::float(bits) } else { Lane::int(bits, true) })
}

fn result_lanes(call: &IntrinsicCall<'_>) -> Option<Lane> {
    lanes_of(call, call.source.0.types.signature(call.call.function_type).result)
}

/// The arguments of a call, by their roles.
#[derive(Default)]
struct Sorted {
    /// With the letter of its operand, and whether it numbers a rotation.
    inputs: SmallVec<[(u8, Value, bool); 4]>,
    ties: SmallVec<[Value; 2]>,
    mask: Option<Value>,
    carry: Option<Value>,
    /// Whether the inactive lanes may be anything.
    is_loosely_masked: bool,
    is_unsigned: bool,
    lanes: Option<Lane>,
    /// The group of opcodes, and their number.
    group: (usize, usize),
}

impl Recipe {
    fn sort(&self, call: &IntrinsicCall<'_>, args: &[Value], is_predicated: bool) -> Option<Sorted> {
        let (lir, mut sorted) =
            (&*call.lir, Sorted { group: (0, 1), is_unsigned: self.roles.contains('+'), ..Sorted::default() });
        let roles =
            self.roles.bytes().filter(|role| !b"+~c=fzx".contains(role) && (is_predicated || !b"pi".contains(role)));
        let (mut rest, mut is_rotation, mut sums) =
            (args.iter().zip(call.call.args), false, SmallVec::<[Value; 2]>::new());
        for role in roles {
            if role == b'#' {
                is_rotation = true;
                continue;
            }
            let (&value, &arg) = rest.next()?;
            let mut choose = |index: u64, count: usize| {
                (index < count as u64)
                    .then(|| sorted.group = (sorted.group.0 * count + index as usize, sorted.group.1 * count))
            };
            match role {
                b's' => choose(lir.bits_of(value)?, 2)?,
                b'b' => choose((lir.bits_of(value)? / 8).checked_ilog2()?.into(), 4)?,
                b'u' => sorted.is_unsigned = lir.bits_of(value)? != 0,
                b'i' if matches!(lir.op(value), Op::Undef) => sorted.is_loosely_masked = true,
                b't' if matches!(lir.op(value), Op::Undef) && lir.ty(value).is_vector() => {}
                b't' | b'i' => sorted.ties.push(value),
                b'a' => sums.push(value),
                b'k' => sorted.carry = Some(value),
                b'p' => sorted.mask = Some(value),
                _ => {
                    sorted.inputs.push((role.to_ascii_lowercase(), value, std::mem::take(&mut is_rotation)));
                    sorted.lanes = sorted.lanes.or_else(|| lanes_of(call, call.source.1.ty(arg)));
                }
            }
        }
        if sums.iter().any(|&sum| lir.bits_of(sum) != Some(0)) {
            sorted.ties = sums;
        }
        sorted.lanes = sorted.lanes.filter(|_| !self.roles.contains('=')).or_else(|| result_lanes(call));
        let lanes = sorted.lanes.unwrap_or(Lane::int(32, true));
        for (role, is_second) in [('f', lanes.is_float()), ('z', lanes.bits == 64)] {
            if self.roles.contains(role) {
                sorted.group = (2 * sorted.group.0 + usize::from(is_second), 2 * sorted.group.1);
            }
        }
        rest.next().is_none().then_some(sorted)
    }

    fn follow(
        &self,
        subtarget: &Subtarget,
        call: &mut IntrinsicCall<'_>,
        args: &[Value],
        is_predicated: bool,
    ) -> Option<Parts> {
        let sorted = self.sort(call, args, is_predicated)?;
        let group = self.opcodes.chunks(self.opcodes.len() / sorted.group.1).nth(sorted.group.0)?;
        let mut wanted: SmallVec<[Ty; 2]> = call.results.into();
        let is_exchanged = self.roles.contains('x');
        if is_exchanged {
            wanted.reverse();
        }
        let (mut instruction, mut results) = group.iter().find_map(|&opcode| {
            let instruction = self.instruction(call.lir, opcode, &sorted)?;
            let defs = isa::row(opcode).operands.iter().filter(|spec| spec.is_def);
            let results: SmallVec<[Ty; 2]> = defs.zip(&wanted).map(|(spec, &ty)| held_as(spec.kind, ty)).collect();
            let is_complete = results.len() + usize::from(sorted.carry.is_some()) == wanted.len();
            (is_complete && instruction.is_valid(subtarget, call.lir, &results)).then_some((instruction, results))
        })?;
        if let Some(carry) = sorted.carry {
            instruction.ties.push(Some(carry).filter(|&carry| call.lir.ty(carry) == Ty::I32 && wanted[1] == Ty::I32)?);
            results.push(Ty::I32);
        }
        let values = instruction.append_all(call.lir, &results);
        let mut parts: Parts =
            values.into_iter().zip(wanted).map(|(value, ty)| converted(call.lir, value, ty)).collect();
        if is_exchanged {
            parts.reverse();
        }
        Some(parts)
    }

    fn instruction(&self, lir: &mut Function, opcode: Opcode, sorted: &Sorted) -> Option<Instruction> {
        let lanes = sorted.lanes.unwrap_or(Lane::int(32, true));
        let families: &[Family] = match sorted.is_unsigned {
            _ if self.roles.contains('~') => &[Family::Polynomial],
            _ if lanes.is_float() && !self.roles.contains(['c', 'f']) => &[Family::Float],
            true => &[Family::Unsigned],
            false => &[Family::Signed, Family::Unsigned],
        };
        let mut instruction = families
            .iter()
            .find_map(|&family| Instruction::new(opcode, DataType::new(family, lanes.bits()), None::<Input>))?;
        if let Some((letter, number)) = self.fixed {
            instruction.inputs[Instruction::position(opcode, letter)?] = Input::Number(number);
        }
        for (index, &(letter, value, is_rotation)) in sorted.inputs.iter().enumerate() {
            let member = sorted.inputs[..index].iter().filter(|earlier| earlier.0 == letter).count();
            let position = match Instruction::position(opcode, letter) {
                _ if letter == b'z' => instruction.inputs.len() - 1,
                Some(position) => position + member,
                None if lir.bits_of(value) == Some(0) => continue,
                None => return None,
            };
            let (kind, constant) = (Instruction::kind_of(opcode, position)?, lir.signed_of(value));
            instruction.inputs[position] = match kind {
                _ if Instruction::takes_register(opcode, position) => {
                    converted(lir, value, held_as(kind, lir.ty(value))).into()
                }
                Kind::Vector(VectorKind::OneOf(angles)) if is_rotation => {
                    Input::Number(*angles.get(usize::try_from(constant?).ok()?)?)
                }
                _ if let Some(constant) = constant => Input::Number(constant.try_into().ok()?),
                // NEON spells any shift as one to the left by a vector.
                _ => {
                    let amount = i32::try_from(sign_extend(lir.splat_bits(value, lanes.bits())?, lanes.bits())).ok()?;
                    Input::Number(if matches!(kind, Kind::Vector(VectorKind::Left(_))) {
                        amount
                    } else {
                        amount.checked_neg()?
                    })
                }
            };
        }
        let is_float = |lir: &Function, tie| lir.ty(tie) == Ty::F32;
        instruction.ties = sorted
            .ties
            .iter()
            .map(|&tie| if is_float(lir, tie) { converted(lir, tie, Ty::I32) } else { tie })
            .collect();
        let needs_mask = !sorted.is_loosely_masked || isa::row(opcode).span == Span::Bits(128);
        instruction.mask = sorted.mask.filter(|_| needs_mask);
        Some(instruction)
    }
}

/// The type in which an operand of `kind` has a value of `ty`. A few scalars go through another kind of register.
fn held_as(kind: Kind, ty: Ty) -> Ty {
    match (kind, ty) {
        (Kind::Core(_), Ty::F32) => Ty::I32,
        (Kind::Single, Ty::I32) => Ty::F32,
        (Kind::Vector(VectorKind::Quad), Ty::I32) => Ty::V128,
        _ => ty,
    }
}

/// `value` as a `ty`, where one of their types is how the other is [held](held_as).
fn converted(lir: &mut Function, value: Value, ty: Ty) -> Value {
    match (lir.ty(value), ty) {
        (own, _) if own == ty => value,
        (_, Ty::V128) => lir.vector(VectorOp::Splat, Lane::int(32, false), ty, &[value]),
        (Ty::V128, _) => lir.vector_with(VectorOp::Extract, Lane::int(32, false), ty, value, 0),
        _ => lir.unary(Unary::Bitcast, ty, value),
    }
}
