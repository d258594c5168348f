//! Packets for networking programs, and map contents that lead the load balancers down their long paths.
//!
//! All of it is hexadecimal text, which is what the loader reads.

use super::elf::hex;

const ICMP: u8 = 1;
const IPIP: u8 = 4;
const TCP: u8 = 6;
const UDP: u8 = 17;
const IPV6: u8 = 41;
const GRE: u8 = 47;
const ICMPV6: u8 = 58;

fn bytes(range: impl Iterator<Item = u8>) -> String {
    hex(&range.collect::<Vec<_>>())
}

fn zeros(count: usize) -> String {
    "00".repeat(count)
}

fn ethernet(protocol: u16, payload: &str) -> String {
    format!("020000000001020000000002{protocol:04x}{payload}")
}

fn ipv4_to(destination: u32, fragment: u16, protocol: u8, payload: &str) -> String {
    format!(
        "4500{:04x}0007{fragment:04x}40{protocol:02x}b1e60a000001{destination:08x}{payload}",
        20 + payload.len() / 2
    )
}

fn ipv4(protocol: u8, payload: &str) -> String {
    ipv4_to(0x0a00_0002, 0, protocol, payload)
}

fn ipv6(protocol: u8, payload: &str) -> String {
    format!("60012345{:04x}{protocol:02x}40{}{payload}", payload.len() / 2, bytes(0xe0..=0xff))
}

fn tcp(flags: u8, options: &str) -> String {
    format!("9c400050810203040a0b0c0d{:x}0{flags:02x}faf012340000{options}{}", 5 + options.len() / 8, bytes(1..=40))
}

fn udp(port: u16, payload: &str) -> String {
    format!("9c40{port:04x}{:04x}0000{payload}", 8 + payload.len() / 2)
}

/// Tunnelled to address 0 and port 0, which is what `cls_redirect` is built to expect.
fn gue(protocol: u8, inner: &str, next_hop: u8) -> String {
    ethernet(0x0800, &ipv4_to(0, 0, UDP, &udp(0, &format!("02{protocol:02x}00000000{next_hop:02x}010a000009{inner}"))))
}

pub fn packets() -> Vec<String> {
    let (payload, syn, ack) = (bytes(1..=40), tcp(0x02, "020405b40402080a000000010000000001030307"), tcp(0x10, ""));
    let (query, bare_tcp) = (udp(53, &payload), format!("{}50{}7b00", zeros(12), zeros(5)));
    let over_ipv4 = |protocol, payload: &str| ethernet(0x0800, &ipv4(protocol, payload));
    vec![
        // The load balancers only forward the flows of these two.
        format!("{}08000500007b{}06{}{bare_tcp}", zeros(12), zeros(5), zeros(10)),
        format!("{}86dd{}007b06{}{bare_tcp}", zeros(12), zeros(4), zeros(33)),
        ethernet(0x0800, &ipv4_to(0x0a00_0002, 0x4000, TCP, &syn)),
        ethernet(0x0800, &ipv4_to(0x0a00_0002, 0x2001, UDP, &payload)),
        ethernet(0x86dd, &ipv6(TCP, &ack)),
        ethernet(0x86dd, &ipv6(ICMPV6, &format!("8000123400010001{payload}"))),
        ethernet(0x8100, &format!("0fab0800{}", ipv4(UDP, &query))),
        over_ipv4(UDP, &query),
        over_ipv4(UDP, &udp(53, &payload.repeat(20))),
        over_ipv4(ICMP, &format!("0800f7ff00010001{payload}")),
        over_ipv4(ICMP, &format!("0304000000000500{}", ipv4(TCP, &ack))),
        over_ipv4(IPIP, &ipv4(TCP, &syn)),
        over_ipv4(GRE, &format!("000086dd{}", ipv6(UDP, &query))),
        over_ipv4(TCP, &syn)[..80].to_owned(),
        gue(IPIP, &ipv4(TCP, &syn), 0),
        gue(IPV6, &ipv6(TCP, &ack), 0),
        gue(IPIP, &ipv4(UDP, &query), 1),
    ]
}

/// The loader's commands before each round of packets for the selftest `name`. Most have none.
pub fn map_rounds(name: &str) -> Vec<String> {
    let (address, reversed) = (bytes(0xa0..0xb0), bytes((0xa0..0xb0).rev()));
    if name.starts_with("test_l4lb") || name == "test_xdp_noinline" {
        let service =
            format!("update vip_map {}06000000 0000000005000000\nupdate ch_rings 0b000000 03000000\n", zeros(20));
        [0, 1].map(|is_ipv6| format!("{service}update reals 03000000 {address}0{is_ipv6}000000\n")).into()
    } else if matches!(name, "test_xdp" | "test_xdp_loop" | "test_xdp_dynptr") {
        let tunnel =
            |family| format!("update vip2tnl {}{family}06000000 {address}{reversed}{family}74756e6e656c\n", zeros(18));
        vec![tunnel("0200") + &tunnel("0a00")]
    } else {
        Vec::new()
    }
}
