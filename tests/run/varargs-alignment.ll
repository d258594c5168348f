; Variadic i64 and double go in even register pairs or 8-aligned slots, never VFP registers.

define i32 @inspect(i32 %tag, ...) noinline {
  %ap = alloca [32 x i8], align 8
  call void @llvm.va_start.p0(ptr %ap)
  %a = va_arg ptr %ap, i64
  %b = va_arg ptr %ap, i32
  %c = va_arg ptr %ap, double
  %d = va_arg ptr %ap, i32
  %e = va_arg ptr %ap, i64
  call void @llvm.va_end.p0(ptr %ap)
  %bits = bitcast double %c to i64
  %bad1 = icmp ne i64 %a, u0x1122334455667788
  %rc1 = select i1 %bad1, i32 1, i32 0
  %bad2 = icmp ne i32 %b, -9
  %rc2 = select i1 %bad2, i32 2, i32 %rc1
  %bad3 = icmp ne i64 %bits, u0x4004000000000000
  %rc3 = select i1 %bad3, i32 3, i32 %rc2
  %bad4 = icmp ne i32 %d, 77
  %rc4 = select i1 %bad4, i32 4, i32 %rc3
  %bad5 = icmp ne i64 %e, -2
  %rc5 = select i1 %bad5, i32 5, i32 %rc4
  ret i32 %rc5
}

declare void @llvm.va_start.p0(ptr)
declare void @llvm.va_end.p0(ptr)

define i32 @main() {
  %r = call i32 (i32, ...) @inspect(i32 0, i64 u0x1122334455667788, i32 -9, double 2.5, i32 77, i64 -2)
  ret i32 %r
}
