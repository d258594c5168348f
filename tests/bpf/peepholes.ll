; A load goes straight to the register that wants it, and a mask that is only tested is part of the branch.
; saves: slots by bpf-absorb-moves
; saves: slots by bpf-test-bits
target triple = "bpfel"

@map = global [4 x i64] [i64 10, i64 20, i64 30, i64 40]

define i64 @difference(i64 %a, i64 %b) noinline {
  %result = sub i64 %a, %b
  ret i64 %result
}

define i64 @unpack(ptr %pair) noinline {
  %first = load i64, ptr %pair
  %place = getelementptr i8, ptr %pair, i64 8
  %second = load i64, ptr %place
  %result = call i64 @difference(i64 %first, i64 %second)
  ret i64 %result
}

define i64 @unless_flagged(i64 %flags, i64 %value) noinline {
entry:
  %bits = and i64 %flags, 12
  %is_set = icmp ne i64 %bits, 0
  br i1 %is_set, label %done, label %work
work:
  store volatile i64 %value, ptr getelementptr (i8, ptr @map, i64 24)
  br label %done
done:
  %result = load volatile i64, ptr getelementptr (i8, ptr @map, i64 24)
  ret i64 %result
}

define i32 @main() {
  %got1 = call i64 @unpack(ptr @map)
  %bad1 = icmp ne i64 %got1, -10
  %status1 = select i1 %bad1, i32 1, i32 0
  %got2 = call i64 @unless_flagged(i64 4, i64 1)
  %bad2 = icmp ne i64 %got2, 40
  %status2 = select i1 %bad2, i32 2, i32 %status1
  %got3 = call i64 @unless_flagged(i64 3, i64 1)
  %bad3 = icmp ne i64 %got3, 1
  %status3 = select i1 %bad3, i32 3, i32 %status2
  ret i32 %status3
}
