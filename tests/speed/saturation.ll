; Limits at the edges of a type, and beside them.
; passes: instcombine
; cores: m4f m4f m33 a9 m3 m0
; reaches: llvm.sadd.sat | llvm.ssub.sat | llvm.uadd.sat | llvm.fptosi.sat | qadd | qsub | ssat | usat
define i32 @f(i32 %a, i32 %b, i32 %c) {
  $(%x = $e(sext|sext|zext) i32 %a to i64
  %y = $e i32 %b to i64
  %real = sitofp i32 %a to float
  %large = fmul float %real, 3.0
  %wide = $(add i64 %x, %y|sub i64 %x, %y|fptosi float %large to i64)
  %low = trunc i64 %wide to i32
  $($(%under = call i64 @llvm.smin(i64 %wide, i64 $(2147483647|2147483647|2147483647|2147483646))
  %inside = call i64 @llvm.smax(i64 %under, i64 $(-2147483648|-2147483648|-2147483648|-2147483647))|%under = call i64 @llvm.smin(i64 %wide, i64 4294967295)
  %inside = call i64 @llvm.smax(i64 %under, i64 0))
  %r = trunc i64 %inside to i32|%upper = ashr i64 %wide, 32
  %high = trunc i64 %upper to i32
  %sign = ashr i32 %low, 31
  %fits = icmp eq i32 %high, %sign
  %side = ashr i64 %wide, 63
  %ones = trunc i64 %side to i32
  %limit = xor i32 %ones, $(2147483647|2147483647|2147483646)
  %r = select i1 %fits, i32 %low, i32 %limit)|%x = $(add i32 %a, 0|ashr i32 %a, $(1|15|31)|shl i32 %a, $(1|9)|lshr i32 %a, 3)
  %above = icmp $(sgt|sgt|sge|ugt) i32 %x, $k(127|255|32767|2147483647|254)
  %under = select i1 %above, i32 $k, i32 %x
  %least = xor i32 $k, $(-1|-1|$k|$k|-2)
  %below = icmp $(slt|sle) i32 %under, %least
  %r = select i1 %below, i32 %least, i32 %under)
  ret i32 %r
}
