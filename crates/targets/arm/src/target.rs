//! ARM as the module driver sees it.

use std::any::Any;
use std::sync::Arc;

use target_lexicon::Environment;
use tinsmith_codegen::{
    DataField, EmittedFunction, FloatAbi, Machine, MachineUnit, Options, Placement, RelocationModel, Symbols, Target,
    TargetInfo, Triple,
};
use tinsmith_ir::{Diagnostic, Module};
use tinsmith_mc::{self as mc, Endianness, Object, RelocKind, elf};
use tinsmith_mir::{AsmArgument, MachineTarget, Operand};
use tinsmith_pass::Pipeline;

use crate::emit::{self, relocations};
use crate::{ArmDialect, Subtarget, SubtargetError, assembler, pipeline};

/// The ARM target, for [`TargetMachine::new`](tinsmith_codegen::TargetMachine::new).
pub static TARGET: TargetInfo = TargetInfo {
    architectures: &[("arm", "ARM"), ("thumb", "Thumb")],
    flags: &[
        ("arm-restrict-it", "Put at most one instruction in an IT block"),
        ("enable-machine-outliner", "With '=never', do not share code between minsize functions"),
    ],
    accepts: |architecture| {
        architecture.starts_with("thumb") || architecture.starts_with("arm") && !architecture.starts_with("arm64")
    },
    cpus: || Subtarget::cpu_names().collect(),
    features: || Subtarget::feature_names().collect(),
    unknown_features: |list| Subtarget::unknown_features(list).collect(),
    create: |triple, options| Ok(Box::new(Arm::new(triple, options).map_err(|error| error.to_string())?)),
};

struct Arm {
    architecture: String,
    options: Options,
    /// What the triple and the options give, without any function's attributes.
    file_subtarget: Subtarget,
}

impl Arm {
    fn new(triple: &Triple, options: &Options) -> Result<Self, SubtargetError> {
        let is_hard =
            matches!(triple.environment(), Environment::Eabihf | Environment::Gnueabihf | Environment::Musleabihf);
        let file_subtarget = Subtarget {
            hard_float_abi: options.float_abi.map_or(is_hard, |abi| abi == FloatAbi::Hard),
            restrict_it: options.target_flag("arm-restrict-it").is_some_and(|value| !matches!(value, "false" | "0")),
            is_linux: triple.to_string().contains("-linux"),
            has_abi_memory_helpers: match options.target_flag("meabi").unwrap_or("default") {
                "default" => {
                    matches!(triple.environment(), Environment::Eabi | Environment::Eabihf | Environment::Androideabi)
                }
                version => version != "gnu",
            },
            is_pic: options.relocation_model == RelocationModel::Pic,
            ..Subtarget::new(&triple.architecture, &options.cpu, &options.features)?
        };
        Ok(Self { architecture: triple.architecture.clone(), options: options.clone(), file_subtarget })
    }

    fn function_subtarget(&self, cpu: &str, features: &str) -> Result<Subtarget, SubtargetError> {
        let cpu = if cpu.is_empty() { &self.options.cpu } else { cpu };
        let features =
            Subtarget::new(&self.architecture, cpu, &[features, ",", &self.options.features].concat())?.features;
        let subtarget = Subtarget { features, ..self.file_subtarget };
        subtarget.check_supported()?;
        Ok(subtarget)
    }
}

impl Target for Arm {
    fn data_layout(&self) -> &str {
        "e-m:e-p:32:32-Fi8-i64:64-v128:64:128-a:0:32-n32-S64"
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
