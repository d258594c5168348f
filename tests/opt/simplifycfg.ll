; A diamond becomes a select and a chain of tests a switch. Two bonus instructions are too many, and nothing is hoisted.
; passes: simplifycfg
define i32 @diamond(i32 %x) {
entry:
  %negative = icmp slt i32 %x, 0
  br i1 %negative, label %flip, label %keep
flip:
  %flipped = sub i32 0, %x
  br label %join
keep:
  br label %join
join:
  %result = phi i32 [ %flipped, %flip ], [ %x, %keep ]
  ret i32 %result
}

define i32 @chain(i32 %x) {
entry:
  %is1 = icmp eq i32 %x, 1
  br i1 %is1, label %one, label %not1
not1:
  %is5 = icmp ne i32 %x, 5
  br i1 %is5, label %other, label %five
one:
  ret i32 10
five:
  ret i32 0
other:
  ret i32 30
}

define i32 @nested(i32 %x, i32 %y, ptr %p) {
entry:
  %first = icmp sgt i32 %x, 0
  br i1 %first, label %second, label %no
second:
  %a = xor i32 %y, 5
  %b = and i32 %a, 7
  %test = icmp sgt i32 %b, 2
  br i1 %test, label %yes, label %no
yes:
  store i32 7, ptr %p
  ret i32 0
no:
  store i32 7, ptr %p
  ret i32 1
}

define i32 @main() {
  %p = alloca i32
  %five = call i32 @diamond(i32 -5)
  %zero = call i32 @chain(i32 %five)
  %r = call i32 @nested(i32 %five, i32 %zero, ptr %p)
  ret i32 %r
}
