/* Loops that end for arithmetic reasons, and near misses of them that need not end. */
#include "support/shape_program.h"

#define RING(name, slots, advance)                                                                 \
    SHAPE(name)                                                                                    \
    {                                                                                              \
        const u32 head = in[0] % (slots);                                                          \
        for (u32 tail = in[1] % (slots); tail != head; tail = (advance))                           \
            port = tail;                                                                           \
    }

RING(wraps_by_a_remainder, 100, (tail + 1) % 100)
RING(wraps_by_a_test, 100, tail == 99 ? 0 : tail + 1)
RING(wraps_by_a_mask, 2048, (tail + 1) & 2047)
RING(wraps_backwards, 100, tail == 0 ? 99 : tail - 1)
RING(strides_round_the_ring, 100, (tail + 7) % 100)
RING(meets_every_other_slot, 100, (tail + 2) % 100)
RING(meets_every_other_masked_slot, 2048, (tail + 2) & 2047)
RING(wraps_short_of_the_head, 100, tail >= 98 ? 0 : tail + 1)
RING(may_stand_still, 100, port ? tail : (tail + 1) % 100)

SHAPE(drains_messages)
{
    const u32 head = in[0] % 100;
    for (u32 tail = in[1] % 100; tail != head; tail = (tail + 1) % 100)
        for (u32 rest = in[2] & 15; rest > 0; rest--)
            port = rest;
}

SHAPE(chases_a_moving_head)
{
    for (u32 tail = in[1] % 100; tail != port % 100; tail = (tail + 1) % 100)
        port = 5;
}

SHAPE(tests_only_some_passes)
{
    const u32 head = in[0] % 100;
    for (u32 tail = in[1] % 100; port == 77 || tail != head; tail = (tail + 1) % 100)
        port = 5;
}

#define EUCLID(name, type, next)                                                                   \
    SHAPE(name)                                                                                    \
    {                                                                                              \
        u32 a = (type)in[0];                                                                       \
        for (u32 b = (type)in[1], rest; b != 0; a = b, b = rest)                                   \
            rest = (next);                                                                         \
        port = a;                                                                                  \
    }

EUCLID(finds_a_common_divisor, u32, a % b)
EUCLID(finds_a_small_common_divisor, u8, a % b)
EUCLID(keeps_part_of_the_divisor, u32, a % b | (b & port))

int main(void)
{
    CALL(wraps_by_a_remainder, 5, 6);
    CALL(wraps_by_a_test, 5, 6);
    CALL(wraps_by_a_mask, 5, 6);
    CALL(wraps_backwards, 6, 5);
    CALL(strides_round_the_ring, 5, 12);
    CALL(drains_messages, 5, 6, 15);
    CALL(meets_every_other_slot, 4, 6);
    CALL(meets_every_other_masked_slot, 6, 4);
    CALL(wraps_short_of_the_head, 5, 6);
    port = 0;
    CALL(may_stand_still, 1, 0);
    CALL(chases_a_moving_head, 0, 0);
    CALL(tests_only_some_passes, 5, 6);
    /* Neighbours in Fibonacci's sequence take longest. */
    CALL(finds_a_common_divisor, 1836311903, 2971215073U);
    CALL(finds_a_small_common_divisor, 144, 233);
    port = 0;
    CALL(keeps_part_of_the_divisor, 5, 6);
    return 0;
}
