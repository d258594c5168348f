; Recursion becomes a loop; a call that is given the stack is not marked.
; passes: tailcallelim
define i32 @gcd(i32 %a, i32 %b) {
entry:
  %done = icmp eq i32 %b, 0
  br i1 %done, label %exit, label %step
step:
  %rest = urem i32 %a, %b
  %inner = call i32 @gcd(i32 %b, i32 %rest)
  br label %exit
exit:
  %result = phi i32 [ %a, %entry ], [ %inner, %step ]
  ret i32 %result
}

define i32 @read(ptr captures(none) %p) {
  %value = load i32, ptr %p
  ret i32 %value
}

define i32 @f() {
  %slot = alloca i32
  store i32 84, ptr %slot
  %value = call i32 @read(ptr %slot)
  %result = call i32 @gcd(i32 %value, i32 18)
  ret i32 %result
}

define i32 @main() {
  %r = call i32 @f()
  %wrong = xor i32 %r, 6
  ret i32 %wrong
}
