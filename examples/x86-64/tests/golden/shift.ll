; With BMI2 the amount of a shift need not be in cl, and a pass that is gated on the feature makes use of that.
; flags: -debug-pass-manager
; log: x86-free-shifts

define i64 @shift(i64 %value, i64 %amount) noinline {
  %shifted = shl i64 %value, %amount
  ret i64 %shifted
}

define i32 @main() {
  %shifted = call i64 @shift(i64 3, i64 4)
  %low = trunc i64 %shifted to i32
  %wrong = sub i32 %low, 48
  ret i32 %wrong
}
