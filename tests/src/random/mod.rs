//! Seeded random programs with no undefined behaviour and exactly one right answer.
//!
//! Poison and `undef` abound, but never reach a result. `main` takes no arguments and leaves its results in the
//! variables [`RESULTS`]. Every value that nothing else uses is mixed into a word of `@out`, and a comment in the text
//! says which, so a wrong word leads to the wrong value.

mod cycles;
mod exceptions;
mod expressions;
mod functions;
mod guards;
mod memory;
mod objects;
mod poison;
mod scopes;
mod statements;

use std::fmt;

use fastrand::Rng;

use functions::Callee;

/// The variables that hold a finished program's results.
pub const RESULTS: [&str; 2] = ["out", "heap"];

const OUT_WORDS: usize = 256;
const HEAP_BYTES: u32 = 256;
const BUFFER_BYTES: u32 = 32;

/// What a program may contain. Each seed also leaves out some of what is allowed, which makes the rest denser.
#[derive(Clone, Copy, Debug)]
pub struct Features {
    /// Integers other than `i1`, `i8`, `i16`, `i32` and `i64`.
    pub odd_integers: bool,
    /// Whether there are vectors.
    pub vectors: bool,
    /// Whether there is floating point.
    pub floats: bool,
    /// Whether one program in three throws and catches exceptions, unless it is for BPF.
    pub exceptions: bool,
    /// Whether the program may enter an endless loop, so that only the interpreter can run it.
    pub may_diverge: bool,
    /// Whether it is for BPF, which has small frames, little alignment, and narrow signatures for exported functions.
    pub for_bpf: bool,
    /// How many functions there are besides `main`; `None` for up to three.
    pub callees: Option<usize>,
    /// The number of statements in a function is up to this.
    pub size: usize,
}

impl Features {
    /// Everything that an ARM core can run.
    pub const ALL: Features = Features {
        odd_integers: true,
        vectors: true,
        floats: true,
        exceptions: true,
        may_diverge: false,
        for_bpf: false,
        callees: None,
        size: 60,
    };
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

struct Generator {
    random: Rng,
    features: Features,
    /// What follows the attributes of each function.
    personality: &'static str,
    /// Whether `main` goes in a module of its own, so that nothing may be internal.
    is_split: bool,
    /// The numbered metadata nodes.
    metadata: Vec<String>,
    /// Whether the function is `mustprogress`.
    must_progress: bool,
    /// Whether the function has the parameter `%wild`, which may be poison or `undef`.
    has_wild: bool,
    types: Vec<Ty>,
    callees: Vec<Callee>,
    text: String,
    names: usize,
    observations: usize,
    /// The values that dominate the end of the text.
    live: Vec<Live>,
    /// The function's stack variables, each as a load or a store names it.
    variables: Vec<(String, Ty)>,
    /// The byte arrays that the function can address: name and size.
    buffers: Vec<(String, u32)>,
    block: String,
    /// How many more statements the function may have.
    budget: usize,
    /// The counter and the step of each enclosing loop.
    counters: Vec<(String, i32)>,
    /// The classes and the constructors, if there are any.
    objects: Option<String>,
    has_scopes: bool,
    has_exceptions: bool,
    /// What is in force for an exception here, the innermost last.
    regions: Vec<exceptions::Region>,
    /// Whether an exception that is thrown here would be caught, or may leave the function.
    may_throw: bool,
    /// The pads of the function's `noexcept` calls.
    terminating_pads: Vec<String>,
}

/// What every module has. The volatile copy is declared as clang does it, with attributes that tempt an optimiser.
const HELPERS: &str = "
declare void @llvm.memcpy.p0.p0.i32(ptr writeonly captures(none), ptr readonly captures(none), i32, i1)
define internal void @tick() noinline {
  call void @llvm.sideeffect()
  ret void
}
define internal i32 @rotate(i32 %depth, i32 %sum, ptr %from, ptr %to) {
entry:
  %is_done = icmp eq i32 %depth, 0
  br i1 %is_done, label %done, label %deeper
deeper:
  %word = load i32, ptr %from
  store i32 %sum, ptr %to
  %less = add i32 %depth, -1
  %more = add i32 %sum, %word
  %result = call i32 @rotate(i32 %less, i32 %more, ptr %to, ptr %from)
  ret i32 %result
done:
  ret i32 %sum
}
";

/// The text of the program for `seed`.
pub fn program(seed: u64, features: Features) -> String {
    let mut generator = Generator::new(seed, features, false);
    generator.objects = (!features.for_bpf && seed % 6 == 3).then(|| generator.constructors());
    let (variables, functions) = (generator.global_variables(), generator.functions());
    generator.module(variables.iter().chain(&functions).map(|global| &*global.definition))
}

/// A program in which nothing is internal: as one module, and as two, of which the first has `main` and the variables.
pub fn split_program(seed: u64, features: Features) -> (String, [String; 2]) {
    let mut generator = Generator::new(seed, features, true);
    let (variables, mut callees) = (generator.global_variables(), generator.functions());
    let main: Vec<Global> = variables.into_iter().chain(callees.pop()).collect();
    let parts = [(&main, &callees), (&callees, &main)].map(|(own, others)| {
        let definitions = own.iter().map(|global| &*global.definition);
        generator.module(others.iter().map(|global| &*global.declaration).chain(definitions))
    });
    (generator.module(main.iter().chain(&callees).map(|global| &*global.definition)), parts)
}

struct Global {
    definition: String,
    declaration: String,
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
    fn new(seed: u64, features: Features, is_split: bool) -> Generator {
        let mut random = Rng::with_seed(seed);
        let semantic_interposition = u8::from(random.u8(..4) == 0);
        let has_exceptions = features.exceptions && !features.for_bpf && seed % 3 == 2;
        let routines = ["personality ptr @__gxx_personality_v0", "personality ptr @personality"];
        Generator {
            personality: if has_exceptions { routines[random.usize(..2)] } else { "" },
            types: choose_types(&mut random, features),
            random,
            features,
            is_split,
            metadata: vec![format!("!{{i32 1, !\"SemanticInterposition\", i32 {semantic_interposition}}}")],
            must_progress: false,
            has_wild: false,
            callees: Vec::new(),
            text: String::new(),
            names: 0,
            observations: 0,
            live: Vec::new(),
            variables: Vec::new(),
            buffers: Vec::new(),
            block: String::new(),
            budget: 0,
            counters: Vec::new(),
            objects: None,
            has_scopes: !features.for_bpf && seed % 3 == 1,
            has_exceptions,
            regions: Vec::new(),
            may_throw: false,
            terminating_pads: Vec::new(),
        }
    }

    fn global_variables(&mut self) -> Vec<Global> {
        let private = if self.is_split { "global" } else { "internal global" };
        let mut filled = |length: u32| {
            let bytes: String = (0..length).map(|_| format!("\\{:02X}", self.random.u8(..))).collect();
            (format!("[{length} x i8]"), format!("c\"{bytes}\""))
        };
        let zeroed = |ty: String| (ty, "zeroinitializer".to_owned());
        let variables = [
            ("out", "global", zeroed(format!("[{OUT_WORDS} x i32]"))),
            ("heap", "global", filled(HEAP_BYTES)),
            ("zero", "global", zeroed("i32".to_owned())),
            ("scratch", "global", filled(8)),
            ("state", private, filled(BUFFER_BYTES)),
            ("table", private, filled(BUFFER_BYTES)),
            ("pattern", "constant", filled(BUFFER_BYTES)),
            ("setting", "weak constant", filled(BUFFER_BYTES)),
        ];
        let global = |(name, kind, (ty, contents))| Global {
            definition: format!("@{name} = {kind} {ty} {contents}, align 8\n"),
            declaration: format!("@{name} = external global {ty}, align 8\n"),
        };
        variables.into_iter().map(global).chain(exceptions::kinds().filter(|_| self.has_exceptions)).collect()
    }

    fn module<'t>(&'t self, globals: impl Iterator<Item = &'t str>) -> String {
        let layout = match self.features.for_bpf {
            true => "e-m:e-p:64:64-i64:64-i128:128-n32:64-S128",
            false => "e-m:e-p:32:32-Fi8-i64:64-v128:64:128-a:0:32-n32-S64",
        };
        let nodes: String = self.metadata.iter().enumerate().map(|(id, node)| format!("!{id} = {node}\n")).collect();
        let extras = [(self.has_exceptions, exceptions::DECLARATIONS), (self.has_scopes, scopes::RESTRICTED)];
        let globals: String =
            globals.chain(extras.into_iter().filter(|it| it.0).map(|it| it.1)).chain(self.objects.as_deref()).collect();
        format!("target datalayout = \"{layout}\"\n{globals}{HELPERS}\n!llvm.module.flags = !{{!0}}\n{nodes}")
    }

    /// Adds the metadata node that `make` writes, given the node's own name, and returns that name.
    fn node(&mut self, make: impl FnOnce(&str) -> String) -> String {
        let name = format!("!{}", self.metadata.len());
        self.metadata.push(make(&name));
        name
    }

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
