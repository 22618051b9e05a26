/* The attributes of FFX elements. */
#include <inttypes.h>
#include <string.h>

#include "annot/expr.h"
#include "annot/ffx.h"

/* Other tools write these, and they say nothing that a bound could use. */
static const char *const remarks[] = { "loopId",    "exact",          "executed",
                                       "extern",    "numcall",        "maxexpr",
                                       "totalexpr", "cond",           "expinit",
                                       "id",        "varcond",        "isexecuted",
                                       "base",      "schemaLocation", "noNamespaceSchemaLocation",
                                       NULL };

DiagPlace ffx_place(const Element *element)
{
    const FfxLibrary *library = element->scope.library;
    return xml_place(library ? library->use->node : element->node);
}

void ffx_fail(Element *element, const char *remedy, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    reader_error(element->reader, ffx_place(element), remedy, "%s", cause);
    element->broken = true;
}

static bool is_ours(const xmlNs *space)
{
    return space && xmlStrEqual(space->href, BAD_CAST FFX_EXTENSION_NAMESPACE);
}

bool ffx_is_extension(const xmlNode *node)
{
    return is_ours(node->ns);
}

static void check_namespace_version(Element *element)
{
    for (const xmlNs *space = element->node->nsDef; space; space = space->next)
        if (g_str_has_prefix((const char *)space->href, "urn:cyclebound:") && !is_ours(space))
            ffx_fail(element, "this release reads " FFX_EXTENSION_NAMESPACE,
                     "the namespace %s is of another version", space->href);
}

Element ffx_open_part(Element *parent, xmlNode *node)
{
    Element element = { .reader = parent->reader,
                        .node = node,
                        .scope = parent->scope,
                        .attributes_read = g_ptr_array_new() };
    check_namespace_version(&element);
    const char *justification = ffx_text(&element, "cb:justification");
    if (justification)
        element.scope.justification = justification;
    const char *unproven = ffx_text(&element, "cb:unproven");
    if (unproven) {
        element.scope.unproven = g_ascii_strcasecmp(unproven, "true") == 0;
        if (!element.scope.unproven && g_ascii_strcasecmp(unproven, "false") != 0)
            ffx_fail(&element, "write true or false", "unproven is `%s`", unproven);
    }
    return element;
}

static void report_unread_attributes(Element *element)
{
    static const char remedy[] = "docs/annotations.md lists the attributes of each element";
    const xmlNode *node = element->node;
    for (const xmlAttr *attribute = node->properties; attribute; attribute = attribute->next) {
        const char *name = (const char *)attribute->name;
        if (g_ptr_array_find(element->attributes_read, attribute, NULL))
            continue;
        if (is_ours(attribute->ns) || ffx_is_extension(node))
            ffx_fail(element, remedy, "<%s> takes no attribute `%s` here", node->name, name);
        else if (!g_strv_contains(remarks, name))
            diag_add(element->reader->diag, DIAG_WARNING, xml_place(node), remedy,
                     "the attribute `%s` of <%s> has no effect", name, node->name);
    }
}

static void close_element(Element *element)
{
    if (!element->broken)
        report_unread_attributes(element);
    g_ptr_array_unref(element->attributes_read);
}

void ffx_close_part(Element *parent, Element *part)
{
    close_element(part);
    parent->broken |= part->broken;
}

void ffx_read_element(Element *parent, xmlNode *node, ElementReader *read)
{
    Element element = ffx_open_part(parent, node);
    if (!element.broken)
        read(&element);
    close_element(&element);
}

Fact ffx_fact(const Element *element, FactKind kind)
{
    return (Fact){ .kind = kind,
                   .format = FORMAT_FFX,
                   .stated_at = ffx_place(element),
                   .justification = element->scope.justification,
                   .unproven = element->scope.unproven,
                   .context = element->scope.context };
}

void ffx_add(Element *element, Fact fact)
{
    if (!element->broken)
        reader_add(element->reader, fact);
}

static xmlAttr *find_attribute(const xmlNode *node, const char *name)
{
    const bool extension = g_str_has_prefix(name, "cb:");
    for (xmlAttr *attribute = node->properties; attribute; attribute = attribute->next) {
        const bool right_space =
            extension ? is_ours(attribute->ns) || ffx_is_extension(node) : attribute->ns == NULL;
        if (right_space &&
            g_ascii_strcasecmp((const char *)attribute->name, name + (extension ? 3 : 0)) == 0)
            return attribute;
    }
    return NULL;
}

bool ffx_has(const Element *element, const char *name)
{
    return find_attribute(element->node, name) != NULL;
}

const char *ffx_text(Element *element, const char *name)
{
    xmlAttr *attribute = find_attribute(element->node, name);
    if (!attribute)
        return NULL;
    g_ptr_array_add(element->attributes_read, attribute);
    xmlChar *content = xmlNodeGetContent((xmlNode *)attribute);
    const char *text = g_strstrip(arena_strdup(element->reader->arena, (const char *)content));
    xmlFree(content);
    if (element->scope.library && text[0] == '$') {
        text = g_hash_table_lookup(element->scope.library->arguments, text + 1);
        element->broken |= text == NULL;
        return text;
    }
    if (!g_str_equal(text, "?"))
        return text;
    reader_unfilled(element->reader, xml_place(element->node));
    element->broken = true;
    return NULL;
}

const char *ffx_required(Element *element, const char *name)
{
    if (!find_attribute(element->node, name))
        ffx_fail(element, "add it", "<%s> needs the attribute `%s`", element->node->name, name);
    return ffx_text(element, name);
}

bool ffx_integer(Element *element, const char *name, int64_t low, int64_t high, int64_t *value)
{
    const char *text = ffx_text(element, name);
    if (!text)
        return false;
    uint64_t size = 0;
    const bool is_number = lex_number(text + (text[0] == '-' || text[0] == '+'), &size);
    const int64_t number = text[0] == '-' ? -(int64_t)size : (int64_t)size;
    if (!is_number) {
        ffx_fail(element, "write it in decimal, or in hexadecimal after 0x, and below 2^63",
                 "%s is `%s`, which is not a whole number", name, text);
    } else if (number < low || number > high) {
        ffx_fail(element, "correct the number", "%s is %s, outside %" PRId64 " to %" PRId64, name,
                 text, low, high);
    } else {
        if (text[0] == '0' && g_ascii_isdigit(text[1]) && number >= 8)
            diag_add(element->reader->diag, DIAG_WARNING, xml_place(element->node),
                     "leave out the leading 0 if it is decimal",
                     "%s is %s, which FFX reads as octal: %" PRId64, name, text, number);
        *value = number;
        return true;
    }
    return false;
}

uint64_t ffx_count(Element *element, const char *name, uint64_t absent)
{
    int64_t value = 0;
    return ffx_integer(element, name, 0, INT64_MAX, &value) ? (uint64_t)value : absent;
}

/* "1.25" is 125 with a divisor of 100. */
static bool read_decimal(const char **text, uint64_t *number, uint64_t *divisor)
{
    const char *start = *text;
    bool fraction = false;
    for (; g_ascii_isdigit(**text) || (**text == '.' && !fraction); ++*text) {
        if (**text == '.') {
            fraction = true;
            continue;
        }
        *number = count_add(count_mul(*number, 10), (uint64_t)(**text - '0'));
        *divisor = count_mul(*divisor, fraction ? 10 : 1);
    }
    return *text > start + fraction;
}

uint64_t ffx_cycles(Element *element, const char *name, bool round_up, uint64_t absent)
{
    static const struct {
        const char *name;
        uint64_t per_second;
    } units[] = {
        { "s", 1 }, { "ms", 1000 }, { "us", 1000000 }, { "\u00b5s", 1000000 }, { "ns", 1000000000 }
    };
    const char *text = ffx_text(element, name);
    if (!text || !g_str_has_suffix(text, "s"))
        return text ? ffx_count(element, name, absent) : absent;

    const char *unit = text;
    uint64_t number = 0;
    uint64_t divisor = 1;
    const bool has_number = read_decimal(&unit, &number, &divisor);
    unit += strspn(unit, " ");
    if (has_number && divisor == 1 && number <= INT64_MAX && g_str_equal(unit, "cycles"))
        return number;
    for (size_t i = 0; has_number && i < G_N_ELEMENTS(units); i++) {
        if (!g_str_equal(unit, units[i].name))
            continue;
        const uint64_t clock_hz = element->reader->request->clock_hz;
        const uint64_t scaled = count_mul(number, clock_hz);
        divisor = count_mul(divisor, units[i].per_second);
        if (clock_hz == 0)
            ffx_fail(element, "give --clock, or state cycles", "the time %s needs a clock", text);
        else if (MAX(scaled, divisor) > INT64_MAX)
            ffx_fail(element, "use a larger unit, or state cycles", "%s has too many digits", text);
        return scaled / divisor + (round_up && scaled % divisor != 0);
    }
    ffx_fail(element, "write cycles, or a time in s, ms, us or ns", "%s is `%s`", name, text);
    return absent;
}

TokenCursor ffx_cursor(Element *element, const char *text)
{
    Arena *arena = element->reader->arena;
    return (TokenCursor){ .arena = arena, .token = lex(arena, text, LEX_SLASH_COMMENTS) };
}

void ffx_finish_cursor(Element *element, const char *name, TokenCursor *cursor)
{
    if (!tokens_sees(cursor, TOKEN_END))
        tokens_fail(cursor, "nothing more");
    if (cursor->error)
        ffx_fail(element, "docs/annotations.md gives its form", "in %s: %s", name, cursor->error);
}

const Expr *ffx_expr(Element *element, const char *name)
{
    const char *text = ffx_text(element, name);
    if (!text)
        return NULL;
    TokenCursor cursor = ffx_cursor(element, text);
    const Expr *expr = expr_read(&cursor);
    ffx_finish_cursor(element, name, &cursor);
    return cursor.error ? NULL : expr;
}

static Locator offset_locator(Element *element, int64_t offset)
{
    const ContextStep *around = element->scope.context;
    if (!around || around->at.kind == LOCATOR_LINE) {
        ffx_fail(element, "add label=\"FUNCTION\"", "this offset has no address to start from");
        return (Locator){ 0 };
    }
    Locator at = around->at;
    at.offset += offset;
    return at;
}

/* Of several ways to locate an element, OTAWA takes the first in this order. */
Locator ffx_locator(Element *element, bool required)
{
    int64_t address = 0;
    int64_t offset = 0;
    int64_t line = 0;
    int64_t column = 0;
    const char *symbol = ffx_text(element, "symbol");
    const bool has_address = ffx_integer(element, "address", 0, UINT32_MAX, &address);
    const char *label = ffx_text(element, "label");
    const bool has_offset = ffx_integer(element, "offset", INT32_MIN, INT32_MAX, &offset);
    const char *source = ffx_text(element, "source");
    const bool has_line = ffx_integer(element, "line", 1, UINT32_MAX, &line);
    ffx_integer(element, "cb:column", 1, UINT32_MAX, &column);

    if (symbol && offset != 0)
        ffx_fail(element, "write label= in place of symbol=", "FFX adds no offset to a symbol");
    if (symbol)
        return (Locator){ .kind = LOCATOR_SYMBOL, .name = symbol };
    if (has_address)
        return reader_number(address);
    if (label)
        return (Locator){ .kind = LOCATOR_SYMBOL, .name = label, .offset = offset };
    if (has_offset)
        return offset_locator(element, offset);
    if (source && has_line)
        return (Locator){ LOCATOR_LINE, source, 0, (uint32_t)line, (uint32_t)column };
    if (!element->broken && (required || source || has_line))
        ffx_fail(element, "give source and line, label and offset, or address",
                 "<%s> has no complete location", element->node->name);
    return (Locator){ 0 };
}

Area ffx_area(Element *element)
{
    Area area = { .start = ffx_locator(element, true) };
    int64_t size = find_attribute(element->node, "symbol") ? 0 : 4;
    ffx_integer(element, "size", 1, UINT32_MAX, &size);
    area.size = (uint32_t)size;
    return area;
}
