/* Finds where a job may give up the core. Its bound would not show that, and no equation here
 * allows for it, so each such place must be declared. */
#include "image/place.h"
#include "image/source.h"
#include "isa/rv32/rv32.h"
#include "sched/calls.h"
#include "sched/job.h"
#include "sched/touches.h"

#define ICER UINT32_C(0xe000e180)
enum { ICER_BYTES = 64, CSR_MIE = 0x304, CSR_VEXRISCV_MASK = 0xbc0 };

/* As patterns: FreeRTOS, CMSIS-RTOS, Zephyr, ThreadX, uC/OS, ChibiOS, RT-Thread and POSIX. */
static const char *const blocking_calls[] = {
    "?TaskDelay*",
    "vTaskSuspend",
    "xQueueReceive",
    "xQueuePeek",
    "xQueueSemaphoreTake",
    "xQueueGenericSend",
    "xQueueGenericReceive",
    "xQueueTakeMutexRecursive",
    "xQueueSelectFromSet",
    "ulTask*NotifyTake",
    "xTask*NotifyWait",
    "xEventGroupWaitBits",
    "xEventGroupSync",
    "xStreamBufferSend",
    "xStreamBufferReceive",
    "vPortYield",
    "xTimerGenericCommand*",
    "osDelay*",
    "osThreadYield",
    "osThreadJoin",
    "osThreadSuspend",
    "os*Wait",
    "osMutexAcquire",
    "osSemaphoreAcquire",
    "osMessage*Get",
    "osMessage*Put",
    "osMemoryPoolAlloc",
    "z_impl_k_*sleep",
    "z_impl_k_yield",
    "z_impl_k_sem_take",
    "z_impl_k_mutex_lock",
    "z_impl_k_msgq_get",
    "z_impl_k_msgq_put",
    "z_impl_k_queue_get",
    "z_impl_k_poll",
    "z_impl_k_*_wait",
    "z_pend_curr",
    "_tx*_thread_sleep",
    "_tx*_thread_relinquish",
    "_tx*_thread_suspend",
    "_tx*_semaphore_get",
    "_tx*_mutex_get",
    "_tx*_queue_receive",
    "_tx*_queue_send",
    "_tx*_event_flags_get",
    "_tx*_allocate",
    "OSTimeDly",
    "OSTimeDlyHMSM",
    "OS*Pend",
    "OSTaskSuspend",
    "chThdSleep*",
    "chThdYield",
    "ch*Wait*",
    "chMtxLock",
    "chSchGoSleep*",
    "rt_thread_*delay",
    "rt_thread_yield",
    "rt_sem_take",
    "rt_mutex_take",
    "rt_*_recv",
    "sleep",
    "usleep",
    "*nanosleep",
    "sched_yield",
    "sem_wait",
    "sem_timedwait",
    "pthread_mutex_lock",
    "pthread_cond_*wait",
    NULL,
};

typedef struct {
    Checker *checker;
    Job *job;
    const char *const *blocking;        /* patterns */
    GHashTable *declared;               /* functions */
    const char *const *declared_inline; /* their names */
    bool refused;
} Search;

static void refuse(Search *search, uint32_t site, const char *name, const char *what)
{
    const Checker *checker = search->checker;
    g_autofree char *remedy = g_markup_printf_escaped(
        "say for how long in its element: <suspends in=\"%s\" for=\"?\" times=\"?\"/>,\n"
        "with 0 if it gives up the core there only over a resource that it <uses>, or never;\n"
        "if that is where it waits for its next job, add waits-in instead",
        name);
    diag_add(checker->diag, DIAG_BAD_INPUT, image_diag_place(checker->image, site), remedy,
             "%s may suspend itself: %s %s", search->job->spec->name,
             image_address_name(checker->image, checker->arena, site), what);
    search->refused = true;
}

static const char *name_of(const Search *search, uint32_t function)
{
    return image_unique_name(search->checker->image, search->checker->arena, function);
}

static bool is_declared(const Search *search, uint32_t function)
{
    return g_hash_table_contains(search->declared, GUINT_TO_POINTER(function));
}

/* Whether the callee has to be searched too. */
static bool visit_call(Search *search, const CfgBlock *block, uint32_t callee)
{
    const Checker *checker = search->checker;
    if (is_declared(search, callee) ||
        calls_inlined_around(checker->image, cfg_last_insn(block)->address,
                             search->declared_inline))
        return false;
    if (!calls_is_named(checker->image, callee, search->blocking))
        return true;
    const char *name = name_of(search, callee);
    refuse(search, cfg_last_insn(block)->address, name,
           arena_printf(checker->arena, "calls %s", name));
    return false;
}

static uint32_t function_around(const Search *search, uint32_t address)
{
    const ImageSymbol *symbol = image_symbol_at(search->checker->image, address);
    return symbol ? symbol->address : address;
}

/* By the function around it, or by one that was inlined there. */
static bool is_declared_at(const Search *search, uint32_t address)
{
    return is_declared(search, function_around(search, address)) ||
           calls_inlined_around(search->checker->image, address, search->declared_inline);
}

static void visit_block(Search *search, const CfgBlock *block)
{
    const Checker *checker = search->checker;
    for (const Insn *insn = block->insns; insn < block->insns + block->insn_count; insn++) {
        const SourceInstance *copy =
            calls_inlined_at(checker->image, insn->address, search->blocking);
        if (copy && !is_declared_at(search, insn->address))
            refuse(search, insn->address, copy->name,
                   arena_printf(checker->arena, "starts an inlined %s", copy->name));
    }
    if (block->end != BLOCK_SERVICE || is_declared_at(search, cfg_last_insn(block)->address))
        return;
    g_autoptr(GString) text = g_string_new("is `");
    search->job->request.isa->disassemble(cfg_last_insn(block), text);
    refuse(search, cfg_last_insn(block)->address,
           name_of(search, function_around(search, block->address)),
           g_string_append_c(text, '`')->str);
}

/* With no flow to go by, such as when the blocking call itself has no bound. */
static void search_direct_calls(Search *search)
{
    g_autoptr(Arena) scratch = arena_new();
    const CheckTask *task = search->job->task;
    Cfg *cfg = cfg_new(scratch, search->checker->image, search->job->request.isa);
    if (task->stop != SYSTEM_NONE)
        cfg_set_stop(cfg, task->address, task->stop);
    GHashTable *seen = arena_hash_table(scratch, NULL, NULL);
    GArray *functions = arena_array(scratch, sizeof(uint32_t));
    g_array_append_val(functions, task->address);
    for (guint i = 0; i < functions->len; i++) {
        const CfgFunction *function = cfg_function(cfg, g_array_index(functions, uint32_t, i));
        for (const CfgBlock *block = function->blocks;
             block < function->blocks + function->block_count; block++) {
            if (!block->can_return)
                continue;
            visit_block(search, block);
            if (block->callee != CFG_NONE && visit_call(search, block, block->callee) &&
                g_hash_table_add(seen, GUINT_TO_POINTER(block->callee)))
                g_array_append_val(functions, block->callee);
        }
    }
}

static void refuse_single_mask(Search *search, const Insn *insn)
{
    const Checker *checker = search->checker;
    if (search->job->spec->disabling_count > 0)
        return;
    diag_add(checker->diag, DIAG_BAD_INPUT, image_diag_place(checker->image, insn->address),
             "say for how long in its element: <disables interrupt=\"?\" for=\"?\"/>,\n"
             "or <disables for=\"0\"/> if no listed interrupt is ever kept waiting by that",
             "%s may turn a single interrupt off, at %s", search->job->spec->name,
             image_address_name(checker->image, checker->arena, insn->address));
    search->refused = true;
}

static void search_system_registers(Search *search, const FlowResult *flow, const bool *searched)
{
    g_autoptr(Arena) scratch = arena_new();
    const bool is_arm = search->checker->is_arm;
    const GArray *touches = touches_list(scratch, flow);
    for (const Touch *touch = (Touch *)touches->data;
         is_arm && touch < (Touch *)touches->data + touches->len; touch++) {
        if (!touch->stores || touch->on_stack)
            continue;
        const uint32_t function = function_around(search, touch->insn->address);
        if (touch->first - ICER < ICER_BYTES)
            refuse_single_mask(search, touch->insn);
        if (touch->first == ICSR && search->job->spec->kind == TASK_PERIODIC &&
            searched[flow->nodes[touch->node].context] &&
            !is_declared_at(search, touch->insn->address))
            refuse(search, touch->insn->address, name_of(search, function),
                   "writes ICSR, as a task does to yield");
    }
    for (const FlowNode *node = flow->nodes; !is_arm && node < flow->nodes + flow->node_count;
         node++) {
        const Insn *insn = node->block->insns;
        if (insn->timing_class == CLASS_SYSTEM_REGISTER && rv32_writes_csr(insn) &&
            insn->opcode != RV32_CSRRS && insn->opcode != RV32_CSRRSI &&
            (rv32_operands(insn).csr == CSR_MIE || rv32_operands(insn).csr == CSR_VEXRISCV_MASK))
            refuse_single_mask(search, insn);
    }
}

static void search_flow(Search *search, const FlowResult *flow)
{
    const bool waits = search->job->spec->kind != TASK_BACKGROUND;
    g_autofree bool *searched = g_new0(bool, flow->context_count);
    searched[0] = true;
    for (bool changed = true; changed;) {
        changed = false;
        for (const FlowEdge *edge = flow->edges + 1; edge < flow->edges + flow->edge_count;
             edge++) {
            const FlowNode *node = &flow->nodes[edge->from];
            const uint32_t context =
                edge->kind == FLOW_EDGE_CALL ? flow->nodes[edge->to].context : FLOW_NONE;
            const uint32_t callee = calls_callee(flow, edge);
            if (!waits || !searched[node->context])
                continue;
            visit_block(search, node->block);
            if (callee != CFG_NONE && visit_call(search, node->block, callee) &&
                context != FLOW_NONE && !searched[context])
                changed = searched[context] = true;
        }
    }
    search_system_registers(search, flow, searched);
}

static const char *const *list_blocking(const Checker *checker)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_addv(builder, (const char **)blocking_calls);
    g_strv_builder_addv(builder, (const char **)checker->system->scheduler.blocking_functions);
    return arena_adopt(checker->arena, g_strv_builder_end(builder), (GDestroyNotify)g_strfreev);
}

/* A function that is only ever inlined has no symbol. */
static bool is_inlined_only(const Image *image, const char *name)
{
    size_t count = 0;
    const SourceInstance *copies = image_instances(image, &count);
    bool inlined = false;
    for (size_t i = 0; i < count; i++)
        inlined |= copies[i].caller && g_strcmp0(copies[i].name, name) == 0;
    return inlined && !image_symbol_named(image, name);
}

bool waiting_check(Checker *checker, Job *job)
{
    const char **names = ARENA_NEW(checker->arena, const char *, job->spec->suspension_count + 1);
    Search search = {
        checker, job,  list_blocking(checker), arena_hash_table(checker->arena, NULL, NULL),
        names,   false
    };
    for (size_t i = 0; i < job->spec->suspension_count; i++) {
        const SystemSuspension *suspension = &job->spec->suspensions[i];
        names[i] = suspension->in;
        if (is_inlined_only(checker->image, suspension->in))
            continue;
        ImagePlace place;
        if (!image_find_code(checker->image, suspension->in, suspension->place, checker->diag,
                             &place))
            return false;
        g_hash_table_add(search.declared,
                         GUINT_TO_POINTER(function_around(&search, place.address)));
    }
    if (job_flow(job))
        search_flow(&search, job_flow(job));
    else if (job->spec->kind != TASK_BACKGROUND)
        search_direct_calls(&search);
    return !search.refused;
}
