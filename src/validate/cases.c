#include "validate/cases.h"

#include <inttypes.h>

#include "annot/expr.h"
#include "flow/bind_report.h"
#include "image/place.h"
#include "validate/arguments.h"
#include "validate/replay.h"

enum {
    MAX_CANDIDATES = 64,
    MAX_DIVIDED = 3,
    UNTYPED_ARGUMENTS = 4,

    /* In the flow analysis's abstract instructions. */
    WORK_BUDGET = 8000000,
    WORK_PER_ANALYSIS = 20000,
    WORK_PER_NODE = 300,
    WORK_PER_VISIT = 10,
};

typedef struct {
    int64_t low, high;
} Span;

/* A number that the entry starts with: an argument's register, or a global. */
typedef struct {
    const char *name;
    PatchKind kind;
    uint32_t at, bytes;
    Span all;
    int64_t seen;    /* in the slowest run */
    uint64_t pinned; /* the WCET if it always had that value */
} Variable;

typedef struct {
    Span spans[MAX_DIVIDED];
    uint64_t wcet;
} Case;

typedef struct {
    Arena *arena;
    const SimConfig *config;
    const ValidatedEntry *entry;
    const volatile sig_atomic_t *stop;
    uint32_t effort;
    const Stage *stage;
    CallInput slowest;
    Sim *sim; /* at the start of that call */
    uint64_t work;
    Variable divided[MAX_DIVIDED];
    size_t count;
} Splitter;

/* ---- Analyzing one case ---- */

static Fact fact_of(Arena *arena, const Isa *isa, const Variable *variable, Span span, size_t index)
{
    const Expr *holder =
        variable->kind == PATCH_REGISTER
            ? expr_new(arena,
                       (Expr){ EXPR_REGISTER, .name = isa->register_name((Reg)variable->at) })
            : expr_memory_at(arena, (Locator){ LOCATOR_ADDRESS, .offset = variable->at },
                             variable->bytes);
    return (Fact){
        .index = (uint32_t)index,
        .kind = FACT_VALUE,
        .stated_at = { "a case", 0 },
        .description = "a case",
        .value = { .holder = holder,
                   .values = { { LOCATOR_ADDRESS, .offset = span.low },
                               { LOCATOR_ADDRESS, .offset = span.high },
                               1 } },
    };
}

/* Makes the slowest call again with the case's highest values, and holds it against every claim. */
static bool withstands_a_run(const Splitter *splitter, const BoundResult *bound,
                             const Variable *variables, const Span *spans, size_t count)
{
    g_autoptr(Arena) arena = arena_new();
    CallInput input = splitter->slowest;
    Patch *patches = ARENA_NEW(arena, Patch, input.patch_count + count);
    for (size_t i = 0; i < input.patch_count; i++)
        patches[i] = input.patches[i];
    for (size_t i = 0; i < count; i++) {
        uint8_t *bytes = ARENA_NEW(arena, uint8_t, 4);
        bits_set(bytes, 0, 32, (uint64_t)spans[i].high);
        patches[input.patch_count++] =
            (Patch){ variables[i].kind, variables[i].at, variables[i].bytes, .bytes = bytes };
    }
    input.patches = patches;
    ValidatedEntry *trial = ARENA_NEW(arena, ValidatedEntry, 1);
    trial->address = splitter->entry->address;
    trial->bound = bound;
    const ValidateOptions checks = { .check_claims = true };
    replayer_run(replayer_new(arena, splitter->config, trial, &checks), splitter->stage,
                 (RunLabel){ .source = RUN_SEARCH, .input = &input, .start = input.caches },
                 count_mul(MIN(bound->wcet, splitter->entry->observed.max) + 1, 2));
    for (size_t i = 0; i < trial->violation_count; i++)
        if (trial->violations[i].breach.culprit == CULPRIT_TOOL)
            return false;
    return true;
}

static bool may_go_on(const Splitter *splitter)
{
    return splitter->work < WORK_BUDGET && !*splitter->stop;
}

/* At most `known`, which is a bound of a wider case, and that wherever something goes amiss. */
static uint64_t analyze(Splitter *splitter, const Variable *variables, const Span *spans,
                        size_t count, uint64_t known)
{
    if (!may_go_on(splitter))
        return known;
    g_autoptr(Arena) arena = arena_new();
    BoundRequest request = splitter->entry->bound->request;
    request.effort = splitter->effort;
    Annotations stated = request.annotations ? *request.annotations : (Annotations){ 0 };
    const size_t first = stated.count;
    Fact *facts = ARENA_NEW(arena, Fact, first + count);
    for (size_t i = 0; i < first + count; i++)
        facts[i] = i < first
                       ? stated.facts[i]
                       : fact_of(arena, request.isa, &variables[i - first], spans[i - first], i);
    stated.facts = facts;
    stated.count += count;
    request.annotations = &stated;
    Diag *diag = diag_new(arena);
    const BoundResult *bound = bound_analyze(arena, &request, diag);
    const FlowResult *flow = bound->flow ? bound->flow : splitter->entry->bound->flow;
    splitter->work += WORK_PER_ANALYSIS + flow->work + WORK_PER_NODE * flow->node_count +
                      WORK_PER_VISIT * flow->visit_count;

    size_t judged = 0;
    const FactVerdict *verdicts = bind_verdicts(bound->binder, &judged);
    for (size_t i = first; i < judged; i++)
        if (verdicts[i].verdict == BIND_DISPROVED)
            return 0;
    if (diag_has_errors(diag))
        return known;
    if (!bound->bounded)
        return bound->gap_count == 1 && bound->gaps->kind == FLOW_GAP_NO_RETURN ? 0 : known;
    return bound->wcet < known && withstands_a_run(splitter, bound, variables, spans, count)
               ? bound->wcet
               : known;
}

/* ---- Which inputs to divide ---- */

static bool is_place_of(const BindExpr *place, const Variable *variable)
{
    if (variable->kind == PATCH_REGISTER)
        return place->kind == BIND_REGISTER && place->reg == variable->at;
    return place->kind == BIND_LOAD && place->bytes == variable->bytes &&
           place->a->kind == BIND_CONSTANT && place->a->constant == variable->at;
}

/* A case outside an annotated range would seem to disprove the annotation. */
static void keep_to_stated(const BindValue *values, size_t count, Variable *variable)
{
    for (const BindValue *value = values; value < values + count; value++) {
        const Range range = value->range;
        const bool is_negative =
            range.lo > INT32_MAX &&
            (variable->bytes < 4 || variable->all.low < 0 || range.lo + range.span < range.lo);
        const int64_t low = is_negative ? (int64_t)(int32_t)range.lo : (int64_t)range.lo;
        if (is_place_of(value->place, variable) &&
            range.span < variable->all.high - variable->all.low)
            variable->all = (Span){ low, low + range.span };
    }
}

static void add_candidate(const Splitter *splitter, GArray *candidates, Variable variable,
                          bool is_signed)
{
    for (guint i = 0; i < candidates->len; i++) {
        const Variable *known = &g_array_index(candidates, Variable, i);
        if (known->kind == variable.kind && known->at == variable.at)
            return;
    }
    const uint32_t bits = 8 * variable.bytes;
    const int64_t low = is_signed ? -(INT64_C(1) << (bits - 1)) : 0;
    variable.all = (Span){ low, low + (int64_t)bits_all(bits) };
    Binder *binder = splitter->entry->bound->binder;
    const FlowCallStep step = { splitter->entry->address, FLOW_NONE };
    const BindFunction stated = bind_function(binder, step.function, (BindPath){ &step, 1, false });
    size_t count = 0;
    const BindValue *initial = bind_initial_values(binder, &count);
    keep_to_stated(initial, count, &variable);
    keep_to_stated(stated.values, stated.value_count, &variable);

    uint8_t bytes[4] = { 0 };
    if (variable.kind == PATCH_REGISTER)
        bits_set(bytes, 0, 32, sim_registers(splitter->sim)[variable.at]);
    else
        sim_peek(splitter->sim, variable.at, bytes, variable.bytes);
    const uint64_t seen = bits_get(bytes, 0, bits);
    variable.seen = variable.all.low < 0 ? bits_signed(seen, bits) : (int64_t)seen;
    if (candidates->len < MAX_CANDIDATES)
        g_array_append_val(candidates, variable);
}

static bool is_whole_number(const DataType *type)
{
    return type->kind != TYPE_POINTER && type->kind != TYPE_FLOAT;
}

static void add_arguments(const Splitter *splitter, GArray *candidates)
{
    const Isa *isa = splitter->config->isa;
    size_t count = 0;
    const Argument *arguments = arguments_find(splitter->arena, splitter->config->image, isa,
                                               splitter->entry->address, &count);
    for (const Argument *it = arguments; it < arguments + count; it++)
        if (it->name && it->word_count == 1 && it->words->kind == PATCH_REGISTER &&
            is_whole_number(it->type))
            add_candidate(splitter, candidates,
                          (Variable){ it->name, PATCH_REGISTER, it->words->at, .bytes = 4 },
                          it->type->is_signed);
    RegSet registers = isa->abi.arguments;
    for (int i = 0; count == 0 && i < UNTYPED_ARGUMENTS; i++, registers &= registers - 1) {
        const Reg reg = (Reg)__builtin_ctzll(registers);
        add_candidate(splitter, candidates,
                      (Variable){ isa->register_name(reg), PATCH_REGISTER, reg, .bytes = 4 },
                      false);
    }
}

static void add_global(const Splitter *splitter, GArray *candidates, const Uop *uop,
                       FlowAddress from)
{
    const Image *image = splitter->config->image;
    const uint32_t address = from.range.lo;
    if (uop->op == OP_STORE || from.on_stack || !range_is_constant(from.range))
        return;
    const ImageSection *section = image_section_at(image, address);
    const ImageGlobal *global = image_global_at(image, address);
    if (!global || !section || !section->writable || !is_whole_number(global->type) ||
        image_any_volatile(image, address, address + (uop->bytes - 1)))
        return;
    const char *name = global->size == uop->bytes
                           ? global->name
                           : image_data_name(image, splitter->arena, address);
    add_candidate(splitter, candidates,
                  (Variable){ name, PATCH_MEMORY, address, .bytes = uop->bytes },
                  global->type->is_signed || uop->op == OP_LOAD_SIGNED);
}

/* The arguments, and the globals that the worst path reads. */
static GArray *find_candidates(const Splitter *splitter)
{
    const BoundResult *bound = splitter->entry->bound;
    GArray *candidates = arena_array(splitter->arena, sizeof(Variable));
    add_arguments(splitter, candidates);
    for (size_t index = 0; index < bound->flow->node_count; index++) {
        const CfgBlock *block = bound->flow->nodes[index].block;
        const FlowAccess *access = bound->flow->nodes[index].data.accesses;
        for (uint32_t i = 0; bound->worst.nodes[index].runs > 0 && i < block->insn_count; i++)
            for (uint32_t n = 0; n < block->insns[i].uop_count; n++)
                if (uop_is_access(&block->insns[i].uops[n]))
                    add_global(splitter, candidates, &block->insns[i].uops[n], (access++)->address);
    }
    return candidates;
}

/* Keeps those whose values in the slowest run lower the bound most. Most groups have none. */
static void choose(Splitter *splitter, const Variable *group, size_t count)
{
    const uint64_t wcet = splitter->entry->bound->wcet;
    Span spans[MAX_CANDIDATES];
    for (size_t i = 0; i < count; i++)
        spans[i] = (Span){ group[i].seen, group[i].seen };
    const uint64_t pinned = count > 0 ? analyze(splitter, group, spans, count, wcet) : wcet;
    if (pinned == wcet)
        return;
    if (count > 1) {
        choose(splitter, group, count / 2);
        choose(splitter, group + count / 2, count - count / 2);
        return;
    }
    size_t at = splitter->count;
    for (; at > 0 && splitter->divided[at - 1].pinned > pinned; at--)
        if (at < MAX_DIVIDED)
            splitter->divided[at] = splitter->divided[at - 1];
    if (at < MAX_DIVIDED) {
        splitter->divided[at] = *group;
        splitter->divided[at].pinned = pinned;
    }
    splitter->count = MIN(splitter->count + 1, MAX_DIVIDED);
}

/* ---- Dividing ---- */

/* The first value of the upper part. Limits are mostly small, so it halves the digits first. */
static int64_t middle(Span span)
{
    if (span.high < 0)
        return -middle((Span){ -span.high - 1, -span.low - 1 });
    if (span.low < 0)
        return 0;
    const guint least = g_bit_storage((gulong)span.low);
    const guint most = g_bit_storage((gulong)span.high);
    return most > least ? INT64_C(1) << (least + most) / 2 : (span.low + span.high + 1) / 2;
}

/* By the input that lowers its bound most. False if each has only one value left. */
static bool divide(Splitter *splitter, const Case *whole, Case best[2])
{
    bool found = false;
    for (size_t i = 0; i < splitter->count; i++) {
        if (whole->spans[i].low == whole->spans[i].high)
            continue;
        Case parts[2] = { *whole, *whole };
        parts[1].spans[i].low = middle(whole->spans[i]);
        parts[0].spans[i].high = parts[1].spans[i].low - 1;
        for (size_t n = 0; n < 2; n++)
            parts[n].wcet =
                analyze(splitter, splitter->divided, parts[n].spans, splitter->count, whole->wcet);
        if (!found ||
            count_add(parts[0].wcet, parts[1].wcet) < count_add(best[0].wcet, best[1].wcet))
            memcpy(best, parts, sizeof parts);
        found = true;
    }
    return found;
}

static int compare_cases(const void *left, const void *right)
{
    const Case *a = left;
    const Case *b = right;
    return (a->wcet < b->wcet) - (a->wcet > b->wcet);
}

static const char *condition_text(Arena *arena, const Splitter *splitter, const Case *it)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < splitter->count; i++) {
        const Span span = it->spans[i];
        const Variable *variable = &splitter->divided[i];
        if (span.low == variable->all.low && span.high == variable->all.high)
            continue;
        g_string_append_printf(text, "%s%s %s %" PRId64, text->len ? ", " : "", variable->name,
                               span.low == span.high ? "=" : "in", span.low);
        if (span.low != span.high)
            g_string_append_printf(text, "..%" PRId64, span.high);
    }
    return arena_strdup(arena, text->str);
}

static CaseSplit describe(Arena *arena, const Splitter *splitter, const GArray *cases)
{
    InputCase *described = ARENA_NEW(arena, InputCase, cases->len);
    for (guint i = 0; i < cases->len; i++) {
        const Case *it = &g_array_index(cases, Case, i);
        described[i] = (InputCase){ condition_text(arena, splitter, it), it->wcet };
    }
    const char *names = NULL;
    for (size_t i = 0; i < splitter->count; i++)
        names =
            arena_printf(arena, "%s%s%s", i ? names : "", i ? ", " : "", splitter->divided[i].name);
    return (CaseSplit){ described->wcet, names, described, cases->len };
}

CaseSplit cases_split(Arena *arena, const SimConfig *config, uint64_t max_cycles,
                      const ValidatedEntry *entry, uint32_t effort,
                      const volatile sig_atomic_t *stop)
{
    g_autoptr(Arena) scratch = arena_new();
    Splitter splitter = { scratch, config,
                          entry,   stop,
                          effort,  .slowest = run_label_input(entry->slowest, entry->address) };
    splitter.stage = stage_new(scratch, config, splitter.slowest.place, max_cycles,
                               (DiagPlace){ 0 }, diag_new(scratch));
    if (!splitter.stage || entry->bound->request.is_handler)
        return (CaseSplit){ .wcet = entry->bound->wcet };
    splitter.sim = stage_quiet_sim(scratch, config);
    stage_enter(splitter.sim, splitter.stage, splitter.slowest.patches,
                splitter.slowest.patch_count, NULL);
    const GArray *candidates = find_candidates(&splitter);
    choose(&splitter, (const Variable *)(void *)candidates->data, candidates->len);

    Case highest = { .wcet = entry->bound->wcet };
    for (size_t i = 0; i < splitter.count; i++)
        highest.spans[i] = splitter.divided[i].all;
    GArray *cases = arena_array(scratch, sizeof(Case));
    g_array_append_val(cases, highest);
    for (Case parts[2]; highest.wcet > entry->observed.max && may_go_on(&splitter) &&
                        divide(&splitter, &highest, parts);
         highest = g_array_index(cases, Case, 0))
        g_array_sort(g_array_prepend_vals(g_array_remove_index(cases, 0), parts, 2), compare_cases);
    return describe(arena, &splitter, cases);
}
