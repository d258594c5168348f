//! TC: counts packets by size, and marks those of UDP.
#![no_std]
#![no_main]

use aya_ebpf::bindings::TC_ACT_PIPE;
use aya_ebpf::macros::{classifier, map};
use aya_ebpf::maps::PerCpuArray;
use aya_ebpf::programs::TcContext;
use programs as _;

const IPV4_PROTOCOL: usize = 23;
const UDP: u8 = 17;

/// Entry `n` counts the packets of `2^n` bytes and up.
#[map]
static SIZES: PerCpuArray<u64> = PerCpuArray::with_max_entries(16, 0);

#[classifier]
fn meter(context: TcContext) -> i32 {
    if let Some(count) = context.len().checked_ilog2().and_then(|bucket| SIZES.get_ptr_mut(bucket)) {
        // SAFETY: the value belongs to this processor.
        unsafe { *count += 1 };
    }
    if context.load::<u8>(IPV4_PROTOCOL) == Ok(UDP) {
        context.set_mark(1);
    }
    TC_ACT_PIPE as i32
}
