#include "cli/check_clock.h"

#include <inttypes.h>

#include "cli/load.h"

enum { PRECISION = 200, MOST_DOUBLINGS = 10 };

typedef enum { TOO_SLOW, FAST_ENOUGH, NOT_POSSIBLE } Outcome;

static Outcome judge(const CheckResult *result)
{
    for (size_t i = 0; result->bounded && i < result->findings.count; i++) {
        const Finding *finding = &result->findings.items[i];
        if (!finding->passed &&
            (finding->kind == FINDING_DEADLINE || finding->kind == FINDING_DEMAND ||
             finding->kind == FINDING_LATENCY))
            return TOO_SLOW;
    }
    return result->bounded ? FAST_ENOUGH : TOO_SLOW;
}

static Outcome try_clock(const Cli *cli, CheckRequest request, uint64_t hertz)
{
    g_autoptr(Arena) arena = arena_new();
    Cli quiet = { arena, diag_new(arena), cli->command, .options = cli->options };
    quiet.options.clock = arena_printf(arena, "%" PRIu64, hertz);
    const CliProgram program = { .image = request.image,
                                 .target = cli_load_target(&quiet),
                                 .isa = request.isa };
    if (!program.target)
        return NOT_POSSIBLE;
    request.target = program.target;
    request.annotations = cli_load_annotations(&quiet, &program);
    const CheckResult *result =
        request.annotations ? check_system(arena, &request, quiet.diag) : NULL;
    return result ? judge(result) : TOO_SLOW;
}

void check_search_clock(const Cli *cli, CheckResult *result)
{
    if (result->lowest_clock_hz == 0)
        return;
    const uint64_t clock = result->request.target->clock_hz;
    const bool passes = judge(result) == FAST_ENOUGH;
    uint64_t slow = passes ? 0 : clock;
    uint64_t fast = passes ? clock : 0; /* or beyond the target's highest */
    uint64_t found = fast;
    uint64_t next = result->lowest_clock_hz;
    for (int doublings = 0;
         fast ? fast - slow > MAX(fast / PRECISION, 1) : doublings++ < MOST_DOUBLINGS;) {
        const Outcome outcome = try_clock(cli, result->request, next);
        *(outcome == TOO_SLOW ? &slow : &fast) = next;
        found = outcome == FAST_ENOUGH ? next : found;
        next = fast ? slow + (fast - slow) / 2 : 2 * slow;
    }
    result->lowest_clock_hz = found;
    result->clock_searched = true;
}
