#include "report/annotation_file.h"

#include <string.h>

#include "flow/bind_report.h"
#include "report/gaps.h"
#include "report/place.h"
#include "report/text.h"

enum { MAX_SOURCE_CHARACTERS = 120 };

static const char new_file[] =
    "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
    "<!-- Replace each ? with a value that holds for every input: a wrong one breaks the bound.\n"
    "     A loop's maxcount is how often it goes round per entry. Give the reason for a value in\n"
    "     cb:justification. Running `cyclebound annotate` again only adds to this file. -->\n"
    "<flowfacts " FFX_EXTENSION_DECLARATION ">\n"
    "</flowfacts>\n";

struct AnnotationFile {
    Arena *arena;
    const Image *image;
    SourceText *sources;
    GString *text;
    size_t end;           /* where the next annotation goes */
    const char *encoding; /* of the file, or NULL if `text` has its bytes */
    bool crlf;
};

static void free_string(gpointer string)
{
    g_string_free(string, TRUE);
}

/* Before the root's end tag, and at the start of its line if it has one to itself. */
static size_t find_end(GString *text)
{
    if (!strstr(text->str, "</flowfacts") && strstr(text->str, "<flowfacts")) {
        const gssize slash = strstr(strstr(text->str, "<flowfacts"), "/>") - text->str;
        g_string_insert(g_string_erase(text, slash, 2), slash, "></flowfacts>");
    }
    const char *end = g_strrstr(text->str, "</flowfacts");
    if (!end)
        return text->len;
    while (end > text->str && (end[-1] == ' ' || end[-1] == '\t'))
        end--;
    return (size_t)(end - text->str);
}

AnnotationFile *annotation_file_new(Arena *arena, const Image *image, SourceText *sources,
                                    const char *bytes, size_t size)
{
    AnnotationFile *file = ARENA_NEW(arena, AnnotationFile, 1);
    *file = (AnnotationFile){ .arena = arena, .image = image, .sources = sources };
    if (bytes && g_str_has_prefix(bytes, "\xff\xfe"))
        file->encoding = "UTF-16LE";
    else if (bytes && g_str_has_prefix(bytes, "\xfe\xff"))
        file->encoding = "UTF-16BE";
    g_autofree char *converted =
        file->encoding ? g_convert(bytes, (gssize)size, "UTF-8", file->encoding, NULL, NULL, NULL)
                       : NULL;
    const char *text = converted ? converted : bytes;
    file->text = arena_adopt(arena, g_string_new(text ? text : new_file), free_string);
    file->crlf = strstr(file->text->str, "\r\n") != NULL;
    file->end = find_end(file->text);
    return file;
}

/* In ASCII, which reads the same whatever encoding the file declares. */
static void append_ascii(GString *out, const char *text)
{
    for (; *text; text = g_utf8_next_char(text)) {
        const gunichar character = g_utf8_get_char(text);
        if (character < 0x80)
            g_string_append_c(out, (char)character);
        else
            g_string_append_printf(out, "&#x%x;", character);
    }
}

/* A comment may not hold "--". */
static const char *comment_text(Arena *arena, const char *text)
{
    g_autofree char *ascii = g_str_to_ascii(text_safe(arena, text), "C");
    g_autoptr(GString) safe = g_string_new(ascii);
    while (g_string_replace(safe, "--", "- -", 0) > 0)
        continue;
    return arena_strdup(arena, safe->str);
}

static void append_comment(AnnotationFile *file, GString *out, Binder *binder, const FlowGap *gap)
{
    Arena *arena = file->arena;
    const bool is_loop = gap->kind == FLOW_GAP_LOOP;
    const SourcePosition position = is_loop ? bind_loop_position(binder, gap->function, gap->loop)
                                            : place_position(file->image, gap->address);
    const char *source = source_text_line(file->sources, position);
    const char *place = position.file && position.line
                            ? arena_printf(arena, "%s:%u", position.file->name, position.line)
                            : image_address_name(file->image, arena, gap->address);
    const char *lines[] = {
        source ? arena_printf(arena, "%s: %.*s", place, MAX_SOURCE_CHARACTERS, source) : place,
        gap->path_length
            ? arena_printf(arena, "Call path: %s", gap_path_text(arena, file->image, gap))
            : arena_printf(arena, "In: %s",
                           image_address_name(file->image, arena, gap->function->address)),
        arena_printf(arena, "Why: %s", gap->reason),
        is_loop ? bind_refusal(binder, gap->function, gap->loop) : NULL,
    };
    for (size_t i = 0; i < G_N_ELEMENTS(lines) && lines[i]; i++)
        g_string_append_printf(out, "\n  %s %s", i ? "    " : "<!--",
                               comment_text(arena, lines[i]));
    g_string_append(out, " -->\n");
}

static bool root_declares_extensions(const GString *text)
{
    const char *root = strstr(text->str, "<flowfacts");
    return !root || g_strstr_len(root, (gssize)strcspn(root, ">"), FFX_EXTENSION_DECLARATION);
}

/* As it stands in this file. */
static const char *element_text(const AnnotationFile *file, const char *element)
{
    g_autoptr(GString) text = g_string_new(NULL);
    append_ascii(text, element);
    if (root_declares_extensions(file->text))
        g_string_replace(text, " " FFX_EXTENSION_DECLARATION, "", 0);
    return arena_strdup(file->arena, text->str);
}

/* With a NULL `gap` it gets no comment. */
static void add_element(AnnotationFile *file, Binder *binder, const FlowGap *gap,
                        const char *element)
{
    const bool starts_line = file->end == 0 || file->text->str[file->end - 1] == '\n';
    g_autoptr(GString) added = g_string_new(starts_line ? "" : "\n");
    if (gap)
        append_comment(file, added, binder, gap);
    g_string_append_printf(added, "  %s\n", element);
    if (file->crlf)
        g_string_replace(added, "\n", "\r\n", 0);
    g_string_insert(file->text, (gssize)file->end, added->str);
    file->end += added->len;
}

bool annotation_file_add(AnnotationFile *file, Binder *binder, const FlowGap *gap)
{
    const char *suggestion = bind_suggest(binder, gap);
    if (!suggestion)
        return false;
    const char *element = element_text(file, suggestion);
    g_autofree char *up_to_blank = g_strndup(element, strcspn(element, "?") + 1);
    if (strstr(file->text->str, up_to_blank))
        return false;
    add_element(file, binder, gap, element);
    return true;
}

void annotation_file_add_draft(AnnotationFile *file, Binder *binder, const FlowGap *gap,
                               const char *draft)
{
    const char *element = element_text(file, draft);
    if (g_string_replace(file->text, element_text(file, bind_suggest(binder, gap)), element, 1) > 0)
        file->end = find_end(file->text);
    else if (!strstr(file->text->str, element))
        add_element(file, binder, gap, element);
}

void annotation_file_add_element(AnnotationFile *file, const char *element)
{
    add_element(file, NULL, NULL, element_text(file, element));
}

void annotation_file_write(const AnnotationFile *file, FILE *out)
{
    gsize size = file->text->len;
    g_autofree char *converted =
        file->encoding ? g_convert(file->text->str, -1, file->encoding, "UTF-8", NULL, &size, NULL)
                       : NULL;
    (void)fwrite(converted ? converted : file->text->str, 1, size, out);
}
