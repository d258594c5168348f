; Neighbouring elements, whose addresses are written as unrelated sums.
; cores: m4f m0 a9
; exercises: share-addresses

@a = global [8 x i32] [i32 3, i32 1, i32 4, i32 1, i32 5, i32 9, i32 2, i32 6]

define i32 @window(ptr %a, i32 %i) noinline {
  %j = add i32 %i, 1
  %k = add i32 %i, 3
  %h = add i32 %i, -2
  %p = getelementptr i32, ptr %a, i32 %i
  %q = getelementptr i32, ptr %a, i32 %j
  %r = getelementptr i32, ptr %a, i32 %k
  %s = getelementptr i32, ptr %a, i32 %h
  %x = load i32, ptr %p
  %y = load i32, ptr %q
  %z = load i32, ptr %r
  %xy = mul i32 %x, %y
  store i32 %xy, ptr %s
  %result = sub i32 %xy, %z
  ret i32 %result
}

define i32 @main() {
  %first = call i32 @window(ptr @a, i32 4)
  %second = call i32 @window(ptr @a, i32 2)
  %scaled = shl i32 %first, 8
  %got = add i32 %scaled, %second
  %wrong = xor i32 %got, 10020
  ret i32 %wrong
}
