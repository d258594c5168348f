; passes: run-constructors,globaldce
; A union has the type of one member, in whose padding another may keep an address.
target datalayout = "e-m:e-p:32:32-Fi8-i64:64-v128:64:128-a:0:32-n32-S64"

@target = global i32 0
@union = global { i8, i64 } zeroinitializer
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 65535, ptr @init, ptr null }]

define internal void @init() {
  store ptr @target, ptr getelementptr (i8, ptr @union, i32 4)
  ret void
}

define i32 @main() {
  %pointer = load ptr, ptr getelementptr (i8, ptr @union, i32 4)
  %is_lost = icmp ne ptr %pointer, @target
  %result = zext i1 %is_lost to i32
  ret i32 %result
}
