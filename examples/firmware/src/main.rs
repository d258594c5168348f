//! Prints through semihosting, so that two builds can be compared under QEMU.
#![no_std]
#![no_main]

extern crate alloc;

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::vec::Vec;
use core::hint::black_box;

use cortex_m_semihosting::{debug, hprintln};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256, Sha512};

const HEAP_BYTES: usize = 32 << 10;

#[global_allocator]
static HEAP: embedded_alloc::LlffHeap = embedded_alloc::LlffHeap::empty();

#[derive(Debug, Deserialize, Serialize)]
struct Reading<'a> {
    sensor: &'a str,
    celsius: f32,
    uptime: u64,
    samples: [i16; 3],
}

#[cortex_m_rt::entry]
fn main() -> ! {
    static mut MEMORY: [u8; HEAP_BYTES] = [0; HEAP_BYTES];
    // SAFETY: this runs once, before anything is allocated.
    unsafe { HEAP.init(MEMORY.as_mut_ptr() as usize, HEAP_BYTES) };

    let text = black_box(r#"{"sensor":"boiler","celsius":71.25,"uptime":98765432109,"samples":[-3,0,512]}"#);
    let (mut reading, _) = serde_json_core::from_str::<Reading>(text).unwrap();
    hprintln!("{:?}", reading);
    reading.celsius /= 3.0;
    hprintln!("{}", serde_json_core::to_string::<_, 128>(&reading).unwrap());
    hprintln!("{:.9e} {}", f64::from(reading.celsius) * 1e-7, u128::from(reading.uptime).pow(3) / 7);

    let mut digest: Vec<u8> = Sha512::digest(Sha256::digest(text)).to_vec();
    hprintln!("{:02x?}", &digest[..8]);
    digest.sort();
    let groups: BTreeMap<_, _> = digest.chunk_by(|a, b| a >> 6 == b >> 6).map(|run| (format!("{:#04x}", run[0]), run.len())).collect();
    hprintln!("{:?}", groups);
    exit(debug::EXIT_SUCCESS)
}

fn exit(status: debug::ExitStatus) -> ! {
    loop {
        debug::exit(status);
    }
}

#[panic_handler]
fn panic(info: &core::panic::PanicInfo) -> ! {
    hprintln!("{}", info);
    exit(debug::EXIT_FAILURE)
}
