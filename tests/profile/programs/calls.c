/* Every way of calling and returning that a compiler uses. */
#include <setjmp.h>
#include <stdint.h>

#define OUT_OF_LINE __attribute__((noipa))

volatile uint32_t sink;
const char *volatile cyclebound_marker;
uint32_t table[64];
static jmp_buf recovery;

OUT_OF_LINE uint32_t leaf(uint32_t x)
{
    return x * 3 + sink;
}

OUT_OF_LINE uint32_t jumps_to_leaf(uint32_t x)
{
    return leaf(x + 1);
}

OUT_OF_LINE uint32_t fib(uint32_t n)
{
    uint32_t result = n < 2 ? n : fib(n - 1) + fib(n - 2);
    sink = result;
    return result;
}

OUT_OF_LINE void pong(uint32_t n);

OUT_OF_LINE void ping(uint32_t n)
{
    if (n > 0)
        pong(n - 1);
}

OUT_OF_LINE void pong(uint32_t n)
{
    sink = n;
    ping(n);
}

OUT_OF_LINE void throws(void)
{
    longjmp(recovery, 1);
}

OUT_OF_LINE void catches(void)
{
    if (setjmp(recovery) == 0)
        throws();
    sink = leaf(0);
}

OUT_OF_LINE void chooses(uint32_t n)
{
    switch (n) {
    case 0:
        sink += 3;
        break;
    case 1:
        sink ^= 5;
        break;
    case 2:
        sink <<= 1;
        break;
    case 3:
        sink -= 7;
        break;
    case 4:
        sink |= 9;
        break;
    default:
        sink = 0; /* never runs */
    }
}

static inline __attribute__((always_inline)) uint32_t sum_table(void)
{
    uint32_t sum = 0;
    for (int i = 0; i < 64; i++)
        sum += ((volatile uint32_t *)table)[i]; /* the hot line */
    return sum;
}

OUT_OF_LINE void inlines(void)
{
    sink = sum_table();
}

OUT_OF_LINE void never_called(void)
{
    sink = 1;
}

uint32_t (*volatile indirect)(uint32_t) = leaf;

int main(void)
{
    cyclebound_marker = "warm-up";
    for (uint32_t i = 0; i < 5; i++) {
        sink = jumps_to_leaf(i);
        sink = indirect(i);
        chooses(i);
    }
    cyclebound_marker = (const char *)7;
    fib(8);
    ping(50);
    catches();
    inlines();
    return 0;
}
