#include <errno.h>
#include <inttypes.h>
#include <jansson.h>

#include "profile/trace_file.h"
#include "profile/trace_format.h"

enum { MAX_HEADER_BYTES = 1 << 14, MAX_STRETCH_BYTES = 1 << 24 };

struct TraceReader {
    const char *path;
    FILE *file;
    TraceInfo info;
    bool damaged;
    TraceMemory memory;
    uint32_t stack, depths[TRACE_MAX_STACKS];
    uint64_t open_calls;
    /* What the latest event points to. */
    uint64_t spent[TRACE_MAX_METRICS];
    TraceAccess accesses[UINT8_MAX];
    char label[TRACE_MAX_LABEL_BYTES + 1];
};

static bool refuse(const TraceReader *reader, Diag *diag, const char *cause, const char *remedy)
{
    diag_add(diag, DIAG_BAD_INPUT, (DiagPlace){ reader->path, 0 }, remedy, "%s", cause);
    return false;
}

/* ---- The header ---- */

static bool read_metrics(Arena *arena, json_t *list, TraceInfo *info)
{
    info->metric_count = json_array_size(list);
    if (info->metric_count == 0 || info->metric_count > TRACE_MAX_METRICS)
        return false;
    const char **names = ARENA_NEW(arena, const char *, info->metric_count);
    for (size_t i = 0; i < info->metric_count; i++) {
        const char *name = json_string_value(json_array_get(list, i));
        if (!name || !*name || name[strspn(name, G_CSET_A_2_Z G_CSET_DIGITS "_")])
            return false;
        names[i] = arena_strdup(arena, name);
    }
    info->metrics = names;
    return true;
}

/* Returns the program's hash, or NULL. */
static const char *read_info(Arena *arena, const char *line, TraceInfo *info)
{
    json_auto_t *header = json_loads(line, 0, NULL);
    const char *hash = NULL;
    const char *level = NULL;
    json_int_t clock_hz = 0;
    int has_tasks = 0;
    json_t *metrics = NULL;
    if (json_unpack(header, "{ss ss ss sI ss sb so}", "program", &hash, "target", &info->target,
                    "isa", &info->isa, "clock_hz", &clock_hz, "level", &level, "tasks", &has_tasks,
                    "events", &metrics) != 0 ||
        clock_hz < 0 || !read_metrics(arena, metrics, info))
        return NULL;
    info->target = arena_strdup(arena, info->target);
    info->isa = arena_strdup(arena, info->isa);
    info->clock_hz = (uint64_t)clock_hz;
    info->has_tasks = has_tasks;
    for (info->level = TRACE_CALLS; info->level <= TRACE_INSTRUCTIONS; info->level++)
        if (strcmp(level, trace_level_names[info->level]) == 0)
            return arena_strdup(arena, hash);
    return NULL;
}

static bool read_header(Arena *arena, TraceReader *reader, const Image *image, Diag *diag)
{
    char line[MAX_HEADER_BYTES];
    if (!fgets(line, sizeof line, reader->file) || !g_str_has_prefix(line, TRACE_MAGIC " "))
        return refuse(reader, diag, "this is not a cyclebound trace",
                      "record one with --record; for a log from a board, use --log");
    if (g_ascii_strtoull(line + strlen(TRACE_MAGIC), NULL, 10) != TRACE_VERSION)
        return refuse(reader, diag, "this trace is of another version of the format",
                      "record it again, or read it with the cyclebound that wrote it");
    const char *hash =
        fgets(line, sizeof line, reader->file) ? read_info(arena, line, &reader->info) : NULL;
    if (!hash)
        return refuse(reader, diag, "the trace's header is damaged", "record it again");
    if (strcmp(hash, trace_program_hash(arena, image)) != 0)
        return refuse(reader, diag, "this trace is of another program, or of another build",
                      "name the ELF that it was recorded from, or record it again");
    return true;
}

static void close_file(void *file)
{
    (void)fclose(file);
}

TraceReader *trace_reader_open(Arena *arena, const char *path, const Image *image, Diag *diag)
{
    TraceReader *reader = ARENA_NEW(arena, TraceReader, 1);
    reader->path = path;
    reader->file = fopen(path, "rb");
    if (!reader->file) {
        refuse(reader, diag, arena_printf(arena, "cannot read this file: %s", g_strerror(errno)),
               "check the path and its permissions");
        return NULL;
    }
    arena_adopt(arena, reader->file, close_file);
    return read_header(arena, reader, image, diag) ? reader : NULL;
}

const TraceInfo *trace_reader_info(const TraceReader *reader)
{
    return &reader->info;
}

/* ---- Records. After damage, each function goes on with zeros. ---- */

static uint64_t get_number(TraceReader *reader, uint64_t max)
{
    uint64_t number = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        int byte = getc_unlocked(reader->file);
        if (byte == EOF)
            break;
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80 && number <= max)
            return number;
        if (byte < 0x80)
            break;
    }
    reader->damaged = true;
    return 0;
}

static void get_spent(TraceReader *reader, uint64_t *spent)
{
    size_t count = reader->info.metric_count;
    uint64_t present = get_number(reader, UINT64_MAX >> (64 - count));
    for (size_t i = 0; i < count; i++)
        spent[i] = present >> i & 1 ? get_number(reader, INT64_MAX) : 0;
}

static void get_code(TraceReader *reader, unsigned tag, TraceEvent *event)
{
    TraceMemory *memory = &reader->memory;
    uint32_t address = memory->code_end;
    if (tag & TAG_JUMPED)
        address += unzigzag(get_number(reader, UINT32_MAX));
    size_t slot = trace_slot(address);
    if (!(tag & TAG_AS_BEFORE)) {
        memory->slots[slot].length = (uint32_t)get_number(reader, MAX_STRETCH_BYTES);
        get_spent(reader, memory->slots[slot].spent);
    }
    uint8_t count = tag & TAG_ACCESSES ? (uint8_t)get_number(reader, UINT8_MAX) : 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t number = get_number(reader, UINT64_MAX);
        memory->slots[slot].data_address += unzigzag(number >> ACCESS_FLAG_BITS);
        reader->accesses[i] =
            (TraceAccess){ memory->slots[slot].data_address, number & ACCESS_STORE,
                           number & ACCESS_MISSED, number & ACCESS_NEAR_SP };
    }
    memory->code_end = address + memory->slots[slot].length;
    event->spent = memory->slots[slot].spent;
    event->code = (TraceCode){ address, memory->code_end, tag & TAG_FLAG, count, reader->accesses };
    reader->damaged |= reader->info.level == TRACE_CALLS || memory->code_end < address;
}

static void get_label(TraceReader *reader, TraceEvent *event)
{
    size_t length = get_number(reader, TRACE_MAX_LABEL_BYTES);
    reader->damaged |= fread(reader->label, 1, length, reader->file) != length;
    reader->label[length] = '\0';
    event->label = reader->label;
}

/* Sinks rely on the nesting of calls, so it is checked here. */
static void get_other(TraceReader *reader, unsigned tag, TraceEvent *event)
{
    uint32_t *depth = &reader->depths[reader->stack];
    event->partial = tag & TAG_FLAG;
    get_spent(reader, reader->spent);
    switch (event->kind) {
    case TRACE_ENTER:
        event->call.function = get_number(reader, UINT32_MAX);
        event->call.site = get_number(reader, UINT32_MAX);
        event->call.task = get_number(reader, (uint64_t)UINT32_MAX + 1) - 1;
        reader->damaged |= (*depth)++ == TRACE_MAX_DEPTH;
        reader->open_calls++;
        break;
    case TRACE_LEAVE:
        reader->damaged |= (*depth)-- == 0;
        reader->open_calls--;
        break;
    case TRACE_SWITCH:
        event->stack = reader->stack = (uint32_t)get_number(reader, TRACE_MAX_STACKS - 1);
        break;
    case TRACE_MARK:
        get_label(reader, event);
        break;
    default:
        reader->damaged |= event->kind != TRACE_END || reader->open_calls > 0;
    }
}

bool trace_reader_play(TraceReader *reader, TraceSink *sink, Diag *diag)
{
    uint64_t number = 1;
    for (int byte = 0; (byte = getc_unlocked(reader->file)) != EOF; number++) {
        unsigned tag = (unsigned)byte;
        TraceEvent event = { .kind = tag & TAG_KIND_MASK, .spent = reader->spent };
        uint64_t gap = tag & TAG_GAP ? get_number(reader, INT64_MAX) : 0;
        if (event.kind == TRACE_CODE)
            get_code(reader, tag, &event);
        else
            get_other(reader, tag, &event);
        if (__builtin_add_overflow(reader->memory.time, gap + event.spent[0], &event.time) ||
            reader->damaged)
            break;
        reader->memory.time = event.time;
        trace_send(sink, &event);
        if (event.kind == TRACE_END)
            return true;
    }
    diag_add(diag, DIAG_BAD_INPUT, (DiagPlace){ reader->path, 0 }, "copy or record it again",
             "the trace is %s at record %" PRIu64, feof(reader->file) ? "cut off" : "damaged",
             number);
    return false;
}
