/* cycles_probe m0|m4 INSTRUCTION...: prints the estimate of each, for its tests. They are 4 or 8 hexadecimal digits. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cycles.h"

int main(int argc, char **argv)
{
    struct pipeline state = empty_pipeline(strcmp(argv[1], "m0") == 0);
    for (int i = 2; i < argc; i++) {
        unsigned long word = strtoul(argv[i], NULL, 16);
        int is_narrow = strlen(argv[i]) == 4;
        uint16_t halves[2] = {is_narrow ? word : word >> 16, word};
        printf("%u ", instruction_cycles(&state, halves, is_narrow));
    }
    return 0;
}
