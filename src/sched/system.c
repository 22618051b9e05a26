#include "sched/system.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

#include "base/file.h"
#include "base/near.h"
#include "base/xml.h"
#include "target/quantity.h"

#define MAX_BYTES UINT32_MAX
#define WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

typedef struct {
    Arena *arena;
    Diag *diag;
    bool failed;
    const char *file;
    System *system;
    GArray *tasks, *setting_places;
    GPtrArray *resources, *settings, *annotations, *source_dirs;
} Reader;

const char *task_kind_name(TaskKind kind)
{
    return kind == TASK_INTERRUPT ? "interrupt" : kind == TASK_PERIODIC ? "task" : "background";
}

/* ---- Values ---- */

G_GNUC_PRINTF(4, 5)
static void reject(Reader *reader, const xmlNode *node, const char *remedy, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    diag_add(reader->diag, DIAG_BAD_INPUT, xml_place(node), remedy, "%s", cause);
    reader->failed = true;
}

/* Without outer blanks. NULL if it is absent or empty. */
static const char *text(Reader *reader, const xmlNode *node, const char *name)
{
    const char *value = xml_attribute(reader->arena, node, name);
    value = value ? g_strstrip(arena_strdup(reader->arena, value)) : NULL;
    return value && *value ? value : NULL;
}

static const char *needed_text(Reader *reader, const xmlNode *node, const char *name)
{
    const char *value = text(reader, node, name);
    if (!value)
        reject(reader, node, "add it; docs/system.md says what it means", "<%s> has no %s",
               (const char *)node->name, name);
    return value ? value : "";
}

static const char *path(Reader *reader, const char *value)
{
    return value ? file_beside(reader->arena, reader->file, value) : NULL;
}

static void reject_value(Reader *reader, const xmlNode *node, const char *name, const char *value,
                         const char *remedy)
{
    if (strcmp(value, "?") == 0)
        reject(reader, node, remedy, "%s is still to be filled in", name);
    else
        reject(reader, node, remedy, "%s cannot be '%.40s'", name, value);
}

static int64_t number(Reader *reader, const xmlNode *node, const char *name, int64_t fallback,
                      int64_t min, int64_t max)
{
    const char *value = text(reader, node, name);
    uint64_t size = 0;
    if (!value)
        return fallback;
    if (quantity_parse_size(value + (*value == '-'), &size) && size <= INT64_MAX) {
        const int64_t result = *value == '-' ? -(int64_t)size : (int64_t)size;
        if (min <= result && result <= max)
            return result;
    }
    reject_value(
        reader, node, name, value,
        arena_printf(reader->arena, "give a whole number from %" PRId64 " to %" PRId64, min, max));
    return MAX(min, 0);
}

static uint64_t bytes(Reader *reader, const xmlNode *node, const char *name, int64_t min)
{
    return (uint64_t)number(reader, node, name, 0, min, MAX_BYTES);
}

static Duration time_of(Reader *reader, const xmlNode *node, const char *name)
{
    const char *value = text(reader, node, name);
    Duration duration = { 0 };
    if (value && !duration_parse(value, &duration)) {
        reject_value(reader, node, name, value, DURATION_FORMS);
        return (Duration){ 1, 0 };
    }
    reader->system->uses_time |= duration_needs_clock(duration);
    return duration;
}

static Duration positive_time(Reader *reader, const xmlNode *node, const char *name,
                              Duration fallback)
{
    if (!text(reader, node, name))
        return fallback;
    const Duration duration = time_of(reader, node, name);
    if (duration.amount == 0)
        reject(reader, node, DURATION_FORMS, "%s cannot be 0", name);
    return duration;
}

static unsigned choose(Reader *reader, const xmlNode *node, const char *name, const char *value,
                       const char *const *words)
{
    for (unsigned i = 0; words[i]; i++)
        if (g_ascii_strcasecmp(value, words[i]) == 0)
            return i;
    reject_value(reader, node, name, value,
                 near_or_all(reader->arena, value, "write one of", words));
    return 0;
}

/* The first word is the default. */
static unsigned word(Reader *reader, const xmlNode *node, const char *name,
                     const char *const *words)
{
    const char *value = text(reader, node, name);
    return value ? choose(reader, node, name, value, words) : 0;
}

static bool flag(Reader *reader, const xmlNode *node, const char *name, bool fallback)
{
    return text(reader, node, name)
               ? word(reader, node, name, WORDS("false", "true", "no", "yes", "0", "1")) % 2
               : fallback;
}

/* ---- What a task holds ---- */

static SystemSection read_section(Reader *reader, const xmlNode *node)
{
    const char *name = needed_text(reader, node, "resource");
    guint resource = 0;
    if (!g_ptr_array_find_with_equal_func(reader->resources, name, g_str_equal, &resource)) {
        resource = reader->resources->len;
        g_ptr_array_add(reader->resources, (gpointer)name);
    }
    const SystemSection section = { resource, time_of(reader, node, "for"),
                                    text(reader, node, "from"), text(reader, node, "to"),
                                    xml_place(node) };
    if (!section.from != !section.to || !section.from == !text(reader, node, "for"))
        reject(reader, node, "give either from and to, or for",
               "it is not clear how long %s is held", name);
    return section;
}

static SystemRule read_rule(Reader *reader, const xmlNode *node)
{
    SystemRule rule = {
        .region = text(reader, node, "region"),
        .section = text(reader, node, "section"),
        .symbol = text(reader, node, "symbol"),
        .start = (uint32_t)bytes(reader, node, "start", 0),
        .place = xml_place(node),
    };
    rule.size = (uint64_t)number(reader, node, "size", 0, 1, (int64_t)MAX_BYTES + 1 - rule.start);
    const char *access = text(reader, node, "access");
    g_auto(GStrv) parts = g_strsplit_set(access ? access : "fetch read write", " ,;|", -1);
    for (char **part = parts; *part; part++)
        if (**part)
            rule.accesses |=
                1U << choose(reader, node, "access", *part, WORDS("fetch", "read", "write"));
    if (!!rule.region + !!rule.section + !!rule.symbol + !!rule.size != 1 || !rule.accesses ||
        !rule.size != !text(reader, node, "start"))
        reject(reader, node, "give one of region, section and symbol, or else start and size",
               "it is not clear what memory is forbidden");
    return rule;
}

static void read_children(Reader *reader, xmlNode *node, SystemTask *task)
{
    GArray *sections = g_array_new(FALSE, FALSE, sizeof(SystemSection));
    GArray *suspensions = g_array_new(FALSE, FALSE, sizeof(SystemSuspension));
    GArray *disablings = g_array_new(FALSE, FALSE, sizeof(SystemDisabling));
    GArray *rules = g_array_new(FALSE, FALSE, sizeof(SystemRule));
    const bool has_code = task->entry || task->from;
    XML_EACH_CHILD(child, node)
    {
        bool needs_code = xml_is(child, "forbid");
        if (xml_is(child, "uses")) {
            const SystemSection section = read_section(reader, child);
            g_array_append_val(sections, section);
            needs_code = section.from != NULL;
        } else if (xml_is(child, "suspends")) {
            needed_text(reader, child, "for");
            const SystemSuspension suspension = {
                needed_text(reader, child, "in"), time_of(reader, child, "for"),
                (uint64_t)number(reader, child, "times", 1, 1, UINT32_MAX), xml_place(child)
            };
            g_array_append_val(suspensions, suspension);
        } else if (xml_is(child, "disables")) {
            needed_text(reader, child, "for");
            const SystemDisabling disabling = { text(reader, child, "interrupt"),
                                                time_of(reader, child, "for"), xml_place(child) };
            g_array_append_val(disablings, disabling);
        } else {
            const SystemRule rule = read_rule(reader, child);
            g_array_append_val(rules, rule);
        }
        if (needs_code && !has_code)
            reject(reader, child, "name its entry in place of its wcet",
                   "this needs the code of %s, which is not analyzed", task->name);
    }
    task->sections = arena_take_array(reader->arena, sections, &task->section_count);
    task->suspensions = arena_take_array(reader->arena, suspensions, &task->suspension_count);
    task->disablings = arena_take_array(reader->arena, disablings, &task->disabling_count);
    task->rules = arena_take_array(reader->arena, rules, &task->rule_count);
}

/* ---- Tasks ---- */

static uint32_t find_task(const Reader *reader, const char *name)
{
    for (guint i = 0; i < reader->tasks->len; i++)
        if (strcmp(g_array_index(reader->tasks, SystemTask, i).name, name) == 0)
            return i;
    return SYSTEM_NONE;
}

static const char *task_name(Reader *reader, const xmlNode *node)
{
    const char *name = text(reader, node, "name");
    name = name ? name : text(reader, node, "entry");
    return name ? name : needed_text(reader, node, "name");
}

static void read_code(Reader *reader, xmlNode *node, SystemTask *task)
{
    task->entry = text(reader, node, "entry");
    task->waits_in = text(reader, node, "waits-in");
    task->from = text(reader, node, "from");
    task->to = text(reader, node, "to");
    task->wcet = positive_time(reader, node, "wcet", (Duration){ 0 });
    task->stated_stack =
        text(reader, node, "stack-use") ? bytes(reader, node, "stack-use", 0) : UINT64_MAX;
    const bool stated = text(reader, node, "wcet") != NULL;
    if (!!task->entry + !!task->from + stated != 1 || !task->from != !task->to ||
        (task->waits_in && !task->entry))
        reject(reader, node, "give either entry (and perhaps waits-in), or from and to, or wcet",
               "it is not clear what code %s runs", task->name);
    else if (task->kind == TASK_INTERRUPT && (task->from || task->waits_in))
        reject(reader, node, "name its entry", "the interrupt %s cannot be a part of a function",
               task->name);
    task->stack_bytes = bytes(reader, node, "stack", 1);
    task->masked_given = text(reader, node, "masked") != NULL;
    task->masked = time_of(reader, node, "masked");
    read_children(reader, node, task);
}

static void read_release(Reader *reader, const xmlNode *node, SystemTask *task)
{
    const char *name = text(reader, node, "released-by");
    const uint32_t index = name ? find_task(reader, name) : SYSTEM_NONE;
    const SystemTask *handler =
        index == SYSTEM_NONE ? NULL : &g_array_index(reader->tasks, SystemTask, index);
    if (handler && handler->kind == TASK_INTERRUPT) {
        task->released_by = index;
        task->period = handler->period;
        task->jitter = handler->jitter;
    } else if (name) {
        reject(reader, node, "give the name of an <interrupt>",
               "%s is released by '%s', which is no interrupt", task->name, name);
    } else {
        needed_text(reader, node, "period");
    }
    task->period = positive_time(reader, node, "period", task->period);
    task->deadline = positive_time(reader, node, "deadline", task->period);
    task->jitter_given = text(reader, node, "jitter") != NULL;
    if (task->jitter_given)
        task->jitter = time_of(reader, node, "jitter");
}

static void read_task(Reader *reader, xmlNode *node, TaskKind kind)
{
    const SystemScheduler *scheduler = &reader->system->scheduler;
    SystemTask task = {
        .name = task_name(reader, node),
        .kind = kind,
        .place = xml_place(node),
        .preemptive =
            kind != TASK_PERIODIC || flag(reader, node, "preemptive", scheduler->preemptive),
        .priority = number(reader, node, "priority", 0, INT32_MIN, INT32_MAX),
        .latency = positive_time(reader, node, "latency", (Duration){ 0 }),
        .released_by = SYSTEM_NONE,
        .line = (uint32_t)number(reader, node, "line", SYSTEM_NONE, 0, 1023),
    };
    if (find_task(reader, task.name) != SYSTEM_NONE)
        reject(reader, node, "give each a name of its own", "the name %s is used twice", task.name);
    for (guint i = 0; task.line != SYSTEM_NONE && i < reader->tasks->len; i++)
        if (g_array_index(reader->tasks, SystemTask, i).line == task.line)
            reject(reader, node,
                   "list one interrupt for each line, with the shortest time between its requests",
                   "line %" PRIu32 " is used twice", task.line);
    if (kind == TASK_INTERRUPT || (kind == TASK_PERIODIC && scheduler->policy != SCHEDULER_EDF))
        needed_text(reader, node, "priority");
    if (kind != TASK_BACKGROUND)
        read_release(reader, node, &task);
    read_code(reader, node, &task);
    if (kind == TASK_INTERRUPT && task.section_count > 0 && scheduler->locking != LOCKING_CEILING)
        reject(reader, node,
               "mask the interrupt around the tasks' use of it, which the analysis finds",
               "the interrupt %s cannot wait for a resource under inheritance", task.name);
    g_array_append_val(reader->tasks, task);
}

/* ---- The rest ---- */

static void read_scheduler(Reader *reader, xmlNode *node)
{
    GPtrArray *blocking = arena_ptr_array(reader->arena);
    XML_EACH_CHILD(child, node)
    g_ptr_array_add(blocking, (gpointer)needed_text(reader, child, "function"));
    g_ptr_array_add(blocking, NULL);
    const SystemScheduler scheduler = {
        .policy = word(reader, node, "policy", WORDS("fixed-priority", "edf")),
        .preemptive = flag(reader, node, "preemptive", true),
        .locking = word(reader, node, "locking", WORDS("ceiling", "inheritance")),
        .higher_first = word(reader, node, "urgent", WORDS("lower", "higher")),
        .switch_cost = time_of(reader, node, "switch"),
        .tick_period = positive_time(reader, node, "tick-period", (Duration){ 0 }),
        .tick_cost = positive_time(reader, node, "tick-cost", (Duration){ 0 }),
        .masked = time_of(reader, node, "masked"),
        .priority = (uint32_t)number(reader, node, "priority", SYSTEM_NONE, 0, UINT8_MAX),
        .switch_given = text(reader, node, "switch") != NULL,
        .masked_given = text(reader, node, "masked") != NULL,
        .context_bytes = bytes(reader, node, "context", 0),
        .nesting_counter = text(reader, node, "nesting-counter"),
        .blocking_functions = (const char *const *)blocking->pdata,
        .place = xml_place(node),
    };
    if (!scheduler.tick_period.amount != !scheduler.tick_cost.amount)
        reject(reader, node, "give both, or list the tick as an <interrupt>",
               "tick-period and tick-cost go together");
    if (scheduler.policy == SCHEDULER_EDF && scheduler.locking != LOCKING_CEILING)
        reject(reader, node,
               "use locking=\"ceiling\", which under EDF is the stack resource policy",
               "inheritance is not analyzed under EDF");
    reader->system->scheduler = scheduler;
}

static void read_interrupts(Reader *reader, const xmlNode *node)
{
    reader->system->interrupts = (SystemInterrupts){
        .priority_bits = (uint32_t)number(reader, node, "priority-bits", 0, 2, 8),
        .priority_group = (uint32_t)number(reader, node, "priority-group", 0, 0, 7),
        .float_stacking = word(reader, node, "float-stacking", WORDS("lazy", "always", "none")),
        .dispatcher = text(reader, node, "dispatcher"),
        .nested = flag(reader, node, "nested", false),
        .own_stack = flag(reader, node, "own-stack", false),
        .place = xml_place(node),
    };
}

static void add_override(Reader *reader, xmlNode *node, char *assignment)
{
    const DiagPlace place = xml_place(node);
    g_ptr_array_add(reader->settings, assignment);
    g_array_append_val(reader->setting_places, place);
}

/* It becomes a part of the target, as --set master:NAME.KEY=VALUE would make it. */
static void read_master(Reader *reader, xmlNode *node)
{
    const char *name = needed_text(reader, node, "name");
    for (const char *const *key = WORDS("uses", "cycles", "arbitration", "writes"); *key; key++) {
        const char *value = text(reader, node, *key);
        if (value || strcmp(*key, "uses") == 0)
            add_override(
                reader, node,
                arena_printf(reader->arena, "master:%s.%s=%s", name, *key, value ? value : ""));
    }
}

static void read_override(Reader *reader, xmlNode *node)
{
    const char *key = needed_text(reader, node, "key");
    const char *value = needed_text(reader, node, "value");
    if (key && (g_str_has_suffix(key, ".image") || g_str_has_suffix(key, ".svd")))
        value = path(reader, value);
    add_override(reader, node, arena_printf(reader->arena, "%s=%s", key, value));
}

static void read_setting(Reader *reader, xmlNode *node)
{
    System *system = reader->system;
    if (xml_is(node, "scheduler")) {
        read_scheduler(reader, node);
    } else if (xml_is(node, "interrupts")) {
        read_interrupts(reader, node);
    } else if (xml_is(node, "main-stack")) {
        needed_text(reader, node, "size");
        needed_text(reader, node, "reserved");
        system->main_stack_bytes = bytes(reader, node, "size", 1);
        system->main_stack_reserved = bytes(reader, node, "reserved", 0);
        system->main_stack_place = xml_place(node);
    } else if (xml_is(node, "simulation")) {
        system->stimulus = path(reader, text(reader, node, "stimulus"));
        system->start_up = positive_time(reader, node, "start-up", (Duration){ 0 });
    } else if (xml_is(node, "set")) {
        read_override(reader, node);
    } else if (xml_is(node, "master")) {
        read_master(reader, node);
    } else if (xml_is(node, "sources")) {
        g_ptr_array_add(reader->source_dirs,
                        (gpointer)path(reader, needed_text(reader, node, "folder")));
    } else if (xml_is(node, "annotations")) {
        system->pragmas |= flag(reader, node, "pragmas", false);
        if (text(reader, node, "file"))
            g_ptr_array_add(reader->annotations,
                            (gpointer)path(reader, text(reader, node, "file")));
    }
}

static void read_settings(Reader *reader, xmlNode *root)
{
    GHashTable *seen = arena_hash_table(reader->arena, g_str_hash, g_str_equal);
    XML_EACH_CHILD(node, root)
    {
        const char *name = (const char *)node->name;
        if (g_strv_contains(WORDS("scheduler", "interrupts", "main-stack", "simulation"), name) &&
            !g_hash_table_add(seen, (gpointer)name))
            reject(reader, node, "put their attributes in one", "there is a second <%s>", name);
        read_setting(reader, node);
    }
}

/* Interrupts come first, so that a task may name one that stands below it. */
static void read_tasks(Reader *reader, xmlNode *root)
{
    for (TaskKind kind = TASK_INTERRUPT; kind <= TASK_BACKGROUND; kind++) {
        XML_EACH_CHILD(node, root)
        {
            if (!xml_is(node, task_kind_name(kind)))
                continue;
            if (reader->tasks->len == SYSTEM_MAX_TASKS) {
                reject(reader, node, "merge some of one priority into one with a stated wcet",
                       "there are over %d tasks and interrupts", SYSTEM_MAX_TASKS);
                return;
            }
            read_task(reader, node, kind);
        }
        if (kind == TASK_PERIODIC && reader->tasks->len == 0)
            reject(reader, root, "add a <task> or an <interrupt>", "there is nothing to check");
    }
}

static void check_disablings(Reader *reader)
{
    const SystemTask *tasks = (const SystemTask *)reader->tasks->data;
    for (guint i = 0; i < reader->tasks->len; i++) {
        for (size_t k = 0; k < tasks[i].disabling_count; k++) {
            const SystemDisabling *disabling = &tasks[i].disablings[k];
            const char *name = disabling->interrupt;
            const uint32_t index = name ? find_task(reader, name) : SYSTEM_NONE;
            if (index != SYSTEM_NONE ? tasks[index].kind == TASK_INTERRUPT
                                     : !name && disabling->length.amount == 0)
                continue;
            diag_add(reader->diag, DIAG_BAD_INPUT, disabling->place,
                     "give the name of an <interrupt>",
                     "it is not clear which interrupt %s disables", tasks[i].name);
            reader->failed = true;
        }
    }
}

static const char *const *finish_list(GPtrArray *list)
{
    g_ptr_array_add(list, NULL);
    return (const char *const *)list->pdata;
}

static bool is_system(Reader *reader, const xmlNode *root)
{
    const char *version = text(reader, root, "version");
    if (!xml_is(root, "system"))
        reject(reader, root, "'cyclebound check --draft ELF --target T' writes one to start from",
               "this is not a system file: it starts with <%s>", (const char *)root->name);
    else if (version && strcmp(version, "1") != 0)
        reject(reader, root, "use the release of cyclebound that wrote it",
               "this file has version %.20s, and only version 1 is known", version);
    return !reader->failed;
}

const System *system_load(Arena *arena, const char *file, Diag *diag)
{
    xmlDoc *document = xml_load(arena, file, diag);
    if (!document)
        return NULL;
    System *system = ARENA_NEW(arena, System, 1);
    Reader reader = {
        .arena = arena,
        .diag = diag,
        .file = file,
        .system = system,
        .tasks = arena_array(arena, sizeof(SystemTask)),
        .resources = arena_ptr_array(arena),
        .settings = arena_ptr_array(arena),
        .setting_places = arena_array(arena, sizeof(DiagPlace)),
        .annotations = arena_ptr_array(arena),
        .source_dirs = arena_ptr_array(arena),
    };
    xmlNode *root = xmlDocGetRootElement(document);
    if (!is_system(&reader, root) ||
        !xml_validate(document, "schemas/system.xsd", "see docs/system.md", diag))
        return NULL;

    static const char *const no_functions[] = { NULL };
    const char *target = needed_text(&reader, root, "target");
    const char *name = text(&reader, root, "name");
    *system = (System){
        .path = file,
        .name = name ? name : arena_adopt(arena, g_path_get_basename(file), g_free),
        .elf = path(&reader, needed_text(&reader, root, "elf")),
        .target = { strpbrk(target, "./\\") ? path(&reader, target) : target,
                    .clock = text(&reader, root, "clock") },
        .evidence =
            word(&reader, root, "evidence", WORDS("described", "manual", "silicon", "exact")),
        .place = xml_place(root),
        .scheduler = { .preemptive = true,
                       .priority = SYSTEM_NONE,
                       .blocking_functions = no_functions,
                       .place = xml_place(root) },
        .interrupts.place = xml_place(root),
    };
    read_settings(&reader, root);
    read_tasks(&reader, root);
    check_disablings(&reader);
    system->target.settings = finish_list(reader.settings);
    system->target.places =
        (TargetPlaces){ system->place, (const DiagPlace *)reader.setting_places->data,
                        reader.setting_places->len };
    system->annotations = finish_list(reader.annotations);
    system->source_dirs = finish_list(reader.source_dirs);
    system->resource_count = reader.resources->len;
    system->resources = finish_list(reader.resources);
    system->tasks = (const SystemTask *)reader.tasks->data;
    system->task_count = reader.tasks->len;
    return reader.failed ? NULL : system;
}
