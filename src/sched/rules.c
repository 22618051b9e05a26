/* Rules that a task never touches some memory. One holds only if that is proven of every access. */
#include <inttypes.h>

#include "base/near.h"
#include "image/place.h"
#include "image/source.h"
#include "sched/job.h"
#include "sched/touches.h"

typedef struct {
    Checker *checker;
    const SystemRule *rule;
    const char *name;
    uint32_t first, last; /* behind any alias */

    size_t count; /* of the instructions that may break it */
    GHashTable *seen;
    uint32_t address; /* of the first that certainly does, or else of the first */
    const char *how;
    bool certain;
} Judge;

/* ---- The memory ---- */

static bool find_region(Judge *judge)
{
    const Checker *checker = judge->checker;
    const Target *target = core_target(checker->core);
    const char **names = ARENA_NEW(checker->arena, const char *, target->region_count + 1);
    judge->first = UINT32_MAX;
    for (size_t i = 0; i < target->region_count; i++) {
        const Region *region = &target->regions[i];
        names[i] = region->name;
        if (g_ascii_strcasecmp(region->name, judge->name) != 0)
            continue;
        judge->first = MIN(judge->first, region->backing);
        judge->last = MAX(judge->last, region_backing(region, region->last));
    }
    if (judge->first > judge->last)
        diag_add(checker->diag, DIAG_BAD_INPUT, judge->rule->place,
                 near_or_all(checker->arena, judge->name, "its regions are", names),
                 "%s has no region '%s'", target->name, judge->name);
    return judge->first <= judge->last;
}

static bool find_section(Judge *judge)
{
    const Checker *checker = judge->checker;
    size_t count = 0;
    const ImageSection *sections = image_sections(checker->image, &count);
    const char **names = ARENA_NEW(checker->arena, const char *, count + 1);
    for (size_t i = 0; i < count; i++) {
        names[i] = sections[i].name;
        judge->first = sections[i].address;
        judge->last = sections[i].address + (sections[i].size - 1);
        if (strcmp(names[i], judge->name) == 0)
            return true;
    }
    diag_add(checker->diag, DIAG_BAD_INPUT, judge->rule->place,
             near_or_all(checker->arena, judge->name, "its sections are", names),
             "the ELF has no section '%s'", judge->name);
    return false;
}

static bool find_symbol(Judge *judge)
{
    const Checker *checker = judge->checker;
    ImagePlace place;
    if (!image_find_place(checker->image, judge->name, judge->rule->place, checker->diag, &place))
        return false;
    if (!place.symbol || place.symbol->size == 0) {
        diag_add(checker->diag, DIAG_BAD_INPUT, judge->rule->place, "give start and size instead",
                 "%s has no size", judge->name);
        return false;
    }
    judge->first = place.symbol->address;
    judge->last = place.symbol->address + (place.symbol->size - 1);
    return true;
}

static bool find_memory(Judge *judge)
{
    const SystemRule *rule = judge->rule;
    const Target *target = core_target(judge->checker->core);
    judge->name = rule->region ? rule->region : rule->section ? rule->section : rule->symbol;
    if (rule->size) {
        judge->first = rule->start;
        judge->last = (uint32_t)(rule->start + rule->size - 1);
        judge->name = arena_printf(judge->checker->arena, "0x%08" PRIx32 "..0x%08" PRIx32,
                                   judge->first, judge->last);
    } else if (!(rule->region ? find_region : rule->section ? find_section : find_symbol)(judge)) {
        return false;
    }
    const Region *region = target_region_at(target, judge->first);
    if (region && judge->last <= region->last) {
        judge->first = region_backing(region, judge->first);
        judge->last = region_backing(region, judge->last);
    }
    return true;
}

/* ---- The accesses ---- */

static bool touches(const Judge *judge, uint32_t first, uint32_t last)
{
    const Target *target = core_target(judge->checker->core);
    const MemoryAlias *band = judge->checker->result->request.isa->bit_band;
    if (band && first <= band->last && band->first <= last &&
        touches(judge, band->backing + ((MAX(first, band->first) - band->first) >> band->shift),
                band->backing + ((MIN(last, band->last) - band->first) >> band->shift)))
        return true;
    for (const Region *region = target->regions; region < target->regions + target->region_count;
         region++)
        if (first <= region->last && region->first <= last &&
            region_backing(region, MAX(first, region->first)) <= judge->last &&
            judge->first <= region_backing(region, MIN(last, region->last)))
            return true;
    return false;
}

/* Where sp is not known, the stack may be in any RAM that nothing else takes up. */
static bool stack_may_touch(const Judge *judge, const Job *job)
{
    const FlowResult *flow = job_flow(job);
    const Image *image = judge->checker->image;
    if (flow->callers.sp_known && flow->stack_bytes <= flow->callers.sp)
        return touches(judge, flow->callers.sp - (uint32_t)flow->stack_bytes, flow->callers.sp);
    if (judge->rule->symbol)
        return false;
    if (judge->rule->section)
        return image_section_at(image, judge->first) &&
               image_section_at(image, judge->first)->writable &&
               !image_section_at(image, judge->first)->bytes;
    const Target *target = core_target(judge->checker->core);
    for (const Region *region = target->regions; region < target->regions + target->region_count;
         region++)
        if (region->kind == REGION_RAM && touches(judge, region->first, region->last))
            return true;
    size_t count = 0;
    const ImageSection *sections = image_sections(image, &count);
    for (size_t i = 0; i < count; i++) {
        const Region *region = target_region_at(target, sections[i].address);
        /* On a bare core, RAM is the 16 MiB around each writable section. */
        if (sections[i].writable && region && region->kind == REGION_ANY &&
            touches(judge, sections[i].address & 0xff000000, sections[i].address | 0xffffff))
            return true;
    }
    return false;
}

static void breach(Judge *judge, uint32_t address, const char *how, bool certain)
{
    if (judge->count == 0 || certain > judge->certain) {
        judge->address = address;
        judge->how = how;
        judge->certain = certain;
    }
    if (g_hash_table_add(judge->seen, GUINT_TO_POINTER(address)))
        judge->count++;
}

static void check_fetches(Judge *judge, const Job *job)
{
    const FlowResult *flow = job_flow(job);
    for (const FlowNode *node = flow->nodes; node < flow->nodes + flow->node_count; node++)
        for (const Insn *insn = node->block->insns; insn <= cfg_last_insn(node->block); insn++)
            if (touches(judge, insn->address, insn_end(insn) - 1))
                breach(judge, insn->address, "is fetched from there", true);
}

static void check_job(Judge *judge, const Job *job)
{
    const unsigned accesses = judge->rule->accesses;
    const FlowResult *flow = job_flow(job);
    if (accesses & ACCESS_FETCH)
        check_fetches(judge, job);
    for (const FlowEdge *edge = flow->edges; edge < flow->edges + flow->edge_count; edge++)
        if (edge->kind == FLOW_EDGE_OPAQUE &&
            !(job == judge->checker->dispatcher && edge->opaque_max == 0))
            breach(judge, cfg_last_insn(flow->nodes[edge->from].block)->address,
                   "runs code that is not analyzed", false);
    g_autoptr(Arena) scratch = arena_new();
    const bool on_stack = stack_may_touch(judge, job);
    const GArray *list = touches_list(scratch, flow);
    for (const Touch *touch = (Touch *)list->data; touch < (Touch *)list->data + list->len;
         touch++) {
        if (!(accesses & (touch->stores ? ACCESS_WRITE : ACCESS_READ)) ||
            !(touch->on_stack ? on_stack : touches(judge, touch->first, touch->last)))
            continue;
        const bool certain =
            !touch->on_stack &&
            (touch->exact || (touches(judge, touch->first, touch->first) &&
                              touches(judge, touch->last, touch->last) &&
                              touch->last - touch->first <= judge->last - judge->first));
        breach(judge, touch->insn->address,
               touch->on_stack ? "uses the stack, which may lie there"
               : certain       ? (touch->stores ? "writes it" : "reads it")
               : touch->stores ? "writes at an address that may be there"
                               : "reads at an address that may be there",
               certain);
    }
}

static const char *verbs_of(Arena *arena, unsigned accesses)
{
    static const char *const verbs[] = { "fetch from", "read", "write" };
    g_autoptr(GString) text = g_string_new(NULL);
    for (unsigned i = 0; i < G_N_ELEMENTS(verbs); i++)
        if (accesses >> i & 1)
            g_string_append_printf(text, "%s%s",
                                   text->len == 0       ? ""
                                   : accesses >> i == 1 ? " or "
                                                        : ", ",
                                   verbs[i]);
    return arena_strdup(arena, text->str);
}

static bool check_rule(Checker *checker, const Job *job, const SystemRule *rule)
{
    Arena *arena = checker->arena;
    Judge judge = { checker, rule, .seen = arena_hash_table(arena, NULL, NULL) };
    if (!find_memory(&judge))
        return false;
    check_job(&judge, job);
    if (job_is_interrupt(job) && checker->dispatcher)
        check_job(&judge, checker->dispatcher);
    if (job_is_interrupt(job))
        checker_assume(checker, "vector-table",
                       "Rules on memory cover the instructions that run, not the reading of the "
                       "vector table or what the core fetches ahead.");
    const char *what = arena_printf(arena, "%s %s", verbs_of(arena, rule->accesses), judge.name);
    Finding finding = { FINDING_MEMORY, arena_printf(arena, "%s: %s", job->spec->name, what),
                        judge.count == 0, .place = rule->place };
    if (finding.passed) {
        checker_find(checker, finding, "%s does not %s", job->spec->name, what);
        return true;
    }
    finding.place = image_diag_place(checker->image, judge.address);
    finding.remedy = judge.certain ? "move that code or data elsewhere"
                                   : "state the addresses that it reaches in an annotation";
    checker_find(
        checker, finding, "%s must not %s, but %s %s%s", job->spec->name, what,
        image_address_name(checker->image, arena, judge.address), judge.how,
        judge.count > 1
            ? arena_printf(arena, "; %zu instructions in all may break the rule", judge.count)
            : "");
    return true;
}

bool rules_check(Checker *checker)
{
    bool good = true;
    EACH_TASK (job, checker)
        for (size_t i = 0; i < job->spec->rule_count; i++)
            good &= check_rule(checker, job, &job->spec->rules[i]);
    return good;
}
