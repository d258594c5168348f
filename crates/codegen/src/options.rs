//! What the user asks of code generation.

use std::path::PathBuf;

/// How floating-point values are passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatAbi {
    /// In integer registers.
    Soft,
    /// In floating-point registers.
    Hard,
}

/// Where the code may be loaded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum RelocationModel {
    /// `Pic` for a module that has a PIC or a PIE level, and otherwise `Static`.
    #[default]
    OfModule,
    /// At the address it was linked for.
    Static,
    /// Anywhere.
    Pic,
    /// Code and constants anywhere, but variables at the address they were linked for.
    Ropi,
    /// Variables anywhere, at a distance from a register that the loader sets.
    Rwpi,
    /// Both of those, each on its own.
    RopiRwpi,
}

impl RelocationModel {
    /// Reads the value of `-relocation-model`.
    pub fn from_name(name: &str) -> Option<Self> {
        match name {
            "static" | "dynamic-no-pic" => Some(Self::Static),
            "pic" => Some(Self::Pic),
            "ropi" => Some(Self::Ropi),
            "rwpi" => Some(Self::Rwpi),
            "ropi-rwpi" => Some(Self::RopiRwpi),
            _ => None,
        }
    }

    /// Whether code and constants may be moved, without a loader that relocates.
    pub fn is_ropi(self) -> bool {
        matches!(self, Self::Ropi | Self::RopiRwpi)
    }

    /// Whether variables may be moved, without a loader that relocates.
    pub fn is_rwpi(self) -> bool {
        matches!(self, Self::Rwpi | Self::RopiRwpi)
    }
}

/// Which functions keep a frame pointer even if they need none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FramePointer {
    /// No function.
    #[default]
    None,
    /// No function, but none uses its register for anything else.
    Reserved,
    /// Functions that make calls. The others leave its register alone.
    NonLeaf,
    /// Functions that make calls. The others may use its register.
    NonLeafNoReserve,
    /// Every function.
    All,
}

impl FramePointer {
    /// Reads the value of `-frame-pointer` or of the `"frame-pointer"` attribute.
    pub fn from_name(name: &str) -> Option<Self> {
        match name {
            "none" => Some(Self::None),
            "reserved" => Some(Self::Reserved),
            "non-leaf" => Some(Self::NonLeaf),
            "non-leaf-no-reserve" => Some(Self::NonLeafNoReserve),
            "all" => Some(Self::All),
            _ => None,
        }
    }

    /// Whether a function keeps a frame pointer, given whether it makes calls.
    pub fn is_kept(self, makes_calls: impl FnOnce() -> bool) -> bool {
        match self {
            Self::None | Self::Reserved => false,
            Self::NonLeaf | Self::NonLeafNoReserve => makes_calls(),
            Self::All => true,
        }
    }
}

/// The options of a [`TargetMachine`](crate::TargetMachine).
#[derive(Clone, Debug)]
pub struct Options {
    /// 0 to 3. At 0 the pipeline leaves out the passes that only improve the code.
    pub opt_level: u8,
    /// Whether functions are compiled as if they had `optdebug`, which is what `-Og` adds to level 1.
    pub optimizes_for_debugging: bool,
    /// The CPU of functions that name none, and of the file's attributes. Empty for the triple's own.
    pub cpu: String,
    /// Features such as `+dsp,-fp64`, which override those of functions.
    pub features: String,
    /// Features of the file's attributes, of its top-level assembly, and of functions that name none.
    pub default_features: String,
    /// `None` follows the triple.
    pub float_abi: Option<FloatAbi>,
    /// Where the code may be loaded.
    pub relocation_model: RelocationModel,
    /// For functions without a `"frame-pointer"` attribute.
    pub frame_pointer: FramePointer,
    /// Whether each function gets a section of its own.
    pub function_sections: bool,
    /// Whether each variable gets a section of its own.
    pub data_sections: bool,
    /// Whether small internal variables that `optsize` code uses together may share a section all the same.
    pub merge_variables: bool,
    /// Whether such a section is named after its symbol, rather than being one of many called `.text` or the like.
    pub unique_section_names: bool,
    /// Whether hot and cold functions go into `.text.hot.` and `.text.unlikely.`, above level 0.
    pub sections_by_heat: bool,
    /// Whether each symbol that names its section gets one of its own, of that name.
    pub separate_named_sections: bool,
    /// Whether a variable that starts as zero goes into `.bss`, rather than `.data`.
    pub zeros_in_bss: bool,
    /// Where `.include` and `.incbin` look, after the working directory.
    pub include_paths: Vec<PathBuf>,
    /// Whether the size of each frame is recorded in `.stack_sizes`.
    pub stack_size_section: bool,
    /// Whether assembly text says what the machine model gives for each block.
    pub prints_cycles: bool,
    /// Whether `fastcc` is `tailcc`, so that its tail calls are guaranteed.
    pub guarantees_tail_calls: bool,
    /// Whether thread-local variables are to be emulated, which is not supported. `None` follows the triple.
    pub emulates_tls: Option<bool>,
    /// Whether `unreachable` becomes a trap.
    pub trap_unreachable: bool,
    /// Whether no thread or interrupt shares memory with the code, so that ARM needs no atomic instructions.
    pub is_single_threaded: bool,
    /// Whether each function's IR is verified before it is compiled.
    pub verify_input: bool,
    /// Whether the register allocation is proved right, and machine IR verified before emission.
    pub verify_machine_code: bool,
    /// Options from [`TargetInfo::flags`](crate::TargetInfo::flags), each with its value or an empty string.
    pub target_flags: Vec<(String, String)>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            opt_level: 2,
            optimizes_for_debugging: false,
            cpu: String::new(),
            features: String::new(),
            default_features: String::new(),
            float_abi: None,
            relocation_model: RelocationModel::default(),
            frame_pointer: FramePointer::default(),
            function_sections: false,
            data_sections: false,
            merge_variables: true,
            unique_section_names: true,
            sections_by_heat: true,
            prints_cycles: false,
            separate_named_sections: false,
            zeros_in_bss: true,
            include_paths: Vec::new(),
            stack_size_section: false,
            guarantees_tail_calls: false,
            emulates_tls: None,
            trap_unreachable: false,
            is_single_threaded: false,
            verify_input: true,
            verify_machine_code: false,
            target_flags: Vec::new(),
        }
    }
}

impl Options {
    /// The features of a function that names `own`, or with an empty string those of the file. A later one wins.
    pub fn features_with(&self, own: &str) -> String {
        [if own.is_empty() { &self.default_features } else { own }, &self.features].join(",")
    }

    /// The last value given for a target's own option.
    pub fn target_flag(&self, name: &str) -> Option<&str> {
        self.target_flags.iter().rfind(|(flag, _)| flag == name).map(|(_, value)| value.as_str())
    }
}
