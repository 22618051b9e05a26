/* The ways in which compilers and linkers transfer control in Thumb code. Every path is run. */
#define ENTRY __attribute__((noinline)) void
#define TIMES_4(code) code code code code
#define TIMES_64(code) TIMES_4(TIMES_4(TIMES_4(code)))

volatile unsigned sink;
unsigned input;

ENTRY near_cases(void)
{
    switch (input) {
    case 0:
        sink = 1;
        /* fall through */
    case 1:
        sink += 3;
        break;
    case 2:
        TIMES_4(sink ^= 5;)
        break;
    case 3:
        sink = sink * sink;
        break;
    case 4:
        sink >>= 2;
        break;
    case 6:
        sink |= 64;
    }
}

ENTRY far_cases(void)
{
    switch (input) {
    case 0:
        TIMES_64(sink += 3;)
        break;
    case 1:
        TIMES_64(sink ^= sink;)
        break;
    case 2:
        sink = 9;
        break;
    case 3:
        sink <<= 3;
        break;
    case 5:
        TIMES_64(sink -= 7;)
    }
}

ENTRY far_jump(void)
{
    for (unsigned i = 0; i < 2; i++) {
        if (input & 4) {
            TIMES_4(TIMES_64(sink += sink;))
        }
        sink = i;
    }
}

__attribute__((noinline, section(".data.code"))) unsigned in_ram(unsigned count)
{
    for (unsigned i = 0; i < (count & 7); i++)
        sink = 0x12345678;
    return count;
}

ENTRY through_veneer(void)
{
    sink = in_ram(input);
}

int main(void)
{
    for (input = 0; input < 8; input++) {
        near_cases();
        far_cases();
        far_jump();
        through_veneer();
    }
    return 0;
}
