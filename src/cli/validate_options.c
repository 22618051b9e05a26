/* The options of the validate command. */
#include "cli/validate.h"

enum { MAX_RANDOM_STARTS = 100000, MAX_SHARDS = 1 << 20 };

#define FLAG G_OPTION_ARG_NONE
#define TEXT G_OPTION_ARG_FILENAME
#define LIST G_OPTION_ARG_FILENAME_ARRAY

static bool parse_words(ValidateJob *job)
{
    ValidateArguments *o = &job->given;
    const GOptionEntry own[] = {
        { "input", 'i', 0, LIST, &o->inputs, "Make the calls in this file too; may be repeated",
          "FILE" },
        { "no-program-runs", 0, 0, FLAG, &o->no_program_runs,
          "Neither count the program's own calls nor start from them", NULL },
        { "max-calls", 0, 0, TEXT, &o->max_calls, "Stop once each entry has had this many calls",
          "N" },
        { "cold", 0, 0, FLAG, &o->cold, "Make the calls again with empty caches and predictors",
          NULL },
        { "warm", 0, 0, FLAG, &o->warm, "Make the calls again with the caches that they leave",
          NULL },
        { "adversarial", 0, 0, FLAG, &o->adversarial,
          "Make the calls again with caches and predictors set against them", NULL },
        { "random-starts", 0, 0, TEXT, &o->random_starts,
          "Make the calls again from this many random cache states", "N" },
        { "seed", 0, 0, TEXT, &o->seed, "Of the search and the first random state; 1 by default",
          "N" },
        { "no-claims", 0, 0, FLAG, &o->no_claims, "Check only the bounds, which is much faster",
          NULL },
        { "search", 0, 0, FLAG, &o->search, "Look for the slowest and the fastest input", NULL },
        { "budget", 0, 0, TEXT, &o->budget,
          "Search for this many steps, of about an instruction each, as in 2e10", "N" },
        { "shard", 0, 0, TEXT, &o->shard, "Do only this part of the search, from 1/N to N/N",
          "I/N" },
        { "merge", 0, 0, FLAG, &o->merge, "Join the shards' witnesses, which follow the ELF",
          NULL },
        { "witness", 0, 0, TEXT, &o->witness, "Save the slowest run, for simulate --input",
          "FILE" },
        { "deadline", 0, 0, TEXT, &o->deadline,
          "Fail if the WCET is above this, as in 250us or 4000cycles", "TIME" },
        { "tighten", 0, 0, FLAG, &o->tighten, "Work harder on a bound that no run reaches", NULL },
        { "measured", 0, 0, LIST, &o->measured,
          "Compare with a table of cycles from a board; may be repeated", "FILE" },
        { "overhead", 0, 0, TEXT, &o->overhead, "The cycles that measuring adds to each of those",
          "N" },
        { "log", 0, 0, TEXT, &o->log, "Compare with a board's log of entries and exits", "FILE" },
        { "layout", 0, 0, TEXT, &o->layout, "Its records, as in function,time:2,down", "FIELDS" },
        { "hook-cost", 0, 0, TEXT, &o->hook_cost, "The ticks that its hooks take", "ENTRY,EXIT" },
        { "retire-log", 0, 0, TEXT, &o->retire_log,
          "Compare each instruction with a PC DELTA log from RTL", "FILE" },
        { "all", 0, 0, FLAG, &o->all, "Show every function, line, loop and block", NULL },
        CLI_RUN_OPTIONS(o->run),
        CLI_BOUND_OPTIONS(o->bounds),
        G_OPTION_ENTRY_NULL,
    };
    return cli_parse(job->cli, own);
}

static bool check_combination(ValidateJob *job)
{
    const ValidateArguments *o = &job->given;
    const char *surplus = job->cli->options.operands[1];
    const struct {
        const char *option;
        bool given, has_partner;
        const char *partner;
    } needs[] = {
        { "--budget", o->budget, o->search, "--search" },
        { "--shard", o->shard, o->search, "--search" },
        { "--shard", o->shard, o->witness, "--witness, which keeps its result for --merge" },
        { "--merge", o->merge, surplus, "the shards' witness files, after the ELF" },
        { "--overhead", o->overhead, *o->measured, "--measured" },
        { "--layout", o->layout, o->log, "--log" },
        { "--hook-cost", o->hook_cost, o->log, "--log" },
        { "--no-program-runs", o->no_program_runs,
          o->search || o->merge || *o->inputs || *o->measured || o->log || o->retire_log,
          "other runs, as from --search or --input" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(needs); i++)
        if (needs[i].given && !needs[i].has_partner)
            return cli_usage_error(job->cli, NULL, "%s needs %s", needs[i].option,
                                   needs[i].partner);
    if (surplus && !o->merge)
        return cli_usage_error(job->cli,
                               "give a file of calls with --input, or shards with --merge",
                               "unexpected argument '%s'", surplus);
    if (o->merge && o->search)
        return cli_usage_error(job->cli, "run each shard with --search, and then --merge by itself",
                               "--merge and --search do not go together");
    return true;
}

static bool read_search(ValidateJob *job)
{
    Cli *cli = job->cli;
    const ValidateArguments *o = &job->given;
    g_auto(GStrv) parts = g_strsplit(o->shard ? o->shard : "1/1", "/", -1);
    uint64_t budget = SEARCH_DEFAULT_BUDGET;
    uint32_t threads = 1;
    guint64 shard = 0;
    guint64 count = 0;
    if (!cli_parse_count(cli, "--budget", o->budget, INT64_MAX, &budget) ||
        !cli_parse_jobs(cli, o->bounds.jobs, &threads))
        return false;
    if (g_strv_length(parts) != 2 ||
        !g_ascii_string_to_unsigned(parts[1], 10, 1, MAX_SHARDS, &count, NULL) ||
        !g_ascii_string_to_unsigned(parts[0], 10, 1, count, &shard, NULL))
        return cli_usage_error(cli, "number the shards from 1, as in --shard 1/8 to --shard 8/8",
                               "--shard %s is no I/N with I from 1 to N", o->shard);
    job->search = (SearchOptions){ .seed = job->options.seed,
                                   .shard = (uint32_t)shard,
                                   .shard_count = (uint32_t)count,
                                   .budget = budget,
                                   .patient = o->budget != NULL,
                                   .threads = threads };
    return true;
}

bool validate_parse(ValidateJob *job)
{
    Cli *cli = job->cli;
    const ValidateArguments *given = &job->given;
    uint64_t max_calls = 0;
    uint64_t random_starts = 0;
    uint64_t seed = 1;
    if (!parse_words(job) || !check_combination(job) ||
        !cli_parse_count(cli, "--max-calls", given->max_calls, INT64_MAX, &max_calls) ||
        !cli_parse_count(cli, "--random-starts", given->random_starts, MAX_RANDOM_STARTS,
                         &random_starts) ||
        !cli_parse_count(cli, "--seed", given->seed, UINT32_MAX, &seed))
        return false;
    job->options = (ValidateOptions){
        .check_claims = !given->no_claims,
        .sp_given = given->bounds.sp != NULL,
        .max_calls = max_calls,
        .cold = given->cold,
        .warm = given->warm,
        .adversarial = given->adversarial,
        .random_starts = (uint32_t)random_starts,
        .seed = (uint32_t)seed,
    };
    return read_search(job);
}
