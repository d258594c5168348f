; Three functions that differ in a constant, so that runs which return, call and do neither are outlined.
@total = global i32 0

define void @note(i32 %n) noinline nounwind {
  %old = load i32, ptr @total
  %new = add i32 %old, %n
  store i32 %new, ptr @total
  ret void
}

define i32 @first(ptr %p, i32 %x) minsize optsize noinline nounwind {
  call void @note(i32 1)
  %a = load volatile i32, ptr %p
  %b = mul i32 %a, %x
  %c = xor i32 %b, 305419896
  %d = lshr i32 %c, 3
  %e = add i32 %d, %a
  store volatile i32 %e, ptr %p
  call void @note(i32 %e)
  call void @note(i32 2)
  %f = load volatile i32, ptr %p
  %g = sub i32 %f, %x
  %h = and i32 %g, 16777200
  ret i32 %h
}

define i32 @second(ptr %p, i32 %x) minsize optsize noinline nounwind {
  call void @note(i32 3)
  %a = load volatile i32, ptr %p
  %b = mul i32 %a, %x
  %c = xor i32 %b, 305419896
  %d = lshr i32 %c, 3
  %e = add i32 %d, %a
  store volatile i32 %e, ptr %p
  call void @note(i32 %e)
  call void @note(i32 4)
  %f = load volatile i32, ptr %p
  %g = sub i32 %f, %x
  %h = and i32 %g, 16777200
  ret i32 %h
}

define i32 @third(ptr %p, i32 %x) minsize optsize noinline nounwind {
  call void @note(i32 5)
  %a = load volatile i32, ptr %p
  %b = mul i32 %a, %x
  %c = xor i32 %b, 305419896
  %d = lshr i32 %c, 3
  %e = add i32 %d, %a
  store volatile i32 %e, ptr %p
  call void @note(i32 %e)
  call void @note(i32 6)
  %f = load volatile i32, ptr %p
  %g = sub i32 %f, %x
  %h = and i32 %g, 16777200
  ret i32 %h
}

define i32 @main() {
  %cell = alloca i32
  store i32 7, ptr %cell
  %r0 = call i32 @first(ptr %cell, i32 11)
  %r1 = call i32 @second(ptr %cell, i32 12)
  %r2 = call i32 @third(ptr %cell, i32 13)
  %two = add i32 %r0, %r1
  %three = add i32 %two, %r2
  %total = load i32, ptr @total
  %all = add i32 %three, %total
  %status = sub i32 %all, 303492077
  ret i32 %status
}
