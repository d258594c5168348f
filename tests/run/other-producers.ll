; What LLVM 22 does not write: the constant expressions of LLVM 14 to 18, and the literals of LLVM 23.
; cores: m3 m0 a9

module asm(target_cpu: "generic")
    ".data"
    "seven: .word 7"

@seven = external global i32
@absent = extern_weak global i32
@floats = global [5 x float] [float 1.000000e-01, float -inf, float +qnan, float -snan(0x5), float f0x3F9E0651]
@half = global half 5.960460e-08

define i32 @main() {
  %chosen = load i32, ptr select (i1 icmp ne (ptr @absent, ptr null), ptr @absent, ptr @seven)
  %a = add i32 %chosen, zext (i1 icmp eq (ptr @absent, ptr null) to i32)
  %b = add i32 %a, sext (i1 icmp ugt (ptr @seven, ptr @absent) to i32)
  %c = add i32 %b, zext (i1 icmp sle (i32 or (i32 ptrtoint (ptr @absent to i32), i32 -1), i32 0) to i32)
  %bits = load <5 x i32>, ptr @floats, align 4
  %differences = xor <5 x i32> %bits, <i32 u0x3dcccccd, i32 u0xff800000, i32 u0x7fc00000, i32 u0xff800005, i32 u0x3f9e0651>
  %any = call i32 @llvm.vector.reduce.or.v5i32(<5 x i32> %differences)
  %least = load i16, ptr @half
  %one = zext i16 %least to i32
  %d = add i32 %c, %one
  %wrong = sub i32 %d, 9
  %status = or i32 %wrong, %any
  ret i32 %status
}
