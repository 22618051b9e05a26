/* Reads CMSIS-SVD, as Arm's schema 1.3 has it: clusters, arrays, derived elements and inherited
 * properties. Enumerated values and the description of the core are passed over. */
#include <inttypes.h>
#include <string.h>

#include "base/xml.h"
#include "target/device_map.h"
#include "target/quantity.h"

enum { MAX_DERIVATIONS = 16, MAX_DEPTH = 16, MAX_NAME = 1024 };

/* Arrays and derivation multiply a file. A part is a peripheral, cluster, register or field, and
 * long texts and lists count towards further parts. */
enum { MAX_PARTS = 20 * DEVICE_MAP_MAX_REGISTERS, PART_WORK = 512, BYTE_WORK = 8, NAME_WORK = 16 };
static const uint64_t max_work = (uint64_t)MAX_PARTS * PART_WORK;

typedef struct {
    Arena *arena;
    Diag *diag;
    DeviceMap *map;
    GHashTable *bases; /* by node: the one that it is derived from */
    uint64_t work;
    bool failed;
} Reader;

/* What an element passes on to those inside it. */
typedef struct {
    const char *peripheral;
    const char *prefix; /* of names */
    uint64_t address;
    uint64_t bits, reset;
    const char *access;
    uint32_t depth;
} Scope;

static void reject(Reader *reader, const xmlNode *node, const char *cause)
{
    if (!reader->failed)
        diag_add(reader->diag, DIAG_BAD_INPUT, xml_place(node),
                 "correct it; Arm's svdconv checks a whole file", "%s", cause);
    reader->failed = true;
}

/* `repeats` is how often what was read since `work` and `registers` is still to come. */
static void check_size(Reader *reader, const xmlNode *node, uint64_t work, guint registers,
                       uint64_t repeats)
{
    const guint count = reader->map->registers->len;
    repeats = MIN(repeats, MAX_PARTS);
    if (reader->work + (reader->work - work) * repeats > max_work ||
        count + (count - registers) * repeats > DEVICE_MAP_MAX_REGISTERS)
        reject(reader, node,
               arena_printf(reader->arena, "there are over %d registers, or over %d parts in all",
                            DEVICE_MAP_MAX_REGISTERS, MAX_PARTS));
}

static xmlNode *own_child(Reader *reader, xmlNode *node, const char *name)
{
    for (xmlNode *child = node->children; child; child = child->next, reader->work++)
        if (xml_is(child, name))
            return child;
    return NULL;
}

static bool is_named(Reader *reader, xmlNode *node, const char *name)
{
    const xmlNode *child = own_child(reader, node, "name");
    xmlChar *text = child ? xmlNodeGetContent(child) : NULL;
    reader->work += NAME_WORK + (uint64_t)xmlStrlen(text);
    const bool same = text && strcmp(g_strstrip((char *)text), name) == 0;
    xmlFree(text);
    return same;
}

/* Looks through the lists <peripherals>, <registers> and <fields>. */
static xmlNode *find_named(Reader *reader, xmlNode *parent, const char *name)
{
    XML_EACH_CHILD(child, parent)
    {
        const bool is_list =
            xml_is(child, "peripherals") || xml_is(child, "registers") || xml_is(child, "fields");
        xmlNode *found = is_list                         ? find_named(reader, child, name)
                         : is_named(reader, child, name) ? child
                                                         : NULL;
        if (found)
            return found;
    }
    return NULL;
}

/* The name is that of a sibling, or a path such as "TIM1.CR1". */
static xmlNode *base_of(Reader *reader, xmlNode *node)
{
    if (reader->failed || !xmlHasProp(node, BAD_CAST "derivedFrom"))
        return NULL;
    xmlNode *base = g_hash_table_lookup(reader->bases, node);
    if (base)
        return base;
    const char *path = xml_attribute(reader->arena, node, "derivedFrom");
    g_auto(GStrv) names = g_strsplit(path, ".", -1);
    base = g_strv_length(names) == 1 ? node->parent : xmlDocGetRootElement(node->doc);
    for (char **name = names; base && *name; name++)
        base = find_named(reader, base, *name);
    if (!base)
        reject(reader, node, arena_printf(reader->arena, "there is no '%s' to derive from", path));
    g_hash_table_insert(reader->bases, node, base);
    return base;
}

static xmlNode *child_of(Reader *reader, xmlNode *node, const char *name)
{
    for (int depth = 0; node; node = base_of(reader, node), depth++) {
        xmlNode *child = own_child(reader, node, name);
        if (child)
            return child;
        if (depth == MAX_DERIVATIONS) {
            reject(reader, node, "elements are derived from each other in a circle");
            break;
        }
    }
    return NULL;
}

static const char *text_of(Reader *reader, xmlNode *node, const char *name, const char *fallback)
{
    const xmlNode *child = child_of(reader, node, name);
    if (child) {
        char *text = arena_adopt(reader->arena, xmlNodeGetContent(child), xmlFree);
        reader->work += BYTE_WORK * strlen(text);
        return g_strstrip(text);
    }
    if (!fallback)
        reject(reader, node, arena_printf(reader->arena, "<%s> has no <%s>", node->name, name));
    return fallback ? fallback : "0";
}

#define REQUIRED UINT64_MAX

static uint64_t number_of(Reader *reader, xmlNode *node, const char *name, uint64_t fallback)
{
    if (fallback != REQUIRED && !child_of(reader, node, name))
        return fallback;
    const char *text = text_of(reader, node, name, NULL);
    guint64 value = 0;
    if (!(text[0] == '#' ? g_ascii_string_to_unsigned(text + 1, 2, 0, UINT64_MAX, &value, NULL)
                         : quantity_parse_size(text, &value)))
        reject(reader, node, arena_printf(reader->arena, "<%s> cannot be '%.40s'", name, text));
    return MIN(value, REQUIRED - 1);
}

static Scope inherit(Reader *reader, xmlNode *node, Scope scope)
{
    scope.bits = number_of(reader, node, "size", scope.bits);
    scope.reset = number_of(reader, node, "resetValue", scope.reset);
    scope.access = text_of(reader, node, "access", scope.access);
    return scope;
}

/* ---- Arrays ---- */

/* <dimIndex> is a list, as in "A,B,C", or a range, as in "4-7" or "A-D". */
static const char *index_text(Reader *reader, xmlNode *node, uint32_t index)
{
    const char *text = text_of(reader, node, "dimIndex", "0-");
    g_auto(GStrv) list = g_strsplit(text, ",", -1);
    if (!strchr(text, '-') && index < g_strv_length(list))
        return arena_strdup(reader->arena, g_strstrip(list[index]));
    if (g_ascii_isalpha(text[0]) && index <= (uint32_t)('Z' - g_ascii_toupper(text[0])))
        return arena_printf(reader->arena, "%c", (char)(text[0] + (int)index));
    return arena_printf(reader->arena, "%" PRIu64,
                        (uint64_t)g_ascii_strtoull(text, NULL, 10) + index);
}

typedef void InstanceReader(Reader *reader, xmlNode *node, Scope scope, const char *name,
                            uint64_t offset);

static const char *instance_name(Reader *reader, xmlNode *node, const char *pattern, uint32_t index)
{
    const char *text = strstr(pattern, "%s") ? index_text(reader, node, index) : "";
    if (strlen(pattern) > MAX_NAME || strlen(text) > MAX_NAME) {
        reject(reader, node, arena_printf(reader->arena, "this name has over %d bytes", MAX_NAME));
        return "";
    }
    g_autoptr(GString) name = g_string_new(pattern);
    g_string_replace(name, "%s", text, 0);
    return arena_strdup(reader->arena, name->str);
}

static void read_instances(Reader *reader, xmlNode *node, Scope scope, InstanceReader *read)
{
    if (reader->failed)
        return;
    const char *pattern = text_of(reader, node, "name", NULL);
    const uint64_t count = number_of(reader, node, "dim", 1);
    const uint64_t step = number_of(reader, node, "dimIncrement", 0);
    check_size(reader, node, 0, 0, 0);
    for (uint32_t i = 0; i < count && !reader->failed; i++) {
        const uint64_t work = reader->work;
        const guint registers = reader->map->registers->len;
        const char *name = instance_name(reader, node, pattern, i);
        reader->work += PART_WORK + BYTE_WORK * (strlen(scope.prefix) + strlen(name));
        read(reader, node, scope, name, i * MIN(step, UINT32_MAX));
        /* The first also pays for finding what it is derived from, so the second speaks for all. */
        check_size(reader, node, work, registers, i == 1 ? count - 2 : 0);
    }
}

/* ---- Registers ---- */

static void apply_access(Reader *reader, xmlNode *node, const char *access, uint32_t mask,
                         DeviceRegister *word)
{
    const char *written = text_of(reader, node, "modifiedWriteValues", "");
    if (g_ascii_strcasecmp(access, "read-only") == 0)
        word->writable &= ~mask;
    else
        word->writable |= mask;
    word->write_one_clears |= strcmp(written, "oneToClear") == 0 ? mask : 0;
    word->write_zero_clears |= strcmp(written, "zeroToClear") == 0 ? mask : 0;
    word->read_clears |= strcmp(text_of(reader, node, "readAction", ""), "clear") == 0 ? mask : 0;
}

/* Those of the bits that lie in the word. */
static uint32_t mask_of(uint64_t first, uint64_t count)
{
    return first >= 32 ? 0 : (uint32_t)(((UINT64_C(1) << MIN(count, 32)) - 1) << first);
}

static void read_field(Reader *reader, xmlNode *node, Scope scope, const char *name,
                       uint64_t offset)
{
    uint64_t first = 0;
    uint64_t last = 0;
    if (child_of(reader, node, "bitRange")) {
        const char *range = text_of(reader, node, "bitRange", NULL);
        char *colon = NULL;
        last = g_ascii_strtoull(range + (range[0] == '['), &colon, 10);
        first = *colon == ':' ? g_ascii_strtoull(colon + 1, NULL, 10) : UINT64_MAX;
    } else if (child_of(reader, node, "lsb")) {
        first = number_of(reader, node, "lsb", REQUIRED);
        last = number_of(reader, node, "msb", REQUIRED);
    } else {
        first = number_of(reader, node, "bitOffset", REQUIRED);
        last = first + number_of(reader, node, "bitWidth", 1) - 1;
    }
    if (first > last) {
        reject(reader, node, arena_printf(reader->arena, "the field %s has no bits", name));
        return;
    }
    const GArray *registers = reader->map->registers;
    DeviceRegister *word = &g_array_index(registers, DeviceRegister, registers->len - 1);
    const uint32_t mask = mask_of(first + offset + scope.address % 4 * 8, last - first + 1);
    apply_access(reader, node, text_of(reader, node, "access", scope.access), mask, word);
    const DeviceField field = { name, mask, (word->writable & mask) != 0 };
    g_array_append_val(word->fields, field);
}

static Scope descend(Reader *reader, xmlNode *node, Scope scope, const char *place, uint64_t offset)
{
    scope = inherit(reader, node, scope);
    scope.address += MIN(number_of(reader, node, place, REQUIRED), UINT64_C(1) << 32) + offset;
    if (scope.address > UINT32_MAX || ++scope.depth > MAX_DEPTH)
        reject(reader, node, "this lies past the last address, or in too many clusters");
    return scope;
}

/* Of a register of 64 bits, the lower half. */
static void read_register(Reader *reader, xmlNode *node, Scope scope, const char *name,
                          uint64_t offset)
{
    scope = descend(reader, node, scope, "addressOffset", offset);
    const uint32_t shift = (uint32_t)scope.address % 4 * 8;
    const uint32_t mask = mask_of(shift, scope.bits);
    DeviceRegister word = {
        .peripheral = scope.peripheral,
        .name = arena_printf(reader->arena, "%s%s", scope.prefix, name),
        .address = (uint32_t)scope.address & ~UINT32_C(3),
        .reset = (uint32_t)scope.reset << shift & mask,
        .fields = arena_array(reader->arena, sizeof(DeviceField)),
    };
    apply_access(reader, node, scope.access, mask, &word);
    g_array_append_val(reader->map->registers, word);
    XML_EACH_CHILD(field, child_of(reader, node, "fields"))
    read_instances(reader, field, scope, read_field);
}

static void read_cluster(Reader *reader, xmlNode *node, Scope scope, const char *name,
                         uint64_t offset);

static void read_members(Reader *reader, xmlNode *parent, Scope scope)
{
    for (xmlNode *child = parent ? parent->children : NULL; child;
         child = child->next, reader->work++)
        if (xml_is(child, "register") || xml_is(child, "cluster"))
            read_instances(reader, child, scope,
                           xml_is(child, "register") ? read_register : read_cluster);
}

static void read_cluster(Reader *reader, xmlNode *node, Scope scope, const char *name,
                         uint64_t offset)
{
    scope = descend(reader, node, scope, "addressOffset", offset);
    scope.prefix = arena_printf(reader->arena, "%s%s.", scope.prefix, name);
    xmlNode *member = child_of(reader, node, "register");
    member = member ? member : child_of(reader, node, "cluster");
    read_members(reader, member ? member->parent : NULL, scope);
}

static void read_peripheral(Reader *reader, xmlNode *node, Scope scope, const char *name,
                            uint64_t offset)
{
    const GArray *registers = reader->map->registers;
    const guint first = registers->len;
    scope = descend(reader, node, scope, "baseAddress", offset);
    scope.peripheral = name;
    read_members(reader, child_of(reader, node, "registers"), scope);

    DeviceArea area = { name, (uint32_t)scope.address & ~UINT32_C(3), 0, DEVICE_AREA_REGISTERS };
    for (guint i = first; i < registers->len; i++)
        area.size = MAX(area.size, (uint64_t)g_array_index(registers, DeviceRegister, i).address +
                                       4 - area.start);
    if (area.size > 0)
        g_array_append_val(reader->map->areas, area);
    XML_EACH_CHILD(child, node)
    {
        if (!xml_is(child, "interrupt"))
            continue;
        const DeviceInterrupt interrupt = { text_of(reader, child, "name", NULL),
                                            (uint32_t)number_of(reader, child, "value", REQUIRED) };
        g_array_append_val(reader->map->interrupts, interrupt);
    }
}

bool svd_read(Arena *arena, const char *path, DeviceMap *map, Diag *diag)
{
    xmlDoc *document = xml_load(arena, path, diag);
    if (!document)
        return false;
    xmlNode *root = xmlDocGetRootElement(document);
    Reader reader = { arena, diag, map, arena_hash_table(arena, NULL, NULL), 0, false };
    xmlNode *peripherals = own_child(&reader, root, "peripherals");
    if (!xml_is(root, "device") || !peripherals) {
        diag_add(diag, DIAG_BAD_INPUT, xml_place(root),
                 "give the chip's .svd file, or the csr.csv of a LiteX build",
                 "this is not a CMSIS-SVD file: it has no <device> with <peripherals>");
        return false;
    }
    map->name = text_of(&reader, root, "name", NULL);
    const Scope scope =
        inherit(&reader, root, (Scope){ .prefix = "", .bits = 32, .access = "read-write" });
    XML_EACH_CHILD(peripheral, peripherals)
    read_instances(&reader, peripheral, scope, read_peripheral);
    return !reader.failed;
}
