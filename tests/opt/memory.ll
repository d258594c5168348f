; A copy through a temporary goes straight, and a store that is overwritten on both paths goes.
; passes: memcpyopt,dse,instcombine
define void @f(ptr noalias %to, ptr %from, i1 %c) {
entry:
  %temporary = alloca [40 x i8]
  call void @llvm.memcpy(ptr %temporary, ptr %from, i32 40, i1 false)
  call void @llvm.memcpy(ptr %to, ptr %temporary, i32 40, i1 false)
  store i32 1, ptr %from
  br i1 %c, label %left, label %right
left:
  store i32 2, ptr %from
  ret void
right:
  store i64 3, ptr %from
  ret void
}

define i32 @main() {
  %to = alloca [10 x i32]
  %from = alloca [10 x i32], align 8
  store i32 0, ptr %from
  call void @f(ptr %to, ptr %from, i1 true)
  %r = load i32, ptr %to
  ret i32 %r
}
