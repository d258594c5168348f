; Compiles to inline loops with no undefined symbols; main returns 0.
target triple = "bpfel"

define i32 @main() {
  %raw.slot = alloca i64
  store volatile i64 13, ptr %raw.slot
  %raw = load volatile i64, ptr %raw.slot
  %len = and i64 %raw, 7
  %src = alloca i64
  %dst = alloca i64
  %fill = alloca i64
  store i64 u0x0807060504030201, ptr %src
  store i64 0, ptr %dst
  store i64 0, ptr %fill
  call void @llvm.memcpy.p0.p0.i64(ptr %dst, ptr %src, i64 %len, i1 false)
  call void @llvm.memset.p0.i64(ptr %fill, i8 90, i64 %len, i1 false)
  %copied = load i64, ptr %dst
  %filled = load i64, ptr %fill
  %bad1 = icmp ne i64 %copied, u0x0504030201
  %rc1 = select i1 %bad1, i32 1, i32 0
  %bad2 = icmp ne i64 %filled, u0x5A5A5A5A5A
  %rc2 = select i1 %bad2, i32 2, i32 %rc1
  ret i32 %rc2
}

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
