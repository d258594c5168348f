; A checksum that takes every kind of instruction, and arguments on the stack.

@format = private constant [6 x i8] c"%llu\0A\00"
@weights = global [4 x i16] [i16 3, i16 -5, i16 7, i16 -11]
@step = global ptr @mix

declare i32 @printf(ptr, ...)

define i64 @mix(i64 %a, i64 %b, i64 %c, i64 %d, i64 %e, i64 %f, i32 %g, i8 %h) {
  %count = and i64 %b, 31
  %up = shl i64 %a, %count
  %down = ashr i64 %c, %count
  %product = mul i64 %d, %e
  %quotient = sdiv i32 %g, -7
  %wide = sext i32 %quotient to i64
  %byte = sext i8 %h to i64
  %is_less = icmp slt i64 %byte, %f
  %pick = select i1 %is_less, i64 %up, i64 %down
  %sum = add i64 %pick, %product
  %rest = urem i64 %sum, %f
  %both = xor i64 %sum, %wide
  %result = sub i64 %both, %rest
  ret i64 %result
}

define i64 @checksum(i64 %n) {
entry:
  %bytes = alloca [32 x i8]
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %state = phi i64 [ 88172645463325252, %entry ], [ %mixed, %loop ]
  %next = add i64 %i, 1
  %which = and i64 %i, 3
  %weight_at = getelementptr i16, ptr @weights, i64 %which
  %weight = load i16, ptr %weight_at
  %factor = sext i16 %weight to i64
  %byte_at = getelementptr i8, ptr %bytes, i64 %i
  %low = trunc i64 %state to i8
  store volatile i8 %low, ptr %byte_at
  %byte = load volatile i8, ptr %byte_at
  %word = trunc i64 %state to i32
  %step = load ptr, ptr @step
  %mixed = call i64 %step(i64 %state, i64 %i, i64 %state, i64 %factor, i64 %state, i64 %next, i32 %word, i8 %byte)
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i64 %mixed
}

define i32 @main() {
  %sum = call i64 @checksum(i64 20)
  call i32 (ptr, ...) @printf(ptr @format, i64 %sum)
  %is_wrong = icmp ne i64 %sum, 1350136123526926870
  %status = zext i1 %is_wrong to i32
  ret i32 %status
}
