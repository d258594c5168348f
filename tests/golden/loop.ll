; A counted loop with a post-incremented load, and a minimum that needs no branch.
define i32 @clamped_sum(ptr %values, i32 %count, i32 %limit) nounwind {
entry:
  %empty = icmp eq i32 %count, 0
  br i1 %empty, label %done, label %loop
loop:
  %cursor = phi ptr [ %values, %entry ], [ %next, %loop ]
  %left = phi i32 [ %count, %entry ], [ %fewer, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %more, %loop ]
  %value = load i32, ptr %cursor
  %next = getelementptr inbounds i8, ptr %cursor, i32 4
  %more = add i32 %sum, %value
  %fewer = add i32 %left, -1
  %last = icmp eq i32 %fewer, 0
  br i1 %last, label %done, label %loop
done:
  %total = phi i32 [ 0, %entry ], [ %more, %loop ]
  %clamped = call i32 @llvm.smin.i32(i32 %total, i32 %limit)
  ret i32 %clamped
}

@values = constant [3 x i32] [i32 10, i32 20, i32 12]

define i32 @main() nounwind {
  %sum = call i32 @clamped_sum(ptr @values, i32 3, i32 100)
  %wrong = sub i32 %sum, 42
  ret i32 %wrong
}
