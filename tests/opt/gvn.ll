; A load is forwarded round a loop, past a store of another type, and from the store before the loop.
; passes: gvn
define i32 @f(ptr %count, ptr %real, i32 %n) {
entry:
  store i32 0, ptr %count, !tbaa !3
  br label %loop
loop:
  %old = load i32, ptr %count, !tbaa !3
  %new = add i32 %old, 1
  store i32 %new, ptr %count, !tbaa !3
  store float 1.0, ptr %real, !tbaa !4
  %more = icmp ult i32 %new, %n
  br i1 %more, label %loop, label %done
done:
  %total = load i32, ptr %count, !tbaa !3
  %wrong = sub i32 %total, %n
  ret i32 %wrong
}

define i32 @main() {
  %count = alloca i32
  %real = alloca float
  %r = call i32 @f(ptr %count, ptr %real, i32 3)
  ret i32 %r
}

!0 = !{!"root"}
!1 = !{!"int", !0, i64 0}
!2 = !{!"float", !0, i64 0}
!3 = !{!1, !1, i64 0}
!4 = !{!2, !2, i64 0}
