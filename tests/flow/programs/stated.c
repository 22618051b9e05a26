/* Code that needs annotations. tests/flow/test_stated.c finds lines by their comments. */
#include "support/shape_program.h"

u32 length = 12, lengths[4] = { 3, 9, 20, 5 }, words[32], left;
volatile u32 shared_limit = 6;
u32 *target = words;
u8 text[32] = "twelve chars";
struct {
    u8 mode;
    s8 gain;
} settings = { 1, -3 };
const u32 calibration = 4;

APART void brief(void)
{
    port = 0;
}

APART void slow(void)
{
    for (u32 i = 0; i < 50; i++) /* counted */
        port = i;
}

APART void scan(const u8 *at)
{
    while (*at++ != 0) /* scan */
        port = 0;
}

SHAPE(scans)
{
    scan(text);
    port = 0;
}

SHAPE(scans_twice)
{
    scan(text); /* long call */
    port = 0;
    scan(text + 9); /* short call */
    port = 0;
}

SHAPE(scans_suffixes)
{
#pragma GCC unroll 1
    for (u32 i = 0; i < 4; i++)
        scan(text + 4 * i);
}

APART void scan_within(const u8 *at, u32 room)
{
    while (*at++ != 0) /* within */
        port = room;
}

SHAPE(scans_within_room)
{
    scan_within(text, 12);
    scan_within(text + 10, 2);
    port = 0;
}

APART void descend(const u8 *at)
{
    if (*at)
        descend(at + 1);
    port = 0;
}

SHAPE(recurses)
{
    descend(text);
    port = 0;
}

APART void branch_out(const u8 *at)
{
    if (*at) {
        branch_out(at + 4);
        branch_out(at + 8);
    }
    port = 0;
}

SHAPE(recurses_twice)
{
    branch_out(text);
    port = 0;
}

void (*hook)(void) = slow;

SHAPE(calls_a_hook)
{
    hook(); /* hook */
    port = 0;
}

SHAPE(ends_in_a_hook)
{
    port = 0;
    hook(); /* last hook */
}

APART void repeat(u32 times)
{
    for (u32 i = 0; i < times; i++)
        port = i;
}

SHAPE(repeats_a_global)
{
    repeat(length);
    port = 0;
}

SHAPE(repeats_an_element)
{
    repeat(lengths[in[0] & 3]);
    port = 0;
}

SHAPE(repeats_a_member)
{
    repeat((u32)(settings.gain + 10));
    port = 0;
}

SHAPE(repeats_up_to_a_volatile)
{
    shared_limit = 6;
    repeat(shared_limit);
    port = 0;
}

SHAPE(repeats_a_calibration)
{
    const u32 *at = &calibration;
    __asm__("" : "+r"(at));
    repeat(*at & 15);
    port = 0;
}

SHAPE(stores_through_a_pointer)
{
    register u32 *at = target;
    for (left = 8; left; left--) {
        *at = 1; /* store */
        brief();
    }
}

SHAPE(has_a_rare_mode)
{
    if (settings.mode == 2)
        slow(); /* rare */
    port = 1;
    if (settings.mode == 1)
        brief();
    port = 0;
}

SHAPE(is_seldom_slow)
{
    for (u32 i = 0; i < 12; i++)
        if (text[i] == 'e')
            slow(); /* seldom */
}

SHAPE(calls_what_is_not_analyzed)
{
    port = 0;
    scan(text); /* costly */
    port = 0;
}

/* The compiler threads the jumps on `state`, and makes several loops of the one. */
SHAPE(parses_the_text)
{
    const volatile char *next = text;
    int state = 0;
    while (*next) { /* threaded */
        if (state == 0 && *next < 'c')
            state = 1;
        else if (state == 1 && *next == 'e')
            state = 2, port = 1;
        else if (state == 2 && *next > 'h')
            state = 0, port = 2;
        next++;
    }
}

int main(void)
{
    scans();
    scans_twice();
    scans_suffixes();
    scans_within_room();
    recurses();
    recurses_twice();
    calls_a_hook();
    ends_in_a_hook();
    repeats_a_global();
    CALL(repeats_an_element, 2);
    repeats_a_member();
    repeats_up_to_a_volatile();
    repeats_a_calibration();
    stores_through_a_pointer();
    has_a_rare_mode();
    is_seldom_slow();
    calls_what_is_not_analyzed();
    parses_the_text();
    return 0;
}
