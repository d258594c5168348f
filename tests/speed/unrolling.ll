; Loops whose count is only known when they run, that may leave early, or that treat their first iteration apart.
; passes: loop(loop-unroll-full),loop(loop-unroll)
; reaches: loops peeled | loop-unroll - loops unrolled
define i32 @f(i32 %a, i32 %b, i32 %c) {
entry:
  %short = trunc i32 %a to i5
  %count = zext i5 %short to $t(i8|i32|i32|i64)
  %stride = and i32 %b, 3
  br label %loop
loop:
  %i = phi $t [$s(0|0|3), %entry], [%next, %latch]
  %j = phi i32 [0, %entry], [%other, %latch]
  %flag = phi i1 [true, %entry], [false, %latch]
  %sum = phi i32 [%c, %entry], [%total, %latch]
  %other = add i32 %j, 1
  %index = mul i32 %j, $(1|2|%stride)
  %cell = getelementptr i32, ptr @heap, i32 %index
  %old = load i32, ptr %cell
  %found = icmp eq i32 %old, %b
  $(br label %latch|br label %latch|br i1 %found, label %exit, label %latch)
latch:
  %is_first = icmp $(eq|ne|sgt|ugt) $t %i, $s
  %term = $(add i32 %old, 1|add i32 %old, %j|select i1 $(%is_first|%flag), i32 9, i32 %old)
  %total = xor i32 %sum, %term
  $(|store i32 %total, ptr %cell)
  %end = add $t %count, 4
  $(%next = add $(|nsw|nuw) $t %i, 1
  %again = icmp $(ne|slt|ult|ule) $t $(%i|%next), %end|%next = add $(nsw|nuw) $t %i, $(2|3)
  %again = icmp $(slt|sle|ult) $t $(%i|%next), %end)
  br i1 %again, label %loop, label %exit$(||, !prof !0|, !prof !1)
exit:
  %r = add i32 %sum, $(%j|%other|%old)
  ret i32 %r
}

!0 = !{!"branch_weights", i32 1000, i32 1}
!1 = !{!"branch_weights", i32 2, i32 1}
