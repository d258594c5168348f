; A loop that switches on a state which its cases set.
; passes: dfa-jump-threading
; reaches: switches threaded
define i32 @f(i32 %a, i32 %b, i32 %c) {
entry:
  %count = and i32 %a, 31
  %first = and i32 %b, 3
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %latch]
  %state = phi i32 [$(0|0|%first), %entry], [%new, %latch]
  %sum = phi i32 [%c, %entry], [%total, %latch]
  %cell = getelementptr i32, ptr @heap, i32 %i
  %word = load i32, ptr %cell
  %byte = and i32 %word, 15
  %low = and i32 %word, 3
  switch i32 %state, label $(%case3|%exit) [i32 0, label %case0 i32 1, label %case1 i32 2, label $(%case2|%case2|%case1) i32 3, label %case3 i32 4, label %case2]
case0:
  %t0 = icmp $cmpA i32 %byte, $(1|4|9)
  %sum0 = $(add|xor|mul) i32 %sum, $(3|%byte|%state)
  %to0 = select i1 %t0, i32 $i2A, i32 $(0|1|2|3|3|7|%state|%low)
  $(|store i32 %sum0, ptr %cell)
  br label %latch
case1:
  %t1 = icmp $cmpB i32 %byte, $(1|4|9)
  %sum1 = $(add|xor|mul) i32 %sum, $(4|%byte|%state)
  %to1 = select i1 %t1, i32 $i2B, i32 $(0|1|2|3|3|7|%state|%low)
  $(|store i32 %sum1, ptr %cell)
  br label %latch
case2:
  %t2 = icmp $cmpC i32 %byte, $(1|4|9)
  %sum2 = $(add|xor|mul) i32 %sum, $(5|%byte|%state)
  %to2 = select i1 %t2, i32 $i2C, i32 $(0|1|2|3|3|7|%state|%low)
  $(|store i32 %sum2, ptr %cell)
  br label %latch
case3:
  %t3 = icmp $cmpD i32 %byte, $(1|4|9)
  %sum3 = $(add|xor|mul) i32 %sum, $(6|%byte|%state)
  %to3 = select i1 %t3, i32 $i2D, i32 $(0|1|2|3|3|7|%state|%low)
  $(|store i32 %sum3, ptr %cell)
  br label %latch
latch:
  %new = phi i32 [%to0, %case0], [$(%to1|2), %case1], [$(%to2|%state), %case2], [$(%to3|0), %case3]
  %total = phi i32 [%sum0, %case0], [%sum1, %case1], [%sum2, %case2], [%sum3, %case3]
  %next = add i32 %i, 1
  %more = icmp ule i32 %next, %count
  %alive = icmp ne i32 %new, $(7|3|9)
  %again = and i1 %more, %alive
  br i1 $(%more|%again), label %loop, label %exit
exit:
  %r = add i32 $(%sum|%i), %state
  ret i32 %r
}
