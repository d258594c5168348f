#include "bzlib.h"
#include "driver.h"

enum { SIZE = 48 * 1024 };
static char text[SIZE], packed[2 * SIZE], unpacked[SIZE];

void bz_internal_error(int code)
{
    exit(code);
}

void workload(void)
{
    unsigned packed_size = sizeof packed;
    fill_text(text, SIZE);
    CHECK(BZ2_bzBuffToBuffCompress(packed, &packed_size, text, SIZE, 1, 0, 0) == BZ_OK);
    for (int is_frugal = 0; is_frugal < 2; is_frugal++) {
        unsigned size = SIZE;
        CHECK(BZ2_bzBuffToBuffDecompress(unpacked, &size, packed, packed_size, is_frugal, 0) == BZ_OK);
        CHECK(size == SIZE && memcmp(text, unpacked, SIZE) == 0);
    }
    printf("%u bytes, %08lx\n", packed_size, (unsigned long)checksum(packed, packed_size));
}
