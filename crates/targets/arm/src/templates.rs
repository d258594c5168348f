//! Operations that are written as assembly text: intrinsics that are one instruction, and `setjmp` and `longjmp`.

use smallvec::{SmallVec, smallvec};
use tinsmith_codegen::lir::{AsmOperand, AsmRegister, Assembly, Function, Op, Ty, Value};
use tinsmith_codegen::{IntrinsicCall, Unsupported};
use tinsmith_mir::{PhysReg, Units};

use crate::isa::{Mode, reg};
use crate::{Features, Subtarget, frame};

pub type Parts = SmallVec<[Value; 4]>;

/// An assembly statement under construction. Operands are numbered in the order in which they are added.
pub struct Statement {
    operands: Vec<(AsmOperand, u32)>,
    args: Parts,
    outputs: u32,
    pub clobbers: Units,
}

fn register(fixed: Option<PhysReg>) -> SmallVec<[(AsmRegister, Ty); 2]> {
    smallvec![(fixed.map_or(AsmRegister::Any(reg::GENERAL), AsmRegister::Fixed), Ty::I32)]
}

impl Statement {
    pub fn new(clobbers: Units) -> Self {
        Self { operands: Vec::new(), args: Parts::new(), outputs: 0, clobbers }
    }

    fn add(&mut self, operand: AsmOperand) -> String {
        self.operands.push((operand, 32));
        format!("${}", self.operands.len() - 1)
    }

    /// Adds a result, and returns how the text names it.
    pub fn output(&mut self, fixed: Option<PhysReg>, is_early: bool) -> String {
        self.outputs += 1;
        self.add(AsmOperand::Output { registers: register(fixed), is_early })
    }

    pub fn input(&mut self, fixed: Option<PhysReg>, value: Value) -> String {
        self.args.push(value);
        self.add(AsmOperand::Input(register(fixed)))
    }

    /// Adds an input that shares the register of the result `output`.
    pub fn tied(&mut self, output: usize, value: Value) {
        self.args.push(value);
        self.add(AsmOperand::Tied(output));
    }

    /// Appends the statement to `lir`, and returns its results.
    pub fn finish(self, lir: &mut Function, template: String) -> Parts {
        let id =
            lir.assemblies.push(Assembly { template, operands: self.operands, clobbers: self.clobbers, next: None });
        let whole = lir.append(Op::Assembly(id), Ty::None, &self.args);
        (0..self.outputs).map(|index| lir.append(Op::Part(index), Ty::I32, &[whole])).collect()
    }
}

/// Intrinsics named after their instruction, whose operands are the results and then the arguments.
const PLAIN: &str = "qadd qsub sel usad8 usada8 sxtb16 uxtb16 sxtab16 uxtab16 smulbb smulbt smultb smultt smulwb smulwt smlabb \
    smlabt smlatb smlatt smlawb smlawt smuad smuadx smusd smusdx smlad smladx smlsd smlsdx crc32b crc32h crc32w crc32cb \
    crc32ch crc32cw clrex";
/// The prefixes and the operations of the parallel additions and subtractions, which are plain too.
const PARALLEL: [&str; 2] = ["s q sh u uq uh", "add8 add16 asx sub8 sub16 sax"];

fn is_plain(name: &str) -> bool {
    let is_parallel =
        |prefix| name.strip_prefix(prefix).is_some_and(|rest| PARALLEL[1].split(' ').any(|known| known == rest));
    PLAIN.split_whitespace().any(|known| known == name) || PARALLEL[0].split(' ').any(is_parallel)
}

/// The text of the intrinsic `llvm.arm.NAME`: `%r` is the result, `%N` argument `N` in a register, `%#N` its value.
fn template(name: &str, arguments: usize, has_result: bool) -> Option<String> {
    let (stem, _) = name.split_once(".p0").unwrap_or((name, ""));
    Some(match stem {
        _ if is_plain(stem) => {
            let operands: Vec<_> = has_result
                .then(|| "%r".to_owned())
                .into_iter()
                .chain((0..arguments).map(|index| format!("%{index}")))
                .collect();
            format!("{stem} {}", operands.join(", "))
        }
        "ssat" | "usat" | "ssat16" | "usat16" => format!("{stem} %r, #%#1, %0"),
        "dmb" | "dsb" | "isb" => format!("{stem} #%#0"),
        "undefined" => "udf #%#0".into(),
        "get.fpscr" => "vmrs %r, fpscr".into(),
        "set.fpscr" => "vmsr fpscr, %0".into(),
        "mcr" => "mcr p%#0, #%#1, %2, c%#3, c%#4, #%#5".into(),
        "mrc" => "mrc p%#0, #%#1, %r, c%#2, c%#3, #%#4".into(),
        "mcrr" => "mcrr p%#0, #%#1, %2, %3, c%#4".into(),
        "mrrc" => "mrrc p%#0, #%#1, %r, %r, c%#2".into(),
        "cmse.tt" | "cmse.ttt" | "cmse.tta" | "cmse.ttat" => format!("{} %r, %0", &stem[5..]),
        _ => return None,
    })
}

/// Lowers a call of one of ARM's own intrinsics, if it is one.
pub fn intrinsic(subtarget: &Subtarget, call: IntrinsicCall<'_>) -> Result<Option<Parts>, Unsupported> {
    let name = match call.name {
        "llvm.eh.sjlj.setjmp" => return Ok(Some(set_jump(subtarget, call.lir, call.args[0][0]))),
        "llvm.eh.sjlj.longjmp" => return Ok(Some(long_jump(subtarget, call.lir, call.args[0][0]))),
        name if name.starts_with("llvm.arm.neon.") || name.starts_with("llvm.arm.mve.") => {
            return Unsupported::error(format!(
                "intrinsic '{name}': there is no instruction selection for NEON or MVE"
            ));
        }
        name if let Some(name) = name.strip_prefix("llvm.arm.") => name,
        _ => return Ok(None),
    };
    let (stem, mut statement) = (name.split('.').next().unwrap_or(name), Statement::new(Units::NONE));
    let text = match (stem, call.args) {
        ("hint", [number]) => ["nop", "yield", "wfe", "wfi", "sev"]
            .get(call.lir.bits_of(number[0]).unwrap_or(u64::MAX) as usize)
            .map(|&hint| hint.into()),
        ("smlald" | "smlaldx" | "smlsld" | "smlsldx", [left, right, sum]) => {
            let [low, high] = [(); 2].map(|()| statement.output(None, false));
            let [left, right] = [left, right].map(|factor| statement.input(None, factor[0]));
            sum.iter().enumerate().for_each(|(half, &value)| statement.tied(half, value));
            return Ok(Some(statement.finish(call.lir, format!("{stem} {low}, {high}, {left}, {right}"))));
        }
        ("ldrex" | "ldaex" | "strex" | "stlex", _) => {
            let ty = call.call.arg(call.args.len() - 1).type_of(tinsmith_ir::TypeAttr::ElementType);
            let size = crate::atomics::size_suffix(ty.map_or(4, |ty| call.source.0.types.store_size(ty) as u8));
            Some(format!("{stem}{size} %r, {}", if call.args.len() == 1 { "[%0]" } else { "%0, [%1]" }))
        }
        _ => template(name, call.args.len(), !call.results.is_empty()),
    };
    let Some(mut text) = text.filter(|_| call.args.iter().all(|parts| parts.len() == 1)) else { return Ok(None) };
    for _ in call.results {
        text = text.replacen("%r", &statement.output(None, stem.starts_with("st")), 1);
    }
    for (index, parts) in call.args.iter().enumerate() {
        let (in_register, by_value) = (format!("%{index}"), format!("%#{index}"));
        if text.contains(&in_register) {
            text = text.replace(&in_register, &statement.input(None, parts[0]));
        } else if let Some(value) = call.lir.signed_of(parts[0]) {
            text = text.replace(&by_value, &value.to_string());
        } else {
            return Unsupported::error(format!("argument of '{}' that is not a constant", call.name));
        }
    }
    Ok(Some(statement.finish(call.lir, text)))
}

/// The buffer holds the frame pointer, the address to resume at, and the stack pointer; the caller stores the first
/// and the last. Nothing else survives the jump, so every other register is clobbered.
fn set_jump(subtarget: &Subtarget, lir: &mut Function, buffer: Value) -> Parts {
    let (mode, floats) = (subtarget.mode(), if subtarget.has(Features::FP_REGS) { reg::VFP } else { Units::NONE });
    let kept = reg::units(frame::frame_pointer(mode)) | Units::span(0, 2);
    let mut statement = Statement::new((reg::GENERAL - kept) | floats | reg::FLAGS);
    statement.output(Some(reg::r(0)), false);
    statement.output(Some(reg::r(1)), false);
    statement.input(Some(reg::r(1)), buffer);
    lir.machine.frame.calls_returns_twice = true;
    lir.machine.frame.wants_frame_pointer = true;
    let thumb_bit = u8::from(mode != Mode::A32);
    // A base pointer would be lost too, so it goes in a spare word of the buffer.
    let text = format!(
        "str r6, [r1, #12]; adr r0, 1f; adds r0, #{thumb_bit}; str r0, [r1, #4]; movs r0, #0; b 2f; .p2align 2; 1: movs r0, #1; 2:"
    );
    statement.finish(lir, text)[..1].into()
}

fn long_jump(subtarget: &Subtarget, lir: &mut Function, buffer: Value) -> Parts {
    let mut statement = Statement::new(Units::NONE);
    statement.input(Some(reg::r(0)), buffer);
    let pointer = frame::frame_pointer(subtarget.mode()).0;
    statement.finish(
        lir,
        format!("ldr r6, [r0, #12]; ldr r1, [r0, #8]; ldr r2, [r0, #4]; ldr r{pointer}, [r0]; mov sp, r1; bx r2"),
    )
}
