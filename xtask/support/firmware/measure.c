#include "measure.h"

#include <stdio.h>
#include <stdlib.h>

/* The plugin knows these two by their addresses. */
void measure_start(void)
{
}

void measure_stop(void)
{
}

void report(const char *name, unsigned value)
{
    printf("%s %08x\n", name, value);
}

void fail(const char *what, int line)
{
    printf("failed: %s, line %d\n", what, line);
    exit(1);
}
