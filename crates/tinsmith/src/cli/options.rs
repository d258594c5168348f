//! Every option of `llc`, `opt` and `compile`. Parsing and `--help` both come from this table.

use tinsmith_ir::support::Support;

bitflags::bitflags! {
    /// A set of subcommands.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Tools: u8 {
        const LLC = 1;
        const OPT = 2;
        const COMPILE = 4;
    }
}

const EVERY_TOOL: Tools = Tools::all();
const GENERATORS: Tools = Tools::LLC.union(Tools::COMPILE);
const OPTIMIZERS: Tools = Tools::OPT.union(Tools::COMPILE);

/// Options under one heading of `--help`.
pub struct Group {
    pub title: &'static str,
    pub tools: Tools,
    /// Whether they are honoured or are hints.
    pub support: Support,
    /// Each spelling with its description. `name=VALUE` needs a value, `name[=VALUE]` may have one, and a bare name is
    /// a switch. A value in lower case lists the choices.
    pub options: &'static [(&'static str, &'static str)],
}

pub const GROUPS: &[Group] = &[
    Group {
        title: "General",
        tools: EVERY_TOOL,
        support: Support::Honoured,
        options: &[
            ("o=FILE", "Write to FILE; - is standard output"),
            ("O=LEVEL", "Optimisation level: -O0 to -O3, or -Og for debugging; opt and compile also take -Os and -Oz"),
            ("threads=N", "Work on N functions at once (default: one per core)"),
            ("disable-verify", "Trust that the input is valid"),
            ("help", "Show this list"),
            ("version", "Show the version and the targets"),
        ],
    },
    Group {
        title: "Target",
        tools: EVERY_TOOL,
        support: Support::Honoured,
        options: &[
            ("mtriple=TRIPLE", "Replace the module's target triple"),
            ("march=ARCH", "Replace only the architecture"),
            ("mcpu=CPU", "The CPU of functions that name none; -mcpu=help lists them"),
            ("mattr=FEATURES", "Features such as +a,-b; -mattr=help lists them"),
            (
                "default-features=FEATURES",
                "Those of the file's attributes and assembly, and of functions that name none",
            ),
            ("meabi=default|4|5|gnu", "With gnu, call memcpy rather than __aeabi_memcpy"),
            ("float-abi=default|soft|hard", "How floating-point values are passed"),
            (
                "relocation-model=static|pic|dynamic-no-pic|ropi|rwpi|ropi-rwpi",
                "Where the code may be loaded (default: pic if the module has a PIC level)",
            ),
            ("exception-model=default|dwarf|arm", "On ARM, 'dwarf' is an error if a function has a personality"),
            ("emulated-tls", "An error if the module has thread-local variables (default: as the triple says)"),
            ("tailcallopt", "Guarantee the tail calls of fastcc functions, as for tailcc"),
            ("stack-size-section", "Record the size of each frame in .stack_sizes"),
            ("print-support", "List what is honoured, what is a hint and what is refused, and stop"),
            ("frame-pointer=none|non-leaf|non-leaf-no-reserve|reserved|all", "For functions without the attribute"),
            ("function-sections", "Give each function its own section"),
            ("data-sections", "Give each variable its own section"),
            ("arm-global-merge", "With '=false', not even small variables that are used together share one"),
            ("unique-section-names", "Name those sections after their symbols (default: true)"),
            (
                "profile-guided-section-prefix",
                "Put hot and cold functions in .text.hot. and .text.unlikely. (default: true)",
            ),
            ("separate-named-sections", "Give each symbol that names its section its own section of that name"),
            ("nozero-initialized-in-bss", "Put variables that start as zero in .data"),
            ("I=FOLDER", "Where .include and .incbin look; it may repeat"),
            ("thread-model=posix|single", "With 'single', atomic operations on ARM are plain ones"),
            ("trap-unreachable", "Make 'unreachable' trap"),
        ],
    },
    Group {
        title: "Code generation",
        tools: GENERATORS,
        support: Support::Honoured,
        options: &[
            ("filetype=asm|obj|null", "What to write (default: asm for llc, obj for compile)"),
            ("size-report[=table|json]", "Print the code, frame and worst-case stack of each function"),
            ("print-cycles", "In ARM assembly, start each block with the cycles that the machine model gives it"),
            ("stack-usage-file=FILE", "Write the size of each frame to FILE, as -fstack-usage does"),
            ("x=ir|mir", "The language of the input (default: by its extension)"),
            ("start-before=PASS", "Begin with PASS; PASS,N is its instance N, counted from 0"),
            ("start-after=PASS", "Begin after PASS"),
            ("stop-before=PASS", "Write machine IR before PASS"),
            ("stop-after=PASS", "Write machine IR after PASS"),
            ("run-pass=PASSES", "Run only PASSES on machine IR, and write machine IR"),
            ("verify-machineinstrs", "Verify after each machine pass, and check the register allocation"),
            ("compile-twice", "Compile twice with one pipeline, and fail if the outputs differ"),
            ("debug-pass=Structure|Arguments", "List the machine pipeline"),
        ],
    },
    Group {
        title: "Optimisation",
        tools: OPTIMIZERS,
        support: Support::Honoured,
        options: &[
            ("passes=PIPELINE", "The IR passes, such as 'sroa,instcombine' or 'default<O2>'; also -p"),
            ("passes-ep-pipeline-start=PIPELINE", "Module passes to run before the default pipeline"),
            ("passes-ep-pipeline-early-simplification=PIPELINE", "Module passes to run after its first clean-up"),
            ("passes-ep-peephole=PIPELINE", "Function passes to run after each of its instcombines"),
            ("passes-ep-scalar-optimizer-late=PIPELINE", "Function passes to run after its scalar passes"),
            ("passes-ep-optimizer-last=PIPELINE", "Module passes to run after it"),
            ("vectorize-loops", "Vectorise loops that have no pragma; on from -O2"),
            ("vectorize-slp", "Vectorise straight-line code; on from -O2"),
            ("pass-remarks=PASSES", "Say what these passes did: parts of names, or '.*', separated by '|'"),
            ("pass-remarks-missed=PASSES", "Say what they left alone, and why"),
            ("pass-remarks-analysis=PASSES", "The same"),
            ("print-pipeline-passes", "Print the pipeline as text that -passes accepts, and stop"),
        ],
    },
    Group {
        title: "Linking",
        tools: Tools::COMPILE,
        support: Support::Honoured,
        options: &[
            ("export=NAMES", "Keep only what these symbols need, and make all else internal"),
            ("export-symbols=FILE", "The same for the symbols in FILE, one to a line"),
            ("strip-debug", "Drop debug information"),
            ("ignore-noinline", "Let noinline functions be inlined"),
            ("emit-llvm", "Write the optimised IR instead of code"),
        ],
    },
    Group {
        title: "Output",
        tools: Tools::OPT,
        support: Support::Honoured,
        options: &[
            ("S", "Write textual IR, which is also the default"),
            ("disable-output", "Write nothing"),
            ("run-twice", "Run the pipeline twice, and fail if the outputs differ"),
        ],
    },
    Group {
        title: "Choosing passes",
        tools: EVERY_TOOL,
        support: Support::Honoured,
        options: &[
            ("print-passes", "List the names of the passes"),
            ("opt-bisect-limit=N", "Run only the first N optional passes; -1 runs and lists all"),
            ("opt-bisect=INTERVALS", "Run only the optional passes numbered, such as 1,3,10-20"),
            ("opt-bisect-verbose", "List each decision (default: true)"),
            ("opt-bisect-print-ir-path=FILE", "Write the IR to FILE when the first pass is skipped"),
            ("opt-disable=PASSES", "Skip these optional passes"),
            ("opt-disable-enable-verbosity", "List each decision of -opt-disable"),
        ],
    },
    Group {
        title: "Watching passes",
        tools: EVERY_TOOL,
        support: Support::Honoured,
        options: &[
            ("debug-pass-manager", "Say which passes run and why others do not"),
            ("debug-only=regalloc", "Print each decision of the register allocator"),
            ("print-before=PASSES", "Print the IR before these passes"),
            ("print-after=PASSES", "Print the IR after these passes"),
            ("print-before-all", "Print the IR before every pass"),
            ("print-after-all", "Print the IR after every pass"),
            ("print-changed[=quiet|diff|diff-quiet]", "Print the IR after each pass that changes it"),
            ("print-on-crash", "Print the IR as it was before a pass that crashes"),
            ("filter-print-funcs=FUNCTIONS", "Print only these functions"),
            ("dump-html=FILE", "Write a page that shows functions after every pass"),
            ("time-passes", "Report the time in each pass"),
            ("stats", "Report what the passes did"),
            ("verify-each", "Verify the IR after each pass"),
            ("verify-cfg-preserved", "Check each claim that a pass kept the control-flow graph"),
        ],
    },
    Group {
        title: "Hints, which cannot make the output wrong",
        tools: EVERY_TOOL,
        support: Support::Hint,
        options: &[
            ("code-model=tiny|small|kernel|medium|large", "Every address is in reach on these targets"),
            ("target-abi=aapcs|aapcs-linux", "The two differ only in what a front end does"),
            ("fp-contract=on|off|fast", "Only llvm.fma is ever fused"),
            ("asm-verbose", "Assembly has no comments"),
            ("addrsig", "Without the table, a linker takes every address to matter"),
            ("enable-tbaa", "The optimiser always uses it"),
            ("arm-implicit-it=always|never|arm|thumb", "A conditional instruction always gets its own IT"),
            ("arm-default-it", "It is the default"),
        ],
    },
];

/// What may follow an option's name.
#[derive(Clone, Copy, Debug)]
pub enum Takes {
    Switch,
    Value(&'static str),
    OptionalValue(&'static str),
}

/// The name in a spelling of the table, and what it takes.
pub fn decode(spelling: &'static str) -> (&'static str, Takes) {
    match (spelling.split_once("[="), spelling.split_once('=')) {
        (Some((name, values)), _) => (name, Takes::OptionalValue(values.trim_end_matches(']'))),
        (None, Some((name, values))) => (name, Takes::Value(values)),
        (None, None) => (spelling, Takes::Switch),
    }
}

/// The options that any of `tools` has.
pub fn of(tools: Tools) -> impl Iterator<Item = (&'static str, Takes)> {
    GROUPS
        .iter()
        .filter(move |group| group.tools.intersects(tools))
        .flat_map(|group| group.options)
        .map(|(spelling, _)| decode(spelling))
}
