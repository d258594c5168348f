; A loop that calls, divides by or branches on an argument gets a copy for each constant that it is passed.
; passes: specialize
; reaches: copies made
define internal i32 @twice(i32 %x) {
  %r = shl i32 %x, 1
  ret i32 %r
}

define internal i32 @flip(i32 %x) {
  %r = xor i32 %x, 85
  ret i32 %r
}

define $(internal|internal|internal|) i32 @fold(ptr %step, i32 %mode, i32 %count) $(|||noinline) {
entry:
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %latch]
  %sum = phi i32 [0, %entry], [%total, %latch]
  %cell = getelementptr i32, ptr @heap, i32 %i
  %old = load i32, ptr %cell
  %new = $(call i32 %step(i32 %old)|$(udiv|urem|add) i32 %old, %mode)
  %is_kept = icmp eq i32 $(%mode|%i), 3
  br i1 %is_kept, label %latch, label %write
write:
  store i32 %new, ptr %cell
  br label %latch
latch:
  %total = add i32 %sum, %new
  %next = add i32 %i, 1
  %again = icmp ule i32 %next, %count
  br i1 %again, label %loop, label %exit
exit:
  ret i32 %total
}

define i32 @f(i32 %a, i32 %b, i32 %c) {
  %count = and i32 %a, 7
  %mode = or i32 %b, 1
  %x = call i32 @fold(ptr @twice, i32 $(3|10|%mode), i32 %count)
  %y = call i32 @fold(ptr $(@twice|@flip), i32 $(3|7|%mode), i32 $(2|%count))
  %r = sub i32 %x, %y
  ret i32 %r
}
