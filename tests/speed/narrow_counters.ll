; Loops that count in a byte or a halfword, which may pass its sign bit or wrap.
; passes: correlated-propagation,loop(indvars)
; reaches: counters widened
define i32 @f(i32 %a, i32 %b, i32 %c) {
entry:
  %small = and i32 %a, $(7|255)
  %bound = trunc i32 %small to $t(i8|i16)
  br label %loop
loop:
  %i = phi $t [$(0|0|3|120|-6|%bound), %entry], [%next, %body]
  %sum = phi i32 [%b, %entry], [%total, %body]
  %goes_on = icmp $(ult|ule|slt|ne) $t %i, $(%bound|-1|-2|-1)
  br i1 %goes_on, label %body, label %exit
body:
  %next = add $(|nuw|nsw|nuw nsw) $t %i, $(1|1|2|-1|-1)
  %near = add $(|nsw) $t %i, $(1|-1)
  %wide = $(zext|sext) $t $(%i|%next|%near) to i32
  %is_low = icmp $cmp $t %i, $(%bound|5|-3)
  %low = zext i1 %is_low to i32
  %mixed = mul i32 %sum, 3
  %more = add i32 %mixed, %wide
  %total = xor i32 %more, %low
  %again = icmp $(ult|ult|slt|ne|ugt) $t %next, $(%bound|12|126|-2|0)
  br i1 %again, label %loop, label %exit
exit:
  %result = phi i32 [%sum, %loop], [%total, %body]
  ret i32 %result
}
