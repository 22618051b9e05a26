#include "sim/stimulus.h"

#include <inttypes.h>
#include <string.h>

#include "base/xml.h"
#include "target/quantity.h"

enum { MAX_INTERRUPTS = 4096 };

typedef struct {
    Arena *arena;
    Diag *diag;
    bool failed;
    GArray *registers; /* StimulusRegister */
    GHashTable *names; /* to a register's index plus 1, by name and by decimal address */
} Reader;

static void reject(Reader *reader, DiagPlace place, const char *remedy, const char *cause)
{
    /* A column of bad samples would otherwise give as many errors. */
    if (!reader->failed)
        diag_add(reader->diag, DIAG_BAD_INPUT, place, remedy, "%s", cause);
    reader->failed = true;
}

static int64_t parse_number(Reader *reader, const xmlNode *node, const char *what, const char *text,
                            int64_t min, int64_t max)
{
    const bool negative = text[0] == '-';
    uint64_t size = 0;
    if (quantity_parse_size(text + (negative || text[0] == '+'), &size) && size <= INT64_MAX) {
        const int64_t value = negative ? -(int64_t)size : (int64_t)size;
        if (min <= value && value <= max)
            return value;
    }
    reject(
        reader, xml_place(node),
        arena_printf(reader->arena, "give a whole number from %" PRId64 " to %" PRId64, min, max),
        arena_printf(reader->arena, "%s cannot be '%.40s'", what, text));
    return MAX(min, 0);
}

static int64_t number(Reader *reader, const xmlNode *node, const char *name, int64_t fallback,
                      int64_t min, int64_t max)
{
    const char *text = xml_attribute(reader->arena, node, name);
    return text != NULL ? parse_number(reader, node, name, text, min, max) : fallback;
}

static uint32_t word(Reader *reader, const xmlNode *node, const char *name, uint32_t fallback)
{
    return (uint32_t)number(reader, node, name, fallback, INT32_MIN, UINT32_MAX);
}

static uint32_t address(Reader *reader, const xmlNode *node, const char *name, uint32_t fallback)
{
    const uint32_t value = (uint32_t)number(reader, node, name, fallback, 0, UINT32_MAX);
    if (value % 4 != 0)
        reject(
            reader, xml_place(node), "describe the whole 32-bit word that holds it",
            arena_printf(reader->arena, "%s 0x%08" PRIx32 " is not a multiple of 4", name, value));
    return value;
}

static uint64_t cycles(Reader *reader, const xmlNode *node, const char *name, int64_t min)
{
    return (uint64_t)number(reader, node, name, 0, min, INT64_MAX);
}

static bool flag(Reader *reader, const xmlNode *node, const char *name)
{
    const char *text = xml_attribute(reader->arena, node, name);
    return text != NULL && strpbrk(text, "t1") != NULL;
}

static const uint32_t *read_values(Reader *reader, const xmlNode *node, size_t *count)
{
    char *text = arena_adopt(reader->arena, xmlNodeGetContent(node), xmlFree);
    GArray *samples = g_array_new(false, false, sizeof(uint32_t));
    const char *separators = " \t\r\n,;";
    char *rest = NULL;
    for (const char *part = strtok_r(text, separators, &rest); part != NULL && !reader->failed;
         part = strtok_r(NULL, separators, &rest)) {
        const uint32_t sample =
            (uint32_t)parse_number(reader, node, "a sample", part, INT32_MIN, UINT32_MAX);
        g_array_append_val(samples, sample);
    }
    if (samples->len == 0)
        reject(reader, xml_place(node), "list them, with blanks or commas between",
               "there are no samples");
    return arena_take_array(reader->arena, samples, count);
}

static void read_samples(Reader *reader, const xmlNode *node, StimulusRegister *spec)
{
    spec->samples = read_values(reader, node, &spec->sample_count);
    spec->sample_cycles = cycles(reader, node, "period", 1);
    spec->samples_repeat = flag(reader, node, "repeat");
}

static StimulusTransfer read_transfer(Reader *reader, const xmlNode *node)
{
    StimulusTransfer spec = {
        .buffer = xml_attribute(reader->arena, node, "to"),
        .size = (uint32_t)number(reader, node, "size", 0, 1, INT32_MAX),
        .width = (uint32_t)number(reader, node, "width", 4, 1, 4),
        .first_cycle = cycles(reader, node, "at", 0),
        .period_cycles = cycles(reader, node, "period", 1),
        .place = xml_place(node),
    };
    spec.samples = read_values(reader, node, &spec.sample_count);
    return spec;
}

static void read_register(Reader *reader, xmlNode *node)
{
    StimulusRegister spec = {
        .address = address(reader, node, "address", 0),
        .value = word(reader, node, "value", 0),
        .writable = word(reader, node, "writable", UINT32_MAX),
        .write_one_clears = word(reader, node, "write-one-clears", 0),
        .write_zero_clears = word(reader, node, "write-zero-clears", 0),
        .read_clears = word(reader, node, "read-clears", 0),
        .self_clearing = word(reader, node, "self-clearing", 0),
        .delay_cycles = cycles(reader, node, "delay", 0),
        .console = flag(reader, node, "console"),
        .name = xml_attribute(reader->arena, node, "name"),
        .place = xml_place(node),
    };
    XML_EACH_CHILD(child, node)
    if (xml_is(child, "samples"))
        read_samples(reader, child, &spec);
    g_array_append_val(reader->registers, spec);
}

static int compare_registers(const void *a, const void *b)
{
    const uint32_t first = ((const StimulusRegister *)a)->address;
    const uint32_t second = ((const StimulusRegister *)b)->address;
    return (first > second) - (first < second);
}

static char *address_key(Reader *reader, uint64_t value)
{
    return arena_printf(reader->arena, "0x%08" PRIx64, value);
}

static void index_registers(Reader *reader)
{
    g_array_sort(reader->registers, compare_registers);
    for (guint i = 0; i < reader->registers->len; i++) {
        const StimulusRegister *spec = &g_array_index(reader->registers, StimulusRegister, i);
        char *keys[] = { address_key(reader, spec->address), (char *)spec->name };
        for (size_t k = 0; k < G_N_ELEMENTS(keys); k++)
            if (keys[k] != NULL &&
                !g_hash_table_insert(reader->names, keys[k], GUINT_TO_POINTER(i + 1)))
                reject(reader, spec->place, "give each register its own name and address",
                       arena_printf(reader->arena, "register %s is described twice", keys[k]));
    }
}

static uint32_t find_register(Reader *reader, const xmlNode *node, const char *reference)
{
    uint64_t value = 0;
    const char *key =
        quantity_parse_size(reference, &value) ? address_key(reader, value) : reference;
    const guint found = GPOINTER_TO_UINT(g_hash_table_lookup(reader->names, key));
    if (found == 0)
        reject(reader, xml_place(node), "give the name or the address of a <register> in this file",
               arena_printf(reader->arena, "there is no register '%s'", reference));
    return found != 0 ? found - 1 : 0;
}

static void read_links(Reader *reader, xmlNode *node)
{
    const uint32_t own = find_register(reader, node, xml_attribute(reader->arena, node, "address"));
    GArray *mirrors = g_array_new(false, false, sizeof(StimulusMirror));
    XML_EACH_CHILD(child, node)
    {
        if (!xml_is(child, "mirror"))
            continue;
        const char *source = xml_attribute(reader->arena, child, "register");
        const StimulusMirror mirror = {
            .source = source != NULL ? find_register(reader, child, source) : own,
            .mask = word(reader, child, "bits", 0),
            .shift = (int32_t)number(reader, child, "shift", 0, -31, 31),
        };
        g_array_append_val(mirrors, mirror);
    }
    StimulusRegister *spec = &g_array_index(reader->registers, StimulusRegister, own);
    const char *cleared = xml_attribute(reader->arena, node, "clears");
    spec->clears_another = cleared != NULL;
    spec->cleared = cleared != NULL ? find_register(reader, node, cleared) : 0;
    spec->mirrors = arena_take_array(reader->arena, mirrors, &spec->mirror_count);
}

static StimulusInterrupt read_interrupt(Reader *reader, const xmlNode *node)
{
    const char *reference = xml_attribute(reader->arena, node, "register");
    StimulusInterrupt spec = {
        .line = (uint32_t)number(reader, node, "line", 0, 0, UINT16_MAX),
        .first_cycle = cycles(reader, node, "at", 0),
        .period_cycles = cycles(reader, node, "period", 1),
        .flags = word(reader, node, "bits", 0),
        .flag_register = reference != NULL ? find_register(reader, node, reference) : 0,
        .place = xml_place(node),
    };
    spec.count = (uint64_t)number(reader, node, "count", spec.period_cycles != 0 ? INT64_MAX : 1, 1,
                                  INT64_MAX);
    if (spec.count > 1 && spec.period_cycles == 0)
        reject(reader, spec.place, "add period=\"CYCLES\"", "the interrupt repeats with no period");
    if ((reference != NULL) != (spec.flags != 0))
        reject(reader, spec.place, "give both `register` and `bits`, or neither for a pulse",
               "the interrupt's flag is only half described");
    return spec;
}

static const StimulusTimer *read_timer(Reader *reader, const xmlNode *node)
{
    const StimulusTimer usual = STIMULUS_USUAL_TIMER;
    const StimulusTimer timer = {
        .mtime = address(reader, node, "mtime", usual.mtime),
        .mtimecmp = address(reader, node, "mtimecmp", usual.mtimecmp),
        .msip = address(reader, node, "msip", usual.msip),
        .divider = (uint32_t)number(reader, node, "divider", usual.divider, 1, UINT32_MAX),
    };
    return ARENA_COPY(reader->arena, StimulusTimer, &timer, 1);
}

/* All that may refer to a register. */
static void read_rest(Reader *reader, xmlNode *root, Stimulus *stimulus)
{
    GArray *interrupts = g_array_new(false, false, sizeof(StimulusInterrupt));
    GArray *transfers = g_array_new(false, false, sizeof(StimulusTransfer));
    XML_EACH_CHILD(node, root)
    {
        if (xml_is(node, "register")) {
            read_links(reader, node);
        } else if (xml_is(node, "dma")) {
            const StimulusTransfer transfer = read_transfer(reader, node);
            g_array_append_val(transfers, transfer);
        } else if (xml_is(node, "timer")) {
            if (stimulus->timer != NULL)
                reject(reader, xml_place(node), "remove one", "there are two timers");
            stimulus->timer = read_timer(reader, node);
        } else if (interrupts->len == MAX_INTERRUPTS) {
            reject(reader, xml_place(node), "use `period` and `count` for those that repeat",
                   arena_printf(reader->arena, "there are over %d interrupts", MAX_INTERRUPTS));
        } else {
            const StimulusInterrupt interrupt = read_interrupt(reader, node);
            g_array_append_val(interrupts, interrupt);
        }
    }
    stimulus->interrupts = arena_take_array(reader->arena, interrupts, &stimulus->interrupt_count);
    stimulus->transfers = arena_take_array(reader->arena, transfers, &stimulus->transfer_count);
}

const Stimulus *stimulus_load(Arena *arena, const char *path, Diag *diag)
{
    xmlDoc *document = xml_load(arena, path, diag);
    if (document == NULL ||
        !xml_validate(document, "targets/stimulus.xsd", "docs/stimulus.md has the format", diag))
        return NULL;
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    Reader reader = { arena, diag, false, g_array_new(false, false, sizeof(StimulusRegister)),
                      names };
    xmlNode *root = xmlDocGetRootElement(document);
    XML_EACH_CHILD(node, root)
    if (xml_is(node, "register"))
        read_register(&reader, node);
    index_registers(&reader);

    Stimulus *stimulus = ARENA_NEW(arena, Stimulus, 1);
    if (!reader.failed)
        read_rest(&reader, root, stimulus);
    stimulus->registers = arena_take_array(arena, reader.registers, &stimulus->register_count);
    return reader.failed ? NULL : stimulus;
}
