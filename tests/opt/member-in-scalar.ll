; passes: gvn
; The type of a variable says nothing about its accesses: `globalopt` makes scalars of members, and leaves their tags.
@state.1 = global i32 0

define i32 @split(ptr %member) {
  store i32 1, ptr @state.1, !tbaa !4
  store i32 0, ptr %member, !tbaa !4
  %x = load i32, ptr @state.1, !tbaa !4
  ret i32 %x
}

define i32 @main() {
  %zero = call i32 @split(ptr @state.1)
  ret i32 %zero
}

!0 = !{!"Simple C/C++ TBAA"}
!1 = !{!"omnipotent char", !0, i64 0}
!2 = !{!"int", !1, i64 0}
!3 = !{!"state", !2, i64 0, !2, i64 4}
!4 = !{!3, !2, i64 4}
