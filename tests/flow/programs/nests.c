/* Loops that share a counter or a budget, and limits that are clamped or masked. */
#include "support/shape_program.h"

enum { EVENTS = 48, ROOM = 100 };

u8 bytes[256], copy[256];
s32 left[16], right[16], merged[32];

/* Compilers thread the switch, which leaves many loops that share the one counter. */
SHAPE(state_machine)
{
    enum { IDLE, ARMED, RUNNING, COOLING, FAULT } state = in[0] % 5;
    u32 ticks = 0;
    for (u32 i = 0; i < EVENTS; i++) {
        const u8 event = bytes[i];
        if (!(event & 1)) {
            state = IDLE;
            copy[i] = 0;
            continue;
        }
        switch (state) {
        case IDLE:
            state = event & 16 ? FAULT : ARMED;
            copy[i] = 1;
            break;
        case ARMED:
            state = event & 2 ? RUNNING : ARMED;
            copy[i] = 2;
            break;
        case RUNNING:
            state = event & 4 ? RUNNING : COOLING;
            port = port * port + ticks++;
            port = port * port + event;
            copy[i] = 3;
            break;
        case COOLING:
            state = event & 8 ? ARMED : COOLING;
            copy[i] = 4;
            break;
        default:
            copy[i] = 5;
        }
    }
    port = state;
}

SHAPE(skips_and_scans_words)
{
    for (u32 i = 0; i < EVENTS;) {
        while (i < EVENTS && bytes[i] == 0)
            i++;
        while (i < EVENTS && bytes[i] != 0)
            port = i++;
    }
}

SHAPE(merges)
{
    u32 i = 0;
    u32 j = 0;
    for (u32 k = 0; i < 16 && j < 16; k++)
        merged[k] = left[i] <= right[j] ? left[i++] : right[j++];
}

SHAPE(copies_records)
{
    for (u32 at = 0; at < ROOM;) {
        const u32 length = bytes[at++];
        if (length > ROOM - at)
            break;
        memcpy(copy + at, bytes + at, length);
        at += length;
    }
}

SHAPE(pops_what_it_pushed)
{
    s32 stack[33];
    u32 height = 0;
    for (u32 i = 0; i < 32; i++) {
        while (height > 0 && stack[height - 1] <= merged[i])
            port = height--;
        stack[height++] = merged[i];
    }
}

SHAPE(drains_a_ring)
{
    const u32 head = in[0] & 63;
    for (u32 tail = in[1] & 63; tail != head; tail = (tail + 1) & 63)
        port = bytes[tail];
}

SHAPE(works_in_chunks)
{
    for (u32 rest = in[0] < 200 ? in[0] : 200; rest > 0;) {
        const u32 chunk = rest < 32 ? rest : 32;
        for (u32 i = 0; i < chunk; i++)
            port = i;
        rest -= chunk;
    }
}

SHAPE(bursts_are_clamped_after_a_test)
{
    for (u32 tick = 0; tick < 24; tick++) {
        u32 count = bytes[tick] > 4 ? 4 : bytes[tick];
        while (count--)
            port = tick;
    }
}

SHAPE(expands_runs_until_full)
{
    for (u32 i = 0, written = 0; i < 32; i++)
        for (u32 count = bytes[i]; count > 0 && written < 256; count--, written++)
            port = written;
}

SHAPE(slides_a_window)
{
    u32 sum = 0;
    for (u32 low = 0, high = 0; high < 48; high++) {
        sum += bytes[high];
        while (sum > 200 && low <= high)
            sum -= bytes[low++];
        port = low;
    }
}

/* On Thumb, both halves leave the search's block by one edge, for different passes. */
SHAPE(searches_around_a_loop)
{
    const u32 flags = in[1];
    for (u32 round = 0, more = 1; more; more = ++round < 16 && (flags & 128)) {
        for (u32 middle, low = 0, high = (round << round) & 15;
             middle = (low + high) / 2, low < high;
             left[middle] < (s32)in[0] ? (low = middle + 1) : (high = middle)) {
#pragma GCC unroll 1
            for (u32 i = 5; i > 0; i--)
                port = i;
        }
    }
}

int main(void)
{
    static const u8 fills[] = { 0, 1, 2, 3, 7, ROOM - 1, 255 };
    for (u32 f = 0; f < sizeof fills; f++) {
        for (u32 i = 0; i < sizeof bytes; i++)
            bytes[i] = fills[f] == 2 ? i % 2 : fills[f];
        CALL(state_machine, 2);
        skips_and_scans_words();
        copies_records();
        slides_a_window();
        expands_runs_until_full();
        bursts_are_clamped_after_a_test();
    }
    for (s32 i = 0; i < 16; i++) {
        left[i] = 2 * i;
        right[i] = 2 * i + 1;
    }
    merges();
    CALL(searches_around_a_loop, 1, 128);
    CALL(searches_around_a_loop, 6, 128);
    CALL(searches_around_a_loop, 13, 128);
    pops_what_it_pushed();
    CALL(drains_a_ring, 5, 6);
    CALL(drains_a_ring, 5, 5);
    CALL(works_in_chunks, 1000);
    CALL(works_in_chunks, 33);
    return 0;
}
