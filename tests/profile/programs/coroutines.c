/* main() and one coroutine give way to each other by a call, on RV32. */
#include <stdint.h>

#define OUT_OF_LINE __attribute__((noipa))

static uint32_t stack[256] __attribute__((aligned(16)));
static uint32_t *waiting_sp;
static volatile uint32_t sink;

/* clang-format off */
__asm__(".text\n.globl swap\n.type swap, @function\nswap:\n"
        "addi sp, sp, -32\n sw ra, 0(sp)\n sw s0, 4(sp)\n sw s1, 8(sp)\n sw s2, 12(sp)\n"
        "lw t0, 0(a0)\n sw sp, 0(a0)\n mv sp, t0\n"
        "lw ra, 0(sp)\n lw s0, 4(sp)\n lw s1, 8(sp)\n lw s2, 12(sp)\n addi sp, sp, 32\n ret\n"
        ".size swap, . - swap\n");
/* clang-format on */
void swap(uint32_t **sp);

OUT_OF_LINE void yield(void)
{
    swap(&waiting_sp);
    sink = 0;
}

OUT_OF_LINE void produce(void)
{
    for (;;) {
        for (uint32_t i = 0; i < 1000; i++)
            sink = i;
        yield();
    }
}

int main(void)
{
    waiting_sp = &stack[256 - 8];
    waiting_sp[0] = (uint32_t)produce;
    for (int i = 0; i < 4; i++)
        yield();
    return 0;
}
