; A counter and its extension are one register.
; saves: slots by bpf-merge-phis
target triple = "bpfel"

define i64 @count(i32 %start, i64 %way) noinline {
entry:
  %low = and i32 %start, 255
  %wide = zext i32 %low to i64
  %skips = icmp eq i64 %way, 0
  br i1 %skips, label %join, label %step
step:
  %next = add i32 %low, 1
  %next_wide = zext i32 %next to i64
  br label %join
join:
  %narrow = phi i32 [%low, %entry], [%next, %step]
  %extended = phi i64 [%wide, %entry], [%next_wide, %step]
  %is_large = icmp ugt i32 %narrow, 100
  br i1 %is_large, label %large, label %small
large:
  ret i64 -1
small:
  ret i64 %extended
}

define i32 @main() {
  %got1 = call i64 @count(i32 263, i64 0)
  %bad1 = icmp ne i64 %got1, 7
  %status1 = select i1 %bad1, i32 1, i32 0
  %got2 = call i64 @count(i32 7, i64 1)
  %bad2 = icmp ne i64 %got2, 8
  %status2 = select i1 %bad2, i32 2, i32 %status1
  %got3 = call i64 @count(i32 100, i64 1)
  %bad3 = icmp ne i64 %got3, -1
  %status3 = select i1 %bad3, i32 3, i32 %status2
  ret i32 %status3
}
