/* Arguments: the options that commands share, their parsing, and each command's --help. */
#include <string.h>

#include "base/near.h"
#include "cli/cli.h"
#include "report/text.h"

static const char *const format_names[REPORT_FORMAT_COUNT] = {
    [REPORT_TEXT] = "text",   [REPORT_JSON] = "json",         [REPORT_CSV] = "csv",
    [REPORT_DOT] = "dot",     [REPORT_XML] = "xml",           [REPORT_CALLGRIND] = "callgrind",
    [REPORT_GMON] = "gmon",   [REPORT_CHROME] = "chrome",     [REPORT_FOLDED] = "folded",
    [REPORT_LCOV] = "lcov",   [REPORT_HTML] = "html",         [REPORT_JUNIT] = "junit",
    [REPORT_SARIF] = "sarif", [REPORT_MARKDOWN] = "markdown",
};

typedef struct {
    const char *names[REPORT_FORMAT_COUNT];
    ReportFormat formats[REPORT_FORMAT_COUNT];
    size_t count;
} FormatChoices;

typedef struct {
    GArray *entries; /* GOptionEntry */
    const char *format;
    gboolean help;
} Parser;

bool cli_usage_error(Cli *cli, const char *remedy, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (!remedy)
        remedy = arena_printf(cli->arena, "see 'cyclebound %s%s--help'",
                              cli->command ? cli->command->name : "", cli->command ? " " : "");
    diag_add(cli->diag, DIAG_BAD_INPUT, (DiagPlace){ 0 }, remedy, "%s", cause);
    return false;
}

/* ---- The options of a command ---- */

static FormatChoices formats_of(const CliCommand *command)
{
    FormatChoices choices = { 0 };
    for (ReportFormat format = 0; format < REPORT_FORMAT_COUNT; format++) {
        if (command->formats & REPORT_BIT(format) || (!command->formats && format == REPORT_TEXT)) {
            choices.names[choices.count] = format_names[format];
            choices.formats[choices.count++] = format;
        }
    }
    return choices;
}

static void add_entries(Cli *cli, Parser *parser, const GOptionEntry *own)
{
    CliOptions *options = &cli->options;
    const bool sweeps = cli->command->shared & CLI_SWEEP;
    const struct {
        unsigned groups;
        GOptionEntry entry;
    } shared[] = {
        { CLI_TARGET,
          { "target", 't', 0, sweeps ? G_OPTION_ARG_FILENAME_ARRAY : G_OPTION_ARG_FILENAME,
            sweeps ? (gpointer)&options->targets : (gpointer)&options->target,
            "The core or chip: a name from 'cyclebound targets', or an XML file", "T" } },
        { CLI_TARGET,
          { "clock", 0, 0, G_OPTION_ARG_FILENAME, &options->clock, "Its clock, as in 168MHz",
            "RATE" } },
        { CLI_TARGET,
          { "set", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->settings,
            "Change one of its values, as in icache.size=8K; may be repeated", "KEY=VALUE" } },
        { CLI_SWEEP,
          { "sweep", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->sweeps,
            "Compare its values, as in dcache.size=1K..16K; this and --target may be repeated",
            "KEY=VALUES" } },
        { CLI_ENTRIES,
          { "entry", 'e', 0, G_OPTION_ARG_FILENAME_ARRAY, &options->entries,
            "A function: NAME, FILE:NAME or an address; or " CLI_ALL_HANDLERS "; may be repeated",
            "F" } },
        { CLI_ANNOTATIONS,
          { "annotations", 'a', 0, G_OPTION_ARG_FILENAME_ARRAY, &options->annotations,
            "Loop bounds and other facts; may be repeated", "FILE" } },
        { CLI_ANNOTATIONS,
          { "pragmas", 0, 0, G_OPTION_ARG_NONE, &options->pragmas,
            "Read loop bounds from the pragmas in the sources", NULL } },
        { CLI_ANNOTATIONS | CLI_SOURCES,
          { "source-dir", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->source_dirs,
            "Where the sources are, if they have moved; may be repeated", "DIR" } },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(shared); i++)
        if (cli->command->shared & shared[i].groups)
            g_array_append_val(parser->entries, shared[i].entry);
    for (; own && own->long_name; own++)
        g_array_append_val(parser->entries, *own);

    FormatChoices formats = formats_of(cli->command);
    const GOptionEntry last[] = {
        { "format", 0, 0, G_OPTION_ARG_FILENAME, &parser->format,
          cli_join_choices(cli->arena, formats.names, formats.count), "FORMAT" },
        { "output", 'o', 0, G_OPTION_ARG_FILENAME, &options->output,
          "Write there, not to standard output", "FILE" },
        { "help", 'h', 0, G_OPTION_ARG_NONE, &parser->help, "Show this help", NULL },
        { G_OPTION_REMAINING, 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_FILENAME_ARRAY,
          &options->operands, NULL, NULL },
    };
    g_array_append_vals(parser->entries, last, G_N_ELEMENTS(last));
}

static const GOptionEntry *entry_at(const Parser *parser, size_t index)
{
    return &g_array_index(parser->entries, GOptionEntry, index);
}

/* GOption's own help would exit, and write "?" for its ellipsis in the C locale. */
static void print_help(Cli *cli, const Parser *parser)
{
    const CliCommand *command = cli->command;
    printf("Usage: cyclebound %s %s\n%s.\n\nOptions:\n", command->name, command->usage,
           command->summary);
    for (size_t i = 0; i < parser->entries->len; i++) {
        const GOptionEntry *entry = entry_at(parser, i);
        if (entry->flags & G_OPTION_FLAG_HIDDEN)
            continue;
        const char *letter =
            entry->short_name ? arena_printf(cli->arena, "-%c,", entry->short_name) : "";
        const char *spelling = arena_printf(cli->arena, "%s %s", entry->long_name,
                                            entry->arg_description ? entry->arg_description : "");
        text_print_wrapped(stdout, arena_printf(cli->arena, "  %3s --%-22s ", letter, spelling),
                           entry->description);
    }
    g_auto(GStrv) lines = g_strsplit(command->example, "\n", -1);
    printf("\nExample:\n");
    for (size_t i = 0; lines[i]; i++)
        printf("  %s\n", lines[i]);
}

static const char *suggest_option(Cli *cli, const Parser *parser)
{
    size_t count = parser->entries->len - 1; /* The last one takes the operands. */
    const char **names = ARENA_NEW(cli->arena, const char *, count + 1);
    for (size_t i = 0; i < count; i++)
        names[i] = arena_printf(cli->arena, "--%s", entry_at(parser, i)->long_name);
    for (char **argument = cli->arguments; *argument; argument++) {
        g_autofree char *name = g_strndup(*argument, strcspn(*argument, "="));
        if (name[0] == '-' && strlen(name) > 2 && !g_strv_contains(names, name))
            return near_suggestion(cli->arena, name, names, count);
    }
    return NULL;
}

/* ---- Parsing ---- */

static void *value_of(const GOptionEntry *entry)
{
    return entry->arg == G_OPTION_ARG_STRING || entry->arg == G_OPTION_ARG_FILENAME
               ? *(void **)entry->arg_data
               : NULL;
}

/* Hands what GOption allocated to the arena, and turns missing lists into empty ones. */
static void adopt_value(Cli *cli, const GOptionEntry *entry, const void *default_value)
{
    if (entry->arg == G_OPTION_ARG_STRING_ARRAY || entry->arg == G_OPTION_ARG_FILENAME_ARRAY) {
        char ***list = entry->arg_data;
        *list =
            arena_adopt(cli->arena, *list ? *list : g_new0(char *, 1), (GDestroyNotify)g_strfreev);
    } else if (value_of(entry) != default_value) {
        arena_adopt(cli->arena, value_of(entry), g_free);
    }
}

static void note_files(Cli *cli, const GOptionEntry *entry)
{
    if ((g_strcmp0(entry->arg_description, "FILE") != 0 && entry->short_name != 't') ||
        g_strcmp0(entry->long_name, cli->command->updates) == 0)
        return;
    char *single[] = { value_of(entry), NULL };
    char **paths = entry->arg == G_OPTION_ARG_FILENAME_ARRAY ? *(char ***)entry->arg_data : single;
    for (; *paths; paths++) {
        const CliNamedFile file = { entry->long_name, *paths };
        g_array_append_val(cli->named_files, file);
    }
}

static bool parse_arguments(Cli *cli, const Parser *parser)
{
    const void **defaults = ARENA_NEW(cli->arena, const void *, parser->entries->len);
    for (size_t i = 0; i < parser->entries->len; i++)
        defaults[i] = value_of(entry_at(parser, i));

    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_help_enabled(context, FALSE);
    g_option_context_add_main_entries(context, entry_at(parser, 0), NULL);
    g_auto(GStrv) arguments = g_strdupv(cli->arguments);
    g_autoptr(GError) error = NULL;
    if (!g_option_context_parse_strv(context, &arguments, &error)) {
        error->message[0] = g_ascii_tolower(error->message[0]);
        bool unknown = g_error_matches(error, G_OPTION_ERROR, G_OPTION_ERROR_UNKNOWN_OPTION);
        return cli_usage_error(cli, unknown ? suggest_option(cli, parser) : NULL, "%s",
                               error->message);
    }
    cli->named_files = arena_array(cli->arena, sizeof(CliNamedFile));
    for (size_t i = 0; i < parser->entries->len; i++) {
        adopt_value(cli, entry_at(parser, i), defaults[i]);
        note_files(cli, entry_at(parser, i));
    }
    return true;
}

static bool check_operands(Cli *cli)
{
    const CliCommand *command = cli->command;
    char **operands = cli->options.operands;
    const char *usage =
        arena_printf(cli->arena, "usage: cyclebound %s %s", command->name, command->usage);
    cli->options.elf = operands[0];
    if (command->shared & CLI_ELF && !operands[0])
        return cli_usage_error(cli, usage, "no ELF file is named");
    const char *surplus = operands[command->shared & CLI_ELF ? 1 : 0];
    if (surplus && !(command->shared & CLI_OPERANDS))
        return cli_usage_error(cli, usage, "unexpected argument '%s'", surplus);
    return true;
}

bool cli_parse(Cli *cli, const GOptionEntry *own)
{
    g_autoptr(GArray) entries = g_array_new(TRUE, TRUE, sizeof(GOptionEntry));
    Parser parser = { .entries = entries };
    add_entries(cli, &parser, own);
    if (cli->inspect) {
        cli->inspect(cli, entry_at(&parser, 0));
        return false;
    }
    if (!parse_arguments(cli, &parser))
        return false;
    if (cli->options.targets)
        cli->options.target = cli->options.targets[0];
    if (parser.help) {
        print_help(cli, &parser);
        return false;
    }
    return cli_parse_format(cli, "--format", parser.format, &cli->options.format) &&
           check_operands(cli);
}

bool cli_parse_format(Cli *cli, const char *option, const char *text, ReportFormat *format)
{
    FormatChoices choices = formats_of(cli->command);
    size_t chosen = 0;
    const bool known = cli_parse_choice(cli, option, text, choices.names, choices.count, &chosen);
    *format = choices.formats[chosen];
    return known;
}
