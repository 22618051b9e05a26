#include "support/snippet.h"

#include <glib/gstdio.h>

#include "support/test.h"
#include "support/tool.h"

#define PLATFORM "benchmarks/platform"

typedef struct {
    const char *gcc, *clang, *start, *link_flags;
} Machine;

static const Machine rv32 = {
    "riscv64-unknown-elf-gcc --specs=picolibc.specs -march=rv32im -mabi=ilp32",
    "clang --target=riscv32-unknown-elf -march=rv32im -mabi=ilp32 "
    "-isystem /usr/lib/picolibc/riscv64-unknown-elf/include",
    PLATFORM "/start-rv32.S",
    "",
};

static const Machine arm = {
    "arm-none-eabi-gcc -mthumb -mcpu=cortex-m3",
    "clang --target=thumb-none-eabi -mcpu=cortex-m3 -fshort-enums -isystem /usr/include/newlib",
    PLATFORM "/start-arm.S",
    "-Wl,--defsym=__rom=0 -Wl,-z,noexecstack",
};

static const char default_main[] = "void task(void) __attribute__((weak));\n"
                                   "__attribute__((weak)) int main(void)\n"
                                   "{\n    if (task)\n        task();\n    return 0;\n}\n";

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

static const char *write_file(Arena *arena, const char *folder, const char *name, const char *text)
{
    const char *path = arena_printf(arena, "%s/%s", folder, name);
    g_autofree char *parent = g_path_get_dirname(path);
    assert_int_equal(g_mkdir_with_parents(parent, 0755), 0);
    assert_true(g_file_set_contents(path, text, -1, NULL));
    return path;
}

static bool has_built(const Snippet *snippet, ToolRun run)
{
    if (snippet->may_crash_compiler && strstr(run.err, "internal compiler error"))
        return false;
    if (run.status != 0)
        fail_msg("the snippet does not build:\n%s", run.err);
    return true;
}

/* The flags that choose GCC's libraries, out of those given to clang. */
static const char *machine_flags(Arena *arena, const char *flags)
{
    const char *kept = "";
    g_auto(GStrv) words = g_strsplit(flags, " ", -1);
    for (char **word = words; *word; word++)
        if (g_regex_match_simple("^-m(arch|abi|cpu|fpu|float-abi)=", *word, 0, 0))
            kept = arena_printf(arena, "%s %s", kept, *word);
    return kept;
}

static const char *folder_of(Arena *arena, const Snippet *snippet)
{
    const char *all = arena_printf(
        arena, "%s|%s|%d|%s|%s|%s|%s|%s|%d", snippet->name, snippet->source, snippet->toolchain,
        or_empty(snippet->flags), or_empty(snippet->second_name), or_empty(snippet->second_source),
        or_empty(snippet->link_flags), or_empty(snippet->linker_script), snippet->bare);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA1, all, -1);
    return arena_printf(arena, BUILD_DIR "/snippets/%.16s", digest);
}

/* Test programs run side by side and may build the same snippet, so each works in a folder of its
 * own and renames the result into place. */
static bool build(Arena *arena, const Snippet *snippet, const char *folder, const char *elf)
{
    bool clang = toolchain_is_clang(snippet->toolchain);
    const Machine *machine = snippet->toolchain <= RV32_CLANG ? &rv32 : &arm;
    const char *flags = or_empty(snippet->flags);
    const char *names[] = { snippet->name, snippet->second_name };
    const char *sources[] = { snippet->source, snippet->second_source };
    const char *inputs = "";
    if (!snippet->bare)
        inputs = arena_printf(arena, "%s %s", machine->start,
                              write_file(arena, folder, "default_main.c", default_main));
    for (size_t i = 0; i < G_N_ELEMENTS(names) && names[i]; i++) {
        const char *object = scratch_path(arena, "snippet.o");
        if (!has_built(snippet,
                       run_command(arena, "%s -g -O2 -I" PLATFORM " %s -c '%s' -o %s",
                                   clang ? machine->clang : machine->gcc, flags,
                                   write_file(arena, folder, names[i], sources[i]), object)))
            return false;
        inputs = arena_printf(arena, "%s %s", inputs, object);
    }
    const char *script = snippet->linker_script
                             ? write_file(arena, folder, "link.ld", snippet->linker_script)
                             : PLATFORM "/link.ld";
    const char *linked = scratch_path(arena, "snippet.elf");
    if (!has_built(snippet,
                   run_command(
                       arena,
                       "%s -g -O2 %s -nostartfiles -Wl,--no-gc-sections %s -T %s %s %s -o %s",
                       machine->gcc, clang ? machine_flags(arena, flags) : flags,
                       machine->link_flags, script, inputs, or_empty(snippet->link_flags), linked)))
        return false;
    assert_int_equal(g_rename(linked, elf), 0);
    return true;
}

const char *snippet_build(Arena *arena, Snippet snippet)
{
    const char *folder = folder_of(arena, &snippet);
    const char *elf = arena_printf(arena, "%s/snippet.elf", folder);
    return g_file_test(elf, G_FILE_TEST_EXISTS) || build(arena, &snippet, folder, elf) ? elf : NULL;
}

const Image *snippet_load(Arena *arena, Snippet snippet)
{
    return test_load_image(arena, snippet_build(arena, snippet));
}

void snippet_discard(const char *elf)
{
    g_autofree char *folder = g_path_get_dirname(elf);
    remove_tree(folder);
}

const Image *test_load_image(Arena *arena, const char *path)
{
    Diag *diag = diag_new(arena);
    const Image *image = image_load(arena, path, diag);
    if (diag_count(diag) > 0)
        fail_msg("%s: %s", path, diag_at(diag, 0)->cause);
    return image;
}

uint32_t test_symbol(const Image *image, const char *name)
{
    const ImageSymbol *symbol = image_symbol_named(image, name);
    if (!symbol)
        fail_msg("%s has no symbol '%s'", image_info(image)->path, name);
    return symbol ? symbol->address : 0;
}
