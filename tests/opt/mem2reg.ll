; A variable that a loop changes gets one phi, and one that is local to the loop gets none.
; passes: mem2reg
define i32 @f(i32 %n) {
entry:
  %sum = alloca i32
  %temporary = alloca i32
  store i32 1, ptr %sum
  br label %loop
loop:
  %old = load i32, ptr %sum
  store i32 %old, ptr %temporary
  br label %latch
latch:
  %again = load i32, ptr %temporary
  %new = add i32 %old, %again
  store i32 %new, ptr %sum
  %more = icmp ult i32 %new, %n
  br i1 %more, label %loop, label %done
done:
  %result = load i32, ptr %sum
  ret i32 %result
}

define i32 @main() {
  %r = call i32 @f(i32 100)
  %wrong = xor i32 %r, 128
  ret i32 %wrong
}
