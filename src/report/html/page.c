#include "report/html/page.h"

#include <inttypes.h>
#include <string.h>

#include "base/embedded.h"
#include "base/version.h"
#include "image/place.h"
#include "report/html/graphviz.h"
#include "report/place.h"
#include "report/text.h"

/* These stand for what is known only at the end, and are followed by its number and a ';'.
 * No user's text holds one, since control characters are always escaped. */
#define HREF_MARK "\001"
#define GRAPH_MARK "\002"

enum { TAB_COLUMNS = 4, MAX_LINE_BYTES = 400 };

typedef struct {
    HtmlPlace place;
    unsigned part;
} Link;

struct HtmlPage {
    Arena *arena;
    HtmlSpec spec;
    SourceText *sources;
    GString *body, *contents, *graphs;
    unsigned part, section_count, graph_count;
    bool in_section, part_has_title;
    GArray *links;
    GHashTable *ids;      /* those given out */
    GHashTable *first_id; /* from the key of a place to its id in the first part that has one */
    GHashTable *files;    /* from a path to its SourceFile */
    GHashTable *names;    /* to HtmlPlace */
};

static void free_string(void *string)
{
    g_string_free(string, TRUE);
}

static GString *new_string(Arena *arena)
{
    return arena_adopt(arena, g_string_new(NULL), free_string);
}

HtmlPage *html_page_new(Arena *arena, const HtmlSpec *spec)
{
    HtmlPage *page = ARENA_NEW(arena, HtmlPage, 1);
    *page = (HtmlPage){
        .arena = arena,
        .spec = *spec,
        .sources = source_text_new(arena, spec->source_dirs),
        .body = new_string(arena),
        .contents = new_string(arena),
        .graphs = new_string(arena),
        .links = arena_array(arena, sizeof(Link)),
        .ids = arena_hash_table(arena, g_str_hash, g_str_equal),
        .first_id = arena_hash_table(arena, g_str_hash, g_str_equal),
        .names = arena_hash_table(arena, g_str_hash, g_str_equal),
        .files = arena_hash_table(arena, g_str_hash, g_str_equal),
    };
    size_t count = 0;
    const SourceFile *const *files = spec->image ? image_source_files(spec->image, &count) : NULL;
    for (size_t i = 0; i < count; i++)
        g_hash_table_insert(page->files, (gpointer)files[i]->path, (gpointer)files[i]);
    return page;
}

Arena *html_arena(const HtmlPage *page)
{
    return page->arena;
}

const HtmlSpec *html_spec(const HtmlPage *page)
{
    return &page->spec;
}

/* ---- Text ---- */

G_GNUC_PRINTF(2, 0) static void append_markup(GString *out, const char *format, va_list arguments)
{
    g_autofree char *markup = g_markup_vprintf_escaped(format, arguments);
    const bool ends_line = g_str_has_suffix(format, "\n");
    if (ends_line)
        markup[strlen(markup) - 1] = '\0';
    text_append_safe(out, markup);
    if (ends_line)
        g_string_append_c(out, '\n');
}

G_GNUC_PRINTF(2, 3) static void add_to(GString *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    append_markup(out, format, arguments);
    va_end(arguments);
}

void html_add(HtmlPage *page, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    append_markup(page->body, format, arguments);
    va_end(arguments);
}

void html_note(HtmlPage *page, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    html_add(page, "<p class=\"note\">%s</p>\n", text);
}

const char *html_source_line(HtmlPage *page, SourcePosition position)
{
    const char *line = source_text_indented(page->sources, position);
    if (!line)
        return NULL;
    g_autoptr(GString) text = g_string_new(NULL);
    for (; *line && text->len < MAX_LINE_BYTES; line++) {
        if (*line == '\t')
            g_string_append_printf(text, "%*s", (int)(TAB_COLUMNS - text->len % TAB_COLUMNS), "");
        else
            g_string_append_c(text, *line);
    }
    g_string_append(text, *line ? " ..." : "");
    return text_safe(page->arena, text->str);
}

/* ---- Structure ---- */

static void end_section(HtmlPage *page)
{
    if (page->in_section)
        html_add(page, "</section>\n");
    page->in_section = false;
}

void html_part(HtmlPage *page, const char *title)
{
    end_section(page);
    page->part++;
    page->part_has_title = title != NULL;
    if (!title)
        return;
    html_add(page, "<h2 class=\"part\" id=\"part%u\">%s</h2>\n", page->part, title);
    add_to(page->contents, "<a class=\"part\" href=\"#part%u\">%s</a>\n", page->part, title);
}

void html_section(HtmlPage *page, const char *title)
{
    end_section(page);
    page->in_section = true;
    const unsigned number = ++page->section_count;
    html_add(page, "<section id=\"section%u\"><h2>%s</h2>\n", number, title);
    add_to(page->contents, "<a class=\"%s\" href=\"#section%u\">%s</a>\n",
           page->part_has_title ? "inner" : "outer", number, title);
}

/* ---- Links ---- */

HtmlPlace html_line_place(SourcePosition position)
{
    return (HtmlPlace){ HTML_LINE, 0, position };
}

HtmlPlace html_address_place(const HtmlPage *page, uint64_t address)
{
    const Image *image = page->spec.image;
    const uint32_t at = (uint32_t)address;
    if (!image || address > UINT32_MAX)
        return (HtmlPlace){ 0 };
    if (image_function_starting_at(image, at))
        return (HtmlPlace){ HTML_FUNCTION, at, place_of_function(image, at) };
    const ImageGlobal *global = image_global_at(image, at);
    return global ? html_line_place(global->declared)
                  : (HtmlPlace){ HTML_INSTRUCTION, at, place_position(image, at) };
}

HtmlPlace html_file_place(HtmlPage *page, const char *path, uint32_t line)
{
    SourceFile *file = g_hash_table_lookup(page->files, path);
    if (!file) {
        const char *own = arena_strdup(page->arena, path);
        const char *slash = strrchr(own, '/');
        file = ARENA_NEW(page->arena, SourceFile, 1);
        *file = (SourceFile){ own, own, slash ? slash + 1 : own, g_hash_table_size(page->files) };
        g_hash_table_insert(page->files, (gpointer)own, file);
    }
    return html_line_place((SourcePosition){ file, line, 0 });
}

void html_define_name(HtmlPage *page, const char *name, HtmlPlace place)
{
    g_hash_table_insert(page->names, arena_strdup(page->arena, name),
                        ARENA_COPY(page->arena, HtmlPlace, &place, 1));
}

HtmlPlace html_named_place(const HtmlPage *page, const char *name)
{
    const HtmlPlace *defined = g_hash_table_lookup(page->names, name);
    ImagePlace place;
    if (defined)
        return *defined;
    if (page->spec.image &&
        image_find_place(page->spec.image, name, (DiagPlace){ 0 }, NULL, &place))
        return html_address_place(page, place.address);
    return (HtmlPlace){ 0 };
}

/* NULL for a line that is not known. */
static const char *key_of(const HtmlPage *page, HtmlPlace place)
{
    if (place.kind != HTML_LINE)
        return arena_printf(page->arena, "%c%" PRIx32, place.kind == HTML_FUNCTION ? 'f' : 'a',
                            place.address);
    if (!place.position.file || place.position.line == 0)
        return NULL;
    return arena_printf(page->arena, "l%" PRIu32 "-%" PRIu32, place.position.file->index,
                        place.position.line);
}

static char *id_of(const HtmlPage *page, unsigned part, const char *key)
{
    return arena_printf(page->arena, "p%u-%s", part, key);
}

void html_anchor(HtmlPage *page, HtmlPlace place)
{
    const char *key = key_of(page, place);
    char *id = key ? id_of(page, page->part, key) : NULL;
    if (!id || !g_hash_table_add(page->ids, id))
        return;
    if (!g_hash_table_contains(page->first_id, key))
        g_hash_table_insert(page->first_id, (gpointer)key, id);
    g_string_append_printf(page->body, " id=\"%s\"", id);
}

void html_dot_href(HtmlPage *page, GString *dot, HtmlPlace place)
{
    g_string_append_printf(dot, HREF_MARK "%u;", page->links->len);
    g_array_append_vals(page->links, &(Link){ place, page->part }, 1);
}

void html_href(HtmlPage *page, HtmlPlace place)
{
    html_dot_href(page, page->body, place);
}

void html_link(HtmlPage *page, HtmlPlace place, const char *text)
{
    g_string_append(page->body, "<a");
    html_href(page, place);
    html_add(page, ">%s</a>", text);
}

static const char *find_id(const HtmlPage *page, unsigned part, HtmlPlace place)
{
    const char *key = key_of(page, place);
    const char *own = key ? g_hash_table_lookup(page->ids, id_of(page, part, key)) : NULL;
    return own || !key ? own : g_hash_table_lookup(page->first_id, key);
}

static const char *resolve(const HtmlPage *page, const Link *link)
{
    const char *id = find_id(page, link->part, link->place);
    return id ? id : find_id(page, link->part, html_line_place(link->place.position));
}

static int compare_positions(const void *left, const void *right)
{
    const SourcePosition *a = left;
    const SourcePosition *b = right;
    const int order = strcmp(a->file->name, b->file->name);
    return order ? order : (a->line > b->line) - (a->line < b->line);
}

static void quote_other_lines(HtmlPage *page)
{
    GArray *wanted = arena_array(page->arena, sizeof(SourcePosition));
    for (guint i = 0; i < page->links->len; i++) {
        const Link *link = &g_array_index(page->links, Link, i);
        if (!resolve(page, link) && html_source_line(page, link->place.position))
            g_array_append_val(wanted, link->place.position);
    }
    if (wanted->len == 0)
        return;
    g_array_sort(wanted, compare_positions);
    html_part(page, NULL);
    html_section(page, "Other lines referred to");
    html_add(page, "<div class=\"scroll\"><table class=\"code quoted long\"><tbody>\n");
    for (guint i = 0; i < wanted->len; i++) {
        const SourcePosition position = g_array_index(wanted, SourcePosition, i);
        if (find_id(page, page->part, html_line_place(position)))
            continue;
        html_add(page, "<tr");
        html_anchor(page, html_line_place(position));
        html_add(page, "><td class=\"dim\">%s:%" PRIu32 "</td><td>%s</td></tr>\n",
                 position.file->name, position.line, html_source_line(page, position));
    }
    html_add(page, "</tbody></table></div>\n");
}

/* ---- Graphs ---- */

void html_graph(HtmlPage *page, const char *description, const char *statements)
{
    g_string_append_printf(page->graphs,
                           "digraph g {\n"
                           "graph [id=g%u, bgcolor=transparent, nodesep=0.25, ranksep=0.25];\n"
                           "node [shape=box, style=\"filled,rounded\", fillcolor=white,\n"
                           "  color=gray50, fontname=Helvetica, fontsize=9, height=0.3];\n"
                           "edge [color=gray50, fontname=Helvetica, fontsize=9, arrowsize=0.6];\n"
                           "%s}\n",
                           page->graph_count, statements);
    html_add(page, "<figure class=\"graph\" aria-label=\"%s\">", description);
    g_string_append_printf(page->body, GRAPH_MARK "%u;</figure>\n", page->graph_count++);
}

/* ---- The whole ---- */

/* `drawings` may be NULL. */
static const char *fill_marks(const HtmlPage *page, const char *text, const char *const *drawings)
{
    GString *out = new_string(page->arena);
    for (;;) {
        const size_t plain = strcspn(text, HREF_MARK GRAPH_MARK);
        g_string_append_len(out, text, (gssize)plain);
        if (!text[plain])
            return out->str;
        char *end = NULL;
        const guint64 number = g_ascii_strtoull(text + plain + 1, &end, 10);
        if (text[plain] == GRAPH_MARK[0]) {
            g_string_append(out, drawings ? drawings[number]
                                          : "<p class=\"note\">Graphviz could not draw this.</p>");
        } else {
            const char *id = resolve(page, &g_array_index(page->links, Link, number));
            if (id)
                g_string_append_printf(out, " href=\"#%s\"", id);
        }
        text = end + 1;
    }
}

static const char *script_hash(Arena *arena, const EmbeddedFile *script)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    guint8 digest[32];
    gsize size = sizeof digest;
    g_checksum_update(checksum, (const guchar *)script->data, (gssize)script->size);
    g_checksum_get_digest(checksum, digest, &size);
    return arena_adopt(arena, g_base64_encode(digest, size), g_free);
}

static void add_header(const HtmlPage *page, GString *out)
{
    add_to(out, "<header><p class=\"kind\">%s</p><h1>%s</h1><p class=\"origin\">", page->spec.title,
           page->spec.subject);
    if (page->spec.image) {
        const ImageInfo *info = image_info(page->spec.image);
        g_autofree char *hash =
            g_compute_checksum_for_data(G_CHECKSUM_SHA256, info->file_bytes, info->file_size);
        add_to(out, "<span>%s</span> <span>SHA-256 %s</span> ", info->path, hash);
    }
    add_to(out, "<span>cyclebound %s</span></p></header>\n", CYCLEBOUND_VERSION);
}

void html_page_write(HtmlPage *page, FILE *out, Diag *diag)
{
    const EmbeddedFile *style = embedded_find("src/report/html/report.css");
    const EmbeddedFile *script = embedded_find("src/report/html/report.js");
    quote_other_lines(page);
    end_section(page);
    const char *const *drawings = graphviz_draw(
        page->arena, fill_marks(page, page->graphs->str, NULL), page->graph_count, diag);

    /* The policy lets the page load nothing, and run no script but its own. */
    GString *top = new_string(page->arena);
    add_to(top,
           "<!DOCTYPE html><html lang=\"en\"><head><meta charset=\"utf-8\"/>"
           "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\"/>"
           "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
           "style-src 'unsafe-inline'; script-src 'sha256-%s'\"/><title>%s: %s</title>\n",
           script_hash(page->arena, script), page->spec.title, page->spec.subject);
    g_string_append_printf(top, "<style>\n%s</style></head><body>\n<nav>%s</nav>\n<main>",
                           style->data, page->contents->str);
    add_header(page, top);
    fprintf(out, "%s%s</main>\n<script>%s</script></body></html>\n", top->str,
            fill_marks(page, page->body->str, drawings), script->data);
}
