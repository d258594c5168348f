//! Seeded random C programs that fit BPF, and are free of undefined behaviour by construction.

use std::fs;
use std::process::Command;

use anyhow::Result;
use fastrand::Rng;

use super::corpus::Source;
use super::elf::hex;
use crate::shell::{cached, output, support};

/// The size of `struct state` in the frame.
const STATE_BYTES: usize = 104;
const TYPES: &str = "u8 s8 u16 s16 u32 s32 u32 u64 s64 u64";
const ARRAYS: [(&str, u32); 7] =
    [("s->q", 4), ("s->w", 4), ("s->h", 8), ("s->b", 16), ("s->c", 4), ("data", 8), ("zeroed", 8)];
const FIELDS: &str = "s->packed.a s->packed.b s->packed.c s->packed.d s->packed.e s->bits.a s->bits.b s->bits.c \
                      s->bits.d wide narrow";
const EDGES: &str = "0 1 2 3 7 8 1f 20 3f 7f 80 ff 7fff 8000 ffff 7fffffff 80000000 ffffffff 100000000 7fffffffffffffff \
                     8000000000000000 ffffffff80000000 ffffffff7fffffff ffffffffffffff80 ffffffffffffffff";

pub fn source(seed: u64, cpu: &str) -> Result<Source> {
    let mut generator =
        Generator { rng: Rng::with_seed(seed), cpu, variables: vec![], counters: vec![], callees: vec![] };
    let (name, text) =
        (format!("random_{seed}"), generator.program(&fs::read_to_string(support("bpf/random_frame.h"))?));
    let path = cached(&format!("{name}.c"), &text, |out| Ok(fs::write(out, &text)?))?;
    Ok(Source { name, path, text })
}

/// The inputs of every program: bytes that make values collide, and uniform ones.
fn inputs() -> Vec<Vec<u8>> {
    let (mut rng, uniform) = (Rng::with_seed(0), Vec::from_iter(0..=u8::MAX));
    let colliding: [&[u8]; 6] = [&[0], &[0xff], &[0, 0, 0, 1], &[0, 0xff], &[0, 0x7f, 0x80, 0xff], &[0, 0, 0, 0x80]];
    let input = |alphabet: &[u8]| {
        let state = (0..STATE_BYTES).map(|_| alphabet[rng.usize(..alphabet.len())]);
        [0; 12].into_iter().chain([0x88, 0xb5]).chain(state).collect()
    };
    colliding.into_iter().chain([&*uniform; 6]).map(input).collect()
}

pub fn packets() -> Vec<String> {
    inputs().iter().map(|input| hex(input)).collect()
}

/// A line for each packet, with what the program gives when gcc compiles it for this machine.
pub fn native_results(program: &Source) -> Result<String> {
    let record = cached(&program.name, (&program.text, inputs()), |out| {
        let (binary, input) = (out.with_extension("exe"), out.with_extension("in"));
        output(Command::new("gcc").args(["-w", "-fno-strict-aliasing"]).arg(&program.path).arg("-o").arg(&binary))?;
        fs::write(&input, inputs().concat())?;
        output(Command::new("sh").args(["-c", r#""$0" <"$1" >"$2""#]).args([&binary, &input, out])).map(drop)
    })?;
    Ok(fs::read_to_string(record)?)
}

struct Generator<'a> {
    rng: Rng,
    cpu: &'a str,
    variables: Vec<String>,
    counters: Vec<String>,
    /// The number of parameters of each function so far, besides the state.
    callees: Vec<usize>,
}

impl Generator<'_> {
    fn pick(&mut self, words: &'static str) -> &'static str {
        self.rng.choice(words.split_whitespace().collect::<Vec<_>>()).expect("there are words")
    }

    fn chance(&mut self, percent: u32) -> bool {
        self.rng.u32(..100) < percent
    }

    fn repeat(&mut self, least: usize, most: usize, mut make: impl FnMut(&mut Self, usize) -> String) -> String {
        (0..self.rng.usize(least..=most)).map(|index| make(self, index)).collect()
    }

    fn program(&mut self, frame: &str) -> String {
        let mut text = format!("#define STATE_STORAGE {}\n{frame}", if self.rng.bool() { "static" } else { "" });
        for (storage, name) in [("static const ", "table"), ("", "data")] {
            let values = self.repeat(8, 8, |this, _| this.constant() + ", ");
            text += &format!("{storage}{} {name}[8] = {{ {values}}};\n", self.pick(TYPES));
        }
        text +=
            &format!("static {} zeroed[8];\nstatic u64 wide = {};\nu32 narrow;\n", self.pick(TYPES), self.constant());
        text += &self.repeat(0, 3, |this, number| {
            let count = this.rng.usize(..=4);
            let parameters = this.repeat(count, count, |this, index| format!(", {} p{index}", this.pick(TYPES)));
            let (inlining, result) = (this.pick("noinline noinline always_inline"), this.pick(TYPES));
            let body = this.body(count, 4, 5);
            this.callees.push(count);
            format!("static __attribute__(({inlining})) {result} f{number}(struct state *s{parameters})\n{body}")
        });
        format!("{text}static u64 compute(struct state *s)\n{}", self.body(0, 14, 14))
    }

    fn body(&mut self, parameters: usize, most_locals: usize, most_statements: usize) -> String {
        self.variables = (0..parameters).map(|index| format!("p{index}")).collect();
        let locals = self.repeat(most_locals / 4, most_locals, |this, index| {
            let line = format!("{} v{index} = {};\n", this.pick(TYPES), this.place());
            this.variables.push(format!("v{index}"));
            line
        });
        let statements = self.repeat(most_statements / 2, most_statements, |this, _| this.statement(2));
        let terms =
            self.variables.iter().enumerate().map(|(index, name)| format!("(u64){name} * {} + ", 2 * index + 1));
        let mixed: String = terms.collect();
        format!("{{\n{locals}{statements}return {mixed}wide + narrow + (u64)data[{}];\n}}\n", self.rng.u32(..8))
    }

    fn block(&mut self, depth: u32) -> String {
        self.repeat(1, 3, |this, _| this.statement(depth - 1))
    }

    fn statement(&mut self, depth: u32) -> String {
        let target = self.variables[self.rng.usize(..self.variables.len())].clone();
        match self.rng.u32(..if depth > 0 { 16 } else { 11 }) {
            0..=3 => format!("{target} = (u64){target} {} {};\n", self.pick("+ - ^"), self.expression(3)),
            4..=6 => format!("{} = {};\n", self.place(), self.expression(2)),
            7 | 8 if !self.callees.is_empty() => {
                let number = self.rng.usize(..self.callees.len());
                let count = self.callees[number];
                format!(
                    "{target} = f{number}(s{});\n",
                    self.repeat(count, count, |this, _| format!(", {}", this.expression(1)))
                )
            }
            9 if self.rng.bool() => self.atomic(&target),
            9 => self.block_operation(),
            11 | 12 => {
                let otherwise = self.repeat(0, 1, |this, _| format!("}} else {{\n{}", this.block(depth)));
                format!("if ({}) {{\n{}{otherwise}}}\n", self.condition(1), self.block(depth))
            }
            13 | 14 => self.counted_loop(depth),
            15 => {
                let mut labels = Vec::from_iter(0..16);
                self.rng.shuffle(&mut labels);
                let cases = self.repeat(2, 6, |this, index| {
                    format!(
                        "case {}:\n{}{}",
                        labels[index],
                        this.statement(0),
                        if this.chance(80) { "break;\n" } else { "" }
                    )
                });
                format!("switch ({} & 15) {{\n{cases}}}\n", self.expression(1))
            }
            _ => format!("{target} = {};\n", self.expression(2)),
        }
    }

    fn counted_loop(&mut self, depth: u32) -> String {
        self.counters.push(format!("i{depth}"));
        let body = self.block(depth) + &self.repeat(0, 1, |this, _| format!("if ({}) break;\n", this.condition(0)));
        self.counters.pop();
        let (pragma, ty) = (if self.chance(70) { "#pragma nounroll\n" } else { "" }, self.pick(TYPES));
        format!("{pragma}for ({ty} i{depth} = 0; i{depth} < {}; i{depth}++) {{\n{body}}}\n", self.rng.u32(2..=5))
    }

    fn atomic(&mut self, target: &str) -> String {
        let (cell, value) = (self.pick("wide narrow"), self.expression(1));
        if self.cpu < "v3" {
            return format!("__sync_fetch_and_add(&wide, {value});\n");
        }
        if self.chance(15) {
            let old = if self.rng.bool() { cell.to_owned() } else { self.expression(0) };
            return format!("{target} = __sync_val_compare_and_swap(&{cell}, {old}, {value});\n");
        }
        let operation =
            self.pick("fetch_and_add fetch_and_sub fetch_and_and fetch_and_or fetch_and_xor lock_test_and_set");
        format!("{target} = __sync_{operation}(&{cell}, {value});\n")
    }

    fn block_operation(&mut self) -> String {
        let (step, size) = (1 << self.rng.u32(..4), self.rng.u32(1..=24));
        let [low, high] = [0, 56].map(|base| format!("(u8 *)s + {}", base + step * self.rng.u32(..3)));
        match self.rng.u32(..4) {
            0 => format!("__builtin_memset({low}, {}, {size});\n", self.pick("0 0xff 0x5a")),
            1 => format!("__builtin_memcpy({low}, {high}, {size});\n"),
            2 => format!("__builtin_memcpy({high}, {low}, {size});\n"),
            _ => format!("__builtin_memmove((u8 *)s + 8, {low}, {size});\n"),
        }
    }

    fn variable(&mut self) -> Option<String> {
        self.rng.choice([&*self.variables, &self.counters].concat())
    }

    fn place(&mut self) -> String {
        let (array, length) = ARRAYS[self.rng.usize(..ARRAYS.len())];
        if self.chance(30) { self.pick(FIELDS).to_owned() } else { self.element(array, length) }
    }

    fn element(&mut self, array: &str, length: u32) -> String {
        match self.variable().filter(|_| self.chance(20)) {
            Some(variable) => format!("{array}[{variable} & {}]", length - 1),
            None => format!("{array}[{}]", self.rng.u32(..length)),
        }
    }

    fn constant(&mut self) -> String {
        let number = self.rng.u64(..) >> (64 - (8 << self.rng.u32(..4)));
        if self.chance(60) { format!("0x{}ull", self.pick(EDGES)) } else { format!("{number:#x}ull") }
    }

    fn condition(&mut self, depth: u32) -> String {
        let (ty, relation) = (self.pick(TYPES), self.pick("< <= > >= == != &"));
        let test = format!("({ty}){} {relation} ({ty}){}", self.expression(depth), self.operand(0));
        if depth > 0 && self.chance(25) {
            format!("({test}) {} ({})", self.pick("&& ||"), self.condition(0))
        } else {
            test
        }
    }

    fn operand(&mut self, depth: u32) -> String {
        if self.chance(40) { self.constant() } else { self.expression(depth) }
    }

    /// Arithmetic is unsigned, shifts are masked and divisors are guarded.
    fn expression(&mut self, depth: u32) -> String {
        if depth == 0 {
            return match (self.rng.u32(..19), self.variable()) {
                (0..12, Some(variable)) => variable,
                (18, _) => self.element("table", 8),
                _ => self.place(),
            };
        }
        let (u, s, mask, suffix) = if self.rng.bool() { ("u32", "s32", 31, "") } else { ("u64", "s64", 63, "ll") };
        let other_depth = self.rng.u32(..depth);
        let (a, b) = (format!("({u}){}", self.expression(depth - 1)), format!("({u}){}", self.operand(other_depth)));
        let text = match self.rng.u32(..40) {
            0..4 => format!("{a} {} ({b} & {mask})", self.pick("<< >>")),
            4..6 => format!("({s}){a} >> ({b} & {mask})"),
            6..8 => format!("{a} << ({b} & {mask}) | {a} >> (-{b} & {mask})"),
            8..10 => format!("{a} {} ({b} | 1)", self.pick("/ %")),
            10..12 if self.cpu >= "v4" => format!("({s}){a} {} ({s})(({b} | 2) & ~({u})1)", self.pick("/ %")),
            12..16 => format!("({}){a}", self.pick(TYPES)),
            16..18 => format!("__builtin_bswap{}({a})", self.pick("16 32 64")),
            18..20 => format!("({}) ? {a} : {b}", self.condition(0)),
            20 => format!(
                "({ty}){a} {} ({ty}){b} ? {a} : {b}",
                self.pick("< >"),
                ty = if self.rng.bool() { u } else { s }
            ),
            21 => format!("!!({})", self.condition(0)),
            22 => format!("{}{a}", self.pick("- ~")),
            23 => format!("({s}){a} < 0 ? -{a} : {a}"),
            24 => format!("__builtin_{}{suffix}({a} | 0x100)", self.pick("popcount clz ctz")),
            _ => format!("{a} {} {b}", self.pick("+ + - - * * & | ^ ^")),
        };
        format!("({text})")
    }
}
