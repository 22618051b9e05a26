#include <jansson.h>

#include "profile/trace_file.h"
#include "profile/trace_format.h"

const char *const trace_level_names[] = { "calls", "flow", "instructions" };

typedef struct {
    TraceSink sink;
    FILE *file;
    size_t metric_count;
    TraceMemory memory;
} Writer;

const char *trace_program_hash(Arena *arena, const Image *image)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    size_t count = 0;
    const ImageSection *sections = image_sections(image, &count);
    for (size_t i = 0; i < count; i++) {
        uint32_t address = GUINT32_TO_LE(sections[i].address);
        g_checksum_update(checksum, (const guchar *)&address, sizeof address);
        if (sections[i].bytes)
            g_checksum_update(checksum, sections[i].bytes, (gssize)sections[i].size);
    }
    return arena_strdup(arena, g_checksum_get_string(checksum));
}

/* LEB128. */
static void put_number(const Writer *writer, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        putc_unlocked((int)(number & 0x7f) | 0x80, writer->file);
    putc_unlocked((int)number, writer->file);
}

static void put_spent(const Writer *writer, const uint64_t *spent)
{
    uint64_t present = 0;
    for (size_t i = 0; i < writer->metric_count; i++)
        present |= (uint64_t)(spent[i] != 0) << i;
    put_number(writer, present);
    for (size_t i = 0; i < writer->metric_count; i++)
        if (spent[i] != 0)
            put_number(writer, spent[i]);
}

static void put_tag(Writer *writer, const TraceEvent *event, unsigned flags)
{
    uint64_t gap = event->time - event->spent[0] - writer->memory.time;
    putc_unlocked((int)(event->kind | flags | (gap ? TAG_GAP : 0)), writer->file);
    if (gap)
        put_number(writer, gap);
    writer->memory.time = event->time;
}

static void put_code(Writer *writer, const TraceEvent *event)
{
    const TraceCode *code = &event->code;
    TraceMemory *memory = &writer->memory;
    size_t slot = trace_slot(code->address);
    size_t spent_bytes = writer->metric_count * sizeof *event->spent;
    uint32_t length = code->end - code->address;
    bool jumped = code->address != memory->code_end;
    bool as_before = memory->slots[slot].length == length &&
                     memcmp(memory->slots[slot].spent, event->spent, spent_bytes) == 0;
    put_tag(writer, event,
            (code->taken ? TAG_FLAG : 0U) | (as_before ? TAG_AS_BEFORE : 0U) |
                (jumped ? TAG_JUMPED : 0U) | (code->access_count ? TAG_ACCESSES : 0U));
    if (jumped)
        put_number(writer, zigzag(code->address - memory->code_end));
    if (!as_before) {
        put_number(writer, length);
        put_spent(writer, event->spent);
        memory->slots[slot].length = length;
        memcpy(memory->slots[slot].spent, event->spent, spent_bytes);
    }
    if (code->access_count)
        put_number(writer, code->access_count);
    for (size_t i = 0; i < code->access_count; i++) {
        const TraceAccess *access = &code->accesses[i];
        uint64_t step = zigzag(access->address - memory->slots[slot].data_address);
        put_number(writer, step << ACCESS_FLAG_BITS | (access->store ? ACCESS_STORE : 0U) |
                               (access->missed ? ACCESS_MISSED : 0U) |
                               (access->near_sp ? ACCESS_NEAR_SP : 0U));
        memory->slots[slot].data_address = access->address;
    }
    memory->code_end = code->end;
}

static void take(TraceSink *sink, const TraceEvent *event)
{
    Writer *writer = (Writer *)sink;
    if (event->kind == TRACE_CODE) {
        put_code(writer, event);
        return;
    }
    put_tag(writer, event, event->partial ? TAG_FLAG : 0);
    put_spent(writer, event->spent);
    if (event->kind == TRACE_ENTER) {
        put_number(writer, event->call.function);
        put_number(writer, event->call.site);
        put_number(writer, event->call.task + 1); /* so that a handler's takes one byte */
    } else if (event->kind == TRACE_SWITCH) {
        put_number(writer, event->stack);
    } else if (event->kind == TRACE_MARK) {
        size_t length = strnlen(event->label, TRACE_MAX_LABEL_BYTES);
        put_number(writer, length);
        fwrite(event->label, 1, length, writer->file);
    }
}

TraceSink *trace_writer_new(Arena *arena, const TraceInfo *info, const Image *image, FILE *file)
{
    json_t *metrics = json_array();
    for (size_t i = 0; i < info->metric_count; i++)
        json_array_append_new(metrics, json_string(info->metrics[i]));
    g_autofree char *target = g_utf8_make_valid(info->target, -1);
    json_t *header =
        json_pack("{ss ss ss sI ss sb so}", "program", trace_program_hash(arena, image), "target",
                  target, "isa", info->isa, "clock_hz", (json_int_t)info->clock_hz, "level",
                  trace_level_names[info->level], "tasks", info->has_tasks, "events", metrics);
    fprintf(file, TRACE_MAGIC " %d\n", TRACE_VERSION);
    json_dumpf(header, file, JSON_COMPACT);
    fputc('\n', file);
    json_decref(header);

    Writer *writer = ARENA_NEW(arena, Writer, 1);
    writer->sink.take = take;
    writer->file = file;
    writer->metric_count = info->metric_count;
    return &writer->sink;
}
