; A constant argument prunes the callee; noinline, a weak body and a missing feature each keep a call.
; passes: cgscc(inline,simplifycfg,instcombine,function-attrs),globaldce
define internal i32 @scale(i32 %x, i1 %twice) {
  br i1 %twice, label %double, label %same
double:
  %doubled = shl i32 %x, 1
  ret i32 %doubled
same:
  ret i32 %x
}

define i32 @kept(ptr %p) noinline {
  %value = load i32, ptr %p
  ret i32 %value
}

define weak i32 @replaceable(i32 %x) {
  ret i32 %x
}

define i32 @special(i32 %x) "target-features"="+dsp" {
  ret i32 %x
}

define i32 @f(ptr %p) noinline {
  %a = call i32 @kept(ptr %p)
  %b = call i32 @scale(i32 %a, i1 true)
  %c = call i32 @replaceable(i32 %b)
  %d = call i32 @special(i32 %c)
  ret i32 %d
}

define i32 @main() {
  %p = alloca i32
  store i32 21, ptr %p
  %r = call i32 @f(ptr %p)
  %wrong = xor i32 %r, 42
  ret i32 %wrong
}
