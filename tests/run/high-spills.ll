; More values in a nest of loops than Thumb-1 has registers, with and without a call that destroys `ip`.
; cores: m0
; exercises: thumb1-high-spills

define i32 @clobber(i32 %x) noinline {
  call void asm sideeffect "mov r12, $0", "l,~{r12}"(i32 %x)
  ret i32 %x
}

define i32 @churn(i32 %n) noinline {
entry:
  br label %outer
outer:
  %round = phi i32 [ 0, %entry ], [ %next.round, %latch ]
  %seed = phi i32 [ 1, %entry ], [ %kept, %latch ]
  br label %inner
inner:
  %i = phi i32 [ 0, %outer ], [ %next, %inner ]
  %a = phi i32 [ %seed, %outer ], [ %a2, %inner ]
  %b = phi i32 [ 1, %outer ], [ %b2, %inner ]
  %c = phi i32 [ 2, %outer ], [ %c2, %inner ]
  %d = phi i32 [ 3, %outer ], [ %d2, %inner ]
  %e = phi i32 [ 4, %outer ], [ %e2, %inner ]
  %f = phi i32 [ 5, %outer ], [ %f2, %inner ]
  %g = phi i32 [ 6, %outer ], [ %g2, %inner ]
  %h = phi i32 [ 7, %outer ], [ %h2, %inner ]
  %a2 = add i32 %a, %h
  %b2 = xor i32 %b, %a2
  %c2 = sub i32 %c, %b2
  %d2 = add i32 %d, %c2
  %e2 = xor i32 %e, %d2
  %f2 = sub i32 %f, %e2
  %g2 = add i32 %g, %f2
  %h2 = xor i32 %h, %g2
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, %n
  br i1 %again, label %inner, label %latch
latch:
  %mixed = add i32 %h2, %round
  %kept = call i32 @clobber(i32 %mixed)
  %next.round = add i32 %round, 1
  %more = icmp ult i32 %next.round, %n
  br i1 %more, label %outer, label %done
done:
  ret i32 %kept
}

define i32 @main() {
  %got = call i32 @churn(i32 7)
  %wrong = xor i32 %got, 536332388
  ret i32 %wrong
}
