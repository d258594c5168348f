/* What the drivers offer to every program. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

/* The work between these two calls is counted. */
void measure_start(void);
void measure_stop(void);

void report(const char *name, unsigned value);
__attribute__((noreturn)) void fail(const char *what, int line);

#ifdef __cplusplus
}
#endif
