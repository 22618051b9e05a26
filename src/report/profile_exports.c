/* A profile in the formats of other viewers. */
#include <inttypes.h>
#include <stdlib.h>

#include "report/profile_parts.h"
#include "report/text.h"

/* ---- Callgrind, version 1, as Valgrind's manual specifies it ---- */

typedef struct {
    FILE *out;
    const ProfileReport *report;
    GHashTable *files, *functions; /* from a name to its number */
} Callgrind;

/* A name is given once with a number, and from then on only by that. */
static void put_name(const Callgrind *self, GHashTable *numbers, const char *key, const char *name)
{
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, name));
    if (number > 0) {
        fprintf(self->out, "%s=(%u)\n", key, number);
        return;
    }
    number = g_hash_table_size(numbers) + 1;
    g_hash_table_insert(numbers, (gpointer)name, GUINT_TO_POINTER(number));
    fprintf(self->out, "%s=(%u) %s\n", key, number, text_safe(self->report->arena, name));
}

static void put_file(const Callgrind *self, const char *key, const SourceFile *file)
{
    const ProfileReport *report = self->report;
    const char *path = file ? source_file_locate(report->arena, file, report->source_dirs) : "???";
    put_name(self, self->files, key, path ? path : file->path);
}

static void put_function(const Callgrind *self, const FunctionInfo *function)
{
    put_file(self, "fl", function->position.file);
    put_name(self, self->functions, "fn", function->name);
}

static void put_costs(const Callgrind *self, uint64_t address, uint32_t line, const uint64_t *spent)
{
    fprintf(self->out, "0x%" PRIx64 " %" PRIu32, address, line);
    for (size_t i = 0; i < self->report->shown_count; i++)
        fprintf(self->out, " %" PRIu64, spent[self->report->shown[i]]);
    fputc('\n', self->out);
}

static void put_instruction_costs(const Callgrind *self)
{
    const ProfileReport *report = self->report;
    TraceCall function = { 0 };
    const SourceFile *file = NULL;
    bool started = false;
    for (size_t i = 0; i < report->sites.code_count; i++) {
        const CodeSite *site = report->sites.code[i];
        if (site->runs == 0 && site->spent[0] == 0)
            continue;
        TraceCall holder = profile_function_at(report, site->insn.address);
        if (!started || holder.function != function.function) {
            FunctionInfo info = profile_function_info(report, holder);
            put_function(self, &info);
            file = info.position.file;
            function = holder;
            started = true;
        }
        SourcePosition position = image_position_at(report->image, site->insn.address);
        if (position.file && position.file != file) {
            file = position.file;
            put_file(self, "fi", file);
        }
        put_costs(self, site->insn.address, position.line, site->spent);
    }
}

static void put_function_costs(const Callgrind *self)
{
    const ProfileReport *report = self->report;
    for (size_t i = 0; i < report->calls.function_count; i++) {
        const ProfiledFunction *function = report->calls.functions[i];
        FunctionInfo info = profile_function_info(report, function->id);
        uint64_t spent[TRACE_MAX_METRICS] = { 0 };
        for (size_t k = 0; k < report->info->metric_count; k++)
            spent[k] = function->costs[k].exclusive;
        put_function(self, &info);
        put_costs(self, info.address, info.position.line, spent);
    }
}

static void put_arc(const Callgrind *self, const CallArc *arc)
{
    const ProfileReport *report = self->report;
    FunctionInfo caller = profile_function_info(report, arc->caller->id);
    FunctionInfo callee = profile_function_info(report, arc->callee->id);
    SourcePosition site = caller.position;
    if (report->image && arc->site != 0)
        site = place_position(report->image, (uint32_t)arc->site);
    put_function(self, &caller);
    put_file(self, "cfi", callee.position.file);
    put_name(self, self->functions, "cfn", callee.name);
    /* Readers take the cost after "calls=0" for the caller's own. */
    fprintf(self->out, "calls=%" PRIu64 " 0x%" PRIx64 " %" PRIu32 "\n", MAX(arc->calls, 1),
            callee.address, callee.position.line);
    put_costs(self, arc->site ? arc->site : caller.address,
              site.file == caller.position.file ? site.line : caller.position.line, arc->inclusive);
}

void profile_write_callgrind(FILE *out, const ProfileReport *report)
{
    Callgrind self = { out, report, arena_hash_table(report->arena, g_str_hash, g_str_equal),
                       arena_hash_table(report->arena, g_str_hash, g_str_equal) };
    fputs("# callgrind format\nversion: 1\ncreator: cyclebound\npositions: instr line\nevents:",
          out);
    for (size_t i = 0; i < report->shown_count; i++)
        fprintf(out, " %s", report->info->metrics[report->shown[i]]);
    fputs("\nsummary:", out);
    for (size_t i = 0; i < report->shown_count; i++)
        fprintf(out, " %" PRIu64, report->totals[report->shown[i]]);
    fputs("\n\n", out);
    if (report->image)
        fprintf(out, "ob=(1) %s\n", text_safe(report->arena, image_info(report->image)->path));
    if (report->sites.code)
        put_instruction_costs(&self);
    else
        put_function_costs(&self);
    for (size_t i = 0; i < report->calls.arc_count; i++)
        put_arc(&self, report->calls.arcs[i]);
}

/* ---- gmon.out, as in <sys/gmon_out.h>, for a 32-bit little-endian program ---- */

enum { GMON_HISTOGRAM_TAG, GMON_ARC_TAG };
enum { GMON_UNIT_BYTES = 15, GMON_MAX_SAMPLES = 100000000 };

static void put_words(FILE *out, const uint32_t *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        fwrite(&(uint32_t){ GUINT32_TO_LE(words[i]) }, sizeof(uint32_t), 1, out);
}

/* A bin holds 16 bits, but gprof adds up the records that cover the same addresses. */
static void put_samples(FILE *out, uint32_t address, uint64_t samples, const char *unit)
{
    while (samples > 0) {
        uint16_t bin = (uint16_t)MIN(samples, UINT16_MAX);
        char padded_unit[GMON_UNIT_BYTES] = { 0 };
        g_strlcpy(padded_unit, unit, sizeof padded_unit);
        fputc(GMON_HISTOGRAM_TAG, out);
        put_words(out, (uint32_t[]){ address, address + 2, /* bins */ 1, /* rate */ 1 }, 4);
        fwrite(padded_unit, 1, sizeof padded_unit, out);
        fputc(unit[0], out);
        fwrite(&(uint16_t){ GUINT16_TO_LE(bin) }, sizeof bin, 1, out);
        samples -= bin;
    }
}

void profile_write_gmon(FILE *out, const ProfileReport *report)
{
    static const char *const prefixes[] = { "", "k", "M", "G", "T" };
    size_t metric = report->shown[0];
    uint64_t scale = 1;
    size_t prefix = 0;
    for (; report->totals[metric] / scale > GMON_MAX_SAMPLES; prefix++)
        scale *= 1000;
    const char *unit =
        arena_printf(report->arena, "%s%s", prefixes[prefix], profile_metric_key(report, 0));

    fputs("gmon", out);
    put_words(out, (uint32_t[]){ /* version */ 1, 0, 0, 0 }, 4);
    for (size_t i = 0; i < report->calls.function_count; i++) {
        const ProfiledFunction *function = report->calls.functions[i];
        if (function->id.function != CALLS_NO_FUNCTION)
            put_samples(out, (uint32_t)function->id.function,
                        (function->costs[metric].exclusive + scale / 2) / scale, unit);
    }
    for (size_t i = 0; i < report->calls.arc_count; i++) {
        const CallArc *arc = report->calls.arcs[i];
        uint32_t from = (uint32_t)arc->caller->id.function;
        uint32_t to = (uint32_t)arc->callee->id.function;
        fputc(GMON_ARC_TAG, out);
        put_words(out, (uint32_t[]){ from, to, (uint32_t)MIN(arc->calls, UINT32_MAX) }, 3);
    }
}

/* ---- Folded stacks, for flame graphs ---- */

static void append_frame(GString *path, const char *name)
{
    size_t start = path->len;
    text_append_safe(path, name);
    g_strdelimit(path->str + start, ";", ':');
    g_string_append_c(path, ';');
}

void profile_write_folded(FILE *out, const ProfileReport *report)
{
    g_autoptr(GString) path = g_string_new(NULL);
    g_autoptr(GArray) lengths = g_array_new(FALSE, TRUE, sizeof(size_t)); /* at each depth */
    size_t depth = 0;
    for (const CallNode *node = report->calls.root->first_child; node;
         node = call_node_next(node, &depth)) {
        g_array_set_size(lengths, (guint)depth + 2);
        g_string_truncate(path, g_array_index(lengths, size_t, depth));
        const char *task = depth == 0 ? profile_task_name(report, node->function->id.task) : NULL;
        if (task)
            append_frame(path, arena_printf(report->arena, "[%s]", task));
        append_frame(path, profile_function_info(report, node->function->id).name);
        g_array_index(lengths, size_t, depth + 1) = path->len;
        uint64_t spent = node->exclusive[report->shown[0]];
        if (spent > 0)
            fprintf(out, "%.*s %" PRIu64 "\n", (int)path->len - 1, path->str, spent);
    }
}

/* ---- Chrome's trace events, with a thread for each stack ---- */

typedef struct {
    TraceSink sink;
    FILE *out;
    const ProfileReport *report;
    GHashTable *names; /* from 2 * function + inlined to its name in JSON */
    uint32_t stack;
    bool named[TRACE_MAX_STACKS];
} Chrome;

static char *quoted(const char *text)
{
    json_auto_t *string = json_text(text);
    return json_dumps(string, JSON_ENCODE_ANY);
}

static const char *quoted_function(const Chrome *self, TraceCall call)
{
    Arena *arena = self->report->arena;
    uint64_t key = 2 * call.function + call.inlined;
    char *name = g_hash_table_lookup(self->names, &key);
    if (!name) {
        name = arena_adopt(arena, quoted(profile_function_info(self->report, call).name), free);
        g_hash_table_insert(self->names, ARENA_COPY(arena, uint64_t, &key, 1), name);
    }
    return name;
}

/* Times are in microseconds. With no clock, a cycle is drawn as one. */
static void open_event(const Chrome *self, char phase, uint64_t time)
{
    uint64_t hertz = self->report->info->clock_hz;
    fprintf(self->out, ",\n{\"ph\":\"%c\",\"pid\":1,\"tid\":%" PRIu32 ",\"ts\":", phase,
            self->stack + 1);
    if (hertz > 0)
        fprintf(self->out, "%.3f", (double)time * 1e6 / (double)hertz);
    else
        fprintf(self->out, "%" PRIu64, time);
}

static void name_thread(Chrome *self, const TraceEvent *event)
{
    const char *task = profile_task_name(self->report, event->call.task);
    const char *title = profile_function_info(self->report, event->call).name;
    if (task)
        title = event->call.task == TRACE_HANDLER_TASK
                    ? task
                    : arena_printf(self->report->arena, "%s (%s)", task, title);
    char *name = quoted(title);
    open_event(self, 'M', event->time);
    fprintf(self->out, ",\"name\":\"thread_name\",\"args\":{\"name\":%s}}", name);
    free(name);
    self->named[self->stack] = true;
}

static void take_chrome(TraceSink *sink, const TraceEvent *event)
{
    Chrome *self = (Chrome *)sink;
    if (event->kind == TRACE_ENTER) {
        if (!self->named[self->stack])
            name_thread(self, event);
        open_event(self, 'B', event->time);
        fprintf(self->out, ",\"name\":%s}", quoted_function(self, event->call));
    } else if (event->kind == TRACE_LEAVE) {
        open_event(self, 'E', event->time);
        fputc('}', self->out);
    } else if (event->kind == TRACE_MARK) {
        char *label = quoted(event->label);
        open_event(self, 'i', event->time);
        fprintf(self->out, ",\"s\":\"t\",\"name\":%s}", label);
        free(label);
    } else if (event->kind == TRACE_SWITCH) {
        self->stack = event->stack;
    } else if (event->kind == TRACE_END) {
        fputs("\n]}\n", self->out);
    }
}

TraceSink *profile_chrome_sink(FILE *out, const ProfileReport *report)
{
    Chrome *self = ARENA_NEW(report->arena, Chrome, 1);
    self->sink.take = take_chrome;
    self->out = out;
    self->report = report;
    self->names = arena_hash_table(report->arena, g_int64_hash, g_int64_equal);
    fprintf(out,
            "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n"
            "{\"ph\":\"M\",\"pid\":1,\"name\":\"process_name\",\"args\":{\"name\":\"%s\"}}",
            report->info->clock_hz > 0 ? "cyclebound" : "cyclebound (1 us is 1 cycle)");
    return &self->sink;
}
