; Cyclic redundancy checks, a bit at a time, and loops that only look like them.
; passes: crc-to-lookup
; reaches: loops converted
define i32 @f(i32 %a, i32 %b, i32 %c) {
entry:
  %first = zext i32 %a to i64
  %start = trunc i64 %first to $t(i8|i16|i32)
  %second = zext i32 %b to i64
  %message = trunc i64 %second to $t
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %crc = phi $t [%start, %entry], [%new, %loop]
  %data = phi $t [%message, %entry], [%rest, %loop]
  %mixed = xor $t %crc, $(%data|%data|0)
  %low = and $t %mixed, $(1|1|1|1|2)
  $(%set = icmp ne $t %low, 0
  %moved = lshr $t %crc, 1
  %rest = lshr $t %data, $(1|1|1|2)|%set = icmp slt $t %mixed, 0
  %moved = shl $t %crc, 1
  %rest = shl $t %data, 1)
  %reduced = $(xor|xor|xor|xor|or|add) $t %moved, $p(7|-115|49|-128)
  %mask = sext i1 %set to $t
  %term = and $t %mask, $p
  %new = $(select i1 %set, $t %reduced, $t %moved|select i1 %set, $t %moved, $t %reduced|xor $t %moved, %term)
  %next = add i32 %i, 1
  %again = icmp $(ne|ult) i32 %next, $(8|8|8|16|32|7)
  br i1 %again, label %loop, label %exit
exit:
  %result = zext $t $(%new|%new|%new|%new|%crc|%rest) to i64
  %word = trunc i64 %result to i32
  ret i32 %word
}
