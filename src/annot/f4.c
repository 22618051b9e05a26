/* F4, the older text form of OTAWA's flow facts. */
#include "annot/expr.h"
#include "annot/reader.h"

static Locator read_address(Cursor *cursor)
{
    if (cursor_sees(cursor, TOKEN_NUMBER))
        return reader_number(cursor_word(cursor));
    Locator at = { .kind = LOCATOR_SYMBOL,
                   .name = cursor_text(cursor, TOKEN_STRING, "an address or a name in quotes") };
    if (cursor_take(cursor, "+")) {
        at.offset = cursor_word(cursor);
    } else if (cursor_take(cursor, "-")) {
        at.offset = -(int64_t)cursor_word(cursor);
    } else if (cursor_take(cursor, ":")) {
        at.kind = LOCATOR_LINE;
        at.line = cursor_word(cursor);
    }
    return at;
}

static const ContextStep *read_context(Reader *reader, Cursor *cursor)
{
    const ContextStep *context = NULL;
    if (!cursor_take(cursor, "in"))
        return NULL;
    do {
        if (!token_is(cursor->token, "@"))
            context = reader_step(reader, context, false, read_address(cursor));
        if (cursor_take(cursor, "@"))
            context = reader_step(reader, context, true, read_address(cursor));
    } while (cursor_take(cursor, "/"));
    return context;
}

static ValueSet read_values(Cursor *cursor)
{
    if (cursor_take(cursor, "("))
        return reader_progression(cursor, read_address(cursor));
    ValueSet values = { .stride = 1 };
    const bool interval = cursor_take(cursor, "[");
    values.low = values.high = read_address(cursor);
    if (interval) {
        cursor_expect(cursor, "..");
        values.high = read_address(cursor);
        cursor_expect(cursor, "]");
    }
    return values;
}

/* Each of these reads what follows its keyword, and says whether the fact is to be added. */

static bool read_loop(Reader *reader, Cursor *cursor, Fact *fact)
{
    fact->at = read_address(cursor);
    LoopFact *loop = &fact->loop;
    *loop = reader_unbounded_loop();
    const bool unfilled = cursor_take(cursor, "?");
    if (!unfilled && cursor_sees(cursor, TOKEN_NUMBER))
        loop->max = cursor_number(cursor);
    for (;;) {
        if (cursor_take(cursor, "max"))
            loop->max = cursor_number(cursor);
        else if (cursor_take(cursor, "min"))
            loop->min = cursor_number(cursor);
        else if (cursor_take(cursor, "total"))
            loop->total = cursor_number(cursor);
        else
            break;
    }
    if (unfilled)
        reader_unfilled(reader, fact->stated_at);
    else if (MIN(loop->max, loop->total) == COUNT_UNBOUNDED)
        cursor_fail(cursor, "a number, `max` or `total`");
    fact->context = read_context(reader, cursor);
    return !unfilled;
}

static bool read_targets(Reader *reader, Cursor *cursor, Fact *fact)
{
    fact->at = read_address(cursor);
    cursor_expect(cursor, "to");
    if (cursor_take(cursor, "?")) {
        reader_unfilled(reader, fact->stated_at);
        return false;
    }
    GArray *targets = g_array_new(FALSE, FALSE, sizeof(Locator));
    do {
        const Locator target = read_address(cursor);
        g_array_append_val(targets, target);
    } while (cursor_take(cursor, ","));
    fact->targets.items = arena_take_array(reader->arena, targets, &fact->targets.count);
    return true;
}

static bool read_located(Reader *reader G_GNUC_UNUSED, Cursor *cursor, Fact *fact)
{
    fact->at = read_address(cursor);
    if (fact->kind == FACT_COST)
        fact->cost = (CostFact){ .of_function = true };
    return true;
}

static bool read_access(Reader *reader, Cursor *cursor, Fact *fact)
{
    fact->at = read_address(cursor);
    Area area = { .start = read_address(cursor), .end_included = true };
    cursor_expect(cursor, "..");
    area.end = read_address(cursor);
    fact->access = (AccessFact){ ARENA_COPY(reader->arena, Area, &area, 1), 1 };
    fact->context = read_context(reader, cursor);
    return true;
}

static bool read_memory(Reader *reader, Cursor *cursor, Fact *fact)
{
    const uint32_t bytes = reader_type_bytes(token_text(reader->arena, cursor->token));
    if (bytes == 0)
        cursor_fail(cursor, "`access`, or a type from int8 to uint64");
    cursor_text(cursor, TOKEN_WORD, "a type");
    const Locator address = read_address(cursor);
    if (address.kind == LOCATOR_LINE)
        cursor_fail(cursor, "memory that is located by a symbol or an address");
    cursor_expect(cursor, "=");
    const ValueSet values = read_values(cursor);
    if (!cursor->error)
        reader_add_memory_value(reader, *fact, address, bytes, values);
    return false;
}

static bool read_register(Reader *reader, Cursor *cursor, Fact *fact)
{
    const Expr holder = { .kind = EXPR_REGISTER,
                          .name = cursor_text(cursor, TOKEN_STRING, "a register in quotes") };
    cursor_expect(cursor, "=");
    fact->value = (ValueFact){ expr_new(reader->arena, holder), read_values(cursor), false };
    return true;
}

static const struct {
    const char *keyword;
    FactKind kind;
    bool (*read)(Reader *reader, Cursor *cursor, Fact *fact);
} statements[] = {
    { "loop", FACT_LOOP, read_loop },
    { "multibranch", FACT_TARGETS, read_targets },
    { "multicall", FACT_TARGETS, read_targets },
    { "return", FACT_RETURN, read_located },
    { "noreturn", FACT_NORETURN, read_located },
    { "no return", FACT_NORETURN, read_located },
    { "ignorecontrol", FACT_NEVER_TAKEN, read_located },
    { "ignore control", FACT_NEVER_TAKEN, read_located },
    { "ignoreseq", FACT_ALWAYS_TAKEN, read_located },
    { "ignore seq", FACT_ALWAYS_TAKEN, read_located },
    { "nocall", FACT_COST, read_located },
    { "no call", FACT_COST, read_located },
    { "noblock", FACT_INFEASIBLE, read_located },
    { "memory access", FACT_ACCESS, read_access },
    { "memory", FACT_VALUE, read_memory },
    { "register", FACT_VALUE, read_register },
};

static void read_statement(Reader *reader, Cursor *cursor, DiagPlace place)
{
    static const char *const unused[] = { "preserve",     "force branch", "force call",
                                          "doinline",     "noinline",     "inlining",
                                          "ignore entry", "checksum",     "library" };
    for (size_t i = 0; i < G_N_ELEMENTS(statements); i++) {
        if (!cursor_take(cursor, statements[i].keyword))
            continue;
        Fact fact = { .kind = statements[i].kind, .format = FORMAT_F4, .stated_at = place };
        const bool wanted = statements[i].read(reader, cursor, &fact);
        cursor_expect(cursor, ";");
        if (wanted && !cursor->error)
            reader_add(reader, fact);
        return;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(unused); i++) {
        if (cursor_take(cursor, unused[i])) {
            reader_unused(reader, place, arena_printf(reader->arena, "`%s`", unused[i]));
            reader_skip_statement(cursor);
            return;
        }
    }
    cursor_fail(cursor, "an F4 statement, such as `loop`");
}

void f4_read(Reader *reader, const char *path, const char *text)
{
    reader_statements(reader, lex(reader->arena, text, LEX_SLASH_COMMENTS), path, read_statement);
}
