/* The fixed part of a random program (see random.rs). It builds for BPF, where the state
 * travels in a packet, and natively, where the same packets come from standard input.
 */
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef signed char s8;
typedef short s16;
typedef int s32;
typedef long long s64;

/* No padding anywhere, so every byte is defined. */
struct state {
    u64 q[4];
    u32 w[4];
    s16 h[8];
    u8 b[16];
    struct __attribute__((packed)) { s8 a; u32 b; s16 c; u64 d; u8 e; } packed;
    struct { u32 a : 3; s32 b : 11; u32 c : 1; s32 d : 17; } bits;
    s8 c[4];
};

enum { HEADER = 14 };

static u64 compute(struct state *s);

#ifdef __bpf__
static long (*load_bytes)(void *skb, u32 offset, void *to, u32 size) = (void *)26;
static long (*store_bytes)(void *skb, u32 offset, void *from, u32 size, u64 flags) = (void *)9;

__attribute__((section("tc"), used)) int entry(void *skb)
{
    STATE_STORAGE struct state s;
    u64 result;

    if (load_bytes(skb, HEADER, &s, sizeof(s)))
        return -1;
    result = compute(&s);
    store_bytes(skb, HEADER, &s, sizeof(s), 0);
    return result ^ result >> 32;
}

char _license[] __attribute__((section("license"), used)) = "GPL";
#else
#include <stdio.h>

int main(void)
{
    u8 header[HEADER];
    struct state s;

    while (fread(header, sizeof(header), 1, stdin) && fread(&s, sizeof(s), 1, stdin)) {
        u64 result = compute(&s);

        printf("returns %u, data ", (u32)(result ^ result >> 32));
        for (unsigned i = 0; i < HEADER + sizeof(s); i++)
            printf("%02x", i < HEADER ? header[i] : ((u8 *)&s)[i - HEADER]);
        printf("\n");
    }
    return 0;
}
#endif
