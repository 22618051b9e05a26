/* The routines of libgcc and newlib that Arm code calls most, each on its slowest inputs. */
#include <stdint.h>
#include <string.h>

#define ENTRY __attribute__((noinline)) void

float single_a = 0x1p-149F, single_b = 0x1p-149F, single;
double double_a = 0x1p-1074, double_b = 0x1.8p-1073, wide;
int64_t long_a = -INT64_MAX, long_b = -1, quotient;
uint32_t length = 127;
uint32_t from[32], to[32];

ENTRY divide_singles(void)
{
    single = single_a / single_b;
}

ENTRY divide_doubles(void)
{
    wide = double_a / double_b;
}

ENTRY divide_longs(void)
{
    quotient = long_a / long_b;
}

ENTRY copy(void)
{
    memcpy(to, from, length & 127);
}

int main(void)
{
    divide_singles();
    divide_doubles();
    divide_longs();
    copy();
    return 0;
}
