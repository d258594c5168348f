; passes: cgscc(inline,function(simplifycfg,gvn,loop(licm),adce))

define internal i32 @restricted(ptr noalias %a, ptr noalias %b) {
  store i32 0, ptr %a
  store i32 2, ptr %b
  %kept = load i32, ptr %a
  ret i32 %kept
}

; Each call keeps its own promise, and says nothing of the other's pointers.
define i32 @twice(ptr %a, ptr %b, ptr %c) {
  %first = call i32 @restricted(ptr %a, ptr %b)
  %second = call i32 @restricted(ptr %b, ptr %c)
  %after = load i32, ptr %a
  %both = or i32 %first, %second
  %all = or i32 %both, %after
  ret i32 %all
}

; Only the first load may leave the loop: the scope of the second starts again in each iteration.
define void @loop(ptr %from, ptr %other, ptr %to, i32 %count) {
entry:
  call void @llvm.experimental.noalias.scope.decl(metadata !3)
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  call void @llvm.experimental.noalias.scope.decl(metadata !4)
  %x = load i32, ptr %from, !alias.scope !3
  %y = load i32, ptr %other, !alias.scope !4
  %sum = add i32 %x, %y
  %place = getelementptr i32, ptr %to, i32 %i
  store i32 %sum, ptr %place, !noalias !5
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, %count
  br i1 %again, label %loop, label %done
done:
  ret void
}

define i32 @main() {
  %a = alloca i32
  %b = alloca i32
  %result = call i32 @twice(ptr %a, ptr %b, ptr %a)
  %zero = sub i32 %result, 2
  ret i32 %zero
}

!0 = distinct !{!0}
!1 = distinct !{!1, !0}
!2 = distinct !{!2, !0}
!3 = !{!1}
!4 = !{!2}
!5 = !{!1, !2}
