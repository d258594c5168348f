; Two paths end in the same accesses through one pointer, and so may share them.
; saves: slots by bpf-classify-accesses
target triple = "bpfel"

@map = global [4 x i64] [i64 10, i64 20, i64 30, i64 40]

@flag = global i64 0

define i64 @bump(i64 %way) noinline {
  %key = alloca i32
  store i32 1, ptr %key
  %place = call ptr inttoptr (i64 1 to ptr)(ptr @map, ptr %key)
  %is_left = icmp eq i64 %way, 0
  br i1 %is_left, label %left, label %right
left:
  store volatile i64 1, ptr %place
  %old_left = load volatile i64, ptr %place
  %new_left = add i64 %old_left, 3
  store volatile i64 %new_left, ptr %place
  ret i64 %new_left
right:
  store volatile i64 2, ptr %place
  %old_right = load volatile i64, ptr %place
  %new_right = add i64 %old_right, 3
  store volatile i64 %new_right, ptr %place
  ret i64 %new_right
}

define i32 @main() {
  %got1 = call i64 @bump(i64 0)
  %bad1 = icmp ne i64 %got1, 4
  %status1 = select i1 %bad1, i32 1, i32 0
  %got2 = call i64 @bump(i64 1)
  %bad2 = icmp ne i64 %got2, 5
  %status2 = select i1 %bad2, i32 2, i32 %status1
  ret i32 %status2
}
