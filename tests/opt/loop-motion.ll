; The loop is rotated, the invariant sum leaves it, the total stays in a register, and the mode picks a copy.
; passes: reassociate,loop(loop-rotate,licm,simple-loop-unswitch<nontrivial>),sroa,simplifycfg,instcombine
@total = global i32 0
@port = global i32 0

define void @f(i32 %n, i32 %a, i32 %b, i1 %mode) {
entry:
  br label %test
test:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %more = icmp slt i32 %i, %n
  br i1 %more, label %body, label %done
body:
  %old = load i32, ptr @total
  %partial = add i32 %old, %a
  %new = add i32 %partial, %b
  store i32 %new, ptr @total
  br i1 %mode, label %report, label %latch
report:
  store i32 %i, ptr @port
  br label %latch
latch:
  %next = add nsw i32 %i, 1
  br label %test
done:
  ret void
}

define i32 @main() {
  call void @f(i32 4, i32 2, i32 3, i1 true)
  call void @f(i32 0, i32 2, i32 3, i1 false)
  %total = load i32, ptr @total
  %wrong = xor i32 %total, 20
  ret i32 %wrong
}
