#include "profile/dumps.h"

#include <inttypes.h>
#include <string.h>

#define CCS_MAGIC "1651"

typedef struct {
    const char *path;
    bool big_endian;
    MemoryDump *dump;
    Diag *diag;
    uint64_t next_address;
} Reader;

static void append(Reader *reader, uint32_t line, uint64_t value, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++) {
        if (reader->dump->bytes->len % 4 == 0)
            g_array_append_val(reader->dump->lines, line);
        const uint8_t byte = (uint8_t)(value >> 8 * (reader->big_endian ? bytes - 1 - i : i));
        g_byte_array_append(reader->dump->bytes, &byte, 1);
    }
    reader->next_address += bytes;
}

static bool continues_at(Reader *reader, uint32_t line, uint64_t address)
{
    if (reader->dump->bytes->len > 0 && address != reader->next_address) {
        diag_add(reader->diag, DIAG_BAD_INPUT, (DiagPlace){ reader->path, line },
                 "dump the log in one piece and in hexadecimal, and leave no line out",
                 "this line is at 0x%08" PRIx64 ", but the data before it end at 0x%08" PRIx64,
                 address, reader->next_address);
        return false;
    }
    reader->next_address = address;
    return true;
}

/* ---- CCS: "1651 FORMAT ADDRESS PAGE LENGTH", then a word on each line ---- */

static bool read_word(const char *text, unsigned base, uint32_t *word)
{
    uint64_t value = 0;
    bool negative = base == 10 && text[0] == '-';
    if (!rows_number(text + negative, base, &value) || value > UINT32_MAX)
        return false;
    *word = negative ? 0 - (uint32_t)value : (uint32_t)value;
    return true;
}

/* The length is often 0, so it is not used. */
static bool read_ccs(Reader *reader, const TextRows *rows)
{
    const char *remedy = "save the memory as 32-bit hexadecimal";
    const char *format = row_field(&rows->rows[0], 1);
    if (strcmp(format, "4") == 0) {
        diag_add(reader->diag, DIAG_BAD_INPUT, (DiagPlace){ reader->path, rows->rows[0].line },
                 remedy, "this dump holds floating-point numbers");
        return false;
    }
    unsigned base = strcmp(format, "2") == 0 || strcmp(format, "3") == 0 ? 10 : 16;
    for (const TextRow *row = rows->rows + 1; row < rows->rows + rows->count; row++) {
        uint32_t word = 0;
        if (row->field_count != 1 || !read_word(row->fields[0], base, &word)) {
            diag_add(reader->diag, DIAG_BAD_INPUT, (DiagPlace){ reader->path, row->line }, remedy,
                     "this line is not one 32-bit word in base %u", base);
            return false;
        }
        append(reader, row->line, word, sizeof word);
    }
    return true;
}

/* ---- Intel HEX: a colon, then count, offset, type, data and checksum ---- */

enum { HEX_DATA = 0, HEX_SEGMENT = 2, HEX_UPPER_ADDRESS = 4 };
enum { HEX_HEAD_BYTES = 4, HEX_MAX_BYTES = HEX_HEAD_BYTES + UINT8_MAX + 1 };

static bool read_hex_record(const char *text, uint8_t record[HEX_MAX_BYTES])
{
    size_t count = 0;
    uint8_t sum = 0;
    if (*text++ != ':')
        return false;
    for (; count < HEX_MAX_BYTES && g_ascii_isxdigit(text[0]) && g_ascii_isxdigit(text[1]);
         text += 2) {
        record[count] =
            (uint8_t)(g_ascii_xdigit_value(text[0]) * 16 + g_ascii_xdigit_value(text[1]));
        sum = (uint8_t)(sum + record[count++]);
    }
    return *text == '\0' && count == HEX_HEAD_BYTES + record[0] + 1U && sum == 0;
}

static bool read_intel_hex(Reader *reader, const TextRows *rows)
{
    uint64_t base = 0;
    for (const TextRow *row = rows->rows; row < rows->rows + rows->count; row++) {
        uint8_t record[HEX_MAX_BYTES] = { 0 };
        if (!read_hex_record(row->fields[0], record)) {
            diag_add(reader->diag, DIAG_BAD_INPUT, (DiagPlace){ reader->path, row->line },
                     "save the memory again", "this line of Intel HEX is damaged");
            return false;
        }
        const uint8_t *data = record + HEX_HEAD_BYTES;
        if (record[3] == HEX_SEGMENT || record[3] == HEX_UPPER_ADDRESS)
            base = (uint64_t)(data[0] << 8 | data[1]) << (record[3] == HEX_SEGMENT ? 4 : 16);
        if (record[3] != HEX_DATA)
            continue;
        if (!continues_at(reader, row->line, base + (uint64_t)(record[1] << 8 | record[2])))
            return false;
        for (size_t i = 0; i < record[0]; i++)
            append(reader, row->line, data[i], 1);
    }
    return true;
}

/* ---- A debugger's console: an address, then values. Prompts and the like are passed over ---- */

static bool read_values(Reader *reader, uint32_t line, const GMatchInfo *match)
{
    g_autofree char *address = g_match_info_fetch(match, 1);
    g_autofree char *values = g_match_info_fetch(match, 2);
    if (!continues_at(reader, line, g_ascii_strtoull(address, NULL, 16)))
        return false;
    char *rest = NULL;
    for (char *digits = strtok_r(values, " \t", &rest); digits;
         digits = strtok_r(NULL, " \t", &rest)) {
        digits += g_ascii_strncasecmp(digits, "0x", 2) == 0 ? 2 : 0;
        uint64_t value = 0;
        const size_t length = strlen(digits);
        if (length < 2 || length > 16 || (length & (length - 1)) != 0 ||
            !rows_number(digits, 16, &value)) {
            diag_add(reader->diag, DIAG_BAD_INPUT, (DiagPlace){ reader->path, line },
                     "print the memory as hexadecimal words, as with x/400xw, mdw or mem32",
                     "'%.20s' is not a value with all its hexadecimal digits", digits);
            return false;
        }
        append(reader, line, value, length / 2);
    }
    return true;
}

static DumpStatus read_console(Reader *reader, const char *text)
{
    g_autoptr(GRegex) pattern =
        g_regex_new("^[ \\t]*(?:0x)?([[:xdigit:]]{4,16})(?: <.*>)?(?::| =)[ \\t]+(\\S.*)$",
                    G_REGEX_RAW | G_REGEX_CASELESS, 0, NULL);
    for (uint32_t line = 1; *text; line++) {
        const size_t length = strcspn(text, "\r\n");
        g_autoptr(GMatchInfo) match = NULL;
        if (strcspn(text, ":=\r\n") < length &&
            g_regex_match_full(pattern, text, (gssize)length, 0, 0, &match, NULL) &&
            !read_values(reader, line, match))
            return DUMP_BAD;
        text += length + (g_str_has_prefix(text + length, "\r\n") ? 2 : text[length] != '\0');
    }
    return reader->dump->bytes->len > 0 ? DUMP_READ : DUMP_ABSENT;
}

DumpStatus dump_read(Arena *arena, const char *text, const TextRows *rows, bool big_endian,
                     MemoryDump *dump, Diag *diag)
{
    *dump = (MemoryDump){
        arena_adopt(arena, g_byte_array_new(), (GDestroyNotify)g_byte_array_unref),
        arena_array(arena, sizeof(uint32_t)),
    };
    Reader reader = { rows->path, big_endian, dump, diag, 0 };
    if (rows->count == 0)
        return DUMP_ABSENT;
    const TextRow *first = &rows->rows[0];
    if (strcmp(first->fields[0], CCS_MAGIC) == 0 && first->field_count >= 5)
        return read_ccs(&reader, rows) ? DUMP_READ : DUMP_BAD;
    if (first->fields[0][0] == ':')
        return read_intel_hex(&reader, rows) ? DUMP_READ : DUMP_BAD;
    return read_console(&reader, text);
}
