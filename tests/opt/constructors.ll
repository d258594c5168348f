; passes: run-constructors,globaldce
@point = global { i32, ptr } zeroinitializer
@vast = global [1000 x i32] zeroinitializer
@clock = global i32 8
@period = global i32 0
@llvm.global_ctors = appending global [2 x { i32, ptr, ptr }] [
  { i32, ptr, ptr } { i32 65535, ptr @late, ptr null }, { i32, ptr, ptr } { i32 101, ptr @early, ptr null }]

define internal void @early() {
  store i32 5, ptr @point
  ret void
}

define internal void @link(ptr %this) {
  %next = getelementptr { i32, ptr }, ptr %this, i32 0, i32 1
  store ptr %this, ptr %next
  ret void
}

; Start-up code may have set the clock.
define internal void @measure() {
  %clock = load i32, ptr @clock
  store i32 %clock, ptr @period
  ret void
}

; The first store would take 4000 bytes of data.
define internal void @late() {
  store i32 1, ptr @vast
  call void @link(ptr @point)
  call void @measure()
  store i32 6, ptr @point
  ret void
}

define i32 @main() {
  %x = load i32, ptr @point
  %result = sub i32 %x, 6
  ret i32 %result
}
