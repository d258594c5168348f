; One operation, on anything.
define i3 @f(i3 %x, i3 %y) {
  %r = $op i3 $(%x|undef|poison|$i3A), $(%x|%y|undef|poison|$i3B)
  ret i3 %r
}

define i1 @f(i1 %x, i1 %y) {
  %a = $op i1 %x, $(%y|0|1)
  %r = $plain i1 %a, $(%x|%y|0|1)
  ret i1 %r
}

; Two operations with constants.
define i3 @f(i3 %x) {
  %a = $opA i3 %x, $i3A
  %r = $opB i3 %a, $i3B
  ret i3 %r
}

define i3 @f(i3 %x) {
  %a = $(sub|sub nsw|sub nuw|shl|lshr|udiv) i3 $i3A, %x
  %r = $plain i3 %a, $i3B
  ret i3 %r
}

define i3 @f(i3 %x) {
  %a = $(add|add nsw|add nuw|sub|and|or|xor) i3 %x, $i3A
  %r = $(sub|sub nsw|sub nuw|shl|ashr|urem) i3 $i3B, %a
  ret i3 %r
}

define i4 @f(i4 %x) {
  %a = $(shl|shl nuw|shl nsw|lshr|ashr exact|udiv) i4 %x, $(1|2|3|5)
  %r = $(shl|lshr|ashr|udiv|sdiv exact|mul nsw) i4 %a, $i4
  ret i4 %r
}

; The same on a value with known bits.
define i3 @f(i3 %x) {
  %k = $(and i3 %x, 3|and i3 %x, 6|or i3 %x, 4|ashr i3 %x, 1)
  %a = $(add|shl|or|xor|and) i3 %k, $i3A
  %r = $(add|and|shl|lshr|ashr|sdiv|urem) i3 %a, $i3B
  ret i3 %r
}

; Two operations on two values.
define i2 @f(i2 %x, i2 %y) {
  %a = $opA i2 $(%x, %y|%y, %x|0, %y|1, %y|%y, 1)
  %r = $opB i2 $(%a, %x|%x, %a)
  ret i2 %r
}

; Three.
define i2 @f(i2 %x, i2 %y, i2 %z) {
  %a = $inner(add|add nsw|mul|mul nuw|shl|shl nsw|lshr|lshr exact|and|or) i2 %x, %y
  %b = $inner i2 $(%x, %z|%z, %y)
  %r = $(add|add nsw|sub|sub nuw|and|or|or disjoint|xor) i2 %a, %b
  ret i2 %r
}

define i3 @f(i3 %x, i3 %y) {
  %a = and i3 %y, $(1|4|6)
  %b = $(add|sub|or|xor|and) i3 $(%x, %a|%a, %x)
  %r = $(and|lshr|lshr exact) i3 %b, $(1|2|3)
  ret i3 %r
}

define i3 @f(i3 %x, i3 %y) {
  %a = $(and|or|lshr) i3 %x, $(1|3)
  %b = $(and|or|lshr) i3 %y, $(1|3)
  %r = $(add|and|or|sdiv|srem|urem|ashr) i3 %a, %b
  ret i3 %r
}

define i2 @f(i1 %x, i1 %y) {
  %a = $(zext|sext) i1 %x to i2
  %b = $(zext|zext nneg|sext) i1 %y to i2
  %r = $op i2 %a, %b
  ret i2 %r
}

; Rules that need a word or more, which are tried on the edges of its range.
define $t(i128|<2 x i2>) @f($t %x) {
  %r = $op $t %x, zeroinitializer
  ret $t %r
}

define i64 @f(i32 %x) {
  %a = zext i32 %x to i64
  %r = $(udiv|udiv exact|urem) i64 %a, $(3|4294967295|4294967297)
  ret i64 %r
}

define i32 @f(i32 %x, i32 %n) {
  %rest = sub i32 $(32|31), %n
  %a = $(shl|shl nuw) i32 %x, $(%n|%rest|0|8)
  %b = $(lshr|ashr) i32 %x, $(%n|%rest|24|32)
  %r = $(or|xor|add) i32 $(%a, %b|%b, %a)
  ret i32 %r
}

define i32 @f(i32 %x) {
  %a = shl i32 %x, 24
  %b0 = shl i32 %x, 8
  %b = and i32 %b0, $(16711680|16776960|983040)
  %c0 = $(lshr|ashr) i32 %x, 8
  %c = and i32 %c0, 65280
  %d = $(lshr|ashr) i32 %x, $(24|16)
  %ab = or i32 %a, %b
  %cd = or i32 %c, %d
  %r = $(or|xor) i32 %ab, %cd
  ret i32 %r
}

; Intrinsics.
define i3 @f(i3 %x, i3 %y) {
  %a = $(and|or) i3 %x, $(3|4)
  %m = call i3 @llvm.$(smin|smax|umin|umax|usub.sat)(i3 $(%a|5), i3 $(%a|%y|$i3))
  %r = and i3 %m, $(7|4)
  ret i3 %r
}

define i3 @f(i3 %x) {
  %a = $(and|or) i3 %x, $(3|7)
  %m = call i3 @llvm.$(abs|ctlz|cttz)(i3 $(%a|$i3), i1 $i1)
  %r = and i3 %m, $(7|4)
  ret i3 %r
}

define i3 @f(i3 %x, i3 %y) {
  %r = call i3 @llvm.$(fshl|fshr)(i3 $(%x|3), i3 $(%y|5), i3 $i3)
  ret i3 %r
}

define i16 @f(i16 %x) {
  %a = call i16 @llvm.$(bswap|bitreverse|ctpop)(i16 $(%x|291))
  %r = call i16 @llvm.$(bswap|bitreverse)(i16 %a)
  ret i16 %r
}

define { i2, i1 } @f() {
  %r = call { i2, i1 } @llvm.$(s|u)$(add|sub|mul).with.overflow(i2 $i2A, i2 $i2B)
  ret { i2, i1 } %r
}

define i3 @f(i3 %x) {
  %c = icmp $(ule|ult) i3 %x, 7
  call void @llvm.assume(i1 %c)
  ret i3 %x
}

define i3 @f(i3 %x, i3 %n) {
  %power = shl $(|nuw|nsw) i3 $(1|2), %n
  %r = mul $(|nuw|nsw) i3 $(%x, %power|%power, %x)
  ret i3 %r
}

define i4 @f(i4 %x) {
  %square = mul $(|nsw) i4 %x, %x
  %r = $(sdiv|srem|ashr) i4 %square, 2
  ret i4 %r
}

; A choice by a mask, and what only looks like one.
define i2 @f(i1 %c, i2 %x, i2 %y) {
  %mask = $(sext|zext) i1 %c to i2
  %inverse = xor i2 %mask, $(-1|1)
  %a = and i2 $(%mask, %x|%x, %mask)
  %b = and i2 $(%inverse, %y|%y, %inverse|%y, %mask)
  %r = $(or|xor|add) i2 $(%a, %b|%b, %a)
  ret i2 %r
}

; The swap of two bytes, as C spells it.
define i32 @f(i32 %x) {
  %low = and i32 %x, $(255|65535|-1|127)
  %raised = shl i32 %low, 8
  %high = and i32 %x, $(65280|65535|-1)
  %lowered = lshr i32 %high, $(8|16)
  %both = $(or|add|xor) i32 %raised, %lowered
  %halfword = trunc i32 %both to i16
  %r = $(zext i16 %halfword to i32|or i32 %both, 0)
  ret i32 %r
}
