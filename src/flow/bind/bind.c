#include "flow/bind/binder.h"

bool bind_reject(Binder *binder, const Fact *fact, const char *format, ...)
{
    FactVerdict *verdict = &binder->verdicts[fact->index];
    if (verdict->verdict != BIND_UNMATCHED || verdict->why)
        return false;
    va_list arguments;
    va_start(arguments, format);
    verdict->why = arena_adopt(binder->arena, g_strdup_vprintf(format, arguments), g_free);
    va_end(arguments);
    return false;
}

static void raise_verdict(Binder *binder, const Fact *fact, BindVerdict verdict, const char *why)
{
    FactVerdict *known = &binder->verdicts[fact->index];
    if (verdict > known->verdict)
        *known = (FactVerdict){ fact, verdict, why ? arena_strdup(binder->arena, why) : NULL };
}

const Fact *bind_hand_over(Binder *binder, const Fact *fact)
{
    if (fact && !binder->judged[fact->index])
        raise_verdict(binder, fact, BIND_NEEDED, NULL);
    return fact;
}

void bind_outdone(Binder *binder, const Fact *fact)
{
    if (fact)
        raise_verdict(binder, fact, BIND_REDUNDANT, NULL);
}

void bind_judge(Binder *binder, const Fact *fact, BindVerdict verdict, const char *why)
{
    if (!fact)
        return;
    if (!binder->judged[fact->index])
        binder->verdicts[fact->index] = (FactVerdict){ .fact = fact };
    binder->judged[fact->index] = true;
    if (verdict == BIND_UNMATCHED && why)
        bind_reject(binder, fact, "%s", why);
    if (verdict == BIND_DISPROVED && binder->verdicts[fact->index].verdict != BIND_DISPROVED)
        diag_add(binder->diag, DIAG_BAD_INPUT, fact->stated_at,
                 "correct it, or confine it to the calls in which it holds",
                 "the analysis disproves that %s: %s", fact->description, why);
    raise_verdict(binder, fact, verdict, why);
}

bool bind_was_judged(const Binder *binder, const Fact *fact)
{
    return binder->judged[fact->index];
}

void bind_attach(Binder *binder, const Claim *claim, uint32_t address)
{
    GPtrArray *claims = g_hash_table_lookup(binder->insn_claims, GUINT_TO_POINTER(address));
    if (!claims) {
        claims = g_ptr_array_new();
        g_hash_table_insert(binder->insn_claims, GUINT_TO_POINTER(address), claims);
    }
    g_ptr_array_add(claims, (Claim *)claim);
}

static void claim_function(Binder *binder, Claim *claim)
{
    const Fact *fact = claim->fact;
    if (!bind_find_function(binder, fact, fact->at, &claim->site))
        return;
    /* A clone may be only a part of the function, so it has neither its cost nor its end. */
    if (fact->kind != FACT_RECURSION) {
        if (!bind_find_code(binder, fact, fact->at, &claim->site))
            return;
        claim->site.declared = (SourcePosition){ 0 };
    }
    g_ptr_array_add(binder->function_claims, claim);
}

static void claim_fact(Binder *binder, const Fact *fact)
{
    Claim *claim = ARENA_NEW(binder->arena, Claim, 1);
    claim->fact = fact;
    if (!bind_find_context(binder, fact, fact->context, &claim->context))
        return;
    switch (fact->kind) {
    case FACT_LOOP:
        bind_claim_loop(binder, claim);
        break;
    case FACT_RECURSION:
    case FACT_NORETURN:
        claim_function(binder, claim);
        break;
    case FACT_VALUE:
        bind_claim_value(binder, claim);
        break;
    case FACT_MEMORY:
        bind_claim_memory(binder, claim);
        break;
    case FACT_FLOW:
        g_ptr_array_add(binder->flow_claims, claim);
        break;
    default:
        if (fact->kind == FACT_COST && fact->cost.of_function)
            claim_function(binder, claim);
        else
            bind_claim_insn(binder, claim);
    }
}

static GHashTable *new_table(Arena *arena, GDestroyNotify free_value)
{
    return arena_adopt(arena, g_hash_table_new_full(NULL, NULL, NULL, free_value),
                       (GDestroyNotify)g_hash_table_unref);
}

Binder *bind_new(Arena *arena, const Image *image, const Isa *isa, const Annotations *annotations,
                 uint32_t entry, Diag *diag)
{
    const size_t count = annotations ? annotations->count : 0;
    Binder *binder = ARENA_NEW(arena, Binder, 1);
    *binder = (Binder){
        .arena = arena,
        .image = image,
        .isa = isa,
        .entry = entry,
        .diag = diag,
        .sources = sources_new(arena, image, annotations ? annotations->source_dirs : NULL),
        .fact_count = count,
        .verdicts = ARENA_NEW(arena, FactVerdict, count),
        .judged = ARENA_NEW(arena, bool, count),
        .loop_claims = arena_ptr_array(arena),
        .function_claims = arena_ptr_array(arena),
        .flow_claims = arena_ptr_array(arena),
        .insn_claims = new_table(arena, (GDestroyNotify)g_ptr_array_unref),
        .initial_values = arena_array(arena, sizeof(BindValue)),
        .memory = arena_array(arena, sizeof(BindMemory)),
        .nests = new_table(arena, (GDestroyNotify)g_ptr_array_unref),
        .shapes = new_table(arena, NULL),
        .plans = new_table(arena, NULL),
    };
    for (size_t i = 0; i < count; i++) {
        binder->verdicts[i].fact = &annotations->facts[i];
        claim_fact(binder, &annotations->facts[i]);
    }
    return binder;
}

static void apply_to_function(Binder *binder, const Claim *claim, BindFunction *known,
                              GArray *values)
{
    const Fact *fact = claim->fact;
    bind_outdone(binder, fact);
    if (fact->kind == FACT_NORETURN) {
        known->noreturn_fact = fact;
    } else if (fact->kind == FACT_VALUE) {
        bind_hand_over(binder, fact);
        g_array_append_val(values, claim->value);
    } else if (fact->kind == FACT_RECURSION) {
        if (fact->recursion.depth < known->depth || fact->recursion.total < known->total)
            known->recursion_fact = bind_hand_over(binder, fact);
        known->depth = MIN(known->depth, fact->recursion.depth);
        known->total = MIN(known->total, fact->recursion.total);
    } else if (!known->cost_fact || fact->cost.max_cycles < known->max_cycles) {
        known->cost_fact = fact;
        known->min_cycles = fact->cost.min_cycles;
        known->max_cycles = fact->cost.max_cycles;
    }
}

BindFunction bind_function(Binder *binder, uint32_t function, BindPath path)
{
    BindFunction known = { .depth = COUNT_UNBOUNDED, .total = COUNT_UNBOUNDED };
    g_autoptr(GArray) values = NULL;
    for (guint i = 0; i < binder->function_claims->len; i++) {
        const Claim *claim = g_ptr_array_index(binder->function_claims, i);
        if (!bind_site_is_function(binder, claim->site, function) ||
            !bind_in_context(binder, claim->context, path, NULL))
            continue;
        if (!values)
            values = g_array_new(FALSE, FALSE, sizeof(BindValue));
        apply_to_function(binder, claim, &known, values);
    }
    if (values && values->len > 0)
        known.values =
            arena_take_array(binder->arena, g_steal_pointer(&values), &known.value_count);
    bind_hand_over(binder, known.cost_fact);
    bind_hand_over(binder, known.noreturn_fact);
    return known;
}

const BindValue *bind_initial_values(Binder *binder, size_t *count)
{
    *count = binder->initial_values->len;
    return (const BindValue *)(void *)binder->initial_values->data;
}

const BindMemory *bind_memory(Binder *binder, size_t *count)
{
    *count = binder->memory->len;
    return (const BindMemory *)(void *)binder->memory->data;
}
