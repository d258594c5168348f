; passes: default<O2>
; With semantic interposition, only a definition that is `dso_local` is sure to be the one that is used.

@limit = constant i32 1
@own_limit = dso_local constant i32 1

define i32 @hook() {
  ret i32 1
}

define dso_local i32 @own() {
  ret i32 1
}

define i32 @countdown(i32 %n) {
entry:
  %is_done = icmp eq i32 %n, 0
  br i1 %is_done, label %done, label %again
again:
  %less = add i32 %n, -1
  %result = call i32 @countdown(i32 %less)
  ret i32 %result
done:
  ret i32 0
}

; It may be inlined, but of the copy that a call reaches it says only that nothing is thrown.
define linkonce_odr dso_local i32 @copy() noinline {
  ret i32 1
}

define dso_local i32 @user() noinline {
  call i32 @hook()
  %a = call i32 @hook()
  %b = call i32 @own()
  %c = load i32, ptr @limit
  %d = load i32, ptr @own_limit
  %e = call i32 @copy()
  %ab = sub i32 %a, %b
  %cd = sub i32 %c, %d
  %both = or i32 %ab, %cd
  %result = mul i32 %both, %e
  ret i32 %result
}

define i32 @main() {
  %status = call i32 @user()
  ret i32 %status
}

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"SemanticInterposition", i32 1}
