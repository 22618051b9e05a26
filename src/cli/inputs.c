#include "cli/inputs.h"

#include <inttypes.h>

#include "validate/cache_start.h"

typedef struct {
    CallPlace asked;
    const Stage *stage;
} KnownStage;

const InputFile *cli_read_inputs(CliRun *run, const char *path, uint32_t entry)
{
    Cli *cli = run->cli;
    const InputFile *file = input_file_read(cli->arena, path, &run->config, entry, cli->diag);
    if (file && file->other_program)
        diag_add(cli->diag, DIAG_WARNING, (DiagPlace){ path, 0 },
                 "names still apply, but addresses and cycles may not",
                 "the file was made for another build of the program");
    return file;
}

static bool same_place(CallPlace a, CallPlace b)
{
    return a.entry == b.entry && a.call == b.call &&
           (a.call > 0 || (a.site == b.site && a.sp == b.sp));
}

const Stage *cli_stage(CliStages *stages, CallPlace place, const char *file)
{
    CliRun *run = stages->run;
    Cli *cli = run->cli;
    if (!stages->stages)
        stages->stages = arena_array(cli->arena, sizeof(KnownStage));
    for (guint i = 0; i < stages->stages->len; i++) {
        const KnownStage *known = &g_array_index(stages->stages, KnownStage, i);
        if (same_place(known->asked, place) || same_place(known->stage->place, place))
            return known->stage;
    }
    const KnownStage known = { place, stage_new(cli->arena, &run->config, place, run->max_cycles,
                                                (DiagPlace){ file, 0 }, cli->diag) };
    if (known.stage)
        g_array_append_val(stages->stages, known);
    return known.stage;
}

const CallInput *cli_settle_input(CliStages *stages, const CallInput *input, const char *file)
{
    Cli *cli = stages->run->cli;
    const Stage *stage = cli_stage(stages, input->place, file);
    if (!stage)
        return NULL;
    g_autoptr(Arena) scratch = arena_new();
    const CallInput *settled =
        stage_settle(cli->arena, stage_quiet_sim(scratch, &stages->run->config), stage, input);
    if (!settled)
        diag_add(cli->diag, DIAG_BAD_INPUT, (DiagPlace){ file, 0 },
                 "check its addresses, and the sizes of its buffers",
                 "%s sets memory that the target does not have", input->origin);
    return settled;
}

void cli_enter_call(CliStages *stages, Sim *sim, const CallInput *input)
{
    g_autoptr(Arena) arena = arena_new();
    const CliRun *run = stages->run;
    const Stage *stage = cli_stage(stages, input->place, NULL);
    stage_enter(sim, stage, input->patches, input->patch_count,
                cache_start_of(arena, &run->config, stage, input, run->max_cycles));
}

void cli_check_filed_cycles(CliRun *run, const InputFile *file, const FiledCall *call,
                            uint64_t cycles)
{
    if (call->cycles > 0 && call->cycles != cycles && !file->other_program && !file->other_target)
        diag_add(run->cli->diag, DIAG_WARNING, (DiagPlace){ file->path, 0 },
                 "unless its values were edited, give the --stimulus that it was made with",
                 "%s takes %" PRIu64 " cycles, not the %" PRIu64 " that the file says",
                 call->input.origin, cycles, call->cycles);
}
