/* Code on which a plausible step of the analysis gives too low a bound. */
#include "support/shape_program.h"

u32 *volatile leaked;
u32 global;

APART void repeat(u32 times)
{
    for (times &= 63; times; times--)
        port = times;
}

SHAPE(constant_is_the_left_operand)
{
    repeat(100 / (in[0] | 1));
    repeat(40U >> (in[1] & 31));
    repeat(1U << (in[2] & 31));
}

/* The range of the shift holds only behind the test of `limit`. */
SHAPE(limit_is_worked_out_behind_a_test)
{
    const u32 limit = in[0];
    for (u32 i = 0; i < 20001; i++) {
        if (limit < 4001 && i >= limit >> 2)
            break;
        port = i;
    }
}

SHAPE(word_is_stored_through_any_pointer)
{
    u32 count = 2;
    leaked = &count;
    *leaked = 50;
    repeat(count);
}

typedef struct {
    u32 *target;
} Link;
Link *volatile leaked_link;

SHAPE(escapes_again_after_a_join)
{
    u32 count = 2;
    u32 between[4] = { 0 };
    Link link;
    between[in[1] & 3] = 1;
    if (in[0]) {
        link.target = &global;
        leaked_link = &link;
    } else {
        link.target = &count;
        port = 1;
    }
    port = between[in[2] & 3];
    leaked_link = &link;
    *leaked_link->target = 50;
    repeat(count);
}

SHAPE(temporary_follows_a_variable)
{
    u32 before[2] = { 1, in[0] };
    u32 *temporary = (u32[]){ 2, 3, 4, 5 };
    u32 after[2] = { 1, in[0] };
    port = before[in[1] & 1] + after[in[2] & 1];
    leaked = temporary;
    leaked[2] = 50;
    repeat(temporary[2]);
}

APART void show(const u32 *words)
{
    port = words[in[1] & 7];
}

SHAPE(temporary_shares_a_slot)
{
    if (in[0]) {
        const u32 named[8] = { in[2] };
        show(named);
    }
    {
        u32 *temporary = (u32[16]){ 2, 3, 4, 5 };
        leaked = temporary;
        leaked[12] = 50;
        repeat(temporary[12]);
    }
}

APART void fill(u32 *word)
{
    leaked = word;
    *leaked = 60;
}

/* At -Oz clang makes room for `count` by pushing r5 and r6. */
APART void repeat_what_is_filled(void)
{
    u32 count;
    fill(&count);
    for (u32 left = count & 63; left; left--)
        port = left;
}

SHAPE(local_is_a_pushed_register)
{
#ifdef __arm__
    register u32 first __asm__("r5") = 1;
    register u32 second __asm__("r6") = 1;
    __asm__ volatile("" : : "r"(first), "r"(second));
    repeat_what_is_filled();
    __asm__ volatile("" : : "r"(first), "r"(second));
#else
    repeat_what_is_filled();
#endif
}

u32 *const *volatile leaked_list;

/* As scanf() does with a list that it has handed on. */
APART void fill_the_tenth(u32 unused, ...)
{
    __builtin_va_list arguments;
    __builtin_va_start(arguments, unused);
    memcpy((void *)&leaked_list, &arguments, sizeof leaked_list);
    *leaked_list[9] = 50;
    __builtin_va_end(arguments);
}

SHAPE(escapes_in_a_list_of_arguments)
{
    u32 count = 2;
    fill_the_tenth(0, 0, 1, 2, 3, 4, 5, 6, 7, 8, &count);
    repeat(count);
}

int main(void)
{
    CALL(constant_is_the_left_operand, 2, 0, 5);
    CALL(limit_is_worked_out_behind_a_test, 6000);
    word_is_stored_through_any_pointer();
    CALL(escapes_again_after_a_join, 0);
    temporary_follows_a_variable();
    temporary_shares_a_slot();
    local_is_a_pushed_register();
    escapes_in_a_list_of_arguments();
    return 0;
}
