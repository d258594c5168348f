; Literal pools are placed by the real size of inline assembly, which its text does not show.

define i32 @main() {
  %slot = alloca i32
  store volatile i32 305419896, ptr %slot
  call void asm sideeffect ".rept 2500\0Anop\0A.endr", "~{memory}"()
  %value = load volatile i32, ptr %slot
  %wrong = xor i32 %value, 305419896
  ret i32 %wrong
}
