//! A kprobe: keeps the count, total and largest size of each process's writes.
#![no_std]
#![no_main]

use aya_ebpf::EbpfContext;
use aya_ebpf::macros::{kprobe, map};
use aya_ebpf::maps::LruHashMap;
use aya_ebpf::programs::ProbeContext;
use programs as _;

#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Totals {
    calls: u64,
    bytes: u64,
    largest: u64,
}

#[map]
static TOTALS: LruHashMap<u32, Totals> = LruHashMap::with_max_entries(4096, 0);

#[kprobe]
fn writes(context: ProbeContext) -> u32 {
    let Some(size) = context.arg::<u64>(2) else { return 1 };
    let process = context.tgid();
    // SAFETY: the value is copied at once.
    let old = unsafe { TOTALS.get(&process) }.copied().unwrap_or_default();
    let new = Totals { calls: old.calls + 1, bytes: old.bytes.saturating_add(size), largest: old.largest.max(size) };
    TOTALS.insert(&process, &new, 0).is_err().into()
}
