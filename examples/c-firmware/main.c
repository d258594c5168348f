/* Sleeps through three interrupts of the system timer. */
void print(const char *text);

static volatile struct { unsigned control, reload; } *const timer = (void *)0xe000e010;
static volatile unsigned ticks;

void tick(void)
{
    ticks++;
}

int main(void)
{
    timer->reload = 100000;
    timer->control = 7;
    while (ticks < 3)
        __asm__ volatile("wfi");
    print("three ticks\n");
    return 0;
}
