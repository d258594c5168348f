	.syntax	unified
	.eabi_attribute	67, "2.09"
	.eabi_attribute	5, "cortex-a9"
	.eabi_attribute	6, 10	@ Tag_CPU_arch
	.eabi_attribute	7, 65	@ Tag_CPU_arch_profile
	.eabi_attribute	8, 1	@ Tag_ARM_ISA_use
	.eabi_attribute	9, 2	@ Tag_THUMB_ISA_use
	.eabi_attribute	10, 3	@ Tag_FP_arch
	.eabi_attribute	14, 0	@ Tag_ABI_PCS_R9_use
	.eabi_attribute	17, 1	@ Tag_ABI_PCS_GOT_use
	.eabi_attribute	20, 1	@ Tag_ABI_FP_denormal
	.eabi_attribute	21, 1	@ Tag_ABI_FP_exceptions
	.eabi_attribute	23, 3	@ Tag_ABI_FP_number_model
	.eabi_attribute	24, 1	@ Tag_ABI_align_needed
	.eabi_attribute	25, 1	@ Tag_ABI_align_preserved
	.eabi_attribute	28, 1	@ Tag_ABI_VFP_args
	.eabi_attribute	34, 1	@ Tag_CPU_unaligned_access
	.eabi_attribute	36, 1	@ Tag_FP_HP_extension
	.eabi_attribute	38, 1	@ Tag_ABI_FP_16bit_format

	.section	.text,"ax",%progbits
	.p2align	2
	.globl	a32
	.type	a32,%function
	.arch	armv7-a
	.fpu	vfpv3-fp16
	.arm
a32:
	.fnstart
	push	{r4, lr}
	mov	r2, r0
	ldr	r3, .LBB1_4+0
	ldr	r1, [r3]
.LBB1_1:
	mov	r0, r1
	mov	r12, #0
	cmp	r1, r2
	addlo	r12, r1, #1
	.p2align	2
	1: ldrex r1, [r3]; cmp r1, r0; bne 2f;mov r4, r12; strex lr, r4, [r3]; cmp lr, #0; bne 1b; 2:
	.syntax	unified
	.arm
	cmp	r1, r0
	bne	.LBB1_1
	pop	{r4, pc}
	.p2align	2
.LBB1_4:
	.long	count
	.cantunwind
	.fnend
	.size	a32, .-a32
	.p2align	1
	.globl	thumb2
	.type	thumb2,%function
	.arch	armv7-a
	.fpu	vfpv3-fp16
	.thumb
	.thumb_func
thumb2:
	.fnstart
	cmp	r0, #9
	it	hs
	movhs	r0, #9
	bx	lr
	.cantunwind
	.fnend
	.size	thumb2, .-thumb2
	.p2align	1
	.globl	thumb2_smallest
	.type	thumb2_smallest,%function
	.arch	armv7-a
	.fpu	vfpv3-fp16
	.thumb
	.thumb_func
thumb2_smallest:
	.fnstart
	cmp	r0, #8
	it	hs
	movhs	r0, #8
	bx	lr
	.cantunwind
	.fnend
	.size	thumb2_smallest, .-thumb2_smallest
	.p2align	1
	.globl	thumb1
	.type	thumb1,%function
	.arch	armv5te
	.thumb
	.thumb_func
thumb1:
	.fnstart
	cmp	r0, #7
	bhs	.LBB4_1
	bx	lr
.LBB4_1:
	movs	r0, #7
	bx	lr
	.cantunwind
	.fnend
	.size	thumb1, .-thumb1
	.p2align	2
	.globl	main
	.type	main,%function
	.arch	armv5te
	.arm
main:
	.fnstart
	push	{r4, lr}
	mov	r0, #10
	bl	thumb2
	bl	thumb2_smallest
	bl	thumb1
	mov	r4, r0
	bl	a32
	eor	r0, r4, r0
	sub	r0, r0, #7
	pop	{r4, pc}
	.cantunwind
	.fnend
	.size	main, .-main

	.section	.bss,"aw",%nobits
	.p2align	2
	.globl	count
	.type	count,%object
	.size	count, 4
count:
	.zero	4

	.section	".note.GNU-stack","",%progbits

	.section	.discard.tinsmith.calls,"",%progbits
	.asciz	"\001@a32\000L\001\001\001\000thumb2\000\010\001\001\001\000thumb2_smallest\000\010\001\001\001\000thumb1\000\n\001\001\001\000main\000(\001"
	.zero	2
