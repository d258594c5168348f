; cores: m4f
; A function without floating-point registers may pass the address of a float to one that has them, but not the float.
@reals = global [2 x float] [float 3.0, float 5.0]

define internal i32 @truncate(ptr %real) noinline nounwind {
  %value = load float, ptr %real
  %whole = fptosi float %value to i32
  ret i32 %whole
}

define i32 @main() nounwind "use-soft-float"="true" {
  %first = call i32 @truncate(ptr @reals)
  %second = call i32 @truncate(ptr getelementptr (i8, ptr @reals, i32 4))
  %product = mul i32 %first, %second
  %result = sub i32 %product, 15
  ret i32 %result
}
