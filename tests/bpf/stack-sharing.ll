; Keys that are set at the top take turns in one place; what is read after a loop, or through a kept address, does not.
; saves: stack by bpf-share-stack
; saves: stack by bpf-sink-initializers
target triple = "bpfel"

@map = global [4 x i64] [i64 10, i64 20, i64 30, i64 40]

@kept = global ptr null

define internal void @keep(ptr %address) noinline {
  store ptr %address, ptr @kept
  ret void
}

define internal i64 @read_kept() noinline {
  %address = load ptr, ptr @kept
  %value = load i64, ptr %address
  ret i64 %value
}

define i64 @keys() noinline {
  %key0 = alloca i64
  %key1 = alloca i64
  %key2 = alloca i64
  %key3 = alloca i64
  %key4 = alloca i64
  %key5 = alloca i64
  store i64 0, ptr %key0
  store i64 1, ptr %key1
  store i64 2, ptr %key2
  store i64 3, ptr %key3
  store i64 0, ptr %key4
  store i64 1, ptr %key5
  %place0 = call ptr inttoptr (i64 1 to ptr)(ptr @map, ptr %key0)
  %value0 = load i64, ptr %place0
  %sum0 = add i64 0, %value0
  %place1 = call ptr inttoptr (i64 1 to ptr)(ptr @map, ptr %key1)
  %value1 = load i64, ptr %place1
  %sum1 = add i64 %sum0, %value1
  %place2 = call ptr inttoptr (i64 1 to ptr)(ptr @map, ptr %key2)
  %value2 = load i64, ptr %place2
  %sum2 = add i64 %sum1, %value2
  %place3 = call ptr inttoptr (i64 1 to ptr)(ptr @map, ptr %key3)
  %value3 = load i64, ptr %place3
  %sum3 = add i64 %sum2, %value3
  %place4 = call ptr inttoptr (i64 1 to ptr)(ptr @map, ptr %key4)
  %value4 = load i64, ptr %place4
  %sum4 = add i64 %sum3, %value4
  %place5 = call ptr inttoptr (i64 1 to ptr)(ptr @map, ptr %key5)
  %value5 = load i64, ptr %place5
  %sum5 = add i64 %sum4, %value5
  ret i64 %sum5
}

define i64 @round_a_loop(i64 %count) noinline {
entry:
  %total = alloca i64
  %scratch = alloca i64
  store i64 100, ptr %total
  br label %loop
loop:
  %index = phi i64 [0, %entry], [%next, %loop]
  %old = load volatile i64, ptr %total
  %new = add i64 %old, 1
  store volatile i64 %new, ptr %total
  call i64 inttoptr (i64 113 to ptr)(ptr %scratch, i64 8, ptr @map)
  %next = add i64 %index, 1
  %again = icmp ult i64 %next, %count
  br i1 %again, label %loop, label %done
done:
  ret i64 %new
}

define i64 @through_a_kept_address() noinline {
entry:
  %escaped = alloca i64
  %scratch = alloca i64
  br label %loop
loop:
  %is_first = phi i1 [true, %entry], [false, %publish]
  store i64 5, ptr %escaped
  call i64 inttoptr (i64 113 to ptr)(ptr %scratch, i64 8, ptr @map)
  br i1 %is_first, label %publish, label %done
publish:
  call void @keep(ptr %escaped)
  store volatile i64 6, ptr %escaped
  br label %loop
done:
  %value = call i64 @read_kept()
  ret i64 %value
}

define i32 @main() {
  %got1 = call i64 @keys()
  %bad1 = icmp ne i64 %got1, 130
  %status1 = select i1 %bad1, i32 1, i32 0
  %got2 = call i64 @round_a_loop(i64 3)
  %bad2 = icmp ne i64 %got2, 103
  %status2 = select i1 %bad2, i32 2, i32 %status1
  %got3 = call i64 @through_a_kept_address()
  %bad3 = icmp ne i64 %got3, 5
  %status3 = select i1 %bad3, i32 3, i32 %status2
  ret i32 %status3
}
