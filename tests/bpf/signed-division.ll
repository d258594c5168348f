; Compiles for v1, v2 and v3 without v4 sdiv/smod opcodes; main returns 0.
target triple = "bpfel"

define i32 @main() {
  %bytes.slot = alloca i64
  store volatile i64 -84, ptr %bytes.slot
  %bytes = load volatile i64, ptr %bytes.slot
  %n.slot = alloca i64
  store volatile i64 -1000003, ptr %n.slot
  %n = load volatile i64, ptr %n.slot
  %d.slot = alloca i64
  store volatile i64 17, ptr %d.slot
  %d = load volatile i64, ptr %d.slot
  %w.slot = alloca i32
  store volatile i32 -2147483648, ptr %w.slot
  %w = load volatile i32, ptr %w.slot
  %e.slot = alloca i32
  store volatile i32 -7, ptr %e.slot
  %e = load volatile i32, ptr %e.slot
  %elements = sdiv exact i64 %bytes, 28
  %q = sdiv i64 %n, %d
  %r = srem i64 %n, %d
  %wq = sdiv i32 %w, %e
  %wr = srem i32 %w, 10
  %bad1 = icmp ne i64 %elements, -3
  %rc1 = select i1 %bad1, i32 1, i32 0
  %bad2 = icmp ne i64 %q, -58823
  %rc2 = select i1 %bad2, i32 2, i32 %rc1
  %bad3 = icmp ne i64 %r, -12
  %rc3 = select i1 %bad3, i32 3, i32 %rc2
  %bad4 = icmp ne i32 %wq, 306783378
  %rc4 = select i1 %bad4, i32 4, i32 %rc3
  %bad5 = icmp ne i32 %wr, -8
  %rc5 = select i1 %bad5, i32 5, i32 %rc4
  ret i32 %rc5
}
