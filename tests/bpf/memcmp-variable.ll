; The object has no undefined memcmp (no loader can resolve one); main returns 0.
target triple = "bpfel"

define i32 @main() {
  %short.slot = alloca i64
  store volatile i64 3, ptr %short.slot
  %short = load volatile i64, ptr %short.slot
  %long.slot = alloca i64
  store volatile i64 6, ptr %long.slot
  %long = load volatile i64, ptr %long.slot
  %a = alloca i64
  %b = alloca i64
  store i64 u0x0000000090030201, ptr %a
  store i64 u0x0000000010030201, ptr %b
  %same = call i32 @memcmp(ptr %a, ptr %b, i64 %short)
  %order = call i32 @memcmp(ptr %a, ptr %b, i64 %long)
  %above = icmp sgt i32 %order, 0
  %bad1 = icmp ne i32 %same, 0
  %rc1 = select i1 %bad1, i32 1, i32 0
  %bad2 = icmp ne i1 %above, true
  %rc2 = select i1 %bad2, i32 2, i32 %rc1
  ret i32 %rc2
}

declare i32 @memcmp(ptr, ptr, i64)
