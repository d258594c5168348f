; Compiles with no undefined symbols; main returns 0.
target triple = "bpfel"

define i32 @main() {
  %a.slot = alloca i64
  store volatile i64 -1070935975390360081, ptr %a.slot
  %a = load volatile i64, ptr %a.slot
  %b.slot = alloca i64
  store volatile i64 4294967539, ptr %b.slot
  %b = load volatile i64, ptr %b.slot
  %three.slot = alloca i64
  store volatile i64 3, ptr %three.slot
  %three = load volatile i64, ptr %three.slot
  %big = call { i64, i1 } @llvm.umul.with.overflow.i64(i64 %a, i64 %b)
  %big.ov = extractvalue { i64, i1 } %big, 1
  %small = call { i64, i1 } @llvm.smul.with.overflow.i64(i64 %a, i64 %three)
  %small.v = extractvalue { i64, i1 } %small, 0
  %small.ov = extractvalue { i64, i1 } %small, 1
  %wa = zext i64 %a to i128
  %wb = zext i64 %b to i128
  %wide = mul i128 %wa, %wb
  %bad1 = icmp ne i1 %big.ov, true
  %rc1 = select i1 %bad1, i32 1, i32 0
  %bad2 = icmp ne i1 %small.ov, false
  %rc2 = select i1 %bad2, i32 2, i32 %rc1
  %bad3 = icmp ne i64 %small.v, -3212807926171080243
  %rc3 = select i1 %bad3, i32 3, i32 %rc2
  %bad4 = icmp ne i128 %wide, 74628531746174248103548582365
  %rc4 = select i1 %bad4, i32 4, i32 %rc3
  ret i32 %rc4
}

declare { i64, i1 } @llvm.umul.with.overflow.i64(i64, i64)
declare { i64, i1 } @llvm.smul.with.overflow.i64(i64, i64)
