; Compiles with no __stack_chk_* symbols (at most a warning); main returns 0.
target triple = "bpfel"

define i32 @main() sspstrong {
  %buf = alloca [16 x i8]
  store volatile i8 3, ptr %buf
  %x = load volatile i8, ptr %buf
  %bad1 = icmp ne i8 %x, 3
  %rc1 = select i1 %bad1, i32 1, i32 0
  ret i32 %rc1
}
