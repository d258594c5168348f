; A frame beyond every offset field, a realigned one with a dynamic part, one that only a rare path needs, and a guarded one.

@__stack_chk_guard = global i32 1234567

define void @__stack_chk_fail() {
  call void @llvm.trap()
  unreachable
}

define void @put(ptr %to, i32 %value) noinline {
  store volatile i32 %value, ptr %to
  ret void
}

define i32 @large(i32 %a, i32 %b, i32 %c, i32 %d, i32 %on_stack) noinline {
  %words = alloca [30000 x i32]
  %last = getelementptr i32, ptr %words, i32 29999
  call void @put(ptr %words, i32 %d)
  store volatile i32 %on_stack, ptr %last
  %x = load volatile i32, ptr %words
  %y = load volatile i32, ptr %last
  %r = add i32 %x, %y
  ret i32 %r
}

define i32 @realigned(i32 %count, i32 %b, i32 %c, i32 %d, i32 %on_stack) noinline {
  %fixed = alloca i32, align 128
  %dynamic = alloca i32, i32 %count
  call void @put(ptr %fixed, i32 %on_stack)
  call void @put(ptr %dynamic, i32 %count)
  %address = ptrtoint ptr %fixed to i32
  %misalignment = and i32 %address, 127
  %x = load volatile i32, ptr %fixed
  %y = load volatile i32, ptr %dynamic
  %xy = add i32 %x, %y
  %r = add i32 %xy, %misalignment
  ret i32 %r
}

define i32 @wrapped(i32 %x) noinline {
  %slot = alloca i32
  %is_easy = icmp eq i32 %x, 0
  br i1 %is_easy, label %easy, label %hard
easy:
  ret i32 1
hard:
  call void @put(ptr %slot, i32 %x)
  %y = load volatile i32, ptr %slot
  %r = add i32 %x, %y
  ret i32 %r
}

; Unoptimised code may spill, but never between the buffer and its guard.
define i32 @guarded(i32 %beyond) noinline sspstrong {
  %buffer = alloca [4 x i32]
  %above = getelementptr i32, ptr %buffer, i32 %beyond
  %r = load volatile i32, ptr %above
  ret i32 %r
}

define i32 @main() {
  %a = call i32 @large(i32 0, i32 0, i32 0, i32 1, i32 2)
  %b = call i32 @realigned(i32 5, i32 0, i32 0, i32 0, i32 10)
  %c = call i32 @wrapped(i32 0)
  %d = call i32 @wrapped(i32 20)
  %ab = add i32 %a, %b
  %cd = add i32 %c, %d
  %abcd = add i32 %ab, %cd
  %guard = call i32 @guarded(i32 4)
  %all = add i32 %abcd, %guard
  %r = sub i32 %all, 1234626
  ret i32 %r
}
