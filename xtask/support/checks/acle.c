// The scalar intrinsics of ACLE, as far as each processor has them.
// flags: -fno-strict-aliasing
#include <arm_acle.h>

#include "check.h"

register uintptr_t stack_pointer __asm__("sp");

int main(void)
{
    char local;
    CHECK((uintptr_t)&local - stack_pointer < 4096);
    CHECK(__clz(HIDE(1u)) == 31 && __rev(HIDE(0x01020304u)) == 0x04030201 && __rbit(HIDE(1u)) == 0x80000000);
    CHECK(__rev16(HIDE(0x01020304u)) == 0x02010403 && __revsh(HIDE((int16_t)0x80)) == -32768 && __ror(HIDE(1u), 1) >> 31);
    CHECK(__cls(HIDE(0u)) == 31 && __cls(HIDE(~0u)) == 31 && __cls(HIDE(1u)) == 30 && __cls(HIDE(0xbfffffff)) == 0);
    CHECK(__clsll(HIDE(0ull)) == 63 && __clsll(HIDE(0x80000000ull)) == 31 && __clsll(HIDE(-5ull << 32)) == 28);
    CHECK(__builtin_flt_rounds() == 1);
    __nop();
#if __ARM_ARCH >= 7 || __ARM_ARCH_PROFILE == 'M'
    __dmb(15), __dsb(15), __isb(15), __yield(), __sev(), __pld(&local);
#endif
#if __ARM_FEATURE_SAT && HAS_WIDE
    CHECK(__ssat(HIDE(300), 8) == 127 && __ssat(HIDE(-300), 8) == -128 && __usat(HIDE(-1), 8) == 0);
#endif
#if __ARM_FEATURE_DSP && HAS_WIDE
    CHECK(__qadd(HIDE(INT32_MAX), 1) == INT32_MAX && __qsub(HIDE(INT32_MIN), 1) == INT32_MIN && __qdbl(HIDE(3)) == 6);
    CHECK(__smlabt(HIDE(3), HIDE(0x50000), 1) == 16 && __smulwb(HIDE(0x20000), HIDE(7)) == 14);
#endif
#if __ARM_FEATURE_SIMD32 && HAS_WIDE
    uint32_t a = HIDE(0x10ff2003u), b = HIDE(0x20017004u);
    __usub8(a, b);
    CHECK(__sel(a, b) == 0x20ff7004 && __uqadd8(a, b) == 0x30ff9007 && __usad8(a, b) == 0x10 + 0xfe + 0x50 + 1);
    CHECK(__smlald(HIDE(0x20003), HIDE(0x40005), 1ll << 40) == (1ll << 40) + 23 && __smuad(HIDE(0x20003), 0x10001) == 5);
    CHECK(__sxtb16(HIDE(0x800001)) == (int32_t)0xff800001 && __usat16(HIDE(0x1ff0005), 8) == 0xff0005);
#endif
#if __ARM_FEATURE_CRC32
    CHECK(__crc32b(HIDE(0u), 1) == 0x77073096 && __crc32d(0, HIDE(1ull << 56)) == 0x77073096);
#endif
#if __ARM_FEATURE_LDREX & 4 && (!__thumb__ || __ARM_ARCH_ISA_THUMB == 2 || __ARM_ARCH >= 8)
    static uint32_t word = 5;
    while (__builtin_arm_strex(__builtin_arm_ldrex(&word) + 1, &word)) {}
    CHECK(word == 6);
#endif
#if __ARM_FEATURE_LDREX & 8 && HAS_WIDE
    static uint64_t wide = 0xffffffff;
    while (__builtin_arm_strex(__builtin_arm_ldrex(&wide) + 1, &wide)) {}
    CHECK(wide == 0x100000000);
#if __ARM_ARCH >= 8
    while (__builtin_arm_stlex(__builtin_arm_ldaex(&wide) - 1, &wide)) {}
    CHECK(wide == 0xffffffff);
    __sevl();
#endif
    __builtin_arm_clrex();
#endif
#if __ARM_FP && HAS_WIDE
    float rounded = __builtin_arm_vcvtr_f(HIDE(2.75f), 0);
    CHECK(*(volatile int32_t *)&rounded == 3);
    __builtin_set_flt_rounds(2);
    CHECK(__builtin_flt_rounds() == 2 && (__builtin_arm_get_fpscr() >> 22 & 3) == 1);
    __arm_wsr("fpscr", 0);
    CHECK(__builtin_flt_rounds() == 1 && __arm_rsr("fpscr") >> 22 << 26 == 0);
#endif
#if __linux__ && __ARM_ARCH >= 7
    CHECK(__arm_rsrp("cp15:0:c13:c0:3") == __builtin_thread_pointer());
#endif
}
