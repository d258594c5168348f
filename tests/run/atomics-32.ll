; With this feature a core without exclusive access loads and stores in line. The host has no atomic routine to call.
; cores: m0
; flags: -mattr=+atomics-32

@word = global i32 0
@byte = global i8 0

define i32 @main() {
  store atomic i32 77, ptr @word seq_cst, align 4
  store atomic i8 77, ptr @byte release, align 1
  %word = load atomic i32, ptr @word acquire, align 4
  %byte = load atomic i8, ptr @byte monotonic, align 1
  %wide = zext i8 %byte to i32
  %sum = add i32 %word, %wide
  %wrong = sub i32 %sum, 154
  ret i32 %wrong
}
