; A short move within one block goes in the safe direction, a few bytes at a time.
target triple = "bpfel"

define i64 @up(ptr %block) noinline {
  store i64 u0x0807060504030201, ptr %block
  %inside = getelementptr i8, ptr %block, i64 1
  call void @llvm.memmove.p0.p0.i64(ptr %inside, ptr %block, i64 7, i1 false)
  %result = load i64, ptr %block
  ret i64 %result
}

define i64 @down(ptr %block) noinline {
  store i64 u0x0807060504030201, ptr %block
  %inside = getelementptr i8, ptr %block, i64 1
  call void @llvm.memmove.p0.p0.i64(ptr %block, ptr %inside, i64 7, i1 false)
  %result = load i64, ptr %block
  ret i64 %result
}

@block = global i64 0

define i32 @main() {
  %got1 = call i64 @up(ptr @block)
  %bad1 = icmp ne i64 %got1, u0x0706050403020101
  %status1 = select i1 %bad1, i32 1, i32 0
  %got2 = call i64 @down(ptr @block)
  %bad2 = icmp ne i64 %got2, u0x0808070605040302
  %status2 = select i1 %bad2, i32 2, i32 %status1
  ret i32 %status2
}
