; passes: dse
declare void @_ZdlPv(ptr)

; The first fill is overwritten on both paths; one path leaves a word of the second.
define void @pieces(ptr %p, i1 %c) {
  %p4 = getelementptr i8, ptr %p, i32 4
  %p8 = getelementptr i8, ptr %p, i32 8
  %p12 = getelementptr i8, ptr %p, i32 12
  call void @llvm.memset(ptr %p, i8 1, i32 8, i1 false)
  call void @llvm.memset(ptr %p8, i8 0, i32 8, i1 false)
  store i32 0, ptr %p
  br i1 %c, label %more, label %join
more:
  store i32 0, ptr %p8
  br label %join
join:
  store i32 0, ptr %p4
  store i32 0, ptr %p12
  ret void
}

; Only a delete expression promises that nothing looks at the object.
define void @deleted(ptr %a, ptr %b) {
  store i32 1, ptr %a
  call void @_ZdlPv(ptr %a) builtin
  store i32 2, ptr %b
  call void @_ZdlPv(ptr %b)
  ret void
}

define i32 @main() {
  %p = alloca [4 x i32]
  call void @pieces(ptr %p, i1 false)
  %p8 = getelementptr i8, ptr %p, i32 8
  %word = load i32, ptr %p8
  ret i32 %word
}
