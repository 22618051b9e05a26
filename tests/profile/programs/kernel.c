/* Two tasks that a timer preempts, each of which calls work() ten times. */
#include <stdint.h>

#define OUT_OF_LINE __attribute__((noipa))
#define REGISTER(address) (*(volatile uint32_t *)(address))

enum { TICK_CYCLES = 3001, STACK_WORDS = 256, ROUNDS = 10 };

typedef struct {
    uint32_t *sp;
} Task;

Task boot, first, second;
Task *volatile current = &boot;
static uint32_t stacks[2][STACK_WORDS] __attribute__((aligned(16)));
static volatile uint32_t sink, finished, ticks;

OUT_OF_LINE void work(void)
{
    for (uint32_t i = 0; i < 500; i++)
        sink = i;
}

static inline __attribute__((always_inline)) void body(uint32_t bit)
{
    for (int i = 0; i < ROUNDS; i++)
        work();
    while (finished != 3)
        finished |= bit;
    for (;;)
        sink = 0;
}

OUT_OF_LINE void run_first(void)
{
    body(1);
}

OUT_OF_LINE void run_second(void)
{
    body(2);
}

static void arm_timer(void);

OUT_OF_LINE uint32_t *schedule(uint32_t *sp)
{
    ticks++;
    arm_timer();
    current->sp = sp;
    current = finished == 3 ? &boot : current == &first ? &second : &first;
    return current->sp;
}

#ifdef __riscv

enum { FRAME_WORDS = 32, PC_SLOT = 0 };

/* clang-format off */
#define EACH_REGISTER(op)                                                                          \
    ".irp n, 1,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"      \
    op " x\\n, 4 * \\n(sp)\n.endr\n"

__asm__(".option arch, +zicsr\n.text\n.balign 256\n.globl tick\n.type tick, @function\ntick:\n"
        "addi sp, sp, -128\n" EACH_REGISTER("sw")
        "csrr t0, mepc\n sw t0, 0(sp)\n mv a0, sp\n call schedule\n mv sp, a0\n"
        "lw t0, 0(sp)\n csrw mepc, t0\n" EACH_REGISTER("lw")
        "addi sp, sp, 128\n mret\n.size tick, . - tick\n");
/* clang-format on */
void tick(void);

static void arm_timer(void)
{
    REGISTER(0x02004000) = REGISTER(0x0200bff8) + TICK_CYCLES;
    REGISTER(0x02004004) = 0;
}

static void start_ticks(void)
{
    arm_timer();
    __asm__ volatile("csrw mtvec, %0\n csrs mie, %1\n csrsi mstatus, 8" : : "r"(tick), "r"(1 << 7));
}

#else

enum { FRAME_WORDS = 18, PC_SLOT = 16 };

/* clang-format off */
__asm__(".syntax unified\n.text\n.globl tick\n.thumb_func\n.type tick, %function\ntick:\n"
        "push {r3-r7, lr}\n mov r4, r8\n mov r5, r9\n mov r6, r10\n mov r7, r11\n push {r4-r7}\n"
        "mov r0, sp\n bl schedule\n mov sp, r0\n"
        "pop {r4-r7}\n mov r8, r4\n mov r9, r5\n mov r10, r6\n mov r11, r7\n pop {r3-r7, pc}\n"
        ".size tick, . - tick\n"
        ".section .vectors, \"a\"\n.fill 13, 4, 0\n.word tick\n.text\n");
/* clang-format on */

static void arm_timer(void)
{
}

static void start_ticks(void)
{
    for (int i = 0; i < 2; i++) {
        stacks[i][STACK_WORDS - FRAME_WORDS + 9] = 0xfffffff9; /* EXC_RETURN */
        stacks[i][STACK_WORDS - 1] = 1 << 24;                  /* xPSR: Thumb */
    }
    REGISTER(0xe000e014) = TICK_CYCLES;
    REGISTER(0xe000e018) = 0;
    REGISTER(0xe000e010) = 7;
}

#endif

int main(void)
{
    first.sp = &stacks[0][STACK_WORDS - FRAME_WORDS];
    first.sp[PC_SLOT] = (uint32_t)run_first & ~1U;
    second.sp = &stacks[1][STACK_WORDS - FRAME_WORDS];
    second.sp[PC_SLOT] = (uint32_t)run_second & ~1U;
    work();
    start_ticks();
    while (finished != 3)
        sink = 0;
    return 0;
}
