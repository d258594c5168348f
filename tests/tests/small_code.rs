//! Random modules that repeat themselves, as firmware does, through the passes that make code small.
//!
//! Each function is a few statements from one short list, with small changes. So there is much to outline, and the
//! statements bring what the other passes look for: many arguments, tested results, statics and close constants.

use std::fmt::Write;

use fastrand::Rng;
use tinsmith_tests::differential::{check_code, interpret};
use tinsmith_tests::machine::{CORES, Core};
use tinsmith_tests::tinsmith;

const COMMAND: &str = "llc -O2 -function-sections -data-sections";
const STATICS: [&str; 6] = ["i32", "i32", "i8", "i16", "i32", "i8"];
const HELPERS: usize = 4;

/// Writes a module. A statement turns the running value, `%v` with the number of the statement, into the next.
struct Writer {
    rng: Rng,
    text: String,
    /// The number of parameters of each helper.
    arities: Vec<usize>,
}

impl Writer {
    fn module(seed: u64) -> String {
        let mut rng = Rng::with_seed(seed);
        let arities = (0..HELPERS).map(|_| rng.usize(1..9)).collect();
        let mut writer = Writer { rng, text: String::new(), arities };
        writer.text += "@out = global [16 x i32] zeroinitializer\n@heap = global [64 x i32] zeroinitializer\n";
        writer.text += "declare void @llvm.memcpy.p0.p0.i32(ptr, ptr, i32, i1)\n";
        for (index, ty) in STATICS.iter().enumerate() {
            let linkage = ["internal", "internal", "dso_local"][index % 3];
            writeln!(writer.text, "@s{index} = {linkage} global {ty} {}", writer.rng.u8(0..2) * 77).unwrap();
        }
        let stock: Vec<u64> = (0..10).map(|_| writer.rng.u64(..)).collect();
        let size = ["minsize optsize", "optsize"][writer.rng.usize(0..2)];
        for helper in 0..HELPERS {
            writer.function(&format!("internal i32 @h{helper}"), writer.arities[helper], helper, &stock, size);
        }
        let mut main = String::from("define i32 @main() {\n");
        for index in 0..12 {
            let linkage = ["", "internal "][writer.rng.usize(0..2)];
            writer.function(&format!("{linkage}i32 @f{index}"), 2, HELPERS, &stock, size);
            writeln!(main, "  %r{index} = call i32 @f{index}(i32 {}, i32 {index})", writer.rng.i32(..)).unwrap();
            writeln!(main, "  store i32 %r{index}, ptr getelementptr (i32, ptr @out, i32 {index})").unwrap();
        }
        writer.text + &main + "  ret i32 0\n}\n"
    }

    /// A function that may call the first `callable` helpers.
    fn function(&mut self, head: &str, arity: usize, callable: usize, stock: &[u64], size: &str) {
        let parameters: Vec<_> = (0..arity).map(|index| format!("i32 %p{index}")).collect();
        writeln!(self.text, "define {head}({}) noinline nounwind {size} {{", parameters.join(", ")).unwrap();
        self.text += "  %v0 = xor i32 %p0, 0\n";
        let mut count = 0;
        for index in 1..arity {
            writeln!(self.text, "  %m{count} = mul i32 %v{count}, 3\n  %v{index} = sub i32 %m{count}, %p{index}")
                .unwrap();
            count += 1;
        }
        let mut position = self.rng.usize(..stock.len());
        for _ in 0..self.rng.usize(1..6) {
            position =
                if self.rng.u8(0..4) == 0 { self.rng.usize(..stock.len()) } else { (position + 1) % stock.len() };
            let statement = self.statement(&mut Rng::with_seed(stock[position]), callable);
            self.text += &statement
                .replace("%in", &format!("%v{count}"))
                .replace("%out", &format!("%v{}", count + 1))
                .replace('#', &count.to_string());
            count += 1;
        }
        writeln!(self.text, "  ret i32 %v{count}\n}}").unwrap();
    }

    /// The statement that `kind` stands for, from `%in` to `%out`. A `#` is its number.
    fn statement(&mut self, kind: &mut Rng, callable: usize) -> String {
        let heap = |offset: u32| format!("getelementptr (i8, ptr @heap, i32 {offset})");
        match kind.u8(0..10) {
            0..4 if callable > 0 => {
                let (helper, constant) = (kind.usize(..HELPERS) % callable, kind.i32(-300..300));
                let mut argument = |index| match kind.u8(0..4) {
                    _ if index == 0 => "i32 %in".to_owned(),
                    0 => "i32 %p0".to_owned(),
                    1 => format!("i32 {}", self.rng.u8(0..2)),
                    _ => format!("i32 {}", constant + index as i32),
                };
                let call = format!(
                    "i32 @h{helper}({})",
                    (0..self.arities[helper]).map(&mut argument).collect::<Vec<_>>().join(", ")
                );
                let Some(test) = kind.choice([None, Some("eq"), Some("ne"), Some("slt")]).unwrap() else {
                    return format!("  %out = tail call {call}\n");
                };
                format!(
                    "  br label %call#\ncall#:\n  %r# = call {call}\n  %c# = icmp {test} i32 %r#, 0\n  br i1 %c#, label %then#, label %join#\n\
                     then#:\n  store volatile i32 %in, ptr {}\n  br label %join#\njoin#:\n  %out = phi i32 [ 5, %then# ], [ %in, %call# ]\n",
                    heap(4 * kind.u32(0..64))
                )
            }
            0..5 => {
                let first = kind.usize(..STATICS.len());
                let update = |index: usize, from: &str, to: &str| {
                    let (ty, [narrow, widen]) =
                        (STATICS[index], if STATICS[index] == "i32" { ["bitcast"; 2] } else { ["trunc", "zext"] });
                    format!(
                        "  %l{index}.# = load {ty}, ptr @s{index}\n  %w{index}.# = {widen} {ty} %l{index}.# to i32\n  {to} = add i32 %w{index}.#, {from}\n\
                         %n{index}.# = {narrow} i32 {to} to {ty}\n  store {ty} %n{index}.#, ptr @s{index}\n"
                    )
                };
                update(first, "%in", "%h#") + &update((first + 1) % STATICS.len(), "%h#", "%out")
            }
            5 => {
                let first = kind.i32(..) >> kind.u8(0..24);
                let second = kind
                    .choice([first.wrapping_add(self.rng.i32(-260..260)), first << 3, !first, first.wrapping_neg()])
                    .unwrap();
                let [a, b] = [0; 2].map(|_| heap(4 * kind.u32(0..64)));
                format!(
                    "  store volatile i32 {first}, ptr {a}\n  store volatile i32 {second}, ptr {b}\n  %out = xor i32 %in, {first}\n"
                )
            }
            6 => {
                let predicate = kind.choice(["eq", "ne", "ult", "ugt", "ule", "uge", "slt", "sgt"]).unwrap();
                let other = kind.choice(["%p0", "0", "1", "256", "65535", "-1", "1073741824"]).unwrap();
                let (cast, combine) =
                    (kind.choice(["zext", "sext"]).unwrap(), kind.choice(["add", "sub", "and", "or"]).unwrap());
                format!(
                    "  %c# = icmp {predicate} i32 %in, {other}\n  %e# = {cast} i1 %c# to i32\n  %out = {combine} i32 %in, %e#\n"
                )
            }
            7 => {
                let (length, from, to) = (self.rng.u32(3..20), heap(kind.u32(0..64)), heap(kind.u32(128..192)));
                format!(
                    "  br label %before#\nbefore#:\n  store i32 %in, ptr {from}, align 1\n  br label %loop#\nloop#:\n  %i# = phi i32 [ 0, %before# ], [ %j#, %loop# ]\n\
                     %to# = getelementptr i8, ptr {to}, i32 %i#\n  call void @llvm.memcpy.p0.p0.i32(ptr %to#, ptr {from}, i32 {length}, i1 false)\n\
                     %j# = add i32 %i#, 5\n  %c# = icmp ult i32 %j#, 30\n  br i1 %c#, label %loop#, label %after#\nafter#:\n  %out = load i32, ptr %to#, align 1\n"
                )
            }
            8 => {
                let mut text = "  %x# = and i32 %in, 28\n  %from# = getelementptr i8, ptr @heap, i32 %x#\n  %to# = getelementptr i8, ptr %from#, i32 160\n".to_owned();
                let words = kind.u32(2..5);
                (0..words).for_each(|word| text += &format!("  %a{word}.# = getelementptr i32, ptr %from#, i32 {word}\n  %w{word}.# = load i32, ptr %a{word}.#\n"));
                (0..words).for_each(|word| text += &format!("  %b{word}.# = getelementptr i32, ptr %to#, i32 {word}\n  store i32 %w{word}.#, ptr %b{word}.#\n"));
                text + "  %out = add i32 %in, 1\n"
            }
            _ => format!(
                "  %s# = lshr i32 %in, {}\n  %t# = mul i32 %s#, %p0\n  %out = xor i32 %t#, %in\n",
                kind.u8(1..31)
            ),
        }
    }
}

fn core(name: &str) -> Core {
    CORES.into_iter().find(|core| core.name == name).unwrap()
}

#[test]
fn small_code_computes_what_the_interpreter_does() {
    let seeds = std::env::var("SEEDS").map_or(12, |count| count.parse().unwrap());
    for seed in 0..seeds {
        let text = Writer::module(seed);
        let expected = interpret(&text).unwrap_or_else(|error| panic!("seed {seed}: {error}\n{text}"));
        for core in CORES {
            let command = [COMMAND, "llc -O2", "compile -Oz -function-sections -data-sections"][seed as usize % 3];
            let result = check_code(&text, &expected, command, core);
            result.unwrap_or_else(|error| panic!("seed {seed}, {command} on {}: {error}\n{text}", core.name));
        }
    }
}

#[test]
fn the_modules_reach_each_pass() {
    let on_m0 = |options: &str| {
        let command = format!("{COMMAND} {} {options}", core("m0").flags.join(" "));
        (0..12).map(|seed| tinsmith(&command, Writer::module(seed))).collect::<Vec<_>>()
    };
    let statistics: String = on_m0("-stats").into_iter().map(|output| output.stderr).collect();
    let passes = [
        "machine-outliner",
        "reg-usage-propagation",
        "arm-result-flags",
        "arm-derive-constants",
        "thumb1-ldst-opt",
        "thumb1-short-copies",
    ];
    for pass in passes {
        assert!(statistics.contains(pass), "{pass} did nothing");
    }
    let sections = |options| {
        let texts = on_m0(options).into_iter().map(|output| output.text().unwrap());
        texts
            .map(|text| text.matches(".section\t.bss.s").count() + text.matches(".section\t.data.s").count())
            .sum::<usize>()
    };
    assert_eq!(sections("-arm-global-merge=false"), 12 * STATICS.len());
    assert!(sections("") < 12 * STATICS.len());
}

/// The linker drops a section whole, so a variable shares one only where that keeps little alive.
#[test]
fn a_large_variable_is_not_kept_for_the_sake_of_its_neighbour() {
    let user = |name: &str, other: &str| {
        format!(
            "define void @{name}() minsize optsize {{\n store volatile i32 1, ptr @count\n store volatile i32 2, ptr @{other}\n ret void\n}}\n"
        )
    };
    let text = "@count = internal global i32 0\n@flag = internal global i32 0\n@buffer = internal global [16 x i32] zeroinitializer\n".to_owned()
        + &[("a", "flag"), ("b", "flag"), ("c", "buffer"), ("d", "buffer")].map(|(name, other)| user(name, other)).concat();
    let assembly = tinsmith(&format!("{COMMAND} {}", core("m0").flags.join(" ")), text).text().unwrap();
    assert!(
        assembly.contains(".bss.buffer") && assembly.contains(".bss.count") && !assembly.contains(".bss.flag"),
        "{assembly}"
    );
}

/// A function of many calls in a row, each of which passes one of `distinct` addresses and a large number.
fn long_run_of_calls(distinct: u32) -> String {
    let globals: String =
        (0..distinct).map(|n| format!("@g{n} = dso_local global [16 x i32] zeroinitializer\n")).collect();
    let call = |n: u32| format!("call void @add(ptr @g{}, i32 {})\n", n % distinct, 0x1234_5677 + 0x10_0101 * n);
    format!(
        "{globals} @out = global [16 x i32] zeroinitializer
         @heap = global [64 x i32] zeroinitializer
         define void @add(ptr %p, i32 %n) noinline {{
           %old = load i32, ptr @out  %mixed = mul i32 %old, 3  %own = load i32, ptr %p  store i32 %n, ptr %p
           %some = add i32 %mixed, %own  %new = xor i32 %some, %n
           store i32 %new, ptr @out  ret void
         }}
         define i32 @main() minsize optsize {{ {} ret i32 0 }}",
        (0..300).map(call).collect::<String>()
    )
}

fn checked_assembly(options: &str, text: &str) -> String {
    let (command, core) = (format!("{COMMAND} {options}"), core("m4f"));
    check_code(text, &interpret(text).unwrap(), &command, core).unwrap();
    tinsmith(&format!("{command} {} -filetype=asm", core.flags.join(" ")), text).text().unwrap()
}

#[test]
fn a_long_run_is_cut_to_keep_its_loads_short() {
    let assembly = checked_assembly("", &long_run_of_calls(300));
    assert!(assembly.matches("ldr.w").count() < 10, "{assembly}");
}

#[test]
fn a_position_independent_address_that_is_passed_often_is_made_once() {
    let assembly = checked_assembly("-relocation-model=pic", &long_run_of_calls(3));
    let made = assembly.lines().filter(|line| line.contains("add") && line.ends_with(", pc")).count();
    assert!((1..=4).contains(&made), "{assembly}");
}
