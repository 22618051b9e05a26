/* Loops that need no annotation. */
#include "support/shape_program.h"

u32 words[256], counter;
u8 bytes[256];
const u32 *cursor = words;

SHAPE(counts_up)
{
    for (u32 i = 0; i < 100; i++)
        port = i;
}

SHAPE(counts_down_in_steps)
{
    for (s32 i = 500; i >= -20; i -= 7)
        port = (u32)i;
}

SHAPE(counts_far)
{
    for (u32 i = 0; i < 5001; i++)
        port = i;
}

SHAPE(counts_in_a_global)
{
    for (counter = 0; counter < 90; counter++)
        port = counter;
}

SHAPE(counts_in_a_volatile_local)
{
    for (volatile u32 i = 0; i < 90; i++)
        continue;
}

SHAPE(counts_in_64_bits)
{
    for (u64 i = 0xffffffe0; i < 0x100000020; i++)
        port = (u32)(i >> 8);
}

SHAPE(byte_counter_wraps)
{
    u8 left = (u8)in[0];
    do
        port = left;
    while (--left);
}

SHAPE(signed_counter_wraps)
{
    for (s8 i = 70; i > 0; i = (s8)(i + 1))
        port = (u32)i;
}

SHAPE(counts_from_an_unknown_start)
{
    const u32 start = in[0];
    for (u32 i = start; i != start + 80; i++)
        port = i;
}

SHAPE(walks_an_unknown_pointer)
{
    for (const u32 *at = cursor, *end = at + 120; at < end; at++)
        port = *at;
}

SHAPE(walks_a_local_array)
{
    u32 local[70];
    for (u32 *at = local; at != local + 70; at++)
        *at = port;
    port = local[in[0] % 64];
}

SHAPE(length_is_clamped)
{
    s32 length = (s32)in[0];
    if (length > 60)
        length = 60;
    for (s32 i = 0; i < length; i++)
        port = words[i];
}

SHAPE(length_is_checked_first)
{
    const u32 length = in[0];
    if (length >= 200)
        return;
    for (u32 i = 0; i < length; i++)
        port = bytes[i];
}

SHAPE(length_is_a_remainder)
{
    for (u32 i = 0, length = in[0] % 50; i < length; i++)
        port = i;
}

SHAPE(stops_early_or_at_the_end)
{
    for (u32 i = 0; i < sizeof bytes && bytes[i] != 7; i++)
        port = i;
}

APART void repeat(u32 times)
{
    while (times--)
        port = times;
}

SHAPE(bound_comes_from_each_call)
{
    repeat(3);
    repeat(150);
    repeat(in[0] & 31);
}

SHAPE(bound_comes_from_a_table)
{
    static const u8 lengths[] = { 3, 90, 12, 0, 41, 7, 7, 66 };
    for (u32 i = 0; i < sizeof lengths; i++)
        repeat(lengths[i]);
    repeat(lengths[in[0] & 7]);
}

SHAPE(triangle)
{
    for (u32 i = 0; i < 40; i++)
        for (u32 j = 0; j < i; j++)
            port = j;
}

SHAPE(tetrahedron)
{
    for (u32 i = 0; i < 14; i++)
        for (u32 j = i; j < 14; j++)
            for (u32 k = j; k < 14; k++)
                port = k;
}

SHAPE(butterflies)
{
    for (u32 span = 1; span < 128; span *= 2)
        for (u32 group = 0; group < 128; group += 2 * span)
            for (u32 i = group; i < group + span; i++)
                words[i] += words[i + span];
}

SHAPE(shifts_to_zero)
{
    for (u32 rest = in[0]; rest; rest >>= 1)
        port = rest;
}

SHAPE(divides_to_zero)
{
    for (u32 rest = in[0]; rest; rest /= 10)
        port = rest;
}

SHAPE(clears_bits)
{
    for (u32 rest = in[0]; rest; rest &= rest - 1)
        port = rest;
}

SHAPE(bisects)
{
    u32 low = 0;
    u32 high = 255;
    while (low < high) {
        const u32 middle = (low + high) / 2;
        port = middle;
        if (words[middle] < in[0])
            low = middle + 1;
        else
            high = middle;
    }
}

SHAPE(inner_loop_shares_the_budget)
{
    for (u32 i = 0; i < 100; i++)
        while (i < 100 && bytes[i] != in[0])
            port = i++;
}

SHAPE(unrolled_with_a_remainder)
{
    const u32 length = in[0] & 127;
#pragma GCC unroll 4
    for (u32 i = 0; i < length; i++)
        port = words[i];
}

SHAPE(entered_in_the_middle)
{
    u32 i = 0;
    if (in[0])
        goto middle;
    for (; i < 50; i++) {
        port = 1;
    middle:
        port = i;
    }
}

SHAPE(duffs_device)
{
    const u32 count = (in[0] & 63) + 1;
    u32 rounds = (count + 3) / 4;
    switch (count % 4) {
    case 0:
        do {
            port = 0;
        case 3:
            port = 3;
        case 2:
            port = 2;
        case 1:
            port = 1;
        } while (--rounds > 0);
    }
}

/* ---- These have no bound. ---- */

SHAPE(polls)
{
    while (port == 12345)
        continue;
}

SHAPE(scans_a_string)
{
    for (const u8 *at = (const u8 *)cursor; *at; at++)
        port = 0;
}

SHAPE(steps_over_its_limit)
{
    for (u32 i = 0, end = in[0]; i != end; i += 2)
        port = i;
}

SHAPE(counter_may_be_overwritten)
{
    for (counter = 0; counter < 10; counter++)
        *(volatile u32 *)cursor = 0;
}

int main(void)
{
    counts_up();
    counts_down_in_steps();
    counts_far();
    counts_in_a_global();
    counts_in_a_volatile_local();
    counts_in_64_bits();
    CALL(byte_counter_wraps, 1);
    CALL(byte_counter_wraps, 256);
    signed_counter_wraps();
    CALL(counts_from_an_unknown_start, 0xfffffff0);
    walks_an_unknown_pointer();
    walks_a_local_array();
    CALL(length_is_clamped, 0x80000000);
    CALL(length_is_clamped, 60);
    CALL(length_is_clamped, 61);
    CALL(length_is_checked_first, 200);
    CALL(length_is_checked_first, 199);
    CALL(length_is_a_remainder, 99);
    stops_early_or_at_the_end();
    CALL(bound_comes_from_each_call, 31);
    CALL(bound_comes_from_a_table, 1);
    triangle();
    tetrahedron();
    butterflies();
    CALL(shifts_to_zero, 0);
    CALL(shifts_to_zero, 0xffffffff);
    CALL(divides_to_zero, 0xffffffff);
    CALL(clears_bits, 0xffffffff);
    CALL(bisects, 0);
    CALL(bisects, 1);
    CALL(inner_loop_shares_the_budget, 0);
    CALL(inner_loop_shares_the_budget, 1);
    CALL(unrolled_with_a_remainder, 127);
    CALL(entered_in_the_middle, 0);
    CALL(entered_in_the_middle, 1);
    CALL(duffs_device, 62);
    CALL(duffs_device, 63);
    polls();
    scans_a_string();
    CALL(steps_over_its_limit, 8);
    counter_may_be_overwritten();
    return 0;
}
