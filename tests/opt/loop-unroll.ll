; Three iterations are unrolled by themselves, a pragma asks for two copies, and another for none.
; passes: loop(loop-unroll),sccp,simplifycfg,instcombine
define i32 @cube(i32 %x) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %power = phi i32 [ 1, %entry ], [ %higher, %loop ]
  %higher = mul i32 %power, %x
  %next = add i32 %i, 1
  %more = icmp ne i32 %next, 3
  br i1 %more, label %loop, label %done
done:
  ret i32 %higher
}

define i32 @twice(i32 %x) optsize {
entry:
  br label %loop
loop:
  %value = phi i32 [ %x, %entry ], [ %half, %loop ]
  %half = lshr i32 %value, 1
  %more = icmp ugt i32 %half, 3
  br i1 %more, label %loop, label %done, !llvm.loop !0
done:
  ret i32 %half
}

define i32 @never(i32 %x) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  %more = icmp ne i32 %next, 3
  br i1 %more, label %loop, label %done, !llvm.loop !2
done:
  ret i32 %next
}

define i32 @main() {
  %cube = call i32 @cube(i32 3)
  %small = call i32 @twice(i32 %cube)
  %three = call i32 @never(i32 0)
  %wrong = xor i32 %small, %three
  ret i32 %wrong
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.unroll.count", i32 2}
!2 = distinct !{!2, !3}
!3 = !{!"llvm.loop.unroll.disable"}
