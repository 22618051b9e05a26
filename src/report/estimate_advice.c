/* The advice of `estimate`. In the text, each is a note in the form that editors understand. */
#include <inttypes.h>
#include <string.h>

#include "report/estimate_parts.h"
#include "report/place.h"
#include "report/text.h"

enum { MAX_SHOWN = 20, MAX_FORMULA_BYTES = 60 };

static SourcePosition position_of(const Image *image, const Advice *advice)
{
    return advice->position.line > 0 ? advice->position : place_position(image, advice->address);
}

static const char *cycles_text(Arena *arena, const Amount *cycles)
{
    const char *number = text_plural(arena, cycles->value, "cycle");
    if (cycles->is_number)
        return number;
    if (strlen(cycles->text) <= MAX_FORMULA_BYTES)
        return arena_printf(arena, "%s cycles", cycles->text);
    return arena_printf(arena, "%s, with %d for each term,", number, TERM_NOMINAL);
}

static void write_one(FILE *out, Arena *arena, const Image *image, const RankedAdvice *ranked)
{
    const Advice *advice = ranked->advice;
    const SourcePosition position = position_of(image, advice);
    const char *place = position.file
                            ? arena_printf(arena, "%s:%" PRIu32, position.file->name, position.line)
                            : image_address_name(image, arena, advice->address);
    text_print(out, "%s: note: %s\n", text_safe(arena, place), text_safe(arena, advice->change));
    const char *saving =
        arena_printf(arena, "saves %s %s in a call of %s: %s", advice->analyzed ? "about" : "up to",
                     cycles_text(arena, &ranked->cycles), ranked->function, advice->evidence);
    text_print_wrapped(out, "  ", text_safe(arena, saving));
}

void estimate_write_advice(FILE *out, const EstimateReport *report)
{
    g_autoptr(Arena) arena = arena_new();
    const Estimate *estimate = report->estimate;
    fputs(estimate->advice_count > 0
              ? "\nAdvice, the largest saving on the worst path first. Savings do not add up.\n"
              : "\nThere is no advice.\n",
          out);
    for (size_t i = 0; i < MIN(estimate->advice_count, MAX_SHOWN); i++)
        write_one(out, arena, report->image, &estimate->advice[i]);
    if (estimate->advice_count > MAX_SHOWN)
        fprintf(out, "... and %zu more, which --format json or csv lists\n",
                estimate->advice_count - MAX_SHOWN);
}

Table *estimate_advice_table(Arena *arena, const EstimateReport *report)
{
    static const TableColumn columns[] = {
        { "kind", NULL },     { "function", NULL }, TABLE_POSITION_COLUMNS(NULL),
        { "address", NULL },  { "saving", NULL },   { "saving_formula", NULL },
        { "analyzed", NULL }, { "bytes", NULL },    { "change", NULL },
        { "evidence", NULL },
    };
    Table *table = TABLE_NEW(arena, columns);
    for (size_t i = 0; i < report->estimate->advice_count; i++) {
        const RankedAdvice *ranked = &report->estimate->advice[i];
        table_text(table, ranked->advice->kind);
        table_text(table, ranked->function);
        table_position(table, position_of(report->image, ranked->advice));
        table_address(table, ranked->advice->address);
        table_count(table, ranked->cycles.value);
        table_text(table, ranked->cycles.is_number ? NULL : ranked->cycles.text);
        table_flag(table, ranked->advice->analyzed);
        table_count(table, ranked->advice->bytes);
        table_text(table, ranked->advice->change);
        table_text(table, ranked->advice->evidence);
    }
    return table;
}
