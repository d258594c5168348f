/* Starts a picolibc program under qemu-arm, which has loaded its data and given it a stack, but is not privileged. */
#include <stdio.h>
#include <stdlib.h>

void __libc_init_array(void);
int main(int, char **);

static char heap[12 << 20] __attribute__((aligned(8)));

void *sbrk(int bytes)
{
    static size_t used;
    if (used + bytes > sizeof heap)
        return (void *)-1;
    return heap + (used += bytes) - bytes;
}

/* A system call stands in for each semihosting request that the suites make. */
static void __attribute__((naked, noinline)) system_call(int a, const void *b, int c, int number)
{
    __asm__("mov r12, r7; movs r7, r3; svc 0; mov r7, r12; bx lr");
}

/* The variables of the one thread follow a control block of 8 bytes. Only r0 may change. */
void *__attribute__((naked)) __aeabi_read_tp(void)
{
    __asm__("ldr r0, =__tls_base - 8; bx lr; .ltorg");
}

void _exit(int status)
{
    for (;;)
        system_call(status, 0, 0, 1);
}

static int put(char character, FILE *file)
{
    system_call(1, &character, 1, 4);
    return (unsigned char)character;
}

static FILE console = FDEV_SETUP_STREAM(put, NULL, NULL, _FDEV_SETUP_WRITE);
FILE *const stdin = &console, *const stdout = &console, *const stderr = &console;

void start_on_core(void)
{
    __libc_init_array();
    exit(main(0, NULL));
}
