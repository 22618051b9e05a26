#include "flow/bind/line.h"
#include "flow/bind/retry.h"
#include "image/place.h"

static const char declaration[] = FFX_EXTENSION_DECLARATION;

static const char *escaped(Binder *binder, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return arena_adopt(binder->arena, g_markup_escape_text(valid, -1), g_free);
}

/* The shortest, so that the annotation still holds when the program is built elsewhere. */
static const char *unique_file_name(const Binder *binder, const SourceFile *file)
{
    size_t count = 0;
    const SourceFile *const *files = image_source_files(binder->image, &count);
    const char *tail = file->base_name;
    for (size_t i = 0; i < count; i++)
        while (files[i] != file && tail > file->path && source_file_matches(files[i], tail))
            for (tail--; tail > file->path && tail[-1] != '/';)
                tail--;
    return tail;
}

static const char *line_attributes(Binder *binder, SourcePosition line)
{
    const char *text =
        arena_printf(binder->arena, "source=\"%s\" line=\"%u\"",
                     escaped(binder, unique_file_name(binder, line.file)), line.line);
    if (line.column == 0)
        return text;
    return arena_printf(binder->arena, "%s %s cb:column=\"%u\"", text, declaration, line.column);
}

static const char *insn_attributes(Binder *binder, FactKind kind, uint32_t address)
{
    SourcePosition line = image_position_at(binder->image, address);
    line.column = 0;
    return line.line != 0 && bind_line_names_insn(binder, kind, line, address)
               ? line_attributes(binder, line)
               : bind_address_attributes(binder, address);
}

static const char *function_attributes(Binder *binder, uint32_t address)
{
    if (!image_function_starting_at(binder->image, address))
        return bind_address_attributes(binder, address);
    const char *name = image_unique_name(binder->image, binder->arena, address);
    return arena_printf(binder->arena, "function=\"%s\"", escaped(binder, name));
}

const char *bind_suggest(Binder *binder, const FlowGap *gap)
{
    Arena *arena = binder->arena;
    SourcePosition line = { 0 };
    switch (gap->kind) {
    case FLOW_GAP_LOOP:
        if (bind_is_retry_loop(gap->function, gap->loop))
            return arena_printf(arena, "<cb:retries %s max=\"?\"/>", declaration);
        line = bind_line_for_loop(binder, gap->function, gap->loop);
        return arena_printf(arena, "<loop %s maxcount=\"?\"/>",
                            line.file ? line_attributes(binder, line)
                                      : bind_address_attributes(binder, gap->address));
    case FLOW_GAP_RECURSION:
        return arena_printf(arena, "<cb:recursion %s %s depth=\"?\"/>", declaration,
                            function_attributes(binder, gap->address));
    case FLOW_GAP_JUMP:
        if (gap->may_be_return)
            return arena_printf(arena, "<return %s/>",
                                bind_address_attributes(binder, gap->address));
        return arena_printf(arena, "<multibranch %s><target label=\"?\"/></multibranch>",
                            insn_attributes(binder, FACT_TARGETS, gap->address));
    case FLOW_GAP_CALL:
        return arena_printf(arena, "<multicall %s><target label=\"?\"/></multicall>",
                            insn_attributes(binder, FACT_TARGETS, gap->address));
    case FLOW_GAP_COST:
        return arena_printf(arena, "<cb:cost %s %s max=\"?\"/>", declaration,
                            insn_attributes(binder, FACT_COST, gap->address));
    case FLOW_GAP_NO_RETURN:
        break;
    }
    return NULL;
}

const FactVerdict *bind_verdicts(const Binder *binder, size_t *count)
{
    *count = binder->fact_count;
    return binder->verdicts;
}

static const char *unmatched_remedy(const Fact *fact)
{
    if (fact->kind != FACT_LOOP)
        return "check its place and context: nothing that was analyzed is there";
    return fact->at.kind == LOCATOR_LINE
               ? "no loop that was analyzed starts or is tested on that line; it may have been "
                 "unrolled, or the line may have moved"
               : "no loop that was analyzed has its header there; the code may have moved";
}

void bind_report_verdicts(const Binder *const *binders, size_t count, Diag *diag)
{
    for (size_t index = 0; count > 0 && index < binders[0]->fact_count; index++) {
        FactVerdict best = binders[0]->verdicts[index];
        for (size_t i = 1; i < count; i++) {
            const FactVerdict *other = &binders[i]->verdicts[index];
            if (other->verdict > best.verdict || (other->verdict == best.verdict && !best.why))
                best = *other;
        }
        const Fact *fact = best.fact;
        if (fact->unproven && best.verdict == BIND_NEEDED)
            diag_add(diag, DIAG_WARNING, fact->stated_at,
                     "review it, say why it holds in cb:justification, and remove cb:unproven",
                     "the result rests on an unproven draft: %s", fact->description);
        if (fact->optional)
            continue;
        if (best.verdict == BIND_UNMATCHED)
            diag_add(diag, DIAG_WARNING, fact->stated_at,
                     best.why ? best.why : unmatched_remedy(fact),
                     "this annotation matches nothing: %s", fact->description);
        else if (best.verdict == BIND_REDUNDANT && fact->format != FORMAT_PRAGMA)
            diag_add(diag, DIAG_NOTE, fact->stated_at,
                     "the analysis or another annotation says as much, so it can be removed",
                     "this annotation is redundant: %s", fact->description);
    }
}
