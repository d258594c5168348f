; passes: dce
define i32 @f(i32 %x, ptr %p) {
  %unused = mul i32 %x, 3
  %chain = add i32 %unused, 1
  %load = load i32, ptr %p
  %kept = load volatile i32, ptr %p
  ret i32 %x
}

define i32 @main() {
  %p = alloca i32
  %r = call i32 @f(i32 0, ptr %p)
  ret i32 %r
}
