; A copy that ends a function is a jump to the library, unless it reads the function's own frame. A long product
; outside a loop is a call on Thumb-1.

@from = global [24 x i32] [i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8, i32 9, i32 10, i32 11, i32 12,
  i32 13, i32 14, i32 15, i32 16, i32 17, i32 18, i32 19, i32 20, i32 21, i32 22, i32 23, i32 24]
@to = global [24 x i32] zeroinitializer

define void @copy(ptr %to, ptr %from, i32 %bytes) noinline {
  tail call void @llvm.memcpy(ptr %to, ptr %from, i32 %bytes, i1 false)
  ret void
}

define void @fill(ptr %to, i32 %bytes) noinline {
  %local = alloca [2 x i32]
  store i64 4294967303, ptr %local, align 4
  call void @llvm.memcpy(ptr %to, ptr %local, i32 %bytes, i1 false)
  ret void
}

define i64 @product(i64 %a, i64 %b) noinline {
  %product = mul i64 %a, %b
  ret i64 %product
}

define i32 @main() {
  call void @copy(ptr @to, ptr @from, i32 96)
  call void @fill(ptr @to, i32 8)
  %a = load i64, ptr @to, align 4
  %b = load i64, ptr getelementptr (i32, ptr @to, i32 22), align 4
  %product = call i64 @product(i64 %a, i64 %b)
  %middle = lshr i64 %product, 4
  %high = lshr i64 %product, 32
  %both = add i64 %middle, %high
  %got = trunc i64 %both to i32
  %wrong = xor i32 %got, -268435255
  ret i32 %wrong
}
