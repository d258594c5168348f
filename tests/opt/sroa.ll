; Fields, an overlapping byte, a copy and a fill all become values; a slot that escapes stays.
target datalayout = "e-p:32:32"
; passes: sroa
%pair = type { i32, i32 }

define i32 @f(ptr %source, i8 %byte, i1 %c) {
entry:
  %local = alloca %pair
  %escapes = alloca i32
  call void @llvm.memset(ptr %local, i8 0, i32 8, i1 false)
  br i1 %c, label %copy, label %join
copy:
  call void @llvm.memcpy(ptr align 4 %local, ptr align 4 %source, i32 8, i1 false)
  br label %join
join:
  %second.low = getelementptr i8, ptr %local, i32 4
  store i8 %byte, ptr %second.low
  store ptr %escapes, ptr %source, align 4
  %whole = load %pair, ptr %local
  %second = extractvalue %pair %whole, 1
  ret i32 %second
}

define i32 @main() {
  %p = alloca [2 x i32]
  store [2 x i32] [i32 1, i32 u0x1234], ptr %p
  %r = call i32 @f(ptr %p, i8 u0x56, i1 true)
  %wrong = xor i32 %r, u0x1256
  ret i32 %wrong
}
