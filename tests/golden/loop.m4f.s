	.syntax	unified
	.eabi_attribute	67, "2.09"
	.eabi_attribute	5, "cortex-m4"
	.eabi_attribute	6, 13	@ Tag_CPU_arch
	.eabi_attribute	7, 77	@ Tag_CPU_arch_profile
	.eabi_attribute	8, 0	@ Tag_ARM_ISA_use
	.eabi_attribute	9, 2	@ Tag_THUMB_ISA_use
	.eabi_attribute	10, 6	@ Tag_FP_arch
	.eabi_attribute	14, 0	@ Tag_ABI_PCS_R9_use
	.eabi_attribute	17, 1	@ Tag_ABI_PCS_GOT_use
	.eabi_attribute	20, 1	@ Tag_ABI_FP_denormal
	.eabi_attribute	21, 1	@ Tag_ABI_FP_exceptions
	.eabi_attribute	23, 3	@ Tag_ABI_FP_number_model
	.eabi_attribute	24, 1	@ Tag_ABI_align_needed
	.eabi_attribute	25, 1	@ Tag_ABI_align_preserved
	.eabi_attribute	27, 1	@ Tag_ABI_HardFP_use
	.eabi_attribute	28, 1	@ Tag_ABI_VFP_args
	.eabi_attribute	34, 1	@ Tag_CPU_unaligned_access
	.eabi_attribute	36, 1	@ Tag_FP_HP_extension
	.eabi_attribute	38, 1	@ Tag_ABI_FP_16bit_format

	.section	.text,"ax",%progbits
	.p2align	1
	.globl	clamped_sum
	.type	clamped_sum,%function
	.arch	armv7e-m
	.fpu	fpv4-sp-d16
	.thumb
	.thumb_func
clamped_sum:
	.fnstart
	cbz	r1, .LBB0_3
	movs	r3, #0
.LBB0_1:
	ldr	r12, [r0], #4
	add	r3, r12
	subs	r1, r1, #1
	bne	.LBB0_1
	cmp	r3, r2
	it	ge
	movge	r3, r2
	mov	r0, r3
	bx	lr
.LBB0_3:
	movs	r3, #0
	cmp	r3, r2
	it	ge
	movge	r3, r2
	mov	r0, r3
	bx	lr
	.cantunwind
	.fnend
	.size	clamped_sum, .-clamped_sum
	.p2align	2
	.globl	main
	.type	main,%function
	.arch	armv7e-m
	.fpu	fpv4-sp-d16
	.thumb
	.thumb_func
main:
	.fnstart
	push	{r4, lr}
	ldr	r0, .LBB2_1_0
	movs	r1, #3
	movs	r2, #100
	bl	clamped_sum
	subs	r0, #42
	pop	{r4, pc}
	.p2align	2
.LBB2_1:
.LBB2_1_0:
	.long	values
	.cantunwind
	.fnend
	.size	main, .-main

	.section	.rodata,"a",%progbits
	.p2align	2
	.globl	values
	.type	values,%object
	.size	values, 12
values:
	.asciz	"\n\000\000\000\024\000\000\000\014\000\000"

	.section	".note.GNU-stack","",%progbits

	.section	.discard.tinsmith.calls,"",%progbits
	.asciz	"\001\033clamped_sum\000$\001\007\007\000main\000\024\001\000\000"
