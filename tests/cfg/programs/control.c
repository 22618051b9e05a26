/* Control flow as compilers lay it out. */
#include "support/shape_program.h"

APART void slow(void)
{
    for (u32 i = 0; i < 60; i++)
        port = i;
}

APART void brief(void)
{
    port = 0;
}

SHAPE(ends_in_a_tail_call)
{
    port = 1;
    if (in[0])
        slow();
    else
        brief();
}

SHAPE(ends_in_a_tail_call_through_a_table)
{
    static void (*const table[])(void) = { brief, slow };
    table[in[0] & 1]();
}

SHAPE(switches_by_a_table)
{
    switch (in[0]) {
    case 10:
        port = 7;
        break;
    case 11:
        port = port + 1;
        /* fall through */
    case 12:
        port = port ^ 5;
        break;
    case 13:
        slow();
        break;
    case 15:
        port = port << 2;
        break;
    case 16:
        brief();
        break;
    }
    port = 0;
}

/* The mask stands for the check of the range, and the slow case is out of its reach. */
SHAPE(switches_within_a_mask)
{
    switch (in[0] & 7) {
    case 0:
        port = 7;
        break;
    case 1:
        port = port + 1;
        break;
    case 2:
        port = port ^ 5;
        break;
    case 3:
    case 4:
        port = port << 2;
        break;
    case 5:
        port = port - 9;
        break;
    case 6:
    case 7:
        brief();
        break;
    default:
        slow();
    }
    port = 0;
}

SHAPE(runs_a_threaded_interpreter)
{
    static const u8 code[] = { 0, 1, 1, 0, 1, 2 };
    static void *const steps[] = { &&store, &&call, &&stop };
    const u8 *next = code;
    goto *steps[*next++];
store:
    port = 1;
    goto *steps[*next++];
call:
    slow();
    goto *steps[*next++];
stop:
    port = 2;
}

APART __attribute__((noreturn)) void panic(void)
{
    for (;;)
        slow();
}

/* It is not declared so, and the compiler puts code behind its calls. */
APART void hang(void)
{
    for (;;)
        port = 0;
}

SHAPE(fails_an_assertion)
{
    if (in[0] > 100)
        panic();
    if (in[1] > 100)
        hang();
    if (in[2] > 100)
        __builtin_trap();
    if (in[3] > 100)
        for (;;)
            port = 1;
    brief();
}

SHAPE(keeps_many_registers_across_calls)
{
    const u32 a = port, b = port, c = port, d = port, e = port, f = port, g = port;
    for (u32 i = 0; i < 5; i++) {
        brief();
        port = a + i;
        port = b ^ c;
        port = d ^ e;
        port = f + g * i;
    }
}

SHAPE(has_a_large_frame)
{
    volatile u8 local[5000];
    local[in[0] & 4095] = 1;
    brief();
}

SHAPE(has_an_aligned_frame)
{
    volatile u32 local[4] __attribute__((aligned(64)));
    local[in[0] & 3] = 1;
    slow();
}

#define TEN_TIMES(code) code code code code code code code code code code

/* Armv6-M has no branch that spans the body, and takes a `bl` for one. */
SHAPE(jumps_far)
{
    for (u32 i = 0; i < in[0] && i < 3; i++) {
        TEN_TIMES(TEN_TIMES(port = port + i; port = port ^ i; port = port - i; port = port | i;))
    }
}

int main(void)
{
    for (u32 i = 0; i < 18; i++) {
        in[0] = i;
        ends_in_a_tail_call();
        ends_in_a_tail_call_through_a_table();
        switches_by_a_table();
        switches_within_a_mask();
    }
    runs_a_threaded_interpreter();
    fails_an_assertion();
    keeps_many_registers_across_calls();
    has_a_large_frame();
    has_an_aligned_frame();
    jumps_far();
    return 0;
}
