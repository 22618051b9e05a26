#include <string.h>

#include "annot/load.h"
#include "base/file.h"
#include "bound/bound.h"
#include "cli/annotate_runs.h"
#include "cli/annotate_startup.h"
#include "cli/commands.h"
#include "flow/bind_report.h"
#include "isa/catalog.h"
#include "report/annotation_file.h"
#include "report/text.h"

/* The facts that are missing hardly depend on the target, so none is needed. */
static bool load_program(Cli *cli, CliProgram *program)
{
    const CliOptions *options = &cli->options;
    if (options->target || options->clock || *options->settings)
        return cli_load_program(cli, program);
    *program = (CliProgram){ .image = image_load(cli->arena, options->elf, cli->diag) };
    if (program->image)
        program->isa = isa_select_widest(cli->arena, program->image, cli->diag);
    return program->isa != NULL;
}

/* Sets `bytes` to the output file as it stands, or to NULL if there is none yet. */
static bool read_earlier_file(Cli *cli, const char **bytes, size_t *size)
{
    const char *path = cli->options.output;
    *bytes = NULL;
    if (!path || !g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return true;
    const char *text = file_read(cli->arena, path, ANNOT_MAX_FILE_BYTES, size, cli->diag);
    if (!text || strspn(text, " \t\r\n") == *size)
        return text != NULL;
    size_t first = 0;
    while (first < *size && (!g_ascii_isgraph(text[first]) && text[first] != '\x7f'))
        first++;
    if (text[first] != '<') {
        diag_add(cli->diag, DIAG_BAD_INPUT, (DiagPlace){ .file = path },
                 "name another file, and give this one with --annotations if it holds any",
                 "this is no FFX file, so nothing can be added to it");
        return false;
    }
    *bytes = text;
    return true;
}

static const Annotations *load_annotations(Cli *cli, const CliProgram *program, bool with_output)
{
    const CliOptions *options = &cli->options;
    g_autoptr(GPtrArray) files = g_ptr_array_new();
    for (char **path = options->annotations; *path; path++)
        g_ptr_array_add(files, *path);
    if (with_output && !g_strv_contains((const char *const *)options->annotations, options->output))
        g_ptr_array_add(files, (char *)options->output);
    g_ptr_array_add(files, NULL);
    const AnnotRequest request = { .files = (const char *const *)files->pdata,
                                   .source_dirs = (const char *const *)options->source_dirs,
                                   .pragmas = options->pragmas,
                                   .clock_hz = program->target ? program->target->clock_hz : 0,
                                   .target = program->target };
    return annot_load(cli->arena, program->image, &request, cli->diag);
}

/* Returns how many annotations it added. */
static size_t add_gaps(Cli *cli, AnnotationFile *file, Binder *binder, const CliEntry *entry,
                       FlowOutcome outcome)
{
    size_t added = 0;
    for (const FlowGap *gap = outcome.gaps; gap < outcome.gaps + outcome.gap_count; gap++) {
        added += annotation_file_add(file, binder, gap);
        if (gap->kind == FLOW_GAP_NO_RETURN)
            diag_add(cli->diag, DIAG_WARNING, (DiagPlace){ .file = cli->options.elf },
                     "name a function that returns, such as the body of its loop",
                     "%s never returns, so no annotation can bound it", entry->name);
    }
    return added;
}

static void report_outcome(Cli *cli, size_t added, size_t drafted, size_t missing)
{
    const DiagPlace place = { .file = cli->options.output };
    if (drafted > 0)
        diag_add(cli->diag, DIAG_NOTE, place,
                 "run this again, since new call targets may need more; then review each value,\n"
                 "and remove its cb:unproven once you know that it holds for every input",
                 "drafted %s from runs", text_plural(cli->arena, drafted, "unproven annotation"));
    if (added > 0)
        diag_add(cli->diag, DIAG_NOTE, place,
                 "fill in each ? and run this again, since new call targets may need more",
                 "added %s", text_plural(cli->arena, added, "annotation"));
    else if (drafted == 0)
        diag_add(cli->diag, DIAG_NOTE, place, NULL, "%s",
                 missing ? "there is nothing to add, but facts are still missing"
                         : "no annotation is missing");
}

static void run(Cli *cli)
{
    CliProgram program;
    const char *earlier = NULL;
    size_t size = 0;
    size_t count = 0;
    AnnotateRuns runs = { 0 };
    AnnotateStartup startup = { 0 };
    const GOptionEntry own[] = { ANNOTATE_STARTUP_OPTIONS(startup), ANNOTATE_RUN_OPTIONS(runs),
                                 G_OPTION_ENTRY_NULL };
    if (!cli_parse(cli, own) || !load_program(cli, &program) ||
        !annotate_runs_start(cli, &runs, &program, startup.place != NULL) ||
        !read_earlier_file(cli, &earlier, &size))
        return;
    const CliEntry *entries = cli_find_entries(cli, &program, &count);
    const Annotations *annotations = load_annotations(cli, &program, earlier != NULL);
    if (!entries || !annotations)
        return;

    SourceText *sources = source_text_new(cli->arena, annotations->source_dirs);
    AnnotationFile *file = annotation_file_new(cli->arena, program.image, sources, earlier, size);
    BoundRequest *requests = ARENA_NEW(cli->arena, BoundRequest, count);
    for (size_t i = 0; i < count; i++)
        requests[i] = (BoundRequest){ .image = program.image,
                                      .target = program.target,
                                      .isa = program.isa,
                                      .annotations = annotations,
                                      .entry = entries[i].address,
                                      .is_handler = entries[i].exception != NULL };
    runs.drafted += annotate_startup_add(cli, &startup, &runs.run, file, requests, count);
    if (diag_has_errors(cli->diag))
        return;

    const Binder **binders = ARENA_NEW(cli->arena, const Binder *, count);
    size_t added = 0;
    size_t missing = 0;
    for (size_t i = 0; i < count; i++) {
        Binder *binder = bind_new(cli->arena, program.image, program.isa, requests[i].annotations,
                                  entries[i].address, cli->diag);
        const FlowOutcome outcome = bound_analyze_flow(cli->arena, &requests[i], binder, cli->diag);
        added += runs.wanted ? annotate_runs_add(&runs, file, binder, &entries[i], &outcome)
                             : add_gaps(cli, file, binder, &entries[i], outcome);
        missing += outcome.gap_count;
        binders[i] = binder;
    }
    bind_report_verdicts(binders, count, cli->diag);
    if (diag_has_errors(cli->diag))
        return;
    FILE *out = cli_output(cli);
    if (out) {
        annotation_file_write(file, out);
        report_outcome(cli, added, runs.drafted, missing);
    }
}

const CliCommand annotate_command = {
    .name = "annotate",
    .usage = "ELF --entry F... [--output FILE]",
    .summary = "Write a file to fill in, with each fact that the analysis could not find",
    .example =
        "cyclebound annotate firmware.elf --entry task --output task.ffx\n"
        "cyclebound annotate firmware.elf --entry task --target ibex --from-runs -o task.ffx\n"
        "cyclebound annotate firmware.elf --entry all-handlers --ram-dump ram.bin@0x20000000",
    .shared = CLI_ELF | CLI_TARGET | CLI_ENTRIES | CLI_ANNOTATIONS,
    .formats = REPORT_BIT(REPORT_XML),
    .updates = "annotations",
    .run = run,
};
