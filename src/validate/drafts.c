#include "validate/drafts.h"

#include <inttypes.h>

#include "flow/bind_report.h"
#include "image/place.h"

enum { MAX_FRAMES = 1 << 16, MAX_SKIPPED_FRAMES = 4 };

typedef struct {
    uint32_t function, return_address;
    uint32_t last; /* the latest instruction that ran in it */
    bool is_tail;  /* its return is that of the frame below it too */
} Frame;

typedef struct {
    Draft *draft;
    GHashTable *members; /* of a loop: the addresses of its instructions */
    GArray *repeats;     /* by frame */
    uint64_t depth;      /* of a recursion */
} Watched;

typedef struct {
    Arena *arena;
    Sim *sim;
    const Measurement *entry;
    uint64_t max_calls;
    GHashTable *by_address; /* the Watched that speak of an instruction */
    GArray *frames;
    uint32_t exceptions; /* among them */
    SimObserver observer;
} Watcher;

FlowGap draft_loop_gap(const FlowResult *flow, const FlowLoop *loop)
{
    const FlowContext *context = &flow->contexts[flow->scopes[loop->scope].context];
    return (FlowGap){ .kind = FLOW_GAP_LOOP,
                      .address = loop->header_address,
                      .function = context->function,
                      .loop = loop->cfg,
                      .reason = "no run took it as far as its proven bound" };
}

Drafts drafts_new(Arena *arena, const FlowOutcome *outcome)
{
    const FlowResult *flow = outcome->result;
    const size_t loop_count = flow ? flow->loop_count : 0;
    Drafts drafts = { ARENA_NEW(arena, Draft, outcome->gap_count + loop_count), 0 };
    for (size_t i = 0; i < outcome->gap_count; i++)
        drafts.items[drafts.count++] = (Draft){ outcome->gaps[i], COUNT_UNBOUNDED,
                                                .targets = arena_array(arena, sizeof(uint32_t)) };
    g_autoptr(GHashTable) by_header = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < loop_count; i++) {
        const FlowLoop *loop = &flow->loops[i];
        Draft *draft = g_hash_table_lookup(by_header, GUINT_TO_POINTER(loop->header_address));
        if (!draft) {
            draft = &drafts.items[drafts.count++];
            draft->gap = draft_loop_gap(flow, loop);
            g_hash_table_insert(by_header, GUINT_TO_POINTER(loop->header_address), draft);
        }
        draft->proven = MAX(draft->proven, loop->wait_cycles ? 0 : loop->max);
    }
    return drafts;
}

/* ---- Watching ---- */

static Frame *top(const Watcher *watcher)
{
    return &g_array_index(watcher->frames, Frame, watcher->frames->len - 1);
}

static const GPtrArray *watched_at(const Watcher *watcher, uint32_t address)
{
    static const GPtrArray none;
    const GPtrArray *list = g_hash_table_lookup(watcher->by_address, GUINT_TO_POINTER(address));
    return list ? list : &none;
}

static void count_activation(const Watcher *watcher, uint32_t function, bool begins)
{
    const GPtrArray *list = watched_at(watcher, function);
    for (guint i = 0; i < list->len; i++) {
        Watched *watched = g_ptr_array_index(list, i);
        if (watched->draft->gap.kind != FLOW_GAP_RECURSION)
            continue;
        watched->depth = begins ? watched->depth + 1 : watched->depth - 1;
        watched->draft->seen = true;
        watched->draft->most = MAX(watched->draft->most, watched->depth);
    }
}

static void push(Watcher *watcher, uint32_t function, uint32_t return_address, bool is_tail)
{
    const Frame frame = { function, return_address, FLOW_NONE, is_tail };
    if (watcher->frames->len == MAX_FRAMES)
        return;
    g_array_append_val(watcher->frames, frame);
    count_activation(watcher, function, true);
}

static void pop_to(Watcher *watcher, guint length)
{
    for (; watcher->frames->len > length;
         g_array_set_size(watcher->frames, watcher->frames->len - 1))
        count_activation(watcher, top(watcher)->function, false);
}

static void add_target(Draft *draft, uint32_t target)
{
    guint at = 0;
    while (at < draft->targets->len && g_array_index(draft->targets, uint32_t, at) < target)
        at++;
    if (at == draft->targets->len || g_array_index(draft->targets, uint32_t, at) != target)
        g_array_insert_val(draft->targets, at, target);
    draft->seen = true;
}

static void count_pass(const Watcher *watcher, const Watched *watched, uint32_t address)
{
    GArray *by_frame = watched->repeats;
    while (by_frame->len < watcher->frames->len)
        g_array_append_vals(by_frame, &(uint64_t){ 0 }, 1);
    uint64_t *repeats = &g_array_index(by_frame, uint64_t, watcher->frames->len - 1);
    if (!g_hash_table_contains(watched->members, GUINT_TO_POINTER(top(watcher)->last)))
        *repeats = 0;
    else if (address == watched->draft->gap.address)
        ++*repeats;
    watched->draft->seen = true;
    watched->draft->most = MAX(watched->draft->most, *repeats);
}

static bool follow_return(Watcher *watcher, uint32_t target)
{
    const Frame *frames = (const Frame *)(void *)watcher->frames->data;
    for (guint depth = watcher->frames->len, skipped = 0;
         depth-- > 1 && skipped++ < MAX_SKIPPED_FRAMES;) {
        if (frames[depth].return_address != target)
            continue;
        while (frames[depth].is_tail)
            depth--;
        pop_to(watcher, depth);
        return true;
    }
    return false;
}

static void follow_transfer(Watcher *watcher, const Insn *insn, uint32_t target)
{
    if (insn_is_call(insn))
        push(watcher, target, insn_end(insn), false);
    else if (!(insn->control >= CONTROL_JUMP_REG && follow_return(watcher, target)) &&
             target != top(watcher)->function &&
             image_function_starting_at(sim_config(watcher->sim)->image, target))
        push(watcher, target, top(watcher)->return_address, true);
}

static void retired(void *context, const SimStep *step)
{
    Watcher *watcher = context;
    const Insn *insn = step->insn;
    if (watcher->max_calls > 0 && watcher->entry->call_count >= watcher->max_calls)
        sim_stop(watcher->sim);
    if (watcher->exceptions > 0)
        return;
    if (watcher->frames->len == 0) {
        if (watcher->entry->open)
            push(watcher, watcher->entry->address, FLOW_NONE, false);
        if (insn->address != watcher->entry->address || watcher->frames->len == 0)
            return;
    }
    const GPtrArray *list = watched_at(watcher, insn->address);
    for (guint i = 0; i < list->len; i++) {
        const Watched *watched = g_ptr_array_index(list, i);
        const FlowGapKind kind = watched->draft->gap.kind;
        if (kind == FLOW_GAP_LOOP)
            count_pass(watcher, watched, insn->address);
        else if (step->taken && (kind == FLOW_GAP_JUMP || kind == FLOW_GAP_CALL))
            add_target(watched->draft, step->next_pc);
    }
    top(watcher)->last = insn->address;
    if (!watcher->entry->open)
        pop_to(watcher, 0);
    else if (step->taken)
        follow_transfer(watcher, insn, step->next_pc);
}

/* What interrupts a call is no part of it. */
static void paused(void *context, const SimPause *pause)
{
    Watcher *watcher = context;
    if (pause->sleep || watcher->frames->len == 0)
        return;
    if (pause->phase == EXCEPTION_ENTRY)
        watcher->exceptions++;
    else if (pause->phase == EXCEPTION_RETURN && watcher->exceptions > 0)
        watcher->exceptions--;
    else if (!watcher->entry->open)
        pop_to(watcher, 0);
}

static void watch_address(const Watcher *watcher, uint32_t address, Watched *watched)
{
    GPtrArray *list = g_hash_table_lookup(watcher->by_address, GUINT_TO_POINTER(address));
    if (!list) {
        list = arena_ptr_array(watcher->arena);
        g_hash_table_insert(watcher->by_address, GUINT_TO_POINTER(address), list);
    }
    g_ptr_array_add(list, watched);
}

static void watch_loop(const Watcher *watcher, Watched *watched)
{
    const FlowGap *gap = &watched->draft->gap;
    watched->members = arena_hash_table(watcher->arena, NULL, NULL);
    watched->repeats = arena_array(watcher->arena, sizeof(uint64_t));
    for (uint32_t index = gap->loop->header; index < gap->loop->end; index++) {
        const CfgBlock *block = &gap->function->blocks[index];
        watch_address(watcher, block->address, watched);
        for (uint32_t i = 0; i < block->insn_count; i++)
            g_hash_table_add(watched->members, GUINT_TO_POINTER(block->insns[i].address));
    }
}

const Measurement *drafts_watch(Arena *arena, Sim *sim, uint32_t entry, uint64_t max_calls,
                                Drafts drafts)
{
    Watcher *watcher = ARENA_NEW(arena, Watcher, 1);
    *watcher = (Watcher){
        .arena = arena,
        .sim = sim,
        .max_calls = max_calls,
        .entry = measure_functions(arena, sim, &(Measurement){ .address = entry }, 1),
        .by_address = arena_hash_table(arena, NULL, NULL),
        .frames = arena_array(arena, sizeof(Frame)),
        .observer = { .context = watcher, .detailed = true, .retired = retired, .paused = paused },
    };
    Watched *watched = ARENA_NEW(arena, Watched, drafts.count);
    for (size_t i = 0; i < drafts.count; i++) {
        watched[i].draft = &drafts.items[i];
        if (drafts.items[i].gap.kind == FLOW_GAP_LOOP)
            watch_loop(watcher, &watched[i]);
        else
            watch_address(watcher, drafts.items[i].gap.address, &watched[i]);
    }
    sim_add_observer(sim, &watcher->observer);
    return watcher->entry;
}

void drafts_join_copies(Binder *binder, Drafts drafts)
{
    g_autoptr(GHashTable) by_text = g_hash_table_new(g_str_hash, g_str_equal);
    for (Draft *draft = drafts.items; draft < drafts.items + drafts.count; draft++) {
        const char *text = bind_suggest(binder, &draft->gap);
        Draft *first = text ? g_hash_table_lookup(by_text, text) : NULL;
        if (text && !first)
            g_hash_table_insert(by_text, (char *)text, draft);
        if (!first)
            continue;
        first->seen |= draft->seen;
        first->most = MAX(first->most, draft->most);
        first->proven = MAX(first->proven, draft->proven);
        for (guint i = 0; draft->targets && i < draft->targets->len; i++)
            add_target(first, g_array_index(draft->targets, uint32_t, i));
        draft->is_copy = true;
    }
}

/* ---- Writing ---- */

static char *targets_text(const Image *image, const GArray *targets)
{
    g_autoptr(Arena) arena = arena_new();
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < targets->len; i++) {
        const uint32_t address = g_array_index(targets, uint32_t, i);
        const ImageSymbol *symbol = image_symbol_at(image, address);
        const char *name = symbol ? image_unique_name(image, arena, symbol->address) : "0";
        g_autofree char *label =
            g_utf8_validate(name, -1, NULL) ? g_markup_escape_text(name, -1) : NULL;
        if (!symbol || !label || g_ascii_isdigit(*label))
            g_string_append_printf(text, "<target address=\"0x%08" PRIx32 "\"/>", address);
        else if (symbol->address == address)
            g_string_append_printf(text, "<target label=\"%s\"/>", label);
        else
            g_string_append_printf(text, "<target label=\"%s\" offset=\"0x%" PRIx32 "\"/>", label,
                                   address - symbol->address);
    }
    return g_string_free(text, FALSE);
}

const char *draft_annotation(Arena *arena, const Image *image, Binder *binder, const Draft *draft)
{
    const char *blank =
        draft->seen && draft->most < draft->proven ? bind_suggest(binder, &draft->gap) : NULL;
    if (!blank)
        return NULL;
    g_autoptr(GString) text = g_string_new(blank);
    const bool has_targets = draft->gap.kind == FLOW_GAP_JUMP || draft->gap.kind == FLOW_GAP_CALL;
    g_autofree char *value = has_targets ? targets_text(image, draft->targets)
                                         : g_strdup_printf("\"%" PRIu64 "\"", draft->most);
    g_string_replace(text, has_targets ? "<target label=\"?\"/>" : "\"?\"", value, 1);
    const char *end = has_targets ? strchr(text->str, '>') : g_strrstr(text->str, "/>");
    g_string_insert(text, end - text->str,
                    strstr(blank, FFX_EXTENSION_DECLARATION) ? " cb:unproven=\"true\""
                                                             : " " FFX_EXTENSION_DECLARATION
                                                               " cb:unproven=\"true\"");
    return arena_strdup(arena, text->str);
}
