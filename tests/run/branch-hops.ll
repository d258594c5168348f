; Checks that leave by one exit, most of them too far from it for a short branch.
; cores: m4f m0
; exercises: arm-branch-hops
; flags: -enable-machine-outliner=never

@steps = global i32 0

define void @work(i32 %a, i32 %b, i32 %c, i32 %d) noinline {
  %old = load i32, ptr @steps
  %new = add i32 %old, %a
  store i32 %new, ptr @steps
  ret void
}

define i32 @checks(i32 %x) minsize optsize noinline {
step0:
  %stop0 = icmp eq i32 %x, 1
  br i1 %stop0, label %exit, label %work0
work0:
  call void @work(i32 1001, i32 2001, i32 3001, i32 4001)
  call void @work(i32 1002, i32 2002, i32 3002, i32 4002)
  call void @work(i32 1003, i32 2003, i32 3003, i32 4003)
  call void @work(i32 1004, i32 2004, i32 3004, i32 4004)
  call void @work(i32 1005, i32 2005, i32 3005, i32 4005)
  call void @work(i32 1006, i32 2006, i32 3006, i32 4006)
  call void @work(i32 1007, i32 2007, i32 3007, i32 4007)
  call void @work(i32 1008, i32 2008, i32 3008, i32 4008)
  br label %step1
step1:
  %stop1 = icmp eq i32 %x, 2
  br i1 %stop1, label %exit, label %work1
work1:
  call void @work(i32 1009, i32 2001, i32 3001, i32 4001)
  call void @work(i32 1010, i32 2002, i32 3002, i32 4002)
  call void @work(i32 1011, i32 2003, i32 3003, i32 4003)
  call void @work(i32 1012, i32 2004, i32 3004, i32 4004)
  call void @work(i32 1013, i32 2005, i32 3005, i32 4005)
  call void @work(i32 1014, i32 2006, i32 3006, i32 4006)
  call void @work(i32 1015, i32 2007, i32 3007, i32 4007)
  call void @work(i32 1016, i32 2008, i32 3008, i32 4008)
  br label %step2
step2:
  %stop2 = icmp eq i32 %x, 3
  br i1 %stop2, label %exit, label %work2
work2:
  call void @work(i32 1017, i32 2001, i32 3001, i32 4001)
  call void @work(i32 1018, i32 2002, i32 3002, i32 4002)
  call void @work(i32 1019, i32 2003, i32 3003, i32 4003)
  call void @work(i32 1020, i32 2004, i32 3004, i32 4004)
  call void @work(i32 1021, i32 2005, i32 3005, i32 4005)
  call void @work(i32 1022, i32 2006, i32 3006, i32 4006)
  call void @work(i32 1023, i32 2007, i32 3007, i32 4007)
  call void @work(i32 1024, i32 2008, i32 3008, i32 4008)
  br label %step3
step3:
  %stop3 = icmp eq i32 %x, 4
  br i1 %stop3, label %exit, label %work3
work3:
  call void @work(i32 1025, i32 2001, i32 3001, i32 4001)
  call void @work(i32 1026, i32 2002, i32 3002, i32 4002)
  call void @work(i32 1027, i32 2003, i32 3003, i32 4003)
  call void @work(i32 1028, i32 2004, i32 3004, i32 4004)
  call void @work(i32 1029, i32 2005, i32 3005, i32 4005)
  call void @work(i32 1030, i32 2006, i32 3006, i32 4006)
  call void @work(i32 1031, i32 2007, i32 3007, i32 4007)
  call void @work(i32 1032, i32 2008, i32 3008, i32 4008)
  br label %exit
exit:
  %steps = load i32, ptr @steps
  %result = mul i32 %steps, %x
  ret i32 %result
}

define i32 @main() {
entry:
  br label %loop
loop:
  %x = phi i32 [ 1, %entry ], [ %next, %loop ]
  %got = call i32 @checks(i32 %x)
  %next = add i32 %x, 1
  %again = icmp ult i32 %x, 5
  br i1 %again, label %loop, label %done
done:
  %wrong = xor i32 %got, 405000
  ret i32 %wrong
}
