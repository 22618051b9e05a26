#include "bound/refusal.h"

#include "annot/fact.h"
#include "image/source.h"

enum { MOST_LISTED = 8 };

typedef struct {
    Arena *arena;
    const Image *image;
    const char *entry;
    DiagPlace entry_place;
    Diag *diag;
} Refusal;

static const char *describe_row(const Refusal *refusal, const IpetRow *row)
{
    const Fact *fact = row->flow_row ? row->flow_row->fact : NULL;
    if (fact)
        return arena_printf(refusal->arena, "%s:%u: %s", fact->stated_at.file,
                            (unsigned)fact->stated_at.line, fact->description);
    const char *place = image_address_name(refusal->image, refusal->arena, row->row.address);
    DiagPlace line = image_diag_place(refusal->image, row->row.address);
    if (line.line != 0)
        place = arena_printf(refusal->arena, "%s (%s:%u)", place, line.file, (unsigned)line.line);
    return arena_printf(refusal->arena, "what is proven of how often the code at %s runs", place);
}

/* Annotations come first. Returns the first of them, or NULL. */
static const Fact *list_conflict(const Refusal *refusal, const IpetAnswer *answer, GString *text)
{
    const bool *conflicting = ilp_conflict(refusal->arena, answer->problem);
    const Fact *first = NULL;
    size_t listed = 0;
    for (int stated = 1; conflicting && stated >= 0; stated--)
        for (size_t index = 0; index < answer->problem->row_count; index++) {
            const IpetRow *row = &answer->rows[index];
            const Fact *fact = row->flow_row ? row->flow_row->fact : NULL;
            if (!conflicting[index] || (fact != NULL) != stated || listed == MOST_LISTED)
                continue;
            const char *line = arena_printf(refusal->arena, "\n  %s", describe_row(refusal, row));
            first = first ? first : fact;
            if (!strstr(text->str, line)) {
                g_string_append(text, line);
                listed++;
            }
        }
    return first;
}

static void report_conflict(const Refusal *refusal, const IpetAnswer *answer)
{
    g_autoptr(GString) list = g_string_new(NULL);
    const Fact *fact = list_conflict(refusal, answer, list);
    const char *remedy =
        list->len == 0
            ? "check the annotations that state minimum counts, totals and flow constraints"
            : arena_printf(refusal->arena, "these cannot all hold, so correct an annotation:%s",
                           list->str);
    diag_add(refusal->diag, DIAG_BAD_INPUT, fact ? fact->stated_at : refusal->entry_place, remedy,
             "no path through %s keeps to the annotations", refusal->entry);
}

static void report_runaway(const Refusal *refusal, const Ipet *ipet, const IpetAnswer *answer)
{
    const char *remedy = "bound that loop or recursion directly, or let a flow constraint tie its "
                         "count to one that is bounded";
    size_t edge = 0;
    if (!ilp_runaway_edge(answer->problem, &edge)) {
        diag_add(refusal->diag, DIAG_NO_BOUND, refusal->entry_place, remedy,
                 "the annotations let a loop of %s run without limit", refusal->entry);
        return;
    }
    uint32_t address = ipet->flow->nodes[ipet_flow_node(ipet, edge)].block->address;
    diag_add(refusal->diag, DIAG_NO_BOUND, image_diag_place(refusal->image, address), remedy,
             "the annotations let the code at %s run without limit",
             image_address_name(refusal->image, refusal->arena, address));
}

void refusal_report(const BoundRequest *request, const Ipet *ipet, const IpetAnswer *answer,
                    Diag *diag)
{
    g_autoptr(Arena) arena = arena_new();
    Refusal refusal = { arena, request->image,
                        image_address_name(request->image, arena, request->entry),
                        image_diag_place(request->image, request->entry), diag };
    if (answer->status == ILP_INFEASIBLE)
        report_conflict(&refusal, answer);
    else if (answer->status == ILP_UNBOUNDED)
        report_runaway(&refusal, ipet, answer);
    else if (answer->status == ILP_TOO_LARGE)
        diag_add(diag, DIAG_NO_BOUND, refusal.entry_place,
                 "nested loops that only the width of their counters bounds are the usual cause; "
                 "state their real bounds in annotations",
                 "the bound of %s is 2^63 cycles or more, which is past what can be given",
                 refusal.entry);
    else
        diag_add(diag, DIAG_NO_BOUND, refusal.entry_place,
                 "analyze its callees one by one, and state their costs in annotations",
                 "the path analysis of %s ran out of work before it could prove a bound",
                 refusal.entry);
}
