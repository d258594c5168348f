//! Seeded random programs with no undefined behaviour and exactly one right answer.
//!
//! `main` takes no arguments and leaves its results in the variables [`RESULTS`]. Every value that nothing else uses is
//! mixed into a word of `@out`, and a comment in the text says which, so a wrong word leads to the wrong value.

mod expressions;
mod statements;

use std::fmt;

use fastrand::Rng;

/// The variables that hold a finished program's results.
pub const RESULTS: [&str; 2] = ["out", "heap"];

const OUT_WORDS: usize = 256;
const HEAP_BYTES: u32 = 256;

/// What a program may contain. Each seed also leaves out some of what is allowed, which makes the rest denser.
#[derive(Clone, Copy, Debug)]
pub struct Features {
    /// Integers other than `i1`, `i8`, `i16`, `i32` and `i64`.
    pub odd_integers: bool,
    /// Whether there are vectors.
    pub vectors: bool,
    /// Whether there is floating point.
    pub floats: bool,
    /// The number of statements in a function is up to this.
    pub size: usize,
}

impl Features {
    /// Everything.
    pub const ALL: Features = Features { odd_integers: true, vectors: true, floats: true, size: 60 };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Ty {
    bits: u32,
    is_float: bool,
    /// 0 for a scalar.
    lanes: u32,
}

impl Ty {
    const fn int(bits: u32) -> Ty {
        Ty { bits, is_float: false, lanes: 0 }
    }

    fn scalar(self) -> Ty {
        self.with_lanes(0)
    }

    fn with_lanes(self, lanes: u32) -> Ty {
        Ty { lanes, ..self }
    }

    /// Integers of this width, in the same shape.
    fn with_int(self, bits: u32) -> Ty {
        Ty { bits, is_float: false, ..self }
    }

    fn total_bits(self) -> u32 {
        self.bits * self.lanes.max(1)
    }

    /// The constant whose every lane is `scalar`.
    fn splat(self, scalar: impl fmt::Display) -> String {
        if self.lanes == 0 { scalar.to_string() } else { format!("splat ({} {scalar})", self.scalar()) }
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Ty { lanes: 1.., .. } => write!(f, "<{} x {}>", self.lanes, self.scalar()),
            Ty { is_float: true, bits, .. } => f.write_str(if bits == 32 { "float" } else { "double" }),
            Ty { bits, .. } => write!(f, "i{bits}"),
        }
    }
}

#[derive(Clone)]
struct Live {
    name: String,
    ty: Ty,
    used: bool,
}

#[derive(Clone)]
struct Callee {
    name: String,
    convention: &'static str,
    /// Each with its attribute.
    params: Vec<(Ty, &'static str)>,
    /// Whether a pointer to the caller's buffer comes last, and its attribute.
    buffer: Option<&'static str>,
    results: Vec<Ty>,
}

impl Callee {
    fn result_type(&self) -> String {
        match &*self.results {
            [] => "void".to_owned(),
            [only] => only.to_string(),
            many => format!("{{ {} }}", many.iter().map(Ty::to_string).collect::<Vec<_>>().join(", ")),
        }
    }
}

struct Generator {
    random: Rng,
    types: Vec<Ty>,
    callees: Vec<Callee>,
    text: String,
    names: usize,
    observations: usize,
    /// The values that dominate the end of the text.
    live: Vec<Live>,
    /// The function's stack variables.
    variables: Vec<(String, Ty)>,
    /// The byte arrays that the function can address: name and size.
    buffers: Vec<(String, u32)>,
    block: String,
    /// How many more statements the function may have.
    budget: usize,
    /// The counter and the step of each enclosing loop.
    counters: Vec<(String, i32)>,
}

/// The text of the program for `seed`.
pub fn program(seed: u64, features: Features) -> String {
    let mut random = Rng::with_seed(seed);
    let types = choose_types(&mut random, features);
    let heap: String = (0..HEAP_BYTES).map(|_| format!("\\{:02X}", random.u8(..))).collect();
    let text = format!(
        "target datalayout = \"e-m:e-p:32:32-Fi8-i64:64-v128:64:128-a:0:32-n32-S64\"\n\
         @out = global [{OUT_WORDS} x i32] zeroinitializer\n@heap = global [{HEAP_BYTES} x i8] c\"{heap}\", align 8\n"
    );
    let mut generator = Generator {
        random,
        types,
        callees: Vec::new(),
        text,
        names: 0,
        observations: 0,
        live: Vec::new(),
        variables: Vec::new(),
        buffers: Vec::new(),
        block: String::new(),
        budget: 0,
        counters: Vec::new(),
    };
    for index in 0..generator.random.usize(..4) {
        let callee = generator.signature(format!("f{index}"));
        generator.function(callee, features.size / 2);
    }
    let main =
        Callee { name: "main".to_owned(), convention: "", params: Vec::new(), buffer: None, results: Vec::new() };
    generator.function(main, features.size);
    generator.text
}

fn choose_types(random: &mut Rng, features: Features) -> Vec<Ty> {
    let mut types = vec![Ty::int(32), Ty::int(32), Ty::int(1)];
    types.extend([8, 16, 64].into_iter().filter(|_| random.u8(..3) > 0).map(Ty::int));
    if features.odd_integers && random.bool() {
        let widths = [2, 5, 12, 17, 24, 31, 33, 40, 48, 63, 65, 72, 96, 127, 128];
        types.extend(random.choose_multiple(widths, 2).into_iter().map(Ty::int));
    }
    if features.floats && random.u8(..3) == 0 {
        types.extend([32, 32, 64].map(|bits| Ty { bits, is_float: true, lanes: 0 }));
    }
    if features.vectors && random.u8(..4) == 0 {
        for _ in 0..2 {
            let element = types[random.usize(..types.len())];
            types.push(Ty {
                lanes: [1, 2, 3, 4, 4, 8][random.usize(..if element.bits > 32 { 3 } else { 6 })],
                ..element
            });
        }
    }
    types
}

impl Generator {
    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    fn one_in(&mut self, chances: u32) -> bool {
        self.random.u32(..chances) == 0
    }

    fn any_type(&mut self) -> Ty {
        self.types[self.random.usize(..self.types.len())]
    }

    fn fresh(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("%{stem}{}", self.names)
    }

    fn line(&mut self, text: impl AsRef<str>) {
        self.text.extend(["  ", text.as_ref(), "\n"]);
    }

    /// Emits an instruction whose result other statements do not see.
    fn temporary(&mut self, instruction: impl AsRef<str>) -> String {
        let name = self.fresh("v");
        self.line(format!("{name} = {}", instruction.as_ref()));
        name
    }

    /// Emits an instruction whose result other statements may use.
    fn define(&mut self, ty: Ty, instruction: impl AsRef<str>) {
        let name = self.temporary(instruction);
        self.live.push(Live { name, ty, used: false });
    }

    fn start_block(&mut self, label: &str) {
        self.text.extend([&label[1..], ":\n"]);
        self.block = label.to_owned();
    }
}
