; `__builtin_longjmp` into a frame that is dynamic and realigned, and so reaches its locals from a base pointer.

@buffer = global [5 x ptr] zeroinitializer
@size = global i32 20

define void @leave() noinline {
  call void asm sideeffect "movs r6, #0", "~{r6},~{cc}"()
  call void @llvm.eh.sjlj.longjmp(ptr @buffer)
  unreachable
}

define i32 @main() "frame-pointer"="all" {
entry:
  %local = alloca i32, align 32
  store volatile i32 7, ptr %local
  %size = load volatile i32, ptr @size
  %dynamic = alloca i8, i32 %size
  store volatile i8 1, ptr %dynamic
  %frame = call ptr @llvm.frameaddress(i32 0)
  store ptr %frame, ptr @buffer
  %stack = call ptr @llvm.stacksave()
  store ptr %stack, ptr getelementptr (ptr, ptr @buffer, i32 2)
  %jumped = call i32 @llvm.eh.sjlj.setjmp(ptr @buffer)
  %is.first = icmp eq i32 %jumped, 0
  br i1 %is.first, label %first, label %second
first:
  call void @leave()
  ret i32 1
second:
  %kept = load volatile i32, ptr %local
  %wrong = xor i32 %kept, 7
  ret i32 %wrong
}
