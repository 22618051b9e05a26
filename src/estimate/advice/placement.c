/* Advice on where code and tables lie. Each saving comes from stepping the core's model again. */
#include <inttypes.h>

#include "estimate/advice/finders.h"
#include "estimate/lines.h"

enum { WORD_BYTES = 4, KEPT_ALIGNMENT = 64, MAX_TABLES = 8 };

static const Poly *saving_of(const Advisor *self, Move move, uint32_t first, uint32_t end)
{
    const Job *job = self->job;
    g_autoptr(Arena) arena = arena_new();
    PaceRequest request = job->pacing;
    request.move = move;
    request.by_instruction = false;
    const Pace moved = pace_function(arena, &request);
    const Poly *saving = poly_constant(self->arena, 0);
    for (uint32_t b = first; b < end; b++) {
        const uint32_t way = self->way[b];
        const double less = way == CFG_NONE ? 0
                                            : (double)job->pace.blocks[b].ways[way].typical -
                                                  moved.blocks[b].ways[way].typical;
        if (less != 0)
            saving = poly_add(self->arena, saving, advisor_times_runs(self, b, less));
    }
    return saving;
}

static void find_misaligned_head(const Advisor *self, uint32_t index)
{
    const CfgFunction *cfg = self->job->survey.cfg;
    const CfgLoop *loop = &cfg->loops[index];
    const CfgBlock *head = &cfg->blocks[loop->header];
    if (head->insn_count == 0 || head->address % WORD_BYTES == 0 || cfg_nest_size(cfg, loop) > 1 ||
        head->insns[0].bytes < WORD_BYTES || self->way[loop->header] == CFG_NONE)
        return;
    Advice advice = advisor_at_loop(self, cfg, index, "align");
    advice.change = "align this loop's head to 4 bytes, as with -falign-loops=4";
    advice.evidence = arena_printf(
        self->arena, "the jump back goes to 0x%08" PRIx32 ", whose instruction takes two fetches",
        head->address);
    advice.analyzed = true;
    advice.bytes = WORD_BYTES - head->address % WORD_BYTES;
    advisor_add(self, advice,
                saving_of(self, (Move){ .code_shift = advice.bytes }, loop->header, loop->end));
}

/* ---- Slow memory ---- */

static uint32_t waits_of(const Advisor *self, const Region *region)
{
    return region_timing(self->target, region)->read_waits;
}

/* Of several equally fast, the largest: a small one may be for data only. */
static const Region *fastest_ram(const Advisor *self)
{
    const Region *best = NULL;
    for (size_t i = 0; i < self->target->region_count; i++) {
        const Region *each = &self->target->regions[i];
        if (each->kind == REGION_RAM && (!best || waits_of(self, each) < waits_of(self, best) ||
                                         (waits_of(self, each) == waits_of(self, best) &&
                                          each->last - each->first > best->last - best->first)))
            best = each;
    }
    return best;
}

static const char *waits_text(const Advisor *self, const Region *slow, const Region *fast)
{
    return arena_printf(self->arena, "it lies in %s, with %" PRIu32 " wait states against %" PRIu32,
                        slow->name, waits_of(self, slow), waits_of(self, fast));
}

static void find_slow_code(const Advisor *self, const Region *ram)
{
    const Job *job = self->job;
    const CfgFunction *cfg = job->survey.cfg;
    const Region *region = target_region_at(self->target, cfg->address);
    if (!region || waits_of(self, region) <= waits_of(self, ram))
        return;
    const Move move = { .code_shift = ram->first + cfg->address % KEPT_ALIGNMENT - cfg->address };
    advisor_add(self,
                (Advice){ "move-code", cfg->address,
                          .change = arena_printf(self->arena, "run %s from %s",
                                                 job->summary->result.name, ram->name),
                          .evidence = waits_text(self, region, ram), .analyzed = true,
                          .bytes = job->summary->result.code_bytes },
                saving_of(self, move, 0, cfg->block_count));
}

static void find_slow_tables(const Advisor *self, const Region *ram)
{
    const uint32_t blocks = self->job->survey.cfg->block_count;
    const GArray *accesses = advisor_accesses(self, 0, blocks);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < accesses->len && g_hash_table_size(seen) < MAX_TABLES; i++) {
        const BlockAccess *each = &g_array_index(accesses, BlockAccess, i);
        const uint32_t base = (uint32_t)(int64_t)poly_constant_part(each->address);
        const ImageSymbol *table = image_symbol_at(self->image, base);
        const Region *region = target_region_at(self->target, base);
        if (!table || table->kind != SYMBOL_OBJECT || !region ||
            waits_of(self, region) <= waits_of(self, ram) ||
            !g_hash_table_add(seen, (gpointer)table))
            continue;
        advisor_add(
            self,
            (Advice){ "move-table", each->insn->address,
                      .change = arena_printf(self->arena, "put %s in %s", table->name, ram->name),
                      .evidence = waits_text(self, region, ram), .analyzed = true,
                      .bytes = table->size },
            saving_of(self, (Move){ .table = table, .table_class = ram->timing_class }, 0, blocks));
    }
}

/* ---- The instruction cache ---- */

static const char *names_of(const Advisor *self, const GPtrArray *functions)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < functions->len; i++)
        g_string_append_printf(text, "%s%s", i == 0 ? "" : ", ",
                               ((const Summary *)g_ptr_array_index(functions, i))->result.name);
    return arena_strdup(self->arena, text->str);
}

static void find_rival_functions(const Advisor *self, uint32_t index)
{
    const Job *job = self->job;
    const CfgLoop *loop = &job->survey.cfg->loops[index];
    const CodeConflicts conflicts = lines_conflicts(job, loop);
    if (conflicts.lines_packed >= conflicts.lines)
        return;
    Advice advice = advisor_at_loop(self, job->survey.cfg, index, "reorder");
    advice.change = arena_printf(self->arena, "link these functions one behind the other: %s",
                                 names_of(self, conflicts.functions));
    advice.evidence =
        arena_printf(self->arena, "%" PRIu32 " lines of %s evict each other in every pass",
                     conflicts.lines, names_of(self, conflicts.rivals));
    advice.analyzed = true;
    advisor_add(self, advice,
                advisor_times_runs(self, loop->header,
                                   (double)(conflicts.lines - conflicts.lines_packed) *
                                       job->summary->miss_cycles[PORT_CODE]));
}

void find_in_placement(const Advisor *advisor)
{
    const Job *job = advisor->job;
    const Region *ram = fastest_ram(advisor);
    for (uint32_t l = 0; l < job->survey.cfg->loop_count; l++) {
        find_misaligned_head(advisor, l);
        if (job->counts[l].code_conflicts > 0)
            find_rival_functions(advisor, l);
    }
    if (ram) {
        find_slow_code(advisor, ram);
        find_slow_tables(advisor, ram);
    }
}
