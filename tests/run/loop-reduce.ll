; Arrays that a counter indexes: forwards, backwards, with a stride, and with the counter needed after the loop.
; cores: m4f m0 a9
; exercises: loop-reduce arm-indexed-access

@a = global [12 x i32] [i32 3, i32 1, i32 4, i32 1, i32 5, i32 9, i32 2, i32 6, i32 5, i32 3, i32 5, i32 8]
@b = global [12 x i32] zeroinitializer

define void @reverse(ptr %to, ptr %from, i32 %n) noinline {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %source = getelementptr i32, ptr %from, i32 %i
  %value = load i32, ptr %source
  %next = add i32 %i, 1
  %back = sub i32 %n, %next
  %target = getelementptr i32, ptr %to, i32 %back
  store i32 %value, ptr %target
  %again = icmp ne i32 %next, %n
  br i1 %again, label %loop, label %done
done:
  ret void
}

define i32 @strided(ptr %x, ptr %y, i32 %n) noinline {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %sum = phi i32 [ 0, %entry ], [ %more, %latch ]
  %p = getelementptr [3 x i32], ptr %x, i32 %i, i32 1
  %q = getelementptr i32, ptr %y, i32 %i
  %u = load i32, ptr %p
  %v = load i32, ptr %q
  %found = icmp eq i32 %u, 6
  br i1 %found, label %done, label %latch
latch:
  %product = mul i32 %u, %v
  %more = add i32 %sum, %product
  %next = add i32 %i, 1
  %again = icmp slt i32 %next, %n
  br i1 %again, label %loop, label %done
done:
  %where = shl i32 %i, 16
  %result = or i32 %where, %sum
  ret i32 %result
}

define i32 @main() {
  call void @reverse(ptr @b, ptr @a, i32 12)
  %early = call i32 @strided(ptr @a, ptr @b, i32 4)
  %whole = call i32 @strided(ptr @b, ptr @a, i32 2)
  %scaled = mul i32 %early, 31
  %got = add i32 %scaled, %whole
  %wrong = xor i32 %got, 4129806
  ret i32 %wrong
}
