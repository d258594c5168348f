/* The vector table, and what runs before and after main. Output goes to the debugger, by semihosting. */
extern unsigned data_start[], data_end[], data_source[], bss_end[], stack_top[];
int main(void);
void tick(void);

static void semihost(unsigned operation, const void *argument)
{
    register unsigned r0 __asm__("r0") = operation;
    register const void *r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}

void print(const char *text)
{
    semihost(0x04, text);
}

void reset(void)
{
    for (unsigned *to = data_start, *from = data_source; to < bss_end; to++)
        *to = to < data_end ? *from++ : 0;
    semihost(0x20, (unsigned[]){ 0x20026, main() });
}

__attribute__((section(".vectors"), used)) static void *const vectors[16] = { stack_top, reset, [15] = tick };
