; Loops that only leave values behind, with any step.
; passes: loop(indvars,loop-deletion)
; reaches: final values computed
define i32 @f(i32 %a, i32 %b, i32 %c) {
entry:
  %small = and i32 %a, 63
  %first = trunc i32 %b to i6
  %start = sext i6 %first to $t(i8|i32|i32|i64)
  %last = trunc i32 %a to i7
  %bound = sext i7 %last to $t
  br label %loop
loop:
  %i = phi $t [$(0|%start), %entry], [%next, %loop]
  %j = phi i32 [$(0|%c), %entry], [%other, %loop]
  %sum = phi i32 [%b, %entry], [%total, %loop]
  %p = phi ptr [@heap, %entry], [%q, %loop]
  %other = add i32 %j, $(1|-3|%c|%small)
  %triple = mul i32 %j, $(3|%b)
  %total = add i32 %sum, $(%j|%other|%triple|%a|%sum)
  %q = getelementptr i16, ptr %p, i32 $(1|%small)
  $(%next = add $(nsw|nsw|nuw) $t %i, $(1|1|2|3)
  %again = icmp $(slt|sle|slt) $t $(%i|%next), %bound|%next = add nsw $t %i, $(-1|-2|-5)
  %again = icmp $(sgt|sge) $t $(%i|%next), %bound|%next = add $t %i, 1
  %narrow = and $t %bound, 63
  %past = add $t %narrow, 40
  %again = icmp $(ne|slt) $t $(%i|%next), %past)
  br i1 %again, label %loop, label %exit
exit:
  %end = ptrtoint ptr $(%p|%q|@heap) to i32
  %distance = sub i32 %end, ptrtoint (ptr @heap to i32)
  %r = xor i32 $(%j|%other|%total|%total), %distance
  ret i32 %r
}
