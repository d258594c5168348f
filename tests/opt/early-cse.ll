; Commuted and dominated expressions go; a load does not survive a store to another address.
; passes: early-cse
define i32 @f(i32 %x, ptr %p, ptr %q) {
  %a = add nsw i32 %x, 3
  %b = add i32 3, %x
  store i32 %a, ptr %p
  %known = load i32, ptr %p
  store i32 0, ptr %q
  %unknown = load i32, ptr %p
  %difference = sub i32 %b, %known
  %result = add i32 %difference, %unknown
  ret i32 %result
}

; The second store is not redundant: the slot has died in between.
define i32 @reborn() {
  %slot = alloca i32
  store i32 1, ptr %slot
  call void @llvm.lifetime.start(ptr %slot)
  store i32 1, ptr %slot
  %value = load volatile i32, ptr %slot
  ret i32 %value
}

define i32 @main() {
  %p = alloca i32
  %r = call i32 @f(i32 4, ptr %p, ptr %p)
  ret i32 %r
}
