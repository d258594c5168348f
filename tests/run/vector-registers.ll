; With NEON a vector is passed whole, in a d register or an aligned pair of them, and a single fills the gap.
; cores: a9

define <4 x i16> @middle(float %first, <4 x i32> %quad, <4 x i16> %lanes, float %last) naked noinline {
  call void asm sideeffect "vmov r0, s1; vmov r1, s7; add r0, r1; vmov.f64 d0, d1; vmov s1, r0; bx lr", ""()
  unreachable
}

define i32 @main() {
  %result = call <4 x i16> @middle(float 0.0, <4 x i32> <i32 0, i32 0, i32 0, i32 5>, <4 x i16> <i16 1, i16 2, i16 3, i16 4>, float 2.0)
  %differs = icmp ne <4 x i16> %result, <i16 1, i16 2, i16 5, i16 16384>
  %any = call i1 @llvm.vector.reduce.or.v4i1(<4 x i1> %differs)
  %status = zext i1 %any to i32
  ret i32 %status
}
