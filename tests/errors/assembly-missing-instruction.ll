; error: this processor does not have the instruction
; cores: m3

define i32 @f(i32 %x) {
  %r = call i32 asm "uadd8 $0, $1, $1", "=r,r"(i32 %x)
  ret i32 %r
}
