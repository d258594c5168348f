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
	.globl	personality
	.type	personality,%function
	.arch	armv7e-m
	.fpu	fpv4-sp-d16
	.thumb
	.thumb_func
personality:
	.fnstart
	movs	r0, #0
	bx	lr
	.cantunwind
	.fnend
	.size	personality, .-personality
	.p2align	1
	.globl	next
	.type	next,%function
	.arch	armv7e-m
	.fpu	fpv4-sp-d16
	.thumb
	.thumb_func
next:
	.fnstart
	adds	r0, r0, #1
	bx	lr
	.fnend
	.size	next, .-next
	.p2align	1
	.globl	main
	.type	main,%function
	.arch	armv7e-m
	.fpu	fpv4-sp-d16
	.thumb
	.thumb_func
main:
	.fnstart
	push	{r4, lr}
	mov.w	r0, #0xffffffff
	bl	next
	pop	{r4, pc}
.LBB3_2:
	subs	r0, r1, #1
	pop	{r4, pc}
	.save	{r4, lr}
	.personality	personality
	.handlerdata
	.byte	255, 0, 21, 1
	.byte	4, 6, 4, 12
	.byte	3, 2, 0, 1
	.byte	125, 0, 0, 0
	.long	0
	.long	info(target2)
	.fnend
	.size	main, .-main

	.section	.rodata,"a",%progbits
	.p2align	2
	.globl	info
	.type	info,%object
	.size	info, 4
info:
	.zero	4

	.section	".note.GNU-stack","",%progbits

	.section	.discard.tinsmith.calls,"",%progbits
	.asciz	"\001%personality\000\004\003\000\000\000next\000\004\001\001\001\000main\000\020\001\000\000"
