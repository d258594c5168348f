/* An estimate of the cycles of Thumb code, from the timing tables in the manuals of the Cortex-M0 and Cortex-M4.
 * Memory has no wait states, every taken branch refills the pipeline, and a division takes the middle of its range. */
#include <stdint.h>

enum { REFILL = 2, DIVIDE = 7, FLOAT_DIVIDE = 14, SP = 13, PC = 15, NONE = 16 };

/* What the previous instruction leaves for the next to overlap with. */
struct pipeline {
    int is_m0;
    unsigned loaded; /* its destination if it was a single load, else NONE */
    int was_narrow;
};

static struct pipeline empty_pipeline(int is_m0)
{
    return (struct pipeline){is_m0, NONE, 0};
}

/* On the M4 an access overlaps the load before it, unless its address needs that load. A store with an immediate
 * offset goes to the write buffer. */
static unsigned transfer(struct pipeline *state, unsigned before, int is_load, unsigned data, unsigned base,
                         unsigned index)
{
    int overlaps = before != NONE && before != base && before != index;
    state->loaded = is_load ? data : NONE;
    return !state->is_m0 && (overlaps || (!is_load && index == NONE)) ? 1 : 2;
}

static unsigned narrow_cycles(struct pipeline *state, struct pipeline before, unsigned h)
{
    unsigned low = h & 7, middle = h >> 3 & 7, high = h >> 8 & 7;
    if ((h & 0xF800) == 0x4800)
        return transfer(state, before.loaded, 1, high, PC, NONE);
    if ((h & 0xF000) == 0x5000)
        return transfer(state, before.loaded, (h >> 9 & 7) > 2, low, middle, h >> 6 & 7);
    if (h >= 0x6000 && h < 0x9000)
        return transfer(state, before.loaded, h & 0x800, low, middle, NONE);
    if ((h & 0xF000) == 0x9000)
        return transfer(state, before.loaded, h & 0x800, high, SP, NONE);
    if ((h & 0xF600) == 0xB400) /* push, pop */
        return 1 + __builtin_popcount(h & 0x1FF);
    if ((h & 0xF000) == 0xC000) /* ldm, stm */
        return 1 + __builtin_popcount(h & 0xFF);
    if ((h & 0xFF00) == 0xBF00 && (h & 0xF)) /* it folds onto a narrow instruction */
        return !before.was_narrow;
    return 1;
}

static unsigned float_cycles(unsigned h, unsigned l)
{
    if ((h & 0xFFE0) == 0xEC40) /* vmov of two core registers */
        return 2;
    if ((h & 0xFF20) == 0xED00) /* vldr, vstr */
        return l & 0x100 ? 3 : 2;
    if ((h & 0xFE00) == 0xEC00) /* vldm, vstm */
        return 1 + (l & 0xFF);
    if ((h & 0xFF00) != 0xEE00 || (l & 0x10))
        return 1;
    unsigned operation = h >> 4 & 0xB;
    if (operation == 8 || (operation == 11 && (h & 0xF) == 1 && (l & 0xC0) == 0xC0)) /* vdiv, vsqrt */
        return FLOAT_DIVIDE;
    return operation <= 1 || operation == 9 || operation == 10 ? 3 : 1; /* multiply and accumulate */
}

static unsigned wide_cycles(struct pipeline *state, struct pipeline before, unsigned h, unsigned l)
{
    if (state->is_m0)
        return 2;
    if ((h & 0xFE40) == 0xE800) /* ldm, stm */
        return 1 + __builtin_popcount(l);
    if ((h & 0xFE40) == 0xE840) /* ldrd, strd; otherwise exclusive access and table branches */
        return h & 0x120 ? 3 : 2;
    if ((h & 0xFE00) == 0xF800) {
        int is_indexed = !(h & 0x80) && (h & 0xF) != PC && !(l & 0xFC0);
        return transfer(state, before.loaded, h & 0x10, l >> 12, h & 0xF, is_indexed ? l & 0xF : NONE);
    }
    if ((h & 0xFFD0) == 0xFB90)
        return DIVIDE;
    return (h & 0xEC00) == 0xEC00 && (l & 0xE00) == 0xA00 ? float_cycles(h, l) : 1;
}

/* The cycles of the next instruction, which has one or two `halves`, without the refill if it branches. */
static unsigned instruction_cycles(struct pipeline *state, const uint16_t *halves, int is_narrow)
{
    struct pipeline before = *state;
    *state = (struct pipeline){before.is_m0, NONE, is_narrow};
    return is_narrow ? narrow_cycles(state, before, halves[0]) : wide_cycles(state, before, halves[0], halves[1]);
}
