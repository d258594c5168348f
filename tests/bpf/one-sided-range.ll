; Rust checks `&buffer[14..][..2]` with two tests, which become one of the length itself.

@length = global i64 0

define internal i64 @fits() noinline {
  %length = load volatile i64, ptr @length
  %starts = icmp ugt i64 %length, 13
  %rest = add i64 %length, -14
  %ends = icmp ugt i64 %rest, 1
  %both = select i1 %starts, i1 %ends, i1 false
  %result = zext i1 %both to i64
  ret i64 %result
}

define i32 @main() {
entry:
  br label %loop
loop:
  %length = phi i64 [ 0, %entry ], [ %next, %loop ]
  %count = phi i64 [ 0, %entry ], [ %sum, %loop ]
  store volatile i64 %length, ptr @length
  %fits = call i64 @fits()
  %weighted = mul i64 %fits, %length
  %sum = add i64 %count, %weighted
  %next = add i64 %length, 1
  %more = icmp ult i64 %next, 19
  br i1 %more, label %loop, label %done
done:
  %wrong = icmp ne i64 %sum, 51
  %status = zext i1 %wrong to i32
  ret i32 %status
}
