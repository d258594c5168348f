; Constraints, tied and early-clobbered operands, local labels, implicit IT blocks, literals and asm goto.
; cores: m3 m4f m4-softfp m33

define i32 @sum_to(i32 %n) noinline {
  %r = call { i32, i32 } asm "movs $0, #0\0A1: add $0, $0, $1\0Asubs $1, #1\0Abne 1b", "=&l,=l,1,~{cc}"(i32 %n)
  %sum = extractvalue { i32, i32 } %r, 0
  ret i32 %sum
}

define i32 @magnitude(i32 %x) noinline {
  %r = call i32 asm "cmp $0, #0\0Arsblt $0, $0, #0", "=r,0,~{cc}"(i32 %x)
  ret i32 %r
}

define i32 @clobbers_saved_registers(i32 %x) noinline {
  %r = call i32 asm "ldr r4, =0x12345678\0Amov r8, $2\0Aadd $0, $1, r4\0Aadd $0, r8", "=&r,r,I,~{r4},~{r8}"(i32 %x, i32 8)
  ret i32 %r
}

define i32 @jumps(i32 %x) noinline {
  callbr void asm sideeffect "cmp $0, #7\0Abeq ${1:l}", "r,!i,~{cc}"(i32 %x) to label %other [label %seven]
seven:
  ret i32 100
other:
  ret i32 1
}

define i32 @main() {
  %a = call i32 @sum_to(i32 10)
  %b = call i32 @magnitude(i32 -5)
  %c = call i32 @clobbers_saved_registers(i32 -305419896)
  %d = call i32 @jumps(i32 7)
  %e = call i32 @jumps(i32 8)
  %ab = add i32 %a, %b
  %cd = add i32 %c, %d
  %abcd = add i32 %ab, %cd
  %all = add i32 %abcd, %e
  %r = sub i32 %all, 169
  ret i32 %r
}
