; Comparisons that may follow from those before them, and from how a counter moves.
; passes: constraint-elimination
; reaches: comparisons simplified
define i32 @f(i32 %a, i32 %b, i32 %c) {
entry:
  %x = $(add $(|nuw|nsw) i32 %a, $(0|1|-1|2)|and i32 %a, %c|lshr i32 %a, $(0|1)|urem i32 %c, %a|sub $(|nuw) i32 %b, %a|call i32 @llvm.$(umin|smin|umax|smax|usub.sat)(i32 %a, i32 %c))
  %first = icmp $cmpA i32 $(%a, %b|%x, %b|%a, 0|%a, 5)
  br i1 %first, label %second, label %out
second:
  %then = icmp $cmpB i32 $(%b, %c|%b, %c|%b, 12|%x, 0|%a, %c)
  br i1 %then, label %loop, label %out
loop:
  %i = phi i32 [$(%a|%a|%x|0), %second], [%next, %latch]
  %sum = phi i32 [0, %second], [%more, %latch]
  %next = add $(||nuw|nsw) i32 %i, $(1|1|1|-1|2)
  %p = icmp $cmpC i32 $(%i|%next), $(%b|%b|%c|%a|0)
  %q = icmp $cmpD i32 $(%a|%x), $(%b|%c)
  %least = call i32 @llvm.$(umin|smin|umax|smax)(i32 %i, i32 $(%a|%b|%c))
  %u = select i1 %p, i32 %least, i32 7
  %v = select i1 %q, i32 %u, i32 %i
  %fuel = add i32 %sum, 1
  %bits = shl i32 %v, 8
  %salt = select i1 %p, i32 4096, i32 0
  %mixed = xor i32 %bits, %salt
  %more = add i32 %fuel, %mixed
  %spent = and i32 %more, 32
  %stop = icmp ne i32 %spent, 0
  br i1 %stop, label %done, label %latch
latch:
  %again = icmp $(ult|slt|ne|ne|ugt|sgt|ule|sle) i32 $(%next|%next|%i), $(%b|%b|%c)
  br i1 %again, label %loop, label %done
done:
  ret i32 %more
out:
  ret i32 -1
}
