; Tests for null, some of which an earlier access or test has answered, in the same function or in every caller.
; passes: ipsccp,function(instcombine)
; removes: %is_null | %was_null | %is_still_null
define internal i32 @check(ptr %p) noinline optsize {
  %is_null = icmp eq ptr %p, null
  %r = select i1 %is_null, i32 100, i32 200
  ret i32 %r
}

define i32 @f(i32 %a, i32 %b, i32 %c) optsize {
entry:
  %odd = trunc i32 %a to i1
  %chosen = select i1 %odd, ptr @heap, ptr null
  %slot = alloca ptr
  store volatile ptr %chosen, ptr %slot
  %p = load volatile ptr, ptr %slot
  %field = getelementptr $(inbounds|) i8, ptr %p, i32 4
  %is_set = icmp ne ptr %p, null
  %is_large = icmp ugt i32 %b, 9
  br i1 $(%is_set|%is_set|%is_large), label %side, label %join
side:
  %early = $(load i32, ptr $(%p|%field|@heap)|call i32 @check(ptr %p)|call i32 @check(ptr %p))
  %was_null = icmp eq ptr %p, null
  %inside = select i1 %was_null, i32 7, i32 %early
  br label %join
join:
  %merged = phi i32 [%c, %entry], [%inside, %side]
  %late = $(call i32 @check(ptr $(%p|@heap))|add i32 %c, 1)
  %default = select i1 %is_set, $(ptr %p, ptr @heap|ptr @heap, ptr %p)
  %is_still_null = icmp eq ptr $(%default|%p), null
  %last = select i1 %is_still_null, i32 1000, i32 %late
  %result = add i32 %merged, %last
  ret i32 %result
}
