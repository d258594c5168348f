; Compiles at every -O level using only r0-r10 (the callee is internal); main returns 0.
target triple = "bpfel"

define internal i64 @fold(i64 %a0, i64 %a1, i64 %a2, i64 %a3, i64 %a4, i64 %a5, i64 %a6, i64 %a7) noinline {
  %m1 = mul i64 %a0, 31
  %s1 = add i64 %m1, %a1
  %m2 = mul i64 %s1, 31
  %s2 = add i64 %m2, %a2
  %m3 = mul i64 %s2, 31
  %s3 = add i64 %m3, %a3
  %m4 = mul i64 %s3, 31
  %s4 = add i64 %m4, %a4
  %m5 = mul i64 %s4, 31
  %s5 = add i64 %m5, %a5
  %m6 = mul i64 %s5, 31
  %s6 = add i64 %m6, %a6
  %m7 = mul i64 %s6, 31
  %s7 = add i64 %m7, %a7
  ret i64 %s7
}

define i32 @main() {
  %x.slot = alloca i64
  store volatile i64 11, ptr %x.slot
  %x = load volatile i64, ptr %x.slot
  %r = call i64 @fold(i64 %x, i64 2, i64 3, i64 4, i64 5, i64 6, i64 -7, i64 8)
  %bad1 = icmp ne i64 %r, 304503498632
  %rc1 = select i1 %bad1, i32 1, i32 0
  ret i32 %rc1
}
