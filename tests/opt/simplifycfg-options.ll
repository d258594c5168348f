; With these options the two tests become one, and the store moves above the branch.
; passes: simplifycfg<bonus-inst-threshold=2;hoist-common-insts>
define i32 @nested(i32 %x, i32 %y, ptr %p) {
entry:
  %first = icmp sgt i32 %x, 0
  br i1 %first, label %second, label %no
second:
  %a = xor i32 %y, 5
  %b = and i32 %a, 7
  %test = icmp sgt i32 %b, 2
  br i1 %test, label %yes, label %no
yes:
  store i32 7, ptr %p
  ret i32 0
no:
  store i32 7, ptr %p
  ret i32 1
}

define i32 @main() {
  %p = alloca i32
  %r = call i32 @nested(i32 5, i32 0, ptr %p)
  ret i32 %r
}
