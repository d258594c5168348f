//! Seeded C functions with random signatures, which call each other across two objects from different compilers.
//!
//! Each side defines every function under its own name, and calls those of the other. A callee checks each scalar of each
//! argument, and the caller each scalar of the result.

use std::fmt::Write;
use std::fs;

use anyhow::{Context, Result};
use fastrand::Rng;

use crate::shell::cached;
use crate::sources::{Case, Expectation, Unit};

const FUNCTIONS: usize = 12;
const INTEGERS: [&str; 8] =
    ["_Bool", "signed char", "unsigned char", "short", "unsigned short", "int", "unsigned", "long long"];
const FLOATS: [&str; 2] = ["float", "double"];

/// A type, with the path to each of its scalars and the scalar's type.
#[derive(Clone)]
struct Type {
    name: String,
    scalars: Vec<(String, &'static str)>,
}

struct Generator {
    random: Rng,
    /// Without vector registers LLVM and gcc disagree on how to pass them, and LLVM cannot read them from a `va_list`.
    has_vectors: bool,
    /// The definitions of types so far.
    header: String,
}

impl Generator {
    fn pick(&mut self, names: &[&'static str]) -> &'static str {
        names[self.random.usize(..names.len())]
    }

    fn scalar(&mut self, only: Option<&'static str>) -> Type {
        let names: &[&str] = if self.random.bool() { &FLOATS } else { &INTEGERS };
        let name = only.unwrap_or_else(|| self.pick(names));
        Type { name: name.to_owned(), scalars: vec![(String::new(), name)] }
    }

    /// With `only`, all its scalars have that type, which may make it a homogeneous aggregate.
    fn any(&mut self, depth: u32, only: Option<&'static str>) -> Type {
        let (body, scalars) = match self.random.u8(..10) {
            _ if depth == 0 => return self.scalar(only),
            0..5 => return self.scalar(only),
            5 if only.is_none() && self.has_vectors => {
                let (lane, lanes) =
                    [("int", 2), ("int", 4), ("float", 2), ("float", 4), ("short", 4)][self.random.usize(..5)];
                let body = format!("{lane} __attribute__((vector_size({lanes} * sizeof({lane}))))");
                (body, (0..lanes).map(|index| (format!("[{index}]"), lane)).collect())
            }
            6 => {
                let (first, other) = (self.any(depth - 1, only), self.scalar(only));
                let scalars = first.scalars.iter().map(|(path, ty)| (format!(".a{path}"), *ty)).collect();
                (format!("union {{ {} a; {} b; }}", first.name, other.name), scalars)
            }
            kind => {
                let only = only.or_else(|| (kind == 7).then(|| self.pick(&FLOATS)));
                self.structure(depth, only)
            }
        };
        let name = format!("t{}", self.header.len());
        self.header += &format!("typedef {body} {name};\n");
        Type { name, scalars }
    }

    fn structure(&mut self, depth: u32, only: Option<&'static str>) -> (String, Vec<(String, &'static str)>) {
        let (mut body, mut scalars) = ("struct { ".to_owned(), Vec::new());
        for field in 0..self.random.u8(1..5) {
            let member = self.any(depth - 1, only);
            let length = (self.random.u8(..5) == 0).then(|| self.random.u8(1..9 / depth as u8));
            let suffix = |index: u8| length.map_or(String::new(), |_| format!("[{index}]"));
            body += &format!("{} m{field}{}; ", member.name, suffix(length.unwrap_or(0)));
            for index in 0..length.unwrap_or(1) {
                scalars
                    .extend(member.scalars.iter().map(|(path, ty)| (format!(".m{field}{}{path}", suffix(index)), *ty)));
            }
        }
        (body + "}", scalars)
    }

    /// Statements that give the variable `name` a value, and others that check it.
    fn value(&mut self, name: &str, ty: &Type) -> [String; 2] {
        let mut statements = [String::new(), String::new()];
        for (path, scalar) in &ty.scalars {
            let value = match *scalar {
                "_Bool" => u8::from(self.random.bool()).to_string(),
                "float" | "double" => format!("({scalar}){}.0625", self.random.i16(..)),
                _ => format!("({scalar}){:#x}", self.random.u64(..)),
            };
            statements[0] += &format!("    {name}{path} = {value};\n");
            statements[1] += &format!("    CHECK({name}{path} == {value});\n");
        }
        statements
    }

    /// A function and a call of it, where `OWN` and `OTHER` make the names on either side.
    fn function(&mut self, number: usize) -> Result<[String; 2], std::fmt::Error> {
        let result = self.any(2, None);
        let mut parameters: Vec<Type> = (0..self.random.usize(1..14)).map(|_| self.any(2, None)).collect();
        let fixed = if !self.has_vectors && self.random.u8(..4) == 0 {
            self.random.usize(1..=parameters.len())
        } else {
            parameters.len()
        };
        let is_variadic = fixed < parameters.len();
        for promoted in parameters[fixed - 1..].iter_mut().filter(|ty| is_variadic && ty.scalars[0].0.is_empty()) {
            *promoted =
                Type { name: self.pick(&["long long", "double"]).to_owned(), scalars: vec![(String::new(), "short")] };
        }
        let declared: Vec<_> =
            parameters[..fixed].iter().enumerate().map(|(index, ty)| format!("{} p{index}", ty.name)).collect();
        let list = declared.join(", ") + if is_variadic { ", ..." } else { "" };
        let mut callee = format!("{0} OTHER({number})({list});\n{0} OWN({number})({list})\n{{\n", result.name);
        let mut caller = "  {\n".to_owned();
        if is_variadic {
            writeln!(callee, "    va_list rest;\n    va_start(rest, p{});", fixed - 1)?;
        }
        for (index, ty) in parameters.iter().enumerate() {
            let [set, check] = self.value(&format!("p{index}"), ty);
            write!(caller, "    {} p{index};\n{set}", ty.name)?;
            if index >= fixed {
                writeln!(callee, "    {0} p{index} = va_arg(rest, {0});", ty.name)?;
            }
            callee += &check;
        }
        let ([set, check], names) = (self.value("r", &result), (0..parameters.len()).map(|index| format!("p{index}")));
        write!(callee, "    {} r;\n{set}    return r;\n}}\n", result.name)?;
        write!(
            caller,
            "    {} r = OTHER({number})({});\n{check}  }}\n",
            result.name,
            names.collect::<Vec<_>>().join(", ")
        )?;
        Ok([callee, caller])
    }
}

fn source(seed: u32) -> Result<String> {
    let mut generator =
        Generator { random: Rng::with_seed(seed.into()), has_vectors: seed.is_multiple_of(4), header: String::new() };
    let functions = (0..FUNCTIONS).map(|number| generator.function(number)).collect::<Result<Vec<_>, _>>()?;
    let [callees, calls] =
        [0, 1].map(|part| functions.iter().map(|function| function[part].as_str()).collect::<String>());
    Ok(format!(
        r#"#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#define CHECK(condition) if (!(condition)) printf("line %d\n", __LINE__), exit(1)
#ifdef FIRST
#define OWN(name) first_##name
#define OTHER(name) second_##name
#else
#define OWN(name) second_##name
#define OTHER(name) first_##name
#endif
{}{callees}void OTHER(calls)(void);
void OWN(calls)(void)
{{
{calls}}}
#ifdef FIRST
int main(void) {{ OWN(calls)(); OTHER(calls)(); }}
#endif
"#,
        generator.header
    ))
}

/// For each seed, a case whose other side is gcc's and one whose other side is LLVM's.
pub fn cases(seeds: u32) -> Result<Vec<Case>> {
    let mut cases = Vec::new();
    for seed in 1..=seeds {
        let text = source(seed)?;
        let path = cached(&format!("signatures{seed}.c"), &text, |out| Ok(fs::write(out, &text)?))?;
        let (folder, file) = path.parent().zip(path.file_name()).context("a cache entry is in a folder")?;
        let side =
            |flag: &str| vec![Unit { folder: folder.to_owned(), file: file.into(), flags: vec![flag.to_owned()] }];
        let case = |other: &str| Case::new(format!("{seed}-{other}"), side("-DFIRST"), Expectation::Succeeds);
        cases.extend([
            Case { by_gcc: side("-DSECOND"), ..case("gcc") },
            Case { by_llvm: side("-DSECOND"), ..case("llvm") },
        ]);
    }
    Ok(cases)
}
