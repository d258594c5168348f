; passes: gvn
@kept = global ptr null

define void @poke() {
  %pointer = load ptr, ptr @kept
  %is_null = icmp eq ptr %pointer, null
  br i1 %is_null, label %done, label %write
write:
  store i32 0, ptr %pointer
  br label %done
done:
  ret void
}

; Only the second call can reach the slot.
define i32 @straight() {
  %slot = alloca i32
  store i32 1, ptr %slot
  call void @poke()
  %before = load i32, ptr %slot
  store ptr %slot, ptr @kept
  call void @poke()
  %after = load i32, ptr %slot
  store ptr null, ptr @kept
  %sum = add i32 %before, %after
  ret i32 %sum
}

; In a loop, the call also comes after the escape.
define i32 @round() {
entry:
  %slot = alloca i32
  br label %loop
loop:
  %is_first = phi i1 [ true, %entry ], [ false, %latch ]
  store i32 1, ptr %slot
  call void @poke()
  %seen = load i32, ptr %slot
  br i1 %is_first, label %latch, label %done
latch:
  store ptr %slot, ptr @kept
  br label %loop
done:
  ret i32 %seen
}

define i32 @main() {
  %one = call i32 @straight()
  %zero = call i32 @round()
  %sum = add i32 %one, %zero
  %result = sub i32 %sum, 1
  ret i32 %result
}
