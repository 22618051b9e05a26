#include "annot/reader.h"

#include <string.h>

#include "annot/expr.h"
#include "base/file.h"
#include "target/quantity.h"

enum { MAX_ERRORS = 20 };

void reader_error(Reader *reader, DiagPlace place, const char *remedy, const char *format, ...)
{
    if (reader->error_count++ >= MAX_ERRORS)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    diag_add(reader->diag, DIAG_BAD_INPUT, place, remedy, "%s", cause);
}

void reader_unused(Reader *reader, DiagPlace place, const char *statement)
{
    diag_add(reader->diag, DIAG_WARNING, place,
             "the bound holds without it; docs/annotations.md lists what is supported",
             "%s is not supported and has no effect", statement);
}

void reader_unfilled(Reader *reader, DiagPlace place)
{
    diag_add(reader->diag, DIAG_WARNING, place, "replace the ? with a value",
             "this annotation is not filled in yet");
}

static bool is_reversed(ValueSet values)
{
    return values.low.kind == LOCATOR_ADDRESS && values.high.kind == LOCATOR_ADDRESS &&
           values.low.offset > values.high.offset;
}

static const char *find_fault(const Fact *fact)
{
    static const char reversed[] = "its minimum is above its maximum";
    switch (fact->kind) {
    case FACT_LOOP:
        return fact->loop.min > fact->loop.max ? reversed : NULL;
    case FACT_COST:
        return fact->cost.min_cycles > fact->cost.max_cycles ? reversed : NULL;
    case FACT_VALUE:
        return is_reversed(fact->value.values) ? reversed : NULL;
    case FACT_MEMORY:
        return is_reversed(fact->memory.values) ? reversed : NULL;
    case FACT_RECURSION:
        return MIN(fact->recursion.depth, fact->recursion.total) == 0
                   ? "the outermost call counts, so no limit can be 0"
                   : NULL;
    case FACT_TARGETS:
        return fact->targets.count == 0 ? "it names no target" : NULL;
    default:
        return NULL;
    }
}

void reader_add(Reader *reader, Fact fact)
{
    const char *fault = find_fault(&fact);
    if (fault) {
        reader_error(reader, fact.stated_at, "correct the annotation",
                     "this annotation cannot hold: %s", fault);
        return;
    }
    fact.index = reader->facts->len;
    fact.description = fact_describe(reader->arena, &fact);
    g_array_append_val(reader->facts, fact);
}

const char *reader_text(Reader *reader, const char *path)
{
    const char *text = file_read_text(reader->arena, path, ANNOT_MAX_FILE_BYTES, reader->diag);
    if (!text)
        reader->error_count++;
    return text;
}

void reader_skip_statement(TokenCursor *cursor)
{
    for (uint32_t depth = 0; cursor->token->kind != TOKEN_END; cursor->token++) {
        if (depth == 0 && token_in(cursor->token, "; }"))
            return;
        depth += token_is(cursor->token, "{");
        if (token_is(cursor->token, "}") && --depth == 0)
            return;
    }
}

void reader_statements(Reader *reader, const Token *tokens, const char *path, StatementReader *read)
{
    TokenCursor cursor = { .arena = reader->arena, .token = tokens };
    while (cursor.token->kind != TOKEN_END && reader->error_count < MAX_ERRORS) {
        if (tokens_take(&cursor, ";"))
            continue;
        const Token *first = cursor.token;
        read(reader, &cursor, (DiagPlace){ path, first->at.line });
        if (!cursor.error)
            continue;
        const Token *wrong = cursor.token->kind == TOKEN_END ? cursor.token - 1 : cursor.token;
        reader_error(reader, (DiagPlace){ path, wrong->at.line },
                     "docs/annotations.md gives the form of each statement", "%s", cursor.error);
        cursor = (TokenCursor){ .arena = reader->arena, .token = first };
        reader_skip_statement(&cursor);
        cursor.token += cursor.token->kind != TOKEN_END;
    }
}

LoopFact reader_unbounded_loop(void)
{
    return (LoopFact){ .max = COUNT_UNBOUNDED,
                       .total = COUNT_UNBOUNDED,
                       .wait_cycles = COUNT_UNBOUNDED };
}

Locator reader_number(int64_t number)
{
    return (Locator){ .kind = LOCATOR_ADDRESS, .offset = number };
}

bool reader_area(const char *text, Area *area)
{
    *area = (Area){ .start = { .kind = LOCATOR_SYMBOL, .name = text } };
    if (!g_ascii_isdigit(text[0]))
        return true;
    g_auto(GStrv) parts = g_strsplit(text, "+", 2);
    uint64_t address = 0;
    uint64_t size = 0;
    if (!parts[1] || !quantity_parse_size(parts[0], &address) ||
        !quantity_parse_size(parts[1], &size) || size == 0 || MAX(address, size) > UINT32_MAX)
        return false;
    *area = (Area){ reader_number((int64_t)address), .size = (uint32_t)size };
    return true;
}

const ContextStep *reader_step(Reader *reader, const ContextStep *outer, bool is_call, Locator at)
{
    const ContextStep step = { .is_call = is_call, .at = at, .outer = outer };
    return ARENA_COPY(reader->arena, ContextStep, &step, 1);
}

ValueSet reader_progression(TokenCursor *cursor, Locator base)
{
    tokens_expect(cursor, ",");
    const uint64_t stride = tokens_number(cursor);
    tokens_expect(cursor, ",");
    const uint64_t span = count_mul(stride, tokens_number(cursor));
    if (span > UINT32_MAX)
        tokens_fail(cursor, "values that span at most 32 bits");
    tokens_expect(cursor, ")");
    ValueSet values = { .low = base, .high = base, .stride = span ? (uint32_t)stride : 1 };
    values.high.offset += (uint32_t)span;
    return values;
}

uint32_t reader_type_bytes(const char *name)
{
    static const char *const signed_types[] = { "int8", "int16", "int32", "int64" };
    for (uint32_t i = 0; i < G_N_ELEMENTS(signed_types); i++)
        if (g_str_equal(name + (name[0] == 'u'), signed_types[i]))
            return 1U << i;
    return 0;
}

void reader_add_memory_value(Reader *reader, Fact fact, Locator address, uint32_t bytes,
                             ValueSet values)
{
    fact.kind = FACT_VALUE;
    fact.value.holder = expr_memory_at(reader->arena, address, MIN(bytes, 4));
    fact.value.values = values;
    reader_add(reader, fact);
    if (bytes <= 4)
        return;
    /* Values have 32 bits, so the upper word only extends them. */
    address.offset += 4;
    fact.value.holder = expr_memory_at(reader->arena, address, 4);
    fact.value.values = (ValueSet){ reader_number(values.low.offset < 0 ? -1 : 0),
                                    reader_number(values.high.offset < 0 ? -1 : 0), 1 };
    reader_add(reader, fact);
}
