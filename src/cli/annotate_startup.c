#include "cli/annotate_startup.h"

#include "span/place.h"
#include "startup/drafts.h"
#include "startup/sources.h"

/* Firmware runs for ever, so without --max-cycles these end the start-up and what follows it. */
enum { MAX_START_UP_CYCLES = 2000000000, WATCH_CYCLES = 100000000 };

static GPtrArray *find_fields(Cli *cli, const AnnotateStartup *startup, const CliRun *run,
                              const Image *image)
{
    if (startup->place && *startup->dumps) {
        cli_usage_error(cli, "give only one of them",
                        "--start-up and --ram-dump both give the state after start-up");
        return NULL;
    }
    if (!startup->place)
        return startup_from_dumps(cli->arena, image, (const char *const *)startup->dumps,
                                  cli->diag);
    uint32_t place = 0;
    if (!span_find_place(image, startup->place, (DiagPlace){ cli->options.elf, 0 }, cli->diag,
                         &place))
        return NULL;
    const bool limited = run->max_cycles != SIM_NO_LIMIT;
    return startup_from_run(cli->arena, run->sim, place,
                            limited ? run->max_cycles : MAX_START_UP_CYCLES,
                            limited ? run->max_cycles : WATCH_CYCLES, cli->diag);
}

size_t annotate_startup_add(Cli *cli, const AnnotateStartup *startup, const CliRun *run,
                            AnnotationFile *file, BoundRequest *requests, size_t request_count)
{
    GPtrArray *fields =
        startup->place || *startup->dumps ? find_fields(cli, startup, run, requests->image) : NULL;
    if (!fields)
        return 0;
    const StartupDrafts drafts = startup_draft(cli->arena, requests, request_count, fields);
    for (size_t i = 0; i < drafts.count; i++)
        annotation_file_add_element(file, drafts.elements[i]);
    for (size_t i = 0; i < request_count; i++)
        requests[i].annotations = drafts.annotations;
    return drafts.count;
}
