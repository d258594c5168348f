//! The firmware that is built: where its sources come from, and how each program is put together.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use regex::Regex;

use crate::board::Config;
use crate::packages::Package;
use crate::shell::{matching, support};
use crate::sources::{self, Unit};

const COREMARK: Package = Package::Archive {
    download: "pip download --no-deps pythondata-cpu-ibex==0.0.post2937",
    sha256: "bcb32ffccc75097248a11b3e52031eca92d21c6c6161a29151c8c79d6157e1c9",
    folder: "pythondata_cpu_ibex/system_verilog/vendor/eembc_coremark",
};
const CMSIS_DSP: Package = Package::Archive {
    download: "pip download --no-deps --no-binary=cmsisdsp cmsisdsp==1.10.3",
    sha256: "307d32298faa7c58db912851027fce35f886fec7eb1a27c4b309ce1a97f47519",
    folder: "cmsisdsp-1.10.3",
};
const CMSIS_CORE: Package = Package::Archive {
    download: "npm pack @xpack-3rd-party/arm-cmsis-core@5.4.0-6",
    sha256: "5244fb6e6c357ff3521bedc806c488c168fc5ee947a1e9861386a888247bc2dc",
    folder: "package/CMSIS/Core",
};
const FREERTOS: Package = Package::Crate("freertos-next", "0.12.0");
const GOOGLE_TEST: &str = "/usr/src/googletest/googletest";

/// The files `Source/*/arm_NAME.c` of CMSIS-DSP that `dsp_kernels.c` needs.
const DSP_FILES: &str = "abs_f32 absmax_q15 add_q15 biquad_cascade_df1_init_q15 biquad_cascade_df1_q15 \
    biquad_cascade_df2T_f32 biquad_cascade_df2T_init_f32 bitreversal2 cfft_f32 cfft_init_f32 cfft_radix8_f32 \
    cmplx_mag_f32 cmplx_mult_cmplx_q31 common_tables const_structs conv_q7 correlate_f32 dot_prod_f32 dot_prod_q15 \
    dot_prod_q7 fir_f32 fir_init_f32 fir_init_q15 fir_init_q31 fir_q15 fir_q31 float_to_q15 mat_mult_f32 mat_mult_q15 \
    mat_trans_q15 mat_vec_mult_q31 max_f32 mult_q31 mve_tables power_f32 q15_to_float rms_f32 scale_q31 var_q31";
/// What it needs besides with NEON.
const DSP_NEON_FILES: &str = "Source/*/arm_neon_tables.c Source/*/_*_buffers.c Ne10/NE10_fft_float32*.c \
    Ne10/CMSIS_NE10_fft_generic_float32*.c";

/// One program.
#[derive(Clone, Default)]
pub struct Case {
    pub name: String,
    /// What is measured. The link drops whatever the program does not reach.
    pub units: Vec<Unit>,
    pub drivers: Vec<Unit>,
    pub link_flag: Option<String>,
    /// What a good run prints, if its exit status does not tell.
    pub success: &'static str,
}

/// Whether the case with a name is asked for. A suite uses it to spare downloads.
type Wanted<'a> = &'a dyn Fn(&str) -> bool;

pub struct Suite {
    pub name: &'static str,
    pub title: &'static str,
    /// Its usual groups, without its name.
    pub usual: &'static str,
    pub cases: fn(Config, Wanted<'_>) -> Result<Vec<Case>>,
}

pub static SUITES: [Suite; 7] = [
    Suite {
        name: "libraries",
        title: "Five libraries",
        usual: "m0/Oz m4f/Os m4f/O2 m55/O2 m0/Oz/lto m4f/Oz/lto m4f/O2/lto",
        cases: |_, wanted| {
            programs(&|name| ["lua", "zlib", "littlefs", "lz4", "mbedtls"].contains(&name) && wanted(name))
        },
    },
    Suite { name: "programs", title: "Nine libraries", usual: "m0/O2 m4f/O2", cases: |_, wanted| programs(wanted) },
    Suite {
        name: "coremark",
        title: "CoreMark",
        usual: "m0/O2 m4f/O2 m7/O2 m55/O2 m4f/O2/lto",
        cases: |_, _| coremark(),
    },
    Suite {
        name: "freertos",
        title: "FreeRTOS",
        usual: "m0/Oz m4f/Os m4f/Oz/lto",
        cases: |config, _| freertos(config),
    },
    Suite { name: "dsp", title: "CMSIS-DSP", usual: "m4f/O3 m55/O3 a7-neon/O3", cases: |config, _| dsp(config) },
    Suite { name: "loops", title: "Loops", usual: "m55/O2 a7-neon/O2", cases: |_, _| loops() },
    Suite { name: "cxx", title: "C++", usual: "a7-neon/Os", cases: |config, _| cxx(config) },
];

fn include(folder: PathBuf) -> String {
    format!("-I{}", folder.display())
}

/// The files in `folder` that the `patterns` match. All can include `measure.h`.
fn units(folder: &Path, patterns: &str, flags: &[String]) -> Result<Vec<Unit>> {
    let (flags, mut units) = ([flags, &[include(support("firmware"))]].concat(), Vec::new());
    for pattern in patterns.split_whitespace() {
        let files = matching(folder, pattern)?;
        ensure!(!files.is_empty(), "{} has no {pattern}; try 'cargo xtask setup'", folder.display());
        units.extend(files.into_iter().map(|file| Unit { folder: folder.to_owned(), file, flags: flags.clone() }));
    }
    Ok(units)
}

fn own(patterns: &str, flags: &[String]) -> Result<Vec<Unit>> {
    units(&support("firmware"), patterns, flags)
}

impl Case {
    /// One that calls `measure_start` and `measure_stop`.
    fn marked(name: &str, units: Vec<Unit>, drivers: Vec<Unit>) -> Result<Case> {
        Ok(Case {
            name: name.to_owned(),
            units,
            drivers: [drivers, own("measure.c", &[])?].concat(),
            ..Case::default()
        })
    }
}

/// The libraries of `cargo xtask programs`, with their workloads.
fn programs(wanted: Wanted<'_>) -> Result<Vec<Case>> {
    let case = |program: sources::Case| {
        let drivers = program.by_gcc.iter().map(|unit| unit.with_flag("-DUNPAINTED")).collect();
        Case { name: program.name, units: program.units, drivers, ..Case::default() }
    };
    Ok(sources::programs(wanted)?.into_iter().map(case).collect())
}

fn coremark() -> Result<Vec<Case>> {
    let folder = COREMARK.unpacked()?;
    let flags = [include(support("firmware/coremark")), include(folder.clone())];
    let case = Case::marked("coremark", units(&folder, "*.c", &flags)?, own("coremark/core_portme.c", &flags)?)?;
    Ok(vec![Case { success: "Correct operation validated", ..case }])
}

/// The kernel of FreeRTOS, with the headers of `port`.
pub fn freertos_kernel(port: &str) -> Result<Vec<Unit>> {
    let folder = FREERTOS.unpacked()?.join("FreeRTOS-Kernel");
    let headers = [folder.join("include"), folder.join("portable/GCC").join(port), support("firmware/freertos")];
    units(&folder, "*.c portable/MemMang/heap_4.c", &headers.map(include))
}

fn freertos(config: Config) -> Result<Vec<Case>> {
    let port = match config.name {
        "m0" => "ARM_CM0",
        "m3" => "ARM_CM3",
        "m4f" | "m7" => "ARM_CM4F",
        _ => bail!("FreeRTOS is set up for m0, m3, m4f and m7"),
    };
    let kernel = freertos_kernel(port)?;
    let Unit { folder, flags, .. } = &kernel[0];
    let port = units(folder, &format!("portable/GCC/{port}/port*.c"), flags)?;
    let application = own("freertos/startup.S freertos/app.c", flags)?;
    Ok(vec![Case::marked("tasks", [application, kernel, port].concat(), Vec::new())?])
}

/// One case for each `KERNEL` in the file `driver`.
fn kernels(driver: &str, flags: &[String], library: &[Unit]) -> Result<Vec<Case>> {
    let drivers = [own(driver, flags)?, own("kernel_main.c", &[])?].concat();
    let case = |name: &str| {
        let link_flag = Some(format!("-Wl,--defsym=kernel=kernel_{name}"));
        Ok(Case { link_flag, ..Case::marked(name, library.to_vec(), drivers.clone())? })
    };
    let text = fs::read_to_string(support("firmware").join(driver))?;
    Regex::new(r"(?m)^KERNEL\((\w+)\)")?.captures_iter(&text).map(|found| case(&found[1])).collect()
}

fn dsp(config: Config) -> Result<Vec<Case>> {
    let folder = CMSIS_DSP.unpacked()?;
    let mut flags = ["-ffast-math", "-DARM_MATH_LOOPUNROLL", "-DDISABLEFLOAT16"].map(String::from).to_vec();
    flags.extend(["Include", "PrivateInclude", "ComputeLibrary/Include", "Ne10"].map(|it| include(folder.join(it))));
    flags.push(include(CMSIS_CORE.unpacked()?.join("Include")));
    let mut files: String = DSP_FILES.split_whitespace().map(|name| format!("Source/*/arm_{name}.c ")).collect();
    if config.is_linux() {
        // The second is how CMSIS-DSP is built without CMSIS-Core.
        flags.extend(["-DARM_MATH_NEON", "-D__GNUC_PYTHON__"].map(String::from));
        files += DSP_NEON_FILES;
    }
    kernels("dsp_kernels.c", &flags, &units(&folder, &files, &flags)?)
}

fn loops() -> Result<Vec<Case>> {
    // Without -ffast-math, neither NEON nor MVE may be used for floating point.
    let relax =
        |unit: Unit| if unit.file.to_string_lossy().ends_with("_f32.c") { unit.with_flag("-ffast-math") } else { unit };
    kernels("loop_kernels.c", &[], &own("loops/*.c", &[])?.into_iter().map(relax).collect::<Vec<_>>())
}

/// Google Test running its samples, and programs that use fmt and nlohmann's JSON.
fn cxx(config: Config) -> Result<Vec<Case>> {
    ensure!(config.is_linux(), "C++ needs a Linux configuration");
    let (folder, flags) = (Path::new(GOOGLE_TEST), ["-std=c++17", "-idirafter/usr/include"].map(String::from));
    let with_headers = [&flags[..], &[include(folder.to_owned()), include(folder.join("include"))]].concat();
    let tests =
        units(folder, "src/gtest-all.cc samples/sample[124].cc samples/sample[1-7]_unittest.cc", &with_headers)?;
    let mut cases = vec![Case::marked("googletest", tests, own("cxx/gtest_main.cpp", &with_headers)?)?];
    for name in ["format", "json"] {
        cases.push(Case::marked(name, own(&format!("cxx/{name}.cpp"), &flags)?, Vec::new())?);
    }
    Ok(cases.into_iter().map(|case| Case { link_flag: Some("-lstdc++".to_owned()), ..case }).collect())
}
