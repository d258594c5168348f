; A variable that a loop reads and perhaps writes, beside accesses that may be to the same place.
; passes: loop(licm),sroa
; reaches: locations promoted
define i32 @f(i32 %a, i32 %b, i32 %c) {
entry:
  %local = alloca i32
  store i32 %c, ptr %local
  %index = and i32 %b, 3
  %unknown = getelementptr i32, ptr @heap, i32 %index
  %count = and i32 %a, 7
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %latch]
  %sum = phi i32 [0, %entry], [%total, %latch]
  %old = load i32, ptr $p(@heap|@heap|%local|%unknown)
  %test = icmp $cmp i32 %i, $(%index|%old|2)
  br i1 $(%test|%test|true), label %write, label $(%latch|%latch|%exit)
write:
  %new = add i32 %old, %i
  store i32 %new, ptr $p
  br label %latch
latch:
  %seen = $(load i32, ptr %unknown|add i32 %i, 1|call i32 @peek()|call i32 @poke())
  %both = xor i32 %old, %seen
  %total = add i32 %sum, %both
  %next = add i32 %i, 1
  %again = icmp ule i32 %next, %count
  store i32 %total, ptr getelementptr (i32, ptr @heap, i32 $(2|9|9))
  br i1 %again, label %loop, label %exit
exit:
  %last = load i32, ptr %local
  ret i32 %last
}

define i32 @peek() noinline memory(read) {
  %value = load i32, ptr @heap
  ret i32 %value
}

define i32 @poke() noinline {
  store i32 5, ptr @heap
  ret i32 0
}
