
	.section	.text,"ax",@progbits
	.p2align	4
	.globl	shift
	.type	shift,@function
shift:
.LBB0_0:
	push %rbp
	mov %rsp,%rbp
	sub $0,%rsp
	shlx %rsi,%rdi,%rax
	leave
	ret
	.size	shift, .-shift
	.p2align	4
	.globl	main
	.type	main,@function
main:
.LBB1_0:
	push %rbp
	mov %rsp,%rbp
	sub $0,%rsp
	movabs $3,%rdi
	movabs $4,%rsi
	xor %eax,%eax
	call shift@PLT
	add $0xFFFFFFFFFFFFFFD0,%rax
	leave
	ret
	.size	main, .-main

	.section	".note.GNU-stack","",@progbits
