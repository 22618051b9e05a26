/* The diff command. */
#include "report/diff.h"

#include <math.h>

#include "base/file.h"
#include "cli/commands.h"
#include "cli/estimate.h"
#include "image/link.h"
#include "target/quantity.h"

enum { MAX_OPERAND_BYTES = 1 << 30 };

static bool parse_threshold(Cli *cli, const char *text, Threshold *threshold)
{
    const char *equals = strchr(text, '=');
    g_autofree char *name = equals ? g_strndup(text, (gsize)(equals - text)) : NULL;
    size_t kind = COST_CYCLES;
    if (!cli_parse_choice(cli, "--threshold", name, cost_kind_names, COST_KIND_COUNT, &kind))
        return false;
    const char *number = equals ? equals + 1 : text;
    char *end = NULL;
    const double amount = g_ascii_strtod(number, &end);
    *threshold = (Threshold){ (CostKind)kind, amount, *end == '%' };
    return (end != number && amount >= 0 && isfinite(amount) && !end[threshold->relative]) ||
           cli_usage_error(cli, "write it as in 5%, 100 or stack=16", "--threshold cannot be '%s'",
                           text);
}

/* An ELF goes through the JSON too, so that it compares as its saved result would. */
static json_t *read_operand(Cli *cli, const CliEstimateOptions *options, const char *path,
                            uint64_t *clock_hz)
{
    g_autoptr(Arena) scratch = arena_new();
    size_t size = 0;
    const char *bytes = file_read(scratch, path, MAX_OPERAND_BYTES, &size, cli->diag);
    if (!bytes)
        return NULL;
    if (g_str_has_prefix(bytes, "\177ELF") || link_is_input(path)) {
        EstimateReport report;
        if (!cli_estimate(cli, (const char *[]){ path, NULL }, options, &report))
            return NULL;
        *clock_hz = report.target->clock_hz;
        return report_estimate_json(&report);
    }
    const char *text = file_decode(scratch, bytes, size);
    json_error_t error;
    json_t *json = text ? json_loads(text, 0, &error) : json_loadb(bytes, size, 0, &error);
    if (!json)
        diag_add(cli->diag, DIAG_BAD_INPUT, (DiagPlace){ path, (uint32_t)MAX(error.line, 0) },
                 "give an ELF, or what estimate or analyze wrote with --format json",
                 "this is neither an ELF nor JSON: %s", error.text);
    return json;
}

static const SavedResult *load(Cli *cli, const CliEstimateOptions *options, const char *path,
                               uint64_t *clock_hz)
{
    json_auto_t *json = read_operand(cli, options, path, clock_hz);
    return json ? saved_result(cli->arena, json, path, cli->diag) : NULL;
}

static bool check_comparable(Cli *cli, const SavedResult *before, const SavedResult *after)
{
    if (strcmp(before->target, after->target) != 0)
        diag_add(cli->diag, DIAG_WARNING, (DiagPlace){ 0 }, NULL,
                 "the results are for different targets, %s and %s", before->target, after->target);
    return (before->has_estimates && after->has_estimates) ||
           (before->has_proofs && after->has_proofs) ||
           cli_usage_error(cli,
                           "add --prove and --entry for an ELF, or save both with the same command",
                           "one result has only bounds, and the other only estimates");
}

static size_t check_thresholds(Cli *cli, const GArray *changes, const Threshold *thresholds,
                               size_t count)
{
    size_t over = 0;
    for (guint i = 0; i < changes->len; i++) {
        const Change *change = &g_array_index(changes, Change, i);
        for (CostKind kind = 0; kind < COST_KIND_COUNT; kind++) {
            bool limited = false;
            bool past_all = true;
            for (const Threshold *each = thresholds; each < thresholds + count; each++) {
                limited |= each->kind == kind;
                past_all &= each->kind != kind || change_exceeds(change, *each);
            }
            if (limited && past_all) {
                diag_add(cli->diag, DIAG_WARNING, change->after->place, NULL, "%s",
                         diff_growth_text(cli->arena, change, kind));
                over++;
            }
        }
    }
    return over;
}

static void compare(Cli *cli, const CliEstimateOptions *options, char **texts)
{
    const size_t count = g_strv_length(texts);
    Threshold *thresholds = ARENA_NEW(cli->arena, Threshold, count);
    for (size_t i = 0; i < count; i++)
        if (!parse_threshold(cli, texts[i], &thresholds[i]))
            return;
    uint64_t clock_hz = 0;
    if (cli->options.clock && !quantity_parse_frequency(cli->options.clock, &clock_hz)) {
        cli_usage_error(cli, "write it as in 168MHz", "--clock %s is not a frequency",
                        cli->options.clock);
        return;
    }
    const SavedResult *before = load(cli, options, cli->options.operands[0], &clock_hz);
    const SavedResult *after =
        before ? load(cli, options, cli->options.operands[1], &clock_hz) : NULL;
    size_t over = 0;
    if (!after || !check_comparable(cli, before, after) ||
        !cli_check_budgets(cli, options, after, clock_hz, &over))
        return;
    const GArray *changes = saved_compare(cli->arena, before, after);
    over += check_thresholds(cli, changes, thresholds, count);
    FILE *out = cli_output(cli);
    if (out)
        report_diff(out, cli->options.format, changes);
    cli_conclude_estimate(cli, options, over);
}

static void run(Cli *cli)
{
    CliEstimateOptions options = { 0 };
    char **thresholds = NULL;
    const GOptionEntry own[] = {
        { "threshold", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &thresholds,
          "Fail if a function grows by more, as in 5%, 100, size=10% or stack=0; may be repeated",
          "LIMIT" },
        CLI_ESTIMATE_OPTIONS(options),
        G_OPTION_ENTRY_NULL,
    };
    if (!cli_parse(cli, own) || !cli_parse_parameters(cli, &options))
        return;
    if (g_strv_length(cli->options.operands) == 2)
        compare(cli, &options, thresholds);
    else
        cli_usage_error(cli, NULL, "diff takes two files, the old and the new");
}

const CliCommand diff_command = {
    .name = "diff",
    .usage = "OLD NEW [OPTION...]",
    .summary = "Compare two ELFs or saved results, function by function",
    .example = "cyclebound diff old.elf new.elf --target cortex-m4 --threshold 5%\n"
               "cyclebound diff baseline.json firmware.elf --target ibex --budget task=4000cycles",
    .shared = CLI_OPERANDS | CLI_TARGET | CLI_ENTRIES | CLI_ANNOTATIONS,
    .formats = REPORT_BIT(REPORT_TEXT) | REPORT_BIT(REPORT_JSON) | REPORT_BIT(REPORT_CSV) |
               REPORT_BIT(REPORT_MARKDOWN),
    .run = run,
};
