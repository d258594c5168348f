; A limit that returns early from a scope, as clang writes it, is still one instruction.
; passes: simplifycfg,jump-threading
; cores: m4f m55 m0
; reaches: ssat | usat
define i32 @f(i32 %a, i32 %b, i32 %c) {
entry:
  %x = $(add i32 %a, %b|ashr i32 %a, 7)
  %is_high = icmp sgt i32 %x, $k(127|255|32767)
  br i1 %is_high, label %cleanup, label %second
second:
  %least = xor i32 $k, $(-1|$k)
  %is_low = icmp slt i32 %x, %least
  br i1 %is_low, label %cleanup, label %inside
inside:
  br label %cleanup
cleanup:
  %state = phi i32 [1, %entry], [1, %second], [0, %inside]
  %early = phi i32 [$k, %entry], [%least, %second], [undef, %inside]
  switch i32 %state, label %never [i32 0, label %rest i32 1, label %exit]
rest:
  br label %exit
exit:
  %r = phi i32 [%early, %cleanup], [%x, %rest]
  ret i32 %r
never:
  unreachable
}
