#include "estimate/lines.h"

#include <math.h>

double lines_capacity(const Estimator *estimator, Port port)
{
    const CacheSpec *cache = target_cache(estimator->request->target, port, 0);
    return cache ? (double)cache->sets * cache->ways : 0;
}

void lines_note(const Job *job)
{
    const GArray *lines = job->traffic.lines;
    job->summary->own_lines[PORT_DATA] = job->traffic.fixed_lines;
    job->summary->own_lines[PORT_CODE] = lines->len;
    job->summary->code_lines = ARENA_COPY(job->estimator->arena, uint32_t, lines->data, lines->len);
}

typedef struct {
    const Estimator *estimator;
    Port port;
    double lines;
    GPtrArray *functions; /* may be NULL */
} Tally;

/* Adds it and its callees, but none twice in one visit; stops once the cache is full. */
static void add_function(Tally *tally, Summary *summary)
{
    const double capacity = lines_capacity(tally->estimator, tally->port);
    if (summary->visit == tally->estimator->visit || tally->lines > capacity || capacity == 0)
        return;
    summary->visit = tally->estimator->visit;
    tally->lines += summary->own_lines[tally->port];
    if (tally->functions)
        g_ptr_array_add(tally->functions, summary);
    for (guint i = 0; i < summary->callees->len; i++)
        add_function(tally, g_ptr_array_index(summary->callees, i));
}

static void add_blocks(Tally *tally, const Job *job, uint32_t first, uint32_t end)
{
    job->estimator->visit++;
    for (uint32_t b = first; b < end; b++) {
        Summary *callee = job_callee(job, b);
        tally->lines += job->traffic.code_lines[b];
        if (callee)
            add_function(tally, callee);
    }
}

double lines_of_code(const Job *job, uint32_t first, uint32_t end)
{
    const double capacity = lines_capacity(job->estimator, PORT_CODE);
    Tally tally = { job->estimator, PORT_CODE, 0, NULL };
    if (capacity == 0)
        return 0;
    add_blocks(&tally, job, first, end);
    /* A loop within one line has none of its own. */
    return tally.lines <= capacity ? fmax(tally.lines, 1e-9) : 0;
}

double lines_of_fixed_data(const Job *job)
{
    Tally tally = { job->estimator, PORT_DATA, 0, NULL };
    job->estimator->visit++;
    add_function(&tally, job->summary);
    return tally.lines;
}

/* ---- Conflicts ---- */

typedef struct {
    uint32_t line;
    const Summary *function;
} Line;

/* A line that it shares with the code before it counts too. */
static void add_loop_lines(const Job *job, const CfgLoop *loop, uint32_t line_bytes, GArray *lines)
{
    for (uint32_t b = loop->header; b < loop->end; b++) {
        const CfgBlock *block = &job->survey.cfg->blocks[b];
        if (block->insn_count == 0 || job->summary->own_lines[PORT_CODE] == 0)
            continue;
        for (Line each = { block->address / line_bytes, job->summary };
             each.line <= (insn_end(cfg_last_insn(block)) - 1) / line_bytes; each.line++)
            g_array_append_val(lines, each);
    }
}

/* `rivals` may be NULL. */
static uint32_t crowded_lines(const CacheSpec *cache, const GArray *lines, GPtrArray *rivals)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autofree uint32_t *crowds = g_new0(uint32_t, cache->sets);
    uint32_t crowded = 0;
    for (guint i = 0; i < lines->len; i++) {
        const uint32_t line = g_array_index(lines, Line, i).line;
        crowds[line % cache->sets] += (uint32_t)g_hash_table_add(seen, GUINT_TO_POINTER(line));
    }
    for (guint i = 0; i < lines->len; i++) {
        const Line *each = &g_array_index(lines, Line, i);
        if (crowds[each->line % cache->sets] <= cache->ways ||
            !g_hash_table_remove(seen, GUINT_TO_POINTER(each->line)))
            continue;
        crowded++;
        if (rivals && !g_ptr_array_find(rivals, each->function, NULL))
            g_ptr_array_add(rivals, (gpointer)each->function);
    }
    return crowded;
}

/* The lines of each function are together in `lines`. */
static void pack(GArray *lines, uint32_t line_bytes)
{
    const FunctionEstimate *last = NULL;
    uint32_t start = 0;
    for (guint i = 0; i < lines->len; i++) {
        Line *each = &g_array_index(lines, Line, i);
        const FunctionEstimate *function = &each->function->result;
        if (last && function != last)
            start += (last->address % line_bytes + last->code_bytes + line_bytes - 1) / line_bytes;
        last = function;
        each->line += start - function->address / line_bytes;
    }
}

CodeConflicts lines_conflicts(const Job *job, const CfgLoop *loop)
{
    const CacheSpec *cache = target_cache(job->estimator->request->target, PORT_CODE, 0);
    CodeConflicts conflicts = { .rivals = arena_ptr_array(job->scratch),
                                .functions = arena_ptr_array(job->scratch) };
    g_autoptr(GArray) lines = g_array_new(FALSE, FALSE, sizeof(Line));
    add_loop_lines(job, loop, cache->line_bytes, lines);
    add_blocks(&(Tally){ job->estimator, PORT_CODE, 0, conflicts.functions }, job, loop->header,
               loop->end);
    for (guint i = 0; i < conflicts.functions->len; i++) {
        const Summary *callee = g_ptr_array_index(conflicts.functions, i);
        for (size_t k = 0; k < (size_t)callee->own_lines[PORT_CODE]; k++)
            g_array_append_vals(lines, &(Line){ callee->code_lines[k], callee }, 1);
    }
    g_ptr_array_insert(conflicts.functions, 0, job->summary);
    conflicts.lines = crowded_lines(cache, lines, conflicts.rivals);
    pack(lines, cache->line_bytes);
    conflicts.lines_packed = crowded_lines(cache, lines, NULL);
    return conflicts;
}
