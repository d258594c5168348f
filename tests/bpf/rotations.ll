; A rotation is applied to its user in two parts, whatever the upper half of its input holds.
target triple = "bpfel"

define i32 @rotate_xor(i32 %a, i64 %wide) noinline {
  %b = trunc i64 %wide to i32
  %rotated = call i32 @llvm.fshl.i32(i32 %b, i32 %b, i32 4)
  %result = xor i32 %a, %rotated
  ret i32 %result
}

define i32 @rotate_sub(i32 %a, i64 %wide) noinline {
  %b = trunc i64 %wide to i32
  %rotated = call i32 @llvm.fshl.i32(i32 %b, i32 %b, i32 14)
  %result = sub i32 %a, %rotated
  ret i32 %result
}

define i32 @rotate_add(i32 %a, i64 %wide) noinline {
  %b = trunc i64 %wide to i32
  %rotated = call i32 @llvm.fshl.i32(i32 %b, i32 %b, i32 31)
  %result = add i32 %a, %rotated
  ret i32 %result
}

define i32 @rotate_or(i32 %a, i64 %wide) noinline {
  %b = trunc i64 %wide to i32
  %rotated = call i32 @llvm.fshl.i32(i32 %b, i32 %b, i32 1)
  %result = or i32 %a, %rotated
  ret i32 %result
}

define i32 @main() {
  %got1 = call i32 @rotate_xor(i32 305419896, i64 532905943953689342)
  %bad1 = icmp ne i32 %got1, 317258135
  %status1 = select i1 %bad1, i32 1, i32 0
  %got2 = call i32 @rotate_sub(i32 305419896, i64 532905943953689342)
  %bad2 = icmp ne i32 %got2, 2675219061
  %status2 = select i1 %bad2, i32 2, i32 %status1
  %got3 = call i32 @rotate_add(i32 305419896, i64 532905943953689342)
  %bad3 = icmp ne i32 %got3, 2319137783
  %status3 = select i1 %bad3, i32 3, i32 %status2
  %got4 = call i32 @rotate_or(i32 305419896, i64 532905943953689342)
  %bad4 = icmp ne i32 %got4, 4064270333
  %status4 = select i1 %bad4, i32 4, i32 %status3
  ret i32 %status4
}
