#include "image/source.h"

#include <string.h>

#include "image/internal.h"

const SourceFile *const *image_source_files(const Image *image, size_t *count)
{
    *count = image->debug.file_count;
    return image->debug.files;
}

/* Letter case does not count on a Windows drive. */
static bool is_tail(const char *path, const char *tail)
{
    if (strlen(path) < strlen(tail))
        return false;
    const char *start = path + strlen(path) - strlen(tail);
    const bool on_drive = g_ascii_isalpha(path[0]) && path[1] == ':';
    return (start == path || start[-1] == '/') &&
           (on_drive ? g_ascii_strcasecmp(start, tail) : strcmp(start, tail)) == 0;
}

bool source_file_matches(const SourceFile *file, const char *text)
{
    g_autofree char *wanted = source_path_join(NULL, text);
    const char *tail = wanted;
    while (g_str_has_prefix(tail, "../") && !is_tail(file->path, tail))
        tail += strlen("../");
    return is_tail(file->path, tail);
}

static bool is_absolute(const char *path)
{
    return path[0] == '/' || path[0] == '\\' || (g_ascii_isalpha(path[0]) && path[1] == ':');
}

/* g_canonicalize_filename() would tie a relative path to our own folder, and knows no drives. */
char *source_path_join(const char *folder, const char *path)
{
    bool alone = !folder || !folder[0] || is_absolute(path);
    g_autofree char *whole = alone ? g_strdup(path) : g_strconcat(folder, "/", path, NULL);
    g_auto(GStrv) parts = g_strsplit_set(whole, "/\\", -1);
    g_autoptr(GPtrArray) kept = g_ptr_array_new();
    guint fixed = 0; /* leading parts that ".." cannot remove */
    for (size_t i = 0; parts[i]; i++) {
        bool root = i == 0 && is_absolute(whole);
        bool up = strcmp(parts[i], "..") == 0;
        if (up && kept->len > fixed) {
            g_ptr_array_remove_index(kept, kept->len - 1);
        } else if (root || (parts[i][0] && strcmp(parts[i], ".") != 0)) {
            g_ptr_array_add(kept, parts[i]);
            fixed += root || up;
        }
    }
    g_ptr_array_add(kept, NULL);
    return g_strjoinv("/", (char **)kept->pdata);
}

const SourceRow *image_rows(const Image *image, size_t *count)
{
    *count = image->debug.row_count;
    return image->debug.rows;
}

static const SourceRow *covering_row(const Image *image, uint32_t address)
{
    const ImageDebug *debug = &image->debug;
    size_t after =
        FIRST_AT_LEAST(SourceRow, address, debug->rows, debug->row_count, (uint64_t)address + 1);
    return after > 0 && address < debug->rows[after - 1].end ? &debug->rows[after - 1] : NULL;
}

const SourceRow *image_rows_at(const Image *image, uint32_t address, size_t *count)
{
    const SourceRow *row = covering_row(image, address);
    *count = row ? 1 : 0;
    while (row && row > image->debug.rows && row[-1].address == row->address) {
        row--;
        ++*count;
    }
    return row;
}

const SourceRow *const *image_rows_of_line(const Image *image, const SourceFile *file,
                                           uint32_t line, size_t *count)
{
    const SourceRow *const *rows = image->debug.rows_by_line;
    uint64_t key = source_line_key((SourcePosition){ .file = file, .line = line });
    size_t first = 0;
    for (size_t high = image->debug.row_count; first < high;) {
        size_t middle = first + (high - first) / 2;
        if (source_line_key(rows[middle]->position) < key)
            first = middle + 1;
        else
            high = middle;
    }
    size_t end = first;
    while (end < image->debug.row_count && source_line_key(rows[end]->position) == key)
        end++;
    *count = end - first;
    return end > first ? &rows[first] : NULL;
}

SourcePosition image_position_at(const Image *image, uint32_t address)
{
    const SourceRow *row = covering_row(image, address);
    return row ? row->position : (SourcePosition){ 0 };
}

DiagPlace image_diag_place(const Image *image, uint32_t address)
{
    const SourceRow *row = covering_row(image, address);
    while (row && row->position.line == 0)
        row = row > image->debug.rows && row[-1].end == row->address ? row - 1 : NULL;
    if (!row || !row->position.file)
        return (DiagPlace){ .file = image->info.path };
    return (DiagPlace){ row->position.file->name, row->position.line };
}

const SourceInstance *image_instances(const Image *image, size_t *count)
{
    *count = image->debug.instance_count;
    return image->debug.instances;
}

const SourceInstance *image_instance_at(const Image *image, uint32_t address)
{
    return span_map_owner(&image->debug.instance_spans, address);
}

const SourceInstance *image_out_of_line_at(const Image *image, uint32_t address)
{
    const SourceInstance *instance = image_instance_at(image, address);
    while (instance && instance->caller)
        instance = instance->caller;
    return instance;
}
