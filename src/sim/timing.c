#include "sim/timing.h"

#include <assert.h>

#include "sim/machine.h"
#include "sim/tally.h"

/* Paths that got the same answers up to a question share one list of the answers it has had. */
typedef struct Fork Fork;
struct Fork {
    uint32_t answer;
    Path *path; /* one that goes on from here */
    Fork *next;
};

struct Asked {
    Question question;
    uint32_t insn; /* its index in the block */
    Fork *forks;
};

/* ---- Answering ---- */

static CoreInsn step_of(const Block *block, const Exit *exit, uint32_t index, uint32_t next_pc)
{
    const BlockInsn *item = &block->insns[index];
    if (index + 1 == exit->insn_count)
        return (CoreInsn){ &item->insn, next_pc, exit->taken, exit->skipped };
    return (CoreInsn){ &item->insn, item[1].insn.address, item->taken, item->skipped };
}

static uint32_t ask_hardware(Sim *sim, const Path *path, const Asked *asked)
{
    const Execution execution = {
        .step = step_of(path->block, path->exit, asked->insn, path->next_pc),
        .operands = { sim->operands[asked->insn][0], sim->operands[asked->insn][1] },
        .accesses = &sim->accesses[path->block->insns[asked->insn].first_slot],
    };
    const QuestionKind kind = asked->question.kind;
    if (kind == ASK_FETCH || kind == ASK_FLUSH_CODE ||
        (kind <= ASK_FLUSH_DATA && sim->cache_is_unified))
        sim->code_epoch++;
    return hardware_answer(sim->hardware, &asked->question, &execution);
}

/* What ask_hardware() does for a fetch or a load, where there is one level of cache. */
static G_GNUC_NO_INLINE uint32_t read_sole_level(Sim *sim, Port port, uint32_t backing)
{
    sim->code_epoch += port == PORT_CODE || sim->cache_is_unified;
    const CacheResult result = cache_access(sim->first_level[port], CACHE_READ, backing);
    return (result.hit ? OUTCOME_HIT : OUTCOME_MISS) | (result.wrote_back ? OUTCOME_WRITE_BACK : 0);
}

static inline bool hit_quickly(Cache *cache, uint32_t address)
{
    if (!cache_quick_hit(cache, address))
        return false;
    cache_note_hit(cache, address);
    return true;
}

static inline __attribute__((always_inline)) uint32_t answer_check(Sim *sim, const Path *path,
                                                                   const Check *check)
{
    const DataAccess access = sim->accesses[check->slot];
    switch (check->kind) {
    case ASK_FETCH:
        if (hit_quickly(sim->first_level[PORT_CODE], check->address))
            return OUTCOME_HIT;
        if (sim->has_one_level)
            return read_sole_level(sim, PORT_CODE, check->address);
        break;
    case ASK_STORE:
        if (!sim->stores_are_quick)
            break;
        G_GNUC_FALLTHROUGH;
    case ASK_LOAD:
        if (hit_quickly(sim->first_level[PORT_DATA], access.address + check->address))
            return OUTCOME_HIT;
        if (check->kind == ASK_LOAD && sim->has_one_level && !sim->has_aliases)
            return read_sole_level(sim, PORT_DATA, access.address + check->address);
        break;
    case ASK_OVERLAP:
        return accesses_overlap(access, sim->accesses[check->store_slot]);
    case ASK_REGION:
        if (check_in_region(check, sim->accesses))
            return check->answer;
        break;
    case ASK_OPERANDS: {
        const uint32_t insn = path->asked[check->index].insn;
        return core_operand_class(sim->config.core, &path->block->insns[insn].insn,
                                  sim->operands[insn][0], sim->operands[insn][1]);
    }
    default:
        break;
    }
    return ask_hardware(sim, path, &path->asked[check->index]);
}

/* ---- Stepping a block for the first time ---- */

typedef struct {
    Sim *sim;
    Path path;
    GArray *checks, *asked;
    GArray *answers; /* SimAnswer, of the instruction being stepped */
    uint32_t insn;
    SimBurstInsn *burst; /* NULL if no observer wants it */
    /* The first `replayed` questions have been put already. All but the last were answered as on
     * `sibling`, and the last with `divergent`. */
    const Path *sibling;
    uint32_t replayed, divergent;
    bool *repeatable;
} Recorder;

static bool peek(const void *context, uint32_t address, uint16_t *halfword)
{
    const Recorder *recorder = context;
    Memory *memory = &recorder->sim->memory;
    if (!memory_fetch(memory, address, halfword))
        *halfword = 0;
    if (memory_mark(memory, address, MARK_PEEKED) == MARK_RESTLESS)
        *recorder->repeatable = false;
    return true;
}

static Check check_of(const Recorder *recorder, const Question *question)
{
    const Path *path = &recorder->path;
    Check check = {
        .kind = question->kind,
        .slot = (uint8_t)(path->block->insns[recorder->insn].first_slot + question->access),
        .index = recorder->checks->len,
        .address = question->address,
    };
    if (question->kind == ASK_FETCH) {
        const Region *region = target_region_at(recorder->sim->memory.target, question->address);
        check.address = region != NULL ? region_backing(region, question->address) : check.address;
    } else if (question->kind == ASK_OVERLAP) {
        assert(question->address < HARDWARE_RECENT_STORES);
        check.store_slot = path->recent_stores[question->address];
    }
    return check;
}

static void remember_region(const Sim *sim, Check *check)
{
    const Region *region = target_region_at(sim->memory.target, sim->accesses[check->slot].address);
    if (region != NULL) {
        check->address = region->first;
        check->span = region->last - region->first;
    }
}

static uint32_t record_question(void *context, const Question *question)
{
    Recorder *recorder = context;
    /* The engine makes no misaligned access. */
    if (recorder->path.block->kind == BLOCK_FAST && question->kind == ASK_ALIGNMENT)
        return 0;
    if (recorder->path.block->kind == BLOCK_FAST && question->kind == ASK_UNCERTAIN)
        return question->typical;

    const Asked asked = { *question, recorder->insn, NULL };
    g_array_append_val(recorder->asked, asked);
    recorder->path.asked = &g_array_index(recorder->asked, Asked, 0);

    Check check = check_of(recorder, question);
    if (check.index + 1 < recorder->replayed)
        check.answer = recorder->sibling->checks[check.index].answer;
    else if (check.index + 1 == recorder->replayed)
        check.answer = (uint8_t)recorder->divergent;
    else
        check.answer = (uint8_t)answer_check(recorder->sim, &recorder->path, &check);
    if (check.kind == ASK_REGION)
        remember_region(recorder->sim, &check);
    g_array_append_val(recorder->checks, check);

    const SimAnswer answer = { *question, check.answer };
    g_array_append_val(recorder->answers, answer);
    return check.answer;
}

static void note_stores(Path *path, const BlockInsn *item)
{
    uint8_t slot = item->first_slot;
    for (const Uop *uop = item->insn.uops; uop < item->insn.uops + item->insn.uop_count; uop++) {
        if (uop->op == OP_STORE) {
            memmove(path->recent_stores + 1, path->recent_stores, HARDWARE_RECENT_STORES - 1);
            path->recent_stores[0] = slot;
        }
        if (uop_is_access(uop))
            slot++;
    }
}

/* The call that ends the run is no part of what anyone times. */
static void note_evidence(Sim *sim, const Insn *insn)
{
    if (sim->has_unmeasured || sim->outcome.end == SIM_EXITED ||
        core_is_measured(sim->config.core, insn))
        return;
    sim->has_unmeasured = true;
    sim->first_unmeasured = insn->address;
}

static void tally(Recorder *recorder, const CoreInsn *step)
{
    Sim *sim = recorder->sim;
    Path *path = &recorder->path;
    const SimAnswer *answers = (const SimAnswer *)(void *)recorder->answers->data;
    const Target *target = core_target(sim->config.core);
    if (recorder->burst == NULL) {
        tally_step(path->events, target, step, &path->last_cost, answers, recorder->answers->len);
        return;
    }
    uint32_t events[PMU_EVENT_COUNT] = { 0 };
    tally_step(events, target, step, &path->last_cost, answers, recorder->answers->len);
    SimBurstInsn *item = &recorder->burst[recorder->insn];
    *item = tally_accesses(step, answers, recorder->answers->len);
    item->first_access = path->block->insns[recorder->insn].first_slot;

    SimCount counts[PMU_EVENT_COUNT];
    for (uint32_t event = 0; event < PMU_EVENT_COUNT; event++) {
        path->events[event] += events[event];
        if (events[event] != 0 || event == PMU_CYCLES)
            counts[item->count_count++] = (SimCount){ event, events[event] };
    }
    item->counts = TRANSLATION_COPY(sim, SimCount, counts, item->count_count);
}

static void step_block(Recorder *recorder)
{
    Sim *sim = recorder->sim;
    Path *path = &recorder->path;
    const Core *core = sim->config.core;
    const CoreCode code = { recorder, peek };
    const Oracle oracle = { recorder, record_question };
    for (; recorder->insn < path->instructions; recorder->insn++) {
        const CoreInsn step = step_of(path->block, path->exit, recorder->insn, path->next_pc);
        g_array_set_size(recorder->answers, 0);
        core_step(core, &path->state, &step, &code, &oracle, &path->last_cost);
        tally(recorder, &step);
        note_evidence(sim, step.insn);
        sim->slowest_step = MAX(sim->slowest_step, path->last_cost.cycles);
        if (!step.skipped && (core_question_kinds(core) & 1U << ASK_OVERLAP))
            note_stores(path, &path->block->insns[recorder->insn]);
        path->spins = step.next_pc == step.insn->address && step.insn->writes == 0 &&
                      step.insn->access_count == 0;
    }
    path->cycles = path->events[PMU_CYCLES];
}

/* GROUP_COUNT for a check whose answer may go with a change in the hardware. */
static CheckGroup group_of(const Sim *sim, const Check *check)
{
    switch (check->kind) {
    case ASK_FETCH:
        return check->answer == OUTCOME_HIT ? GROUP_FETCH : GROUP_COUNT;
    case ASK_LOAD:
    case ASK_STORE:
        /* In one cache, the order of fetches and data would matter. */
        if (sim->cache_is_unified && sim->hits_reorder)
            return GROUP_COUNT;
        return check->answer == OUTCOME_HIT && (check->kind == ASK_LOAD || sim->stores_are_quick)
                   ? GROUP_DATA
                   : GROUP_COUNT;
    case ASK_OVERLAP:
        return GROUP_OVERLAP;
    case ASK_REGION:
        return GROUP_REGION;
    case ASK_ALIGNMENT:
    case ASK_OPERANDS:
    case ASK_UNCERTAIN:
        return GROUP_OTHER;
    default:
        return GROUP_COUNT;
    }
}

static void keep_checks(const Recorder *recorder, Path *path)
{
    Sim *sim = recorder->sim;
    path->check_count = recorder->checks->len;
    path->checks = TRANSLATION_COPY(sim, Check, recorder->checks->data, path->check_count);
    path->asked = TRANSLATION_COPY(sim, Asked, recorder->asked->data, path->check_count);
    path->needs_checks = path->check_count > 0 || path->recent_stores[0] >= FIRST_SLOT;

    Check *sorted = TRANSLATION_COPY(sim, Check, path->checks, path->check_count);
    uint16_t count = 0;
    for (CheckGroup group = 0; group < GROUP_COUNT; group++) {
        for (uint32_t i = 0; i < path->check_count; i++)
            if (group_of(sim, &path->checks[i]) == group)
                sorted[count++] = path->checks[i];
        path->group_ends[group] = count;
    }
    path->quiet = count == path->check_count ? sorted : NULL;
    path->only_regions = path->group_ends[GROUP_DATA] == 0 &&
                         path->group_ends[GROUP_REGION] == path->check_count &&
                         path->recent_stores[0] < FIRST_SLOT;
}

static void join_forks(const Recorder *recorder, Path *path)
{
    Asked *asked = (Asked *)path->asked;
    for (uint32_t i = 0; i < path->check_count; i++) {
        if (i < recorder->replayed)
            asked[i].forks = recorder->sibling->asked[i].forks;
        if (i + 1 < recorder->replayed)
            continue;
        const Fork own = { path->checks[i].answer, path, NULL };
        Fork *fork = TRANSLATION_COPY(recorder->sim, Fork, &own, 1);
        if (asked[i].forks == NULL) {
            asked[i].forks = fork;
        } else {
            fork->next = asked[i].forks->next;
            asked[i].forks->next = fork;
        }
    }
}

/* A path that must not be used again has no root. */
static Path *record_path(Sim *sim, Node *node, uint32_t exit, uint32_t next_pc, const Path *sibling,
                         uint32_t replayed, uint32_t divergent)
{
    g_autoptr(GArray) checks = g_array_new(false, false, sizeof(Check));
    g_autoptr(GArray) asked = g_array_new(false, false, sizeof(Asked));
    g_autoptr(GArray) answers = g_array_new(false, false, sizeof(SimAnswer));
    bool repeatable = true;
    SimBurstInsn burst[BLOCK_MAX_INSNS];
    Recorder recorder = {
        .sim = sim,
        .path = { .instructions = node->block->exits[exit].insn_count,
                  .next_pc = next_pc,
                  .block = node->block,
                  .exit = &node->block->exits[exit],
                  .state = node->state },
        .checks = checks,
        .asked = asked,
        .answers = answers,
        .burst = sim->burst_observers != 0 ? burst : NULL,
        .sibling = sibling,
        .replayed = replayed,
        .divergent = divergent,
        .repeatable = &repeatable,
    };
    for (int slot = 0; slot < FIRST_SLOT; slot++)
        recorder.path.recent_stores[slot] = (uint8_t)slot;
    step_block(&recorder);

    Path *path = TRANSLATION_COPY(sim, Path, &recorder.path, 1);
    keep_checks(&recorder, path);
    if (recorder.burst != NULL)
        path->burst = (SimBurst){ ++sim->burst_count,
                                  TRANSLATION_COPY(sim, SimBurstInsn, burst, path->instructions),
                                  path->instructions, path->events };
    if (repeatable) {
        path->root = &node->exits[exit];
        join_forks(&recorder, path);
        if (sibling == NULL && path->exit->dynamic)
            g_hash_table_add(sim->translations.jumps, path);
    }
    return path;
}

/* ---- Finding it again ---- */

/* Puts the questions of `path` in order, and switches to another wherever an answer differs. */
static G_GNUC_NO_INLINE Path *follow(Sim *sim, Node *node, Path *path)
{
    Fork *last_fork = NULL;
    for (uint32_t index = 0; index < path->check_count; index++) {
        const uint32_t answer = answer_check(sim, path, &path->checks[index]);
        if (answer == path->checks[index].answer)
            continue;
        Fork *fork = path->asked[index].forks;
        while (fork != NULL && fork->answer != answer)
            fork = fork->next;
        if (fork == NULL)
            return record_path(sim, node, (uint32_t)(path->root - node->exits), path->next_pc, path,
                               index + 1, answer);
        if (last_fork != NULL)
            last_fork->path = fork->path;
        last_fork = fork;
        path = fork->path;
    }
    return path;
}

static G_GNUC_NO_INLINE bool others_hold(Sim *sim, const Path *path)
{
    for (uint32_t i = path->group_ends[GROUP_OVERLAP]; i < path->group_ends[GROUP_OTHER]; i++)
        if (answer_check(sim, path, &path->quiet[i]) != path->quiet[i].answer)
            return false;
    return true;
}

/* Whether all answers are sure to be the same again, with no line moving in or out. Order then does
 * not matter, so each kind gets a tight loop. */
static inline bool holds_quietly(Sim *sim, Path *path)
{
    const Check *quiet = path->quiet;
    if (quiet == NULL)
        return false;
    const Check *check = quiet + path->group_ends[GROUP_FETCH];
    if (path->code_epoch != sim->code_epoch) {
        for (const Check *fetch = quiet; fetch < check; fetch++)
            if (!cache_quick_hit(sim->first_level[PORT_CODE], fetch->address))
                return false;
        path->code_epoch = sim->code_epoch;
    }
    const DataAccess *accesses = sim->accesses;
    for (; check < quiet + path->group_ends[GROUP_DATA]; check++)
        if (!cache_quick_hit(sim->first_level[PORT_DATA],
                             accesses[check->slot].address + check->address))
            return false;
    for (; check < quiet + path->group_ends[GROUP_REGION]; check++)
        if (!check_in_region(check, accesses))
            return false;
    for (; check < quiet + path->group_ends[GROUP_OVERLAP]; check++)
        if (accesses_overlap(accesses[check->slot], accesses[check->store_slot]) != check->answer)
            return false;
    return check == quiet + path->group_ends[GROUP_OTHER] || others_hold(sim, path);
}

/* The copies tell the compiler that writing a stamp changes no cache's shape. */
static inline void note_hits(Sim *sim, const Path *path)
{
    const Check *check = path->quiet;
    const Check *fetches_end = check + path->group_ends[GROUP_FETCH];
    const Check *data_end = check + path->group_ends[GROUP_DATA];
    if (check < fetches_end) {
        Cache cache = *sim->first_level[PORT_CODE];
        for (; check < fetches_end; check++)
            cache_note_hit(&cache, check->address);
        sim->first_level[PORT_CODE]->clock = cache.clock;
    }
    for (; check < data_end; check++)
        cache_note_hit(sim->first_level[PORT_DATA],
                       sim->accesses[check->slot].address + check->address);
}

/* No store moves to an earlier place, so this overwrites none that is still wanted. */
static inline void keep_recent_stores(Sim *sim, const Path *path)
{
    if (path->recent_stores[0] >= FIRST_SLOT)
        for (int i = HARDWARE_RECENT_STORES - 1; i >= 0; i--)
            sim->accesses[i] = sim->accesses[path->recent_stores[i]];
}

bool timing_confirm(Sim *sim, Path *path)
{
    if (!holds_quietly(sim, path))
        return false;
    if (sim->hits_reorder)
        note_hits(sim, path);
    keep_recent_stores(sim, path);
    return true;
}

Path *timing_resolve(Sim *sim, Node *node, uint32_t exit, uint32_t next_pc)
{
    Path **root = &node->exits[exit];
    Path **latest = root;
    Path *path = *root;
    if (path == NULL && node->block->exits[exit].dynamic) {
        latest = &sim->translations.jump_cache[jump_cache_index(root, next_pc)];
        path = *latest;
        if (path == NULL || path->root != root || path->next_pc != next_pc) {
            Path key; /* only these two are read */
            key.root = root;
            key.next_pc = next_pc;
            path = g_hash_table_lookup(sim->translations.jumps, &key);
        }
    }
    path =
        path != NULL ? follow(sim, node, path) : record_path(sim, node, exit, next_pc, NULL, 0, 0);
    if (path->root != NULL)
        *latest = path;
    keep_recent_stores(sim, path);
    return path;
}

Node *timing_node(Sim *sim, const Block *block, const CoreState *state)
{
    const Node key = { .block = block, .state = *state };
    Node *node = g_hash_table_lookup(sim->translations.nodes, &key);
    if (node == NULL) {
        const size_t bytes = sizeof(Node) + block->exit_count * sizeof(Path *);
        sim->translations.bytes += bytes;
        node = arena_alloc(sim->translations.arena, 1, bytes);
        *node = key;
        g_hash_table_add(sim->translations.nodes, node);
    }
    return node;
}

void timing_list_answers(const Path *path, GArray *answers)
{
    if (answers->len < path->check_count)
        g_array_set_size(answers, path->check_count);
    for (uint32_t i = 0; i < path->check_count; i++)
        g_array_index(answers, SimAnswer, i) =
            (SimAnswer){ path->asked[i].question, path->checks[i].answer };
}

void timing_collect(Sim *sim)
{
    for (Path *path = sim->pending_paths; path != NULL; path = path->next_pending) {
        for (size_t event = 0; event < PMU_EVENT_COUNT; event++)
            sim->machine.counts.of[event] += path->runs * path->events[event];
        path->runs = 0;
    }
    sim->pending_paths = NULL;
}

static guint hash_node(gconstpointer key)
{
    const Node *node = key;
    return core_state_hash(&node->state) + g_direct_hash(node->block);
}

static gboolean nodes_equal(gconstpointer first, gconstpointer second)
{
    const Node *a = first;
    const Node *b = second;
    return a->block == b->block && core_state_equal(&a->state, &b->state);
}

GHashTable *timing_node_table_new(void)
{
    return g_hash_table_new(hash_node, nodes_equal);
}

static guint hash_jump(gconstpointer key)
{
    const Path *path = key;
    return g_direct_hash(path->root) * 31 + path->next_pc;
}

static gboolean jumps_equal(gconstpointer first, gconstpointer second)
{
    const Path *a = first;
    const Path *b = second;
    return a->root == b->root && a->next_pc == b->next_pc;
}

GHashTable *timing_jump_table_new(void)
{
    return g_hash_table_new(hash_jump, jumps_equal);
}
