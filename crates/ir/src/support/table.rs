//! The table. The first row that covers a name counts; `tinsmith llc -print-support` prints it as a target sees it.

use super::{Inlining, Linking, Row, Support};
use crate::global::SECTION_PRAGMAS;

const fn row(support: Support, note: &'static str, names: &'static [&'static str]) -> Row {
    Row { names, support, inlining: Inlining::Caller, linking: None, note }
}

const fn honoured(note: &'static str, names: &'static [&'static str]) -> Row {
    row(Support::Honoured, note, names)
}

const fn hint(note: &'static str, names: &'static [&'static str]) -> Row {
    row(Support::Hint, note, names)
}

const fn refused(note: &'static str, names: &'static [&'static str]) -> Row {
    row(Support::Refused, note, names)
}

const fn sanitiser(name: &'static [&'static str], traces: &'static [&'static str]) -> Row {
    row(Support::AfterPass(traces), "a sanitiser", name).inlined(Inlining::Equal)
}

impl Row {
    const fn inlined(self, inlining: Inlining) -> Self {
        Self { inlining, ..self }
    }

    const fn linked(self, linking: Linking) -> Self {
        Self { linking: Some(linking), ..self }
    }
}

/// Attributes of functions, calls, parameters, results and variables, whether words or strings.
#[rustfmt::skip]
pub(super) const ATTRIBUTES: &[Row] = &[
    hint("a promise, which allows an optimisation", &[
        "noundef", "nonnull", "align", "dereferenceable", "dereferenceable_or_null", "range", "nofpclass", "captures",
        "noalias", "readnone", "readonly", "writeonly", "writable", "initializes", "dead_on_return", "dead_on_unwind",
        "returned", "memory", "nounwind", "noreturn", "willreturn", "nofree", "nosync", "norecurse", "nocallback",
        "speculatable", "nocreateundeforpoison", "nodivergencesource", "allocalign", "allocptr", "allockind",
        "alloc-family", "alloc-variant-zeroed", "builtin", "byref", "noext", "vscale_range", "modular-format",
        "vector-function-abi-variant", "objc_arc_inert",
    ]),
    honoured("the subtarget", &["target-cpu"]).inlined(Inlining::Wanted),
    honoured("the subtarget, and how its calls pass floats", &["use-soft-float"]).inlined(Inlining::Same),
    honoured("the subtarget; the caller must have each feature that the callee has", &["target-features"]),
    hint("a promise about all of the function's code", &[
        "mustprogress", "no-trapping-math", "no-infs-fp-math", "no-nans-fp-math", "no-signed-zeros-fp-math",
        "less-precise-fpmad", "unsafe-fp-math", "approx-func-fp-math",
    ]).inlined(Inlining::And),
    honoured("the frame", &["frame-pointer", "uwtable", "noredzone", "warn-stack-size", "stack-protector-buffer-size"]),
    honoured("statements stay apart and in order, and calls keep their frames", &["optdebug"]),
    honoured("inlining, the odds of branches, and the function's section", &["cold", "hot"]),
    hint("tuning", &[
        "inlinehint", "optforfuzzing", "tune-cpu", "min-legal-vector-width",
        "prefer-vector-width", "reciprocal-estimates", "inline-max-stacksize", "profile-sample-accurate",
        "use-sample-profile", "sample-profile-suffix-elision-policy", "no-inline-line-tables", "nonlazybind", "jumptable",
        "correctly-rounded-divide-sqrt-fp-math", "bpf_fastcall", "thunk",
        // LLVM's inliner leaves these for itself.
        "function-inline-cost-multiplier", "function-inline-cost", "function-inline-threshold", "call-inline-cost",
        "call-threshold-bonus", "inline-remark",
    ]),
    honoured("how a value is passed", &["signext", "zeroext", "byval", "sret", "swiftasync", "elementtype", "immarg"]),
    hint("these conventions pass it as any other value", &["inreg"]),
    honoured("what the optimiser may do", &[
        "alwaysinline", "minsize", "optsize", "optnone", "nobuiltin", "nomerge", "noduplicate", "convergent",
        "nooutline", "disable-tail-calls", "allocsize",
    ]),
    honoured("what the optimiser may do", &["noinline", "naked", "returns_twice"]).inlined(Inlining::Never),
    honoured("what the code may hold", &[
        "no-builtins", "no-builtin-*", "no-jump-tables", "noimplicitfloat", "null_pointer_is_valid",
    ]).inlined(Inlining::Or),
    honoured("the stack protector", &["ssp", "sspstrong", "sspreq"]).inlined(Inlining::Wanted),
    honoured("the floating-point environment", &["strictfp"]).inlined(Inlining::Equal),
    hint("flushing to zero is allowed, not demanded", &["denormal-fp-math", "denormal-fp-math-f32", "denormal_fpenv"]),
    honoured("diagnostics", &["dontcall-error", "dontcall-warn"]),
    honoured("what a trap calls", &["trap-func-name"]),
    honoured("#pragma clang section", SECTION_PRAGMAS),
    honoured("-finstrument-functions", &["instrument-function-entry", "instrument-function-exit"]).inlined(Inlining::Never),
    honoured("-pg, and hooks after inlining", &["instrument-function-entry-inlined", "instrument-function-exit-inlined"]),
    hint("a frame that needs it is realigned all the same", &["no-realign-stack"]),
    hint("a setting of what is refused or not done", &[
        "no-stack-arg-probe", "stack-probe-size", "sign-return-address-key", "patchable-function-entry-section",
        "xray-ignore-loops", "xray-log-args", "xray-skip-entry", "xray-skip-exit", "cfi-canonical-jump-table",
        "coro_only_destroy_when_complete", "coro_elide_safe", "nocf_check", "guard_nocf",
    ]),
    hint("it turns off instrumentation that Tinsmith never adds", &[
        "disable_sanitizer_instrumentation", "nosanitize_bounds", "nosanitize_coverage", "noprofile", "skipprofile",
        "no_sanitize_thread", "sanitize_thread_no_checking_at_run_time",
    ]),

    sanitiser(&["sanitize_address"], &["nosanitize_address", "asan.module_ctor", "__asan_report_", "__asan_load", "__asan_store"]),
    sanitiser(&["sanitize_hwaddress"], &["nosanitize_hwaddress", "hwasan.module_ctor", "__hwasan_load", "__hwasan_store"]),
    sanitiser(&["sanitize_memory"], &["nosanitize_memory", "msan.module_ctor", "__msan_warning"]),
    sanitiser(&["sanitize_thread"], &["nosanitize_thread", "tsan.module_ctor"]),
    sanitiser(&["sanitize_type"], &["tysan.module_ctor"]),
    sanitiser(&["sanitize_numerical_stability"], &["nsan.module_ctor"]),
    sanitiser(&["sanitize_realtime", "sanitize_realtime_blocking"], &["rtsan.module_ctor"]),
    sanitiser(&["sanitize_alloc_token"], &["__alloc_token_"]),
    refused("a sanitiser of the back end", &["sanitize_memtag", "safestack", "shadowcallstack"]).inlined(Inlining::Equal),

    refused("a register of its own", &["nest", "swiftself", "swifterror"]),
    refused("a stack that must be realigned", &["stackrealign", "alignstack"]),
    refused("stack probes", &["probe-stack"]).inlined(Inlining::Or),
    refused("an interrupt handler", &["interrupt", "save-fp"]),
    refused("the Cortex-M security extension", &["cmse_nonsecure_entry", "cmse_nonsecure_call"]),
    refused("BPF's compile-once, run-everywhere relocations", &["btf_ama", "btf_type_id"]),

    refused("branch protection (PAC or BTI)", &[
        "branch-target-enforcement", "sign-return-address", "branch-protection-pauth-lr", "guarded-control-stack", "ptrauth-*",
    ]).inlined(Inlining::Equal),
    refused("hardening", &["speculative_load_hardening"]).inlined(Inlining::Or),
    refused("hardening", &["zero-call-used-regs", "fn_ret_thunk_extern"]),
    refused("room for patches at the entry", &[
        "patchable-function", "patchable-function-entry", "patchable-function-prefix", "fentry-call", "mnop-mcount",
        "mrecord-mcount", "function-instrument", "xray-instruction-threshold",
    ]),
    refused("segmented stacks", &["split-stack"]),
    refused("a coroutine that LLVM's passes have not split", &["presplitcoroutine"]).inlined(Inlining::Never),
    refused("it belongs to another target", &[
        "inalloca", "preallocated", "hybrid_patchable", "loader-replaceable", "marked_for_windows_hot_patching",
        "allow_direct_access_in_hot_patch_function", "safeseh", "no_caller_saved_registers", "indirect-tls-seg-refs",
        "aarch64*", "fmv-features", "backchain", "packed-stack", "toc-data", "save-reg-params", "device-init",
        "uniform-work-group-size", "enable-maximal-reconvergence", "hlsl.*", "wasm-*",
    ]),
];

/// The keys of `!llvm.module.flags`.
#[rustfmt::skip]
pub(super) const MODULE_FLAGS: &[Row] = &[
    honoured("build attributes", &["wchar_size", "min_enum_size"]),
    honoured("the relocation model, unless an option gives one", &["PIC Level", "PIE Level"]),
    honoured("debug information", &["Dwarf Version", "Debug Info Version"]),
    hint("each function and symbol says so itself", &[
        "frame-pointer", "uwtable", "probe-stack", "stack-probe-size", "direct-access-external-data",
    ]),
    honoured("what the optimiser may assume of a definition", &["SemanticInterposition"]),
    honoured("the stack protector's guard", &[
        "stack-protector-guard", "stack-protector-guard-offset", "stack-protector-guard-symbol",
    ]),
    honoured("which counts are hot and cold", &["ProfileSummary"]),
    hint("tuning, or a note for LLVM's optimiser", &[
        "debug-info-assignment-tracking", "RtLibUseGOT", "Code Model", "Large Data Threshold", "SmallDataLimit", "DWARF64",
        "CSProfileSummary", "CG Profile", "EnableValueProfiling", "MemProfProfileFilename", "ThinLTO",
        "UnifiedLTO", "EnableSplitLTOUnit", "LTOPostLink", "Virtual Function Elim", "StrictVTablePointers",
        "StrictVTablePointersRequirement", "Unique Source File Identifier", "openmp", "MaxTLSAlign", "nosanitize_*",
        "alloc-token-*", "Objective-C *", "Swift *", "SDK Version", "SkipRaxSetup", "NumRegisterParameters",
    ]),
    hint("a setting of what is refused", &[
        "sign-return-address-all", "sign-return-address-with-bkey", "sign-return-address-buildattr", "kcfi-*",
        "cfi-normalize-integers", "CFI Canonical Jump Tables", "cf-branch-label-scheme", "CodeViewGHash",
    ]),
    refused("a stack that must be realigned", &["override-stack-alignment"]),
    refused("branch protection (PAC or BTI)", &[
        "branch-target-enforcement", "sign-return-address", "branch-protection-pauth-lr", "guarded-control-stack", "ptrauth-*",
    ]),
    refused("control-flow integrity", &[
        "kcfi", "Cross-DSO CFI", "cfguard", "ehcontguard", "cf-protection-branch", "cf-protection-return",
        "function_return_thunk_extern", "indirect_branch_cs_prefix",
    ]),
    refused("it belongs to another target", &[
        "stack-protector-guard-reg", "target-abi", "CodeView", "RegCallv4", "eh-asynch", "ms-kernel", "winx64-*",
        "import-call-optimization", "tag-stack-memory-buildattr", "aarch64-*", "amdgpu_*", "amdhsa_*", "darwin.*", "dx.*",
        "nvvm-*", "openmp-device", "riscv-*", "zos_*",
    ]),
];

/// The kinds of metadata that may be attached to a function or a variable.
#[rustfmt::skip]
pub(super) const ATTACHMENTS: &[Row] = &[
    honoured("debug information", &["dbg"]),
    honoured("BPF's compile-once, run-everywhere relocations", &["llvm.preserve.access.index"]),
    honoured("what the linker keeps", &["associated", "exclude"]),
    honoured("a symbol that is a number, not a place", &["absolute_symbol"]),
    honoured("-fsanitize=function", &["func_sanitize"]),
    honoured("inlining, size or speed, and the section of a function", &["prof", "section_prefix"]),
    hint("a note for an optimiser", &[
        "type", "vcall_visibility", "callback", "annotation", "PGOFuncName", "PGOName", "guid",
        "thinlto_src_module", "thinlto_src_file", "srcloc",
    ]),
    hint("it means something only on an instruction", &[
        "tbaa", "tbaa.struct", "fpmath", "range", "invariant.load", "invariant.group", "alias.scope", "noalias",
        "noalias.addrspace", "nontemporal", "nonnull", "dereferenceable", "dereferenceable_or_null", "align", "noundef",
        "nofree", "captures", "make.implicit", "unpredictable", "irr_loop", "llvm.loop", "llvm.access.group",
        "llvm.mem.parallel_loop_access", "callees", "callee_type", "callsite", "memprof", "nosanitize", "DIAssignID",
        "coro.outside.frame", "mmra", "alloc_token", "heapallocsite", "stack-protector", "clang.*",
    ]),
    refused("control-flow integrity", &["kcfi_type"]),
    refused("tables of code addresses", &["pcsections"]),
    refused("it belongs to another target", &[
        "implicit.ref", "kernel_arg_*", "reqd_work_group_size", "work_group_size_hint", "vec_type_hint",
        "intel_reqd_sub_group_size", "clspv_libclc_builtin", "spirv.*", "hlsl.*",
    ]),
];

/// The lists of metadata that a module names.
#[rustfmt::skip]
pub(super) const NAMED_METADATA: &[Row] = &[
    honoured("the module's flags", &["llvm.module.flags"]).linked(Linking::AsStated),
    honoured("debug information", &["llvm.dbg.cu"]),
    honoured("the name of a global register variable", &["llvm.named.register.*"]),
    honoured("notes for the linker and for readers", &[
        "llvm.ident", "llvm.commandline", "llvm.dependent-libraries", "llvm.linker.options",
    ]),
    hint("a note for a tool of LLVM's", &[
        "llvm.errno.tbaa", "llvm.embedded.objects", "llvm.pseudo_probe_desc", "llvm.stats", "llvm.debugify",
        "llvm.mir.debugify", "llvm.asan.globals", "llvm.tysan.globals", "clang.global.decl.ptrs", "swift.*",
    ]),
    row(Support::AfterPass(&["__llvm_gcov_"]), "coverage for gcov", &["llvm.gcov"]),
    refused("it belongs to another target", &["hlsl.*", "opencl.*", "wasm.*"]),
];

/// What else a global can say about itself.
#[rustfmt::skip]
pub(super) const PROPERTIES: &[Row] = &[
    honoured("placement", &["align"]).linked(Linking::Largest),
    honoured("who sees it, and whether its address matters", &["visibility", "unnamed_addr"]).linked(Linking::Strictest),
    honoured("storage", &["thread_local"]).linked(Linking::Agree),
    honoured("placement", &["section", "comdat", "dso_local", "externally_initialized", "prefix", "personality"]),
    hint("ELF on these targets has no use for it", &["dllimport", "dllexport", "code_model", "prefalign"]),
    hint("a setting of a sanitiser", &["no_sanitize_address", "no_sanitize_hwaddress", "sanitize_address_dyninit"]),
    refused("a sanitiser of the back end", &["sanitize_memtag"]),
    refused("lld's partitions", &["partition"]),
    refused("bytes that run before the function", &["prologue"]),
    refused("a garbage collector's tables", &["gc"]),
];

/// Calling conventions, of functions and of calls.
#[rustfmt::skip]
pub(super) const CONVENTIONS: &[Row] = &[
    honoured("the target's own", &["ccc", "fastcc", "coldcc"]),
    refused("ARM's", &["arm_aapcscc", "arm_aapcs_vfpcc"]),
    refused("Swift's, and guaranteed tail calls", &["swiftcc", "swifttailcc", "tailcc"]),
    refused("a run-time library's", &["preserve_mostcc", "preserve_allcc", "cxx_fast_tlscc"]),
    refused("the obsolete APCS", &["arm_apcscc"]),
    refused("it belongs to another target or language", &["*"]),
];

/// The operating systems of a triple.
#[rustfmt::skip]
pub(super) const SYSTEMS: &[Row] = &[
    honoured("ELF with the target's standard ABI", &[
        "linux", "freebsd", "kfreebsd", "dragonfly", "fuchsia", "haiku", "hermit", "hurd", "liteos", "managarm", "rtems",
        "serenity", "solaris", "openbsd", "netbsd",
    ]),
    refused("Apple's ABI and object format", &["darwin", "macos", "ios", "tvos", "watchos", "bridgeos", "driverkit", "xros", "visionos"]),
    refused("the ABI and object format of Windows", &["windows", "win32", "mingw", "cygwin", "uefi"]),
    refused("it belongs to another target", &[
        "aix", "amdhsa", "amdpal", "cheriotrtos", "cuda", "elfiamcu", "emscripten", "lv2", "mesa3d", "nacl", "nvcl", "ps4",
        "ps5", "shadermodel", "vulkan", "wasi", "zos",
    ]),
];

/// The environments and object formats of a triple.
#[rustfmt::skip]
pub(super) const ENVIRONMENTS: &[Row] = &[
    honoured("floats in floating-point registers", HARD_FLOAT).linked(Linking::Agree),
    honoured("floats in core registers", &[
        "eabi", "gnueabi", "gnueabit64", "musleabi", "uclibceabi", "android", "ohos", "gnu", "gnut64", "musl", "llvm", "mlibc",
    ]).linked(Linking::Agree),
    honoured("the object format", &["elf"]),
    refused("another object format", &["macho", "coff", "xcoff", "goff", "wasm", "spirv", "dxcontainer"]),
    refused("Apple's or Microsoft's ABI", &["msvc", "itanium", "cygnus", "coreclr", "macabi", "simulator"]),
    refused("it belongs to another target", &[
        "gnuabi64", "gnuabin32", "gnuf32", "gnuf64", "gnusf", "gnux32", "gnu_ilp32", "muslabi64", "muslabin32", "muslf32",
        "muslsf", "muslx32", "muslwali", "code16", "pauthtest", "mtia", "opencl", "pixel", "vertex", "geometry", "hull",
        "domain", "compute", "library", "raygeneration", "intersection", "anyhit", "closesthit", "miss", "callable", "mesh",
        "amplification", "rootsignature",
    ]),
];

/// The environments whose C convention passes floats in floating-point registers.
pub(crate) const HARD_FLOAT: &[&str] = &["eabihf", "gnueabihf", "gnueabihft64", "musleabihf", "uclibceabihf"];
