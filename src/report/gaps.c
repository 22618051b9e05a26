#include "report/gaps.h"

#include "flow/bind_report.h"
#include "image/place.h"
#include "report/place.h"
#include "report/text.h"

static const struct {
    const char *id;
    const char *subject, *trouble; /* around the name of its place */
} kinds[] = {
    [FLOW_GAP_LOOP] = { "loop", "the loop at ", "has no bound" },
    [FLOW_GAP_RECURSION] = { "recursion", "the recursion of ", "has no bound" },
    [FLOW_GAP_JUMP] = { "jump", "the jump at ", "has unknown targets" },
    [FLOW_GAP_CALL] = { "call", "the call at ", "has unknown targets" },
    [FLOW_GAP_COST] = { "cost", "the time spent at ", "is not known" },
    [FLOW_GAP_NO_RETURN] = { "no_return", "", "never returns" },
};

static SourcePosition position_of(const Image *image, const BoundResult *bound, const FlowGap *gap)
{
    if (gap->kind == FLOW_GAP_LOOP)
        return bind_loop_position(bound->binder, gap->function, gap->loop);
    if (gap->kind == FLOW_GAP_RECURSION || gap->kind == FLOW_GAP_NO_RETURN)
        return place_of_function(image, gap->address);
    return place_position(image, gap->address);
}

static const char *refusal_of(const BoundResult *bound, const FlowGap *gap)
{
    return gap->kind == FLOW_GAP_LOOP ? bind_refusal(bound->binder, gap->function, gap->loop)
                                      : NULL;
}

const char *gap_path_text(Arena *arena, const Image *image, const FlowGap *gap)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < gap->path_length; i++) {
        const FlowCallStep *step = &gap->path[i];
        if (i > 0)
            g_string_append_printf(text, " (%s) > ", place_text(arena, image, step->call_site));
        g_string_append(text, image_unique_name(image, arena, step->function));
    }
    return arena_strdup(arena, text->str);
}

void report_gaps_as_diagnostics(Diag *diag, const Image *image, const BoundResult *bound)
{
    g_autoptr(Arena) arena = arena_new();
    for (const FlowGap *gap = bound->gaps; gap < bound->gaps + bound->gap_count; gap++) {
        const SourcePosition position = position_of(image, bound, gap);
        diag_add(diag, DIAG_NO_BOUND,
                 position.file ? (DiagPlace){ position.file->path, position.line }
                               : (DiagPlace){ image_info(image)->path, 0 },
                 bind_suggest(bound->binder, gap), "%s%s %s: %s", kinds[gap->kind].subject,
                 image_address_name(image, arena, gap->address), kinds[gap->kind].trouble,
                 gap->reason);
    }
}

void report_gaps_text(FILE *out, const Image *image, SourceText *sources, const BoundResult *bound)
{
    g_autoptr(Arena) arena = arena_new();
    for (size_t i = 0; i < bound->gap_count; i++) {
        const FlowGap *gap = &bound->gaps[i];
        SourcePosition position = position_of(image, bound, gap);
        fputc('\n', out);
        if (position.file && position.line > 0)
            text_print(out, "%s:%u: ", position.file->name, (unsigned)position.line);
        text_print(out, "%s%s %s\n", kinds[gap->kind].subject,
                   image_address_name(image, arena, gap->address), kinds[gap->kind].trouble);

        const char *source = source_text_line(sources, position);
        const char *refusal = refusal_of(bound, gap);
        const char *annotation = bind_suggest(bound->binder, gap);
        if (source)
            text_print(out, "  Source     %.200s\n", source);
        text_print_wrapped(out, "  Call path  ", gap_path_text(arena, image, gap));
        text_print_wrapped(out, "  Why        ", gap->reason);
        if (refusal)
            text_print_wrapped(out, "  Not used   ", refusal);
        if (annotation)
            text_print(out, "  Annotate   %s\n", annotation);
    }
}

static json_t *path_json(Arena *arena, const Image *image, const FlowGap *gap)
{
    static const TableColumn columns[] = {
        { "name", NULL }, { "address", NULL }, { "call_site", NULL }, TABLE_POSITION_COLUMNS(NULL)
    };
    Table *table = TABLE_NEW(arena, columns);
    for (size_t i = 0; i < gap->path_length; i++) {
        const FlowCallStep *step = &gap->path[i];
        table_text(table, image_unique_name(image, arena, step->function));
        table_address(table, step->function);
        if (i > 0)
            table_address(table, step->call_site);
        else
            table_none(table);
        table_position(table,
                       i > 0 ? place_position(image, step->call_site) : (SourcePosition){ 0 });
    }
    return table_json(table);
}

Table *report_gaps_table(Arena *arena, const Image *image, const BoundResult *bound)
{
    static const TableColumn columns[] = {
        { "kind", "Kind" },           { "place", "Place" },
        { "address", NULL },          TABLE_POSITION_COLUMNS("Line"),
        { "reason", "Why" },          { "refusal", "Not used" },
        { "annotation", "Annotate" }, { NULL, "Call path" },
    };
    Table *table = TABLE_NEW(arena, columns);
    for (size_t i = 0; i < bound->gap_count; i++) {
        const FlowGap *gap = &bound->gaps[i];
        table_text(table, kinds[gap->kind].id);
        table_text(table, image_address_name(image, arena, gap->address));
        table_address(table, gap->address);
        table_position(table, position_of(image, bound, gap));
        table_text(table, gap->reason);
        table_text(table, refusal_of(bound, gap));
        table_text(table, bind_suggest(bound->binder, gap));
        table_text(table, gap_path_text(arena, image, gap));
    }
    return table;
}

json_t *report_gaps_json(const Image *image, const BoundResult *bound)
{
    g_autoptr(Arena) arena = arena_new();
    json_t *gaps = table_json(report_gaps_table(arena, image, bound));
    for (size_t i = 0; i < bound->gap_count; i++)
        json_object_set_new(json_array_get(gaps, i), "call_path",
                            path_json(arena, image, &bound->gaps[i]));
    return gaps;
}
