; Threading makes every user of a demoted value unreachable, which takes its slot away before it is promoted.
; passes: jump-threading
define i32 @f(i1 %c) {
entry:
  br i1 %c, label %first, label %gate
first:
  br label %gate
gate:
  %open = phi i1 [ false, %entry ], [ false, %first ]
  br i1 %open, label %split, label %done
split:
  br i1 %c, label %left, label %right
left:
  br label %never
right:
  br label %never
never:
  %flag = phi i1 [ true, %left ], [ true, %right ]
  br i1 %flag, label %done, label %other
other:
  %wide = zext i1 %flag to i32
  ret i32 %wide
done:
  ret i32 0
}

define i32 @main() {
  %r = call i32 @f(i1 true)
  ret i32 %r
}
