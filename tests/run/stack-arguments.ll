; An argument on the stack serves as the variable that it is stored in, unless that variable has been used before.

define i32 @sum(i32 %a, i32 %b, i32 %c, i32 %d, i32 %stays, i32 %copied, i64 %wide) noinline {
  %first = alloca i32
  %second = alloca i32
  %third = alloca i64, align 8
  store volatile i32 100, ptr %second
  store i32 %stays, ptr %first
  store i32 %copied, ptr %second
  store i64 %wide, ptr %third
  %x = load volatile i32, ptr %first
  %y = load volatile i32, ptr %second
  %high = getelementptr i8, ptr %third, i32 4
  %z = load volatile i32, ptr %high
  %xy = add i32 %x, %y
  %all = add i32 %xy, %z
  store volatile i32 0, ptr %first
  ret i32 %all
}

define i32 @main() {
  %once = call i32 @sum(i32 0, i32 0, i32 0, i32 0, i32 1, i32 2, i64 17179869184)
  %twice = call i32 @sum(i32 0, i32 0, i32 0, i32 0, i32 1, i32 2, i64 17179869184)
  %both = add i32 %once, %twice
  %wrong = sub i32 %both, 14
  ret i32 %wrong
}
