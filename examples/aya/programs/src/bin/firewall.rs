//! XDP: drops IPv4 packets from the addresses in a map, and logs them.
#![no_std]
#![no_main]

use aya_ebpf::bindings::xdp_action::{XDP_ABORTED, XDP_DROP, XDP_PASS};
use aya_ebpf::macros::{map, xdp};
use aya_ebpf::maps::HashMap;
use aya_ebpf::programs::XdpContext;
use programs as _;

const ETHER_TYPE: usize = 12;
const IPV4: u16 = 0x0800;
const IPV4_SOURCE: usize = 26;

/// How many packets each blocked address has sent.
#[map]
static BLOCKED: HashMap<u32, u64> = HashMap::with_max_entries(1024, 0);

fn bytes_at<const N: usize>(context: &XdpContext, offset: usize) -> Option<[u8; N]> {
    let start = context.data() + offset;
    // SAFETY: the bytes are inside the packet.
    (start + N <= context.data_end()).then(|| unsafe { (start as *const [u8; N]).read() })
}

fn verdict(context: &XdpContext) -> Option<u32> {
    if u16::from_be_bytes(bytes_at(context, ETHER_TYPE)?) != IPV4 {
        return Some(XDP_PASS);
    }
    let source = u32::from_be_bytes(bytes_at(context, IPV4_SOURCE)?);
    let Some(count) = BLOCKED.get_ptr_mut(&source) else { return Some(XDP_PASS) };
    // SAFETY: the map's values live as long as the program runs.
    unsafe { *count += 1 };
    aya_log_ebpf::info!(context, "dropped a packet from {:i}", source);
    Some(XDP_DROP)
}

#[xdp]
fn firewall(context: XdpContext) -> u32 {
    verdict(&context).unwrap_or(XDP_ABORTED)
}
