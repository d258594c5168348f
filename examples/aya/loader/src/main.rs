//! Loads the four programs from the folder given as the argument, and tries the firewall on test packets.
//! It attaches nothing.

use std::error::Error;
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};

use aya::maps::HashMap;
use aya::programs::{Program, Xdp};
use aya::{Ebpf, TestRun, TestRunOptions};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const XDP_ABORTED: u32 = 0;
const XDP_DROP: u32 = 1;
const XDP_PASS: u32 = 2;
const IPV4: u16 = 0x0800;
const ARP: u16 = 0x0806;

/// Each object holds one program, which has the name of the file.
fn load(folder: &Path, name: &str) -> Result<Ebpf> {
    let mut object = Ebpf::load_file(folder.join(name))?;
    match object.program_mut(name).ok_or("no such program")? {
        Program::Xdp(program) => program.load()?,
        Program::SchedClassifier(program) => program.load()?,
        Program::TracePoint(program) => program.load()?,
        Program::KProbe(program) => program.load()?,
        _ => return Err("unexpected kind of program".into()),
    }
    println!("loaded {name}");
    Ok(object)
}

fn packet(ether_type: u16, source: Ipv4Addr) -> Vec<u8> {
    [&[0; 12][..], &ether_type.to_be_bytes(), &[0; 12], &source.octets(), &[0; 34]].concat()
}

fn try_firewall(mut object: Ebpf) -> Result<()> {
    let (foe, friend) = (Ipv4Addr::new(192, 0, 2, 1), Ipv4Addr::new(192, 0, 2, 2));
    let mut blocked: HashMap<_, u32, u64> = object.take_map("BLOCKED").ok_or("no such map")?.try_into()?;
    blocked.insert(foe.to_bits(), 0, 0)?;
    let firewall: &Xdp = object.program("firewall").ok_or("no such program")?.try_into()?;
    for (packet, expected) in [
        (&packet(IPV4, foe)[..], XDP_DROP),
        (&packet(IPV4, friend), XDP_PASS),
        (&packet(ARP, foe), XDP_PASS),
        (&packet(IPV4, foe)[..20], XDP_ABORTED),
    ] {
        let verdict = firewall.test_run(TestRunOptions { data_in: Some(packet), ..Default::default() })?.return_value;
        assert_eq!(verdict, expected, "the verdict on {packet:02x?}");
    }
    assert_eq!(blocked.get(&foe.to_bits(), 0)?, 1, "the count of dropped packets");
    Ok(())
}

fn main() -> Result<()> {
    let folder = PathBuf::from(std::env::args_os().nth(1).ok_or("usage: loader FOLDER")?);
    for name in ["meter", "opens", "writes"] {
        load(&folder, name)?;
    }
    try_firewall(load(&folder, "firewall")?)?;
    println!("all verdicts are right");
    Ok(())
}
