/* Recursion, calls through pointers, and library code. */
#include "support/shape_program.h"

u8 bytes[256], others[256];
volatile float single;
volatile double wide;
volatile u64 long_word;

APART void descend(u32 depth)
{
    if (depth)
        descend(depth - 1);
    port = depth;
}

SHAPE(recurses_to_a_masked_depth)
{
    descend(in[0] & 15);
}

APART u32 fibonacci(u32 n)
{
    port = n;
    return n < 2 ? n : fibonacci(n - 1) ^ fibonacci(n - 2);
}

SHAPE(recurses_twice)
{
    port = fibonacci(9);
}

void pong(u32 left);

APART void ping(u32 left)
{
    if (left)
        pong(left - 1);
    port = 1;
}

APART void pong(u32 left)
{
    if (left)
        ping(left / 2);
    port = 2;
}

SHAPE(recurses_mutually)
{
    ping(in[0] & 255);
}

APART void halve(u32 first, u32 count)
{
    if (count > 1) {
        halve(first, count / 2);
        halve(first + count / 2, count - count / 2);
    }
    for (u32 i = 0; i < count; i++)
        port = first + i;
}

SHAPE(divides_and_conquers)
{
    halve(0, 21);
}

APART void brief(void)
{
    port = 0;
}

APART void lengthy(void)
{
    for (u32 i = 0; i < 40; i++)
        port = i;
}

APART void longest(void)
{
    for (u32 i = 0; i < 400; i++)
        port = i;
}

SHAPE(calls_through_a_table)
{
    static void (*const table[])(void) = { brief, lengthy, brief, longest };
    if (in[0] < 3)
        table[in[0]]();
    port = 0;
}

typedef struct {
    u32 size;
    void (*start)(void), (*stop)(void);
} Methods;
typedef struct {
    const Methods *methods;
} Object;
static const Methods small = { 1, brief, longest };
static const Methods large = { 2, lengthy, longest };

APART void start(const Object *object)
{
    object->methods->start();
}

SHAPE(calls_through_a_vtable)
{
    const Object object = { in[0] ? &large : &small };
    start(&object);
}

APART void thrice(void (*action)(void))
{
    for (u32 i = 0; i < 3; i++)
        action();
}

SHAPE(calls_its_argument)
{
    thrice(brief);
    thrice(lengthy);
}

APART u32 eleventh(u32 a, u32 b, u32 c, u32 d, u32 e, u32 f, u32 g, u32 h, u32 i, u32 j, u32 times)
{
    while (times--)
        port = a + b + c + d + e + f + g + h + i + j;
    return 0;
}

SHAPE(bound_is_passed_on_the_stack)
{
    eleventh(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, in[0] & 31);
}

APART u32 sum(u32 count, ...)
{
    __builtin_va_list arguments;
    __builtin_va_start(arguments, count);
    u32 total = 0;
    while (count--)
        total += __builtin_va_arg(arguments, u32);
    __builtin_va_end(arguments);
    return total;
}

SHAPE(bound_is_a_sum_of_varargs)
{
    descend(sum(9, 1, 1, 1, 1, 1, 1, 1, 1, 2));
}

SHAPE(has_an_array_of_variable_length)
{
    const u32 length = (in[0] & 31) + 1;
    volatile u32 local[length];
    for (u32 i = 0; i < length; i++)
        local[i] = i;
    brief();
}

SHAPE(fills)
{
    memset(bytes, 1, in[0] & 127);
}

SHAPE(copies)
{
    memcpy(bytes + 1, others + 2, in[0] & 127);
}

SHAPE(moves)
{
    memmove(bytes + 5, bytes, in[0] & 127);
}

SHAPE(compares)
{
    port = (u32)memcmp(others + 1, others + 128, in[0] & 127);
}

SHAPE(measures_a_limited_string)
{
    port = strnlen((const char *)bytes, 100);
}

SHAPE(measures_a_constant_string)
{
    static const char *const names[] = { "idle", "a considerably longer name" };
    port = strlen(names[in[0] & 1]);
}

SHAPE(divides_words)
{
    port = in[0] / (in[1] | 1);
}

SHAPE(divides_long_words)
{
    long_word = ((u64)in[0] << 32 | in[1]) / ((u64)in[2] << 32 | in[3] | 1);
}

SHAPE(adds_floats)
{
    single = single + (float)in[0];
}

SHAPE(multiplies_and_divides_floats)
{
    single = single * (float)in[0] / (float)in[1];
}

SHAPE(adds_doubles)
{
    wide = wide + in[0];
}

/* ---- These have no bound. ---- */

void (*hook)(void) = brief;

SHAPE(calls_a_writable_pointer)
{
    hook();
    port = 0;
}

SHAPE(recurses_to_any_depth)
{
    descend(in[0]);
}

int main(void)
{
    CALL(recurses_to_a_masked_depth, 0);
    CALL(recurses_to_a_masked_depth, 15);
    recurses_twice();
    CALL(recurses_mutually, 255);
    divides_and_conquers();
    CALL(calls_through_a_table, 1);
    CALL(calls_through_a_table, 3);
    CALL(calls_through_a_vtable, 0);
    CALL(calls_through_a_vtable, 1);
    calls_its_argument();
    CALL(bound_is_passed_on_the_stack, 31);
    bound_is_a_sum_of_varargs();
    CALL(has_an_array_of_variable_length, 31);
    CALL(fills, 127);
    CALL(measures_a_limited_string, 0);
    CALL(copies, 127);
    CALL(moves, 127);
    CALL(compares, 127);
    CALL(measures_a_constant_string, 1);
    CALL(divides_words, 0xffffffff, 0);
    CALL(divides_long_words, 0xffffffff, 0xffffffff, 0, 3);
    CALL(divides_long_words, 0xffffffff, 0xffffffff, 1, 3);
    CALL(adds_floats, 77);
    CALL(multiplies_and_divides_floats, 77, 3);
    CALL(adds_doubles, 77);
    calls_a_writable_pointer();
    CALL(recurses_to_any_depth, 4);
    return 0;
}
