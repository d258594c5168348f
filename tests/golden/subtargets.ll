; One pipeline serves functions of every instruction set. The log has the passes that each one's subtarget skips.
; cores: a9
; flags: -debug-pass-manager
; log: due to predicate

@count = global i32 0

define i32 @a32(i32 %x) noinline nounwind {
  %old = atomicrmw uinc_wrap ptr @count, i32 %x monotonic
  ret i32 %old
}

define i32 @thumb2(i32 %x) noinline nounwind "target-features"="+thumb-mode" {
  %least = call i32 @llvm.umin.i32(i32 %x, i32 9)
  ret i32 %least
}

define i32 @thumb2_smallest(i32 %x) noinline nounwind minsize "target-features"="+thumb-mode" {
  %least = call i32 @llvm.umin.i32(i32 %x, i32 8)
  ret i32 %least
}

define i32 @thumb1(i32 %x) noinline nounwind "target-cpu"="arm926ej-s" "target-features"="+thumb-mode" {
  %least = call i32 @llvm.umin.i32(i32 %x, i32 7)
  ret i32 %least
}

define i32 @main() nounwind "target-cpu"="arm926ej-s" {
  %a = call i32 @thumb2(i32 10)
  %b = call i32 @thumb2_smallest(i32 %a)
  %c = call i32 @thumb1(i32 %b)
  %old = call i32 @a32(i32 %c)
  %seven = xor i32 %c, %old
  %wrong = sub i32 %seven, 7
  ret i32 %wrong
}
