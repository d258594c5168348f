
masked_tail:
	push	{lr}
	ldrb.w	lr, [r0]
	cmp.w	lr, #0
	beq	.LBB0_2
	movs	r0, #3
	dlstp.32	lr, lr
.LBB0_4:
	vldrw.u32	q0, [r2], #16
	vmul.i32	q0, q0, r0
	vstrw.32	q0, [r1], #16
	letp	lr, .LBB0_4
.LBB0_2:
	pop	{pc}
sum_of_squares:
	push	{lr}
	ldrb.w	lr, [r0]
	cmp.w	lr, #0
	beq	.LBB1_4
	movs	r0, #0
	dlstp.16	lr, lr
.LBB1_6:
	vldrh.u16	q0, [r2], #16
	vmladava.s16	r0, q0, q0
	letp	lr, .LBB1_6
	str	r0, [r1]
	pop	{pc}
.LBB1_4:
	movs	r0, #0
	str	r0, [r1]
	pop	{pc}
unmasked_sum:
	push	{lr}
	ldrb.w	lr, [r0]
	cmp.w	lr, #0
	beq	.LBB2_4
	vmov.i32	q0, #0x0
.LBB2_1:
	vctp.32	lr
	vpst
	vldrwt.u32	q1, [r2], #16
	vmvn	q1, q1
	vadd.i32	q0, q0, q1
	subs.w	lr, lr, #4
	bhi	.LBB2_1
	vstrw.32	q0, [r1]
	pop	{pc}
.LBB2_4:
	vmov.i32	q0, #0x0
	vstrw.32	q0, [r1]
	pop	{pc}


