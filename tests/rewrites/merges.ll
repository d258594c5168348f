define i2 @f(i1 %c, i2 %x, i2 $(|noundef) %y) {
  %not = xor i1 %c, true
  %r = select i1 $(%c|%not|true|false|undef|poison), i2 $(%x|%y|undef|poison|$i2A), i2 $(%y|undef|poison|$i2B)
  ret i2 %r
}

define i2 @f(i2 %x, i2 %y) {
  %c = icmp $(|samesign) $cmp i2 %x, %y
  %r = select i1 %c, i2 $(%x|%y|0|1), i2 $(%x|%y|0|1)
  ret i2 %r
}

define i1 @f(i1 %p, i2 $(|noundef) %x) {
  %c = icmp $(|samesign) ult i2 %x, 2
  %frozen = freeze i1 %p
  %r = select i1 $(%c|%p), i1 $(%c|%p|%frozen|true|false), i1 $(%c|%p|%frozen|true|false)
  ret i1 %r
}

define i2 @f(i1 %c, i1 %d, i2 %x) {
  %a = select i1 $(%c|%d), i2 %x, i2 1
  %r = select i1 %c, $(i2 %a, i2 2|i2 2, i2 %a)
  ret i2 %r
}

define i2 @f(i1 %c) {
  %a = select i1 %c, i2 $i2A, i2 $i2B
  %r = $op i2 %a, $i2C
  ret i2 %r
}

define i2 @f(i2 $(|noundef) %x) {
  %a = $op i2 %x, $(1|2|%x)
  %b = freeze i2 $(%x|%a|1|undef|poison)
  %c = freeze i2 %b
  %r = $(and i2 %c, 1|sub i2 %c, %b)
  ret i2 %r
}

define i3 @f(i2 $(|noundef) %x) {
  %slot = alloca i2
  store i2 %x, ptr %slot
  %loaded = load i2, ptr %slot$(|, !noundef !{})
  %size = call $(|noundef) i2 @llvm.abs(i2 %x, i1 true)
  %wide = $(zext|zext nneg|sext) i2 $(%x|%loaded|%size) to i3
  %r = freeze i3 %wide
  ret i3 %r
}

define <2 x i1> @f(<2 x i1> %x, i1 %c) {
  %chosen = select i1 %c, <2 x i1> <i1 1, i1 $(0|poison|undef)>, <2 x i1> $(zeroinitializer|undef)
  %r = freeze <2 x i1> %chosen
  ret <2 x i1> %r
}

define i2 @f(i1 %c, i2 $(|noundef) %x, i2 %y) {
entry:
  %sum = add $(|nuw) i2 %x, 1
  %not = xor i1 %c, true
  br i1 $(%c|%not), label %side, label %join
side:
  br label %join
join:
  %a = phi i2 [ $(%x|%sum|1|undef|poison), %entry ], [ $(%x|%y|2|undef|poison), %side ]
  %r = $(or i2 %a, 0|add nsw i2 %a, 1|udiv i2 %a, 2)
  ret i2 %r
}

define i3 @f(i1 %c, i1 %x, i2 %y) {
entry:
  %bit = $extension(zext|zext nneg|sext) i1 %x to i3
  %wide = $extension i2 %y to i3
  br i1 %c, label %side, label %join
side:
  br label %join
join:
  %narrow = phi i2 [ %y, %entry ], [ $i2, %side ]
  %a = phi i3 [ $(%bit|%wide|5), %entry ], [ $i3, %side ]
  %b = zext i2 %narrow to i3
  %is_low = icmp ult i3 %a, 2
  %r = $(xor i3 %a, %b|zext i1 %is_low to i3)
  ret i3 %r
}

; A merge of tests, beside a merge of what they test.
define i2 @f(i1 %c, i2 %x, i2 %y) {
entry:
  %of_x = icmp $(|samesign) $test(eq|ult|sgt) i2 %x, $bound(0|1|2)
  %of_y = icmp $($test|ne) i2 %y, $($bound|3)
  br i1 %c, label %side, label %join
side:
  br label %join
join:
  %value = phi i2 [ %x, %entry ], [ $(%y|%x), %side ]
  %truth = phi i1 [ %of_x, %entry ], [ $(%of_y|%of_x|true), %side ]
  %r = select i1 %truth, i2 %value, i2 1
  ret i2 %r
}

; A counter that nothing else uses.
define i2 @f(i2 %x) {
entry:
  br label %loop
loop:
  %idle = phi i2 [ %x, %entry ], [ %stepped, %loop ]
  %count = phi i2 [ 0, %entry ], [ %next, %loop ]
  %stepped = $op i2 %idle, $(1|3)
  %next = add $(|nsw|nuw) i2 %count, 1
  %again = icmp ult i2 %next, $(1|2)
  br i1 %again, label %loop, label %exit
exit:
  %r = ashr i2 %next, 1
  ret i2 %r
}

define i2 @f(i2 %x) {
  %y = add $(|nsw) i2 %x, 1
  %a = $(zext i2 %x to i3|sext i2 %x to i3|zext i2 %y to i3)
  switch i3 %a, label %other [ i3 $(1|2|3), label %one  i3 $(0|6|7), label %two ]
one:
  ret i2 1
two:
  ret i2 2
other:
  ret i2 0
}

define i2 @f(i1 %x, i1 %y) {
  %a = insertvalue { i1, { i1, i1 } } $(poison|undef|zeroinitializer), i1 %x, 1, 0
  %inner = extractvalue { i1, { i1, i1 } } %a, 1
  %b = insertvalue { i1, { i1, i1 } } %a, $(i1 %y, 0|i1 %y, 1, 1|i1 %y, 1, 0|{ i1, i1 } %inner, 1)
  %member = extractvalue { i1, { i1, i1 } } %b, $(0|1, 0|1, 1)
  %r = zext i1 %member to i2
  ret i2 %r
}

define [2 x i1] @f([2 x i1] %x) {
  %a = extractvalue [2 x i1] %x, $i1A
  %b = extractvalue [2 x i1] %x, $i1B
  %half = insertvalue [2 x i1] poison, i1 %a, 0
  %r = insertvalue [2 x i1] %half, i1 %b, $i1C
  ret [2 x i1] %r
}

define i1 @f(<2 x i1> %v, i1 %x, i2 %n) {
  %a = insertelement <2 x i1> $(%v|<i1 1, i1 poison>), i1 $(%x|0), i2 $(%n|0|1|2)
  %r = extractelement <2 x i1> %a, i2 $(%n|0|1|2)
  ret i1 %r
}

define i2 @f(i2 %x, i2 %y) {
  %first = icmp $(slt|sgt|ult) i2 %x, $i2A
  %inner = select i1 %first, i2 $i2A, i2 $(%x|%y)
  %second = icmp $(slt|sgt|ugt) i2 %x, $i2B
  %r = select i1 %second, i2 $i2B, i2 %inner
  ret i2 %r
}

; An arm that the condition decides.
define i2 @f(i2 %x, i2 %y) {
  %c = icmp $(|samesign) $(eq|ult) i2 %x, %y
  %d = icmp $(ne|uge|ugt) i2 %x, %y
  %arm = $($(zext|sext) i1 $(%c|%d) to i2|select i1 $(%c|%d), i2 %x, i2 2)
  %r = select i1 %c, $(i2 %arm, i2 %y|i2 1, i2 %arm)
  ret i2 %r
}

; Merges of extended words.
define i64 @f(i1 %c, i32 %x, i32 %y) {
entry:
  %a = $(zext|sext|zext nneg) i32 %x to i64
  %b = $(zext|sext) i32 %y to i64
  br i1 %c, label %side, label %join
side:
  br label %join
join:
  %r = $(phi i64 [ %a, %entry ], [ %b, %side ]|select i1 %c, i64 %a, i64 %b)
  ret i64 %r
}

; A constant that the other input is known to be.
define i2 @f(i2 %x) {
entry:
  %c = icmp $(eq|ne|ult) i2 %x, $(0|1)
  br i1 %c, $(label %side, label %join|label %join, label %side)
side:
  br label %join
join:
  %r = phi i2 [ $(0|1), %entry ], [ %x, %side ]
  ret i2 %r
}
