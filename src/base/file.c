#include "base/file.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

/* Not g_file_get_contents(), which has no limit and would never finish /dev/zero. */
static int read_up_to(const char *path, size_t max_bytes, GString *bytes)
{
    FILE *file = fopen(path, "rb");
    if (file == NULL)
        return errno;
    char chunk[1 << 16];
    while (bytes->len <= max_bytes && !feof(file) && !ferror(file))
        g_string_append_len(bytes, chunk, (gssize)fread(chunk, 1, sizeof chunk, file));
    const int error = ferror(file) ? errno : 0;
    (void)fclose(file);
    return error;
}

const char *file_read(Arena *arena, const char *path, size_t max_bytes, size_t *size, Diag *diag)
{
    g_autoptr(GString) bytes = g_string_new(NULL);
    const DiagPlace place = { .file = path };
    const int error = read_up_to(path, max_bytes, bytes);
    if (error != 0) {
        diag_add(diag, DIAG_BAD_INPUT, place, "check the path and its permissions",
                 "cannot read this file: %s", g_strerror(error));
        return NULL;
    }
    if (bytes->len > max_bytes) {
        diag_add(diag, DIAG_BAD_INPUT, place, "check that this is the file you meant",
                 "the file is over the limit of %zu KiB", max_bytes >> 10);
        return NULL;
    }
    *size = bytes->len;
    return arena_adopt(arena, g_string_free(g_steal_pointer(&bytes), FALSE), g_free);
}

const char *file_decode(Arena *arena, const char *bytes, size_t size)
{
    static const char utf8_mark[] = "\xef\xbb\xbf";
    const char *text = bytes;
    if (g_str_has_prefix(bytes, "\xff\xfe") || g_str_has_prefix(bytes, "\xfe\xff"))
        text = arena_adopt(
            arena, g_convert(bytes, (gssize)size, "UTF-8", "UTF-16", NULL, &size, NULL), g_free);
    if (text == NULL || strlen(text) != size)
        return NULL;
    return g_str_has_prefix(text, utf8_mark) ? text + strlen(utf8_mark) : text;
}

const char *file_read_text(Arena *arena, const char *path, size_t max_bytes, Diag *diag)
{
    size_t size = 0;
    const char *bytes = file_read(arena, path, max_bytes, &size, diag);
    const char *text = bytes != NULL ? file_decode(arena, bytes, size) : NULL;
    if (bytes != NULL && text == NULL)
        diag_add(diag, DIAG_BAD_INPUT, (DiagPlace){ .file = path },
                 "unpack it if it is compressed, or save it as plain text in UTF-8",
                 "this file is not text");
    return text;
}
