define i1 @f(i3 %x, i3 %y) {
  %r = icmp $(|samesign) $cmp i3 $(%x|undef|$i3A), $(%x|%y|poison|$i3B)
  ret i1 %r
}

define i1 @f(i1 %x) {
  %r = icmp $cmp i1 %x, $i1
  ret i1 %r
}

define i1 @f(i3 %x) {
  %a = $op i3 %x, $i3A
  %r = icmp $cmp i3 %a, $i3B
  ret i1 %r
}

define i1 @f(i3 %x, i3 %y) {
  %a = $(add|add nsw|add nuw|sub|sub nsw|sub nuw|xor) i3 %x, %y
  %r = icmp $cmp i3 $(%a, %x|%x, %a|%a, 0|%a, 1|%a, -1)
  ret i1 %r
}

define i1 @f(i2 %x, i2 %y, i2 %z) {
  %a = add $(|nsw|nuw) i2 %x, %y
  %b = add $(|nsw|nuw) i2 $(%x, %z|%z, %y)
  %r = icmp $cmp i2 %a, %b
  ret i1 %r
}

define i1 @f(i3 %x) {
  %a = $(lshr|lshr exact|ashr) i3 %x, $i2
  %b = and i3 %a, $i3
  %r = icmp $(eq|ne) i3 %b, $(0|1)
  ret i1 %r
}

define i1 @f(i2 %x, i2 %y) {
  %a = $(zext|zext nneg|sext) i2 %x to i3
  %b = $(zext|sext) i2 %y to i3
  %r = icmp $cmp i3 %a, $(%b|$i3)
  ret i1 %r
}

define i1 @f(i1 %c) {
  %a = select i1 %c, i2 $i2A, i2 $(1|2|undef|poison)
  %r = icmp $cmp i2 %a, $i2B
  ret i1 %r
}

; Two tests of one value. `instcombine` first makes each comparison with a constant strict.
define i1 @f(i2 %x) {
  %sum = add $(|nsw|nuw) i2 %x, 1
  %a = icmp $strictA i2 %x, $i2A
  %b = icmp $strictB i2 $(%x|%sum), $i2B
  %r = $(and i1 %a, %b|or i1 %b, %a|select i1 %a, i1 %b, i1 false|select i1 %b, i1 true, i1 %a)
  ret i1 %r
}

define i1 @f(i3 %x) {
  %a = icmp $strictA i3 %x, $i3A
  %b = icmp $strictB i3 %x, $i3B
  %r = $(and|or) i1 %a, %b
  ret i1 %r
}

define i1 @f(i2 %x, i2 %y) {
  %a = icmp $(|samesign) $cmpA i2 $(%x, %y|%x, 0)
  %b = icmp $cmpB i2 $(%x, %y|%y, 0)
  %r = $(and i1 %a, %b|or i1 %a, %b|select i1 %a, i1 %b, i1 false|select i1 %a, i1 true, i1 %b)
  ret i1 %r
}

define i1 @f(i3 %x, i3 %y) {
  %first = and i3 %x, $(1|3)
  %second = and i3 $(%x|%y), $(2|6)
  %a = icmp $p(eq|ne) i3 %first, $(0|1|3)
  %b = icmp $p i3 %second, $(0|2|4)
  %r = $(and i1 %a, %b|or i1 %a, %b|select i1 %a, i1 %b, i1 false|select i1 %a, i1 true, i1 %b)
  ret i1 %r
}

; Whether two signs agree.
define i1 @f(i2 %x, i2 %y) {
  %a = icmp $(slt|sgt|ult) i2 %x, $(0|-1)
  %b = icmp $(slt|sgt) i2 %y, $(0|-1)
  %r = $(xor|icmp eq|icmp ne|icmp ult) i1 %a, %b
  ret i1 %r
}

; Two tests that are one only because of the bits that the value has.
define i1 @f(i3 %x) {
  %small = and i3 %x, $(3|-1|5)
  %a = icmp $(sgt|slt) i3 %small, $i3A
  %b = icmp $(eq|ne|ugt) i3 %small, $(0|1|2)
  %r = $(select i1 %a, i1 true, i1 %b|select i1 %a, i1 %b, i1 false|or i1 %a, %b)
  ret i1 %r
}

; What a comparison function returns.
define i1 @f(i2 %x, i2 %y) {
  %a = icmp $(sgt|ult|eq) i2 %x, %y
  %b = icmp $(slt|ult|uge|ne) i2 $(%x, %y|%y, %x|%x, 1)
  %bit = zext i1 %a to i3
  %inner = $($(zext|sext) i1 %b to i3|select i1 %b, i3 -1, i3 2)
  %order = $(select i1 %a, i3 1, i3 %inner|select i1 %a, i3 %inner, i3 -1|sub i3 %bit, %inner)
  %r = icmp $(slt|sgt|eq) i3 %order, $(0|1)
  ret i1 %r
}
