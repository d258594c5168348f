; The expected value is followed through a comparison.
; passes: lower-expect
define i32 @f(i32 %x) {
  %hinted = call i32 @llvm.expect.i32(i32 %x, i32 0)
  %failed = icmp ne i32 %hinted, 0
  br i1 %failed, label %rare, label %usual
rare:
  ret i32 1
usual:
  ret i32 0
}

define i32 @main() {
  %r = call i32 @f(i32 0)
  ret i32 %r
}
