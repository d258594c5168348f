; Large constants that lie close together, on both sides of a call that destroys the first.
; cores: m4f a9
; exercises: arm-derive-constants

@hash = global i32 0

define void @note(i32 %a, i32 %b, i32 %c) noinline {
  %old = load i32, ptr @hash
  %x = mul i32 %old, %a
  %y = xor i32 %x, %b
  %z = sub i32 %y, %c
  store i32 %z, ptr @hash
  ret void
}

define i32 @main() minsize optsize {
  call void @note(i32 1073877000, i32 1073877004, i32 1073876900)
  call void @note(i32 1073877001, i32 2147483643, i32 -2147483646)
  %got = load i32, ptr @hash
  %wrong = xor i32 %got, -14058415
  ret i32 %wrong
}
