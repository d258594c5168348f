; Choices by a sign whose test is shared, swaps of two bytes, and byte stores that stay apart or merge.
; reaches: rev16
define i32 @f(i32 %a, i32 %b, i32 %c) $(|minsize optsize) {
  %is_low = icmp $(slt|sgt) i32 %a, $(0|-1|1)
  %first = select i1 %is_low, $(i32 %a, i32 0|i32 0, i32 %a|i32 -1, i32 0|i32 0, i32 -1)
  %second = select i1 %is_low, i32 %b, i32 %c
  %masked = $(lshr i32 %b, 16|and i32 %b, 131071)
  %reversed = call i32 @llvm.bswap.i32(i32 %masked)
  %swapped = lshr i32 %reversed, 16
  %low = trunc i32 %c to i8
  store i8 $(%low|1), ptr @heap, align 4
  %shifted = lshr i32 %c, $(8|9)
  %high = trunc i32 %shifted to i8
  store i8 $(%high|2), ptr getelementptr (i8, ptr @heap, i32 $(1|1|0|2))
  %sum = add i32 %first, %second
  store i8 3, ptr getelementptr (i8, ptr @heap, i32 $(1|2|9))
  %result = xor i32 %sum, %swapped
  ret i32 %result
}
