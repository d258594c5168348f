; More addresses of fields live across calls than there are registers to keep them in.
; cores: m4f m0
; exercises: recompute

@record = global [8 x i32] [i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8]

define void @mix(ptr %to, ptr %from) noinline {
  %old = load i32, ptr %to
  %new = load i32, ptr %from
  %scaled = mul i32 %old, 5
  %sum = add i32 %scaled, %new
  store i32 %sum, ptr %to
  ret void
}

define i32 @rounds(ptr %a, i32 %n) minsize optsize noinline {
entry:
  %b = getelementptr i8, ptr %a, i32 4
  %c = getelementptr i8, ptr %a, i32 8
  %d = getelementptr i8, ptr %a, i32 12
  %e = getelementptr i8, ptr %a, i32 16
  %f = getelementptr i8, ptr %a, i32 20
  br label %loop
loop:
  %left = phi i32 [ %n, %entry ], [ %next, %loop ]
  call void @mix(ptr %b, ptr %c)
  call void @mix(ptr %d, ptr %e)
  call void @mix(ptr %f, ptr %b)
  call void @mix(ptr %a, ptr %d)
  call void @mix(ptr %c, ptr %f)
  call void @mix(ptr %a, ptr %c)
  %next = add i32 %left, -1
  %again = icmp ne i32 %next, 0
  br i1 %again, label %loop, label %done
done:
  %result = load i32, ptr %a
  ret i32 %result
}

define i32 @main() {
  %got = call i32 @rounds(ptr @record, i32 3)
  %wrong = xor i32 %got, 171298
  ret i32 %wrong
}
