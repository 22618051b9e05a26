/* The predicted data misses of a function, by array and by reference. */
#include <math.h>

#include "report/estimate_parts.h"
#include "report/place.h"
#include "report/text.h"

#define MISS_COLUMNS                                                                               \
    { "accesses", "Accesses" }, { "misses", "Misses" }, { "cold", "Cold" },                        \
        { "capacity", "Capacity" },                                                                \
    {                                                                                              \
        "conflict", "Conflict"                                                                     \
    }

static uint64_t whole(double count)
{
    return (uint64_t)llround(count);
}

static void add_misses(Table *table, const MissCounts *counts)
{
    table_count(table, whole(counts->runs));
    table_count(table, whole(miss_sum(counts)));
    for (MissKind kind = 0; kind < MISS_KIND_COUNT; kind++)
        table_sparse_count(table, whole(counts->of[kind]));
}

static Table *array_table(Arena *arena, const MissPrediction *prediction)
{
    static const TableColumn columns[] = { { "name", "Array" },
                                           { "address", "Address" },
                                           MISS_COLUMNS,
                                           { "placed", NULL },
                                           { NULL, "" } };
    Table *table = TABLE_NEW(arena, columns);
    for (size_t i = 0; i < prediction->array_count; i++) {
        const NestArray *array = &prediction->arrays[i];
        if (prediction->array_misses[i].runs == 0)
            continue;
        table_text(table, array->name);
        if (array->kind == ARRAY_FIXED)
            table_address(table, array->address);
        else
            table_none(table);
        add_misses(table, &prediction->array_misses[i]);
        table_flag(table, array->kind == ARRAY_FIXED);
        table_text(table, array->kind == ARRAY_ASSUMED ? "address assumed" : NULL);
    }
    table_sort(table, "misses");
    return table;
}

static Table *reference_table(Arena *arena, const Image *image, const MissPrediction *prediction)
{
    static const TableColumn columns[] = {
        TABLE_POSITION_COLUMNS("Line"),
        { "place", "Place" },
        { "address", NULL },
        { "access", "Access" },
        { "array", "Array" },
        MISS_COLUMNS,
        { "affine", NULL },
        { NULL, "" },
    };
    Table *table = TABLE_NEW(arena, columns);
    for (size_t i = 0; i < prediction->reference_count; i++) {
        const NestAccess *access = &prediction->references[i].access;
        table_position(table, place_position(image, access->insn));
        table_text(table, image_address_name(image, arena, access->insn));
        table_address(table, access->insn);
        table_text(table, access->store ? "store" : "load");
        table_text(table, prediction->arrays[access->array].name);
        add_misses(table, &prediction->references[i].misses);
        table_flag(table, !access->scattered);
        table_text(table, access->scattered ? "taken as random" : NULL);
    }
    table_sort(table, "misses");
    return table;
}

void estimate_write_misses(FILE *out, const EstimateReport *report,
                           const FunctionEstimate *function)
{
    enum { MAX_ROWS = 12 };
    g_autoptr(Arena) arena = arena_new();
    const MissPrediction *prediction = function->prediction;
    const char *name = text_safe(arena, function->name);
    if (prediction->needs)
        text_print(out, "\n%s: to count its data misses, add --param %s=N\n", name,
                   text_safe(arena, prediction->needs));
    else if (!prediction->counted)
        text_print(out, "\n%s: too large or irregular to count its data misses\n", name);
    if (prediction->reference_count == 0)
        return;
    text_print(out, "\n%s: %s data misses from an empty cache%s%s\n", name,
               text_count(arena, whole(miss_sum(&prediction->total))),
               prediction->sampled ? ", by a sample" : "",
               prediction->forks ? ", if no branch skips an access" : "");
    table_write_text(array_table(arena, prediction), out, "  ", MAX_ROWS);
    fputc('\n', out);
    table_write_text(reference_table(arena, report->image, prediction), out, "  ", MAX_ROWS);
}

json_t *estimate_misses_json(const EstimateReport *report, const FunctionEstimate *function)
{
    g_autoptr(Arena) arena = arena_new();
    const MissPrediction *prediction = function->prediction;
    return json_pack("{so so so sb sb so so so}", "name", json_text(function->name), "misses",
                     prediction->counted ? json_count(whole(miss_sum(&prediction->total)))
                                         : json_null(),
                     "needs", json_text(prediction->needs), "sampled", prediction->sampled, "forks",
                     prediction->forks, "work", json_count(prediction->work), "arrays",
                     table_json(array_table(arena, prediction)), "references",
                     table_json(reference_table(arena, report->image, prediction)));
}
