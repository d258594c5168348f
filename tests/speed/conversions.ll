; Conversions that scale or saturate, and the lesser or greater of two floats.
; cores: m4f m7 m33 a9 m55 m0
; reaches: vcvt.s32.f32	s | , #15 | vcmp.f32
define i32 @f(i32 %a, i32 %b, i32 %c) {
  %whole = $(sitofp|uitofp) i32 %a to float
  %x = fmul float %whole, $(1.0|0x3F00000000000000|0x3E00000000000000|0x3DF0000000000000|0x3DE0000000000000|0.75|-0.5)
  %odd = bitcast i32 %b to float
  %quiet = fadd float %odd, 0.0
  %y = $(fadd float %x, 0.0|call nsz float @llvm.$(minnum|maxnum)(float $(%x, float %quiet|%quiet, float %x))|fadd float %odd, %x)
  %scaled = fmul float %y, $(1.0|32768.0|2147483648.0|4294967296.0|8589934592.0|3.0|-128.0)
  %n = call $t(i8|i16|i17|i32|i32|i64) @llvm.$(fptosi|fptoui).sat.$t.f32(float %scaled)
  %wide = sext $t %n to i65
  %r = trunc i65 %wide to i32
  ret i32 %r
}
