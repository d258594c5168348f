; A handler on the A and R profiles preserves every register and FPSCR, and returns to four bytes before lr.
; cores: a9
; flags: -mattr=-d32

define void @service() noinline {
  call void asm sideeffect ".irp r, r0, r1, r2, r3, r12; mov \5Cr, #0; .endr; vmov d0, r0, r0; vmov d7, r0, r0; vmsr fpscr, r0", "~{r0},~{r1},~{r2},~{r3},~{r12},~{d0},~{d7}"()
  ret void
}

define void @handler() "interrupt"="IRQ" "save-fp" {
  call void @service()
  ret void
}

define i32 @main() {
  %sum = call i32 asm sideeffect ".irp r, r0, r1, r2, r3, r12; mov \5Cr, #0x400000; .endr; vmov d0, r0, r0; vmov d7, r0, r0; vmsr fpscr, r0; mrs r4, cpsr; msr spsr_fsxc, r4; adr lr, 1f + 4; b handler; 1: .irp r, r1, r2, r3, r12; add r0, \5Cr; .endr; vmov r1, s0; vmov r2, s15; vmrs r3, fpscr; add r0, r1; add r0, r2; add r0, r3", "={r0},~{r1},~{r2},~{r3},~{r4},~{r12},~{lr},~{d0},~{d7},~{cc}"()
  %wrong = sub i32 %sum, 33554432
  ret i32 %wrong
}
