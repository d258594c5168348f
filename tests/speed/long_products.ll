; Products and quotients on cores without the instructions for them, where code may be asked to be small.
; passes: share-products
; cores: m0 arm7-thumb
; reaches: products shared | __aeabi_lmul
define i32 @f(i32 %a, i32 %b, i32 %c) $(minsize optsize|minsize optsize|) {
  %short = $(ashr|lshr) i32 %c, $(0|15|16|17|24)
  %shorter = ashr i32 %a, $(0|15|16|17)
  %x = $extension(zext|sext) i32 %a to i64
  %y = $($extension|$extension|zext) i32 %b to i64
  %z = $extension i32 %short to i64
  %w = $extension i32 %shorter to i64
  %first = mul i64 %x, %y
  %second = mul i64 %y, $(%y|%y|%first|%z)
  %third = mul i64 %x, $(%x|1518500250|-1518500250|3037000499)
  %fourth = mul i64 %z, %w
  %some = add i64 %first, %second
  %more = xor i64 %some, %third
  %all = sub i64 %more, %fourth
  store i64 %all, ptr @heap, align 4
  %quotient = $(u|s)div i32 %a, %b
  %remainder = $(u|s)rem i32 %a, %b
  %result = xor i32 %quotient, %remainder
  ret i32 %result
}
