//! BPF as the module driver sees it.

use std::sync::Arc;

use tinsmith_codegen::dwarf::DwarfTarget;
use tinsmith_codegen::{
    Advice, DataField, EmittedFunction, Machine, MachineUnit, Options, PlacedFunction, Review, Symbols, Target,
    TargetInfo,
};
use tinsmith_ir::support::{Support, Topic};
use tinsmith_ir::{Diagnostic, Module};
use tinsmith_mc::{self as mc, Endianness, Object, RelocKind, elf};
use tinsmith_mir::{AsmArgument, MachineTarget, Operand};
use tinsmith_pass::Pipeline;
use tinsmith_pass::ir::PipelineBuilder;

use crate::subtarget::{CPUS, FEATURES};
use crate::{Subtarget, assembler, btf, emit, loading, passes, pipeline, verifier};

/// The BPF target, for [`TargetMachine::new`](tinsmith_codegen::TargetMachine::new).
pub static TARGET: TargetInfo = TargetInfo {
    architectures: &[("bpf", "BPF (host endian)"), ("bpfeb", "BPF (big endian)"), ("bpfel", "BPF (little endian)")],
    flags: &[
        ("bpf-stack-size", "The most bytes of stack that a chain of calls may use (default 512)"),
        ("bpf-verify", "Warn of each program that the kernel's verifier would reject; with =error, fail"),
        ("bpf-disable-trap-unreachable", "Do not call __bpf_trap for 'unreachable'"),
        ("bpf-externs-in-ksyms", "Take externs without a section to be the kernel's, as bpf-linker does"),
        ("bpf-expand-memcpy-in-order", "Accepted: copies are always expanded in order"),
        ("bpf-min-jump-table-entries", "Accepted: switches never become jump tables"),
        ("disable-bpf-peephole", "Do not remove redundant moves after allocation"),
        ("disable-storeimm", "Store constants through a register, even on v4"),
    ],
    accepts: |architecture| endianness(architecture).is_some(),
    cpus: || CPUS.to_vec(),
    features: || FEATURES.to_vec(),
    unknown_features: |list| {
        list.split(',')
            .filter(|each| !each.is_empty() && !FEATURES.contains(&each.trim_start_matches(['+', '-'])))
            .collect()
    },
    create: |triple, options| {
        let endian = endianness(&triple.architecture).ok_or("not a BPF triple")?;
        Ok(Box::new(Bpf(Arc::new(Subtarget::new(endian, options)?))))
    },
};

fn endianness(architecture: &str) -> Option<Endianness> {
    match architecture {
        "bpf" => Some(Endianness::default()),
        "bpfel" | "bpf_le" => Some(Endianness::Little),
        "bpfeb" | "bpf_be" => Some(Endianness::Big),
        _ => None,
    }
}

/// What the kernel's verifier and JIT compiler decide, whatever the IR asks. It is often compiled for the host.
#[rustfmt::skip]
const HINTS: [(Topic, &[&str]); 5] = [
    (Topic::Attribute, &[
        "target-cpu", "target-features", "frame-pointer", "uwtable", "ssp", "sspstrong", "sspreq", "probe-stack",
        "stackrealign", "branch-target-enforcement", "sign-return-address", "branch-protection-pauth-lr",
        "guarded-control-stack", "fn_ret_thunk_extern", "zero-call-used-regs", "backchain", "packed-stack",
    ]),
    (Topic::ModuleFlag, &[
        "override-stack-alignment", "branch-target-enforcement", "sign-return-address", "branch-protection-pauth-lr",
        "guarded-control-stack", "cf-protection-branch", "cf-protection-return", "function_return_thunk_extern",
        "indirect_branch_cs_prefix", "stack-protector-guard-reg", "target-abi", "riscv-isa", "PIC Level", "PIE Level",
    ]),
    (Topic::NamedMetadata, &["llvm.ident", "llvm.commandline", "llvm.dependent-libraries", "llvm.linker.options"]),
    (Topic::Convention, &["preserve_mostcc", "preserve_allcc"]),
    (Topic::Option, &["bpf-expand-memcpy-in-order", "bpf-min-jump-table-entries"]),
];

struct Bpf(Arc<Subtarget>);

impl Target for Bpf {
    fn data_layout(&self) -> &str {
        match self.0.endian {
            Endianness::Little => "e-m:e-p:64:64-i64:64-i128:128-n32:64-S128",
            Endianness::Big => "E-m:e-p:64:64-i64:64-i128:128-n32:64-S128",
        }
    }

    /// libbpf prints a message about each section that it does not know.
    /// Loaders take any section of code but `.text` for a program.
    fn allows_sections_by_heat(&self) -> bool {
        false
    }

    fn has_linker_notes(&self) -> bool {
        false
    }

    fn has_numbered_labels(&self) -> bool {
        self.0.capabilities().numbered_labels
    }

    fn format(&self) -> mc::Format {
        mc::Format {
            machine: elf::EM_BPF,
            flags: elf::FileFlags(0),
            is_64: true,
            endian: self.0.endian,
            has_addends: false,
            type_prefix: '@',
        }
    }

    fn subtarget(&self, _cpu: &str, _features: &str) -> Result<Arc<dyn MachineTarget>, String> {
        Ok(self.0.clone())
    }

    fn support(&self, topic: Topic, name: &str) -> Option<Support> {
        match topic {
            Topic::Feature => FEATURES.contains(&name).then_some(Support::Honoured),
            Topic::Attribute if matches!(name, "btf_ama" | "btf_type_id") => Some(Support::Honoured),
            // With `-march=bpf` the rest of the triple is the host's.
            Topic::System | Topic::Environment => Some(Support::Hint),
            _ => HINTS.iter().any(|(hinted, names)| *hinted == topic && names.contains(&name)).then_some(Support::Hint),
        }
    }

    fn features(&self) -> Vec<&'static str> {
        FEATURES.to_vec()
    }

    fn has_runtime_library(&self) -> bool {
        false
    }

    fn pipeline(&self, options: &Options) -> Pipeline<Machine> {
        pipeline::build(options)
    }

    fn register_passes(&self, builder: &mut PipelineBuilder) {
        passes::register(builder);
    }

    fn prepare(&self, module: &mut Module) -> Result<(), Diagnostic> {
        if self.0.externs_in_ksyms {
            loading::move_externs_to_kernel(module);
        }
        passes::prepare(module)
    }

    fn emit(
        &self,
        unit: &MachineUnit<'_>,
        symbols: &Symbols<'_>,
        listing: bool,
    ) -> Result<EmittedFunction, Diagnostic> {
        emit::function(unit, symbols, listing)
    }

    fn data_relocation(&self, field: DataField) -> Option<&'static RelocKind> {
        assembler::data_relocation(if let DataField::Address(bytes) = field { bytes } else { 8 })
    }

    fn dwarf(&self) -> Option<DwarfTarget> {
        Some(DwarfTarget {
            register: |register| register.0.into(),
            call_frames: None,
            thread_offset: None,
            relocates_offsets: !self.0.dwarfris,
            // The tools that want `dwarfris` make BTF out of DWARF.
            prunes_types: !self.0.dwarfris,
        })
    }

    fn dialect(&self, _: Option<&dyn MachineTarget>) -> Option<Box<dyn mc::asm::Dialect>> {
        Some(Box::new(assembler::PseudoC(self.0.endian)))
    }

    fn spell_operand(
        &self,
        argument: &AsmArgument,
        operands: &[Operand],
        constant: Option<String>,
        modifier: &str,
    ) -> Option<String> {
        let register = || Some(operands.first()?.physical()?.0);
        match constant {
            _ if !modifier.is_empty() => None,
            Some(constant) => Some(constant),
            None if argument.is_memory => Some(format!("(r{} + 0)", register()?)),
            None => Some(format!("{}{}", if argument.register_bits == 32 { 'w' } else { 'r' }, register()?)),
        }
    }

    fn check_object(&self, review: Review<'_>) -> Result<Option<Advice>, Diagnostic> {
        Ok(verifier::check(&self.0, review)?.map(|reversals| Box::new(reversals) as Advice))
    }

    fn describe_functions(
        &self,
        object: &mut Object,
        module: &Module,
        functions: Vec<PlacedFunction>,
    ) -> Result<(), Diagnostic> {
        btf::describe(object, module, functions)
    }
}
