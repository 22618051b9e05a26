#include "target/conventions.h"

#include <string.h>

/* How far apart a flag register and the one that clears it are looked for. */
enum { NEIGHBOURS = 8 };

static const DeviceField *find_field(const DeviceRegister *word, const char *name)
{
    for (guint i = 0; i < word->fields->len; i++)
        if (strcmp(g_array_index(word->fields, DeviceField, i).name, name) == 0)
            return &g_array_index(word->fields, DeviceField, i);
    return NULL;
}

/* HSERDY follows HSEON, and the status SWS of a clock switch its setting SW. */
static const DeviceField *find_leader(const DeviceRegister *word, const DeviceField *flag)
{
    static const char *const pairs[][2] = { { "RDY", "ON" }, { "RDY", "EN" }, { "SWS", "SW" } };
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
        g_autoptr(GString) name = g_string_new(flag->name);
        const DeviceField *leader = g_string_replace(name, pairs[i][0], pairs[i][1], 1)
                                        ? find_field(word, name->str)
                                        : NULL;
        if (leader && leader->writable && leader->mask && flag->mask &&
            __builtin_popcount(leader->mask) == __builtin_popcount(flag->mask))
            return leader;
    }
    return NULL;
}

/* Some field is named for a flag at the same bit, as CTCIF0 is for TCIF0 and ORECF for ORE. */
static bool clears_flags_of(const DeviceRegister *word, const DeviceRegister *flags)
{
    for (guint i = 0; i < flags->fields->len; i++) {
        const DeviceField *flag = &g_array_index(flags->fields, DeviceField, i);
        g_autofree char *prefixed = g_strconcat("C", flag->name, NULL);
        g_autofree char *suffixed = g_strconcat(flag->name, "CF", NULL);
        const DeviceField *field = find_field(word, prefixed);
        field = field ? field : find_field(word, suffixed);
        if (field && field->mask == flag->mask && !flag->writable)
            return true;
    }
    return false;
}

static const DeviceRegister *find_cleared(const DeviceMap *map, const DeviceRegister *word)
{
    const DeviceRegister *all = (const DeviceRegister *)map->registers->data;
    const size_t index = (size_t)(word - all);
    if (!g_str_has_suffix(word->name, "CR") || !strchr(word->name, 'I'))
        return NULL;
    for (size_t i = index - MIN(index, NEIGHBOURS);
         i < MIN(index + NEIGHBOURS, map->registers->len); i++)
        if (i != index && all[i].peripheral == word->peripheral && clears_flags_of(word, &all[i]))
            return &all[i];
    return NULL;
}

RegisterGuess conventions_guess(Arena *arena, const DeviceMap *map, const DeviceRegister *word)
{
    static const char *const ready[] = { "TXE", "TC", "TXFE", "VOSRDY", "LOCK", "STABLE", NULL };
    static const char *const data[] = { "DR", "TDR", "UARTDR", "rxtx", NULL };
    g_autofree char *peripheral = g_ascii_strup(word->peripheral, -1);
    RegisterGuess guess = {
        .mirrors = arena_array(arena, sizeof(FlagMirror)),
        .clears = find_cleared(map, word),
        .console = (strstr(peripheral, "UART") || strstr(peripheral, "USART")) &&
                   g_strv_contains(data, word->name),
    };
    const bool is_status = strcmp(word->name, "SR") == 0 && strcmp(peripheral, "FLASH") != 0;
    for (guint i = 0; i < word->fields->len; i++) {
        const DeviceField *field = &g_array_index(word->fields, DeviceField, i);
        const DeviceField *leader = find_leader(word, field);
        const bool is_flag = is_status || !field->writable || g_str_has_suffix(field->name, "RDY");
        if (leader) {
            const FlagMirror mirror = { leader->mask,
                                        __builtin_ctz(field->mask) - __builtin_ctz(leader->mask) };
            g_array_append_val(guess.mirrors, mirror);
        } else if (is_flag && g_strv_contains(ready, field->name)) {
            guess.always_set |= field->mask;
        } else if (is_status && field->writable && !word->write_one_clears) {
            guess.write_zero_clears |= field->mask;
        }
    }
    return guess;
}
