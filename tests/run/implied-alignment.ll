; A variable of more than 16 bytes that states no alignment has 16, and optimised code counts on that.

@flag = internal global i8 0
@large = internal global [17 x i8] zeroinitializer
@addresses = global [2 x ptr] [ptr @flag, ptr @large]

define i32 @main() {
  %address = load volatile i32, ptr getelementptr (ptr, ptr @addresses, i32 1)
  %excess = and i32 %address, 15
  ret i32 %excess
}
