#include "cli/load.h"

#include "annot/load.h"
#include "image/place.h"
#include "isa/catalog.h"

const Target *cli_load_target(Cli *cli)
{
    const CliOptions *options = &cli->options;
    if (!options->target) {
        g_autofree char *names = g_strjoinv(", ", (char **)target_builtin_names(cli->arena));
        cli_usage_error(
            cli, arena_printf(cli->arena, "add --target with an XML file or one of: %s", names),
            "no target is named");
        return NULL;
    }
    TargetRequest request = {
        .name = options->target,
        .clock = options->clock,
        .settings = (const char *const *)options->settings,
    };
    return target_load(cli->arena, &request, cli->diag);
}

bool cli_load_program(Cli *cli, CliProgram *program)
{
    *program = (CliProgram){ .image = image_load(cli->arena, cli->options.elf, cli->diag) };
    if (program->image)
        program->target = cli_load_target(cli);
    if (program->target)
        program->isa = isa_select(cli->arena, program->target->isa, program->target->name,
                                  program->image, cli->diag);
    return program->isa != NULL;
}

const Annotations *cli_load_annotations(Cli *cli, const CliProgram *program)
{
    const CliOptions *options = &cli->options;
    AnnotRequest request = {
        .files = (const char *const *)options->annotations,
        .source_dirs = options->source_dirs[0] ? (const char *const *)options->source_dirs : NULL,
        .pragmas = options->pragmas,
        .clock_hz = program->target ? program->target->clock_hz : 0,
    };
    return annot_load(cli->arena, program->image, &request, cli->diag);
}

static void add_entry(Cli *cli, const Image *image, GArray *entries, uint32_t address)
{
    for (guint i = 0; i < entries->len; i++)
        if (g_array_index(entries, CliEntry, i).address == address)
            return;
    CliEntry entry = { image_unique_name(image, cli->arena, address), address };
    g_array_append_val(entries, entry);
}

const CliEntry *cli_find_entries(Cli *cli, const CliProgram *program, size_t *count)
{
    const Image *image = program->image;
    bool found_all = *cli->options.entries ||
                     cli_usage_error(cli, "name the function with --entry, as in --entry main",
                                     "no entry is named");
    GArray *entries = g_array_new(FALSE, FALSE, sizeof(CliEntry));
    for (char **text = cli->options.entries; *text; text++) {
        ImagePlace place;
        if (image_find_code(image, *text, (DiagPlace){ cli->options.elf, 0 }, cli->diag, &place))
            add_entry(cli, image, entries, place.address);
        else
            found_all = false;
    }
    const CliEntry *result = arena_take_array(cli->arena, entries, count);
    return found_all ? result : NULL;
}
