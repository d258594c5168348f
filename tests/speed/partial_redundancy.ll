; Expressions and loads that one way into a join has computed already.
; passes: gvn
; reaches: expressions merged from predecessors | loads removed
define i32 @f(i32 %a, i32 %b, i32 %c) {
entry:
  %index = and i32 %b, 3
  %cell = getelementptr i32, ptr @heap, i32 %index
  %test = icmp $cmp i32 %c, 5
  br i1 %test, label %left, label %right
left:
  %first = $op i32 $(%a, %b|%a, %b|%b, %a)
  %old = load i32, ptr %cell
  %both = xor i32 $(%first|%a), %old
  store i32 %both, ptr $(%cell|%cell|getelementptr (i32, ptr @heap, i32 2))
  br label %join
right:
  %second = $($op|$plain) i32 $(%c, %b|%a, %b|%a, 3)
  store i32 $(%second|%c), ptr getelementptr (i32, ptr @heap, i32 $(1|8))
  br label %join
join:
  %x = phi i32 [%a, %left], [$(%a|%c), %right]
  %y = $($op|$op|$plain) i32 $(%x, %b|%a, %b)
  %new = load i32, ptr %cell
  %r = add i32 %y, %new
  ret i32 %r
}
