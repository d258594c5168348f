; Small whole numbers and powers of two, for which no regrouping changes a result.
; passes: reassociate,instcombine,loop(licm),instcombine
; reaches: divisions made products | fneg
; removes: llvm.powi | llvm.sqrt | fdiv
; cores: m4f m7 m55 a9 m3
define i32 @f(i32 %a, i32 %b, i32 %c) {
entry:
  %low = and i32 %a, 7
  %x = uitofp i32 %low to float
  %shift = and i32 %b, 2
  %power = shl i32 1, %shift
  %y = uitofp i32 %power to float
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %sum = phi i32 [%c, %entry], [%total, %loop]
  %z = uitofp i32 %i to float
  %root = call $flags(fast|fast|fast|reassoc nsz|arcp|nnan nsz|) float @llvm.sqrt(float %y)
  %u = $(fadd|fsub|fmul|fdiv|fdiv) $flags float $(%x|%z|0.0|%y), $(%y|%y|2.0|-4.0)
  %v = $(fmul $flags float %z, %y|fdiv $flags float %x, %y|fdiv $flags float %z, %y|fmul $flags float %root, %root|call $flags float @llvm.powi.f32.i32(float %y, i32 $(-2|-1|2|3|5)))
  %w = $(fadd $flags float %u, $(%v|%v|0.0|2.0)|fsub $flags float $(%u, %v|%u, %y|%u, %u|%u, 2.0|0.0, %u)|fmul $flags float %u, $(0.0|0.5|%v)|fdiv $flags float %u, $(%y|8.0))
  %scaled = fmul float %w, 256.0
  %n = fptosi float %scaled to i32
  %triple = mul i32 %sum, 3
  %total = add i32 %triple, %n
  %next = add i32 %i, 1
  %again = icmp ule i32 %next, %low
  br i1 %again, label %loop, label %exit
exit:
  ret i32 %total
}
