; What real programs do with inline assembly: an IT block over several statements, a register read by an empty one, a
; doubleword in an even pair, asm goto with an output, and an early output that shares its register with an input.
; cores: m3 m33 a9

define i32 @pick(i32 %x) naked noinline {
  call void asm sideeffect "tst r0, #4", ""()
  call void asm sideeffect "ite eq", ""()
  call void asm sideeffect "moveq r0, #1", ""()
  call void asm sideeffect "movne r0, #2", ""()
  call void asm sideeffect "bx lr", ""()
  unreachable
}

define i32 @depth() noinline {
  %local = alloca i32
  store volatile i32 0, ptr %local
  %pointer = call i32 asm "", "={sp}"()
  %address = ptrtoint ptr %local to i32
  %distance = sub i32 %address, %pointer
  %far = lshr i32 %distance, 6
  ret i32 %far
}

@wide = global i64 30064771075

define i32 @halves(i32 %x, ptr %address) noinline {
  %both = call i64 asm "ldrd $0, [$1]", "=&r,r"(ptr %address)
  %shifted = lshr i64 %both, 32
  %high = trunc i64 %shifted to i32
  %sum = add i32 %high, %x
  ret i32 %sum
}

define i32 @doubled(i32 %x) noinline {
entry:
  %twice = callbr i32 asm "adds $0, $1, $1; bmi ${2:l}", "=r,r,!i,~{cc}"(i32 %x) to label %done [label %negative]
negative:
  %magnitude = sub i32 1, %twice
  br label %done
done:
  %result = phi i32 [ %twice, %entry ], [ %magnitude, %negative ]
  ret i32 %result
}

define i32 @stepped(i32 %x) noinline {
  %named = call i32 asm "adds $0, #1; subs $0, $0, $2", "=&{r0},{r0},r,~{cc}"(i32 %x, i32 %x)
  %tied = call i32 asm "adds $0, #2; subs $0, $0, $2", "=&r,0,r,~{cc}"(i32 %named, i32 %named)
  %sum = add i32 %named, %tied
  ret i32 %sum
}

define i32 @main() {
  %a = call i32 @pick(i32 4)
  %b = call i32 @depth()
  %c = call i32 @halves(i32 %a, ptr @wide)
  %d = call i32 @doubled(i32 %c)
  %minus = sub i32 %b, %d
  %e = call i32 @doubled(i32 %minus)
  %f = call i32 @stepped(i32 %e)
  %total = add i32 %e, %f
  %wrong = sub i32 %total, 40
  ret i32 %wrong
}
