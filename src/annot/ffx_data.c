/* FFX's facts about registers and memory. */
#include "annot/expr.h"
#include "annot/ffx.h"

static xmlNode *child_named(const Element *element, const char *name)
{
    XML_EACH_CHILD(child, element->node)
    if (xml_is(child, name))
        return child;
    return NULL;
}

static Locator read_part_locator(Element *element, xmlNode *node)
{
    Element part = ffx_open_part(element, node);
    const Locator at = ffx_locator(&part, true);
    ffx_close_part(element, &part);
    return at;
}

/* From <low> and <high>. */
static bool read_limits(Element *element, Locator *low, Locator *high)
{
    xmlNode *low_node = child_named(element, "low");
    xmlNode *high_node = child_named(element, "high");
    if (!low_node || !high_node)
        return false;
    *low = read_part_locator(element, low_node);
    *high = read_part_locator(element, high_node);
    return true;
}

static Locator read_signed(TokenCursor *cursor)
{
    const bool negative = tokens_take(cursor, "-");
    const int64_t size = (int64_t)tokens_number(cursor);
    if (size > (negative ? -(int64_t)INT32_MIN : UINT32_MAX))
        tokens_fail(cursor, "the number before this to fit 32 bits");
    return reader_number(negative ? -size : size);
}

/* "5", "[0, 10]" or "(BASE, STRIDE, COUNT)". */
static ValueSet read_value_text(Element *element, const char *text)
{
    TokenCursor cursor = ffx_cursor(element, text);
    ValueSet values = { .stride = 1 };
    if (tokens_take(&cursor, "(")) {
        values = reader_progression(&cursor, read_signed(&cursor));
    } else if (tokens_take(&cursor, "[")) {
        values.low = read_signed(&cursor);
        tokens_expect(&cursor, ",");
        values.high = read_signed(&cursor);
        tokens_expect(&cursor, "]");
    } else {
        values.low = values.high = read_signed(&cursor);
    }
    ffx_finish_cursor(element, "value", &cursor);
    return values;
}

static ValueSet read_value_child(Element *element, xmlNode *node)
{
    Element part = ffx_open_part(element, node);
    int64_t base = 0;
    int64_t step = 1;
    int64_t count = 0;
    const bool has_base = ffx_integer(&part, "base", INT32_MIN, UINT32_MAX, &base);
    const Locator at = ffx_locator(&part, !has_base);
    ffx_integer(&part, "step", 1, INT32_MAX, &step);
    ffx_integer(&part, "count", 0, UINT32_MAX / step, &count);
    ffx_close_part(element, &part);

    const Locator low = has_base ? reader_number(base) : at;
    ValueSet values = { low, low, (uint32_t)step };
    values.high.offset += step * count;
    return values;
}

static ValueSet read_values(Element *element)
{
    const char *text = ffx_text(element, "value");
    if (text)
        return read_value_text(element, text);
    xmlNode *child = child_named(element, "value");
    if (child)
        return read_value_child(element, child);
    ValueSet values = { .stride = 1 };
    if (!read_limits(element, &values.low, &values.high) && !element->broken)
        ffx_fail(element, "give it value=, a <value>, or <low> and <high>", "<%s> has no value",
                 element->node->name);
    return values;
}

static void read_register_at(Element *element, Locator at)
{
    Fact fact = ffx_fact(element, FACT_VALUE);
    fact.at = at;
    const Expr holder = { .kind = EXPR_REGISTER, .name = ffx_required(element, "name") };
    fact.value.holder = expr_new(element->reader->arena, holder);
    fact.value.values = read_values(element);
    ffx_add(element, fact);
}

static void read_memory_at(Element *element, Locator at)
{
    Fact fact = ffx_fact(element, FACT_VALUE);
    fact.at = at;
    const char *type = ffx_required(element, "type");
    const uint32_t bytes = type ? reader_type_bytes(type) : 0;
    if (type && bytes == 0)
        ffx_fail(element, "use int8 to int64, or uint8 to uint64", "there is no type `%s`", type);
    const Locator address = ffx_locator(element, true);
    if (address.kind == LOCATOR_LINE)
        ffx_fail(element, "give a symbol or an address", "a source line locates no memory");
    const ValueSet values = read_values(element);
    if (!element->broken)
        reader_add_memory_value(element->reader, fact, address, bytes, values);
}

void ffx_read_register_value(Element *element)
{
    read_register_at(element, (Locator){ 0 });
}

void ffx_read_memory_value(Element *element)
{
    read_memory_at(element, (Locator){ 0 });
}

void ffx_read_state(Element *element)
{
    const Locator at = ffx_locator(element, true);
    XML_EACH_CHILD(child, element->node)
    {
        if (element->broken)
            return;
        Element part = ffx_open_part(element, child);
        if (xml_is(child, "reg-value"))
            read_register_at(&part, at);
        else if (xml_is(child, "mem-value"))
            read_memory_at(&part, at);
        else
            ffx_fail(&part, "<state> holds <reg-value> and <mem-value>", "<%s> is out of place",
                     child->name);
        ffx_close_part(element, &part);
    }
}

void ffx_read_access(Element *element)
{
    Fact fact = ffx_fact(element, FACT_ACCESS);
    fact.at = ffx_locator(element, true);
    GArray *areas = g_array_new(FALSE, FALSE, sizeof(Area));
    XML_EACH_CHILD(child, element->node)
    {
        if (!xml_is(child, "area"))
            continue;
        Element part = ffx_open_part(element, child);
        const Area area = ffx_area(&part);
        g_array_append_val(areas, area);
        ffx_close_part(element, &part);
    }
    Area between = { 0 };
    if (areas->len == 0 && read_limits(element, &between.start, &between.end))
        g_array_append_val(areas, between);
    if (areas->len == 0)
        ffx_fail(element, "give it an <area>, or <low> and <high>", "<mem-access> has no range");
    fact.access.areas = arena_take_array(element->reader->arena, areas, &fact.access.count);
    ffx_add(element, fact);
}
