#include "driver.h"
#include "libdeflate.h"

enum { SIZE = 48 * 1024 };
static char text[SIZE], packed[2 * SIZE], unpacked[SIZE];

void workload(void)
{
    struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
    fill_text(text, SIZE);
    for (int level = 1; level <= 7; level += 3) {
        struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(level);
        size_t size = libdeflate_zlib_compress(compressor, text, SIZE, packed, sizeof packed);
        CHECK(libdeflate_zlib_decompress(decompressor, packed, size, unpacked, SIZE, NULL) == LIBDEFLATE_SUCCESS);
        CHECK(memcmp(text, unpacked, SIZE) == 0);
        printf("level %d: %u bytes, %08lx\n", level, (unsigned)size, (unsigned long)checksum(packed, size));
        libdeflate_free_compressor(compressor);
    }
}
