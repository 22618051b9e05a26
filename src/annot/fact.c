#include "annot/fact.h"

#include <inttypes.h>

#include "annot/expr.h"

const char *fact_kind_name(FactKind kind)
{
    static const char *const names[] = {
        [FACT_LOOP] = "loop",
        [FACT_RECURSION] = "recursion",
        [FACT_COST] = "cost",
        [FACT_NORETURN] = "noreturn",
        [FACT_RETURN] = "return",
        [FACT_TARGETS] = "targets",
        [FACT_ALWAYS_TAKEN] = "always_taken",
        [FACT_NEVER_TAKEN] = "never_taken",
        [FACT_INFEASIBLE] = "infeasible",
        [FACT_ACCESS] = "access",
        [FACT_VALUE] = "value",
        [FACT_MEMORY] = "memory",
        [FACT_FLOW] = "flow",
    };
    return names[kind];
}

const char *locator_text(Arena *arena, Locator locator)
{
    switch (locator.kind) {
    case LOCATOR_ADDRESS:
        return arena_printf(arena, "0x%08" PRIx32, (uint32_t)locator.offset);
    case LOCATOR_SYMBOL:
        if (locator.offset == 0)
            return locator.name;
        return arena_printf(arena, "%s%c%#" PRIx64, locator.name, locator.offset < 0 ? '-' : '+',
                            (uint64_t)ABS(locator.offset));
    case LOCATOR_LINE:
        if (locator.column == 0)
            return arena_printf(arena, "%s:%u", locator.name, locator.line);
        return arena_printf(arena, "%s:%u:%u", locator.name, locator.line, locator.column);
    case LOCATOR_LOOP_NUMBER:
        return arena_printf(arena, "%s.L%" PRId64, locator.name, locator.offset);
    case LOCATOR_FILES:
        return arena_printf(arena, "each unknown address in %s", locator.name);
    case LOCATOR_RETRY:
        return "each exclusive store";
    case LOCATOR_NONE:
        break;
    }
    return "the entry";
}

/* Clauses after the first are set off by commas. */
static void add_limit(GString *text, size_t *clauses, const char *before, uint64_t limit,
                      const char *after)
{
    if (limit != COUNT_UNBOUNDED)
        g_string_append_printf(text, "%s %s %" PRIu64 " %s", (*clauses)++ ? "," : "", before, limit,
                               after);
}

static void describe_loop(Arena *arena, GString *text, const LoopFact *loop)
{
    size_t clauses = 0;
    if (loop->max_expr) {
        g_string_append_printf(text, " repeats at most %s times", expr_text(arena, loop->max_expr));
        clauses++;
    }
    add_limit(text, &clauses, "repeats at most", loop->max, "times");
    if (loop->min > 0)
        add_limit(text, &clauses, "repeats at least", loop->min, "times");
    add_limit(text, &clauses, "repeats at most", loop->total, "times in all");
    add_limit(text, &clauses, "waits at most", loop->wait_cycles, "cycles");
}

static const char *value_text(Arena *arena, Locator value)
{
    if (value.kind == LOCATOR_ADDRESS && value.offset <= UINT16_MAX)
        return arena_printf(arena, "%" PRId64, value.offset);
    return locator_text(arena, value);
}

static const char *values_text(Arena *arena, ValueSet values)
{
    const char *low = value_text(arena, values.low);
    const char *high = value_text(arena, values.high);
    if (g_str_equal(low, high))
        return low;
    if (values.stride > 1)
        return arena_printf(arena, "from %s to %s in steps of %u", low, high, values.stride);
    return arena_printf(arena, "from %s to %s", low, high);
}

static const char *area_text(Arena *arena, Area area)
{
    const char *start = locator_text(arena, area.start);
    if (area.end.kind != LOCATOR_NONE)
        return arena_printf(arena, "%s to %s", start, locator_text(arena, area.end));
    return area.size ? arena_printf(arena, "%u bytes at %s", area.size, start) : start;
}

static void describe_memory(Arena *arena, GString *text, const MemoryFact *memory)
{
    static const char *const kinds[] = {
        [STATED_VOLATILE] = "volatile",
        [STATED_VARIABLE] = "variable",
        [STATED_STABLE] = "stable",
        [STATED_CONSTANT] = "constant",
    };
    g_string_printf(text, "%s is %s", area_text(arena, memory->area),
                    memory->kind == STATED_RANGE ? values_text(arena, memory->values)
                                                 : kinds[memory->kind]);
}

/* The terms whose factors have this sign. */
static void describe_side(Arena *arena, GString *text, const FlowFact *flow, int64_t sign)
{
    size_t written = 0;
    for (size_t i = 0; i < flow->count; i++) {
        const CountTerm *term = &flow->terms[i];
        const int64_t factor = term->factor * sign;
        if (factor <= 0)
            continue;
        g_string_append(text, written++ ? " + " : "");
        if (term->at.kind == LOCATOR_NONE)
            g_string_append_printf(text, "%" PRId64, factor);
        else if (factor != 1)
            g_string_append_printf(text, "%" PRId64 " * ", factor);
        if (term->at.kind != LOCATOR_NONE)
            g_string_append_printf(text, "runs(%s)", locator_text(arena, term->at));
    }
    g_string_append(text, written ? "" : "0");
}

static void describe_claim(Arena *arena, GString *text, const Fact *fact, const char *at)
{
    size_t clauses = 0;
    switch (fact->kind) {
    case FACT_LOOP:
        g_string_printf(text, "loop at %s", at);
        describe_loop(arena, text, &fact->loop);
        break;
    case FACT_RECURSION:
        g_string_printf(text, "recursion of %s", at);
        add_limit(text, &clauses, "is at most", fact->recursion.depth, "calls deep");
        add_limit(text, &clauses, "makes at most", fact->recursion.total, "calls");
        break;
    case FACT_COST:
        g_string_printf(text, "%s takes %" PRIu64 " to %" PRIu64 " cycles", at,
                        fact->cost.min_cycles, fact->cost.max_cycles);
        break;
    case FACT_NORETURN:
        g_string_printf(text, "%s never returns", at);
        break;
    case FACT_RETURN:
        g_string_printf(text, "%s is a return", at);
        break;
    case FACT_TARGETS:
        g_string_printf(text, "%s goes only to", at);
        for (size_t i = 0; i < fact->targets.count; i++)
            g_string_append_printf(text, "%s %s", i ? "," : "",
                                   locator_text(arena, fact->targets.items[i]));
        break;
    case FACT_ALWAYS_TAKEN:
    case FACT_NEVER_TAKEN:
        g_string_printf(text, "branch at %s is %s taken", at,
                        fact->kind == FACT_ALWAYS_TAKEN ? "always" : "never");
        break;
    case FACT_INFEASIBLE:
        g_string_printf(text, "%s never runs", at);
        break;
    case FACT_ACCESS:
        g_string_printf(text, "access at %s stays within", at);
        for (size_t i = 0; i < fact->access.count; i++)
            g_string_append_printf(text, "%s %s", i ? "," : "",
                                   area_text(arena, fact->access.areas[i]));
        break;
    case FACT_VALUE:
        g_string_printf(text, "%s is %s at %s", expr_text(arena, fact->value.holder),
                        values_text(arena, fact->value.values), at);
        break;
    case FACT_MEMORY:
        describe_memory(arena, text, &fact->memory);
        break;
    case FACT_FLOW:
        describe_side(arena, text, &fact->flow, 1);
        g_string_append(text, fact->flow.equality ? " = " : " <= ");
        describe_side(arena, text, &fact->flow, -1);
        break;
    }
}

const char *fact_describe(Arena *arena, const Fact *fact)
{
    g_autoptr(GString) text = g_string_new(NULL);
    describe_claim(arena, text, fact, locator_text(arena, fact->at));
    for (const ContextStep *step = fact->context; step; step = step->outer)
        g_string_append_printf(text, step->is_call ? ", under the call at %s" : ", within %s",
                               locator_text(arena, step->at));
    return arena_strdup(arena, text->str);
}
