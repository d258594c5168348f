; Arithmetic fills the delay of a load, but stays on its side of what it depends on.
; cores: a9 arm926
; exercises: post-RA-sched

@cells = global [2 x i32] [i32 1, i32 40]

define i32 @chase(ptr %cells, i32 %x, i32 %y) noinline {
  %index = load volatile i32, ptr %cells
  %address = getelementptr i32, ptr %cells, i32 %index
  %value = load volatile i32, ptr %address
  %triple = mul i32 %value, 3
  %other = xor i32 %x, 90
  %last = sub i32 %y, %other
  %result = mul i32 %triple, %last
  ret i32 %result
}

define i32 @main() {
  %got = call i32 @chase(ptr @cells, i32 5, i32 200)
  %wrong = xor i32 %got, 12600
  ret i32 %wrong
}
