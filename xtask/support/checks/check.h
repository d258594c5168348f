#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) ((condition) ? (void)0 : (printf("line %d: %s\n", __LINE__, #condition), exit(1)))

/* The value, of which the optimiser knows nothing. */
#define HIDE(value) ({ volatile __typeof__(value) hidden_ = (value); hidden_; })
#define NOINLINE __attribute__((noinline))

/* Whether the code is A32 or Thumb-2. */
#define HAS_WIDE (!__thumb__ || __ARM_ARCH_ISA_THUMB == 2)
