/* The elements that cyclebound adds to FFX. */
#include "annot/expr.h"
#include "annot/ffx.h"
#include "base/near.h"

static Locator symbol_locator(const char *name)
{
    return (Locator){ .kind = LOCATOR_SYMBOL, .name = name };
}

/* From function=, from a location, or else from the <function> around the element. */
static Locator read_subject(Element *element, bool required, bool *of_function)
{
    const char *function = ffx_text(element, "function");
    *of_function = true;
    if (function)
        return symbol_locator(function);
    const ContextStep *around = element->scope.context;
    const bool in_function = around && !around->is_call;
    const Locator at = ffx_locator(element, required && !in_function);
    if (at.kind == LOCATOR_NONE && in_function) {
        element->scope.context = around->outer;
        return around->at;
    }
    *of_function = false;
    return at;
}

static Fact read_fact_about_subject(Element *element, FactKind kind, bool *of_function)
{
    const Locator at = read_subject(element, kind != FACT_VALUE, of_function);
    Fact fact = ffx_fact(element, kind);
    fact.at = at;
    return fact;
}

static void read_recursion(Element *element)
{
    bool of_function = false;
    Fact fact = read_fact_about_subject(element, FACT_RECURSION, &of_function);
    fact.recursion.depth = ffx_count(element, "depth", COUNT_UNBOUNDED);
    fact.recursion.total = ffx_count(element, "total", COUNT_UNBOUNDED);
    if (!element->broken && MIN(fact.recursion.depth, fact.recursion.total) == COUNT_UNBOUNDED)
        ffx_fail(element, "give it a depth or a total", "<recursion> states no bound");
    ffx_add(element, fact);
}

static void read_cost(Element *element)
{
    bool of_function = false;
    Fact fact = read_fact_about_subject(element, FACT_COST, &of_function);
    ffx_required(element, "max");
    fact.cost = (CostFact){ .min_cycles = ffx_cycles(element, "min", false, 0),
                            .max_cycles = ffx_cycles(element, "max", true, 0),
                            .of_function = of_function };
    ffx_add(element, fact);
}

static void read_infeasible(Element *element)
{
    bool of_function = false;
    const Fact fact = read_fact_about_subject(element, FACT_INFEASIBLE, &of_function);
    ffx_add(element, fact);
}

static void read_retries(Element *element)
{
    Fact fact = ffx_fact(element, FACT_LOOP);
    fact.at.kind = LOCATOR_RETRY;
    fact.optional = true;
    fact.loop = reader_unbounded_loop();
    ffx_required(element, "max");
    fact.loop.max = ffx_count(element, "max", COUNT_UNBOUNDED);
    ffx_add(element, fact);
}

/* A number, or the address of a symbol. */
static Locator read_limit(Element *element, const char *name)
{
    const char *text = ffx_required(element, name);
    if (text && text[0] == '&')
        return symbol_locator(text + 1);
    int64_t number = 0;
    ffx_integer(element, name, INT32_MIN, UINT32_MAX, &number);
    return reader_number(number);
}

static ValueSet read_range(Element *element)
{
    if (ffx_has(element, "value")) {
        const Locator value = read_limit(element, "value");
        return (ValueSet){ value, value, 1 };
    }
    int64_t step = 1;
    ffx_integer(element, "step", 1, UINT32_MAX, &step);
    ValueSet values = { .low = read_limit(element, "min"), .stride = (uint32_t)step };
    values.high = read_limit(element, "max");
    return values;
}

static void read_value(Element *element)
{
    bool of_function = false;
    Fact fact = read_fact_about_subject(element, FACT_VALUE, &of_function);
    ffx_required(element, "of");
    const Expr *holder = ffx_expr(element, "of");
    if (holder && holder->kind != EXPR_REGISTER && holder->kind != EXPR_VARIABLE &&
        holder->kind != EXPR_MEMORY)
        ffx_fail(element, "name a variable, reg(NAME) or mem(ADDRESS, BYTES)",
                 "`of` names nothing that holds a value");
    fact.value = (ValueFact){ holder, read_range(element), of_function };
    ffx_add(element, fact);
}

static void read_memory(Element *element)
{
    static const char *const kinds[] = {
        [STATED_VOLATILE] = "volatile",
        [STATED_VARIABLE] = "variable",
        [STATED_STABLE] = "stable",
        [STATED_CONSTANT] = "constant",
    };
    Fact fact = ffx_fact(element, FACT_MEMORY);
    if (fact.context)
        ffx_fail(element, "move it out of <function> and <call>",
                 "<memory> holds in every context");
    const char *name = ffx_text(element, "of");
    fact.memory.area = name ? (Area){ .start = symbol_locator(name) } : ffx_area(element);
    fact.memory.kind = STATED_RANGE;
    const char *kind = ffx_text(element, "is");
    for (size_t i = 0; kind && i < G_N_ELEMENTS(kinds); i++)
        if (g_ascii_strcasecmp(kind, kinds[i]) == 0)
            fact.memory.kind = (StatedKind)i;
    if (!kind)
        fact.memory.values = read_range(element);
    else if (fact.memory.kind == STATED_RANGE)
        ffx_fail(element, "write volatile, variable, stable or constant", "memory cannot be `%s`",
                 kind);
    ffx_add(element, fact);
}

static void read_access(Element *element)
{
    Fact fact = ffx_fact(element, FACT_ACCESS);
    fact.at = ffx_locator(element, true);
    const Area area = { .start = symbol_locator(ffx_required(element, "within")) };
    fact.access = (AccessFact){ ARENA_COPY(element->reader->arena, Area, &area, 1), .count = 1 };
    ffx_add(element, fact);
}

/* Adds the terms of one side, with `sign` times their factors. */
static void read_side(Element *element, xmlNode *side, int64_t sign, GArray *terms)
{
    XML_EACH_CHILD(child, side)
    {
        Element part = ffx_open_part(element, child);
        CountTerm term = { .context = part.scope.context, .factor = 1 };
        if (xml_is(child, "runs")) {
            const char *function = ffx_text(&part, "function");
            term.of_function = function != NULL;
            term.at = function ? symbol_locator(function) : ffx_locator(&part, true);
            ffx_integer(&part, "times", 1, INT32_MAX, &term.factor);
        } else if (xml_is(child, "constant")) {
            ffx_required(&part, "value");
            ffx_integer(&part, "value", 0, INT32_MAX, &term.factor);
        } else {
            ffx_fail(&part, "a side holds <cb:runs> and <cb:constant>", "<%s> is out of place",
                     child->name);
        }
        term.factor *= sign;
        g_array_append_val(terms, term);
        ffx_close_part(element, &part);
    }
}

static void read_flow(Element *element)
{
    xmlNode *left = xmlFirstElementChild(element->node);
    xmlNode *right = left ? xmlNextElementSibling(left) : NULL;
    if (!right || xmlNextElementSibling(right) || !xml_is(left, "sum") ||
        !(xml_is(right, "at-most") || xml_is(right, "at-least") || xml_is(right, "equals"))) {
        ffx_fail(element, "give it a <cb:sum>, and then <cb:at-most>, <cb:at-least> or <cb:equals>",
                 "<flow> does not have two sides");
        return;
    }
    Fact fact = ffx_fact(element, FACT_FLOW);
    const int64_t sign = xml_is(right, "at-least") ? -1 : 1;
    GArray *terms = g_array_new(FALSE, FALSE, sizeof(CountTerm));
    read_side(element, left, sign, terms);
    read_side(element, right, -sign, terms);
    fact.flow.terms = arena_take_array(element->reader->arena, terms, &fact.flow.count);
    fact.flow.equality = xml_is(right, "equals");
    ffx_add(element, fact);
}

void ffx_read_extension(Element *element)
{
    static const struct {
        const char *name;
        ElementReader *read;
    } elements[] = {
        { "recursion", read_recursion },
        { "cost", read_cost },
        { "infeasible", read_infeasible },
        { "value", read_value },
        { "memory", read_memory },
        { "access", read_access },
        { "flow", read_flow },
        { "retries", read_retries },
        { "loops", ffx_read_loops },
        { "pointers", ffx_read_pointers },
        { "library", ffx_read_library },
        { "parameter", ffx_read_parameter },
    };
    const char *name = (const char *)element->node->name;
    const char *names[G_N_ELEMENTS(elements)];
    for (size_t i = 0; i < G_N_ELEMENTS(elements); i++) {
        names[i] = elements[i].name;
        if (g_ascii_strcasecmp(name, names[i]) != 0)
            continue;
        if (elements[i].read != read_flow && xmlFirstElementChild(element->node))
            ffx_fail(element, "move them out of it", "<%s> takes no elements", name);
        elements[i].read(element);
        return;
    }
    const char *near = near_suggestion(element->reader->arena, name, names, G_N_ELEMENTS(names));
    ffx_fail(element, near ? near : "docs/annotations.md lists the extensions",
             "there is no extension <%s>", name);
}
