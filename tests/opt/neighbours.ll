; Elements at `i` and `i + 1` do not overlap, nor does a private table with what a pointer from outside reaches.
; passes: function(dce),cgscc(instcombine,gvn,instcombine)
@table = internal global [4 x i32] zeroinitializer
@leaked = internal global i32 0
@leak = global ptr @leaked

define i32 @next_element(ptr %array, i8 %index) {
  %wide = zext i8 %index to i32
  %here = getelementptr i32, ptr %array, i32 %wide
  store i32 1, ptr %here
  %next = add nuw i8 %index, 1
  %next_wide = zext i8 %next to i32
  %there = getelementptr i32, ptr %array, i32 %next_wide
  store i32 2, ptr %there
  %again = load i32, ptr %here
  ret i32 %again
}

; Without `nuw` the index wraps, and comes round to the same element.
define i32 @wrapped_element(ptr %array, i8 %index) {
  %wide = zext i8 %index to i32
  %here = getelementptr i8, ptr %array, i32 %wide
  store i8 1, ptr %here
  %next = add i8 %index, 1
  %next_wide = zext i8 %next to i32
  %far = getelementptr i8, ptr %array, i32 255
  %there = getelementptr i8, ptr %far, i32 %next_wide
  store i8 2, ptr %there
  %again = load i8, ptr %here
  %result = zext i8 %again to i32
  ret i32 %result
}

define i32 @private_and_leaked(ptr %outside, i32 %index) {
  %entry = getelementptr i32, ptr @table, i32 %index
  store i32 3, ptr %entry
  store i32 4, ptr @leaked
  store i32 50, ptr %outside
  %private = load i32, ptr %entry
  %shared = load i32, ptr @leaked
  %sum = add i32 %private, %shared
  ret i32 %sum
}

define i64 @twin_counters(i32 %count) {
entry:
  br label %loop
loop:
  %wide = phi i64 [0, %entry], [%next_wide, %loop]
  %narrow = phi i32 [0, %entry], [%next, %loop]
  %next = add i32 %narrow, 1
  %next_wide = zext i32 %next to i64
  %again = icmp ult i32 %next, %count
  br i1 %again, label %loop, label %done
done:
  ret i64 %wide
}

define i32 @main() {
  %array = alloca [512 x i8], align 4
  %first = call i32 @next_element(ptr %array, i8 3)
  %second = call i32 @wrapped_element(ptr %array, i8 255)
  %outside = load ptr, ptr @leak
  %third = call i32 @private_and_leaked(ptr %outside, i32 1)
  %fourth = call i64 @twin_counters(i32 5)
  %low = trunc i64 %fourth to i32
  %a = add i32 %first, %second
  %b = add i32 %third, %low
  %sum = add i32 %a, %b
  %status = sub i32 %sum, 60
  ret i32 %status
}
