#include "profile/swo.h"

#include <string.h>

enum {
    SIZE_MASK = 0x03, /* of a source packet's payload: 1, 2 or 4 bytes. 0 in the others */
    SLEEP_SAMPLE = 0x15,
    PC_SAMPLE = 0x17,
    OVERFLOWED = 0x70,
    CONTINUES = 0x80, /* alone, it ends a synchronization packet */
};

bool swo_has_sample_header(const char *bytes, size_t size)
{
    return memchr(bytes, PC_SAMPLE, size) != NULL;
}

bool swo_next_sample(SwoStream *stream, SwoSample *sample)
{
    while (stream->next < stream->end) {
        const uint8_t header = *stream->next++;
        if ((header & SIZE_MASK) == 0) {
            stream->overflows += header == OVERFLOWED;
            for (bool more = header > CONTINUES; more && stream->next < stream->end;)
                more = *stream->next++ & CONTINUES;
            continue;
        }
        const ptrdiff_t size = (ptrdiff_t)1 << ((header & SIZE_MASK) - 1);
        if (stream->end - stream->next < size)
            break;
        *sample = (SwoSample){ .asleep = header == SLEEP_SAMPLE };
        for (ptrdiff_t i = 0; i < size; i++)
            sample->pc |= (uint32_t)*stream->next++ << 8 * i;
        if (header == PC_SAMPLE || header == SLEEP_SAMPLE)
            return true;
    }
    return false;
}
