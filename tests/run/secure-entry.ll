; An entry function has a second name, does not trust its argument to be extended, and leaves the return address in each
; scratch register that is not a result.
; cores: m33

@levels = internal global [4 x i32] [i32 0, i32 0, i32 42, i32 0]

define i32 @lookup(i8 zeroext %index) noinline "cmse_nonsecure_entry" {
  %wide = zext i8 %index to i32
  %place = getelementptr i32, ptr @levels, i32 %wide
  %level = load volatile i32, ptr %place
  ret i32 %level
}

define i32 @main() {
  %wrong = call i32 asm sideeffect "mov r0, #0x1000; adds r0, #2; bl __acle_se_lookup; subs r0, #42; .irp r, r1, r2, r3, r12; eor \5Cr, lr; orr r0, \5Cr; .endr", "={r0},~{r1},~{r2},~{r3},~{r12},~{lr},~{cc}"()
  ret i32 %wrong
}
