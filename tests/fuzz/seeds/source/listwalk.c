/* Its tokens stand where the ELF says that they do, so its pragmas count. */

#include <stddef.h>
#include "task.h"
#define BOUND(n) _Pragma("loopbound min 0 max 24")
#define MAX_TIMERS 24

struct timer {
    struct timer *next;
    uint32_t remaining;
    uint32_t period;
    uint32_t events;
    uint32_t expirations;
    uint32_t lateness;
};

struct timer listwalk_pool[MAX_TIMERS];
struct timer *listwalk_head;
uint32_t listwalk_elapsed;
uint32_t listwalk_pending;
_Pragma("entrypoint")
void task(void)
{
    const uint32_t elapsed = listwalk_elapsed;
    uint32_t pending = 0;
    _Pragma("loopbound min 0 max 24")
    for (struct timer *timer = listwalk_head; timer != NULL; timer = timer->next) {
        if (timer->remaining > elapsed) {
            timer->remaining -= elapsed;
        } else { _Pragma("marker expired")
            timer->lateness += elapsed - timer->remaining;
            timer->remaining = timer->period;
            timer->expirations++;
            pending |= timer->events;
        }
    } _Pragma("flowrestriction 1*expired <= 12*task")
    listwalk_pending = pending;
}

static const struct {
    uint16_t timers, elapsed;
} lists[] = { { MAX_TIMERS, 1000 }, { MAX_TIMERS, 130 }, { MAX_TIMERS, 1 }, { 5, 60 }, { 0, 10 } };

const unsigned task_input_count = 5;

void task_load_input(unsigned index)
{
    for (unsigned i = 0; i < MAX_TIMERS; i++)
        listwalk_pool[i] = (struct timer){ NULL, 10 + 10 * i, 500 + i, 1u << i, 0, 0 };
    BOUND(24) _Pragma("marker link-up")
    listwalk_head = NULL;
    for (unsigned i = 0; i < lists[index].timers; i++) {
        struct timer *timer = &listwalk_pool[i * 7 % MAX_TIMERS];
        timer->next = listwalk_head;
        listwalk_head = timer;
    }
    listwalk_elapsed = lists[index].elapsed;
}

uint32_t task_checksum(void)
{
    uint32_t sum = listwalk_pending;
#pragma loopbound min 24 max 24
    for (unsigned i = 0; i < MAX_TIMERS; i++) {
        const struct timer *timer = &listwalk_pool[i];
        sum = sum * 33 + timer->remaining + timer->expirations + timer->lateness;
    }
    return sum;
}

const uint32_t task_expected = 0x768758CAu;
_Pragma("flowrestriction 1*task + 2*expired >= 1*link-up")
