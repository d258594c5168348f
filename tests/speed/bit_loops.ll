; Loops that shift a value, or clear its bits, and count.
; passes: loop(indvars,loop-deletion)
; reaches: llvm.ctlz | llvm.cttz | llvm.ctpop | final values computed
define i32 @f(i32 %a, i32 %b, i32 %c) $(mustprogress|mustprogress|) {
entry:
  %seed = zext i32 %a to i64
  %spread = mul i64 %seed, $(1|4294967297)
  %whole = zext i64 %spread to i65
  %start = trunc i65 %whole to $t(i8|i16|i32|i32|i64)
  br label %loop
loop:
  %x = phi $t [%start, %entry], [%next, %loop]
  %n = phi i32 [$(0|%b), %entry], [%count, %loop]
  %less = add $t %x, -1
  %next = $(lshr $t %x, 1|lshr $t %x, 1|shl $t %x, 1|lshr $t %x, $(2|3|7)|shl $t %x, $(2|3)|and $t %x, %less|and $t %less, %x)
  %count = add i32 %n, $(1|1|-1|3|%c)
  %low = and $t $v(%x|%next), $(1|1|2|3)
  %again = icmp $(ne $t $v, 0|ne $t $v, 0|ugt $t $v, $(1|3|6|15|127)|sgt $t $v, $(-1|0)|eq $t %low, 0)
  br i1 %again, label %loop, label %exit
exit:
  ret i32 $(%n|%count)
}
