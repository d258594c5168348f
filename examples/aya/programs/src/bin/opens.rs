//! A tracepoint: reports each `openat` through a ring buffer.
#![no_std]
#![no_main]

use aya_ebpf::EbpfContext;
use aya_ebpf::helpers::bpf_probe_read_user_str_bytes;
use aya_ebpf::macros::{map, tracepoint};
use aya_ebpf::maps::RingBuf;
use aya_ebpf::programs::TracePointContext;
use programs as _;

const PATH_ARGUMENT: usize = 24;

#[repr(C)]
struct Event {
    process: u32,
    command: [u8; 16],
    path: [u8; 236],
}

#[map]
static EVENTS: RingBuf = RingBuf::with_byte_size(1 << 16, 0);

#[tracepoint]
fn opens(context: TracePointContext) -> u32 {
    // SAFETY: this is the layout of the tracepoint's record.
    let Ok(path) = (unsafe { context.read_at::<*const u8>(PATH_ARGUMENT) }) else { return 1 };
    let Some(mut entry) = EVENTS.reserve::<Event>(0) else { return 1 };
    let event = entry.write(Event { process: context.tgid(), command: context.command().unwrap_or_default(), path: [0; _] });
    // SAFETY: the kernel checks the address.
    match unsafe { bpf_probe_read_user_str_bytes(path, &mut event.path) } {
        Ok(_) => entry.submit(0),
        Err(_) => entry.discard(0),
    }
    0
}
