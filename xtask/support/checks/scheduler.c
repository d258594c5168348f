// A small RTOS in the style of CMSIS and its ports: SVC, PendSV and SysTick switch between tasks that keep state in
// every kind of register.
// configs: m0 m3 m4f m23 m33
#include "check.h"

#define REGISTER(address) (*(volatile uint32_t *)(address))
enum { SVC = 11, PEND_SV = 14, SYS_TICK = 15, TASKS = 2, STACK_WORDS = 512 };

static void (*vectors[16])(void) __attribute__((aligned(128)));
static uint32_t stacks[TASKS][STACK_WORDS] __attribute__((aligned(8))), *saved[TASKS + 1];
static volatile unsigned current = TASKS, ticks, finished, sums[TASKS];

static inline uint32_t enter_critical(void)
{
    uint32_t mask;
    __asm__ volatile("MRS %0, primask" : "=r"(mask));
    __asm__ volatile("cpsid i" : : : "memory");
    return mask;
}

static inline void leave_critical(uint32_t mask) { __asm__ volatile("MSR primask, %0" : : "r"(mask) : "memory"); }

static inline void yield(void)
{
    REGISTER(0xe000ed04) = 1 << 28;
    __asm__ volatile("dsb 0xF" ::: "memory");
    __asm__ volatile("isb");
}

__attribute__((used)) uint32_t *switch_task(uint32_t *stack)
{
    saved[current] = stack;
    current = (current + 1) % (TASKS + 1);
    return saved[current];
}

__attribute__((naked)) static void pend_sv(void)
{
#if __ARM_ARCH_ISA_THUMB == 2
    __asm__ volatile("mrs r0, psp\n"
#if __ARM_FP
                     "tst r14, #0x10\n it eq\n vstmdbeq r0!, {s16-s31}\n"
#endif
                     "stmdb r0!, {r4-r11, r14}\n"
                     "mov r1, %0\n msr basepri, r1\n"
                     "ldr r3, switcher\n blx r3\n"
                     "mov r1, #0\n msr basepri, r1\n"
                     "ldmia r0!, {r4-r11, r14}\n"
#if __ARM_FP
                     "tst r14, #0x10\n it eq\n vldmiaeq r0!, {s16-s31}\n"
#endif
                     "msr psp, r0\n bx r14\n"
                     ".align 4\n switcher: .word switch_task" ::"i"(0x50));
#else
    __asm__ volatile(".syntax unified\n mrs r0, psp\n subs r0, r0, #36\n stmia r0!, {r4-r7}\n"
                     "mov r3, r8\n mov r4, r9\n mov r5, r10\n mov r6, r11\n mov r7, lr\n stmia r0!, {r3-r7}\n"
                     "subs r0, #36\n ldr r3, =switch_task\n blx r3\n adds r0, #16\n ldmia r0!, {r3-r7}\n"
                     "mov r8, r3\n mov r9, r4\n mov r10, r5\n mov r11, r6\n mov lr, r7\n msr psp, r0\n"
                     "subs r0, #36\n ldmia r0!, {r4-r7}\n bx lr");
#endif
}

__attribute__((interrupt)) static void sys_tick(void)
{
    volatile double aligned = 1;
    CHECK((uintptr_t)&aligned % 8 == 0);
    ticks++;
    yield();
}

__attribute__((used)) void serve(uint32_t *frame) { frame[0] += frame[1] + ((uint8_t *)frame[6])[-2]; }

__attribute__((naked)) static void svc(void)
{
#if __ARM_ARCH_ISA_THUMB == 2
    __asm__("TST lr, #4");
    __asm__("ITE EQ");
    __asm__("MRSEQ r0, MSP");
    __asm__("MRSNE r0, PSP");
    __asm__("B serve");
#else
    __asm__("mrs r0, psp; ldr r1, =%c0; bx r1" ::"i"(serve));
#endif
}

static int system_call(int a, int b)
{
    register int r0 __asm__("r0") = a, r1 __asm__("r1") = b;
    __asm__ volatile("svc %[number]" : "+r"(r0) : "r"(r1), [number] "I"(5) : "memory");
    return r0;
}

NOINLINE static unsigned work(unsigned seed, int yields)
{
    unsigned a = seed, b = seed * 3, c = ~seed, d = 7, e = 11, f = 13;
    float x = seed, y = 0.5f;
    for (int round = 0; round < 3000; round++) {
        a += b ^ f, b = b * 5 + c, c ^= d >> 1, d += e, e -= a, f += round, x = x * y + 1, y = 1 - y / 2;
        if (yields && round % 100 == 0)
            yield();
    }
    return a + b + c + d + e + f + (unsigned)x;
}

static void task(unsigned id)
{
    sums[id] = work(id, 1) + system_call(10, id);
    uint32_t mask = enter_critical();
    CHECK(__builtin_arm_rsr("primask") == 1);
    finished++;
    leave_critical(mask);
    for (;;)
        yield();
}

int main(void)
{
    static uint64_t handler_stack[256];
    memcpy(vectors, (void *)HIDE(REGISTER(0xe000ed08)), sizeof vectors);
    vectors[SVC] = svc, vectors[PEND_SV] = pend_sv, vectors[SYS_TICK] = sys_tick;
    REGISTER(0xe000ed08) = (uintptr_t)vectors;
    REGISTER(0xe000ed20) = 0xffff0000;
    for (unsigned id = 0; id < TASKS; id++) {
        uint32_t *stack = saved[id] = &stacks[id][STACK_WORDS - 17];
        stack[8] = 0xfffffffd, stack[9] = id, stack[15] = (uintptr_t)task & ~1, stack[16] = 1 << 24;
    }
    __asm__ volatile("mov r0, sp; msr psp, r0; mrs r0, control; orrs r0, %1; msr control, r0; isb; msr msp, %0"
                     : : "l"(handler_stack + 256), "l"(2) : "r0", "cc", "memory");
    REGISTER(0xe000e014) = 20000, REGISTER(0xe000e018) = 0, REGISTER(0xe000e010) = 7;
    while (finished < TASKS || ticks < 3)
        yield();
    REGISTER(0xe000e010) = 0;
    CHECK(sums[0] == work(0, 0) + 15 && sums[1] == work(1, 0) + 16);
}
