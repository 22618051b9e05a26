#include "cli/bounds.h"

#include "base/parallel.h"
#include "flow/bind_report.h"
#include "flow/references.h"
#include "ilp/threads.h"
#include "image/place.h"
#include "report/text.h"
#include "span/between.h"
#include "span/place.h"
#include "target/duration.h"

enum { MAX_NAMED_ENTRIES = 5, MAX_JOBS = 1024 };

bool cli_parse_jobs(Cli *cli, const char *text, uint32_t *threads)
{
    uint64_t jobs = g_get_num_processors();
    const bool good = cli_parse_count(cli, "--jobs", text, MAX_JOBS, &jobs);
    *threads = (uint32_t)MAX(jobs, 1);
    return good;
}

bool cli_parse_analysis_jobs(Cli *cli, const char *text, uint32_t *threads)
{
    const bool good = cli_parse_jobs(cli, text, threads);
    if (!ilp_allows_threads())
        *threads = 1;
    return good;
}

static bool make_request(Cli *cli, const CliProgram *program, const CliBoundOptions *options,
                         BoundRequest *request)
{
    uint64_t sp = 0;
    uint64_t effort = 1;
    uint32_t alignment = program->isa->abi.stack_align;
    if (!cli_parse_count(cli, "--sp", options->sp, UINT32_MAX, &sp) ||
        !cli_parse_count(cli, "--effort", options->effort, CLI_MAX_EFFORT, &effort))
        return false;
    if (sp % alignment != 0)
        return cli_usage_error(cli, "give the value that sp has at the entry's first instruction",
                               "--sp %s is not a multiple of %u, as the ABI requires", options->sp,
                               (unsigned)alignment);
    *request = (BoundRequest){
        .image = program->image,
        .target = program->target,
        .isa = program->isa,
        .annotations = cli_load_annotations(cli, program),
        .sp_given = options->sp != NULL,
        .sp = (uint32_t)sp,
        .keep_registers = options->keep_registers,
        .effort = (uint32_t)effort,
    };
    return request->annotations != NULL;
}

static bool finish_report(Cli *cli, const BoundRequest *request, const AnalyzedEntry *entries,
                          size_t count, AnalysisReport *report)
{
    if (diag_has(cli->diag, DIAG_BAD_INPUT))
        return false;
    const Binder **binders = ARENA_NEW(cli->arena, const Binder *, count);
    for (size_t i = 0; i < count; i++)
        binders[i] = entries[i].bound->binder;
    bind_report_verdicts(binders, count, cli->diag);
    *report = (AnalysisReport){
        .image = request->image,
        .target = request->target,
        .isa = request->isa,
        .entries = entries,
        .entry_count = count,
        .source_dirs = (const char *const *)cli->options.source_dirs,
        .annotations = request->annotations,
    };
    return true;
}

typedef struct {
    BoundRequest request;
    AnalyzedEntry *entries;
} Batch;

static void bound_entry(void *context, size_t index, Arena *arena, Diag *diag)
{
    const Batch *batch = context;
    AnalyzedEntry *entry = &batch->entries[index];
    BoundRequest request = batch->request;
    request.entry = entry->address;
    request.is_handler = entry->exception != NULL;
    entry->bound = bound_analyze(arena, &request, diag);
}

bool cli_bound_entries(Cli *cli, const CliProgram *program, const CliBoundOptions *options,
                       AnalysisReport *report)
{
    size_t count = 0;
    const CliEntry *entries = cli_find_entries(cli, program, &count);
    Batch batch = { .entries = ARENA_NEW(cli->arena, AnalyzedEntry, count) };
    uint32_t threads = 1;
    if (!entries || !cli_parse_analysis_jobs(cli, options->jobs, &threads) ||
        !make_request(cli, program, options, &batch.request))
        return false;
    batch.request.references = references_find(cli->arena, program->image, program->isa);
    for (size_t i = 0; i < count; i++)
        batch.entries[i] = (AnalyzedEntry){ entries[i].name, entries[i].address,
                                            .exception = entries[i].exception };
    parallel_each(cli->arena, threads, count, bound_entry, &batch, cli->diag);
    return finish_report(cli, &batch.request, batch.entries, count, report);
}

bool cli_bound_span(Cli *cli, const CliProgram *program, const CliBoundOptions *options,
                    const char *from, const char *to, AnalysisReport *report)
{
    const DiagPlace elf = { cli->options.elf, 0 };
    size_t count = 0;
    const CliEntry *entry = *cli->options.entries ? cli_find_entries(cli, program, &count) : NULL;
    uint32_t ends[2];
    BoundRequest request = { 0 };
    if (count > 1)
        return cli_usage_error(cli, "run it once for each entry", "--from takes only one entry");
    if (diag_has_errors(cli->diag) ||
        !span_find_place(program->image, from, elf, cli->diag, &ends[0]) ||
        !span_find_place(program->image, to, elf, cli->diag, &ends[1]) ||
        !make_request(cli, program, options, &request))
        return false;
    request.entry = entry ? entry->address : 0;
    const Between span =
        between_analyze(cli->arena, request, entry != NULL, ends[0], ends[1], cli->diag);
    const AnalyzedEntry analyzed = {
        arena_printf(cli->arena, "%s to %s", from, to),
        ends[0],
        span.bound,
        .within = span.within == FLOW_NONE
                      ? NULL
                      : image_unique_name(program->image, cli->arena, span.within),
    };
    return span.bound &&
           finish_report(cli, &request, ARENA_COPY(cli->arena, AnalyzedEntry, &analyzed, 1), 1,
                         report);
}

void cli_report_no_bound(Cli *cli, const AnalysisReport *report)
{
    g_autoptr(GString) names = g_string_new(NULL);
    size_t unbounded = 0;
    uint64_t missing = 0;
    bool can_annotate = false;
    for (size_t i = 0; i < report->entry_count; i++) {
        const BoundResult *bound = report->entries[i].bound;
        if (!bound->bounded)
            g_string_append_printf(names, "%s%s", unbounded++ ? ", " : "", report->entries[i].name);
        missing += bound->gap_count;
        for (size_t gap = 0; gap < bound->gap_count; gap++)
            can_annotate |= bound->gaps[gap].kind != FLOW_GAP_NO_RETURN;
    }
    /* With no fact missing, the analysis has itself said why it stopped. */
    if (unbounded == 0 || (missing == 0 && diag_has(cli->diag, DIAG_NO_BOUND)))
        return;
    if (unbounded > MAX_NAMED_ENTRIES)
        g_string_printf(names, "%zu entries", unbounded);
    const char *remedy =
        can_annotate
            ? "save the report's annotations between <flowfacts> and </flowfacts>, "
              "replace each ?,\n"
              "and add --annotations FILE; 'cyclebound annotate' writes that file for you"
            : "choose an entry that returns, or time one pass of its loop with --from and --to";
    diag_add(cli->diag, DIAG_NO_BOUND, (DiagPlace){ cli->options.elf, 0 }, remedy,
             "no bound for %s, with %s missing", names->str,
             text_plural(cli->arena, missing, "fact"));
}

void cli_report_findings(Cli *cli, Findings findings)
{
    for (size_t i = 0; i < findings.count; i++) {
        const Finding *finding = &findings.items[i];
        if (!finding->passed && finding->kind != FINDING_BOUND)
            diag_add(cli->diag, DIAG_CHECK_FAILED, finding->place, finding->remedy, "%s",
                     finding->message);
    }
}

void cli_write_json(Cli *cli, const char *path, json_t *value)
{
    FILE *file = value ? cli_create(cli, path) : NULL;
    if (file)
        json_write(file, value);
    else
        json_decref(value);
}

bool cli_parse_deadline(Cli *cli, const char *text, const Target *target, uint64_t *cycles)
{
    Duration duration = { 0 };
    if (text && !duration_parse(text, &duration))
        return cli_usage_error(cli, DURATION_FORMS, "--deadline cannot be '%s'", text);
    if (duration_needs_clock(duration) && target->clock_hz == 0)
        return cli_usage_error(cli, "add --clock, or give the deadline in cycles",
                               "--deadline %s needs a clock, and %s has none", text, target->name);
    *cycles = duration_floor(duration, target->clock_hz);
    return !text || *cycles > 0 ||
           cli_usage_error(cli, "check its unit", "--deadline %s is less than a cycle", text);
}
