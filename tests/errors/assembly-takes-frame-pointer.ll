; error: inline assembly uses r7, which the frame needs

define void @f(i32 %bytes) {
  %room = alloca i8, i32 %bytes
  call void asm sideeffect "svc 0", "{r7},r"(i32 20, ptr %room)
  ret void
}
