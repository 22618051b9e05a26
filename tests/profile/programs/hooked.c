/* Built with -finstrument-functions. The log begins inside run(), and is full before it ends. */
#include "cyclebound_hooks.h"

#define OUT_OF_LINE __attribute__((noipa))

CycleboundRecord records[2 + 2 * (3 + 6) + 1];
static volatile uint32_t sink;

OUT_OF_LINE void inner(uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        sink = i;
}

OUT_OF_LINE void outer(void)
{
    inner(100);
    inner(400);
}

OUT_OF_LINE void unlogged(void)
{
    sink = 0;
}

OUT_OF_LINE bool run(void)
{
    unlogged();
    bool armed = cyclebound_hooks_arm(records, sizeof records / sizeof *records);
    for (int i = 0; i < 4; i++)
        outer();
    return armed && cyclebound_hooks_disarm() == sizeof records / sizeof *records;
}

int main(void)
{
    return run() ? 0 : 1;
}
