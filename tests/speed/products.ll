; The multiplications of the DSP extension, and their near misses.
; cores: m4f m4f m33 a9 arm926 m3
; reaches: smmla	 | smmlar | smmls | smmulr | smulw | smlaw | smlad | smuad | smusd | smlalb | smlab
define i32 @f(i32 %a, i32 %b, i32 %c) {
  %a.up = shl i32 %a, 16
  %b.up = shl i32 %b, 16
  %ab = ashr i32 %a.up, 16
  %at = $(ashr|ashr|ashr|ashr|ashr|lshr) i32 %a, 16
  %bb = ashr i32 %b.up, 16
  %bt = ashr i32 %b, $(16|16|16|16|16|15)
  %x = $(sext|sext|sext|sext|zext) i32 %a to i64
  %z = sext i32 %c to i64
  $(%y = sext i32 %b to i64
  %p = mul i64 %x, %y
  %base = shl i64 $(%z|%z|0), 32
  %sum = $(add|add|sub) i64 %base, %p
  %rounded = add i64 %sum, $(0|2147483648|2147483648|1073741824)
  %high = $(lshr|ashr) i64 %rounded, 32
  %r = trunc i64 %high to i32|%y = sext i32 $(%bb|%bt) to i64
  %p = mul i64 $(%x, %y|%y, %x)
  %high = $(lshr|ashr) i64 %p, $(16|16|16|15)
  %word = trunc i64 %high to i32
  %r = add i32 %word, $(0|%c)|$(%p = mul i32 %ab, %bb
  %q = mul i32 $(%at, %bt|%bt, %at|%at, %bb)|%p = mul i32 %ab, %bt
  %q = mul i32 %at, %bb)
  %inner = add i32 %p, $(0|%c)
  %r = $(add|add|sub) i32 $(%inner, %q|%inner, %q|%q, %inner)|%p = mul i32 %ab, $(%bb|%bt)
  %wide = sext i32 %p to i64
  %old = load i64, ptr @heap, align 4
  %new = add i64 %old, %wide
  store i64 %new, ptr @heap, align 4
  %r = add i32 %c, 0)
  ret i32 %r
}
