; A loop that is left from its middle, so that its last block is placed before its head.
target triple = "bpfel"

@cell = global i64 0

define internal i64 @count(i64 %limit) noinline {
entry:
  %is_short = icmp ult i64 %limit, 2
  br i1 %is_short, label %done, label %head
head:
  %index = phi i64 [ %limit, %entry ], [ %next, %latch ]
  store volatile i64 %index, ptr @cell
  %is_odd = trunc i64 %index to i1
  br i1 %is_odd, label %odd, label %test
odd:
  store volatile i64 %index, ptr @cell
  br label %test
test:
  %is_done = icmp eq i64 %index, 12
  br i1 %is_done, label %done, label %latch
latch:
  %seen = load volatile i64, ptr @cell
  %next = add i64 %seen, 1
  br label %head
done:
  %last = load volatile i64, ptr @cell
  ret i64 %last
}

define i64 @main() {
  %count = call i64 @count(i64 9)
  %status = sub i64 %count, 12
  ret i64 %status
}
