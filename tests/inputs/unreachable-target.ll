target triple = "bpfel"

declare void @give_up(i64) noreturn

define void @finish(ptr %state, i64 %code) noreturn {
entry:
  %flag = load volatile i64, ptr %state
  %clean = icmp eq i64 %flag, 0
  br i1 %clean, label %quiet, label %loud
loud:
  call void @give_up(i64 %code)
  unreachable
quiet:
  call void asm sideeffect "", "~{memory}"()
  unreachable
}
