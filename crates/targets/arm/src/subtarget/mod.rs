//! What one function may assume about the processor.

mod features;

use tinsmith_ir::support::Support;
use tinsmith_mir::{MachineFunction, Opcode};

use crate::Core;
use crate::isa::Mode;

pub use features::Features;
use features::{
    ALL_FP, ALL_NEON, ARCHITECTURE_FEATURES, CPUS, FEATURES, REFUSED_FEATURES, TUNING_FEATURES, UNUSED_FEATURES,
};

/// Why a subtarget cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum SubtargetError {
    /// The triple names no ARM architecture.
    #[error("unknown ARM architecture '{0}'")]
    UnknownArchitecture(String),
    /// No CPU has this name.
    #[error("unknown CPU '{name}'; did you mean '{nearest}'?")]
    UnknownCpu {
        /// What was asked for.
        name: String,
        /// The known name most like it.
        nearest: &'static str,
    },
    /// The subtarget is real, but there is no code generator for it.
    #[error("{0} is not supported")]
    Unsupported(&'static str),
}

/// A processor's features and the options that go with them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Subtarget {
    /// What it can do. With soft float, no floating-point feature is set.
    pub features: Features,
    /// What its code is tuned for.
    pub core: Core,
    /// Whether the default calling convention passes floating-point values in VFP registers.
    pub hard_float_abi: bool,
    /// Whether an IT block may hold only one instruction.
    pub restrict_it: bool,
    /// Whether code must run at any address.
    pub is_pic: bool,
    /// Whether code and constants are reached from pc.
    pub is_ropi: bool,
    /// Whether variables are reached from r9.
    pub is_rwpi: bool,
    /// Whether a `fastcc` callee removes its arguments from the stack.
    pub guarantees_tail_calls: bool,
    /// Whether the system is Linux, whose kernel helps the run-time library to make any core atomic.
    pub is_linux: bool,
    /// Whether the run-time library is sure to have `__aeabi_memcpy` and its kin.
    pub has_abi_memory_helpers: bool,
}

impl Subtarget {
    /// The subtarget for the architecture field of a triple, a CPU (empty or `generic` for none), and a list of
    /// features such as `+dsp,-fp64` in which later ones win. Unknown features are skipped.
    pub fn new(architecture: &str, cpu: &str, feature_list: &str) -> Result<Self, SubtargetError> {
        let unknown = || SubtargetError::UnknownArchitecture(architecture.into());
        let thumb_version = architecture.strip_prefix("thumb");
        let version = thumb_version.or(architecture.strip_prefix("arm")).ok_or_else(unknown)?;
        if version.starts_with("eb") || version.ends_with("eb") {
            return Err(SubtargetError::Unsupported("big-endian ARM"));
        }
        let mut features = features::architecture(version).ok_or_else(unknown)?;
        if !matches!(cpu, "" | "generic") {
            features = cpu_features(cpu)?;
        }
        if thumb_version.is_some() {
            features |= Features::THUMB_MODE;
        }
        for (enable, (added, removed)) in
            split_features(feature_list).filter_map(|(on, name)| Some((on, feature(name)?)))
        {
            features = if enable { features | added } else { features - removed };
        }
        for &(refused, what) in REFUSED_FEATURES {
            if split_features(feature_list).rfind(|&(_, name)| name == refused).is_some_and(|(is_on, _)| is_on) {
                return Err(SubtargetError::Unsupported(what));
            }
        }
        Ok(Self {
            features: settle(features),
            core: Core::of(cpu, features),
            hard_float_abi: false,
            restrict_it: false,
            is_pic: false,
            is_ropi: false,
            is_rwpi: false,
            guarantees_tail_calls: false,
            is_linux: false,
            has_abi_memory_helpers: true,
        })
    }

    /// The instruction set.
    #[inline]
    pub fn mode(&self) -> Mode {
        match (self.has(Features::A32_MODE), self.has(Features::THUMB2)) {
            (true, _) => Mode::A32,
            (false, true) => Mode::Thumb2,
            (false, false) => Mode::Thumb1,
        }
    }

    /// This subtarget in Thumb or in A32 state.
    pub fn in_state(self, is_thumb: bool) -> Self {
        let mut features = self.features - Features::A32_MODE;
        features.set(Features::THUMB_MODE, is_thumb);
        Self { features: settle(features), ..self }
    }

    /// Whether it has the instruction `opcode` as it is.
    #[inline]
    pub fn has_instruction(&self, opcode: Opcode) -> bool {
        self.has(self.mode().row(opcode).features)
    }

    /// Whether the address of `ldrd` and `strd` must be a multiple of 8, rather than of 4. In Armv6 that depends on
    /// the same switch as unaligned access does.
    pub fn needs_aligned_pairs(&self) -> bool {
        self.has(Features::STRICT_ALIGN) && !self.has(Features::V7)
    }

    /// The subtarget of a function that is being compiled for ARM.
    ///
    /// # Panics
    /// If the function belongs to another target.
    pub fn of(function: &MachineFunction) -> Self {
        *function.subtarget().expect("an ARM pass runs on ARM functions")
    }

    /// Whether it has all of `features`.
    #[inline]
    pub fn has(&self, features: Features) -> bool {
        self.features.contains(features)
    }

    /// Fails unless code can be generated for it.
    pub fn check_supported(&self) -> Result<(), SubtargetError> {
        if self.has(Features::EXECUTE_ONLY) && !self.has(Features::MOVE_WIDE) {
            return Err(SubtargetError::Unsupported("execute-only code without 'movw' and 'movt'"));
        } else if self.has(Features::EXECUTE_ONLY) && (self.is_pic || self.is_ropi || self.is_rwpi) {
            return Err(SubtargetError::Unsupported("position-independent execute-only code"));
        }
        Ok(())
    }

    /// The names of the CPUs.
    pub fn cpu_names() -> impl Iterator<Item = &'static str> {
        CPUS.iter().flat_map(|(names, _)| names.split(' '))
    }

    /// The names of the features that affect the code.
    pub fn feature_names() -> impl Iterator<Item = &'static str> {
        FEATURES.iter().map(|&(name, ..)| name)
    }

    /// The names of all features that are known.
    pub fn all_feature_names() -> impl Iterator<Item = &'static str> {
        let others = [ARCHITECTURE_FEATURES, UNUSED_FEATURES, TUNING_FEATURES].into_iter().flatten().copied();
        Self::feature_names().chain(others).chain(REFUSED_FEATURES.iter().map(|&(name, _)| name))
    }

    /// What is done about the feature `name`, if it is known.
    pub fn feature_support(name: &str) -> Option<Support> {
        if feature(name).is_some() {
            Some(Support::Honoured)
        } else if UNUSED_FEATURES.contains(&name) || TUNING_FEATURES.contains(&name) {
            Some(Support::Hint)
        } else {
            REFUSED_FEATURES.iter().any(|&(refused, _)| refused == name).then_some(Support::Refused)
        }
    }

    /// The members of a feature list that mean nothing on ARM, each with its sign.
    pub fn unknown_features(feature_list: &str) -> impl Iterator<Item = &str> {
        let is_unknown =
            |item: &&str| !item.is_empty() && Self::feature_support(item.trim_start_matches(['+', '-'])).is_none();
        feature_list.split(',').filter(is_unknown)
    }
}

/// Adds the features that follow from others, and takes away those that the instruction set cannot use.
fn settle(mut features: Features) -> Features {
    let is_micro = features.contains(Features::M_PROFILE);
    let is_a32 = !is_micro && !features.contains(Features::THUMB_MODE);
    let has_thumb2 = features.contains(Features::THUMB2);
    features.set(Features::HAS_A32, !is_micro);
    features.set(Features::A32_MODE, is_a32);
    features.set(Features::LEGACY, is_micro || !features.contains(Features::V8));
    features.set(Features::THUMB_MODE, !is_a32);
    features
        .set(Features::EXCLUSIVE, has_thumb2 || features.contains(if is_a32 { Features::V6 } else { Features::V8 }));
    if has_thumb2 {
        features |= Features::MOVE_WIDE;
    }
    if is_a32 {
        features.set(Features::DIVIDE, features.contains(Features::DIVIDE_A32));
    }
    if !is_a32 || features.contains(Features::V5) {
        features -= Features::NO_BX;
    }
    if !features.contains(Features::V8_1M) {
        features -= Features::LOB | Features::PACBTI;
    }
    features -= match features.contains(Features::M_PROFILE) {
        true if features.contains(Features::V8_1M) => Features::NEON,
        true => Features::NEON | Features::MVE,
        false => Features::MVE,
    };
    if !features.contains(Features::V6) {
        features |= Features::STRICT_ALIGN;
    }
    if features.contains(Features::SOFT_FLOAT) || !features.contains(Features::FP_REGS) || !(is_a32 || has_thumb2) {
        features -= ALL_FP;
    }
    if !features.contains(Features::VFP2) {
        features -= ALL_FP - Features::FP_REGS - Features::MVE;
    }
    if !features.contains(Features::NEON) {
        features -= ALL_NEON;
    }
    if !features.contains(Features::FULL_FP16 | Features::FPV5) {
        features -= Features::FULL_FP16 | Features::FP16_FML | Features::MVE_FP;
    }
    if !features.contains(Features::MVE) {
        features -= Features::MVE_FP;
    }
    features
}

fn cpu_features(cpu: &str) -> Result<Features, SubtargetError> {
    let found = CPUS.iter().find(|(names, _)| names.split(' ').any(|name| name == cpu));
    found.map(|&(_, features)| features).ok_or_else(|| {
        let nearest = Subtarget::cpu_names().min_by_key(|name| strsim::damerau_levenshtein(name, cpu));
        SubtargetError::UnknownCpu { name: cpu.into(), nearest: nearest.unwrap_or("generic") }
    })
}

/// Each member of a feature list: whether it is switched on, and its name.
fn split_features(list: &str) -> impl DoubleEndedIterator<Item = (bool, &str)> {
    let items = list.split(',').filter(|item| !item.is_empty());
    items.map(|item| (!item.starts_with('-'), item.trim_start_matches(['+', '-'])))
}

/// What enabling the named feature adds, and what disabling it removes.
fn feature(name: &str) -> Option<(Features, Features)> {
    match name.strip_prefix("arm") {
        Some(version) => Some((features::architecture(version)?, Features::empty())),
        None => FEATURES.iter().find(|row| row.0 == name).map(|&(_, added, removed)| (added, removed)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cpu_gives_the_fpu_and_later_features_win() {
        assert!(!Subtarget::new("thumbv7em", "", "").unwrap().has(Features::VFP2));
        let m4 = Subtarget::new("thumb", "cortex-m4", "+vfp4d16sp,-fp-armv8d16sp,-fp64,-vfp2,-vfp4").unwrap();
        assert!(m4.has(Features::VFP4 | Features::DSP) && !m4.has(Features::FP64));
        assert!(!Subtarget::new("thumb", "cortex-m7", "+vfp4,-fpregs").unwrap().has(Features::VFP2));
        assert!(!Subtarget::new("thumb", "cortex-m7", "+soft-float").unwrap().has(Features::FP_REGS));
    }

    #[test]
    fn mistakes_and_missing_profiles_are_explained() {
        let error = Subtarget::new("thumb", "cortex-n4", "").unwrap_err();
        assert_eq!(error.to_string(), "unknown CPU 'cortex-n4'; did you mean 'cortex-m4'?");
        let modes = ["thumbv6m", "armv7m", "armv7", "thumbv7"].map(|name| Subtarget::new(name, "", "").unwrap().mode());
        assert_eq!(modes, [Mode::Thumb1, Mode::Thumb2, Mode::A32, Mode::Thumb2]);
        assert_eq!(Subtarget::new("armebv7", "", "").unwrap_err().to_string(), "big-endian ARM is not supported");
        assert_eq!(Subtarget::unknown_features("+dsp,-foo,+armv7e-m,-sha2").collect::<Vec<_>>(), ["-foo"]);
    }
}
