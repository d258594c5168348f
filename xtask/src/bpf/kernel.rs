//! What is taken from Debian's Linux packages: the guests' kernels, the selftests and libbpf.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::shell::{cached, output, support};

/// The version whose selftests are compiled, against its own types.
pub const SERIES: &str = "6.12";

/// The parts of the kernel's source that the selftests and libbpf need.
pub fn sources() -> Result<PathBuf> {
    const FOLDERS: &str =
        "scripts tools/arch tools/build tools/include tools/lib tools/scripts tools/testing/selftests/bpf";
    cached("linux", (SERIES, FOLDERS), |out| {
        fs::create_dir(out)?;
        let mut tar = Command::new("tar");
        tar.args(["-I", "xz -T0", "--strip-components=1", "-xf", &format!("/usr/src/linux-source-{SERIES}.tar.xz")]);
        tar.args(FOLDERS.split(' ').map(|folder| format!("linux-source-{SERIES}/{folder}")));
        output(tar.current_dir(out)).map(drop).context("cannot unpack Linux; try 'cargo xtask setup'")
    })
}

/// A folder with `staticobjs` and `include/bpf`.
pub fn libbpf() -> Result<PathBuf> {
    cached("libbpf", SERIES, |out| {
        fs::create_dir(out)?;
        let (mut make, folder) = (Command::new("make"), out.display());
        make.arg(format!("-j{}", rayon::current_num_threads())).arg("-C").arg(sources()?.join("tools/lib/bpf"));
        make.args([format!("OUTPUT={folder}/"), format!("DESTDIR={folder}"), format!("{folder}/libbpf.a")]);
        output(make.args(["prefix=", "EXTRA_CFLAGS=-O1", "install_headers"])).map(drop)
    })
}

/// The guest's `init`.
pub fn loader() -> Result<PathBuf> {
    let source = support("bpf/loader.c");
    cached("loader", (SERIES, fs::read(&source)?), |out| {
        let mut gcc = Command::new("gcc");
        gcc.args(["-O2", "-static", "-s", "-I"]).arg(libbpf()?.join("include"));
        gcc.arg("-I").arg(sources()?.join("tools/include/uapi")).arg(&source);
        // The archive is one linked object, inside which --wrap would have no effect.
        let parts = fs::read_dir(libbpf()?.join("staticobjs"))?.flatten().map(|entry| entry.path());
        gcc.args(parts.filter(|part| part.extension().is_some_and(|end| end == "o") && !part.ends_with("libbpf-in.o")));
        gcc.args(["-lelf", "-lz", "-Wl,--wrap=bpf_prog_load,--wrap=btf__load_vmlinux_btf,--wrap=btf__free", "-o"]);
        output(gcc.arg(out)).map(drop)
    })
}

/// A folder with the uncompressed `vmlinux`, its `release` and its `config`. The package is not installed.
pub fn image(series: &str) -> Result<PathBuf> {
    cached("kernel", series, |out| {
        let work = out.parent().context("a cache entry is in a folder")?;
        // 6.1 is Debian 12's own kernel.
        let latest =
            if series == "6.1" { "linux-image-amd64".to_owned() } else { format!("linux-image-{series}-amd64") };
        let depends = output(Command::new("apt-cache").args(["depends", &latest]))?;
        let mut packages = depends.lines().filter_map(|line| line.trim().strip_prefix("Depends: linux-image-"));
        let release = packages.next().with_context(|| format!("apt knows no {latest}; try 'apt-get update'"))?;
        output(Command::new("apt-get").args(["download", &format!("linux-image-{release}")]).current_dir(work))?;
        output(Command::new("sh").args(["-c", "dpkg-deb --fsys-tarfile *.deb | tar -x ./boot"]).current_dir(work))?;
        fs::create_dir(out)?;
        fs::write(out.join("release"), release)?;
        fs::rename(work.join(format!("boot/config-{release}")), out.join("config"))?;
        decompress(&fs::read(work.join(format!("boot/vmlinuz-{release}")))?, out)
    })
}

/// Writes the ELF kernel inside `image` to `folder`. Booting that spares the emulator the unpacking.
fn decompress(image: &[u8], folder: &Path) -> Result<()> {
    let word = |at: usize| Some(u32::from_le_bytes(*image.get(at..)?.first_chunk()?) as usize);
    let find = || image.get(((word(0x1f1)? & 0xff) + 1) * 512 + word(0x248)?..)?.get(..word(0x24c)? - 4);
    let payload = find().context("the kernel is not a bzImage")?;
    let (tool, file) = if payload.starts_with(b"\xfd7zXZ") { ("xz", "vmlinux.xz") } else { ("zstd", "vmlinux.zst") };
    fs::write(folder.join(file), payload)?;
    output(Command::new(tool).args(["-d", file]).current_dir(folder)).map(drop)
}

/// A folder with `vmlinux.h`.
pub fn types() -> Result<PathBuf> {
    cached("kernel-types", SERIES, |out| {
        let mut bpftool = Command::new("/usr/sbin/bpftool");
        bpftool.args(["btf", "dump", "file"]).arg(image(SERIES)?.join("vmlinux")).args(["format", "c"]);
        fs::create_dir(out)?;
        Ok(fs::write(out.join("vmlinux.h"), output(&mut bpftool)?)?)
    })
}
