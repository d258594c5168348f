; All ones or zero by a sign is a shift, also where the truth value is first negated.
; cores: m0 m3 arm7-thumb a9
; exercises: combine

define i8 @clamp(i16 signext %s) minsize noinline optsize {
  %is_outside = icmp ugt i16 %s, 255
  %is_positive = icmp sgt i16 %s, -1
  %limit = sext i1 %is_positive to i8
  %low = trunc i16 %s to i8
  %r = select i1 %is_outside, i8 %limit, i8 %low
  ret i8 %r
}

define i32 @main() {
  %inside = call i8 @clamp(i16 signext 77)
  %above = call i8 @clamp(i16 signext 300)
  %below = call i8 @clamp(i16 signext -4)
  %first = xor i8 %inside, 77
  %second = xor i8 %above, -1
  %either = or i8 %first, %second
  %any = or i8 %either, %below
  %wrong = zext i8 %any to i32
  ret i32 %wrong
}
