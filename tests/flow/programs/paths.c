/* Paths that cannot be taken, and operands whose range sets a latency. */
#include "support/shape_program.h"

u32 mode;

APART void slow(void)
{
    for (u32 i = 0; i < 100; i++)
        port = i;
}

SHAPE(modes_exclude_each_other)
{
    const u32 chosen = in[0];
    if (chosen == 1)
        slow();
    port = 0;
    if (chosen == 2)
        slow();
    port = 0;
    if (chosen > 2)
        slow();
}

APART void run_if_set(void)
{
    if (mode & 4)
        slow();
}

APART void run_if_clear(void)
{
    if (!(mode & 4))
        slow();
}

SHAPE(callees_test_one_global)
{
    mode = in[0];
    run_if_set();
    run_if_clear();
}

SHAPE(a_flag_remembers_a_branch)
{
    u32 done = 0;
    if (port == 1) {
        slow();
        done = 1;
    }
    for (u32 i = 0; i < 3; i++)
        port = in[i];
    if (!done)
        slow();
}

SHAPE(saturates_one_way)
{
    const s32 level = (s32)(in[0] + in[1]);
    if (level > 1000)
        slow();
    port = 0;
    if (level < -1000)
        slow();
}

SHAPE(order_is_transitive)
{
    const u32 a = in[0];
    const u32 b = in[1];
    const u32 c = in[2];
    if (a < b)
        slow();
    if (b < c)
        slow();
    if (c < a)
        slow();
}

SHAPE(bits_contradict_a_range)
{
    const u32 word = in[0];
    if ((word ^ word >> 4) & 1)
        slow();
    port = 0;
    if ((word & 0x11) == 0x11)
        slow();
}

SHAPE(one_pass_in_eight_is_slow)
{
    for (u32 i = 0; i < 32; i++) {
        port = i;
        if (i % 8 == 5)
            slow();
    }
}

SHAPE(shifts_by_little)
{
    for (u32 i = 0; i < 50; i++)
        port = port << (port & in[0] & 3);
}

int main(void)
{
    for (u32 i = 0; i < 5; i++) {
        in[0] = i;
        modes_exclude_each_other();
        callees_test_one_global();
        port = i;
        a_flag_remembers_a_branch();
    }
    CALL(saturates_one_way, 2000);
    CALL(saturates_one_way, 0x80000000);
    CALL(order_is_transitive, 1, 2, 3);
    CALL(bits_contradict_a_range, 1);
    CALL(bits_contradict_a_range, 0x11);
    one_pass_in_eight_is_slow();
    port = 3;
    CALL(shifts_by_little, 3);
    return 0;
}
