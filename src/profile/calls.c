#include "profile/calls.h"

#include <string.h>

#include "profile/stacks.h"

enum { MAX_LINKS = 1 << 18, MAX_PATH_LENGTH = 1000, RECENT_LINKS = 1 << 10 };

typedef struct {
    ProfiledFunction sums;
    uint32_t *open_calls; /* on each stack */
    uint32_t stack_count;
    CallNode *root_node; /* its child of the root, if it has one */
} Function;

/* Where a call leads from one node: all that entering it needs, found by one look-up. */
typedef struct {
    const CallNode *from;
    TraceCall call;
    Function *callee;
    CallNode *node;
    CallArc *arc; /* NULL from the root */
} Link;

typedef struct {
    const Link *link;
    bool partial;
    uint64_t spent[]; /* so far, with callees */
} Frame;

typedef struct {
    TraceSink sink;
    Arena *arena;
    size_t metric_count;
    CallProfile *profile;
    Stacks *stacks;
    GHashTable *links, *functions, *arcs; /* sets */
    GPtrArray *function_list, *arc_list, *nodes;
    const Link *recent[RECENT_LINKS];
    CallNode *root;
} Calls;

static guint hash_words(uint64_t a, uint64_t b, uint64_t c)
{
    const uint64_t odd = 0x9e3779b97f4a7c15;
    return (guint)((((a * odd + b) * odd + c) * odd) >> 32);
}

static bool same_call(const TraceCall *a, const TraceCall *b)
{
    return a->function == b->function && a->site == b->site && a->task == b->task &&
           a->inlined == b->inlined;
}

static guint link_hash(const void *key)
{
    const Link *link = key;
    return hash_words((uintptr_t)link->from, link->call.site, link->call.function);
}

static gboolean link_equal(const void *left, const void *right)
{
    const Link *a = left;
    const Link *b = right;
    return a->from == b->from && same_call(&a->call, &b->call);
}

static guint function_hash(const void *key)
{
    const TraceCall *id = key;
    return hash_words(id->function, id->task, id->inlined);
}

static gboolean function_equal(const void *left, const void *right)
{
    return same_call(left, right);
}

static guint arc_hash(const void *key)
{
    const CallArc *arc = key;
    return hash_words((uintptr_t)arc->caller, (uintptr_t)arc->callee, arc->site);
}

static gboolean arc_equal(const void *left, const void *right)
{
    const CallArc *a = left;
    const CallArc *b = right;
    return a->caller == b->caller && a->callee == b->callee && a->site == b->site;
}

/* ---- Finding what a call adds to ---- */

static Function *find_function(Calls *calls, TraceCall id)
{
    id.site = 0;
    Function *function = g_hash_table_lookup(calls->functions, &id);
    if (function)
        return function;
    function = ARENA_NEW(calls->arena, Function, 1);
    function->sums.id = id;
    function->sums.costs = ARENA_NEW(calls->arena, CallCost, calls->metric_count);
    g_hash_table_insert(calls->functions, &function->sums.id, function);
    g_ptr_array_add(calls->function_list, &function->sums);
    return function;
}

static CallArc *find_arc(Calls *calls, CallArc key)
{
    CallArc *arc = g_hash_table_lookup(calls->arcs, &key);
    if (arc)
        return arc;
    arc = ARENA_COPY(calls->arena, CallArc, &key, 1);
    arc->inclusive = ARENA_NEW(calls->arena, uint64_t, calls->metric_count);
    g_hash_table_add(calls->arcs, arc);
    g_ptr_array_add(calls->arc_list, arc);
    return arc;
}

static CallNode *new_node(Calls *calls, CallNode *parent, const ProfiledFunction *function)
{
    CallNode *node = ARENA_NEW(calls->arena, CallNode, 1);
    *node = (CallNode){
        .function = function,
        .parent = parent,
        .next_sibling = parent ? parent->first_child : NULL,
        .exclusive = ARENA_NEW(calls->arena, uint64_t, calls->metric_count),
        .inclusive = ARENA_NEW(calls->arena, uint64_t, calls->metric_count),
    };
    if (parent)
        parent->first_child = node;
    g_ptr_array_add(calls->nodes, node);
    return node;
}

static CallNode *root_node(Calls *calls, Function *function)
{
    if (!function->root_node)
        function->root_node = new_node(calls, calls->root, &function->sums);
    return function->root_node;
}

static CallNode *find_node(Calls *calls, CallNode *from, Function *callee)
{
    if (from == calls->root || from->function->id.task != callee->sums.id.task)
        return root_node(calls, callee);
    size_t length = 0;
    for (CallNode *node = from; node; node = node->parent, length++)
        if (node->function == &callee->sums)
            return node;
    for (CallNode *node = from->first_child; node; node = node->next_sibling)
        if (node->function == &callee->sums)
            return node;
    if (g_hash_table_size(calls->links) < MAX_LINKS && length < MAX_PATH_LENGTH)
        return new_node(calls, from, &callee->sums);
    calls->profile->paths_cut = true;
    return root_node(calls, callee);
}

static const Link *find_link(Calls *calls, CallNode *from, const TraceCall *call)
{
    Link key = { .from = from, .call = *call };
    const Link **recent = &calls->recent[link_hash(&key) % RECENT_LINKS];
    if (*recent && link_equal(*recent, &key))
        return *recent;
    *recent = g_hash_table_lookup(calls->links, &key);
    if (*recent)
        return *recent;

    Link *link = ARENA_COPY(calls->arena, Link, &key, 1);
    link->callee = find_function(calls, *call);
    link->node = find_node(calls, from, link->callee);
    if (from->function)
        link->arc =
            find_arc(calls, (CallArc){ from->function, &link->callee->sums, call->site, 0, NULL });
    g_hash_table_add(calls->links, link);
    return *recent = link;
}

static uint32_t *open_calls(Calls *calls, Function *function)
{
    uint32_t stack = calls->stacks->current;
    if (stack >= function->stack_count) {
        uint32_t count = 2 * stack + 1;
        uint32_t *grown = ARENA_NEW(calls->arena, uint32_t, count);
        for (uint32_t i = 0; i < function->stack_count; i++)
            grown[i] = function->open_calls[i];
        function->open_calls = grown;
        function->stack_count = count;
    }
    return &function->open_calls[stack];
}

/* ---- Events ---- */

static void charge(Calls *calls, const uint64_t *spent)
{
    Frame *top = stacks_top(calls->stacks);
    if (top) {
        trace_add(top->spent, spent, calls->metric_count);
        trace_add(top->link->node->exclusive, spent, calls->metric_count);
    } else if (memcmp(spent, trace_nothing, calls->metric_count * sizeof *spent) != 0) {
        Function *none = find_function(calls, (TraceCall){ .function = CALLS_NO_FUNCTION });
        trace_add(root_node(calls, none)->exclusive, spent, calls->metric_count);
        for (size_t i = 0; i < calls->metric_count; i++)
            none->sums.costs[i].inclusive += spent[i];
    }
}

static void enter(Calls *calls, const TraceEvent *event)
{
    const Frame *top = stacks_top(calls->stacks);
    const Link *link = find_link(calls, top ? top->link->node : calls->root, &event->call);
    Frame *frame = stacks_push(calls->stacks);
    frame->link = link;
    frame->partial = event->partial;
    trace_clear(frame->spent, calls->metric_count);
    ++*open_calls(calls, link->callee);
    if (event->partial)
        return;
    link->callee->sums.calls++;
    link->node->calls++;
    if (link->arc)
        link->arc->calls++;
}

static void leave(Calls *calls, bool partial)
{
    const Frame *frame = stacks_pop(calls->stacks);
    const Link *link = frame->link;
    ProfiledFunction *sums = &link->callee->sums;
    bool outermost = --*open_calls(calls, link->callee) == 0;
    bool whole = !partial && !frame->partial;
    for (size_t i = 0; i < calls->metric_count; i++) {
        CallCost *cost = &sums->costs[i];
        uint64_t spent = frame->spent[i];
        cost->inclusive += outermost ? spent : 0;
        if (whole)
            call_cost_add(cost, spent, sums->whole_calls);
    }
    sums->whole_calls += whole;
    if (outermost && link->arc)
        trace_add(link->arc->inclusive, frame->spent, calls->metric_count);
    Frame *caller = stacks_top(calls->stacks);
    if (caller)
        trace_add(caller->spent, frame->spent, calls->metric_count);
}

static int by_rising_time(const void *left, const void *right)
{
    uint64_t a = (*(const CallNode *const *)left)->inclusive[0];
    uint64_t b = (*(const CallNode *const *)right)->inclusive[0];
    return (a > b) - (a < b);
}

static void finish(Calls *calls)
{
    GPtrArray *nodes = calls->nodes;
    for (guint n = nodes->len; n-- > 1;) { /* A node is younger than its parent. */
        CallNode *node = g_ptr_array_index(nodes, n);
        trace_add(node->inclusive, node->exclusive, calls->metric_count);
        trace_add(node->parent->inclusive, node->inclusive, calls->metric_count);
        for (size_t i = 0; i < calls->metric_count; i++)
            node->function->costs[i].exclusive += node->exclusive[i];
        node->parent->first_child = NULL;
    }
    g_ptr_array_remove_index(nodes, 0);
    g_ptr_array_sort(nodes, by_rising_time);
    for (guint n = 0; n < nodes->len; n++) {
        CallNode *node = g_ptr_array_index(nodes, n);
        node->next_sibling = node->parent->first_child;
        node->parent->first_child = node;
    }

    CallProfile *profile = calls->profile;
    profile->functions = (const ProfiledFunction *const *)calls->function_list->pdata;
    profile->function_count = calls->function_list->len;
    profile->arcs = (const CallArc *const *)calls->arc_list->pdata;
    profile->arc_count = calls->arc_list->len;
    profile->root = calls->root;
}

static void take(TraceSink *sink, const TraceEvent *event)
{
    Calls *calls = (Calls *)sink;
    charge(calls, event->spent);
    if (event->kind == TRACE_ENTER)
        enter(calls, event);
    else if (event->kind == TRACE_LEAVE)
        leave(calls, event->partial);
    else if (event->kind == TRACE_SWITCH)
        calls->stacks->current = event->stack;
    else if (event->kind == TRACE_END)
        finish(calls);
}

TraceSink *calls_sink(Arena *arena, const TraceInfo *info, CallProfile *profile)
{
    Calls *calls = ARENA_NEW(arena, Calls, 1);
    *calls = (Calls){
        .sink = { take },
        .arena = arena,
        .metric_count = info->metric_count,
        .profile = profile,
        .stacks = stacks_new(arena, sizeof(Frame) + info->metric_count * sizeof(uint64_t)),
        .links = arena_hash_table(arena, link_hash, link_equal),
        .functions = arena_hash_table(arena, function_hash, function_equal),
        .arcs = arena_hash_table(arena, arc_hash, arc_equal),
        .function_list = arena_ptr_array(arena),
        .arc_list = arena_ptr_array(arena),
        .nodes = arena_ptr_array(arena),
    };
    *profile = (CallProfile){ 0 };
    calls->root = new_node(calls, NULL, NULL);
    return &calls->sink;
}

const CallNode *call_node_next(const CallNode *node, size_t *depth)
{
    if (node->first_child) {
        ++*depth;
        return node->first_child;
    }
    for (; node->parent && !node->next_sibling; node = node->parent)
        --*depth;
    return node->next_sibling;
}
