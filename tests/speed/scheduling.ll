; Loads, stores and arithmetic that the scheduler moves past one another, and gives other registers.
; cores: m4f m7 m55 a9 m3 arm926
; reaches: post-RA-sched | arm-pair-float-loads

define i32 @f(i32 %a, i32 %b, i32 %c) {
entry:
  %table = alloca [8 x float]
  store [8 x float] [float 1.0, float 2.0, float -1.0, float 0.5, float 3.0, float 4.0, float -2.0, float 1.5], ptr %table
  %offset = and i32 %c, 3
  %base = getelementptr i32, ptr @heap, i32 %offset
  %skip = and i32 %b, 1
  %reals = getelementptr float, ptr %table, i32 %skip
  br label %loop
loop:
  %n = phi i32 [0, %entry], [%next, %loop]
  %v0 = phi i32 [%a, %entry], [%v5, %loop]
  %s0 = uitofp i32 %n to float
  %i1 = and i32 $(%a|%b|%v0), 7
  %p1 = getelementptr i32, ptr $(@heap|%base), i32 $(%i1|1|1|1)
  %l1 = load $(|||volatile) i32, ptr %p1
  %g1 = getelementptr float, ptr %reals, i32 $(1|1|1|3)
  %h1 = load float, ptr %g1
  %s1 = $(fadd|fsub|fmul) float %s0, %h1
  %v1 = $(add|xor|mul|sub) i32 $(%v0|%v0|%c), %l1
  $(||store i32 %v1, ptr $(%p1|%base)|store i8 7, ptr %p1|store float %s1, ptr %g1)
  %i2 = and i32 $(%a|%b|%v1), 7
  %p2 = getelementptr i32, ptr $(@heap|%base), i32 $(%i2|2|2|1)
  %l2 = load $(|||volatile) i32, ptr %p2
  %g2 = getelementptr float, ptr %reals, i32 $(2|2|2|3)
  %h2 = load float, ptr %g2
  %s2 = $(fadd|fsub|fmul) float %s1, %h2
  %v2 = $(add|xor|mul|sub) i32 $(%v1|%v1|%c), %l2
  $(||store i32 %v2, ptr $(%p2|%base)|store i8 7, ptr %p2|store float %s2, ptr %g2)
  %i3 = and i32 $(%a|%b|%v2), 7
  %p3 = getelementptr i32, ptr $(@heap|%base), i32 $(%i3|3|3|1)
  %l3 = load $(|||volatile) i32, ptr %p3
  %g3 = getelementptr float, ptr %reals, i32 $(3|3|3|3)
  %h3 = load float, ptr %g3
  %s3 = $(fadd|fsub|fmul) float %s2, %h3
  %v3 = $(add|xor|mul|sub) i32 $(%v2|%v2|%c), %l3
  $(||store i32 %v3, ptr $(%p3|%base)|store i8 7, ptr %p3|store float %s3, ptr %g3)
  %i4 = and i32 $(%a|%b|%v3), 7
  %p4 = getelementptr i32, ptr $(@heap|%base), i32 $(%i4|4|4|1)
  %l4 = load $(|||volatile) i32, ptr %p4
  %g4 = getelementptr float, ptr %reals, i32 $(4|4|4|3)
  %h4 = load float, ptr %g4
  %s4 = $(fadd|fsub|fmul) float %s3, %h4
  %v4 = $(add|xor|mul|sub) i32 $(%v3|%v3|%c), %l4
  $(||store i32 %v4, ptr $(%p4|%base)|store i8 7, ptr %p4|store float %s4, ptr %g4)
  %i5 = and i32 $(%a|%b|%v4), 7
  %p5 = getelementptr i32, ptr $(@heap|%base), i32 $(%i5|5|5|1)
  %l5 = load $(|||volatile) i32, ptr %p5
  %g5 = getelementptr float, ptr %reals, i32 $(5|5|5|3)
  %h5 = load float, ptr %g5
  %s5 = $(fadd|fsub|fmul) float %s4, %h5
  %v5 = $(add|xor|mul|sub) i32 $(%v4|%v4|%c), %l5
  $(||store i32 %v5, ptr $(%p5|%base)|store i8 7, ptr %p5|store float %s5, ptr %g5)
  store float %s5, ptr getelementptr (i32, ptr @heap, i32 40)
  %next = add i32 %n, 1
  %again = icmp ule i32 %next, %offset
  br i1 %again, label %loop, label %exit
exit:
  ret i32 %v5
}
