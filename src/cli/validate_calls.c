/* The calls that validate makes by itself: from files, from shards and in a search. */
#include <inttypes.h>
#include <unistd.h>

#include "annot/fact.h"
#include "cli/validate.h"
#include "report/text.h"
#include "report/witness.h"
#include "validate/replay.h"

enum { QUIET_MICROSECONDS = 1000000, TERMINAL_MICROSECONDS = 250000, LOG_MICROSECONDS = 30000000 };

static bool can_call(const ValidateJob *job, size_t entry)
{
    const AnalyzedEntry *analyzed = &job->analysis.entries[entry];
    return !analyzed->exception ||
           cli_usage_error(
               job->cli,
               "let the program take the exception (--stimulus), or name a function that it calls",
               "%s is an exception handler, which --search and --input cannot call",
               analyzed->name);
}

/* With --sp, the bounds speak of no other. */
static CallPlace with_given_sp(CallPlace place, const BoundResult *bound)
{
    if (place.call == 0 && place.sp == FLOW_NONE && bound->request.sp_given)
        place.sp = bound->request.sp;
    return place;
}

/* Far enough to see a bound broken. */
static uint64_t call_limit(const ValidateJob *job, const BoundResult *bound)
{
    return MIN(job->given.run.max_cycles,
               bound->bounded ? count_mul(bound->wcet + 1, 16) : SIM_NO_LIMIT);
}

/* ---- Files ---- */

static bool check_shard(const ValidateJob *job, const InputFile *file, size_t first)
{
    const InputFile *model = g_ptr_array_index(job->files, first);
    const char *trouble = NULL;
    if (file->shard.count == 0)
        trouble = "no search wrote this file";
    else if (file->other_program || file->other_target)
        trouble = "this shard is of another ELF file or target";
    else if (file->shard.count != model->shard.count || file->shard.seed != model->shard.seed)
        trouble = "this shard is of another search than the first: its seed or its N differs";
    for (size_t i = first; !trouble && i + 1 < job->files->len; i++)
        if (((const InputFile *)g_ptr_array_index(job->files, i))->shard.index == file->shard.index)
            trouble = "this shard is given twice";
    if (trouble)
        diag_add(job->cli->diag, DIAG_BAD_INPUT, (DiagPlace){ file->path, 0 },
                 "merge the --witness files of one search, and give any other with --input", "%s",
                 trouble);
    return !trouble;
}

bool validate_read_files(ValidateJob *job)
{
    const AnalysisReport *analysis = &job->analysis;
    const uint32_t entry = analysis->entry_count == 1 ? analysis->entries[0].address : FLOW_NONE;
    const size_t input_count = g_strv_length(job->given.inputs);
    char **shards = job->cli->options.operands + 1;
    job->files = arena_ptr_array(job->cli->arena);
    for (size_t i = 0; i < input_count + g_strv_length(shards); i++) {
        const InputFile *file = cli_read_inputs(
            &job->given.run, i < input_count ? job->given.inputs[i] : shards[i - input_count],
            entry);
        g_ptr_array_add(job->files, (gpointer)file);
        if (!file || (i >= input_count && !check_shard(job, file, input_count)))
            return false;
    }
    for (size_t i = 0; job->given.search && i < analysis->entry_count; i++)
        if (!can_call(job, i))
            return false;
    return true;
}

static bool run_filed_call(ValidateJob *job, Replayer *replayer, const ValidatedEntry *entry,
                           const InputFile *file, const FiledCall *call, RunSource source)
{
    CallInput asked = call->input;
    asked.place = with_given_sp(asked.place, entry->bound);
    const CallInput *input = cli_settle_input(&job->stages, &asked, file->path);
    if (!input)
        return false;
    const Stage *stage = cli_stage(&job->stages, input->place, file->path);
    const RunLabel label = { .source = source, .input = input, .start = input->caches };
    const Replayed run = replayer_run(replayer, stage, label, call_limit(job, entry->bound));
    if (run.counted) {
        cli_check_filed_cycles(&job->given.run, file, call, run.cycles);
        replayer_vary_starts(replayer, stage, label, run.cycles);
    } else {
        diag_add(job->cli->diag, DIAG_CHECK_FAILED, (DiagPlace){ file->path, 0 },
                 "'cyclebound simulate --input' shows where it ends",
                 "in %s, %s was interrupted or had not returned after %" PRIu64 " cycles%s%s",
                 input->origin, entry->name, run.cycles, run.outcome.cause ? ": " : "",
                 run.outcome.cause ? run.outcome.cause : "");
    }
    return true;
}

static void sum_shards(ValidateJob *job, size_t first)
{
    SearchResult *sum = ARENA_NEW(job->cli->arena, SearchResult, 1);
    for (size_t i = first; i < job->files->len; i++) {
        const FiledShard *shard = &((const InputFile *)g_ptr_array_index(job->files, i))->shard;
        *sum = (SearchResult){ .end = SEARCH_MERGED,
                               .seed = shard->seed,
                               .shard_count = shard->count,
                               .work = count_add(sum->work, shard->work),
                               .runs = count_add(sum->runs, shard->runs) };
    }
    for (size_t i = 0; i < job->analysis.entry_count; i++)
        job->findings[i].search = sum;
    if (job->files->len - first < sum->shard_count)
        diag_add(job->cli->diag, DIAG_WARNING, (DiagPlace){ 0 },
                 "the result stands for those that are there",
                 "only %zu of the %" PRIu32 " shards are given", job->files->len - first,
                 sum->shard_count);
}

bool validate_run_files(ValidateJob *job)
{
    const size_t entry_count = job->analysis.entry_count;
    const size_t input_count = g_strv_length(job->given.inputs);
    Replayer **replayers = ARENA_NEW(job->cli->arena, Replayer *, entry_count);
    for (guint i = 0; i < job->files->len; i++) {
        const InputFile *file = g_ptr_array_index(job->files, i);
        for (const FiledCall *call = file->calls;
             call < file->calls + file->count && !*job->interrupted; call++) {
            size_t at = 0;
            while (at < entry_count && job->entries[at].address != call->input.place.entry)
                at++;
            if (at == entry_count) {
                diag_add(job->cli->diag, DIAG_WARNING, (DiagPlace){ file->path, 0 },
                         "name it with --entry", "the calls of %s are not made",
                         image_address_name(job->program.image, job->cli->arena,
                                            call->input.place.entry));
                continue;
            }
            if (!replayers[at])
                replayers[at] = replayer_new(job->cli->arena, &job->given.run.config,
                                             &job->entries[at], &job->options);
            if (!can_call(job, at) ||
                !run_filed_call(job, replayers[at], &job->entries[at], file, call,
                                i < input_count ? RUN_FILE : RUN_SEARCH))
                return false;
        }
    }
    if (job->given.merge)
        sum_shards(job, input_count);
    return true;
}

void validate_run_again(ValidateJob *job, ValidatedEntry *entry, const GArray *labels)
{
    Replayer *replayer =
        replayer_new(job->cli->arena, &job->given.run.config, entry, &job->options);
    for (guint i = 0; i < labels->len; i++) {
        const RunLabel label = g_array_index(labels, RunLabel, i);
        const Stage *stage = cli_stage(&job->stages, label.input->place, NULL);
        if (stage)
            replayer_run(replayer, stage, label, call_limit(job, entry->bound));
    }
}

/* ---- The search ---- */

typedef struct {
    gint64 next; /* microseconds */
    bool terminal, shown;
} Progress;

static void show_progress(void *context, const ValidatedEntry *entry, const SearchResult *so_far)
{
    Progress *progress = context;
    const gint64 now = g_get_monotonic_time();
    if (now < progress->next)
        return;
    g_autoptr(Arena) arena = arena_new();
    const char *bound = entry->bound->bounded ? text_count(arena, entry->bound->wcet) : "no bound";
    (void)fputs(progress->terminal ? "\r\033[K" : "", stderr);
    text_print(stderr, "%s: %.0f%% of the budget, %s, slowest %s of %s%s", entry->name,
               100.0 * (double)MIN(so_far->work, so_far->budget) / (double)so_far->budget,
               text_plural(arena, so_far->runs, "run"), text_count(arena, so_far->slowest), bound,
               progress->terminal ? "; Ctrl-C stops" : "\n");
    progress->shown = true;
    progress->next = now + (progress->terminal ? TERMINAL_MICROSECONDS : LOG_MICROSECONDS);
}

static void warn_of_exclusions(const ValidateJob *job, const SearchResult *search)
{
    Cli *cli = job->cli;
    for (size_t i = 0; i < search->exclusion_count; i++) {
        const Breach *breach = &search->exclusions[i].breach;
        const char *values = witness_summary(cli->arena, job->program.image, job->program.isa,
                                             search->exclusions[i].input);
        diag_add(
            cli->diag, DIAG_WARNING, breach->fact->stated_at,
            arena_printf(cli->arena,
                         "if that input can occur, the annotation and the bound are wrong; the "
                         "search leaves such inputs out\nthe input: %s",
                         values ? values : "none is needed"),
            "an input breaks this annotation (%s) at %s: %s", breach->fact->description,
            image_address_name(job->program.image, cli->arena, breach->address), breach->text);
    }
}

bool validate_search(ValidateJob *job)
{
    Progress progress = { .terminal = isatty(STDERR_FILENO) };
    SearchOptions options = job->search;
    options.interrupted = job->interrupted;
    options.context = &progress;
    options.progress = show_progress;
    job->shard = (FiledShard){ options.shard, options.shard_count, options.seed, 0, 0 };
    for (size_t i = 0; i < job->analysis.entry_count && !*job->interrupted; i++) {
        ValidatedEntry *entry = &job->entries[i];
        const CallPlace place = { entry->address, entry->slowest_call, FLOW_NONE, FLOW_NONE };
        const Stage *stage =
            cli_stage(&job->stages, with_given_sp(place, entry->bound), job->cli->options.elf);
        if (!stage)
            return false;
        progress.next =
            g_get_monotonic_time() + (progress.terminal ? QUIET_MICROSECONDS : LOG_MICROSECONDS);
        const SearchResult *search = job->findings[i].search = search_entry(
            job->cli->arena, &job->given.run.config, stage, entry, &job->options, &options);
        if (progress.shown && progress.terminal)
            (void)fputs("\r\033[K", stderr);
        job->shard.runs += search->runs;
        job->shard.work += search->work;
        warn_of_exclusions(job, search);
    }
    return true;
}
