; After __builtin_unwind_init, a conservative collector finds on the stack what its callers keep in registers.
; cores: m3 m0 m4f a9

define i32 @count(ptr %from, ptr %to) noinline {
entry:
  br label %loop
loop:
  %at = phi ptr [ %from, %entry ], [ %next, %loop ]
  %before = phi i32 [ 0, %entry ], [ %found, %loop ]
  %word = load volatile i32, ptr %at
  %is_root = icmp eq i32 %word, 305419896
  %one = zext i1 %is_root to i32
  %found = add i32 %before, %one
  %next = getelementptr i32, ptr %at, i32 1
  %more = icmp ult ptr %next, %to
  br i1 %more, label %loop, label %exit
exit:
  ret i32 %found
}

define i32 @collect(ptr %top) noinline {
  %bottom = alloca i32
  call void @llvm.eh.unwind.init()
  store volatile i32 0, ptr %bottom
  %found = call i32 @count(ptr %bottom, ptr %top)
  ret i32 %found
}

define i32 @main() {
  %top = call ptr asm sideeffect "mov r10, $1; mov $0, sp", "=r,r,~{r10}"(i32 305419896)
  %found = call i32 @collect(ptr %top)
  %is_lost = icmp eq i32 %found, 0
  %status = zext i1 %is_lost to i32
  ret i32 %status
}
