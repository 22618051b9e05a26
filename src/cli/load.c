#include "cli/load.h"

#include "annot/load.h"
#include "cfg/cfg.h"
#include "estimate/placement.h"
#include "image/extend.h"
#include "image/place.h"
#include "isa/catalog.h"
#include "isa/thumb/vectors.h"
#include "target/device_map.h"

TargetRequest cli_target_request(const Cli *cli)
{
    return (TargetRequest){ cli->options.target, cli->options.clock,
                            (const char *const *)cli->options.settings,
                            cli->options.target_places };
}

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
    const TargetRequest request = cli_target_request(cli);
    return target_load(cli->arena, &request, cli->diag);
}

static const Image *name_registers(Cli *cli, const Image *image, const char *path)
{
    g_autoptr(Arena) scratch = arena_new();
    const DeviceMap *map = device_map_load(scratch, path, cli->diag);
    if (!map)
        return NULL;
    ImageSymbol *labels = ARENA_NEW(scratch, ImageSymbol, map->registers->len);
    for (guint i = 0; i < map->registers->len; i++) {
        const DeviceRegister *word = &g_array_index(map->registers, DeviceRegister, i);
        labels[i] = (ImageSymbol){ arena_printf(cli->arena, "%s.%s", word->peripheral, word->name),
                                   .address = word->address, .size = sizeof(uint32_t) };
    }
    return image_add_labels(cli->arena, image, labels, map->registers->len);
}

/* With what the target says that the chip holds besides. */
static const Image *complete_image(Cli *cli, const Image *image, const Target *target)
{
    for (size_t i = 0; image && i < target->image_count; i++)
        image = image_add_file(cli->arena, image, target->images[i].path, target->images[i].address,
                               cli->diag);
    return image && target->svd ? name_registers(cli, image, target->svd) : image;
}

bool cli_load_program(Cli *cli, CliProgram *program)
{
    *program = (CliProgram){ .image = image_load(cli->arena, cli->options.elf, cli->diag) };
    if (program->image)
        program->target = cli_load_target(cli);
    if (!program->target)
        return false;
    program->image = complete_image(cli, program->image, program->target);
    if (program->image)
        program->isa = isa_select(cli->arena, program->target->isa, program->target->name,
                                  program->image, cli->diag);
    return program->isa != NULL;
}

bool cli_load_files(Cli *cli, const char *const *paths, CliProgram *program)
{
    cli->options.elf = paths[0];
    if (!paths[1] && !link_is_input(paths[0]))
        return cli_load_program(cli, program);
    *program = (CliProgram){ .target = cli_load_target(cli), .from_objects = true };
    if (!program->target)
        return false;
    program->image = link_objects(cli->arena, paths, placement_assumed(program->target), cli->diag);
    if (program->image)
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
        .target = program->target,
    };
    return annot_load(cli->arena, program->image, &request, cli->diag);
}

typedef struct {
    Cli *cli;
    const Image *image;
    const Isa *isa;
    const VectorHandler *handlers;
    size_t handler_count;
    GArray *entries;
} EntryFinder;

static void add_entry(const EntryFinder *finder, uint32_t address)
{
    for (guint i = 0; i < finder->entries->len; i++)
        if (g_array_index(finder->entries, CliEntry, i).address == address)
            return;
    CliEntry entry = { image_unique_name(finder->image, finder->cli->arena, address), address,
                       NULL };
    for (size_t i = 0; i < finder->handler_count; i++)
        if (finder->handlers[i].address == address)
            entry.exception = finder->handlers[i].name;
    g_array_append_val(finder->entries, entry);
}

/* Nearly every vector table has handlers that only spin, and nobody wants a bound for those. */
static bool add_handlers(const EntryFinder *finder, DiagPlace elf)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GString) endless = g_string_new(NULL);
    Cfg *cfg = cfg_new(arena, finder->image, finder->isa);
    size_t added = 0;
    for (size_t i = 0; i < finder->handler_count; i++) {
        const uint32_t address = finder->handlers[i].address;
        if (cfg_function(cfg, address)->blocks[0].can_return) {
            add_entry(finder, address);
            added++;
        } else {
            g_string_append_printf(endless, "%s%s", endless->len ? ", " : "",
                                   image_unique_name(finder->image, arena, address));
        }
    }
    if (endless->len > 0)
        diag_add(finder->cli->diag, DIAG_NOTE, elf, NULL,
                 "handlers that never return are left out: %s", endless->str);
    if (added == 0)
        diag_add(finder->cli->diag, DIAG_BAD_INPUT, elf, "name each handler with --entry",
                 "the program has no Cortex-M vector table with a handler that returns");
    return added > 0;
}

static bool find_entry(const EntryFinder *finder, const char *text)
{
    Diag *diag = finder->cli->diag;
    DiagPlace elf = { finder->cli->options.elf, 0 };
    if (strcmp(text, CLI_ALL_HANDLERS) == 0)
        return add_handlers(finder, elf);
    ImagePlace place;
    if (!image_find_code(finder->image, text, elf, diag, &place))
        return false;
    add_entry(finder, place.address);
    return true;
}

const CliEntry *cli_find_entries(Cli *cli, const CliProgram *program, size_t *count)
{
    EntryFinder finder = {
        .cli = cli,
        .image = program->image,
        .isa = program->isa,
        .entries = g_array_new(FALSE, FALSE, sizeof(CliEntry)),
    };
    finder.handlers = vectors_handlers(cli->arena, finder.image, &finder.handler_count);
    bool found_all = *cli->options.entries ||
                     cli_usage_error(cli, "name the function with --entry, as in --entry main",
                                     "no entry is named");
    for (char **text = cli->options.entries; *text; text++)
        found_all &= find_entry(&finder, *text);
    const CliEntry *entries = arena_take_array(cli->arena, finder.entries, count);
    return found_all ? entries : NULL;
}
