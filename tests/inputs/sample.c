/* The source of the sample.* files, each made by: clang-N --target=thumbv7m-none-eabi -O1 -g -fdebug-compilation-dir=. -emit-llvm -c */
struct item { const char *name; long long weight; float scale; };
static const struct item items[] = {{"ab", 1LL << 40, 0.5f}, {"cde", -3, 2.0f}};
static const char *volatile tail = "wxyz" + 2;
volatile int count = 2;

__attribute__((noinline)) static long long weigh(struct item item) {
    int length = 0;
    while (item.name[length]) length++;
    switch (length) {
    case 2: return item.weight >> 38;
    case 3: return item.weight * (int)item.scale;
    default: return 100;
    }
}

int main(void) {
    long long total = 0;
    for (int index = 0; index < count; index++) total += weigh(items[index]);
    return total != -2 || *tail != 'y';
}
