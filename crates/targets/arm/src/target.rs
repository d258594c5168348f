//! ARM as the module driver sees it.

use std::any::Any;
use std::sync::Arc;

use tinsmith_codegen::{
    DataField, EmittedFunction, FloatAbi, Machine, MachineUnit, Options, Placement, RelocationModel, Symbols, Target,
    TargetInfo, Triple,
};
use tinsmith_ir::model::Effects;
use tinsmith_ir::support::{Support, Topic};
use tinsmith_ir::{Attr, ConstantKind, Diagnostic, Function, Module};
use tinsmith_mc::{self as mc, Endianness, Object, RelocKind, SectionSpec, elf};
use tinsmith_mir::{AsmArgument, MachineTarget, Operand};
use tinsmith_pass::Pipeline;

use crate::emit::{self, relocations};
use crate::{ArmDialect, Features, Subtarget, SubtargetError, assembler, pipeline, protection};

/// The ARM target, for [`TargetMachine::new`](tinsmith_codegen::TargetMachine::new).
pub static TARGET: TargetInfo = TargetInfo {
    architectures: &[("arm", "ARM"), ("thumb", "Thumb")],
    flags: &[
        ("arm-restrict-it", "Put at most one instruction in an IT block"),
        ("enable-machine-outliner", "With '=never', do not share code between optsize functions"),
    ],
    accepts: |architecture| {
        architecture.starts_with("thumb") || architecture.starts_with("arm") && !architecture.starts_with("arm64")
    },
    cpus: || Subtarget::cpu_names().collect(),
    features: || Subtarget::feature_names().collect(),
    unknown_features: |list| Subtarget::unknown_features(list).collect(),
    create: |triple, options| Ok(Box::new(Arm::new(triple, options).map_err(|error| error.to_string())?)),
};

/// What the shared table refuses for want of a target, and ARM does.
#[rustfmt::skip]
const CLAIMS: [(Topic, &[&str]); 4] = [
    (Topic::Attribute, &[
        "nest", "swiftself", "swifterror", "stackrealign", "alignstack", "probe-stack", "interrupt", "save-fp",
        "cmse_nonsecure_entry", "cmse_nonsecure_call", protection::MARKS, protection::SIGNS,
    ]),
    (Topic::Convention, &[
        "arm_aapcscc", "arm_aapcs_vfpcc", "swiftcc", "swifttailcc", "tailcc", "preserve_mostcc", "preserve_allcc",
        "cxx_fast_tlscc",
    ]),
    (Topic::ModuleFlag, &["override-stack-alignment", protection::MARKS, protection::SIGNS]),
    (Topic::Option, &["relocation-model", "tailcallopt", "exception-model"]),
];

struct Arm {
    architecture: String,
    /// Whether exceptions are to be unwound by `.eh_frame`, which is never written.
    wants_dwarf_exceptions: bool,
    is_openbsd: bool,
    options: Options,
    /// What the triple and the options give, without any function's attributes.
    file_subtarget: Subtarget,
}

impl Arm {
    fn new(triple: &Triple, options: &Options) -> Result<Self, SubtargetError> {
        let is_netbsd = triple.names_any(&["netbsd"]);
        if is_netbsd && !triple.names_any(&["eabi", "eabihf", "gnueabi", "gnueabihf"]) {
            return Err(SubtargetError::Unsupported("the APCS, which NetBSD uses unless the triple says 'eabi',"));
        }
        let file_subtarget = Subtarget {
            hard_float_abi: options.float_abi.map_or(triple.is_hard_float(), |abi| abi == FloatAbi::Hard),
            restrict_it: options.target_flag("arm-restrict-it").is_some_and(|value| !matches!(value, "false" | "0")),
            is_linux: triple.names_any(&["linux"]),
            has_abi_memory_helpers: match options.target_flag("meabi").unwrap_or("default") {
                "default" => triple.names_any(&["eabi", "eabihf", "android"]),
                version => version != "gnu",
            },
            is_pic: options.relocation_model == RelocationModel::Pic,
            is_ropi: options.relocation_model.is_ropi(),
            is_rwpi: options.relocation_model.is_rwpi(),
            guarantees_tail_calls: options.guarantees_tail_calls,
            ..Subtarget::new(&triple.architecture, &options.cpu, &options.features_with(""))?
        };
        let wants_dwarf_exceptions = options
            .target_flag("exception-model")
            .filter(|model| *model != "default")
            .map_or(is_netbsd, |model| model == "dwarf");
        Ok(Self {
            architecture: triple.architecture.clone(),
            wants_dwarf_exceptions,
            is_openbsd: triple.names_any(&["openbsd"]),
            options: options.clone(),
            file_subtarget,
        })
    }

    /// What `function` needs of a run-time library that works in another way than ours do.
    fn lack(&self, module: &Module, function: &Function) -> Option<&'static str> {
        let personality = function.personality.as_ref().map(|routine| match routine.kind {
            ConstantKind::Global(id) => &*module[id].name,
            _ => "",
        });
        let is_protected = [Attr::Ssp, Attr::SspStrong, Attr::SspReq].iter().any(|&attr| function.attributes.has(attr));
        match personality {
            Some(_) if self.wants_dwarf_exceptions => Some("exception handling by DWARF tables"),
            Some(name) if name.ends_with("_sj0") || name.ends_with("_seh0") => {
                Some("exception handling by setjmp or SEH")
            }
            _ => (self.is_openbsd && is_protected).then_some("stack protector of OpenBSD"),
        }
    }

    fn function_subtarget(&self, cpu: &str, features: &str) -> Result<Subtarget, SubtargetError> {
        let cpu = if cpu.is_empty() { &self.options.cpu } else { cpu };
        let Subtarget { mut features, core, .. } =
            Subtarget::new(&self.architecture, cpu, &self.options.features_with(features))?;
        if self.file_subtarget.is_rwpi {
            features |= Features::RESERVE_R9;
        }
        let subtarget = Subtarget { features, core, ..self.file_subtarget };
        subtarget.check_supported()?;
        Ok(subtarget)
    }
}

impl Target for Arm {
    fn data_layout(&self) -> &str {
        "e-m:e-p:32:32-Fi8-i64:64-v128:64:128-a:0:32-n32-S64"
    }

    fn intrinsic_effects(&self, name: &str) -> Option<Effects> {
        crate::intrinsics::TABLE.effects(name)
    }

    fn format(&self) -> mc::Format {
        mc::Format {
            machine: elf::EM_ARM,
            flags: elf::EF_ARM_EABI_VER5,
            is_64: false,
            endian: Endianness::Little,
            has_addends: false,
            type_prefix: '%',
        }
    }

    fn subtarget(&self, cpu: &str, features: &str) -> Result<Arc<dyn MachineTarget>, String> {
        Ok(Arc::new(self.function_subtarget(cpu, features).map_err(|error| error.to_string())?))
    }

    fn support(&self, topic: Topic, name: &str) -> Option<Support> {
        match topic {
            Topic::Feature => Subtarget::feature_support(name),
            // clang adds this to `-mbranch-protection=standard`, though only AArch64 has such a stack.
            Topic::Attribute | Topic::ModuleFlag if name == "guarded-control-stack" => Some(Support::Hint),
            _ => CLAIMS
                .iter()
                .any(|(claimed, names)| *claimed == topic && names.contains(&name))
                .then_some(Support::Honoured),
        }
    }

    fn features(&self) -> Vec<&'static str> {
        Subtarget::all_feature_names().collect()
    }

    fn unknown_features<'a>(&self, list: &'a str) -> Vec<&'a str> {
        Subtarget::unknown_features(list).collect()
    }

    fn code_section_flags(&self, subtarget: &dyn MachineTarget) -> elf::SectionFlags {
        let is_pure =
            (subtarget as &dyn Any).downcast_ref().is_some_and(|it: &Subtarget| it.has(Features::EXECUTE_ONLY));
        if is_pure { SectionSpec::PURE_CODE } else { elf::SectionFlags(0) }
    }

    fn prepare(&self, module: &mut Module) -> Result<(), Diagnostic> {
        if let Some(bytes) =
            module.int_flag("override-stack-alignment").filter(|&bytes| bytes != crate::frame::STACK_ALIGN.into())
        {
            return Err(Diagnostic::new(
                format!("unsupported stack alignment of {bytes} bytes; the AAPCS has 8"),
                None,
            ));
        }
        protection::apply_module_flags(module);
        for id in module.defined_functions().filter(|&id| module[id].is_emitted()) {
            if let Some(lack) = self.lack(module, module.function(id)) {
                return Err(module.error_in(
                    id,
                    None,
                    format!("in function '{}': unsupported {lack}", module[id].name),
                ));
            }
        }
        Ok(())
    }

    fn pipeline(&self, options: &Options) -> Pipeline<Machine> {
        pipeline::build(options)
    }

    fn emit(
        &self,
        unit: &MachineUnit<'_>,
        symbols: &Symbols<'_>,
        listing: bool,
    ) -> Result<EmittedFunction, Diagnostic> {
        emit::function(unit, symbols, listing)
    }

    fn records_signatures(&self) -> bool {
        true
    }

    fn most_standard_argument_words(&self) -> Option<u32> {
        Some(4)
    }

    fn static_base(&self) -> Option<(u16, &'static RelocKind)> {
        self.file_subtarget.is_rwpi.then_some((9, &relocations::STATIC_BASE))
    }

    fn dwarf(&self) -> Option<tinsmith_codegen::dwarf::DwarfTarget> {
        Some(emit::DWARF)
    }

    fn data_relocation(&self, field: DataField) -> Option<&'static RelocKind> {
        match field {
            DataField::Address(1) => Some(&relocations::ABS8),
            DataField::Address(2) => Some(&relocations::ABS16),
            DataField::Address(4) => Some(&relocations::ABS32),
            DataField::Address(_) => None,
            DataField::Constructor => Some(&relocations::TARGET1),
        }
    }

    fn dialect(&self, subtarget: Option<&dyn MachineTarget>) -> Option<Box<dyn mc::asm::Dialect>> {
        let own = subtarget.and_then(|subtarget| (subtarget as &dyn Any).downcast_ref().copied());
        Some(Box::new(ArmDialect::new(own.unwrap_or(self.file_subtarget), own.is_some())))
    }

    fn spell_operand(
        &self,
        argument: &AsmArgument,
        operands: &[Operand],
        constant: Option<String>,
        modifier: &str,
    ) -> Option<String> {
        assembler::spell_operand(argument, operands, constant, modifier)
    }

    fn describe_function(
        &self,
        object: &mut Object,
        place: Placement,
        records: Box<dyn Any + Send>,
    ) -> Result<(), mc::Error> {
        records.downcast::<emit::Unwind>().map_or(Ok(()), |unwind| unwind.add_to(object, place))
    }

    fn describe_module(&self, object: &mut Object, module: &Module) -> Result<(), mc::Error> {
        emit::build_attributes(object, module, &self.file_subtarget, &self.options)
    }
}
