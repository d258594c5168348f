; cores: m3 m0
; A naked function returns from within its assembly, with flags that say nothing about its result.
define internal i32 @same(i32 %x) naked noinline nounwind optsize {
  call void asm sideeffect "cmp r0, r0\0Abx lr", ""()
  unreachable
}

@seen = global i32 0

define i32 @main() nounwind optsize {
  %x = call i32 @same(i32 -1)
  %is_negative = icmp slt i32 %x, 0
  br i1 %is_negative, label %right, label %wrong
wrong:
  store volatile i32 %x, ptr @seen
  ret i32 1
right:
  ret i32 0
}
