// Inline and module assembly as libraries and kernels write it, in what every instruction set has.
#include "check.h"

__asm__(
    ".syntax unified\n"
#if __thumb__
    ".thumb\n"
#else
    ".arm\n"
#endif
    ".macro function name, section=.text\n"
    "    .pushsection \\section\\().\\name, \"ax\", %progbits\n"
    "    .balign 4\n"
    "    .global \\name\n"
    "    .type \\name, %function\n"
    "\\name:\n"
    ".endm\n"
    ".macro count_down counter, total\n"
    ".Lagain\\@: adds \\total, \\total, \\counter\n"
    "    subs \\counter, \\counter, #1\n"
    "    bne .Lagain\\@\n"
    ".endm\n"
    ".equ BONUS, (1 << 4) | 2\n"
    "function triangle\n"
    "    sum .req r1\n"
    "    movs sum, #BONUS\n"
    "    count_down r0, sum\n"
    "    ldr r0, =0x12340000\n"
    "    adds r0, r0, sum\n"
    "    .unreq sum\n"
    "    bx lr\n"
    "    .ltorg\n"
    "    .size triangle, . - triangle\n"
    ".popsection\n"
    ".pushsection .rodata\n"
    ".global squares\n"
    "squares:\n"
    ".irp n, 1, 2, 3\n"
    "    .byte \\n * \\n\n"
    ".endr\n"
    "    .uleb128 300\n"
    "    .org squares + 8, 0xee\n"
    ".popsection\n");
int triangle(int);
extern const uint8_t squares[];

__attribute__((naked)) NOINLINE static int in_pieces(int n)
{
    __asm__("movs r1, #0");
    __asm__("1: adds r1, r1, #3");
    __asm__("subs r0, r0, #1");
    __asm__("bne 1b");
    __asm__("ldr r0, 2f");
    __asm__("adds r0, r0, r1");
    __asm__("bx lr");
    __asm__(".balign 4");
    __asm__("2: .word 1000");
}

NOINLINE static int classify(int x)
{
    int doubled;
    __asm__ goto("adds %0, %1, %1; beq %l[zero]; bmi %l[negative]" : "=l"(doubled) : "l"(x) : "cc" : zero, negative);
    return doubled;
zero:
    return doubled + 100;
negative:
    return -doubled + 1;
}

NOINLINE static int through_named_registers(int a, int b)
{
    register int first __asm__("r2") = a, second __asm__("r8") = b, result __asm__("r0");
    __asm__ volatile("mov r0, r8; subs r0, r2, r0" : "=r"(result) : "r"(first), "r"(second) : "cc");
    return result;
}

NOINLINE static int near_stack_pointer(void)
{
    register uintptr_t pointer __asm__("sp");
    volatile char local;
    __asm__("" : "=r"(pointer));
    return (uintptr_t)&local - pointer < 64;
}

NOINLINE static int under_pressure(int x)
{
    int a = x + 1, b = x * 3, c = x ^ 5, d = x - 7;
    __asm__ volatile("movs r4, #0; movs r5, #0; movs r6, #0; mov r8, r4; mov r9, r4; mov r10, r4; mov r12, r4; mov lr, r4"
                     : "+l"(a), "+l"(b) : : "r4", "r5", "r6", "r8", "r9", "r10", "ip", "lr", "cc");
    return a + b + c + d;
}

int main(void)
{
    CHECK(triangle(4) == 0x12340000 + 18 + 10 && !memcmp(squares, "\1\4\11\xac\2\xee\xee\xee", 8));
    CHECK(in_pieces(HIDE(5)) == 1015);
    CHECK(classify(HIDE(4)) == 8 && classify(HIDE(0)) == 100 && classify(HIDE(-4)) == 9);
    CHECK(through_named_registers(HIDE(9), HIDE(2)) == 7 && near_stack_pointer() && under_pressure(HIDE(10)) == 59);

    int cell = 5, loaded;
    __asm__("ldr %0, %2; adds %0, %3; str %0, %1" : "=&l"(loaded), "=m"(cell) : "m"(cell), "I"(3) : "cc");
    CHECK(loaded == 8 && cell == 8);
    uint64_t wide = HIDE(0x1ffffffffull);
    __asm__("adds %Q0, %Q0, %Q1; adcs %R0, %R0, %R1" : "+l"(wide) : "l"(1ull) : "cc");
    CHECK(wide == 0x200000000);
#if HAS_WIDE
    __asm__ volatile("cmp %0, #8" : : "r"(cell) : "cc");
    __asm__ volatile("ite eq");
    __asm__ volatile("moveq r12, #1");
    __asm__ volatile("movne r12, #2");
    __asm__("ldmia %1, %M0" : "=&r"(wide) : "r"((uint32_t[]){ 1, 2 }) : "memory");
    CHECK(wide == 0x200000001);
#endif
#if HAS_WIDE && __ARM_FEATURE_DSP
    uint64_t copy;
    __asm__("strd %1, %H1, %0" : "=Q"(copy) : "r"(wide));
    __asm__("ldrd %0, %H0, [%1]" : "=&r"(wide) : "r"(&copy), "m"(copy));
    CHECK(copy == 0x200000001 && wide == copy);
#endif
#if !__thumb__
    int *next = (int[]){ 10, 20, 30 } + 2;
    __asm__("ldr %0, [%1, -%2, lsl #2]!; add %0, %0, %2, lsl %2" : "=&r"(loaded), "+r"(next) : "r"(HIDE(2)) : "memory");
    CHECK(loaded == 18 && *next == 10);
#endif
#if HAS_WIDE && __ARM_FP
    float root;
    __asm__("vsqrt.f32 %0, %1" : "=t"(root) : "t"(HIDE(6.25f)));
    CHECK(root == 2.5f);
#endif
#if __linux__
    register long number __asm__("r7") = 20, result __asm__("r0");
    __asm__ volatile("svc 0" : "=r"(result) : "r"(number));
    CHECK(result > 0);
#endif
}
