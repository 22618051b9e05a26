#include "report/html/graphviz.h"

#include <glib/gstdio.h>
#include <string.h>

static char *run_dot(const char *dot, GError **error)
{
    g_autofree char *path = NULL;
    const int descriptor = g_file_open_tmp("cyclebound-XXXXXX.dot", &path, error);
    if (descriptor < 0)
        return NULL;
    char *arguments[] = { "dot", "-Tsvg", path, NULL };
    g_autofree char *svg = NULL;
    int status = 0;
    const bool done =
        g_close(descriptor, error) &&
        g_file_set_contents_full(path, dot, -1, G_FILE_SET_CONTENTS_NONE, 0600, error) &&
        g_spawn_sync(NULL, arguments, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL, NULL,
                     NULL, &svg, NULL, &status, error) &&
        g_spawn_check_wait_status(status, error);
    (void)g_unlink(path);
    return done ? g_steal_pointer(&svg) : NULL;
}

const char *const *graphviz_draw(Arena *arena, const char *dot, size_t count, Diag *diag)
{
    const char **drawings = ARENA_NEW(arena, const char *, count);
    g_autoptr(GError) error = NULL;
    g_autofree char *output = count > 0 ? run_dot(dot, &error) : NULL;
    /* Comments and titles hold only our names for the nodes, and a browser would show the titles.
     */
    g_autoptr(GRegex) noise =
        g_regex_new("<!--[^>]*-->\n|<title>[^<]*</title>\n", G_REGEX_RAW, 0, NULL);
    const char *rest = output;
    for (size_t i = 0; i < count; i++) {
        const char *start = rest ? strstr(rest, "<svg") : NULL;
        rest = start ? strstr(start, "</svg>") : NULL;
        if (!rest) {
            diag_add(diag, DIAG_WARNING, (DiagPlace){ 0 },
                     "install Graphviz (on Debian, the package graphviz) so that `dot` runs",
                     "the page has no graphs: %s", error ? error->message : "dot drew too few");
            return NULL;
        }
        rest += strlen("</svg>");
        drawings[i] = arena_adopt(
            arena, g_regex_replace_literal(noise, start, rest - start, 0, "", 0, NULL), g_free);
    }
    return drawings;
}
