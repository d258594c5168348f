; Constants go straight into a map's value, and into the stack in the widest pieces that an immediate fills.
; saves: slots by bpf-store-immediates
target triple = "bpfel"

@map = global [4 x i64] [i64 10, i64 20, i64 30, i64 40]

@copy = global [2 x i64] zeroinitializer

define void @fill() noinline {
  %record = alloca [16 x i8], align 8
  %at4 = getelementptr i8, ptr %record, i64 4
  store i32 0, ptr %at4
  %at0 = getelementptr i8, ptr %record, i64 0
  store i8 1, ptr %at0
  %at8 = getelementptr i8, ptr %record, i64 8
  store i32 -2, ptr %at8
  %at1 = getelementptr i8, ptr %record, i64 1
  store i8 -128, ptr %at1
  %at2 = getelementptr i8, ptr %record, i64 2
  store i16 3, ptr %at2
  %at12 = getelementptr i8, ptr %record, i64 12
  store i32 7, ptr %at12
  call i64 inttoptr (i64 113 to ptr)(ptr @copy, i64 16, ptr %record)
  %place = call ptr inttoptr (i64 1 to ptr)(ptr @map, ptr %at4)
  store i64 -9, ptr %place
  ret void
}

define i64 @word(ptr %address) noinline {
  call void @fill()
  %value = load i64, ptr %address
  ret i64 %value
}

define i32 @main() {
  %got1 = call i64 @word(ptr @copy)
  %bad1 = icmp ne i64 %got1, 229377
  %status1 = select i1 %bad1, i32 1, i32 0
  %got2 = call i64 @word(ptr getelementptr (i8, ptr @copy, i64 8))
  %bad2 = icmp ne i64 %got2, 34359738366
  %status2 = select i1 %bad2, i32 2, i32 %status1
  %got3 = call i64 @word(ptr @map)
  %bad3 = icmp ne i64 %got3, -9
  %status3 = select i1 %bad3, i32 3, i32 %status2
  ret i32 %status3
}
