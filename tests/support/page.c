#include "support/page.h"

#include <libxml/HTMLparser.h>
#include <libxml/xpath.h>

#include "support/test.h"

const char *const *page_texts(Arena *arena, xmlDoc *page, const char *xpath)
{
    xmlXPathContext *context = xmlXPathNewContext(page);
    xmlXPathObject *found = xmlXPathEvalExpression((const xmlChar *)xpath, context);
    assert_non_null(found);
    const int count = xmlXPathNodeSetGetLength(found->nodesetval);
    const char **texts = ARENA_NEW(arena, const char *, (size_t)count + 1);
    for (int i = 0; i < count; i++)
        texts[i] = arena_adopt(arena, xmlNodeGetContent(found->nodesetval->nodeTab[i]), xmlFree);
    xmlXPathFreeObject(found);
    xmlXPathFreeContext(context);
    return texts;
}

const char *page_text(Arena *arena, xmlDoc *page, const char *xpath)
{
    const char *text = page_texts(arena, page, xpath)[0];
    if (!text)
        fail_msg("the page has no %s", xpath);
    return text;
}

size_t page_count(xmlDoc *page, const char *xpath)
{
    g_autoptr(Arena) arena = arena_new();
    return g_strv_length((char **)page_texts(arena, page, xpath));
}

int64_t page_sum(xmlDoc *page, const char *xpath)
{
    g_autoptr(Arena) arena = arena_new();
    int64_t sum = 0;
    for (const char *const *text = page_texts(arena, page, xpath); *text; text++) {
        g_autoptr(GString) digits = g_string_new(*text);
        g_string_replace(digits, ",", "", 0);
        sum += g_ascii_strtoll(digits->str, NULL, 10);
    }
    return sum;
}

const char *page_follow(Arena *arena, xmlDoc *page, const char *xpath)
{
    const char *href = page_text(arena, page, arena_printf(arena, "(%s)[1]/@href", xpath));
    return page_text(arena, page, arena_printf(arena, "//*[@id='%s']", href + 1));
}

static void assert_stands_alone(xmlDoc *page)
{
    g_autoptr(Arena) arena = arena_new();
    GHashTable *ids = arena_hash_table(arena, g_str_hash, g_str_equal);
    assert_int_equal(page_count(page, "//script"), 1);
    assert_int_equal(page_count(page, "//@src | //link | //@*[starts-with(name(), 'on')]"), 0);
    for (const char *const *id = page_texts(arena, page, "//@id"); *id; id++)
        if (!g_hash_table_add(ids, (gpointer)*id))
            fail_msg("the id %s is given twice", *id);
    const char *const *href = page_texts(arena, page, "//@*[contains(name(), 'href')]");
    for (; *href; href++)
        if (**href != '#' || !g_hash_table_contains(ids, *href + 1))
            fail_msg("the link %s leads nowhere", *href);
}

static void free_document(void *document)
{
    xmlFreeDoc(document);
}

xmlDoc *run_tool_page(Arena *arena, int status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    ToolRun run = run_tool(arena, "%s --format html", line);
    if (run.status != status)
        fail_msg("%s exited with %d, not %d:\n%s", line, run.status, status, run.err);
    assert_true(g_utf8_validate(run.out, -1, NULL));
    /* libxml2 knows only the elements of HTML 4, and complains of the others. */
    xmlDoc *page = htmlReadDoc((const xmlChar *)run.out, NULL, "UTF-8",
                               HTML_PARSE_NOERROR | HTML_PARSE_NOWARNING | HTML_PARSE_NONET);
    assert_non_null(page);
    assert_stands_alone(page);
    return arena_adopt(arena, page, free_document);
}

xmlDoc *parse_xml(Arena *arena, const char *text)
{
    xmlDoc *document = xmlReadDoc((const xmlChar *)text, NULL, NULL, XML_PARSE_NONET);
    if (!document)
        fail_msg("this is not well-formed:\n%s", text);
    return arena_adopt(arena, document, free_document);
}
