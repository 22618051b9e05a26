/* Bounds a function with libcyclebound, and holds the program's own calls of it against that.
 *
 *     cc example.c $(pkg-config --cflags --libs cyclebound) -o example
 *     ./example firmware.elf ibex task
 */
#include <cyclebound.h>
#include <inttypes.h>
#include <stdio.h>

int main(int count, char **arguments)
{
    if (count != 4) {
        fprintf(stderr, "usage: %s ELF TARGET FUNCTION\n", arguments[0]);
        return 2;
    }
    const CycleboundOptions options = { .path = arguments[1], .target = arguments[2] };
    Cyclebound *program = NULL;
    CycleboundBound bound;
    CycleboundRun run;

    CycleboundStatus status = cyclebound_open(&options, &program);
    if (status == CYCLEBOUND_OK)
        status = cyclebound_analyze(program, arguments[3], &bound);
    if (status == CYCLEBOUND_OK)
        status = cyclebound_simulate(program, arguments[3], 1000000000, &run);
    if (status == CYCLEBOUND_OK)
        printf("proven %" PRIu64 "..%" PRIu64 ", seen %" PRIu64 "..%" PRIu64 " cycles\n",
               bound.bcet, bound.wcet, run.min_cycles, run.max_cycles);

    size_t message_count = 0;
    const CycleboundMessage *messages = cyclebound_messages(program, &message_count);
    for (size_t i = 0; i < message_count; i++)
        printf("%s:%u: %s\n", messages[i].file ? messages[i].file : arguments[1], messages[i].line,
               messages[i].text);
    cyclebound_close(program);
    return (int)status;
}
