/* The bounds that facts give a loop. */
#include "flow/bind/line.h"
#include "flow/bind/retry.h"

enum { MAX_MATCHES = 1000 }; /* in one context, where each is compared with all the others */

/* A claim that speaks of a loop, in whatever context. */
typedef struct {
    const Claim *claim;
    const SourceInstance *instance; /* to match its context with */
    const Nest *nest;               /* if it is about one of the shape's nests */
    const BindExpr *max_expr;
} Match;

typedef struct {
    const CfgFunction *function;
    const CfgLoop *loop;
    const LoopShape *shape; /* NULL unless a line or a recursion made it of interest */
    GArray *matches;
    const char *refusal;
} Plan;

void bind_claim_loop(Binder *binder, Claim *claim)
{
    const Fact *fact = claim->fact;
    if (fact->at.kind != LOCATOR_RETRY && !bind_find_code(binder, fact, fact->at, &claim->site))
        return;
    if (claim->site.line.file && bind_line_region(binder, claim->site.line, &claim->region) > 1)
        bind_reject(binder, fact, "several loops start on that line; add a cb:column");
    else
        g_ptr_array_add(binder->loop_claims, claim);
}

static uint32_t header_address(const Plan *plan)
{
    return plan->function->blocks[plan->loop->header].address;
}

static void refuse(Binder *binder, Plan *plan, const Fact *fact, const char *why)
{
    const char *attributes = bind_address_attributes(binder, header_address(plan));
    bind_reject(binder, fact, "it may not mean the loop at %s, since %s", attributes, why);
    if (!plan->refusal)
        plan->refusal = arena_printf(binder->arena, "the annotation at %s:%u was not used: %s",
                                     fact->stated_at.file, fact->stated_at.line, why);
}

/* Whether the instruction may change the value, other than through a pointer. */
static bool changes(const Abi *abi, const Insn *insn, const BindExpr *expr)
{
    if (!expr)
        return false;
    const bool calls = insn_is_call(insn);
    const RegSet written = insn->writes | (calls ? ~(abi->preserved | REG_BIT(abi->sp)) : 0);
    if (expr->kind == BIND_REGISTER)
        return expr->reg < REG_ARCH_COUNT && (written & REG_BIT(expr->reg));
    const BindExpr *base = expr->a;
    uint32_t offset = 0;
    if (expr->kind == BIND_LOAD && base->kind == BIND_OPERATOR && base->op == OP_ADD) {
        offset = base->b->constant;
        base = base->a;
    }
    for (const Uop *uop = insn->uops; expr->kind == BIND_LOAD && uop < insn->uops + insn->uop_count;
         uop++)
        if (uop->op == OP_STORE && (base->kind != BIND_REGISTER || uop->a >= REG_ARCH_COUNT ||
                                    (uop->a == base->reg && uop->imm - offset + 3 < 7)))
            return true;
    return changes(abi, insn, expr->a) || changes(abi, insn, expr->b);
}

/* CompCert names what holds the bound at a place inside the loop, which may be a temporary. */
static bool holds_from_the_start(const Binder *binder, const Plan *plan, const Match *match)
{
    const Claim *claim = match->claim;
    if (!claim->fact->loop.anywhere_inside || claim->fact->at.kind == LOCATOR_LOOP_NUMBER ||
        claim->site.address == header_address(plan))
        return true;
    for (uint32_t b = plan->loop->header; b < plan->loop->end; b++) {
        const CfgBlock *block = &plan->function->blocks[b];
        for (uint32_t i = 0; i < block->insn_count; i++)
            if (changes(&binder->isa->abi, &block->insns[i], match->max_expr))
                return false;
    }
    return true;
}

static void add_match(Binder *binder, Plan *plan, Match match)
{
    const Fact *fact = match.claim->fact;
    if (fact->kind == FACT_LOOP && fact->loop.max_expr) {
        match.max_expr = bind_count(binder, fact, fact->loop.max_expr, header_address(plan));
        if (!match.max_expr) {
            const char *why = binder->verdicts[fact->index].why;
            refuse(binder, plan, fact, why ? why : "its expression has no value here");
        } else if (!holds_from_the_start(binder, plan, &match)) {
            match.max_expr = NULL;
            refuse(binder, plan, fact, "the loop changes what its expression reads");
        }
    }
    g_array_append_val(plan->matches, match);
}

static uint32_t block_holding(const Plan *plan, uint32_t address)
{
    for (uint32_t b = plan->loop->header; b < plan->loop->end; b++) {
        const CfgBlock *block = &plan->function->blocks[b];
        if (block->address <= address && address < insn_end(cfg_last_insn(block)) &&
            &plan->function->loops[block->loop] == plan->loop)
            return b;
    }
    return CFG_NONE;
}

/* Why an address in one of the loop's own blocks does not name it, or NULL if it does. */
static const char *address_doubt(const Plan *plan, const Claim *claim, uint32_t block)
{
    if (claim->site.address == header_address(plan))
        return NULL;
    if (!claim->fact->loop.anywhere_inside)
        return "its address is inside the loop, and not that of the header";
    g_autofree bool *cut = g_new0(bool, plan->loop->end);
    cut[block] = true;
    return bind_cycle_avoids(plan->function, plan->loop, cut, NULL)
               ? "the loop can repeat without passing its address"
               : NULL;
}

static void match_address(Binder *binder, Plan *plan, const Claim *claim)
{
    const Locator at = claim->fact->at;
    const char *doubt = NULL;
    if (at.kind == LOCATOR_LOOP_NUMBER) {
        if (claim->site.address != plan->function->address)
            return;
        if (plan->function->loop_count > 1 || at.offset != 1)
            doubt = "how aiT numbers the loops of a function is not known";
    } else {
        const uint32_t block = block_holding(plan, claim->site.address);
        if (block == CFG_NONE)
            return;
        doubt = address_doubt(plan, claim, block);
    }
    if (doubt)
        refuse(binder, plan, claim->fact, doubt);
    else
        add_match(
            binder, plan,
            (Match){ claim, .instance = image_instance_at(binder->image, header_address(plan)) });
}

static void match_retry(Binder *binder, Plan *plan, const Claim *claim)
{
    if (bind_is_retry_loop(plan->function, plan->loop))
        add_match(
            binder, plan,
            (Match){ claim, .instance = image_instance_at(binder->image, header_address(plan)) });
}

static bool has_test_of(const LoopShape *shape, const CodeRegion *region)
{
    for (size_t i = 0; i < shape->branch_count; i++) {
        const LoopBranch *branch = &shape->branches[i];
        if (branch->exits && branch->in.nest && branch->in.nest->region == region)
            return true;
    }
    return false;
}

static void match_region(Binder *binder, Plan *plan, const Claim *claim)
{
    const LoopShape *shape = plan->shape;
    for (size_t i = 0; i < shape->nest_count; i++) {
        const Nest *nest = shape->nests[i];
        const bool named = claim->region ? nest->region == claim->region
                                         : nest->region && nest->region->kind == CODE_FUNCTION &&
                                               site_is_instance(claim->site, nest->instance);
        if (named && shape->doubt)
            refuse(binder, plan, claim->fact, shape->doubt);
        else if (named)
            add_match(binder, plan, (Match){ claim, nest->instance, nest, NULL });
    }
    if (shape->nest_count == 0 && claim->region && has_test_of(shape, claim->region))
        refuse(binder, plan, claim->fact,
               "no test of that source loop ends it; a macro or the compiler may have made it");
}

static void note_missing_source(Binder *binder, const Claim *claim)
{
    const SourceFile *file = claim->site.line.file;
    const Source *source = sources_get(binder->sources, file);
    const char *trouble = source->outline ? source->outline->fault : NULL;
    trouble = source->mismatch ? source->mismatch : trouble;
    if (source->path && !trouble)
        return;
    diag_add(binder->diag, trouble ? DIAG_WARNING : DIAG_NOTE,
             (DiagPlace){ .file = claim->fact->stated_at.file },
             "give the source that was compiled with --source-dir, so that a loop which the "
             "compiler removed cannot pass for the one around it",
             "lines of %s were matched with loops by the line table alone: %s", file->name,
             trouble ? trouble : "the file was not found");
}

static void match_line(Binder *binder, Plan *plan, const Claim *claim)
{
    const LoopShape *shape = plan->shape;
    if (bind_is_source_loop(shape) || !bind_loop_exits_on(shape, claim->site))
        return;
    const char *doubt = bind_line_doubt(binder, plan->function, plan->loop, claim->site);
    note_missing_source(binder, claim);
    if (doubt)
        refuse(binder, plan, claim->fact, doubt);
    else
        add_match(binder, plan, (Match){ claim, .instance = shape->instance });
}

static Plan *plan_for(Binder *binder, const CfgFunction *function, const CfgLoop *loop)
{
    Plan *plan = g_hash_table_lookup(binder->plans, loop);
    if (plan)
        return plan;
    plan = ARENA_NEW(binder->arena, Plan, 1);
    *plan = (Plan){ .function = function, .loop = loop };
    plan->matches = arena_adopt(binder->arena, g_array_new(FALSE, FALSE, sizeof(Match)),
                                (GDestroyNotify)g_array_unref);
    g_hash_table_insert(binder->plans, (CfgLoop *)loop, plan);
    for (guint i = 0; i < binder->loop_claims->len; i++) {
        const Claim *claim = g_ptr_array_index(binder->loop_claims, i);
        if (claim->fact->at.kind == LOCATOR_RETRY) {
            match_retry(binder, plan, claim);
            continue;
        }
        if (claim->site.has_address) {
            match_address(binder, plan, claim);
            continue;
        }
        plan->shape = bind_shape(binder, function, loop);
        (claim->region ? match_region : match_line)(binder, plan, claim);
    }
    /* Compilers turn recursion into loops. */
    for (guint i = 0; i < binder->function_claims->len; i++) {
        const Claim *claim = g_ptr_array_index(binder->function_claims, i);
        if (claim->fact->kind != FACT_RECURSION)
            continue;
        plan->shape = bind_shape(binder, function, loop);
        match_region(binder, plan, claim);
    }
    return plan;
}

static bool same_context(const Step *a, const Step *b)
{
    for (; a && b; a = a->outer, b = b->outer)
        if (a->is_call != b->is_call || a->site.address != b->site.address ||
            a->site.line.line != b->site.line.line ||
            a->site.declared.line != b->site.declared.line)
            return false;
    return a == b;
}

/* As in OTAWA, of the bounds that one file gives a loop in one context, the largest maximum and the
 * last total and minimum win. Pragmas for one loop come from the branches of an #if. */
static LoopFact surviving_limits(const GPtrArray *matches, guint index)
{
    const Match *match = g_ptr_array_index(matches, index);
    const Fact *fact = match->claim->fact;
    LoopFact limits = fact->loop;
    for (guint i = 0; i < matches->len; i++) {
        const Match *other = g_ptr_array_index(matches, i);
        const Fact *rival = other->claim->fact;
        if (rival->kind != FACT_LOOP || other->nest != match->nest ||
            !g_str_equal(rival->stated_at.file, fact->stated_at.file) ||
            !same_context(other->claim->context, match->claim->context))
            continue;
        if (rival->loop.max != COUNT_UNBOUNDED && rival->loop.max > limits.max)
            limits.max = COUNT_UNBOUNDED;
        if (i > index && rival->loop.total != COUNT_UNBOUNDED)
            limits.total = COUNT_UNBOUNDED;
        if (i > index && rival->loop.min > 0)
            limits.min = 0;
    }
    return limits;
}

/* Each activation but the first is at most one back edge of the loop that replaces the calls. */
static LoopFact limits_of(const GPtrArray *matches, guint index)
{
    const Claim *claim = ((const Match *)g_ptr_array_index(matches, index))->claim;
    if (claim->fact->kind == FACT_LOOP) {
        LoopFact limits = surviving_limits(matches, index);
        limits.min = claim->site.has_address ? limits.min : 0;
        return limits;
    }
    const RecursionFact *recursion = &claim->fact->recursion;
    return (LoopFact){ .max = MIN(recursion->depth, recursion->total) - 1,
                       .total = COUNT_UNBOUNDED,
                       .wait_cycles = COUNT_UNBOUNDED };
}

static void tighten(uint64_t *limit, const Fact **source, uint64_t stated, const Fact *fact)
{
    if (stated < *limit) {
        *limit = stated;
        *source = fact;
    }
}

static void note_passes(BindLoop *known, const Plan *plan, uint64_t repeats, const Fact *fact)
{
    if (repeats == COUNT_UNBOUNDED || (known->whole && known->whole_passes <= repeats))
        return;
    known->whole = plan->loop;
    known->whole_passes = repeats + 1;
    known->whole_fact = fact;
}

static void apply(BindLoop *known, LoopFact limits, const Match *match, bool irreducible)
{
    const Fact *fact = match->claim->fact;
    /* Entered in the middle, it reaches the header once before a whole pass is done. */
    const bool extra = irreducible && !match->claim->site.has_address;
    tighten(&known->max, &known->max_fact, count_add(limits.max, extra), fact);
    tighten(&known->total, &known->total_fact, count_mul(limits.total, 1 + extra), fact);
    tighten(&known->wait_cycles, &known->wait_fact, limits.wait_cycles, fact);
    if (limits.min > known->min) {
        known->min = limits.min;
        known->min_fact = fact;
    }
    if (match->max_expr && !known->max_expr && !irreducible) {
        known->max_expr = match->max_expr;
        known->expr_fact = fact;
    }
}

static bool is_inlined_recursion(const LoopShape *shape, const Nest *nest)
{
    for (const Nest *outer = nest; outer != shape->nests[0];) {
        outer = outer->parent;
        if (outer->region == nest->region)
            return nest->region->kind == CODE_FUNCTION;
    }
    return false;
}

/* The most back edges of one source loop per entry, or for a recursion, of all its calls. */
static uint64_t nest_limit(const GPtrArray *matches, const Nest *nest, const Fact **source)
{
    uint64_t limit = COUNT_UNBOUNDED;
    for (guint i = 0; i < matches->len; i++) {
        const Match *match = g_ptr_array_index(matches, i);
        const Fact *fact = match->claim->fact;
        if (match->nest != nest)
            continue;
        const LoopFact limits = limits_of(matches, i);
        tighten(&limit, source,
                fact->kind == FACT_LOOP ? MIN(limits.max, limits.total) : fact->recursion.total,
                fact);
    }
    return limit;
}

/* How long one source loop waits per entry, if no other of the merged loops is inside it. */
static uint64_t nest_wait(const LoopShape *shape, const GPtrArray *matches, const Nest *nest,
                          const Fact **source)
{
    uint64_t wait = COUNT_UNBOUNDED;
    for (size_t i = 0; i < shape->nest_count; i++)
        if (shape->nests[i]->parent == nest)
            return wait;
    for (guint i = 0; i < matches->len; i++) {
        const Match *match = g_ptr_array_index(matches, i);
        if (match->nest == nest)
            tighten(&wait, source, limits_of(matches, i).wait_cycles, match->claim->fact);
    }
    return wait;
}

/* A merged loop repeats at most as often as its source loops together. One with N back edges makes
 * N + 1 passes, and so enters each loop inside it that often. One that waits adds its time, and
 * the passes that may follow that. */
static void apply_merged(Binder *binder, Plan *plan, const GPtrArray *matches, BindLoop *known)
{
    const LoopShape *shape = plan->shape;
    g_autofree uint64_t *passes = g_new0(uint64_t, shape->nest_count);
    g_autofree const Fact **facts = g_new0(const Fact *, shape->nest_count);
    const Nest *unbounded = NULL;
    const Fact *any = NULL;
    const Fact *waits = NULL;
    uint64_t sum = plan->loop->irreducible;
    uint64_t waiting = 0;
    for (size_t i = 0; i < shape->nest_count; i++) {
        const Nest *nest = shape->nests[i];
        uint64_t entries = 1;
        for (size_t outer = 0; outer < i; outer++)
            entries = shape->nests[outer] == nest->parent ? passes[outer] : entries;
        uint64_t limit =
            is_inlined_recursion(shape, nest) ? 0 : nest_limit(matches, nest, &facts[i]);
        const uint64_t wait =
            limit == COUNT_UNBOUNDED ? nest_wait(shape, matches, nest, &facts[i]) : COUNT_UNBOUNDED;
        if (wait != COUNT_UNBOUNDED) {
            waits = facts[i];
            waiting = count_add(waiting, count_mul(entries, wait));
            limit = FLOW_LATE_PASSES;
        }
        unbounded = limit == COUNT_UNBOUNDED ? nest : unbounded;
        any = any ? any : facts[i];
        sum = count_add(sum, count_mul(entries, limit));
        passes[i] = count_mul(entries, count_add(limit, 1));
    }
    if (any && unbounded)
        refuse(binder, plan, any,
               arena_printf(binder->arena, "it is merged with the %s at %s:%u, which has no %s",
                            unbounded->region->kind == CODE_FUNCTION ? "recursion" : "loop",
                            unbounded->file->name, unbounded->region->whole.first.line,
                            unbounded->region->kind == CODE_FUNCTION ? "total" : "maxcount"));
    for (size_t i = 0; !unbounded && i < shape->nest_count; i++)
        if (facts[i] != (waits ? waits : any))
            bind_judge(binder, facts[i], BIND_NEEDED, NULL);
    if (unbounded)
        return;
    if (waits) {
        known->wait_cycles = waiting;
        known->wait_fact = waits;
        known->working_passes = sum;
        return;
    }
    tighten(&known->max, &known->max_fact, sum, any);
    note_passes(known, plan, sum, any);
}

/* Jump threading splits one source loop into a nest. The headers in it are each reached at most
 * once in a pass of the source loop, so their bounds do not multiply. */
static void find_whole(Binder *binder, const Plan *plan, BindPath path, BindLoop *known)
{
    if (!known->whole || plan->loop->parent == CFG_NONE)
        return;
    const CfgLoop *parent = &plan->function->loops[plan->loop->parent];
    const LoopShape *around = bind_shape(binder, plan->function, parent);
    for (size_t i = 0; i < plan->shape->nest_count; i++) {
        const Nest *nest = plan->shape->nests[i];
        if (nest->region->kind == CODE_FUNCTION || !bind_shape_repeats(around, nest))
            return;
    }
    const BindLoop outer = bind_loop(binder, plan->function, parent, path);
    if (outer.whole) {
        known->whole = outer.whole;
        known->whole_passes = outer.whole_passes;
        known->whole_fact = outer.whole_fact;
    }
}

BindLoop bind_loop(Binder *binder, const CfgFunction *function, const CfgLoop *loop, BindPath path)
{
    BindLoop known = { .max = COUNT_UNBOUNDED,
                       .total = COUNT_UNBOUNDED,
                       .wait_cycles = COUNT_UNBOUNDED };
    if (binder->fact_count == 0)
        return known;
    Plan *plan = plan_for(binder, function, loop);
    g_autoptr(GPtrArray) matches = g_ptr_array_new();
    for (guint i = 0; i < plan->matches->len; i++) {
        Match *match = &g_array_index(plan->matches, Match, i);
        if (bind_in_context(binder, match->claim->context, path, match->instance))
            g_ptr_array_add(matches, match);
    }
    if (matches->len > MAX_MATCHES) {
        refuse(binder, plan, ((const Match *)matches->pdata[MAX_MATCHES])->claim->fact,
               "that loop is over the limit of 1,000 annotations; keep only the one that holds");
        return known;
    }

    const bool merged = plan->shape && plan->shape->nest_count > 1 && !plan->shape->doubt;
    for (guint i = 0; i < matches->len; i++) {
        const Match *match = g_ptr_array_index(matches, i);
        const Fact *fact = match->claim->fact;
        if (match->nest && merged)
            continue;
        const LoopFact limits = limits_of(matches, i);
        apply(&known, limits, match, loop->irreducible);
        if (match->nest)
            note_passes(&known, plan, limits.max, fact);
        if (fact->kind != FACT_LOOP || !fact->loop.max_expr || match->max_expr)
            bind_outdone(binder, fact);
    }
    if (merged)
        apply_merged(binder, plan, matches, &known);
    find_whole(binder, plan, path, &known);
    const Fact *used[] = { known.min_fact, known.max_fact, known.total_fact, known.expr_fact,
                           known.wait_fact };
    for (size_t i = 0; i < G_N_ELEMENTS(used); i++)
        bind_hand_over(binder, used[i]);
    return known;
}

const char *bind_refusal(Binder *binder, const CfgFunction *function, const CfgLoop *loop)
{
    return plan_for(binder, function, loop)->refusal;
}
