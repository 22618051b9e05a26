#define BOUND(n) _Pragma("loopbound min 0 max 24")
#define EACH(p) for (p = head; p; p = p->next)
#if 0
void old(void) {
#endif
void _Pragma("entrypoint") task(void)
{
    _Pragma("marker outer")
#pragma loopbound min 1 max 8
        for (int i = 0; i < 8; i++)
    {
        BOUND(24) EACH(timer)
        {
            if (timer->remaining > '"')
                break;
        }
    again:
        do {
            switch (i) {
            case 1:
                goto again;
            }
        } while (0); // "
        _Pragma("loopbound min 0 max 3") while (f(R"x(a)x") || i) continue;
    }
    _Pragma("flowrestriction 1*task <= 31*outer")
}
