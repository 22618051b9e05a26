/* F4, the older text form of OTAWA's flow facts. */
#include "annot/expr.h"
#include "annot/reader.h"

static Locator read_address(TokenCursor *cursor)
{
    if (tokens_sees(cursor, TOKEN_NUMBER))
        return reader_number(tokens_word(cursor));
    Locator at = { .kind = LOCATOR_SYMBOL,
                   .name = tokens_text(cursor, TOKEN_STRING, "an address or a name in quotes") };
    if (tokens_take(cursor, "+")) {
        at.offset = tokens_word(cursor);
    } else if (tokens_take(cursor, "-")) {
        at.offset = -(int64_t)tokens_word(cursor);
    } else if (tokens_take(cursor, ":")) {
        at.kind = LOCATOR_LINE;
        at.line = tokens_word(cursor);
    }
    return at;
}

static const ContextStep *read_context(Reader *reader, TokenCursor *cursor)
{
    const ContextStep *context = NULL;
    if (!tokens_take(cursor, "in"))
        return NULL;
    do {
        if (!token_is(cursor->token, "@"))
            context = reader_step(reader, context, false, read_address(cursor));
        if (tokens_take(cursor, "@"))
            context = reader_step(reader, context, true, read_address(cursor));
    } while (tokens_take(cursor, "/"));
    return context;
}

static ValueSet read_values(TokenCursor *cursor)
{
    if (tokens_take(cursor, "("))
        return reader_progression(cursor, read_address(cursor));
    ValueSet values = { .stride = 1 };
    const bool interval = tokens_take(cursor, "[");
    values.low = values.high = read_address(cursor);
    if (interval) {
        tokens_expect(cursor, "..");
        values.high = read_address(cursor);
        tokens_expect(cursor, "]");
    }
    return values;
}

/* Each of these reads what follows its keyword, and says whether the fact is to be added. */

static bool read_loop(Reader *reader, TokenCursor *cursor, Fact *fact)
{
    fact->at = read_address(cursor);
    LoopFact *loop = &fact->loop;
    *loop = reader_unbounded_loop();
    const bool unfilled = tokens_take(cursor, "?");
    if (!unfilled && tokens_sees(cursor, TOKEN_NUMBER))
        loop->max = tokens_number(cursor);
    for (;;) {
        if (tokens_take(cursor, "max"))
            loop->max = tokens_number(cursor);
        else if (tokens_take(cursor, "min"))
            loop->min = tokens_number(cursor);
        else if (tokens_take(cursor, "total"))
            loop->total = tokens_number(cursor);
        else
            break;
    }
    if (unfilled)
        reader_unfilled(reader, fact->stated_at);
    else if (MIN(loop->max, loop->total) == COUNT_UNBOUNDED)
        tokens_fail(cursor, "a number, `max` or `total`");
    fact->context = read_context(reader, cursor);
    return !unfilled;
}

static bool read_targets(Reader *reader, TokenCursor *cursor, Fact *fact)
{
    fact->at = read_address(cursor);
    tokens_expect(cursor, "to");
    if (tokens_take(cursor, "?")) {
        reader_unfilled(reader, fact->stated_at);
        return false;
    }
    GArray *targets = g_array_new(FALSE, FALSE, sizeof(Locator));
    do {
        const Locator target = read_address(cursor);
        g_array_append_val(targets, target);
    } while (tokens_take(cursor, ","));
    fact->targets.items = arena_take_array(reader->arena, targets, &fact->targets.count);
    return true;
}

static bool read_located(Reader *reader G_GNUC_UNUSED, TokenCursor *cursor, Fact *fact)
{
    fact->at = read_address(cursor);
    if (fact->kind == FACT_COST)
        fact->cost = (CostFact){ .of_function = true };
    return true;
}

static bool read_access(Reader *reader, TokenCursor *cursor, Fact *fact)
{
    fact->at = read_address(cursor);
    Area area = { .start = read_address(cursor), .end_included = true };
    tokens_expect(cursor, "..");
    area.end = read_address(cursor);
    fact->access = (AccessFact){ ARENA_COPY(reader->arena, Area, &area, 1), .count = 1 };
    fact->context = read_context(reader, cursor);
    return true;
}

static bool read_memory(Reader *reader, TokenCursor *cursor, Fact *fact)
{
    const uint32_t bytes = reader_type_bytes(token_text(reader->arena, cursor->token));
    if (bytes == 0)
        tokens_fail(cursor, "`access`, or a type from int8 to uint64");
    tokens_text(cursor, TOKEN_WORD, "a type");
    const Locator address = read_address(cursor);
    if (address.kind == LOCATOR_LINE)
        tokens_fail(cursor, "memory that is located by a symbol or an address");
    tokens_expect(cursor, "=");
    const ValueSet values = read_values(cursor);
    if (!cursor->error)
        reader_add_memory_value(reader, *fact, address, bytes, values);
    return false;
}

static bool read_register(Reader *reader, TokenCursor *cursor, Fact *fact)
{
    const Expr holder = { .kind = EXPR_REGISTER,
                          .name = tokens_text(cursor, TOKEN_STRING, "a register in quotes") };
    tokens_expect(cursor, "=");
    fact->value = (ValueFact){ expr_new(reader->arena, holder), read_values(cursor), false };
    return true;
}

static const struct {
    const char *keyword;
    FactKind kind;
    bool (*read)(Reader *reader, TokenCursor *cursor, Fact *fact);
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

static void read_statement(Reader *reader, TokenCursor *cursor, DiagPlace place)
{
    static const char *const unused[] = { "preserve",     "force branch", "force call",
                                          "doinline",     "noinline",     "inlining",
                                          "ignore entry", "checksum",     "library" };
    for (size_t i = 0; i < G_N_ELEMENTS(statements); i++) {
        if (!tokens_take(cursor, statements[i].keyword))
            continue;
        Fact fact = { .kind = statements[i].kind, .format = FORMAT_F4, .stated_at = place };
        const bool wanted = statements[i].read(reader, cursor, &fact);
        tokens_expect(cursor, ";");
        if (wanted && !cursor->error)
            reader_add(reader, fact);
        return;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(unused); i++) {
        if (tokens_take(cursor, unused[i])) {
            reader_unused(reader, place, arena_printf(reader->arena, "`%s`", unused[i]));
            reader_skip_statement(cursor);
            return;
        }
    }
    tokens_fail(cursor, "an F4 statement, such as `loop`");
}

void f4_read(Reader *reader, const char *path, const char *text)
{
    reader_statements(reader, lex(reader->arena, text, LEX_SLASH_COMMENTS), path, read_statement);
}
