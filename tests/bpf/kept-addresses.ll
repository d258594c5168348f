; An address that is used often stays in a free register, or on the stack when there is none.
; saves: slots by bpf-keep-addresses
target triple = "bpfel"

@map = global [4 x i64] [i64 10, i64 20, i64 30, i64 40]

@cell = global i64 1

define i64 @in_register() noinline {
  %key = alloca i32
  store i32 2, ptr %key
  %place0 = call ptr inttoptr (i64 1 to ptr)(ptr @map, ptr %key)
  %place1 = call ptr inttoptr (i64 1 to ptr)(ptr @map, ptr %key)
  %place2 = call ptr inttoptr (i64 1 to ptr)(ptr @map, ptr %key)
  %place3 = call ptr inttoptr (i64 1 to ptr)(ptr @map, ptr %key)
  %value = load i64, ptr %place3
  ret i64 %value
}

define i64 @on_stack() noinline section "xdp" {
  %buffer = alloca i64
  %held0 = load volatile i64, ptr @cell
  %held1 = load volatile i64, ptr @cell
  %held2 = load volatile i64, ptr @cell
  %held3 = load volatile i64, ptr @cell
  call i64 inttoptr (i64 113 to ptr)(ptr %buffer, i64 8, ptr @map)
  call i64 inttoptr (i64 113 to ptr)(ptr %buffer, i64 8, ptr @map)
  call i64 inttoptr (i64 113 to ptr)(ptr %buffer, i64 8, ptr @map)
  call i64 inttoptr (i64 113 to ptr)(ptr %buffer, i64 8, ptr @map)
  call i64 inttoptr (i64 113 to ptr)(ptr %buffer, i64 8, ptr @map)
  call i64 inttoptr (i64 113 to ptr)(ptr %buffer, i64 8, ptr @map)
  call i64 inttoptr (i64 113 to ptr)(ptr %buffer, i64 8, ptr @map)
  call i64 inttoptr (i64 113 to ptr)(ptr %buffer, i64 8, ptr @map)
  call i64 inttoptr (i64 113 to ptr)(ptr %buffer, i64 8, ptr @map)
  call i64 inttoptr (i64 113 to ptr)(ptr %buffer, i64 8, ptr @map)
  call i64 inttoptr (i64 113 to ptr)(ptr %buffer, i64 8, ptr @map)
  call i64 inttoptr (i64 113 to ptr)(ptr %buffer, i64 8, ptr @map)
  call i64 inttoptr (i64 113 to ptr)(ptr %buffer, i64 8, ptr @map)
  call i64 inttoptr (i64 113 to ptr)(ptr %buffer, i64 8, ptr @map)
  call i64 inttoptr (i64 113 to ptr)(ptr %buffer, i64 8, ptr @map)
  call i64 inttoptr (i64 113 to ptr)(ptr %buffer, i64 8, ptr @map)
  call i64 inttoptr (i64 113 to ptr)(ptr %buffer, i64 8, ptr @map)
  call i64 inttoptr (i64 113 to ptr)(ptr %buffer, i64 8, ptr @map)
  call i64 inttoptr (i64 113 to ptr)(ptr %buffer, i64 8, ptr @map)
  call i64 inttoptr (i64 113 to ptr)(ptr %buffer, i64 8, ptr @map)
  call i64 inttoptr (i64 113 to ptr)(ptr %buffer, i64 8, ptr @map)
  call i64 inttoptr (i64 113 to ptr)(ptr %buffer, i64 8, ptr @map)
  call i64 inttoptr (i64 113 to ptr)(ptr %buffer, i64 8, ptr @map)
  call i64 inttoptr (i64 113 to ptr)(ptr %buffer, i64 8, ptr @map)
  call i64 inttoptr (i64 113 to ptr)(ptr %buffer, i64 8, ptr @map)
  call i64 inttoptr (i64 113 to ptr)(ptr %buffer, i64 8, ptr @map)
  call i64 inttoptr (i64 113 to ptr)(ptr %buffer, i64 8, ptr @map)
  call i64 inttoptr (i64 113 to ptr)(ptr %buffer, i64 8, ptr @map)
  call i64 inttoptr (i64 113 to ptr)(ptr %buffer, i64 8, ptr @map)
  call i64 inttoptr (i64 113 to ptr)(ptr %buffer, i64 8, ptr @map)
  call i64 inttoptr (i64 113 to ptr)(ptr %buffer, i64 8, ptr @map)
  call i64 inttoptr (i64 113 to ptr)(ptr %buffer, i64 8, ptr @map)
  %sum = load i64, ptr %buffer
  %sum0 = add i64 %sum, %held0
  %sum1 = add i64 %sum0, %held1
  %sum2 = add i64 %sum1, %held2
  %sum3 = add i64 %sum2, %held3
  ret i64 %sum3
}

define i32 @main() {
  %got1 = call i64 @in_register()
  %bad1 = icmp ne i64 %got1, 30
  %status1 = select i1 %bad1, i32 1, i32 0
  %got2 = call i64 @on_stack()
  %bad2 = icmp ne i64 %got2, 14
  %status2 = select i1 %bad2, i32 2, i32 %status1
  ret i32 %status2
}
