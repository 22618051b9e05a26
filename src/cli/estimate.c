/* The estimate command. */
#include "cli/estimate.h"

#include "base/parallel.h"
#include "bound/bound.h"
#include "cli/commands.h"
#include "flow/references.h"
#include "image/place.h"
#include "report/text.h"
#include "target/duration.h"

bool cli_parse_parameters(Cli *cli, CliEstimateOptions *options)
{
    options->values = ARENA_NEW(cli->arena, TermValue, g_strv_length(options->parameters));
    for (char **text = options->parameters; *text; text++) {
        char *equals = strrchr(*text, '=');
        uint64_t value = 0;
        if (!equals || equals == *text)
            return cli_usage_error(cli, "write it as in --param n=64", "--param cannot be '%s'",
                                   *text);
        *equals = '\0';
        const char *given = g_strstrip(equals + 1);
        const bool is_place = g_ascii_isalpha(*given) || *given == '_';
        if (!is_place && !cli_parse_count(cli, "--param", given, UINT32_MAX, &value))
            return false;
        options->values[options->value_count++] =
            (TermValue){ g_strstrip(*text), (double)value, is_place ? given : NULL, false };
    }
    return true;
}

typedef struct {
    BoundRequest request;
    const Estimate *estimate;
    ProvenCycles *proven;
} Proofs;

/* A function that cannot be bounded has no proof, whatever the reason; analyze tells it. */
static void prove_function(void *context, size_t index, Arena *lasting G_GNUC_UNUSED,
                           Diag *shown G_GNUC_UNUSED)
{
    const Proofs *proofs = context;
    if (!proofs->estimate->functions[index].returns)
        return;
    g_autoptr(Arena) arena = arena_new();
    Diag *diag = diag_new(arena);
    BoundRequest request = proofs->request;
    request.entry = proofs->estimate->functions[index].address;
    const BoundResult *bound = bound_analyze(arena, &request, diag);
    if (bound->bounded && !diag_has_errors(diag))
        proofs->proven[index] = (ProvenCycles){ true, bound->bcet, bound->wcet };
}

static const ProvenCycles *prove(Cli *cli, const EstimateRequest *request, const Estimate *estimate,
                                 uint32_t threads)
{
    g_autoptr(Arena) scratch = arena_new();
    Proofs proofs = {
        { .image = request->image,
          .target = request->target,
          .isa = request->isa,
          .annotations = request->annotations,
          .references = references_find(scratch, request->image, request->isa) },
        estimate,
        ARENA_NEW(cli->arena, ProvenCycles, estimate->function_count),
    };
    parallel_each(scratch, threads, estimate->function_count, prove_function, &proofs, cli->diag);
    return proofs.proven;
}

static bool choose_functions(Cli *cli, const CliProgram *program, EstimateRequest *request)
{
    if (!*cli->options.entries)
        return true;
    const CliEntry *entries = cli_find_entries(cli, program, &request->function_count);
    uint32_t *addresses = ARENA_NEW(cli->arena, uint32_t, request->function_count);
    for (size_t i = 0; entries && i < request->function_count; i++)
        addresses[i] = entries[i].address;
    request->functions = addresses;
    return entries != NULL;
}

static bool find_places(Cli *cli, const Image *image, const CliEstimateOptions *options)
{
    for (TermValue *each = options->values; each < options->values + options->value_count; each++) {
        ImageData data;
        if (!each->place)
            continue;
        if (!image_find_data(image, each->place,
                             (DiagPlace){ arena_printf(cli->arena, "--param %s", each->name), 0 },
                             cli->diag, &data))
            return false;
        each->value = data.address;
    }
    return true;
}

bool cli_estimate(Cli *cli, const char *const *paths, const CliEstimateOptions *options,
                  EstimateReport *report)
{
    CliProgram program;
    uint32_t threads = 1;
    if (!cli_parse_analysis_jobs(cli, options->jobs, &threads) ||
        !cli_load_files(cli, paths, &program) || !find_places(cli, program.image, options))
        return false;
    if (options->misses && !target_cache(program.target, PORT_DATA, 0))
        diag_add(cli->diag, DIAG_WARNING, (DiagPlace){ 0 }, "choose another --target",
                 "%s has no data cache, so --misses has nothing to count", program.target->name);
    if (options->prove && program.from_objects) {
        cli_usage_error(cli, "give the linked ELF, or leave out --prove",
                        "nothing can be proven of code that is not yet linked");
        return false;
    }
    EstimateRequest request = {
        .image = program.image,
        .target = program.target,
        .isa = program.isa,
        .annotations = cli_load_annotations(cli, &program),
        .values = options->values,
        .value_count = options->value_count,
        .listings = options->listings,
        .misses = options->misses,
        .advice = options->advice,
    };
    const Estimate *estimate = request.annotations && choose_functions(cli, &program, &request)
                                   ? estimate_program(cli->arena, &request, cli->diag)
                                   : NULL;
    *report = (EstimateReport){ program.image,
                                program.target,
                                program.isa,
                                estimate,
                                estimate && options->prove ? prove(cli, &request, estimate, threads)
                                                           : NULL,
                                program.from_objects,
                                options->advice };
    return estimate != NULL;
}

/* ---- Budgets ---- */

static bool keeps_budget(Cli *cli, const SavedFunction *function, uint64_t budget)
{
    const bool proven = function->wcet != COST_UNKNOWN;
    const uint64_t cycles = proven ? function->wcet : function->of[COST_CYCLES];
    const char *limit = text_plural(cli->arena, budget, "cycle");
    if (cycles == COST_UNKNOWN)
        diag_add(cli->diag, DIAG_WARNING, function->place, NULL,
                 "%s has no figure to hold against its budget of %s", function->name, limit);
    else if (!proven && function->formula)
        diag_add(cli->diag, DIAG_WARNING, function->place, "give each term a value with --param",
                 "%s has a budget of %s, but takes %.200s", function->name, limit,
                 function->formula);
    else if (cycles > budget)
        diag_add(cli->diag, DIAG_WARNING, function->place, NULL,
                 "%s is over its budget of %s: its %s is %s", function->name, limit,
                 proven ? "WCET" : "high estimate", text_count(cli->arena, cycles));
    else
        return true;
    return false;
}

bool cli_check_budgets(Cli *cli, const CliEstimateOptions *options, const SavedResult *result,
                       uint64_t clock_hz, size_t *over)
{
    for (char **text = options->budgets; *text; text++) {
        const char *equals = strrchr(*text, '=');
        Duration duration = { 0 };
        if (!equals || !duration_parse(equals + 1, &duration))
            return cli_usage_error(cli, "write it as in task=250us or task=4000cycles",
                                   "--budget cannot be '%s'", *text);
        if (duration_needs_clock(duration) && clock_hz == 0)
            return cli_usage_error(cli, "add --clock, or give the budget in cycles",
                                   "--budget %s needs a clock", *text);
        g_autofree char *pattern = g_strstrip(g_strndup(*text, (gsize)(equals - *text)));
        bool matched = false;
        for (size_t i = 0; i < result->count; i++) {
            if (!g_pattern_match_simple(pattern, result->functions[i].name))
                continue;
            matched = true;
            *over += !keeps_budget(cli, &result->functions[i], duration_floor(duration, clock_hz));
        }
        if (!matched)
            return cli_usage_error(
                cli, "check its spelling; if it was inlined, give its caller a budget",
                "--budget %s names no function", *text);
    }
    return true;
}

void cli_conclude_estimate(Cli *cli, const CliEstimateOptions *options, size_t over)
{
    for (size_t i = 0; i < options->value_count; i++)
        if (!options->values[i].used)
            diag_add(cli->diag, DIAG_WARNING, (DiagPlace){ 0 }, "write it as a formula has it",
                     "--param %s names no term", options->values[i].name);
    if (over > 0 && !options->warn_only)
        diag_add(cli->diag, DIAG_CHECK_FAILED, (DiagPlace){ 0 }, NULL, "%s not kept",
                 text_plural(cli->arena, over, "limit"));
}

/* ---- The command ---- */

static bool check_budgets(Cli *cli, const CliEstimateOptions *options, const EstimateReport *report,
                          size_t *over)
{
    json_auto_t *json = *options->budgets ? report_estimate_json(report) : NULL;
    const SavedResult *result =
        json ? saved_result(cli->arena, json, cli->options.elf, cli->diag) : NULL;
    return !json ||
           (result && cli_check_budgets(cli, options, result, report->target->clock_hz, over));
}

static void run(Cli *cli)
{
    CliEstimateOptions options = { 0 };
    const GOptionEntry own[] = {
        CLI_ESTIMATE_OPTIONS(options),
        { "listing", 0, 0, G_OPTION_ARG_NONE, &options.listings,
          "Give each instruction's cycles and stalls, and each loop's pass", NULL },
        { "misses", 0, 0, G_OPTION_ARG_NONE, &options.misses,
          "Give the cold, capacity and conflict misses of each array and reference", NULL },
        { "advice", 0, 0, G_OPTION_ARG_NONE, &options.advice,
          "Say what to change, and how many cycles each change would save", NULL },
        G_OPTION_ENTRY_NULL,
    };
    if (!cli_parse(cli, own) || !cli_parse_parameters(cli, &options))
        return;
    const ReportFormat format = cli->options.format;
    options.listings |= format == REPORT_DOT;
    EstimateReport report;
    size_t over = 0;
    FILE *out = cli_estimate(cli, (const char *const *)cli->options.operands, &options, &report) &&
                        check_budgets(cli, &options, &report, &over)
                    ? cli_output(cli)
                    : NULL;
    if (!out)
        return;
    if (format == REPORT_JSON)
        json_write(out, report_estimate_json(&report));
    else if (format == REPORT_CSV)
        report_estimate_csv(out, &report);
    else if (format == REPORT_DOT)
        report_estimate_dot(out, &report);
    else
        report_estimate_text(out, &report);
    cli_conclude_estimate(cli, &options, over);
}

const CliCommand estimate_command = {
    .name = "estimate",
    .usage = "ELF|OBJECT... --target T [OPTION...]",
    .summary = "Estimate what every function costs, quickly and with no annotation",
    .example = "cyclebound estimate firmware.elf --target cortex-m4 --param n=64\n"
               "cyclebound estimate firmware.elf --target ibex --entry fir --listing\n"
               "cyclebound estimate filter.o libdsp.a --target vexriscv --misses --advice",
    .shared = CLI_ELF | CLI_OPERANDS | CLI_TARGET | CLI_ENTRIES | CLI_ANNOTATIONS,
    .formats = REPORT_BIT(REPORT_TEXT) | REPORT_BIT(REPORT_JSON) | REPORT_BIT(REPORT_CSV) |
               REPORT_BIT(REPORT_DOT),
    .run = run,
};
