; A comparison of floats that the ones before it may have answered. Either may be a NaN.
; passes: correlated-propagation
; removes: %third
define i32 @f(i32 %a, i32 %b, i32 %c) {
entry:
  %p = srem i32 %a, 3
  %q = srem i32 %b, 3
  %x = sitofp i32 %p to float
  %divisor = sitofp i32 %q to float
  %y = fdiv float %divisor, %divisor
  %first = fcmp $fcmpA float %x, %y
  br i1 %first, $(label %next, label %out|label %out, label %next)
next:
  %second = fcmp $fcmpB float $(%x, %y|%y, %x|%y, 0.0)
  br i1 %second, label %out, label %last
last:
  %third = fcmp $fcmpC float $(%x, %y|%y, %x)
  %bit = zext i1 %third to i32
  br label %out
out:
  %result = phi i32 [2, %entry], [3, %next], [%bit, %last]
  ret i32 %result
}
