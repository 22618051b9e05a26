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

/* What the calls through one link took, with their callees. */
typedef struct {
    CallCost whole;     /* min, max and sum of the whole calls */
    uint64_t partial;   /* the sum of the others */
    uint64_t recursive; /* of either kind, the sum of those inside another call of the function */
} LinkCost;

/* Where a call leads from one node. A call and its return touch only this, for speed; functions,
 * arcs and nodes get their sums at the end. */
typedef struct {
    CallNode *from;
    TraceCall call;
    Function *callee;
    CallNode *node;
    uint64_t calls, whole_calls;
    LinkCost costs[];
} Link;

typedef struct {
    Link *link;
    bool partial;
    uint64_t start[]; /* its stack's clock */
} Frame;

typedef struct {
    TraceSink sink;
    Arena *arena;
    size_t metric_count;
    CallProfile *profile;
    Stacks *stacks;
    GHashTable *links, *functions, *arcs; /* sets */
    GPtrArray *link_list, *function_list, *arc_list, *nodes;
    uint64_t *clocks; /* what each stack has spent */
    uint64_t *clock;  /* the current stack's */
    Link *recent[RECENT_LINKS];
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

static G_GNUC_NO_INLINE Link *find_link(Calls *calls, CallNode *from, const TraceCall *call)
{
    Link *link = g_hash_table_lookup(calls->links, &(Link){ .from = from, .call = *call });
    if (link)
        return link;
    link = arena_alloc(calls->arena, 1, sizeof *link + calls->metric_count * sizeof(LinkCost));
    link->from = from;
    link->call = *call;
    link->callee = find_function(calls, *call);
    link->node = find_node(calls, from, link->callee);
    g_hash_table_add(calls->links, link);
    g_ptr_array_add(calls->link_list, link);
    return link;
}

static G_GNUC_NO_INLINE void count_more_stacks(Calls *calls, Function *function)
{
    uint32_t count = 2 * calls->stacks->current + 1;
    uint32_t *grown = ARENA_NEW(calls->arena, uint32_t, count);
    for (uint32_t i = 0; i < function->stack_count; i++)
        grown[i] = function->open_calls[i];
    function->open_calls = grown;
    function->stack_count = count;
}

/* ---- Events. `metric_count` is a parameter so that a copy can be compiled for just one. ---- */

G_ALWAYS_INLINE static inline void enter(Calls *calls, const TraceEvent *event, size_t metric_count)
{
    const Frame *top = stacks_top(calls->stacks);
    CallNode *from = top ? top->link->node : calls->root;
    const TraceCall *call = &event->call;
    Link **recent = &calls->recent[((uintptr_t)from / 16 + call->site / 2) % RECENT_LINKS];
    if (!*recent || (*recent)->from != from || !same_call(&(*recent)->call, call))
        *recent = find_link(calls, from, call);
    Link *link = *recent;
    link->calls += !event->partial;
    if (calls->stacks->current >= link->callee->stack_count)
        count_more_stacks(calls, link->callee);
    link->callee->open_calls[calls->stacks->current]++;

    Frame *frame = stacks_push(calls->stacks);
    frame->link = link;
    frame->partial = event->partial;
    memcpy(frame->start, calls->clock, metric_count * sizeof *calls->clock);
}

G_ALWAYS_INLINE static inline void leave(Calls *calls, bool partial, size_t metric_count)
{
    const Frame *frame = stacks_pop(calls->stacks);
    Link *link = frame->link;
    bool recursive = --link->callee->open_calls[calls->stacks->current] > 0;
    bool whole = !partial && !frame->partial;
    for (size_t i = 0; i < metric_count; i++) {
        uint64_t spent = calls->clock[i] - frame->start[i];
        if (whole)
            call_cost_add(&link->costs[i].whole, spent, link->whole_calls);
        else
            link->costs[i].partial += spent;
        if (recursive)
            link->costs[i].recursive += spent;
    }
    link->whole_calls += whole;
}

/* ---- The sums ---- */

static void sum_link(Calls *calls, const Link *link)
{
    ProfiledFunction *function = &link->callee->sums;
    const ProfiledFunction *caller = link->from->function;
    CallArc *arc =
        caller ? find_arc(calls, (CallArc){ caller, function, link->call.site, 0, NULL }) : NULL;
    for (size_t i = 0; i < calls->metric_count; i++) {
        const LinkCost *own = &link->costs[i];
        CallCost *cost = &function->costs[i];
        uint64_t spent = own->whole.sum + own->partial;
        link->node->exclusive[i] += spent;
        link->from->exclusive[i] -= spent;
        cost->inclusive += spent - own->recursive;
        if (arc)
            arc->inclusive[i] += spent - own->recursive;
        if (link->whole_calls > 0 && (function->whole_calls == 0 || own->whole.min < cost->min))
            cost->min = own->whole.min;
        cost->max = MAX(cost->max, own->whole.max);
        cost->sum += own->whole.sum;
    }
    function->calls += link->calls;
    function->whole_calls += link->whole_calls;
    link->node->calls += link->calls;
    if (arc)
        arc->calls += link->calls;
}

/* What the stacks spent and no call did. */
static void sum_outside_calls(Calls *calls)
{
    uint64_t *left = calls->root->exclusive;
    for (size_t stack = 0; stack < TRACE_MAX_STACKS; stack++)
        trace_add(left, &calls->clocks[stack * calls->metric_count], calls->metric_count);
    if (memcmp(left, trace_nothing, calls->metric_count * sizeof *left) == 0)
        return;
    Function *none = find_function(calls, (TraceCall){ .function = CALLS_NO_FUNCTION });
    trace_add(root_node(calls, none)->exclusive, left, calls->metric_count);
    for (size_t i = 0; i < calls->metric_count; i++)
        none->sums.costs[i].inclusive = left[i];
    trace_clear(left, calls->metric_count);
}

static int by_rising_time(const void *left, const void *right)
{
    uint64_t a = (*(const CallNode *const *)left)->inclusive[0];
    uint64_t b = (*(const CallNode *const *)right)->inclusive[0];
    return (a > b) - (a < b);
}

static G_GNUC_NO_INLINE void finish(Calls *calls)
{
    for (guint i = 0; i < calls->link_list->len; i++)
        sum_link(calls, g_ptr_array_index(calls->link_list, i));
    sum_outside_calls(calls);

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

G_ALWAYS_INLINE static inline void take(Calls *calls, const TraceEvent *event, size_t metric_count)
{
    trace_add(calls->clock, event->spent, metric_count);
    if (event->kind == TRACE_ENTER) {
        enter(calls, event, metric_count);
    } else if (event->kind == TRACE_LEAVE) {
        leave(calls, event->partial, metric_count);
    } else if (event->kind == TRACE_SWITCH) {
        stacks_switch(calls->stacks, event->stack);
        calls->clock = &calls->clocks[event->stack * metric_count];
    } else if (event->kind == TRACE_END) {
        finish(calls);
    }
}

static void take_time(TraceSink *sink, const TraceEvent *event)
{
    take((Calls *)sink, event, 1);
}

static void take_metrics(TraceSink *sink, const TraceEvent *event)
{
    take((Calls *)sink, event, ((Calls *)sink)->metric_count);
}

TraceSink *calls_sink(Arena *arena, const TraceInfo *info, CallProfile *profile)
{
    Calls *calls = ARENA_NEW(arena, Calls, 1);
    *calls = (Calls){
        .sink = { info->metric_count == 1 ? take_time : take_metrics },
        .arena = arena,
        .metric_count = info->metric_count,
        .profile = profile,
        .stacks = stacks_new(arena, sizeof(Frame) + info->metric_count * sizeof(uint64_t)),
        .links = arena_hash_table(arena, link_hash, link_equal),
        .functions = arena_hash_table(arena, function_hash, function_equal),
        .arcs = arena_hash_table(arena, arc_hash, arc_equal),
        .clocks = ARENA_NEW(arena, uint64_t, TRACE_MAX_STACKS * info->metric_count),
        .link_list = arena_ptr_array(arena),
        .function_list = arena_ptr_array(arena),
        .arc_list = arena_ptr_array(arena),
        .nodes = arena_ptr_array(arena),
    };
    *profile = (CallProfile){ 0 };
    calls->clock = calls->clocks;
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
