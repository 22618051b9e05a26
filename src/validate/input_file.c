#include "validate/input_file.h"

#include <inttypes.h>

#include "base/file.h"
#include "base/near.h"
#include "image/place.h"
#include "validate/arguments.h"
#include "validate/stage.h"
#include "validate/typed_value.h"

enum { MAX_FILE_BYTES = 64 << 20 };

#define CALL_KEYS                                                                                  \
    "entry", "start", "globals", "arguments", "registers", "memory", "reads", "cycles", "role",    \
        "comment"

static const DataType no_type;
static const DataType word_type = { .kind = TYPE_UNKNOWN, .size = 4 };
static const DataPart word_part = { .size = 4, .type = &word_type };

typedef struct {
    ValueReader values;
    const char *prefix; /* of paths: "calls[2]." */
    CallInput input;
} Reader;

const char *input_file_program_digest(Arena *arena, const Image *image)
{
    const ImageInfo *info = image_info(image);
    return arena_adopt(
        arena, g_compute_checksum_for_data(G_CHECKSUM_SHA256, info->file_bytes, info->file_size),
        g_free);
}

const char *input_file_target_digest(Arena *arena, const Target *target)
{
    return arena_adopt(arena, g_compute_checksum_for_string(G_CHECKSUM_SHA256, target->xml, -1),
                       g_free);
}

static const char *path_of(const Reader *reader, const char *section, const char *key)
{
    return arena_printf(reader->values.arena, "%s%s%s%s", reader->prefix, section,
                        *section && *key ? "." : "", key);
}

/* `object` may be NULL. With no `keys`, any will do. */
static bool check_object(const Reader *reader, const char *section, json_t *object,
                         const char *const *keys)
{
    if (object && !json_is_object(object))
        return typed_value_refuse(&reader->values, path_of(reader, section, ""),
                                  "write {\"name\": value, ...}", "this is no JSON object");
    for (void *it = keys ? json_object_iter(object) : NULL; it;
         it = json_object_iter_next(object, it)) {
        const char *key = json_object_iter_key(it);
        if (!g_strv_contains(keys, key))
            return typed_value_refuse(&reader->values, path_of(reader, section, key),
                                      near_or_all(reader->values.arena, key, "the keys are", keys),
                                      "there is no such key");
    }
    return true;
}

/* Each of these leaves its result alone if the key is absent. */
static bool read_count(const Reader *reader, const char *section, json_t *object, const char *key,
                       uint64_t max, uint64_t *count)
{
    const json_t *value = json_object_get(object, key);
    const json_int_t number = json_is_integer(value) ? json_integer_value(value) : -1;
    if (value && (number < 0 || (uint64_t)number > max))
        return typed_value_refuse(&reader->values, path_of(reader, section, key),
                                  "write it without quotes or a decimal point",
                                  "it takes a whole number from 0 to %" PRIu64, max);
    *count = value ? (uint64_t)number : *count;
    return true;
}

static bool read_place(const Reader *reader, const char *section, json_t *object, const char *key,
                       uint32_t *address)
{
    const ValueReader *values = &reader->values;
    const json_t *value = json_object_get(object, key);
    ImagePlace place = { .address = *address };
    if (value && !json_is_string(value))
        return typed_value_refuse(values, path_of(reader, section, key), "put it in quotes",
                                  "it takes a symbol or an address");
    if (value && !(strcmp(key, "sp") == 0 ? image_find_place : image_find_code)(
                     values->image, json_string_value(value), (DiagPlace){ values->file, 0 },
                     values->diag, &place))
        return false;
    *address = place.address;
    return true;
}

static bool read_caches(Reader *reader, const json_t *value)
{
    const char *names[START_KIND_COUNT + 1] = { 0 };
    const char *text = json_is_string(value) ? json_string_value(value) : "";
    for (StartKind kind = 0; kind < START_KIND_COUNT; kind++) {
        names[kind] = start_kind_name(kind);
        if (g_ascii_strcasecmp(names[kind], text) == 0) {
            reader->input.caches.kind = kind;
            return true;
        }
    }
    return typed_value_refuse(&reader->values, path_of(reader, "start", "caches"),
                              near_or_all(reader->values.arena, text, "it may be", names),
                              "there is no such start");
}

static bool read_start(Reader *reader, json_t *call)
{
    static const char *const keys[] = { "call", "site", "sp", "caches", "seed", NULL };
    CallInput *input = &reader->input;
    json_t *start = json_object_get(call, "start");
    const json_t *caches = json_object_get(start, "caches");
    uint64_t seed = input->caches.seed;
    if (!read_place(reader, "", call, "entry", &input->place.entry) ||
        !check_object(reader, "start", start, keys) ||
        !read_count(reader, "start", start, "call", INT64_MAX, &input->place.call) ||
        !read_count(reader, "start", start, "seed", UINT32_MAX, &seed) ||
        !read_place(reader, "start", start, "site", &input->place.site) ||
        !read_place(reader, "start", start, "sp", &input->place.sp) ||
        (caches && !read_caches(reader, caches)))
        return false;
    input->caches.seed = (uint32_t)seed;
    if (input->place.call && (input->place.site != FLOW_NONE || input->place.sp != FLOW_NONE))
        return typed_value_refuse(&reader->values, path_of(reader, "start", ""),
                                  "leave out site and sp, or start from call 0",
                                  "a call that the program makes has its own site and sp");
    return true;
}

/* ---- Values ---- */

static bool add_patch(Reader *reader, const char *path, json_t *value, DataPart part, Patch patch)
{
    if (!typed_value_read(&reader->values, path, value, part, &patch))
        return false;
    g_array_append_val(reader->values.patches, patch);
    return true;
}

static bool read_global(Reader *reader, const char *path, const char *name, json_t *value)
{
    const ValueReader *values = &reader->values;
    ImageData data;
    return image_find_data(values->image, name, (DiagPlace){ values->file, 0 }, values->diag,
                           &data) &&
           add_patch(reader, path, value, data.part, (Patch){ .at = data.address });
}

static bool add_argument(Reader *reader, const char *path, const Argument *argument, json_t *value)
{
    const DataType *type = argument->type;
    Patch whole = { 0 };
    if (argument->word_count == 0)
        return typed_value_refuse(&reader->values, path, "set it through registers and memory",
                                  "it is passed by reference, or was optimised away");
    if (!typed_value_read(&reader->values, path, value,
                          (DataPart){ .size = type->size, .type = type }, &whole))
        return false;
    const bool negative = type->is_signed && whole.bytes[type->size - 1] >> 7;
    for (uint32_t word = 0; word < argument->word_count; word++) {
        uint8_t *bytes = ARENA_NEW(reader->values.arena, uint8_t, 8);
        for (uint32_t i = 0, from = 4 * word; i < 4; i++, from++) {
            bytes[i] = from < type->size ? whole.bytes[from] : (uint8_t)-negative;
            bytes[4 + i] = from < type->size ? whole.mask[from] : UINT8_MAX;
        }
        const Patch patch = { argument->words[word].kind, argument->words[word].at, 4, bytes,
                              .mask = bytes + 4 };
        g_array_append_val(reader->values.patches, patch);
    }
    return true;
}

static bool read_argument(Reader *reader, const char *path, const char *name, json_t *value)
{
    const ValueReader *values = &reader->values;
    size_t count = 0;
    const Argument *arguments = arguments_find(values->arena, values->image, values->isa,
                                               reader->input.place.entry, &count);
    const char **names = ARENA_NEW(values->arena, const char *, count + 1);
    for (size_t i = 0; i < count; i++) {
        names[i] = arguments[i].name ? arguments[i].name : "";
        if (strcmp(names[i], name) == 0)
            return add_argument(reader, path, &arguments[i], value);
    }
    return typed_value_refuse(
        values, path,
        count ? near_or_all(values->arena, name, "its arguments are", names)
              : "DWARF gives it none; compile it with -g, or set \"registers\"",
        "%s has no such argument",
        image_address_name(values->image, values->arena, reader->input.place.entry));
}

static bool read_register(Reader *reader, const char *path, const char *name, json_t *value)
{
    const Isa *isa = reader->values.isa;
    g_autofree char *lower = g_ascii_strdown(name, -1);
    Reg reg = 0;
    if (!isa->find_register(lower, &reg) || reg >= REG_ARCH_COUNT || reg == isa->abi.sp ||
        reg == isa->abi.link)
        return typed_value_refuse(&reader->values, path,
                                  "sp and the return address follow from start.sp and start.site",
                                  "this is no register that can be set");
    return add_patch(reader, path, value, word_part, (Patch){ .kind = PATCH_REGISTER, .at = reg });
}

static bool read_memory(Reader *reader, const char *path, const char *name, json_t *value)
{
    const ValueReader *values = &reader->values;
    const bool on_stack = g_str_has_prefix(name, "sp+");
    ImagePlace place;
    if (!image_find_place(values->image, on_stack ? name + 3 : name, (DiagPlace){ values->file, 0 },
                          values->diag, &place))
        return false;
    static const DataType bytes_type = { .kind = TYPE_ARRAY, .element = &no_type };
    const DataPart bytes = { .size = (uint32_t)json_array_size(value), .type = &bytes_type };
    return add_patch(reader, path, value, json_is_array(value) ? bytes : word_part,
                     (Patch){ .kind = on_stack ? PATCH_STACK : PATCH_MEMORY, .at = place.address });
}

/* A variable has its type; an address is a word, or has ":1" or ":2" after it. */
static bool find_read_place(const Reader *reader, const char *name, ImageData *data)
{
    const ValueReader *values = &reader->values;
    const DiagPlace where = { values->file, 0 };
    if (!g_ascii_isdigit(*name))
        return image_find_data(values->image, name, where, values->diag, data);
    const size_t length = strlen(name);
    const bool narrow = g_str_has_suffix(name, ":1") || g_str_has_suffix(name, ":2");
    g_autofree char *address = g_strndup(name, narrow ? length - 2 : length);
    ImagePlace place;
    if (!image_find_place(values->image, address, where, values->diag, &place))
        return false;
    data->address = place.address;
    data->part =
        (DataPart){ .size = narrow ? (uint32_t)(name[length - 1] - '0') : 4, .type = &word_type };
    return true;
}

static bool read_reads(Reader *reader, const char *path, const char *name, json_t *value)
{
    const ValueReader *values = &reader->values;
    ImageData data;
    if (!find_read_place(reader, name, &data))
        return false;
    const uint32_t bytes = data.part.size;
    if (data.part.bit_size || data_part_child_count(data.part) > 0 || bytes == 0 || bytes > 4 ||
        data.address % bytes != 0)
        return typed_value_refuse(values, path, "name a member or an element, or give an address",
                                  "this is no aligned number of 1, 2 or 4 bytes");
    if (json_array_size(value) == 0)
        return typed_value_refuse(values, path, "write [0, 0, 1]",
                                  "it takes a list, with a value for each read");
    DataType element = *data.part.type;
    element.size = bytes;
    const DataType list = { .kind = TYPE_ARRAY, .element = &element };
    Patch patch = { .kind = PATCH_READS, .at = data.address, .read_bytes = bytes };
    if (!typed_value_read(
            &reader->values, path, value,
            (DataPart){ .size = (uint32_t)json_array_size(value) * bytes, .type = &list }, &patch))
        return false;
    patch.mask = NULL;
    g_array_append_val(values->patches, patch);
    return true;
}

static bool read_values(Reader *reader, json_t *call)
{
    static const struct {
        const char *name;
        bool (*read)(Reader *, const char *, const char *, json_t *);
    } sections[] = { { "memory", read_memory },
                     { "globals", read_global },
                     { "registers", read_register },
                     { "arguments", read_argument },
                     { "reads", read_reads } };
    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++) {
        json_t *section = json_object_get(call, sections[i].name);
        if (!check_object(reader, sections[i].name, section, NULL))
            return false;
        for (void *it = json_object_iter(section); it; it = json_object_iter_next(section, it)) {
            const char *key = json_object_iter_key(it);
            if (!sections[i].read(reader, path_of(reader, sections[i].name, key), key,
                                  json_object_iter_value(it)))
                return false;
        }
    }
    return true;
}

/* ---- The file ---- */

/* What `root` says holds for each of its calls, unless `own` says otherwise. */
static bool read_call(Reader reader, json_t *root, json_t *own, const char *prefix, FiledCall *call)
{
    static const char *const keys[] = { CALL_KEYS, NULL };
    reader.values.patches = arena_array(reader.values.arena, sizeof(Patch));
    if (!read_start(&reader, root))
        return false;
    reader.prefix = prefix;
    if (!check_object(&reader, "", own, keys) || !read_start(&reader, own) ||
        !read_count(&reader, "", own ? own : root, "cycles", INT64_MAX, &call->cycles))
        return false;
    if (reader.input.place.entry == FLOW_NONE)
        return typed_value_refuse(&reader.values, path_of(&reader, "entry", ""),
                                  "name the function there, as in \"entry\": \"task\"",
                                  "the file does not say what to call");
    reader.prefix = "";
    if (!read_values(&reader, root))
        return false;
    reader.prefix = prefix;
    if (!read_values(&reader, own))
        return false;
    call->input = reader.input;
    call->input.patches = (const Patch *)(void *)reader.values.patches->data;
    call->input.patch_count = reader.values.patches->len;
    if (call->input.place.call == 0 && call->input.caches.kind == START_PROGRAM)
        call->input.caches.kind = START_COLD;
    return true;
}

static bool read_shard(const Reader *reader, json_t *search, FiledShard *shard)
{
    static const char *const keys[] = { "shard", "shards", "seed", "runs", "work", NULL };
    uint64_t counts[G_N_ELEMENTS(keys)] = { 0 };
    bool good = check_object(reader, "search", search, keys);
    for (size_t i = 0; good && keys[i]; i++)
        good = read_count(reader, "search", search, keys[i], i < 3 ? UINT32_MAX : INT64_MAX,
                          &counts[i]);
    *shard = (FiledShard){ (uint32_t)counts[0], (uint32_t)counts[1], (uint32_t)counts[2], counts[3],
                           counts[4] };
    return good;
}

static void drop_json(gpointer root)
{
    json_decref(root);
}

static json_t *parse(Arena *arena, const char *path, Diag *diag)
{
    const char *text = file_read_text(arena, path, MAX_FILE_BYTES, diag);
    if (!text)
        return NULL;
    json_error_t error;
    json_t *root = json_loads(text, JSON_REJECT_DUPLICATES, &error);
    if (!root)
        diag_add(diag, DIAG_BAD_INPUT, (DiagPlace){ path, (uint32_t)MAX(error.line, 0) },
                 "an input file is JSON, as in {\"format\": 1, \"globals\": {\"count\": 5}}", "%s",
                 error.text);
    return root ? arena_adopt(arena, root, drop_json) : NULL;
}

static bool differs(json_t *root, const char *key, const char *digest)
{
    const char *stated = json_string_value(json_object_get(root, key));
    return stated && g_ascii_strcasecmp(stated, digest) != 0;
}

static bool check_root(const Reader *reader, json_t *root)
{
    static const char *const keys[] = { "format",        "calls",  "elf_sha256", "target",
                                        "target_sha256", "search", CALL_KEYS,    NULL };
    const json_t *calls = json_object_get(root, "calls");
    const json_int_t version = json_integer_value(json_object_get(root, "format"));
    if (json_is_object(root) && version != INPUT_FILE_VERSION)
        return typed_value_refuse(&reader->values, "format",
                                  version > INPUT_FILE_VERSION ? "use a newer cyclebound"
                                                               : "begin it with {\"format\": 1,",
                                  "this is no input file of version %d", INPUT_FILE_VERSION);
    const bool may_be_empty = json_is_array(calls) && json_object_get(root, "search");
    if (calls && json_array_size(calls) == 0 && !may_be_empty)
        return typed_value_refuse(&reader->values, "calls", "write [{...}, {...}]",
                                  "it takes a list of one call or more");
    return check_object(reader, "", root, keys);
}

const InputFile *input_file_read(Arena *arena, const char *path, const SimConfig *config,
                                 uint32_t entry, Diag *diag)
{
    g_autoptr(Arena) scratch = arena_new();
    const Target *target = core_target(config->core);
    Reader reader = {
        .values = { arena, config->image, config->isa, path, diag, NULL,
                    stage_spare_memory(config->image, target) },
        .prefix = "",
        .input = { .origin = path, .place = { entry, 0, FLOW_NONE, FLOW_NONE } },
    };
    InputFile file = { .path = path };
    json_t *root = parse(scratch, path, diag);
    if (!root || !check_root(&reader, root) ||
        !read_shard(&reader, json_object_get(root, "search"), &file.shard))
        return NULL;
    file.other_program =
        differs(root, "elf_sha256", input_file_program_digest(scratch, config->image));
    file.other_target = differs(root, "target_sha256", input_file_target_digest(scratch, target));
    const json_t *list = json_object_get(root, "calls");
    file.count = list ? json_array_size(list) : 1;
    FiledCall *calls = ARENA_NEW(arena, FiledCall, file.count);
    for (size_t i = 0; i < file.count; i++) {
        if (file.count > 1)
            reader.input.origin = arena_printf(arena, "call %zu of %s", i + 1, path);
        if (!read_call(reader, root, json_array_get(list, i),
                       list ? arena_printf(scratch, "calls[%zu].", i) : "", &calls[i]))
            return NULL;
    }
    file.calls = calls;
    return ARENA_COPY(arena, InputFile, &file, 1);
}
