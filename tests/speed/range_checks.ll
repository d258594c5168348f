; A loop with checks of its indices must fail in the same iteration, and after the same stores.
; passes: loop(irce)
; reaches: checks hoisted
declare void @raise(ptr) noreturn
declare i32 @__gxx_personality_v0(...)

define void @fill(i32 %first, i32 %count, i32 %length) noinline {
entry:
  %end = add i32 %first, %count
  br label %loop
loop:
  %i = phi i32 [$(%first|%first|0), %entry], [%next, %body]
  %index = $(add i32 %i, $(0|0|1|-1)|shl i32 %i, 1|sub i32 %length, %i|sub i32 9, %i|mul i32 %i, 3|add i32 %first, 0)
  %fits = icmp $(ult|ult|ult|ule|ne|slt) i32 %index, %length
  br i1 %fits, label %body, label %fail
body:
  %low = and i32 %index, 255
  %cell = getelementptr i32, ptr @heap, i32 %low
  store i32 %i, ptr %cell
  $(%next = add $(|nuw|nsw) i32 %i, 1
  %again = icmp ne i32 %next, $(%end|%end|%count)|%next = add $(nuw|nsw) i32 %i, $(1|2)
  %again = icmp ult i32 %next, %count|%next = add nsw i32 %i, -1
  %again = icmp sgt i32 %next, 0)
  br i1 %again, label %loop, label %exit
fail:
  call void @raise(ptr @heap)
  unreachable
exit:
  ret void
}

define i32 @f(i32 %a, i32 %b, i32 %c) personality ptr @__gxx_personality_v0 {
  %byte = trunc i32 %a to i5
  %first = $(zext|sext) i5 %byte to i32
  %low = and i32 %b, 15
  %count = add i32 %low, 16
  %length = and i32 %c, $(63|127)
  invoke void @fill(i32 %first, i32 %count, i32 %length) to label %done unwind label %failed
done:
  ret i32 0
failed:
  %thrown = landingpad { ptr, i32 } catch ptr null
  ret i32 1
}
