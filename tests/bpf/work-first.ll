; The side of a branch that calls comes before the side that only gives a phi its value.
target triple = "bpfel"

@map = global [4 x i64] [i64 10, i64 20, i64 30, i64 40]

define i64 @maybe_read(ptr %from) noinline {
entry:
  %buffer = alloca i64
  %is_null = icmp eq ptr %from, null
  br i1 %is_null, label %done, label %read
read:
  call i64 inttoptr (i64 113 to ptr)(ptr %buffer, i64 8, ptr %from)
  %value = load i64, ptr %buffer
  br label %done
done:
  %chosen = phi i64 [1, %entry], [%value, %read]
  %other = phi i64 [2, %entry], [3, %read]
  %result = mul i64 %chosen, %other
  ret i64 %result
}

define i32 @main() {
  %got1 = call i64 @maybe_read(ptr null)
  %bad1 = icmp ne i64 %got1, 2
  %status1 = select i1 %bad1, i32 1, i32 0
  %got2 = call i64 @maybe_read(ptr @map)
  %bad2 = icmp ne i64 %got2, 30
  %status2 = select i1 %bad2, i32 2, i32 %status1
  ret i32 %status2
}
