#include "base/file.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

/* Not g_file_get_contents(), which has no limit and would never finish /dev/zero. */
static int read_up_to(const char *path, size_t max_bytes, GString *bytes)
{
    FILE *file = fopen(path, "rb");
    if (file == NULL)
        return errno;
    struct stat status;
    bool over = fstat(fileno(file), &status) == 0 && S_ISREG(status.st_mode) &&
                (uint64_t)status.st_size > max_bytes;
    char chunk[1 << 16];
    for (; !over && !feof(file) && !ferror(file); over = bytes->len > max_bytes)
        g_string_append_len(bytes, chunk, (gssize)fread(chunk, 1, sizeof chunk, file));
    const int error = ferror(file) ? errno : 0;
    (void)fclose(file);
    return over ? EFBIG : error;
}

const char *file_read(Arena *arena, const char *path, size_t max_bytes, size_t *size, Diag *diag)
{
    g_autoptr(GString) bytes = g_string_new(NULL);
    const DiagPlace place = { .file = path };
    const int error = read_up_to(path, max_bytes, bytes);
    if (error == EFBIG) {
        diag_add(diag, DIAG_BAD_INPUT, place, "check that this is the file you meant",
                 "the file is over the limit of %zu MiB", max_bytes >> 20);
        return NULL;
    }
    if (error != 0) {
        diag_add(diag, DIAG_BAD_INPUT, place, "check the path and its permissions",
                 "cannot read this file: %s", g_strerror(error));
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

char *file_beside(Arena *arena, const char *from, const char *name)
{
    char *plain = g_strdelimit(arena_strdup(arena, name), "\\", '/');
    g_autofree char *folder = g_path_get_dirname(from);
    if (g_path_is_absolute(plain) || strcmp(folder, ".") == 0)
        return plain;
    return arena_adopt(arena, g_build_filename(folder, plain, NULL), g_free);
}
