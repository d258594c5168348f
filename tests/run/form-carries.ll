; A carry and a borrow that are spelled as comparisons, each of which does and does not happen.
; cores: m4f m0 a9
; exercises: form-carries

define i32 @add(i32 %a, i32 %b, i32 %high) noinline {
  %low = add i32 %a, %b
  %wrapped = icmp ult i32 %low, %a
  %carry = zext i1 %wrapped to i32
  %top = add i32 %high, %carry
  %shifted = shl i32 %top, 8
  %result = xor i32 %shifted, %low
  ret i32 %result
}

define i32 @subtract(i32 %a, i32 %b, i32 %high) noinline {
  %low = sub i32 %a, %b
  %wrapped = icmp ult i32 %a, %b
  %borrow = zext i1 %wrapped to i32
  %top = sub i32 %high, %borrow
  %shifted = shl i32 %top, 8
  %result = xor i32 %shifted, %low
  ret i32 %result
}

define i32 @main() {
  %a = call i32 @add(i32 -1, i32 1, i32 5)
  %b = call i32 @add(i32 -2, i32 1, i32 %a)
  %c = call i32 @subtract(i32 3, i32 3, i32 %b)
  %got = call i32 @subtract(i32 2, i32 3, i32 %c)
  %wrong = xor i32 %got, 65791
  ret i32 %wrong
}
