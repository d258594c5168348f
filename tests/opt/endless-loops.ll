; An idle loop without a way out is unreachable if it must make progress, and otherwise stays. A cycle with two entries
; may be threaded, and the result of a function that others can call is still known.
; passes: ipsccp,function(loop(loop-deletion),jump-threading,simplifycfg)
define i32 @promised(i1 %spin) {
entry:
  br i1 %spin, label %loop, label %done
loop:
  br label %loop, !llvm.loop !0
done:
  ret i32 0
}

define i32 @not_promised(i1 %spin) {
entry:
  br i1 %spin, label %loop, label %done
loop:
  br label %loop
done:
  ret i32 0
}

define i32 @retry(i1 %is_empty, i32 %room, ptr %refills) {
entry:
  br i1 %is_empty, label %refill, label %check
refill:
  store i32 1, ptr %refills
  br label %check
check:
  %left = phi i32 [%room, %entry], [64, %refill]
  %is_short = icmp ult i32 %left, 8
  br i1 %is_short, label %refill, label %done
done:
  ret i32 %left
}

; An odd step meets every value, and an even one may not.
define void @counts(i8 %from) {
entry:
  br label %odd
odd:
  %i = phi i8 [%from, %entry], [%after_i, %odd]
  %after_i = add i8 %i, 11
  %i_goes_on = icmp ne i8 %after_i, 0
  br i1 %i_goes_on, label %odd, label %even
even:
  %j = phi i8 [%from, %odd], [%after_j, %even]
  %after_j = add i8 %j, 6
  %j_goes_on = icmp ne i8 %after_j, 0
  br i1 %j_goes_on, label %even, label %done
done:
  ret void
}

define weak i32 @replaceable() {
  ret i32 0
}

define i32 @results() {
  %known = call i32 @not_promised(i1 false)
  %unknown = call i32 @replaceable()
  %sum = add i32 %known, %unknown
  ret i32 %sum
}

define i32 @main() {
  %refills = alloca i32
  %first = call i32 @promised(i1 false)
  %second = call i32 @results()
  call void @counts(i8 4)
  %third = call i32 @retry(i1 false, i32 3, ptr %refills)
  %a = add i32 %first, %second
  %sum = add i32 %a, %third
  %status = sub i32 %sum, 64
  ret i32 %status
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.mustprogress"}
