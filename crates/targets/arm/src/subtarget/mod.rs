//! What one function may assume about the processor.

mod features;

use tinsmith_mir::MachineFunction;

pub use features::Features;
use features::{ALL_FP, CPUS, FEATURES, IGNORED_FEATURES};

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
    #[error("{0} is not supported; Tinsmith generates static, little-endian Thumb-2 code (Cortex-M3 and later)")]
    Unsupported(&'static str),
}

/// A processor's features and the options that go with them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Subtarget {
    /// What it can do. With soft float, no floating-point feature is set.
    pub features: Features,
    /// Whether the default calling convention passes floating-point values in VFP registers.
    pub hard_float_abi: bool,
    /// Whether an IT block may hold only one instruction.
    pub restrict_it: bool,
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
        if features.contains(Features::SOFT_FLOAT) || !features.contains(Features::FP_REGS) {
            features -= ALL_FP;
        }
        if !features.contains(Features::VFP2) {
            features -= ALL_FP - Features::FP_REGS;
        }
        Ok(Self { features, hard_float_abi: false, restrict_it: false })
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
        let missing = if !self.features.intersects(Features::THUMB_MODE | Features::M_PROFILE) {
            "the A32 instruction set"
        } else if !self.has(Features::THUMB2) {
            "the Thumb-1 instruction set"
        } else if self.has(Features::EXECUTE_ONLY) {
            "execute-only code"
        } else {
            return Ok(());
        };
        Err(SubtargetError::Unsupported(missing))
    }

    /// The names of the CPUs.
    pub fn cpu_names() -> impl Iterator<Item = &'static str> {
        CPUS.iter().flat_map(|(names, _)| names.split(' '))
    }

    /// The names of the features that affect the code.
    pub fn feature_names() -> impl Iterator<Item = &'static str> {
        FEATURES.iter().map(|&(name, ..)| name)
    }

    /// The members of a feature list that mean nothing on ARM.
    pub fn unknown_features(feature_list: &str) -> impl Iterator<Item = &str> {
        let is_ignored = |name: &str| IGNORED_FEATURES.split(' ').any(|ignored| ignored == name);
        split_features(feature_list)
            .map(|(_, name)| name)
            .filter(move |name| feature(name).is_none() && !is_ignored(name))
    }
}

fn cpu_features(cpu: &str) -> Result<Features, SubtargetError> {
    let found = CPUS.iter().find(|(names, _)| names.split(' ').any(|name| name == cpu));
    found.map(|&(_, features)| features).ok_or_else(|| {
        let nearest = Subtarget::cpu_names().min_by_key(|name| strsim::damerau_levenshtein(name, cpu));
        SubtargetError::UnknownCpu { name: cpu.into(), nearest: nearest.unwrap_or("generic") }
    })
}

/// Each member of a feature list: whether it is switched on, and its name.
fn split_features(list: &str) -> impl Iterator<Item = (bool, &str)> {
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
        let error = Subtarget::new("thumbv6m", "", "").unwrap().check_supported().unwrap_err();
        assert!(error.to_string().starts_with("the Thumb-1 instruction set is not supported"));
        assert!(Subtarget::new("armv7m", "", "").unwrap().check_supported().is_ok());
        assert_eq!(Subtarget::unknown_features("+dsp,-foo,+armv7e-m,-sha2").collect::<Vec<_>>(), ["foo"]);
    }
}
