; Guaranteed tail calls run in constant stack: this many frames would not fit in memory.

define i32 @ping(i32 %n, i32 %x, i32 %y) noinline {
  %end = icmp eq i32 %n, 0
  br i1 %end, label %stop, label %go
stop:
  ret i32 %x
go:
  %m = add i32 %n, -1
  %r = musttail call i32 @pong(i32 %m, i32 %x, i32 %y)
  ret i32 %r
}

define i32 @pong(i32 %n, i32 %x, i32 %y) noinline {
  %z = add i32 %x, %y
  %r = musttail call i32 @ping(i32 %n, i32 %y, i32 %z)
  ret i32 %r
}

define i32 @main() {
  %r = call i32 @ping(i32 300001, i32 1, i32 2)
  %bad1 = icmp ne i32 %r, -972206846
  %rc1 = select i1 %bad1, i32 1, i32 0
  ret i32 %rc1
}
