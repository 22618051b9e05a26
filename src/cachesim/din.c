#include "cachesim/din.h"

#include <errno.h>
#include <string.h>

enum { MAX_LINE_BYTES = 4096, MAX_ACCESS_BYTES = 0x10000, TRADITIONAL_BYTES = 4 };

#define SEPARATORS " \t,;\""
#define FORMATS "write 'r 8000 4' (r, w, i, m, c or v, address, size) or '0 8000' (0 to 5, address)"

static bool refuse(DinReader *reader, const char *remedy, const char *cause)
{
    const DiagPlace place = { reader->name, (uint32_t)MIN(reader->line, UINT32_MAX) };
    diag_add(reader->diag, DIAG_BAD_INPUT, place, remedy, "%s", cause);
    reader->failed = true;
    return false;
}

/* Lines end with LF, CRLF or CR. */
static bool read_line(DinReader *reader, char text[MAX_LINE_BYTES])
{
    size_t length = 0;
    int c = 0;
    reader->line++;
    while ((c = getc_unlocked(reader->file)) != EOF && c != '\n' && c != '\r') {
        if (c == '\0')
            return refuse(reader, "save it as ASCII or UTF-8, and unpack it if it is compressed",
                          "this is not plain text");
        if (length == MAX_LINE_BYTES - 1)
            return refuse(reader, FORMATS, "the line is over 4095 bytes long");
        text[length++] = (char)c;
    }
    text[length] = '\0';
    if (c == '\r' && (c = getc_unlocked(reader->file)) != '\n')
        (void)ungetc(c, reader->file);
    if (ferror(reader->file)) {
        reader->line = 0;
        return refuse(reader, "check the path and its permissions", g_strerror(errno));
    }
    return c != EOF || length > 0;
}

static bool ends_field(char c)
{
    return c == '\0' || c == '#' || strchr(SEPARATORS, c) != NULL;
}

static bool take_hex(const char **text, uint64_t *value)
{
    const char *start = *text + strspn(*text, SEPARATORS);
    char *end = NULL;
    *value = g_ascii_strtoull(start, &end, 16);
    *text = end;
    return g_ascii_isxdigit(*start) && ends_field(*end);
}

static bool parse_operands(DinReader *reader, const char *text, bool traditional, DinRecord *record)
{
    uint64_t address = 0;
    uint64_t bytes = TRADITIONAL_BYTES;
    if (!take_hex(&text, &address))
        return refuse(reader, FORMATS, "the address is missing or not hexadecimal");
    if (!traditional && !take_hex(&text, &bytes))
        return refuse(reader, FORMATS, "the size is missing or not hexadecimal");
    if (traditional)
        address -= address % TRADITIONAL_BYTES;
    if (bytes > MAX_ACCESS_BYTES || (bytes == 0 && record->kind < DIN_CLEAN))
        return refuse(reader, "give a size from 1 to 10000 (hexadecimal)",
                      "the size is out of range");
    if (address > UINT32_MAX - (MAX(bytes, 1) - 1))
        return refuse(reader, "keep the low 32 bits of each address",
                      "the access lies beyond the 32-bit addresses of a target");
    record->address = (uint32_t)address;
    record->bytes = (uint32_t)bytes;
    return true;
}

bool din_next(DinReader *reader, DinRecord *record)
{
    static const char labels[] = "012345rwimcv";
    enum { KIND_COUNT = DIN_INVALIDATE + 1 };
    char line[MAX_LINE_BYTES];
    while (read_line(reader, line)) {
        const char *text =
            reader->line == 1 && g_str_has_prefix(line, "\xef\xbb\xbf") ? line + 3 : line;
        text += strspn(text, SEPARATORS);
        if (*text == '\0' || *text == '#')
            continue;
        const char *label = ends_field(text[1]) ? strchr(labels, g_ascii_tolower(*text)) : NULL;
        if (label != NULL) {
            reader->records++;
            record->kind = (DinKind)((label - labels) % KIND_COUNT);
            return parse_operands(reader, text + 1, label - labels < KIND_COUNT, record);
        }
        if (reader->records > 0 || reader->title_line != 0 || ends_field(text[1]))
            return refuse(reader, FORMATS, "the line does not start with a kind of access");
        reader->title_line = reader->line;
    }
    return false;
}
