// Calls through registers, no unaligned access, and r9 left alone.
// configs: all
// flags: -mlong-calls -mno-unaligned-access -ffixed-r9
#include "workload.h"
