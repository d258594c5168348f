//! The run-time ABI helpers and the few C library functions that tests call, served by the host.

use std::cmp::Ordering;

use super::link::THREAD_POINTER;
use super::{LR, Machine, SP};

pub const GARBAGE: u32 = 0xdead_beef;

/// A number that travels in one or two registers.
trait Number: Copy {
    const WORDS: u8;
    const IS_FLOAT: bool;
    fn from_raw(bits: u64) -> Self;
    fn raw(self) -> u64;
}

macro_rules! numbers {
    ($($ty:ty: $is_float:literal, $from:expr, $to:expr;)*) => {$(
        impl Number for $ty {
            const WORDS: u8 = size_of::<$ty>() as u8 / 4;
            const IS_FLOAT: bool = $is_float;

            fn from_raw(bits: u64) -> Self {
                $from(bits)
            }

            fn raw(self) -> u64 {
                $to(self)
            }
        }
    )*};
}

numbers! {
    u32: false, |bits| bits as u32, u64::from;
    i32: false, |bits| bits as i32, |value| value as u64;
    u64: false, u64::from, u64::from;
    i64: false, u64::cast_signed, i64::cast_unsigned;
    f32: true, |bits| f32::from_bits(bits as u32), |value: f32| value.to_bits().into();
    f64: true, f64::from_bits, f64::to_bits;
}

/// Hands out argument or result registers in order.
#[derive(Default)]
struct Registers {
    uses_vfp: bool,
    next: [u8; 2],
}

impl Registers {
    /// Whether the next `N` is in floating-point registers, and the first of them.
    fn allocate<N: Number>(&mut self) -> (bool, u8) {
        let is_vfp = self.uses_vfp && N::IS_FLOAT;
        let first = self.next[usize::from(is_vfp)].next_multiple_of(N::WORDS);
        self.next[usize::from(is_vfp)] = first + N::WORDS;
        (is_vfp, first)
    }
}

struct Frame<'a> {
    machine: &'a Machine,
    arguments: Registers,
    result_registers: Registers,
    results: Vec<(bool, u8, u32)>,
}

impl Frame<'_> {
    fn argument<N: Number>(&mut self) -> N {
        let (cpu, (is_vfp, first)) = (&self.machine.cpu, self.arguments.allocate::<N>());
        let word = |register: u8| match register {
            _ if is_vfp => cpu.single(register).unwrap_or(GARBAGE),
            0..4 => cpu.reg(register),
            _ => self.machine.word(cpu.reg(SP) + 4 * u32::from(register - 4)).unwrap_or(GARBAGE),
        };
        N::from_raw((first..first + N::WORDS).rev().fold(0, |bits, register| bits << 32 | u64::from(word(register))))
    }

    fn result<N: Number>(&mut self, value: N) {
        let (is_vfp, first) = self.result_registers.allocate::<N>();
        self.results.extend((0..N::WORDS).map(|index| (is_vfp, first + index, (value.raw() >> (32 * index)) as u32)));
    }

    fn unary<A: Number, R: Number>(&mut self, function: impl Fn(A) -> R) {
        let argument = self.argument();
        self.result(function(argument));
    }

    fn binary<A: Number, B: Number, R: Number>(&mut self, function: impl Fn(A, B) -> R) {
        let (a, b) = (self.argument(), self.argument());
        self.result(function(a, b));
    }

    fn divide<N: Number>(
        &mut self,
        quotient: fn(N, N) -> Option<N>,
        remainder: fn(N, N) -> Option<N>,
    ) -> Result<(), String> {
        let (a, b) = (self.argument(), self.argument());
        let results = quotient(a, b).zip(remainder(a, b)).ok_or("the division is undefined")?;
        self.result(results.0);
        self.result(results.1);
        Ok(())
    }
}

/// Runs the routine `name` and returns to its caller.
pub fn call(machine: &Machine, name: &str) -> Result<(), String> {
    let cpu = &machine.cpu;
    // The helpers of the run-time ABI use core registers under either convention.
    let uses_vfp = machine.core.hard_float && !name.starts_with("__aeabi_") && !name.starts_with("__gnu_");
    let registers = || Registers { uses_vfp, ..Registers::default() };
    let mut frame = Frame { machine, arguments: registers(), result_registers: registers(), results: Vec::new() };
    if name == "__aeabi_read_tp" {
        frame.result(THREAD_POINTER);
    } else {
        if !cpu.reg(SP).is_multiple_of(8) {
            return Err("the stack is not aligned to 8 bytes".to_owned());
        }
        if !(integer(&mut frame, name)? || memory(&mut frame, name)? || float(&mut frame, name)) {
            return Err(if name == "abort" { "the program aborted" } else { "the host has no such routine" }.to_owned());
        }
        destroy_scratch_registers(machine);
    }
    for (is_vfp, register, word) in frame.results {
        if is_vfp { cpu.set_single(register, word) } else { cpu.set_reg(register, word) }
    }
    cpu.jump(cpu.reg(LR));
    [12, LR].into_iter().for_each(|register| cpu.set_reg(register, GARBAGE));
    cpu.invert_flags();
    Ok(())
}

/// Fills r0 to r3, and the floating-point registers that a call may change, with garbage.
pub fn destroy_scratch_registers(Machine { cpu, .. }: &Machine) {
    (0..4).for_each(|register| cpu.set_reg(register, GARBAGE));
    (0..16).for_each(|register| cpu.set_single(register, GARBAGE));
    cpu.fill_upper_doubles(u64::from(GARBAGE) << 32);
}

fn integer(frame: &mut Frame<'_>, name: &str) -> Result<bool, String> {
    match name {
        "__aeabi_idiv" | "__aeabi_idivmod" => frame.divide(i32::checked_div, i32::checked_rem)?,
        "__aeabi_uidiv" | "__aeabi_uidivmod" => frame.divide(u32::checked_div, u32::checked_rem)?,
        "__aeabi_ldivmod" => frame.divide(i64::checked_div, i64::checked_rem)?,
        "__aeabi_uldivmod" => frame.divide(u64::checked_div, u64::checked_rem)?,
        "__aeabi_lmul" => frame.binary(u64::wrapping_mul),
        "__aeabi_llsl" => frame.binary(u64::wrapping_shl),
        "__aeabi_llsr" => frame.binary(u64::wrapping_shr),
        "__aeabi_lasr" => frame.binary(i64::wrapping_shr),
        _ => return Ok(false),
    }
    Ok(true)
}

fn memory(frame: &mut Frame<'_>, name: &str) -> Result<bool, String> {
    let machine = frame.machine;
    let [first, second, third] = [0, 1, 2].map(|register| machine.cpu.reg(register));
    let stem = name.trim_end_matches(['4', '8']);
    // The aligned variants of the run-time ABI promise this much.
    let misaligned = |address: u32| stem != name && !address.is_multiple_of(4);
    let fill = |length: u32, byte: u32| {
        machine.read(first, length as usize).and_then(|old| machine.write(first, &vec![byte as u8; old.len()]))
    };
    match stem {
        "__aeabi_memcpy" | "__aeabi_memmove" if misaligned(first | second) => {
            return Err("a pointer is not aligned".to_owned());
        }
        "__aeabi_memset" | "__aeabi_memclr" if misaligned(first) => return Err("the pointer is not aligned".to_owned()),
        "memcpy" | "memmove" | "__aeabi_memcpy" | "__aeabi_memmove" => {
            machine.write(first, &machine.read(second, third as usize)?)?
        }
        "memset" => fill(third, second)?,
        "__aeabi_memset" => fill(second, third)?,
        "__aeabi_memclr" => fill(second, 0)?,
        "memcmp" | "bcmp" => {
            frame.result(machine.read(first, third as usize)?.cmp(&machine.read(second, third as usize)?) as i32)
        }
        "strlen" => {
            frame.result((first..).take_while(|&at| machine.read(at, 1).is_ok_and(|byte| byte != [0])).count() as u32)
        }
        _ => return Ok(false),
    }
    if matches!(name, "memcpy" | "memmove" | "memset") {
        frame.result(first);
    }
    Ok(true)
}

/// Serves the routines that exist for both formats, given the parts of their names that tell the format.
macro_rules! serve_format {
    ($frame:ident, $name:ident, $ty:ty, $letter:literal, $suffix:literal) => {
        'served: {
            let compare = |frame: &mut Frame<'_>, holds: fn(Option<Ordering>) -> bool| {
                frame.binary(|a: $ty, b: $ty| u32::from(holds(a.partial_cmp(&b))))
            };
            let helper = $name.strip_prefix("__aeabi_").unwrap_or_default();
            let (operation, source) = (helper.strip_prefix($letter), helper.strip_suffix(concat!("2", $letter)));
            match (operation.or($name.strip_suffix($suffix)).unwrap_or_default(), source) {
                (_, Some("i")) => $frame.unary(|value: i32| value as $ty),
                (_, Some("ui")) => $frame.unary(|value: u32| value as $ty),
                (_, Some("l")) => $frame.unary(|value: i64| value as $ty),
                (_, Some("ul")) => $frame.unary(|value: u64| value as $ty),
                (_, Some("f")) => $frame.unary(|value: f32| value as $ty),
                (_, Some("d")) => $frame.unary(|value: f64| value as $ty),
                ("2iz", _) => $frame.unary(|value: $ty| value as i32),
                ("2uiz", _) => $frame.unary(|value: $ty| value as u32),
                ("2lz", _) => $frame.unary(|value: $ty| value as i64),
                ("2ulz", _) => $frame.unary(|value: $ty| value as u64),
                ("add", _) => $frame.binary(|a: $ty, b: $ty| a + b),
                ("sub", _) => $frame.binary(|a: $ty, b: $ty| a - b),
                ("mul", _) => $frame.binary(|a: $ty, b: $ty| a * b),
                ("div", _) => $frame.binary(|a: $ty, b: $ty| a / b),
                ("cmpeq", _) => compare($frame, |order| order.is_some_and(Ordering::is_eq)),
                ("cmplt", _) => compare($frame, |order| order.is_some_and(Ordering::is_lt)),
                ("cmple", _) => compare($frame, |order| order.is_some_and(Ordering::is_le)),
                ("cmpgt", _) => compare($frame, |order| order.is_some_and(Ordering::is_gt)),
                ("cmpge", _) => compare($frame, |order| order.is_some_and(Ordering::is_ge)),
                ("cmpun", _) => compare($frame, |order| order.is_none()),
                ("fmod", _) => $frame.binary(|a: $ty, b: $ty| a % b),
                ("pow", _) => $frame.binary(<$ty>::powf),
                ("fmin", _) => $frame.binary(<$ty>::min),
                ("fmax", _) => $frame.binary(<$ty>::max),
                ("copysign", _) => $frame.binary(<$ty>::copysign),
                ("sqrt", _) => $frame.unary(<$ty>::sqrt),
                ("floor", _) => $frame.unary(<$ty>::floor),
                ("ceil", _) => $frame.unary(<$ty>::ceil),
                ("trunc", _) => $frame.unary(<$ty>::trunc),
                ("round", _) => $frame.unary(<$ty>::round),
                ("rint" | "nearbyint" | "roundeven", _) => $frame.unary(<$ty>::round_ties_even),
                ("sin", _) => $frame.unary(<$ty>::sin),
                ("cos", _) => $frame.unary(<$ty>::cos),
                ("exp", _) => $frame.unary(<$ty>::exp),
                ("log", _) => $frame.unary(<$ty>::ln),
                ("fma", _) => {
                    let [a, b, c]: [$ty; 3] = std::array::from_fn(|_| $frame.argument());
                    $frame.result(a.mul_add(b, c));
                }
                _ => break 'served false,
            }
            true
        }
    };
}

fn float(frame: &mut Frame<'_>, name: &str) -> bool {
    serve_format!(frame, name, f32, "f", "f") || serve_format!(frame, name, f64, "d", "")
}
