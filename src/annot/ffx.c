/* The structure of an FFX file, and its facts about control flow. */
#include "annot/ffx.h"
#include "base/file.h"

#include <string.h>

#include "base/near.h"
#include "image/place.h"

enum { MAX_INCLUDE_DEPTH = 16, MAX_INCLUDED_FILES = 1000 };

static void read_any(Element *element);

static void read_children(Element *element)
{
    XML_EACH_CHILD(child, element->node)
    ffx_read_element(element, child, read_any);
}

/* What stands under a condition holds whichever way that goes. */
static void read_group(Element *element)
{
    ffx_locator(element, false);
    ffx_text(element, "value");
    read_children(element);
}

static uint64_t read_bound(Element *element, const char *name, uint64_t absent)
{
    const char *text = ffx_text(element, name);
    int64_t value = -1;
    if (text && g_ascii_strcasecmp(text, "NOCOMP") != 0)
        ffx_integer(element, name, -INT64_MAX, INT64_MAX, &value);
    return value < 0 ? absent : (uint64_t)value;
}

static bool has_child(xmlNode *node, const char *name)
{
    XML_EACH_CHILD(child, node)
    if (xml_is(child, name))
        return true;
    return false;
}

static void read_loop(Element *element)
{
    Fact fact = ffx_fact(element, FACT_LOOP);
    fact.at = ffx_locator(element, true);
    fact.loop = (LoopFact){
        .min = read_bound(element, "mincount", 0),
        .max = read_bound(element, "maxcount", COUNT_UNBOUNDED),
        .total = read_bound(element, "totalcount", COUNT_UNBOUNDED),
        .max_expr = ffx_expr(element, "cb:max"),
        .wait_cycles = ffx_cycles(element, "cb:wait", true, COUNT_UNBOUNDED),
    };
    const LoopFact *loop = &fact.loop;
    const bool bounded =
        loop->max_expr || MIN(MIN(loop->max, loop->total), loop->wait_cycles) != COUNT_UNBOUNDED;
    if (has_child(element->node, "iteration"))
        reader_unused(element->reader, fact.stated_at, "the bound of a <loop> with an <iteration>");
    else if (bounded)
        ffx_add(element, fact);
    else if (!element->broken)
        diag_add(element->reader->diag, DIAG_WARNING, fact.stated_at,
                 "give it a maxcount or a totalcount", "this <loop> states no upper bound");
    read_children(element);
}

static bool code_has_digest(const Image *image, const char *name, const char *digest)
{
    ImagePlace place;
    if (!image_find_code(image, name, (DiagPlace){ 0 }, NULL, &place) || !place.symbol)
        return false;
    size_t size = 0;
    const uint8_t *bytes = image_bytes_at(image, place.address, &size);
    g_autofree char *found =
        g_compute_checksum_for_data(G_CHECKSUM_SHA256, bytes, MIN(size, place.symbol->size));
    return g_ascii_strcasecmp(found, digest) == 0;
}

static void read_function(Element *element)
{
    Reader *reader = element->reader;
    const char *name = ffx_text(element, "name");
    Locator at = ffx_locator(element, !name);
    if (name)
        at = (Locator){ .kind = LOCATOR_SYMBOL, .name = name };
    const char *digest = ffx_text(element, "cb:sha256");
    if (digest && !(name && code_has_digest(reader->image, name, digest))) {
        diag_add(reader->diag, DIAG_WARNING, xml_place(element->node),
                 "check them against the new code, and then update cb:sha256",
                 "the annotations in this <function> are for other code, and are left out");
        return;
    }
    element->scope.context = reader_step(reader, element->scope.context, false, at);
    if (!element->broken)
        read_children(element);
}

static void read_call(Element *element)
{
    FfxScope *scope = &element->scope;
    scope->context = reader_step(element->reader, scope->context, true, ffx_locator(element, true));
    const Locator callee = { .kind = LOCATOR_SYMBOL, .name = ffx_text(element, "name") };
    if (callee.name && !has_child(element->node, "function"))
        scope->context = reader_step(element->reader, scope->context, false, callee);
    if (!element->broken)
        read_children(element);
}

static void read_targets(Element *element)
{
    Fact fact = ffx_fact(element, FACT_TARGETS);
    fact.at = ffx_locator(element, true);
    GArray *targets = g_array_new(FALSE, FALSE, sizeof(Locator));
    XML_EACH_CHILD(child, element->node)
    {
        Element part = ffx_open_part(element, child);
        if (!xml_is(child, "target"))
            ffx_fail(&part, "list each destination as a <target>", "<%s> is out of place",
                     child->name);
        const Locator target = ffx_locator(&part, true);
        g_array_append_val(targets, target);
        ffx_close_part(element, &part);
    }
    fact.targets.items = arena_take_array(element->reader->arena, targets, &fact.targets.count);
    ffx_add(element, fact);
}

static void read_unused(Element *element)
{
    reader_unused(element->reader, xml_place(element->node),
                  arena_printf(element->reader->arena, "<%s>", element->node->name));
    element->broken = true;
}

static void read_include(Element *element)
{
    Reader *reader = element->reader;
    const char *href = ffx_required(element, "href");
    const char *parse = ffx_text(element, "parse");
    if (!href)
        return;
    if (ffx_text(element, "xpointer") || (parse && !g_str_equal(parse, "xml")) ||
        strstr(href, "://")) {
        ffx_fail(element, "name a file by its path", "only a whole local XML file can be included");
        return;
    }
    if (++element->scope.include_depth > MAX_INCLUDE_DEPTH ||
        ++reader->files_read > MAX_INCLUDED_FILES) {
        ffx_fail(element, "check that no file includes itself",
                 "includes nest over %d deep, or number over %d", MAX_INCLUDE_DEPTH,
                 MAX_INCLUDED_FILES);
        return;
    }
    const char *path = file_beside(reader->arena, xml_place(element->node).file, href);
    const char *text = reader_text(reader, path);
    if (text)
        ffx_read_document(reader, element->scope, path, text);
}

static const struct {
    const char *name;
    ElementReader *read; /* NULL where a location is all that it has */
    FactKind kind;
} elements[] = {
    { "flowfacts", .read = read_children },
    { "function", .read = read_function },
    { "call", .read = read_call },
    { "loop", .read = read_loop },
    { "conditional", .read = read_group },
    { "condition", .read = read_group },
    { "case", .read = read_group },
    { "iteration", .read = read_unused },
    { "multibranch", .read = read_targets },
    { "multicall", .read = read_targets },
    { "noreturn", .kind = FACT_NORETURN },
    { "return", .kind = FACT_RETURN },
    { "nocall", .kind = FACT_COST },
    { "noblock", .kind = FACT_INFEASIBLE },
    { "ignorecontrol", .kind = FACT_NEVER_TAKEN },
    { "ignoreseq", .kind = FACT_ALWAYS_TAKEN },
    { "mem-access", .read = ffx_read_access },
    { "mem-set", .read = ffx_read_memory_value },
    { "reg-set", .read = ffx_read_register_value },
    { "state", .read = ffx_read_state },
    { "not-all", .read = read_unused },
    { "ignore-entry", .read = read_unused },
    { "doinline", .read = read_unused },
    { "noinline", .read = read_unused },
    { "inlining-on", .read = read_unused },
    { "inlining-off", .read = read_unused },
    { "include", .read = read_include },
};

static void read_located(Element *element, FactKind kind)
{
    Fact fact = ffx_fact(element, kind);
    fact.at = ffx_locator(element, true);
    if (kind == FACT_COST)
        fact.cost = (CostFact){ .of_function = true };
    ffx_add(element, fact);
}

static void read_any(Element *element)
{
    if (ffx_is_extension(element->node)) {
        ffx_read_extension(element);
        return;
    }
    const char *name = (const char *)element->node->name;
    const char *names[G_N_ELEMENTS(elements)];
    for (size_t i = 0; i < G_N_ELEMENTS(elements); i++) {
        names[i] = elements[i].name;
        if (g_ascii_strcasecmp(name, names[i]) != 0)
            continue;
        if (elements[i].read)
            elements[i].read(element);
        else
            read_located(element, elements[i].kind);
        return;
    }
    const char *near = near_suggestion(element->reader->arena, name, names, G_N_ELEMENTS(names));
    ffx_fail(element, near ? near : "an extension needs the namespace " FFX_EXTENSION_NAMESPACE,
             "FFX has no element <%s>", name);
}

/* Drops an XML declaration but keeps its lines. The text is UTF-8 by now, whatever that says. */
static char *without_declaration(Arena *arena, const char *text)
{
    char *copy =
        g_utf8_validate(text, -1, NULL)
            ? arena_strdup(arena, text)
            : arena_adopt(arena, g_convert(text, -1, "UTF-8", "ISO-8859-1", NULL, NULL, NULL),
                          g_free);
    char *start = copy + strspn(copy, " \t\r\n");
    const char *end = g_str_has_prefix(start, "<?xml ") ? strstr(start, "?>") : NULL;
    for (char *byte = start; end && byte < end + 2; byte++)
        *byte = g_ascii_isspace(*byte) ? *byte : ' ';
    return copy;
}

/* Elements with no <flowfacts> around them are given one, so that a pasted line is a file. */
void ffx_read_document(Reader *reader, FfxScope scope, const char *path, const char *text)
{
    text = without_declaration(reader->arena, text);
    if (!strstr(text, "<flowfacts") && !strstr(text, "<!DOCTYPE"))
        text = arena_printf(reader->arena,
                            "<flowfacts " FFX_EXTENSION_DECLARATION ">%s</flowfacts>", text);
    xmlDoc *document = xml_parse(reader->arena, path, text, strlen(text), reader->diag);
    if (document)
        ffx_read_element(&(Element){ .reader = reader, .scope = scope },
                         xmlDocGetRootElement(document), read_any);
    else
        reader->error_count++;
}

void ffx_read(Reader *reader, const char *path, const char *text)
{
    if (text[strspn(text, " \t\r\n")] == '<')
        ffx_read_document(reader, (FfxScope){ 0 }, path, text);
    else
        reader_error(reader, (DiagPlace){ .file = path },
                     "start it with <flowfacts>; name F4 files .ff and AIS2 files .ais",
                     "this file holds no XML");
}
