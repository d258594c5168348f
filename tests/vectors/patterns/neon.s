
grey:
	movs	r2, #128
	vmov.i8	d1, #0x4d
	vmov.i8	d0, #0x1d
.LBB0_1:
	vld3.8	{d4, d5, d6}, [r0]!
	subs	r2, #8
	vmull.u8	q1, d1, d4
	vmlal.u8	q1, d0, d6
	vshrn.i16	d2, q1, #8
	vst1.8	{d2}, [r1]!
	bne	.LBB0_1
	bx	lr
halves:
	push	{r4, r5, r6, r7, lr}
	vld1.64	{d0, d1}, [r0:64]
	vld1.64	{d2, d3}, [r2:64]
	vmov	r0, r2, d0
	vmov	r3, r12, d1
	vmov	r4, r5, d2
	vmov	r6, r7, d3
	subs.w	lr, r4, r0
	sbcs.w	lr, r5, r2
	itt	lt
	movlt	r4, r0
	movlt	r5, r2
	subs	r0, r6, r3
	sbcs.w	r0, r7, r12
	itt	lt
	movlt	r6, r3
	movlt	r7, r12
	stm	r1!, {r4, r5, r6, r7}
	pop	{r4, r5, r6, r7, pc}
both_sizes:
	vld1.32	{d0, d1}, [r0:64]
	vmov.i32	q2, #0x5
	vld1.32	{d2}, [r2:64]
	vmov.i32	d3, #0x5
	vadd.i32	q0, q0, q2
	vadd.i32	d2, d2, d3
	vst1.32	{d0, d1}, [r1:64]
	vst1.32	{d2}, [r2:64]
	bx	lr


