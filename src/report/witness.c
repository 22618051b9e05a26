#include "report/witness.h"

#include <inttypes.h>
#include <stdlib.h>

#include "image/place.h"
#include "validate/arguments.h"
#include "validate/typed_value.h"

enum { SUMMARY_CHARACTERS = 120, OPEN_LEVELS = 4 };

typedef struct {
    Arena *arena;
    const Image *image;
    const Isa *isa;
    const Argument *arguments;
    size_t argument_count;
    json_t *call;
} Writer;

static void put(const Writer *writer, const char *section, const char *key, json_t *value)
{
    if (!json_object_get(writer->call, section))
        json_object_set_new(writer->call, section, json_object());
    json_object_set_new(json_object_get(writer->call, section), key, value);
}

static bool sets_all(const Patch *patch)
{
    bool all = true;
    for (uint32_t i = 0; patch->mask && i < patch->size; i++)
        all &= patch->mask[i] == UINT8_MAX;
    return all;
}

/* The name that leads back to exactly this variable, or NULL. */
static const char *variable_name(const Writer *writer, const Patch *patch, ImageData *data)
{
    const ImageGlobal *global = image_global_at(writer->image, patch->at);
    const char *names[] = {
        global ? global->name : NULL,
        global && global->function
            ? arena_printf(writer->arena, "%s:%s", global->function, global->name)
            : NULL,
        image_unique_name(writer->image, writer->arena, patch->at),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (names[i] && g_utf8_validate(names[i], -1, NULL) &&
            image_find_data(writer->image, names[i], (DiagPlace){ 0 }, NULL, data) &&
            data->address == patch->at && data->part.size == patch->size)
            return names[i];
    return NULL;
}

static const Patch *patch_of(const CallInput *input, ArgumentWord word)
{
    for (const Patch *it = input->patches; it < input->patches + input->patch_count; it++)
        if (it->kind == word.kind && it->at == word.at && it->size == 4)
            return it;
    return NULL;
}

/* Marks the patches that it stands for, if its value leads back to the same words. */
static void put_argument(const Writer *writer, const CallInput *input, const Argument *argument,
                         bool *written)
{
    const DataPart part = { .size = argument->type->size, .type = argument->type };
    uint8_t bytes[8];
    if (!argument->name || argument->word_count == 0 ||
        argument->word_count > (data_part_child_count(part) > 0 ? 1 : 2))
        return;
    for (size_t i = 0; i < argument->word_count; i++) {
        const Patch *patch = patch_of(input, argument->words[i]);
        if (!patch)
            return;
        memcpy(bytes + 4 * i, patch->bytes, 4);
    }
    const uint64_t narrow = bits_get(bytes, 0, 8 * part.size);
    const uint64_t extended =
        part.type->is_signed ? (uint64_t)bits_signed(narrow, 8 * part.size) : narrow;
    if ((uint32_t)extended != bits_get(bytes, 0, 32))
        return;
    put(writer, "arguments", argument->name, typed_value_json(writer->image, bytes, part));
    for (size_t i = 0; i < argument->word_count; i++)
        written[patch_of(input, argument->words[i]) - input->patches] = true;
}

static void put_reads(const Writer *writer, const Patch *patch)
{
    static const DataType untyped;
    static const char *const widths[] = { [1] = ":1", [2] = ":2", [4] = "" };
    ImageData data;
    const char *name =
        variable_name(writer, &(Patch){ .at = patch->at, .size = patch->read_bytes }, &data);
    if (!name || data_part_child_count(data.part) > 0) {
        name =
            arena_printf(writer->arena, "0x%08" PRIx32 "%s", patch->at, widths[patch->read_bytes]);
        data.part = (DataPart){ .size = patch->read_bytes, .type = &untyped };
    }
    json_t *values = json_array();
    for (uint32_t at = 0; at < patch->size; at += patch->read_bytes)
        json_array_append_new(values,
                              typed_value_json(writer->image, patch->bytes + at, data.part));
    put(writer, "reads", name, values);
}

static void put_patch(const Writer *writer, const Patch *patch)
{
    ImageData data;
    const char *name = patch->kind == PATCH_MEMORY ? variable_name(writer, patch, &data) : NULL;
    if (name) {
        put(writer, "globals", name, typed_value_json(writer->image, patch->bytes, data.part));
        return;
    }
    if (patch->kind == PATCH_READS) {
        put_reads(writer, patch);
        return;
    }
    if (patch->kind == PATCH_REGISTER) {
        put(writer, "registers", writer->isa->register_name((Reg)patch->at),
            json_address(bits_get(patch->bytes, 0, 32)));
        return;
    }
    json_t *bytes = json_array();
    for (uint32_t i = 0; i < patch->size; i++)
        json_array_append_new(bytes, json_integer(patch->bytes[i]));
    put(writer, "memory",
        patch->kind == PATCH_STACK ? arena_printf(writer->arena, "sp+%" PRIu32, patch->at)
                                   : arena_printf(writer->arena, "0x%08" PRIx32, patch->at),
        bytes);
}

json_t *witness_call_json(const Image *image, const Isa *isa, const CallInput *input)
{
    g_autoptr(Arena) arena = arena_new();
    const CallPlace *place = &input->place;
    Writer writer = { .arena = arena, .image = image, .isa = isa, .call = json_object() };
    writer.arguments = arguments_find(arena, image, isa, place->entry, &writer.argument_count);
    json_object_set_new(writer.call, "entry",
                        json_text(image_unique_name(image, arena, place->entry)));
    put(&writer, "start", "call", json_count(place->call));
    if (place->call == 0 && place->site != FLOW_NONE)
        put(&writer, "start", "site", json_text(image_unique_name(image, arena, place->site)));
    if (place->call == 0 && place->sp != FLOW_NONE)
        put(&writer, "start", "sp", json_address(place->sp));
    put(&writer, "start", "caches", json_text(start_kind_name(input->caches.kind)));
    if (input->caches.kind >= START_RANDOM)
        put(&writer, "start", "seed", json_count(input->caches.seed));
    bool *written = ARENA_NEW(arena, bool, input->patch_count);
    for (size_t i = 0; i < writer.argument_count; i++)
        put_argument(&writer, input, &writer.arguments[i], written);
    for (size_t i = 0; i < input->patch_count; i++) {
        g_assert(sets_all(&input->patches[i]));
        if (!written[i])
            put_patch(&writer, &input->patches[i]);
    }
    return writer.call;
}

const char *witness_summary(Arena *arena, const Image *image, const Isa *isa,
                            const CallInput *input)
{
    static const char *const sections[] = { "arguments", "registers", "reads", "globals",
                                            "memory" };
    json_t *call = witness_call_json(image, isa, input);
    g_autoptr(GString) text = g_string_new(NULL);
    /* Single values first, since a long array would hide them. */
    for (size_t pass = 0; pass < 2 * G_N_ELEMENTS(sections); pass++) {
        json_t *section = json_object_get(call, sections[pass % G_N_ELEMENTS(sections)]);
        for (void *it = json_object_iter(section); it; it = json_object_iter_next(section, it)) {
            const json_t *value = json_object_iter_value(it);
            if (json_is_array(value) != (pass >= G_N_ELEMENTS(sections)))
                continue;
            char *dumped = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(9));
            g_string_append_printf(
                text, "%s%s %s %s", text->len ? ", " : "", json_object_iter_key(it),
                section == json_object_get(call, "reads") ? "reads" : "=", dumped);
            free(dumped);
        }
    }
    json_decref(call);
    if (text->len == 0)
        return NULL;
    return arena_printf(arena, "%.*s%s", SUMMARY_CHARACTERS, text->str,
                        text->len > SUMMARY_CHARACTERS ? "..." : "");
}

/* With a line for each variable, where Jansson would give one to each element. */
static void write_level(FILE *out, json_t *value, int level)
{
    const bool is_object = json_is_object(value);
    const size_t count = is_object ? json_object_size(value) : json_array_size(value);
    if (level == OPEN_LEVELS || count == 0) {
        json_dumpf(value, out, JSON_ENCODE_ANY);
        return;
    }
    void *member = json_object_iter(value);
    for (size_t i = 0; i < count; i++, member = json_object_iter_next(value, member)) {
        fprintf(out, "%c\n%*s", i > 0 ? ',' : "[{"[is_object], 2 * level + 2, "");
        if (is_object) {
            json_t *key = json_string(json_object_iter_key(member));
            json_dumpf(key, out, JSON_ENCODE_ANY);
            json_decref(key);
            fputs(": ", out);
        }
        write_level(out, is_object ? json_object_iter_value(member) : json_array_get(value, i),
                    level + 1);
    }
    fprintf(out, "\n%*s%c", 2 * level, "", "]}"[is_object]);
}

static void add_call(json_t *calls, const SimConfig *config, const ValidatedEntry *entry,
                     const char *role, RunLabel label, uint64_t cycles)
{
    const CallInput input = run_label_input(label, entry->address);
    json_t *call = json_pack("{ss}", "role", role);
    if (cycles > 0)
        json_object_set_new(call, "cycles", json_count(cycles));
    json_object_update_new(call, witness_call_json(config->image, config->isa, &input));
    json_array_append_new(calls, call);
}

static bool shows_earlier_violation(const ValidatedEntry *entry, const Violation *violation)
{
    for (const Violation *it = entry->violations; it < violation; it++)
        if (it->first.input == violation->first.input && it->first.call == violation->first.call)
            return true;
    return false;
}

void witness_write(FILE *out, const SimConfig *config, const ValidatedEntry *entries, size_t count,
                   FiledShard shard)
{
    g_autoptr(Arena) arena = arena_new();
    const Target *target = core_target(config->core);
    json_t *root = json_pack("{sisssoss}", "format", INPUT_FILE_VERSION, "elf_sha256",
                             input_file_program_digest(arena, config->image), "target",
                             json_text(target->name), "target_sha256",
                             input_file_target_digest(arena, target));
    if (shard.count > 0)
        json_object_set_new(root, "search",
                            json_pack("{sososososo}", "shard", json_count(shard.index), "shards",
                                      json_count(shard.count), "seed", json_count(shard.seed),
                                      "runs", json_count(shard.runs), "work",
                                      json_count(shard.work)));
    json_t *calls = json_array();
    for (const ValidatedEntry *entry = entries; entry < entries + count; entry++) {
        if (entry->observed.runs > 0) {
            add_call(calls, config, entry, "slowest", entry->slowest, entry->observed.max);
            add_call(calls, config, entry, "fastest", entry->fastest, entry->observed.min);
        }
        for (size_t i = 0; i < entry->violation_count; i++)
            if (!shows_earlier_violation(entry, &entry->violations[i]))
                add_call(calls, config, entry, "violation", entry->violations[i].first, 0);
    }
    json_object_set_new(root, "calls", calls);
    write_level(out, root, 0);
    fputc('\n', out);
    json_decref(root);
}
