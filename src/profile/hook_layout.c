#include "profile/hook_layout.h"

#include <string.h>

#include "profile/rows.h"

#define DEFAULT_FIELDS "kind,function,site,time"

enum { MAX_FIELD_BYTES = 8, MAX_SKIPPED_BYTES = 1024, MAX_ITEMS = 64 };

static bool refuse(Diag *diag, const char *item, const char *trouble)
{
    diag_add(diag, DIAG_BAD_INPUT, (DiagPlace){ 0 },
             "list the fields kind, function, site, time and skip in order, each with :BYTES "
             "unless that is 4,\nand any of entry=N, exit=N, calibration=N, task=N, bits=N, "
             "ticks=N, down and big-endian",
             "'%s' in --layout %s", item, trouble);
    return false;
}

static size_t index_of(const char *const *names, size_t count, const char *item)
{
    size_t length = strcspn(item, ":=");
    size_t index = 0;
    while (index < count &&
           (strlen(names[index]) != length || g_ascii_strncasecmp(names[index], item, length) != 0))
        index++;
    return index;
}

static bool add_field(HookLayout *layout, const char *item, uint32_t column, Diag *diag)
{
    static const char *const names[] = { "kind", "function", "site", "time", "skip" };
    size_t field = index_of(names, G_N_ELEMENTS(names), item);
    const char *size = strchr(item, ':');
    uint64_t bytes = 4;
    if (field == G_N_ELEMENTS(names))
        return refuse(diag, item, "is not a field");
    if ((size && !rows_number(size + 1, 10, &bytes)) || bytes == 0 ||
        bytes > (field < FIELD_COUNT ? MAX_FIELD_BYTES : MAX_SKIPPED_BYTES))
        return refuse(diag, item, "needs a size of 1 to 8 bytes");
    if (field < FIELD_COUNT) {
        if (layout->fields[field].bytes > 0)
            return refuse(diag, item, "comes twice");
        layout->fields[field].column = column;
        layout->fields[field].offset = layout->record_bytes;
        layout->fields[field].bytes = (uint32_t)bytes;
    }
    layout->record_bytes += (uint32_t)bytes;
    return true;
}

static bool set_value(HookLayout *layout, const char *item, Diag *diag)
{
    static const char *const names[] = { "entry", "exit", "calibration", "task", "bits", "ticks" };
    enum { BITS = HOOK_KIND_COUNT, TICKS };
    size_t index = index_of(names, G_N_ELEMENTS(names), item);
    uint64_t value = 0;
    if (index == G_N_ELEMENTS(names))
        return refuse(diag, item, "is not a setting");
    if (!rows_number(strchr(item, '=') + 1, 10, &value))
        return refuse(diag, item, "needs a whole number");
    if (index >= BITS && (value == 0 || value > (index == BITS ? 64 : UINT32_MAX)))
        return refuse(diag, item, "is out of range");
    if (index == BITS)
        layout->timer_bits = (uint32_t)value;
    else if (index == TICKS)
        layout->ticks_per_cycle = (uint32_t)value;
    else
        layout->codes[index] = value;
    return true;
}

static bool add_items(HookLayout *layout, const char *text, Diag *diag)
{
    g_auto(GStrv) items = g_strsplit(text, ",", MAX_ITEMS);
    uint32_t column = 0;
    for (size_t i = 0; items[i]; i++) {
        const char *item = g_strstrip(items[i]);
        if (g_ascii_strcasecmp(item, "down") == 0)
            layout->counts_down = true;
        else if (g_ascii_strcasecmp(item, "big-endian") == 0)
            layout->big_endian = true;
        else if (!(strchr(item, '=') ? set_value(layout, item, diag)
                                     : add_field(layout, item, column++, diag)))
            return false;
    }
    return true;
}

bool hook_layout_parse(const char *text, HookLayout *layout, Diag *diag)
{
    *layout = (HookLayout){
        .codes = { [HOOK_ENTRY] = 1, [HOOK_EXIT] = 0, [HOOK_CALIBRATION] = 2, [HOOK_TASK] = 3 },
    };
    if (text && !add_items(layout, text, diag))
        return false;
    if (layout->record_bytes == 0)
        add_items(layout, DEFAULT_FIELDS, diag);
    if (layout->fields[FIELD_FUNCTION].bytes == 0 || layout->fields[FIELD_TIME].bytes == 0)
        return refuse(diag, text, "lacks the field 'function' or 'time'");
    if (layout->codes[HOOK_ENTRY] == layout->codes[HOOK_EXIT])
        return refuse(diag, text, "gives entries and exits the same code");
    return true;
}
