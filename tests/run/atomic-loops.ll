; Updates that take a loop round a compare-and-swap, and barriers that repeat.
; cores: m3 m4f m33 a9

@float = global float 1.5
@count = global i16 3

define i32 @main() {
  %a = atomicrmw fadd ptr @float, float 2.0 seq_cst
  %b = atomicrmw fsub ptr @float, float 0.5 release
  %c = atomicrmw uinc_wrap ptr @count, i16 3 monotonic
  %d = atomicrmw udec_wrap ptr @count, i16 9 acquire
  %e = atomicrmw usub_cond ptr @count, i16 4 seq_cst
  %f = atomicrmw usub_sat ptr @count, i16 6 seq_cst
  fence seq_cst
  %float = load float, ptr @float
  %count = load i16, ptr @count
  %ab = fmul float %a, %b
  %all = fadd float %ab, %float
  %floats_differ = fcmp une float %all, 8.25
  %t1 = xor i16 %c, 3
  %t2 = xor i16 %e, 9
  %t3 = xor i16 %f, 5
  %o1 = or i16 %t1, %d
  %o2 = or i16 %t2, %t3
  %o3 = or i16 %o1, %o2
  %o4 = or i16 %o3, %count
  %wide = zext i16 %o4 to i32
  %status = select i1 %floats_differ, i32 -1, i32 %wide
  ret i32 %status
}
